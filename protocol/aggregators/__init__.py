"""What decides a round. ``base`` is the extension point."""

from protocol.aggregators import choice, numeric, ranked
from protocol.aggregators.base import Aggregator

# The names that files and ``aggregator=`` may use.
AGGREGATORS: dict[str, type[Aggregator]] = {
    "threshold": choice.ThresholdAggregator,
    "majority": choice.MajorityAggregator,
    "weighted": choice.WeightedAggregator,
    "unanimous": choice.UnanimousAggregator,
    "average": numeric.AverageAggregator,
    "median": numeric.MedianAggregator,
    "approval": ranked.ApprovalAggregator,
    "borda": ranked.BordaAggregator,
    "instant_runoff": ranked.InstantRunoffAggregator,
    "schulze": ranked.SchulzeAggregator,
}
