"""What the voters' agreement says about them, with no truth: Dawid and Skene's EM."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from consensus.learning.arrays import Floats
from consensus.learning.labels.sheet import Sheet

_STEPS = 30
_PULL = 2  # imaginary answers on the items of each label


class OneCoin(NamedTuple):
    """Each voter has one accuracy, and its log-odds as weight."""

    accuracy: Floats
    weights: Floats


class Confusions(NamedTuple):
    """``logs[voter, said, truth]`` is log P(said | truth); ``prior`` is log P(truth)."""

    logs: Floats
    prior: Floats


def one_coin(sheet: Sheet) -> OneCoin:
    """Estimate each voter's accuracy, taking its mistakes to be spread evenly."""
    answers, named = sheet.answers, sheet.voted.sum(0)
    classes = max(named.max(), 2)
    belief = _shares(sheet)
    for _ in range(_STEPS):
        right = sheet.backers.T @ belief.ravel()
        # Two imaginary answers of the panel's average keep a rare voter moderate.
        usual = min(right.sum() / answers.sum(), 0.99)
        accuracy = (right + 2 * usual) / (answers + 2)
        weights = np.log((classes - 1) * accuracy / (1 - accuracy)).clip(0)
        tallies = sheet.tallies(weights)
        top = tallies.max(0)
        odds = np.exp(tallies - top) * sheet.voted
        belief = odds / (odds.sum(0) + (classes - named) * np.exp(-top))
    return OneCoin(accuracy, (weights if weights.any() else 1.0) * (answers > 0))


def confusions(sheet: Sheet) -> Confusions:
    """Estimate what each voter says of each label of a closed set.

    Each row is pulled toward the voter's one accuracy, so a rare voter is one coin.
    """
    labels, belief = sheet.slots, _shares(sheet).T
    is_right = np.eye(labels)
    for _ in range(_STEPS):
        counts = (sheet.utterances.T @ belief).reshape(-1, labels, labels)
        right = counts.trace(axis1=1, axis2=2)
        usual = min(right.sum() / sheet.answers.sum(), 0.99)
        accuracy = ((right + 2 * usual) / (sheet.answers + 2))[:, None, None]
        coin = accuracy * is_right + (1 - accuracy) * (1 - is_right) / (labels - 1)
        counts += _PULL * coin
        logs = np.log(counts / counts.sum(1, keepdims=True))
        prior = np.log((belief.sum(0) + 1) / (belief.sum() + labels))
        belief = softmax(sheet.utterances @ logs.reshape(-1, labels) + prior, axis=1)
    return Confusions(logs, prior)


def _shares(sheet: Sheet) -> Floats:
    heads = sheet.tallies(np.ones(sheet.voters))
    return np.asarray(heads / heads.sum(0).clip(1))
