"""The judges as a batch asks them: counted, within a budget, and not once it has stopped."""

from collections.abc import Callable, Mapping

from actors.agents.base import Agent, Ballot
from actors.asking import Asker
from actors.failures import NoVote, Outage
from actors.panel import Seating
from consensus.judging.answers import Answers
from consensus.judging.budget import Budget
from consensus.judging.spending import Spending, show_cost
from protocol.messages import Call, Ending, Vote
from protocol.policy import Policy
from protocol.round import Round
from protocol.rules import DefaultTimeout, Rules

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
        self._askers = {n: _asker(a, seating.rules) for n, a in seating.agents.items()}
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
        asker, rules = self._askers[name], self._seating.rules
        try:
            vote = await asker.ask(call, asker.agent.timeout or rules.seconds)
        except BaseException:
            self.spending[name].calls += 1
            raise
        # A round of its own checks it, as the row's round would have to.
        roster, form = self._seating.roster, rules.form(call.options)
        box = Round(roster, form, call, Policy(roster, form, rules.shortfall))
        box.ask()
        return box.accept(vote) or vote

    def _take_note(self, vote: Vote, store: Callable[[Vote], None]) -> None:
        self.spending[vote.agent_id].add(vote)
        if vote.down:  # it says nothing about this row, so the next run asks again
            self.down.setdefault(vote.agent_id, vote.detail)
            if not self._regardless and not self.stop:
                self.stop = f"agent {vote.agent_id!r} is down: {vote.detail}"
            return
        try:
            store(vote)
        except OSError as error:  # raised here, it would pass for the judge's own
            self.error, self.stop = error, str(error)


def _asker(agent: Agent, rules: Rules) -> Asker:
    is_untimed = agent.timeout is None and isinstance(rules.timeout, DefaultTimeout)
    return Asker(agent.untimed() if is_untimed else agent, rules.strict)


class Seat(Agent):
    """Sits for a judge, and gets its vote through the row's ``Answers`` and the gate."""

    keeps_time = True  # the judge's deadline starts once it is through the gate

    def __init__(
        self, judge: Agent, signature: str, gate: Gate, rows: Mapping[str, Answers]
    ) -> None:
        super().__init__(judge.agent_id, judge.weight, cost=judge.cost)
        self.signature = signature
        self._judge, self._gate, self._rows = judge, gate, rows

    async def respond(self, call: Call) -> Ballot:
        answers = self._rows[call.vote_id]
        vote = await answers.obtain(call, self.agent_id, self._ask)
        if not vote.cause:
            return Ballot(vote.vote, vote.reason, vote.tokens, vote.usage)
        if vote.cause == "abstained":
            return Ballot(None, vote.detail, vote.tokens, vote.usage)
        if vote.down:
            raise Outage(vote.detail, usage=vote.usage)
        raise NoVote(
            vote.cause, vote.detail, vote.tokens, usage=vote.usage, reply=vote.reply
        )

    def on_ending(self, ending: Ending) -> None:
        self._judge.on_ending(ending)

    async def _ask(self, call: Call, store: Callable[[Vote], None]) -> Vote:
        return await self._gate.ask(self.agent_id, call, store)
