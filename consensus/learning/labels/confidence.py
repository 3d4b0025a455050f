"""From the evidence for a winner to the chance that it is right."""

import numpy as np
from scipy.special import expit  # pylint: disable=no-name-in-module

from consensus.learning.arrays import Floats, Mask
from consensus.learning.ridge import Numbers, minimise

_BINS = 10


def fit_logistic(evidence: Floats, right: Mask) -> Floats:
    """Return a base, and a factor for each column of evidence.

    The first column is log-odds already. With few items, they are taken as they are.
    """
    columns = np.column_stack([np.ones(len(right)), evidence])
    prior = np.eye(columns.shape[1])[1]

    def loss(factors: Floats) -> tuple[float, list[Floats]]:
        odds = log_odds(factors, evidence)
        surprise = np.logaddexp(0, odds) - right * odds
        return surprise.sum(), [(expit(odds) - right) @ columns]

    return minimise(loss, Numbers(prior, 0.5, (columns**2).sum(0)))[0]


def log_odds(factors: Floats, evidence: Floats) -> Floats:
    """Apply what ``fit_logistic`` returned."""
    return np.asarray(factors[0] + evidence @ factors[1:])


def calibration_error(confidence: Floats, right: Mask) -> float:
    """Return the expected gap between confidence and accuracy, over equal-count bins."""
    # Equal confidences are shuffled, or a file sorted by difficulty would split them unevenly.
    order = np.lexsort((np.random.default_rng(0).random(len(right)), confidence))
    bins = np.array_split((confidence - right)[order], _BINS)
    return float(sum(abs(each.sum()) for each in bins) / len(right))
