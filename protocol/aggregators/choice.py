"""Aggregators for votes that are one option."""

from collections.abc import Mapping, Sequence

from protocol.aggregators.base import Aggregator, CountedVote, Votes, to_lead_for_sure
from protocol.arithmetic import Weight, check_weight
from protocol.messages import Choice
from protocol.results import NoConsensusError
from protocol.roster import Roster


class WeightedAggregator(Aggregator):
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

    def aggregate(self, votes: Sequence[CountedVote]) -> Choice:
        votes = Votes.of(votes)
        # Handed votes by another aggregator, it has had no say in their weights yet.
        if self.weights is not None and votes.roster.weights != tuple(self.weights):
            weights = self.weigh(votes.roster.seats)
            votes = Votes.of([v._replace(weight=weights[v.agent_id]) for v in votes])
        return votes.sole_leader(votes.sums)

    def shortfall(self, roster: Roster, first: int, second: int, unheard: int) -> int:
        return to_lead_for_sure(roster, first, second, unheard)


class MajorityAggregator(Aggregator):
    """The most frequent answer wins. Every agent counts 1, for quorum too."""

    def weigh(self, weights: Mapping[str, Weight]) -> Mapping[str, Weight]:
        return dict.fromkeys(weights, 1)

    def aggregate(self, votes: Sequence[CountedVote]) -> Choice:
        if not isinstance(votes, Votes) or set(votes.roster.weights) != {1}:
            votes = Votes.of([CountedVote(v.agent_id, v.vote, 1) for v in votes])
        return votes.sole_leader(votes.sums)

    def shortfall(self, roster: Roster, first: int, second: int, unheard: int) -> int:
        return to_lead_for_sure(roster, first, second, unheard)


class ThresholdAggregator(Aggregator):
    """One option must lead alone and pass the vote's ``threshold`` (rule 3)."""

    def aggregate(self, votes: Sequence[CountedVote]) -> Choice:
        votes = Votes.of(votes)
        if max(votes.sums.values()) < votes.roster.quota:
            raise NoConsensusError("no option passes the threshold")
        return votes.sole_leader(votes.sums)

    def shortfall(self, roster: Roster, first: int, second: int, unheard: int) -> int:
        to_lead = to_lead_for_sure(roster, first, second, unheard)
        return max(to_lead, roster.quota - first)


class UnanimousAggregator(Aggregator):
    """The whole roster must give one answer. Nothing is ever forced."""

    may_force = False

    def aggregate(self, votes: Sequence[CountedVote]) -> Choice:
        votes = Votes.of(votes)
        if len(votes.sums) != 1 or None in votes.choices:
            raise NoConsensusError("the vote is not unanimous")
        return votes.sole_leader(votes.sums)
