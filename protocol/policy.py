"""How close a round is to being settled, kept up in constant time as votes arrive."""

from collections import defaultdict
from typing import Any

from protocol.aggregators.base import Aggregator, to_lead_for_sure
from protocol.answers import BallotForm
from protocol.messages import Vote
from protocol.roster import Roster


class _TopTwo:
    """The two largest of some growing sums."""

    def __init__(self) -> None:
        self.leader: Any = None
        self.first = self.second = 0
        self._sums: dict[Any, int] = {}

    def add(self, key: Any, units: int) -> None:
        """Add to one sum."""
        total = self._sums[key] = self._sums.get(key, 0) + units
        if total > self.first:
            if key != self.leader:
                self.leader, self.second = key, self.first
            self.first = total
        elif total > self.second and key != self.leader:
            self.second = total


class Race:
    """The leader, the runner-up and the weight that is still to come."""

    def __init__(
        self, aggregator: Aggregator, roster: Roster, form: BallotForm
    ) -> None:
        self._aggregator, self._roster = aggregator, roster
        self._is_open = form.normalize is not None
        self._answers = _TopTwo()
        # An open answer is reported in its heaviest spelling, so that must be safe too.
        self._spellings: dict[Any, _TopTwo] = defaultdict(_TopTwo)
        self._present, self._unheard = 0, roster.total

    def hear(self, vote: Vote, key: Any, units: int) -> None:
        """Take in a checked VOTE, which is tallied under ``key``."""
        self._unheard -= units
        if vote.cause in (None, "abstained"):
            self._present += units
        if key is not None:
            self._answers.add(key, units)
            if self._is_open:
                self._spellings[key].add((type(vote.vote), vote.vote), units)

    def shortfall(self) -> int:
        """Return the least further weight that could settle the round, quorum and all."""
        roster, top, unheard = self._roster, self._answers, self._unheard
        needed = self._aggregator.shortfall(roster, top.first, top.second, unheard)
        if spelt := self._spellings.get(top.leader):
            needed = max(
                needed, to_lead_for_sure(roster, spelt.first, spelt.second, unheard)
            )
        return max(needed, roster.quorum - self._present)
