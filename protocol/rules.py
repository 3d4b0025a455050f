"""The settings of a vote, checked once."""

import inspect
import math
from collections.abc import Mapping
from typing import Any, Literal, get_args

from protocol.aggregators.base import Aggregates, Aggregator
from protocol.aggregators.choice import ThresholdAggregator
from protocol.answers import BallotForm
from protocol.arithmetic import Weight, check_count, check_seconds, check_share
from protocol.equality import Normalize
from protocol.messages import Choice
from protocol.roster import Roster

Collect = Literal["all", "fastest", "cheapest"]


class Rules:
    """How a vote is run and decided.

    threshold, inclusive: consensus is more than (or at least) this share of the total.
    max_rounds, force: after this many rounds the leader is forced, or the vote aborts.
    timeout: seconds that an agent has from being asked; None for no deadline.
    quorum: a round decides only if more than this share voted or abstained.
    aggregator: what decides a round; ``ThresholdAggregator()`` by default.
    collect: ``"all"``, or stop early with ``"fastest"`` or ``"cheapest"``.
    normalize: maps an open answer to a key; answers with one key are one answer.
    """

    def __init__(  # pylint: disable=too-many-arguments
        self,
        *,
        threshold: Weight = 0.5,
        inclusive: bool = False,
        max_rounds: int = 3,
        timeout: float | None = 5.0,
        quorum: Weight = 0.5,
        force: bool = True,
        aggregator: Aggregates | None = None,
        collect: Collect = "all",
        normalize: Normalize | None = None,
    ) -> None:
        self.threshold = check_share(threshold, "threshold")
        self.inclusive = _check_flag(inclusive, "inclusive")
        if self.threshold == 1 and not inclusive:
            raise ValueError("no option can exceed threshold=1; set inclusive too")
        self.max_rounds = check_count(max_rounds, "max_rounds")
        self.timeout = check_seconds(
            math.inf if timeout is None else timeout, "timeout"
        )
        self.quorum = check_share(quorum, "quorum")
        if self.quorum == 1:
            raise ValueError(
                "quorum must be below 1: a round needs more than this share"
            )
        self.force = _check_flag(force, "force")
        if collect not in get_args(Collect):
            raise ValueError(
                f"collect must be 'all', 'fastest' or 'cheapest', not {collect!r}"
            )
        self.collect = collect
        if normalize is not None and not callable(normalize):
            raise TypeError(f"normalize must be a function, not {normalize!r}")
        self.normalize = normalize
        self.aggregator = ThresholdAggregator() if aggregator is None else aggregator
        if isinstance(aggregator, type):
            raise TypeError(f"aggregator must be an object: {aggregator.__name__}()")
        aggregate = getattr(self.aggregator, "aggregate", None)
        if not callable(aggregate) or inspect.iscoroutinefunction(aggregate):
            raise TypeError("aggregator must have a plain method aggregate(votes)")
        # The aggregator's optional parts, or their defaults.
        self.hooks = (
            self.aggregator if isinstance(self.aggregator, Aggregator) else Aggregator()
        )
        self._form = BallotForm((), self.hooks.ballot, normalize)

    def form(self, options: tuple[Choice, ...]) -> BallotForm:
        """Return the ballot form for checked options. The last one is kept for reuse."""
        if (form := self._form).options is not options:
            form = self._form = BallotForm(options, self.hooks.ballot, self.normalize)
        return form

    def seat(
        self, weights: Mapping[str, Weight], costs: Mapping[str, Weight] | None = None
    ) -> Roster:
        """Return the roster that checked ``weights`` make under these rules."""
        counted = self.hooks.weigh(weights)
        return Roster(counted, self.threshold, self.inclusive, self.quorum, costs)


def _check_flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool):
        raise TypeError(f"{name} must be True or False, not {value!r}")
    return value
