"""Stop policies: whom a round asks next, and when it has heard enough."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal

from protocol.aggregators.base import to_lead_for_sure
from protocol.answers import BallotForm
from protocol.messages import MAY_PASS, Vote
from protocol.roster import Roster

Collect = Literal["all", "fastest", "cheapest", "likely"]
Shortfall = Callable[[Roster, int, int, int], int]  # see Aggregator.shortfall

_SURE_ENOUGH = 0.95


class Policy:
    """Asks everyone at once and waits for them all. Each round has its own policy.

    An ``exact`` policy leaves out only agents who could not change the outcome. Those
    whom any other leaves unasked are no part of the round's total or quorum.
    """

    exact = True
    may_cancel = False  # True if hear() can end a wave whose calls are still open

    def __init__(self, roster: Roster, form: BallotForm, shortfall: Shortfall) -> None:
        self.roster, self.form, self.shortfall = roster, form, shortfall
        self._asked = 0

    def next_wave(self) -> Sequence[int]:
        """Return the seats to ask now, each once in a round. None means enough."""
        wave = range(self._asked, len(self.roster.ids))
        self._asked += len(wave)
        return wave

    def hear(self, seat: int, vote: Vote, key: Any) -> bool:
        """Take in a checked VOTE, tallied under ``key``. True ends its wave at once."""
        del seat, vote, key
        return False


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


class _Race(Policy):
    """Follows the leader and the runner-up, in constant time for each vote."""

    def __init__(self, roster: Roster, form: BallotForm, shortfall: Shortfall) -> None:
        super().__init__(roster, form, shortfall)
        self._answers = _TopTwo()
        # An open answer is reported in its heaviest spelling, so that must be safe too.
        self._spellings: dict[Any, _TopTwo] = defaultdict(_TopTwo)
        self._present = self._failed = 0
        self._unheard = roster.total

    def hear(self, seat: int, vote: Vote, key: Any) -> bool:
        units = self.roster.units[seat]
        self._unheard -= units
        if vote.cause in MAY_PASS:
            self._failed += units
        elif vote.cause in (None, "abstained"):
            self._present += units
        if key is not None:
            self._answers.add(key, units)
            if self.form.normalize:
                self._spellings[key].add((type(vote.vote), vote.vote), units)
        return False

    def _to_be_sure(self) -> int:
        """Return the least further weight that could settle the round, quorum and all."""
        # Those who failed might have said anything, so the lead must outlast them too.
        roster, top, unknown = self.roster, self._answers, self._unheard + self._failed
        needed = self.shortfall(roster, top.first, top.second, unknown)
        if spelt := self._spellings.get(top.leader):
            to_spell = to_lead_for_sure(roster, spelt.first, spelt.second, unknown)
            needed = max(needed, to_spell)
        return max(needed, roster.quorum - self._present)

    def _cheapest_with(self, units: int) -> list[int]:
        """Return the next seats, by weight for their cost, that hold this much."""
        order, start = self.roster.cheapest_first, self._asked
        while units > 0 and self._asked < len(order):
            units -= self.roster.units[order[self._asked]]
            self._asked += 1
        return order[start : self._asked]


class Fastest(_Race):
    """Asks everyone at once, and stops when the rest cannot change the outcome."""

    may_cancel = True

    def hear(self, seat: int, vote: Vote, key: Any) -> bool:
        super().hear(seat, vote, key)
        return self._to_be_sure() <= 0


class Cheapest(_Race):
    """Asks in waves, each the fewest that could settle the round, and hears them out."""

    def next_wave(self) -> Sequence[int]:
        return self._cheapest_with(self._to_be_sure())


class Likely(_Race):
    """Takes the agents for samples of one voter, and stops once its favourite is clear.

    This is the Beta rule of Adaptive-Consistency (Aggarwal et al., 2023). One sample is
    the weight of the heaviest agent, so light agents cannot speak for a heavy one.
    """

    exact = False

    def __init__(self, roster: Roster, form: BallotForm, shortfall: Shortfall) -> None:
        super().__init__(roster, form, shortfall)
        self._sample = max(roster.units)

    def next_wave(self) -> Sequence[int]:
        top, asked = self._answers, self.roster.less(self._unheard)
        clear_lead = _clear_lead(math.ceil(top.second / self._sample)) * self._sample
        to_be_likely = max(
            clear_lead - top.first,
            self.shortfall(asked, top.first, top.second, self._failed),
            asked.quorum - self._present,
        )
        return self._cheapest_with(min(to_be_likely, self._to_be_sure()))


@cache
def _clear_lead(second: int) -> int:
    """Return the fewest samples with which a leader is surely ahead of ``second``."""
    # Under a flat prior, the leader's true share is below a half as often as
    # first + second + 1 fair coins show at most `second` heads.
    first = second
    ways, edge = 4**second, math.comb(2 * second + 1, second)
    while ways / 2 ** (coins := first + second + 1) > 1 - _SURE_ENOUGH:
        ways, edge = 2 * ways - edge, edge * (coins + 1) // (coins + 1 - second)
        first += 1
    return first


POLICIES: dict[str, type[Policy]] = {
    "all": Policy,
    "fastest": Fastest,
    "cheapest": Cheapest,
    "likely": Likely,
}
