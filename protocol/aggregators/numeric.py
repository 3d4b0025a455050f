"""Aggregators for votes that are numbers."""

import sys
from collections.abc import Mapping, Sequence
from typing import Any

from protocol.aggregators.base import Aggregator, Votes
from protocol.arithmetic import Weight, check_weight, exact, weighted_average
from protocol.results import NoConsensusError


class _NumericAggregator(Aggregator):
    ballot = "number"

    def __init__(self, tolerance: Weight | None = None) -> None:
        self.tolerance = (
            None if tolerance is None else check_weight(tolerance, "tolerance")
        )

    def centre(self, votes: Votes) -> float:
        """Return the one number that stands for all those cast."""
        raise NotImplementedError

    def aggregate(self, votes: Sequence[Any]) -> float:
        votes = Votes.of(votes, self.ballot)
        centre = self.centre(votes)
        if (
            self.tolerance is None
            or self.support(votes.sums, centre) >= votes.roster.quota
        ):
            return centre
        raise NoConsensusError("the numbers are too far apart", leaders=(centre,))

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        units, centre = votes.roster.weight_of(seats), self.centre(votes)
        if not units:
            return True
        # The centre can move no further than it does when they all go to one extreme.
        for extreme in (-sys.float_info.max, sys.float_info.max):
            sums = {**votes.sums, extreme: votes.sums.get(extreme, 0) + units}
            if self.centre(Votes(votes.roster, (), (), sums)) != centre:
                return False
        near = self.support(votes.sums, centre)
        return self.tolerance is None or not near < votes.roster.quota <= near + units

    def support(self, tallies: Mapping[Any, int], winner: Any) -> int:
        centre, reach = exact(winner), exact(self.tolerance or 0)
        # Rounded as the votes were, so that one exactly on the edge is inside.
        low, high = float(centre - reach), float(centre + reach)
        return sum(w for n, w in tallies.items() if low <= float(n) <= high)


class AverageAggregator(_NumericAggregator):
    """The weighted mean; with a ``tolerance``, only once enough weight is that close."""

    def centre(self, votes: Votes) -> float:
        return weighted_average(votes.sums, votes.sums.values())


class MedianAggregator(_NumericAggregator):
    """The weighted median; with a ``tolerance``, only once enough weight is that close.

    When the weight splits exactly in half, it is midway between the two middle numbers.
    """

    def centre(self, votes: Votes) -> float:
        ordered = sorted((n, units) for n, units in votes.sums.items() if units)
        cast = sum(votes.sums.values())

        def halfway(numbers: list[tuple[float, int]]) -> float:
            passed = 0
            for number, units in numbers:
                passed += units
                if 2 * passed >= cast - votes.roster.slack:
                    return number
            raise NoConsensusError("no vote carries weight")

        return weighted_average([halfway(ordered), halfway(ordered[::-1])], [1, 1])
