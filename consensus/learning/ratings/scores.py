"""How close a panel's ratings come to the truth, beside simpler ways to rate."""

from typing import Any

import numpy as np

from consensus.learning.arrays import Floats, Mask
from consensus.learning.ratings.judges import Ratings
from consensus.learning.recording import Recording
from consensus.learning.replay import Replay
from protocol.intervals import mean_interval

NO_BETTER = "The panel does no better than one constant rating for every item."


def rmse(guess: Floats, truth: Floats) -> float:
    """Return the root mean squared error."""
    return float(np.sqrt(np.mean((guess - truth) ** 2)))


def spearman(guess: Floats, truth: Floats) -> float | None:
    """Return the correlation of the ranks, or None if either side is constant."""
    if not (np.ptp(guess) and np.ptp(truth)):
        return None
    return float(np.corrcoef(_ranks(guess), _ranks(truth))[0, 1])


def _ranks(values: Floats) -> Floats:
    """Rank values; equal ones share the mean of their ranks."""
    _, place, times = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((times.cumsum() - times / 2)[place])


def equal_weights(ratings: Ratings) -> Floats:
    """Return each item's plain mean, or NaN if nobody rated it."""
    counts = ratings.by_item()
    return ratings.by_item(ratings.rating) / np.where(counts, counts, np.nan)


def score_ratings(
    recording: Recording, items: Mask, panel: Replay, costs: Floats
) -> dict[str, Any]:
    """Return the scores of ``evaluate``. An item with no rating gets the constant."""
    ratings = Ratings.of(recording)
    truth = ratings.truth[items]
    constant = np.full(len(truth), truth.mean())
    calls = recording.per_voter(items[recording.item]) / len(truth)
    ours = np.where(np.isnan(panel.ratings()), constant, panel.ratings())

    def score(guess: Floats, mean_calls: float, mean_cost: float) -> dict[str, Any]:
        return {
            "rmse": rmse(guess, truth),
            "spearman": spearman(guess, truth),
            "mean_calls": float(mean_calls),
            "mean_cost": float(mean_cost),
        }

    def rival(guess: Floats, its_calls: Floats) -> dict[str, Any]:
        guess = np.where(np.isnan(guess), constant, guess)
        saved = (guess - truth) ** 2 - (ours - truth) ** 2
        interval = mean_interval(saved.sum(), (saved**2).sum(), len(saved))
        return score(guess, its_calls.sum(), (its_calls * costs).sum()) | {
            "panel_gain": float(saved.mean()),
            "panel_gain_interval": list(map(float, interval)),
        }

    best = _best_judge(ratings.only(items[ratings.item]), constant[0])
    is_best = np.arange(ratings.voters) == best
    alone = equal_weights(ratings.only(is_best[ratings.voter]))
    return {
        "panel": score(ours, panel.calls.mean(), panel.cost.mean()),
        "equal_weights": rival(equal_weights(ratings)[items], calls),
        "best_voter": {"voter": recording.voters[best]}
        | rival(alone[items], calls * is_best),
        "constant": rival(constant, calls * 0),
    }


def _best_judge(rated: Ratings, constant: float) -> int:
    """Return the judge whose ratings, as they stand, gain most over the constant."""
    truth = rated.truth[rated.item]
    gain = rated.by_voter((constant - truth) ** 2 - (rated.rating - truth) ** 2)
    return int(np.where(rated.by_voter() > 0, gain, -np.inf).argmax())
