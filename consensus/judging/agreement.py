"""Krippendorff's alpha, added up a row at a time."""

from collections import Counter
from collections.abc import Sequence
from typing import Any


class Alpha:
    """How far judges agree beyond chance: 1 is perfect, and 0 is chance.

    Numbers differ by the square of their distance, and other votes by 1 or 0.
    """

    def __init__(self, numeric: bool) -> None:
        self._disagreement = _among_numbers if numeric else _among_labels
        self._within_rows = 0.0
        self._all: Counter[Any] = Counter()

    def add(self, votes: Sequence[Any]) -> None:
        """Take one row's votes. A lone vote can neither agree nor disagree."""
        if len(votes) > 1:
            self._within_rows += self._disagreement(Counter(votes))
            self._all.update(votes)

    @property
    def value(self) -> float | None:
        """Alpha; None if the votes never vary, or no row has two."""
        if len(self._all) < 2:
            return None
        return 1 - self._within_rows / self._disagreement(self._all)


# Each sums the differences of all ordered pairs, and divides by the votes less one.


def _among_labels(votes: Counter[Any]) -> float:
    size = votes.total()
    return (size * size - sum(n * n for n in votes.values())) / (size - 1)


def _among_numbers(votes: Counter[float]) -> float:
    size = votes.total()
    mean = sum(vote * n for vote, n in votes.items()) / size
    squares = sum(n * (vote - mean) ** 2 for vote, n in votes.items())
    return 2 * size * squares / (size - 1)
