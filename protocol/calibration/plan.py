"""The ``plan`` of a weight file: whom to ask, when to stop, and how to count."""

import math
import zlib
from collections.abc import Mapping
from typing import Annotated

from msgspec import Meta, Struct

from protocol.arithmetic import Weight

TOLERANCE = 1e-7  # scores this close are equal
LEAST_DOUBT = 1e-6  # no winner is ever certain

Number = Annotated[float, Meta(ge=-1e150, le=1e150)]
Amount = Annotated[float, Meta(ge=0, le=1e150)]


def checksum_of(weights: Mapping[str, Weight]) -> int:
    """Return a number that changes if any weight above 0 does."""
    listed = sorted(
        (voter, float(weight)) for voter, weight in weights.items() if weight
    )
    return zlib.crc32(ascii(listed).encode())


class Plan(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Voters are asked in ``order``; ``reserves``, one at a time, only if none answers.

    A panel must have the voters in ``needs``. Any other that it lacks is passed over.
    """

    order: list[str]
    reserves: list[str]
    needs: list[str]
    weights: dict[str, Annotated[float, Meta(gt=0, le=1e150)]]
    checksum: int | None = None  # of the file's own weights, which a plan does not read

    def __post_init__(self) -> None:
        if sorted(self.order + self.reserves) != sorted(self.weights):
            raise ValueError("order and reserves must name each weighed voter once")


class Confidence(Struct, frozen=True, forbid_unknown_fields=True):
    """The log-odds that a winner is right are ``base`` plus these multiples.

    ``odds`` multiplies the model's own log-odds, and ``share`` the winner's lead as a
    share of the weight that was heard.
    """

    base: Number
    odds: Number
    share: Number


class LabelPlan(Plan, frozen=True, kw_only=True):
    """Stops once the lead is over ``margin`` plus ``caution`` times the unheard weight.

    A vote adds its voter's weight to its answer. But if ``labels`` has the answer and
    ``worth`` has the voter, it adds that row of the voter's table to all the labels,
    whose scores start at ``bias``. ``other`` is the score of "none of these is right".
    A result whose confidence is below ``cutoff`` is for review.
    """

    caution: Amount
    margin: Amount
    labels: list[str]
    bias: list[Amount]
    worth: dict[str, list[list[Amount]]]
    other: Number | None
    confidence: Confidence
    cutoff: Amount | None

    def __post_init__(self) -> None:
        super().__post_init__()
        tables = list(self.worth.values())
        rows = [self.bias, *(row for table in tables for row in table)]
        if {*map(len, tables), *map(len, rows)} != {len(self.labels)}:
            raise ValueError("bias and worth must have an entry for each label")

    def demand(self, unheard: float) -> float:
        """Return the lead that must be passed while this much weight is unheard."""
        return self.margin + self.caution * unheard

    def is_clear(self, lead: float, unheard: float) -> bool:
        """Say whether a lead is enough to stop."""
        return lead > self.demand(unheard) + TOLERANCE


class Judge(Struct, frozen=True, forbid_unknown_fields=True):
    """A rating means ``offset + scale * rating``. Outside ``low`` to ``high`` it is wild."""

    offset: Number
    scale: Number
    low: Number
    high: Number


class RatingPlan(Plan, frozen=True, kw_only=True):
    """Averages what the ratings mean, together with ``centre`` at a weight of ``pull``.

    The result is kept between ``lowest`` and ``highest``.
    """

    judges: dict[str, Judge]
    centre: Number
    pull: Amount
    lowest: Number
    highest: Number

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.judges.keys() != self.weights.keys():
            raise ValueError("judges and weights must name the same voters")

    def trusted(self, ratings: Mapping[str, float]) -> Mapping[str, float]:
        """Return the ratings that are not wild. If most are, it is the item that is."""
        usual = {
            voter: rating
            for voter, rating in ratings.items()
            if self.judges[voter].low <= rating <= self.judges[voter].high
        }
        wild = len(ratings) - len(usual)
        return ratings if wild > max(len(usual), 1) else usual

    def mean(self, ratings: Mapping[str, float]) -> float:
        """Return the estimate that some judges' ratings give."""
        terms = [(self.centre, self.pull)]
        for voter, rating in (self.trusted(ratings) or ratings).items():
            judge = self.judges[voter]
            terms.append((judge.offset + judge.scale * rating, self.weights[voter]))
        mean = math.fsum(x * w for x, w in terms) / math.fsum(w for _, w in terms)
        return min(max(mean, self.lowest), self.highest)
