"""Who votes, with what weight, and how much weight each rule asks for."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from typing import Any, TypeVar

from protocol.arithmetic import (
    Weight,
    check_share,
    check_weight,
    exact,
    to_units,
    top_two,
)

_HALF = Fraction(1, 2)
_FLOAT_PARTS = 10**12
_Option = TypeVar("_Option")


def check_agent_id(agent_id: Any) -> str:
    """Return ``agent_id`` if it can name a seat."""
    if not isinstance(agent_id, str):
        raise TypeError(f"agent_id must be a string, not {agent_id!r}")
    if not agent_id.strip():
        raise ValueError("agent_id must not be empty")
    return agent_id


class Roster:  # pylint: disable=too-many-instance-attributes
    """A fixed list of checked weights, each held as a whole number of *units*.

    Sums of units are exact, so no order of adding them changes a result. Amounts
    within ``slack`` units are equal; it is 0 unless some weight is a float.
    ``quota`` is the least amount that passes the threshold, ``quorum`` the least
    that makes a quorum. An agent's *seat* is its position in the list.
    """

    def __init__(
        self,
        weights: Mapping[str, Weight],
        threshold: Fraction = _HALF,
        inclusive: bool = False,
        quorum: Fraction = _HALF,
        costs: Mapping[str, Weight] | None = None,
    ) -> None:
        self.ids = tuple(weights)
        self.seats = dict(zip(self.ids, range(len(self.ids))))
        self.weights = tuple(weights.values())
        kinds = set(map(type, self.weights))
        self.whole, self._rough = kinds == {int}, float in kinds
        self.units, self.scale = (
            (list(map(int, self.weights)), 1) if self.whole else to_units(self.weights)
        )
        self.total = sum(self.units)
        if not self.total:
            raise ValueError("the agents' weights must add up to more than 0")
        if self.total.bit_length() > 1000 and self.scale == 1 and not self._rough:
            self.whole = True  # too large for a float, but as exact as any int
        try:
            self.total_weight = self.total if self.whole else self.total / self.scale
        except OverflowError:
            raise ValueError("the agents' weights add up to infinity") from None
        self.slack = self.total // _FLOAT_PARTS if self._rough else 0
        self._shares = threshold, inclusive, quorum
        self.quota = self._least(threshold, inclusive)
        self.quorum = self._least(quorum, inclusive=False)
        self._costs = costs or {}

    def less(self, units: int) -> "Roster":
        """Return this roster with ``units`` left out of its total, quota and quorum."""
        threshold, inclusive, quorum = self._shares
        rest = copy.copy(self)
        rest.total -= units
        # pylint: disable=protected-access
        rest.quota = rest._least(threshold, inclusive)
        rest.quorum = rest._least(quorum, inclusive=False)
        return rest

    def weight_of(self, seats: Iterable[int]) -> int:
        """Return the units that these seats hold together."""
        return sum(map(self.units.__getitem__, seats))

    @cached_property
    def plain_weights(self) -> Sequence[float]:
        """The weights as results show them: ints if all are, else floats."""
        return self.units if self.whole else [each / self.scale for each in self.units]

    def leaders(self, scores: Mapping[_Option, int]) -> list[_Option]:
        """Return the options that share the top score."""
        floor, leaders = max(scores.values() or (0,)) - self.slack, []
        for option, units in scores.items():
            if units >= floor:
                leaders.append(option)
        return leaders

    def outlasts(self, scores: Mapping[Any, int], gain: int) -> bool:
        """Say whether the leaders stay the same if any other option gains this much."""
        first, second = top_two(scores.values())
        return not gain or first - second > gain + self.slack

    @cached_property
    def cheapest_first(self) -> list[int]:
        """Seats by weight per cost. Ids settle the rest, so roster order never does."""

        def rank(seat: int) -> tuple[bool, Fraction | int, int, str]:
            agent_id, units = self.ids[seat], self.units[seat]
            cost = self._costs.get(agent_id, 1)
            value = units if cost in (0, 1) else units / exact(cost)
            return not (units and cost == 0), -value, -units, agent_id

        return sorted(range(len(self.ids)), key=rank)

    def _least(self, share: Fraction, inclusive: bool) -> int:
        above, below = share.as_integer_ratio()
        mark, below = self.total * above * _FLOAT_PARTS, below * _FLOAT_PARTS
        margin = self.total * below // _FLOAT_PARTS if self._rough else 0
        return (
            -((margin - mark) // below) if inclusive else (mark + margin) // below + 1
        )


def weighted_vote(
    tallies: Mapping[_Option, Weight],
    total_weight: Weight,
    threshold: Weight = 0.5,
    inclusive: bool = False,
) -> tuple[_Option | None, bool]:
    """Return ``(winner, True)`` if one option leads alone and passes the threshold."""
    total = check_weight(total_weight, "total_weight")
    if not total:
        raise ValueError("total_weight must be more than 0")
    amounts = [check_weight(w, f"the tally of {o!r}") for o, w in tallies.items()]
    rest = exact(total) - sum(map(exact, amounts))
    rough = any(isinstance(amount, float) for amount in (total, *amounts))
    if -rest * _FLOAT_PARTS > (exact(total) if rough else 0):
        raise ValueError("the tallies add up to more than total_weight")
    # Each option sits as one bloc, beside a bloc of everyone who did not vote.
    blocs = [*amounts, max(rest, Fraction(0)), 0.0 if rough else 0]
    roster = Roster(
        {str(seat): bloc for seat, bloc in enumerate(blocs)},
        check_share(threshold, "threshold"),
        inclusive,
    )
    units = dict(zip(tallies, roster.units))
    leaders = roster.leaders(units)
    if len(leaders) == 1 and units[leaders[0]] >= max(roster.quota, 1):
        return leaders[0], True
    return None, False
