"""Two models of voters. In both, an answer's chance is the softmax of its score.

All of a model's numbers are fitted at once, so voters who share mistakes share one say.
A ``target`` gives each slot's chance of being right: 1 and 0 where the truth is known.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Self

import numpy as np

from consensus.learning.arrays import Floats, Ints
from consensus.learning.labels.agreement import Confusions
from consensus.learning.labels.sheet import Sheet
from consensus.learning.ridge import Numbers, minimise

LEAST_WEIGHT = 0.01  # of a voter who is worth asking
_WEIGHT_RIDGE = 0.5
_USUAL_TRUST = 0.2  # in the confusions that agreement alone suggests


@dataclass(frozen=True)
class Weights:
    """A vote adds its voter's weight to its answer.

    ``other`` is the score of "none of the answers given is right".
    """

    weights: Floats
    other: float = 0.0

    @classmethod
    def fit(cls, sheet: Sheet, target: Floats, prior: Floats) -> Self:
        """Return the weights that make the target likeliest, near the prior."""
        given = target * sheet.voted
        wanted = np.vstack([given, 1 - given.sum(0)])
        is_possible = np.vstack([sheet.voted, np.full(sheet.items, True)])

        def loss(weights: Floats, other: Floats) -> tuple[float, list[Floats]]:
            scores = np.vstack([sheet.tallies(weights), other.repeat(sheet.items)])
            chances, totals = _softmax(np.where(is_possible, scores, -np.inf))
            miss = chances - wanted
            slopes = [sheet.backers.T @ miss[:-1].ravel(), miss[-1].sum()]
            return totals.sum() - (wanted * scores).sum(), slopes

        weights, other = minimise(
            loss,
            Numbers(prior, _WEIGHT_RIDGE, sheet.answers, lowest=0),
            Numbers(np.zeros(1), 0.05, sheet.items),
        )
        return cls(weights, float(other[0]))

    def chances(self, sheet: Sheet) -> Floats:
        """Return each slot's chance of being right."""
        scores = np.where(sheet.voted, sheet.tallies(self.weights), -np.inf)
        return _softmax(np.vstack([scores, np.full(sheet.items, self.other)]))[0][:-1]

    def added(self, sheet: Sheet) -> Floats:
        """Return what each vote adds to each slot."""
        is_chosen = np.equal.outer(np.arange(sheet.slots), sheet.slot)
        return np.asarray(is_chosen * self.weights[sheet.voter])

    def with_lone(self, voters: Ints, log_odds: Floats) -> Self:
        """Return a model in which these voters, heard alone, have these odds."""
        weights = self.weights.copy()
        weights[voters] = (log_odds + self.other).clip(LEAST_WEIGHT)
        return type(self)(weights, self.other)


@dataclass(frozen=True)
class Worths:
    """For a closed set of labels. A vote adds ``worth[voter, said]`` to all of them.

    Scores start from ``bias``. Only gaps between scores matter.
    """

    worth: Floats
    bias: Floats

    @classmethod
    def fit(
        cls,
        sheet: Sheet,
        target: Floats,
        prior: Floats,
        confusions: Confusions,
        ridge: float,
    ) -> Worths:
        """Return the worths that make the target likeliest.

        Each is the sum of three parts: the voter's one weight, a multiple of its log
        confusions, and a correction that ``ridge`` keeps small.
        """
        logs = confusions.logs - confusions.logs.mean(2, keepdims=True)
        is_said = np.eye(sheet.slots)

        def model(
            weights: Floats, trust: Floats, cells: Floats, bias: Floats
        ) -> Worths:
            worth = weights[:, None, None] * is_said + trust * logs + cells
            return cls(worth, bias + trust * confusions.prior)

        def loss(*numbers: Floats) -> tuple[float, list[Floats]]:
            scores = model(*numbers).scores(sheet)
            chances, totals = _softmax(scores)
            miss = chances - target
            cells, bias = (sheet.utterances.T @ miss.T).reshape(logs.shape), miss.sum(1)
            trust = (cells * logs).sum() + bias @ confusions.prior
            slopes = [cells.trace(axis1=1, axis2=2), trust, cells, bias]
            return totals.sum() - (target * scores).sum(), slopes

        times_said = sheet.utterances.sum(0).reshape(-1, sheet.slots, 1)
        found = minimise(
            loss,
            Numbers(prior * (1 - _USUAL_TRUST), _WEIGHT_RIDGE, sheet.answers, lowest=0),
            Numbers(np.full(1, _USUAL_TRUST), 2, 10 * len(sheet.item), lowest=0),
            Numbers(np.zeros_like(logs), ridge, times_said),
            Numbers(np.zeros(sheet.slots), 3, sheet.items),
        )
        return model(*found)

    @property
    def weights(self) -> Floats:
        """The most that each voter's vote can change the gap between two labels."""
        return np.asarray(np.ptp(self.worth, axis=2).max(1))

    def scores(self, sheet: Sheet) -> Floats:
        """Return each label's score on each item."""
        added = sheet.utterances @ self.worth.reshape(-1, sheet.slots)
        return np.ascontiguousarray((added + self.bias).T)

    def chances(self, sheet: Sheet) -> Floats:
        """Return each label's chance of being right."""
        return _softmax(self.scores(sheet))[0]

    def added(self, sheet: Sheet) -> Floats:
        """Return what each vote adds to each label."""
        by_label = self.worth.reshape(-1, sheet.slots).T
        said = sheet.voter * sheet.slots + sheet.slot
        return np.asarray(by_label.take(said, axis=1) * sheet.cast)

    def with_lone(self, voters: Ints, log_odds: Floats) -> Self:
        """Return a model in which these voters, heard alone, have about these odds."""
        labels, worth = len(self.bias), self.worth.copy()
        weights = (log_odds + np.log(labels - 1)).clip(LEAST_WEIGHT)
        worth[voters] = weights[:, None, None] * np.eye(labels)
        return type(self)(worth, self.bias)


Model = Weights | Worths


def _softmax(scores: Floats) -> tuple[Floats, Floats]:
    """Return each column's softmax, and the log of its sum of exponentials."""
    top = scores.max(0)
    odds = np.exp(scores - top)
    total = odds.sum(0)
    return odds / total, top + np.log(total)
