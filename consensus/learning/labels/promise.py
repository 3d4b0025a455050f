"""The confidence above which results are right often enough, by fixed-sequence testing.

Labelled items are ranked by a confidence that was fitted without them. Cut-offs are
tested from strict to loose with an exact binomial bound, until one fails.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import bdtr  # pylint: disable=no-name-in-module

from consensus.learning.arrays import Floats, Mask

# The promise is made with 90% confidence. The test takes half of the risk, because it
# is run on the folds' plans, and the plan that is kept differs a little from them.
_RISK = 0.05
_ROUNDING = 1e-5  # more than a weight file's rounding can move a confidence


class Accepted(NamedTuple):
    """How many of the labelled items a cut-off accepts."""

    items: int
    cutoff: float


class Ranking:
    """Labelled items from the surest down, with a possible cut-off at each confidence."""

    def __init__(self, confidence: Floats, right: Mask) -> None:
        order = np.argsort(-confidence, kind="stable")
        ends = np.flatnonzero(np.diff(confidence[order], append=-1))
        self._items, self._sizes = len(order), ends + 1
        self._cutoffs = confidence[order][ends]
        self._errors = np.cumsum(~right[order])[ends]
        self._expected = np.cumsum(confidence[order])[ends] / self._sizes

    def accept(self, target: float) -> Accepted | None:
        """Return the loosest cut-off that keeps the promise, if any does."""
        if not (testable := self._sizes >= _fewest(target)).any():
            return None
        # The strictest cut-offs hold so few items that one error would end the test.
        # It starts where the confidences, and not the errors, predict the safest pass.
        safety = (self._expected - target) * np.sqrt(self._sizes)
        start = int(np.where(testable, safety, -np.inf).argmax())
        passes = bdtr(self._errors, self._sizes, 1 - target)[start:] <= _RISK
        if not (passed := int(np.append(passes, False).argmin())):
            return None
        last = start + passed - 1
        return Accepted(int(self._sizes[last]), float(self._cutoffs[last]))

    def highest_target(self, below: float) -> float | None:
        """Return the highest whole percentage below this that can be promised."""
        targets = (
            percent / 100 for percent in range(math.ceil(below * 100) - 1, 0, -1)
        )
        return next((target for target in targets if self.accept(target)), None)

    def labels_lacking(self, target: float) -> int | None:
        """Return about how many more labels would do, if they were like these."""
        if not self._items:
            return _fewest(target)
        # A cut-off that accepts less than a quarter is too slight a guide.
        sizes, errors = (
            each[self._sizes >= self._items / 4] for each in (self._sizes, self._errors)
        )
        for times in np.geomspace(1.2, 1000, 70).tolist():
            more = np.ceil(sizes * times).astype(int)
            if (bdtr(np.ceil(errors * times), more, 1 - target) <= _RISK).any():
                return math.ceil(self._items * float(times - 1))
        return None


def _fewest(target: float) -> int:
    """Return how many items must be right in a row before the target can be promised."""
    return math.ceil(math.log(_RISK) / math.log(target))


def make_promise(
    target: float, ranking: Ranking, confidences: Floats
) -> dict[str, Any]:
    """Return a weight file's ``promise``. A cut-off of 1 accepts nothing.

    ``confidences`` are those of the plan that is kept, on the items that were ranked.
    """
    if accepted := ranking.accept(target):
        # The kept plan may not accept clearly more items than were tested. It would if
        # many shared one confidence that the folds put on both sides of the cut-off.
        most = accepted.items + math.isqrt(accepted.items)
        too_many = np.sort(confidences)[::-1][most:]
        floor = too_many[0] + _ROUNDING if too_many.size else 0
        cutoff = max(accepted.cutoff - _ROUNDING, float(floor))
        if coverage := float((confidences >= cutoff).mean()):
            return {"target": target, "cutoff": cutoff, "coverage": coverage}
    return {
        "target": target,
        "cutoff": 1.0,
        "coverage": 0.0,
        "highest_target": ranking.highest_target(below=target),
        "labels_lacking": ranking.labels_lacking(target),
    }
