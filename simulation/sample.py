"""One measure over many runs: its mean, and the 95% interval of that."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from protocol.intervals import Z

_LARGE = 1000  # from this size on, Student's t is within 0.13% of Z


class Sample(NamedTuple):
    """All that an interval needs of some values, in a form that workers can pool.

    ``spread`` is the sum of squares about the mean. ``is_binary``: each is 0 or 1.
    """

    size: int = 0
    total: float = 0
    spread: float = 0
    is_binary: bool = True

    @classmethod
    def of(cls, values: Sequence[float]) -> "Sample":
        """Sum these values up."""
        total = math.fsum(values)
        mean = total / max(len(values), 1)
        spread = math.fsum([(value - mean) * (value - mean) for value in values])
        return cls(len(values), total, spread, {0, 1}.issuperset(values))

    @property
    def mean(self) -> float:
        """The values' mean."""
        return self.total / self.size

    def pooled(self, other: "Sample") -> "Sample":
        """Return the sample of both, by the formula of Chan, Golub and LeVeque."""
        if not (self.size and other.size):
            return self if self.size else other
        size, gap = self.size + other.size, self.mean - other.mean
        between = gap * gap * self.size * other.size / size
        return Sample(
            size=size,
            total=self.total + other.total,
            spread=self.spread + other.spread + between,
            is_binary=self.is_binary and other.is_binary,
        )

    def t_interval(self) -> tuple[float, float]:
        """Return Student's interval for the mean. One value gives no bounds."""
        if self.size == 1:
            return -math.inf, math.inf
        error = math.sqrt(self.spread / (self.size - 1) / self.size)
        reach = error and error * _critical_value(self.size)
        return self.mean - reach, self.mean + reach


def _critical_value(size: int) -> float:
    if size >= _LARGE:
        return Z
    # pylint: disable-next=import-outside-toplevel,no-name-in-module
    from scipy.special import stdtrit  # slow to load

    return float(stdtrit(size - 1, 0.975))
