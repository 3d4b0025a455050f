"""The one way out for a batch's calls: counted, within a budget, and shut once it stops."""

from collections.abc import Callable

from actors.asking import Asker
from actors.panel import Seating
from actors.text import show_cost
from consensus.judging.budget import Budget
from consensus.judging.spending import Spending
from protocol.messages import Call, Vote
from protocol.round import check_vote

UNASKED = "not asked, since the batch stopped"


class Gate:
    """Every call of a batch goes through here.

    ``stop`` says why no more are made, and ``down`` has the cause for each judge that is
    down. One that is down stops the batch, unless it is to go on ``regardless``.
    """

    def __init__(
        self, seating: Seating, budget: Budget | None, regardless: bool
    ) -> None:
        self._seating, self._budget, self._regardless = seating, budget, regardless
        self._askers = {
            n: Asker.under(seating.rules, a) for n, a in seating.agents.items()
        }
        self.spending = {name: Spending() for name in seating.agents}
        self.down: dict[str, str] = {}
        self.stop = ""
        self.is_at_cap = False
        self.error: Exception | None = None

    async def ask(self, name: str, call: Call, store: Callable[[Vote], None]) -> Vote:
        """Return a judge's checked VOTE, once ``store`` has it."""
        reservation = vote = None
        if self._budget and self._may_ask(name):
            reservation = await self._budget.reserve(self._seating.agents[name], call)
            if not reservation and not self.stop:
                cap = show_cost(self._budget.cap)
                self.stop = f"the next call would pass the cap of {cap}"
                self.is_at_cap = True
        try:
            vote = await self._call(name, call) if self._may_ask(name) else None
            if vote:
                self._take_note(vote, store)
            vote = vote or self.unasked(name, call)
            return vote
        finally:
            if self._budget and reservation:
                self._budget.release(reservation, vote)

    def unasked(self, name: str, call: Call) -> Vote:
        """Return the failure that stands in for a call that is not made."""
        detail = self.down.get(name, UNASKED) if self._regardless else UNASKED
        return Vote(call.vote_id, call.round, name, cause="error", detail=detail)

    def _may_ask(self, name: str) -> bool:
        return not self.stop and name not in self.down

    async def _call(self, name: str, call: Call) -> Vote:
        asker, seconds = self._askers[name]
        try:
            vote = await asker.ask(call, seconds)
        except BaseException:  # cancelled, but it was sent
            self.spending[name].calls += 1
            raise
        return check_vote(vote, self._seating.rules.form(call.options))[0]

    def _take_note(self, vote: Vote, store: Callable[[Vote], None]) -> None:
        self.spending[vote.agent_id].add(vote)
        if vote.down:  # it says nothing about this row, so the next run asks again
            self.down.setdefault(vote.agent_id, vote.detail)
            if not self._regardless and not self.stop:
                self.stop = f"agent {vote.agent_id!r} is down: {vote.detail}"
            if not vote.reply:
                return
        try:
            store(vote)
        except OSError as error:  # raised here, it would pass for the judge's own
            self.error, self.stop = error, str(error)
