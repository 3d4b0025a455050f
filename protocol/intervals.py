"""Confidence intervals, all at 95%."""

import math

Z = 1.959964


def share_interval(hits: float, trials: int) -> tuple[float, float]:
    """Return Wilson's interval for a share."""
    centre = (hits + Z * Z / 2) / (trials + Z * Z)
    reach = (
        Z * math.sqrt(hits * (trials - hits) / trials + Z * Z / 4) / (trials + Z * Z)
    )
    # At the ends, rounding alone could leave the share itself outside.
    return centre - reach if hits else 0.0, centre + reach if hits < trials else 1.0


def mean_interval(total: float, squares: float, size: int) -> tuple[float, float]:
    """Return the normal interval for a mean, from the values' sum and sum of squares."""
    mean = total / size
    reach = Z * math.sqrt(max(squares - total * mean, 0) / max(size - 1, 1) / size)
    return mean - reach, mean + reach
