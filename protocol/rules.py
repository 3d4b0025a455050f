"""The settings of a vote: their names, defaults and checks."""

import inspect
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from protocol.aggregators import AGGREGATORS
from protocol.aggregators.base import Aggregates, Aggregator, Votes, is_written_for
from protocol.answers import BallotForm
from protocol.arithmetic import (
    Weight,
    check_count,
    check_number,
    check_seconds,
    check_share,
    top_two,
)
from protocol.calibration.loading import Calibration
from protocol.equality import Normalize, exact_answer
from protocol.messages import Choice, Scale
from protocol.policy import POLICIES, Collect
from protocol.roster import Roster


class DefaultTimeout(float):
    """Seconds that nobody chose, unlike the same number from a user."""


@dataclass(kw_only=True, eq=False)
class Rules:  # pylint: disable=too-many-instance-attributes
    """How a vote is run and decided.

    threshold, inclusive: consensus is more than (or at least) this share of the total.
    max_rounds, force: after this many rounds the leader is forced, or the vote aborts.
    timeout: seconds that an agent has from being asked; None for no deadline.
    quorum: a round decides only if more than this share voted or abstained.
    aggregator: what decides a round, or a built-in one's name; "threshold" by default.
    collect: "all", or stop early with "fastest", "cheapest" or "likely".
    normalize: maps an open answer to the key that it is compared by, or "exact".
    scale: the lowest and the highest number that counts, where votes are numbers.
    calibration: what ``calibrate`` returned. It replaces the weights and what it fitted.
    ordered: False if the options' order must not break a tie; the vote aborts instead.
    strict: an agent's exception cancels the vote and is raised.
    """

    threshold: Weight = 0.5
    inclusive: bool = False
    max_rounds: int = 3
    timeout: float | None = DefaultTimeout(5)
    quorum: Weight = 0.5
    force: bool = True
    aggregator: Aggregates | str | None = None
    collect: Collect = "all"
    normalize: Normalize | Literal["exact"] | None = None
    scale: Scale | None = None
    calibration: Mapping[str, Any] | None = None
    ordered: bool = True
    strict: bool = False

    def __post_init__(self) -> None:
        self.fitted = None
        if self.calibration is not None:
            self.fitted = Calibration(self.calibration)
            if self.aggregator is not None or not self.fitted.plan:
                own = _check_aggregator(self.aggregator)
                self.fitted.check_ballot(getattr(own, "ballot", Aggregator.ballot))
            vars(self).update(self.fitted.settings)
        for flag in ("inclusive", "force", "ordered", "strict"):
            if not isinstance(value := getattr(self, flag), bool):
                raise TypeError(f"{flag} must be True or False, not {value!r}")
        self.threshold = self._threshold = check_share(self.threshold, "threshold")
        if self.threshold == 1 and not self.inclusive:
            raise ValueError("no option can exceed threshold=1; set inclusive too")
        self.quorum = self._quorum = check_share(self.quorum, "quorum")
        if self.quorum == 1:
            raise ValueError(
                "quorum must be below 1: a round needs more than this share"
            )
        self.max_rounds = check_count(self.max_rounds, "max_rounds")
        # The timeout as a number, which is infinite for no deadline.
        self.seconds = check_seconds(
            math.inf if self.timeout is None else self.timeout, "timeout"
        )
        self.normalize = self._normalize = _check_normalize(self.normalize)
        self.aggregator = aggregator = _check_aggregator(self.aggregator)
        self.aggregate = aggregator.aggregate
        # The aggregator's optional parts, or their defaults.
        self.hooks = aggregator if isinstance(aggregator, Aggregator) else Aggregator()
        self.shortfall = self._prover("shortfall").shortfall
        self.scale = _check_scale(self.scale, self.hooks)
        self.policy = (self.fitted and self.fitted.policy) or _find(
            POLICIES, self.collect, "collect"
        )

    def form(self, options: tuple[Choice, ...]) -> BallotForm:
        """Return the ballot form for checked options."""
        return BallotForm(options, self.hooks.ballot, self._normalize, self.scale)

    def seat(
        self, weights: Mapping[str, Weight], costs: Mapping[str, Weight] | None = None
    ) -> Roster:
        """Return the roster that checked ``weights`` make under these rules."""
        if self.fitted:
            weights = self.fitted.weigh(weights)
        counted = self.hooks.weigh(weights)
        return Roster(counted, self._threshold, self.inclusive, self._quorum, costs)

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        """Say whether the aggregator proves that these seats could not change a round."""
        if self._prover("is_settled").is_settled(votes, seats):
            return True
        # A lead that is safe enough to stop early is safe from them too.
        first, second = top_two(votes.sums.values())
        units = votes.roster.weight_of(seats)
        return self.shortfall(votes.roster, first, second, units) <= 0

    def _prover(self, proof: str) -> Aggregator:
        """Return the aggregator if its ``proof`` still holds, or else the defaults."""
        holds = is_written_for(self.hooks, proof, "aggregate")
        return self.hooks if holds else Aggregator()


def _find(known: Mapping[str, Any], name: Any, setting: str) -> Any:
    if not isinstance(name, str) or name not in known:
        raise ValueError(f"{setting} must be one of {', '.join(known)}, not {name!r}")
    return known[name]


def _check_aggregator(aggregator: Any) -> Aggregates:
    if aggregator is None or isinstance(aggregator, str):
        name = "threshold" if aggregator is None else aggregator
        aggregator = _find(AGGREGATORS, name, "aggregator")()
    if isinstance(aggregator, type):
        raise TypeError(f"aggregator must be an object: {aggregator.__name__}()")
    aggregate = getattr(aggregator, "aggregate", None)
    if not callable(aggregate) or inspect.iscoroutinefunction(aggregate):
        raise TypeError("aggregator must have a plain method aggregate(votes)")
    checked: Aggregates = aggregator
    return checked


def _check_normalize(normalize: Any) -> Normalize | None:
    if normalize == "exact":
        return exact_answer
    if normalize is not None and not callable(normalize):
        raise TypeError(f'normalize must be a function or "exact", not {normalize!r}')
    checked: Normalize | None = normalize
    return checked


def _check_scale(scale: Any, aggregator: Aggregator) -> Scale | None:
    if scale is None:
        return None
    if aggregator.ballot != "number":
        raise ValueError('scale needs an aggregator of numbers: "average" or "median"')
    if not isinstance(scale, (list, tuple)) or len(scale) != 2:
        raise TypeError(f"scale must be two numbers, such as [1, 10], not {scale!r}")
    low, high = (float(check_number(end, "an end of the scale")) for end in scale)
    if low >= high:
        raise ValueError(f"scale must go from low to high, not {scale!r}")
    return low, high
