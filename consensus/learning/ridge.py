"""Minimising a loss while a ridge pulls each number toward its prior."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from scipy import optimize

from consensus.learning.arrays import Floats


class Numbers(NamedTuple):
    """An array to fit. ``uses`` is about how many observations bear on each number."""

    prior: Floats
    ridge: float
    uses: Floats | float
    lowest: float = -np.inf


def minimise(
    loss: Callable[..., tuple[float, list[Floats]]], *arrays: Numbers
) -> list[Floats]:
    """Return the best arrays. ``loss`` takes them, and gives its value and its slopes."""
    shapes = [array.prior.shape for array in arrays]
    cuts = np.cumsum([array.prior.size for array in arrays])[:-1]

    def join(parts: Iterable[Floats | float]) -> Floats:
        return np.concatenate(
            [np.broadcast_to(part, shape).ravel() for part, shape in zip(parts, shapes)]
        )

    def split(numbers: Floats) -> list[Floats]:
        return list(map(np.reshape, np.split(numbers, cuts), shapes))

    prior, ridge, uses, lowest = map(join, zip(*arrays))
    # In these units the loss bends about equally along each number, which saves steps.
    unit = 1 / np.sqrt(uses / 20 + 2 * ridge)

    def penalised(steps: Floats) -> tuple[float, Floats]:
        away = steps * unit
        value, slopes = loss(*split(prior + away))
        slope = join(slopes) + 2 * ridge * away
        return value + float(ridge @ away**2), slope * unit

    found = optimize.minimize(
        penalised,
        np.zeros_like(prior),
        jac=True,
        method="L-BFGS-B",
        bounds=optimize.Bounds((lowest - prior) / unit, np.inf),
        options={"ftol": 1e-5, "maxiter": 100},
    )
    return split(np.maximum(prior + found.x * unit, lowest))
