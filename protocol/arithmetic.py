"""Checks on the numbers that callers give, and their exact values (rule 4)."""

import math
from collections.abc import Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

Weight = int | float | Fraction | Decimal


def check_number(value: Any, name: str) -> Weight:
    """Return ``value`` as a finite Python number, or raise an error about ``name``."""
    kind = type(value)
    if kind is int or kind is float and math.isfinite(value):
        return value  # type: ignore[no-any-return]
    if isinstance(value, bool) or not isinstance(value, (int, float, Decimal, Real)):
        raise TypeError(f"{name} must be a number, not {value!r}")
    if isinstance(value, (int, Integral)):
        return int(value)
    if isinstance(value, Decimal) and value.is_finite() or isinstance(value, Fraction):
        return value
    if not math.isfinite(value):
        raise ValueError(f"{name} must be finite, not {value!r}")
    return float(value)


def check_weight(value: Any, name: str) -> Weight:
    """Return ``value`` as a finite number that is not negative."""
    number = check_number(value, name)
    if number < 0:
        raise ValueError(f"{name} must not be negative, not {value!r}")
    return number


def check_weights(weights: Mapping[str, Any]) -> dict[str, Weight]:
    """Return each named weight, checked."""
    if all(weight.__class__ is int and weight >= 0 for weight in weights.values()):
        return dict(weights)
    return {n: check_weight(w, f"the weight of {n!r}") for n, w in weights.items()}


def check_count(value: Any, name: str) -> int:
    """Return ``value`` as a whole number from 1 up."""
    number = check_number(value, name)
    if not isinstance(number, int):
        raise TypeError(f"{name} must be a whole number, not {value!r}")
    if number < 1:
        raise ValueError(f"{name} must be at least 1, not {value!r}")
    return number


def check_seconds(value: Any, name: str) -> float:
    """Return ``value`` as a positive time. Infinity stands for no deadline."""
    seconds = math.inf if value == math.inf else float(check_number(value, name))
    if seconds <= 0:
        raise ValueError(f"{name} must be more than 0 seconds, not {value!r}")
    return seconds


def check_share(value: Any, name: str) -> Fraction:
    """Return ``value`` as a fraction of one; a float means the simple one next to it."""
    number = check_number(value, name)
    if not 0 <= number <= 1:
        raise ValueError(f"{name} must be between 0 and 1, not {value!r}")
    if isinstance(number, float):
        simple = Fraction(number).limit_denominator(1_000_000)
        if math.isclose(simple, number, rel_tol=1e-15):
            return simple
    return exact(number)


def _ratio(number: Weight) -> tuple[int, int]:
    # A float is read as the decimal that prints it, so 0.1 + 0.2 is reported as 0.3.
    if isinstance(number, float):
        number = Decimal(repr(number))
    return number.as_integer_ratio()


def exact(number: Weight) -> Fraction:
    """Return the exact value of a checked number."""
    return Fraction(*_ratio(number))


def to_units(numbers: Iterable[Weight]) -> tuple[list[int], int]:
    """Return whole numerators for ``numbers`` and their common denominator."""
    ratios = list(map(_ratio, numbers))
    scale = math.lcm(*{denominator for _, denominator in ratios})
    return [above * (scale // below) for above, below in ratios], scale


def top_two(scores: Iterable[Any]) -> list[Any]:
    """Return the largest score and the next. One that is not there counts 0."""
    return sorted([*scores, 0, 0], reverse=True)[:2]


def weighted_average(values: Iterable[Weight], weights: Iterable[Weight]) -> float:
    """Return the weighted mean, rounded once, so the order of the values is no matter."""
    numbers, scale = to_units(check_number(value, "a value") for value in values)
    units, _ = to_units(check_weight(weight, "a weight") for weight in weights)
    if len(numbers) != len(units):
        raise ValueError(f"there are {len(numbers)} values but {len(units)} weights")
    if not any(units):
        raise ValueError("the weights must add up to more than 0")
    return sum(n * unit for n, unit in zip(numbers, units)) / (sum(units) * scale)
