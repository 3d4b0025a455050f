"""Splitting items for cross-validation, the same way on every run."""

import numpy as np

from consensus.learning.arrays import Mask

FOLDS = 5


def deal_folds(items: Mask) -> list[Mask]:
    """Deal the marked items into FOLDS hands; into none if they are too few."""
    if (size := int(items.sum())) < FOLDS:
        return []
    fold = np.full(len(items), -1)
    fold[items] = np.random.default_rng(0).permutation(size) % FOLDS
    return [fold == number for number in range(FOLDS)]


def sample(preferred: Mask, size: int) -> Mask:
    """Mark a random sample of the items, which takes the preferred ones first."""
    order = np.argsort(np.random.default_rng(1).random(len(preferred)) - preferred)
    return np.isin(np.arange(len(preferred)), order[:size])
