"""Aggregators for votes that are one option."""

from collections.abc import Mapping, Sequence
from typing import Any

from protocol.aggregators.base import Aggregator, Votes, as_counted, to_lead_for_sure
from protocol.arithmetic import Weight, check_weight
from protocol.messages import Choice
from protocol.results import NoConsensusError
from protocol.roster import Roster


class _Plurality(Aggregator):
    """The heaviest answer wins, by the weights that ``weigh`` gives."""

    def aggregate(self, votes: Sequence[Any]) -> Choice:
        # Called directly or by another aggregator, it has had no say in the weights yet.
        if not (isinstance(votes, Votes) and votes.weighed_by is self):
            votes = self._reweigh(votes)
        return votes.sole_leader(votes.sums)

    def shortfall(self, roster: Roster, first: int, second: int, unheard: int) -> int:
        return to_lead_for_sure(roster, first, second, unheard)

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        return votes.roster.outlasts(votes.sums, votes.roster.weight_of(seats))

    def _reweigh(self, votes: Sequence[Any]) -> Votes:
        counted = as_counted(votes)
        own = {vote.agent_id: vote.weight for vote in counted}
        if isinstance(votes, Votes):  # whose roster has the missing agents too
            own = dict(zip(votes.roster.ids, votes.roster.weights))
        weights = self.weigh(own)
        return Votes.of([v._replace(weight=weights[v.agent_id]) for v in counted])


class WeightedAggregator(_Plurality):
    """The heaviest answer wins. ``weights`` replace the agents', in roster order."""

    def __init__(self, weights: Sequence[Weight] | None = None) -> None:
        if isinstance(weights, (str, Mapping)):
            raise TypeError("weights must be a list of numbers, in roster order")
        self.weights = (
            None if weights is None else [check_weight(w, "weights") for w in weights]
        )

    def weigh(self, weights: Mapping[str, Weight]) -> Mapping[str, Weight]:
        if self.weights is None:
            return weights
        if len(self.weights) != len(weights):
            raise ValueError(
                f"WeightedAggregator has {len(self.weights)} weights "
                f"for {len(weights)} agents"
            )
        return dict(zip(weights, self.weights))


class MajorityAggregator(_Plurality):
    """The most frequent answer wins. Every agent counts 1, for quorum too."""

    def weigh(self, weights: Mapping[str, Weight]) -> Mapping[str, Weight]:
        return dict.fromkeys(weights, 1)


class ThresholdAggregator(Aggregator):
    """One option must lead alone and pass the vote's ``threshold`` (rule 3)."""

    def aggregate(self, votes: Sequence[Any]) -> Choice:
        votes = Votes.of(votes)
        if max(votes.sums.values()) < votes.roster.quota:
            leaders = votes.roster.leaders(votes.sums)
            raise NoConsensusError("no option passes the threshold", leaders=leaders)
        return votes.sole_leader(votes.sums)

    def shortfall(self, roster: Roster, first: int, second: int, unheard: int) -> int:
        to_lead = to_lead_for_sure(roster, first, second, unheard)
        return max(to_lead, roster.quota - first)

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        roster, first = votes.roster, max(votes.sums.values())
        units = roster.weight_of(seats)
        could_pass = first < roster.quota <= first + units
        return roster.outlasts(votes.sums, units) and not could_pass


class UnanimousAggregator(Aggregator):
    """The whole roster must give one answer. Nothing is ever forced."""

    def aggregate(self, votes: Sequence[Any]) -> Choice:
        votes = Votes.of(votes)
        if len(votes.sums) != 1 or None in votes.choices:
            raise NoConsensusError("the vote is not unanimous")
        return votes.sole_leader(votes.sums)

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        return len(votes.sums) > 1 or votes.choices.count(None) > len(seats)
