"""The statistical models behind ``calibrate``: one for labels and one for numbers."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse

from consensus.learning.recording import BLANK, Floats, Ints, Recording

Mask = NDArray[np.bool_]

_RIDGE = 0.5
_PRIOR_PER_ITEM = 3  # what the prior weights of an item's voters add up to
_EM_STEPS = 30


def _minimise(loss: Callable[[Floats], tuple[float, Floats]], start: Floats) -> Floats:
    bounds = optimize.Bounds(0, np.inf)
    found = optimize.minimize(
        loss, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-10}
    )
    return np.asarray(found.x, float)


class Candidates:
    """Each label that got a vote on an item is a row; ``backers`` marks who gave it.

    So ``backers @ weights`` is every tally of every item.
    """

    def __init__(self, backers: Any, item: Ints, right: Mask) -> None:
        self.backers, self.item, self.right = backers, item, right
        opens = np.diff(item, prepend=-1) != 0
        self._starts, self._group = np.flatnonzero(opens), np.cumsum(opens) - 1

    @classmethod
    def of(cls, recording: Recording) -> Self:
        """Return the candidates of all items."""
        cast, width = recording.label != BLANK, len(recording.labels)
        pairs = recording.item[cast] * width + recording.label[cast]
        pairs, row = np.unique(pairs, return_inverse=True)
        shape = len(pairs), len(recording.voters)
        backers = sparse.csr_array(
            (np.ones(len(row)), (row, recording.voter[cast])), shape
        )
        item, label = np.divmod(pairs, width)
        return cls(backers, item, label == recording.truth[item])

    def only(self, items: Mask) -> Self:
        """Return the candidates of some items."""
        rows = items[self.item]
        return type(self)(self.backers[rows], self.item[rows], self.right[rows])

    def per_item(self, reduce: np.ufunc, values: NDArray[Any]) -> Floats:
        """Reduce ``values`` within each item, and give each row its item's result."""
        reduced: Floats = reduce.reduceat(values, self._starts)[self._group]
        return reduced

    def leads(self, weights: Floats) -> Mask:
        """Mark the heaviest labels of each item."""
        tallies: Floats = self.backers @ weights
        return tallies >= self.per_item(np.maximum, tallies) - 1e-9

    def hits(self, weights: Floats) -> float:
        """Return how many items the heaviest label gets right; a tie counts its share."""
        leads = self.leads(weights)
        return float(
            (leads / self.per_item(np.add, leads.astype(float)))[self.right].sum()
        )


class LabelModel:
    """Takes a label's chance of being right to be the softmax of its tally.

    All weights are fitted at once, so voters who share mistakes share one weight.
    """

    def __init__(self, recording: Recording) -> None:
        self._all = Candidates.of(recording)
        self._answers = recording.per_voter(recording.label != BLANK)
        self.unsupervised, self.accuracy = self._expect_and_maximise()
        # Halfway between equal weights and EM's: unlabelled items say something, but
        # they mislead where most voters are wrong together.
        mean = np.average(self.unsupervised, weights=self._answers)
        shape = (1 + self.unsupervised / mean) / 2 if mean else 1
        voters_per_item = self._answers.sum() / len(np.unique(self._all.item))
        self._prior = shape * (self._answers > 0) * _PRIOR_PER_ITEM / voters_per_item

    def fit(self, items: Mask) -> Floats:
        """Return the weights that make these items' truths likeliest, near the prior."""
        # Where nobody was right, no weights would have helped.
        winnable = np.zeros_like(items)
        winnable[self._all.item[self._all.right]] = True
        some = self._all.only(items & winnable)
        if not some.item.size:
            return np.asarray(self._prior, float)
        transposed = some.backers.T.tocsr()

        def loss(weights: Floats) -> tuple[float, Floats]:
            tallies = some.backers @ weights
            tallies -= some.per_item(np.maximum, tallies)
            odds = np.exp(tallies)
            total, away = some.per_item(np.add, odds), weights - self._prior
            surprise = (np.log(total[some.right]) - tallies[some.right]).sum()
            slope = transposed @ (odds / total - some.right) + 2 * _RIDGE * away
            return surprise + _RIDGE * (away * away).sum(), slope

        return _minimise(loss, self._prior)

    def score(self, weights: Floats, items: Mask) -> float:
        """Return how many of these items the weights get right."""
        some = self._all.only(items)
        return some.hits(weights) if some.item.size else 0.0

    def needless(self, weights: Floats) -> Mask:
        """Mark the lightest voters, up to 5% of the weight, whom no recorded item needs."""
        winners, levels = self._all.leads(weights), np.unique(weights)
        light = [
            w for w in levels[:-1] if weights[weights <= w].sum() <= weights.sum() / 20
        ]

        def matters(level: float) -> bool:
            return bool((self._all.leads(weights * (weights > level)) != winners).any())

        spared = bisect_left(light, True, key=matters)
        return weights <= (light[spared - 1] if spared else 0)

    def _expect_and_maximise(self) -> tuple[Floats, Floats]:
        """One-coin Dawid-Skene: each voter has one accuracy, and its log-odds as weight."""
        every, answers = self._all, self._answers
        named = every.per_item(np.add, np.ones(len(every.item)))
        classes, transposed = max(named.max(), 2), every.backers.T.tocsr()
        heads = every.backers @ np.ones(len(answers))
        belief = heads / every.per_item(np.add, heads)
        for _ in range(_EM_STEPS):
            right = transposed @ belief
            # Two imaginary answers of the panel's average keep a rare voter moderate.
            usual = min(right.sum() / answers.sum(), 0.99)
            accuracy = (right + 2 * usual) / (answers + 2)
            odds = (classes - 1) * accuracy / (1 - accuracy)
            weights = np.log(odds).clip(0) * (answers > 0)
            tallies = every.backers @ weights
            top = every.per_item(np.maximum, tallies)
            odds = np.exp(tallies - top)
            belief = odds / (
                every.per_item(np.add, odds) + (classes - named) * np.exp(-top)
            )
        return (weights if weights.any() else (answers > 0) * 1.0), accuracy


class NumberModel:
    """Fits the weighted average of each item's votes to its truth, by least squares."""

    def __init__(self, recording: Recording) -> None:
        for label in recording.labels:
            if isinstance(label, str) or not abs(float(label)) < 1e100:
                raise ValueError(
                    f"{str(label)[:80]!r} is not a number that can be averaged; "
                    "write decimals with a point, or leave a cell empty"
                )
        numbers = np.array([*map(float, recording.labels), np.nan])
        cast = recording.label != BLANK
        self._item, self._voter = recording.item[cast], recording.voter[cast]
        self._vote, self._truth = (
            numbers[recording.label[cast]],
            numbers[recording.truth],
        )
        self._answers = recording.per_voter(cast)
        self.unsupervised = self._expect_and_maximise()

    def errors(self) -> Floats:
        """Return each voter's root mean squared error on the items that have a truth."""
        miss = self._vote - self._truth[self._item]
        with np.errstate(invalid="ignore"):
            mean = self._by_voter(np.nan_to_num(miss) ** 2) / self._by_voter(
                ~np.isnan(miss)
            )
        return np.asarray(np.sqrt(mean), float)

    def fit(self, items: Mask) -> Floats:
        """Return the weights that fit these items best, leaning toward equal ones."""
        equal = (self._answers > 0) * 1.0
        used, unit = items[self._item], self.score(equal, items) / max(items.sum(), 1)
        if not unit:
            return equal

        def loss(weights: Floats) -> tuple[float, Floats]:
            mean, total = self._average(weights)
            miss, away = np.where(items, mean - self._truth, 0), weights - equal
            pull = (miss / total)[self._item] * (self._vote - mean[self._item]) * used
            slope = 2 * (self._by_voter(pull) / unit + _RIDGE * away)
            return (
                self.score(weights, items) / unit + _RIDGE * (away * away).sum(),
                slope,
            )

        return _minimise(loss, equal)

    def score(self, weights: Floats, items: Mask) -> float:
        """Return the sum of squared errors on those of these items that have votes."""
        voted = np.bincount(self._item, minlength=len(items)) > 0
        return float(
            ((self._average(weights)[0] - self._truth)[items & voted] ** 2).sum()
        )

    def _by_voter(self, values: NDArray[Any]) -> Floats:
        return np.asarray(np.bincount(self._voter, values, len(self._answers)), float)

    def _average(self, weights: Floats) -> tuple[Floats, Floats]:
        each, size = weights[self._voter] + 1e-9, len(self._truth)
        total = np.bincount(self._item, each, size).clip(1e-9)
        return np.bincount(self._item, each * self._vote, size) / total, total

    def _expect_and_maximise(self) -> Floats:
        """Give each voter a variance about the unknown truth, and its inverse as weight."""
        weights, answers = np.ones(len(self._answers)), self._answers
        unit = np.mean((self._vote - self._average(weights)[0][self._item]) ** 2)
        for _ in range(_EM_STEPS if unit > 0 else 0):
            mean, total = self._average(weights)
            spread = (self._vote - mean[self._item]) ** 2 / unit + 1 / total[self._item]
            weights = (answers + 2) / (self._by_voter(spread) + 2)
        return np.asarray(weights * (answers > 0), float)
