"""Where the marks of an accuracy-against-cost chart go, in percent of its width and height.

The chart then fits any screen, and its text keeps its size.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

_LEFT, _RIGHT, _TOP, _BOTTOM = 16, 95, 16, 66
_MOST_TICKS = 6


def show_budget(cost: float) -> str:
    """Return a cost to three figures, rounded up so that it will do as a budget."""
    if not cost:
        return "0"
    places = 2 - math.floor(math.log10(cost))
    rounded = math.ceil(cost * 10.0**places * (1 - 1e-10)) / 10.0**places
    return f"{rounded:.{max(places, 0)}f}"


def point_name(point: Mapping[str, Any]) -> str:
    """Return the words for a point of a frontier."""
    if point["kind"] == "best voter":
        return f"Best voter: {point['voter']}"
    names = {
        "plan": "Another plan",
        "chosen": "This plan",
        "everyone": "Asking everyone",
        "measured": "This plan, scored here",
    }
    return names[point["kind"]]


def lay_out(points: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Return the points with their ``x``, ``y``, ``low`` and ``high``, and the ticks."""
    paid = [point["mean_cost"] for point in points if point["mean_cost"]] or [1]
    least, most = min(paid) / 1.5, max(paid) * 1.5
    ends = [end for point in points for end in point["interval"]]
    step = next(
        step
        for step in (0.1, 0.2, 0.5, 1, 2, 5, 10, 20)
        if (max(ends) - min(ends)) * 100 <= step * (_MOST_TICKS - 1)
    )
    first, last = math.floor(min(ends) * 100 / step), math.ceil(max(ends) * 100 / step)

    def across(cost: float) -> float:
        share = math.log(max(cost, least) / least) / math.log(most / least)
        return round(_LEFT + share * (_RIGHT - _LEFT), 2)

    def down(accuracy: float) -> float:
        share: float = (accuracy * 100 / step - first) / (last - first)
        return round(_BOTTOM + share * (_TOP - _BOTTOM), 2)

    return {
        "left": _LEFT,
        "right": _RIGHT,
        "top": _TOP,
        "bottom": _BOTTOM,
        "points": [
            {
                **point,
                "x": across(point["mean_cost"]),
                "y": down(point["accuracy"]),
                "low": down(point["interval"][0]),
                "high": down(point["interval"][1]),
            }
            for point in points
        ],
        "costs": [(across(cost), f"{cost:g}") for cost in _round_costs(least, most)],
        "accuracies": [
            (down(tick * step / 100), f"{tick * step:g}%")
            for tick in range(first, last + 1)
        ],
    }


def _round_costs(least: float, most: float) -> list[float]:
    """Return a few round numbers between two costs, for a logarithmic axis."""
    powers = range(math.floor(math.log10(least)), math.ceil(math.log10(most)) + 1)
    for digits in ((1, 2, 5), (1, 3), (1,)):
        ticks = [digit * 10.0**power for power in powers for digit in digits]
        ticks = [tick for tick in ticks if least <= tick <= most]
        if len(ticks) <= _MOST_TICKS:
            break
    return ticks[:: math.ceil(len(ticks) / _MOST_TICKS) or 1]
