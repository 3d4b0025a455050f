"""One round while it is open: whom to ask, which votes count, and when to stop."""

from collections.abc import Callable
from typing import Any

from protocol.answers import BallotForm
from protocol.events import AgentMissing, Event, VoteCast
from protocol.messages import Call, Vote
from protocol.policy import Race
from protocol.roster import Roster
from protocol.rules import Rules

Observer = Callable[[Event], object]


class BallotBox:  # pylint: disable=too-many-instance-attributes
    """Collects one round's votes (rule 5).

    ``pending`` has the agents that were asked and have not answered; only they can
    vote. ``ballots`` and ``keys`` have each seat's VOTE and what it is tallied under.
    """

    def __init__(
        self,
        rules: Rules,
        roster: Roster,
        form: BallotForm,
        call: Call,
        observer: Observer | None,
    ) -> None:
        self.roster, self.form, self.call = roster, form, call
        self._rules, self._observer = rules, observer
        self.pending: dict[str, int] = {}
        self.ballots: list[Vote | None] = [None] * len(roster.ids)
        self.keys: list[Any] = [None] * len(roster.ids)
        self.sums: dict[Any, int] = {}
        self.abstained = self.tokens = self._asked = 0
        self._race = None if rules.collect == "all" else Race(rules.hooks, roster, form)

    def ask(self) -> bool:
        """Put the next wave of agents in ``pending``. False means the round is over."""
        roster, race = self.roster, self._race
        if self._asked == len(roster.ids):
            return False
        if race is None or self._rules.collect == "fastest":
            self.pending, self._asked = roster.seats.copy(), len(roster.ids)
            return True
        needed, order = race.shortfall(), roster.cheapest_first
        while needed > 0 and self._asked < len(order):
            seat = order[self._asked]
            self.pending[roster.ids[seat]] = seat
            self._asked += 1
            needed -= roster.units[seat]
        return bool(self.pending)

    def accept(self, vote: Vote) -> bool:
        """Count ``vote`` if it is due. True means the wave needs no more answers."""
        seat = self.pending.pop(vote.agent_id, None)
        if seat is None:
            return False
        key, reason, cause, tokens = vote.vote, vote.reason, vote.cause, vote.tokens
        units = self.roster.units[seat]
        is_plain = key.__class__ is reason.__class__ is str and cause is None
        is_free = tokens.__class__ is int and not tokens
        if not (is_plain and is_free and key in self.form.labels):
            vote, key = self._check(vote)
            self.tokens += vote.tokens
            if vote.cause == "abstained":
                self.abstained += units
        self.ballots[seat] = vote
        if key is not None:
            self.keys[seat] = key
            sums = self.sums
            sums[key] = sums.get(key, 0) + units
        if self._observer:
            self._observer(self._event(vote, seat))
        if race := self._race:
            race.hear(vote, key, units)
            # A wave under "cheapest" is already paid for, so it is heard out.
            if self._rules.collect == "fastest" and race.shortfall() <= 0:
                self.pending.clear()
        return not self.pending

    def close(self) -> None:
        """Take no more votes. Whoever was not heard was skipped."""
        self.pending.clear()
        if self._observer:
            vote_id, number = self.call.vote_id, self.call.round
            for agent_id, ballot in zip(self.roster.ids, self.ballots):
                if ballot is None:
                    self._observer(
                        AgentMissing(vote_id, number, agent_id, "skipped", "", 0)
                    )

    def _check(self, vote: Vote) -> tuple[Vote, Any]:
        answer, reason, cause, detail = vote.vote, vote.reason, vote.cause, vote.detail
        head, tokens = (vote.vote_id, vote.round, vote.agent_id), vote.tokens
        tokens = tokens if tokens.__class__ is int and tokens > 0 else 0
        try:
            if not isinstance(reason, str) or not isinstance(detail, str):
                raise TypeError("a reason must be text")
            if cause not in (None, "timeout", "error", "invalid", "abstained"):
                raise ValueError(f"{cause!r} is not a cause that an agent can give")
            if cause is None and answer is not None:
                answer, key = self.form.read(answer)
                if answer != ():
                    key = _NO_KEY if key is None else key
                    return Vote(*head, answer, reason, None, "", tokens), key
        except Exception as error:  # pylint: disable=broad-exception-caught
            # The answer is the agent's own object, and may fail in any way.
            return Vote(*head, None, "", "invalid", str(error), tokens), None
        return (
            Vote(*head, None, "", cause or "abstained", detail or reason, tokens),
            None,
        )

    def _event(self, vote: Vote, seat: int) -> Event:
        if vote.cause:
            return AgentMissing(
                vote.vote_id,
                vote.round,
                vote.agent_id,
                vote.cause,
                vote.detail,
                vote.tokens,
            )
        weight = self.roster.plain_weights[seat]
        return VoteCast(
            vote.vote_id,
            vote.round,
            vote.agent_id,
            vote.vote,
            weight,
            vote.reason,
            vote.tokens,
        )


_NO_KEY = object()  # stands in when a user's normalize returns None
