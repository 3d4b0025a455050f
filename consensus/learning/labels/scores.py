"""How often a panel's labels are right, beside majority and its best voter."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from consensus.learning.arrays import Floats, Mask
from consensus.learning.labels.confidence import calibration_error
from consensus.learning.labels.pairs import err_together
from consensus.learning.labels.sheet import Sheet
from consensus.learning.recording import Recording
from consensus.learning.replay import Replay
from protocol.intervals import Z, share_interval

_LEADS = (0, 0.1, 0.25, 0.5, 0.75, 1)
_CONFIDENCES = (0, 0.5, 0.7, 0.8, 0.9, 0.95, 0.99, 1)


def score_labels(
    recording: Recording,
    items: Mask,
    replays: Mapping[str, Replay],
    weights: Floats,
    costs: Floats,
) -> dict[str, Any]:
    """Return the scores of ``evaluate``, from the replays of "panel" and "majority"."""
    panel, majority = replays["panel"], replays["majority"]
    truth = [recording.spellings[label] for label in recording.truth[items].tolist()]
    right, majority_right = (
        np.array([winner == label for winner, label in zip(each.winners, truth)])
        for each in (panel, majority)
    )
    best, best_right, best_calls = _best_voter(recording, items)
    return {
        "panel": _score(right, panel.calls, panel.cost) | _sureness(panel, right),
        "majority": _score(majority_right, majority.calls, majority.cost)
        | _gain(right, majority_right),
        "best_voter": {"voter": recording.voters[best]}
        | _score(best_right, best_calls, best_calls * costs[best])
        | _gain(right, best_right),
        "by_lead": _bands("lead", _LEADS, _leads(recording, weights)[items], right),
        "by_confidence": _bands("confidence", _CONFIDENCES, panel.confidence, right),
        "err_together": err_together(recording),
    }


def paired_interval(wins: int, losses: int, size: int) -> tuple[float, float]:
    """Return Bonett and Price's 95% interval for the difference of two paired shares."""
    won, lost = (wins + 1) / (size + 2), (losses + 1) / (size + 2)
    reach = Z * math.sqrt((won + lost - (won - lost) ** 2) / (size + 2))
    return max(won - lost - reach, -1.0), min(won - lost + reach, 1.0)


def _best_voter(recording: Recording, items: Mask) -> tuple[int, Mask, Floats]:
    """Return the voter with most right answers on these very items, and its record."""
    right = recording.scored()[1] & items[recording.item]
    best = int(recording.per_voter(right).argmax())
    own = recording.voter == best
    hits = np.bincount(recording.item[own & right], minlength=len(items))
    calls = np.bincount(recording.item[own], minlength=len(items))
    return best, hits[items] > 0, calls[items].astype(float)


def _accuracy(right: Mask) -> dict[str, Any]:
    interval = share_interval(int(right.sum()), len(right))
    return {"accuracy": float(right.mean()), "interval": list(interval)}


def _score(right: Mask, calls: Floats, cost: Floats) -> dict[str, Any]:
    spent = {"mean_calls": float(calls.mean()), "mean_cost": float(cost.mean())}
    return _accuracy(right) | spent


def _sureness(panel: Replay, right: Mask) -> dict[str, Any]:
    accepted, error = right[~panel.review], None
    if not np.isnan(panel.confidence).all():
        error = calibration_error(np.nan_to_num(panel.confidence), right)
    return {
        "calibration_error": error,
        "coverage": len(accepted) / len(right),
        "accepted_accuracy": float(accepted.mean()) if accepted.size else None,
    }


def _gain(panel: Mask, other: Mask) -> dict[str, Any]:
    """Return the panel's edge over another, paired by item."""
    wins, losses = int((panel & ~other).sum()), int((other & ~panel).sum())
    return {
        "panel_gain": (wins - losses) / len(panel),
        "panel_gain_interval": list(paired_interval(wins, losses, len(panel))),
    }


def _leads(recording: Recording, weights: Floats) -> Floats:
    """Return the gap between the top two tallies as a share, with everyone heard."""
    sheet = Sheet.of(recording)
    second, first = np.sort(sheet.tallies(weights), axis=0)[-2:]
    total = np.bincount(sheet.item, weights[sheet.voter], sheet.items)
    return np.asarray((first - second) / np.where(total > 0, total, 1))


def _bands(
    name: str, edges: tuple[float, ...], figures: Floats, right: Mask
) -> list[dict[str, Any]]:
    """Return the accuracy of the items whose figure is between each pair of edges."""
    band = np.where(np.isnan(figures), -1, np.digitize(figures + 1e-9, edges[1:-1]))
    return [
        {name: [low, high], "items": int(inside.sum())} | _accuracy(right[inside])
        for number, (low, high) in enumerate(zip(edges, edges[1:]))
        if (inside := band == number).any()
    ]
