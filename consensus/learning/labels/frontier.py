"""What a trial found: accuracy against cost, beside majority and the best voter."""

from typing import Any

import numpy as np

from consensus.learning.arrays import Floats
from consensus.learning.labels.trial import Contender, Trial
from protocol.intervals import share_interval


def summarise(trial: Trial, voters: list[str], costs: Floats) -> dict[str, Any]:
    """Return the ``cross_validated`` and ``frontier`` of a weight file."""
    if not trial.folds:
        return {}
    size = int(trial.fair.sum())
    name, best_voter = _best_voter(trial, voters, costs)

    def point(kind: str, contender: Contender) -> dict[str, Any]:
        hits = int(contender.right.sum())
        return {
            "kind": kind,
            "mean_cost": contender.cost,
            "accuracy": hits / size,
            "interval": list(share_interval(hits, size)),
        }

    points = [
        *(point("plan", other) for other in _unbeaten(trial)),
        point("chosen", trial.panel),
        point("best voter", best_voter) | {"voter": name},
        point("everyone", trial.everyone),
    ]
    hits = {
        "panel": trial.panel.right.sum(),
        "majority": _majority_hits(trial),
        "best voter": best_voter.right.sum(),
    }
    accuracy = {who: float(count / size) for who, count in hits.items()}
    return {
        "cross_validated": {"items": size, "accuracy": accuracy},
        "frontier": sorted(points, key=lambda each: each["mean_cost"]),
    }


def _unbeaten(trial: Trial) -> list[Contender]:
    """Return the other plans that are right more often than every cheaper one."""
    unbeaten, most = [], -1
    for plan in sorted([trial.panel, *trial.others], key=lambda plan: plan.cost):
        hits = int(plan.right.sum())
        if hits > most and plan.cost != trial.panel.cost:
            unbeaten.append(plan)
        most = max(most, hits)
    return unbeaten


def _best_voter(
    trial: Trial, voters: list[str], costs: Floats
) -> tuple[str, Contender]:
    """Return the voter who is right most often, and the score of picking one that way."""
    sheet = trial.sheet
    is_right = (sheet.slot == sheet.truth[sheet.item]) & trial.fair[sheet.item]
    right = np.zeros(sheet.items, bool)
    for held in trial.folds:
        is_held = held[sheet.item]
        best = np.bincount(sheet.voter, is_right & ~is_held).argmax()
        right[sheet.item[is_right & is_held & (sheet.voter == best)]] = True
    best = np.bincount(sheet.voter, is_right).argmax()
    cost = costs[best] * (sheet.voter == best).sum() / sheet.items
    return voters[best], Contender(float(cost), right)


def _majority_hits(trial: Trial) -> float:
    """Return how many items the most frequent answer gets right; a tie counts its share."""
    sheet = trial.sheet
    heads = sheet.tallies(np.ones(sheet.voters))
    leads = (heads == heads.max(0)) & sheet.voted
    shares = (leads * sheet.certainties()).sum(0) / leads.sum(0).clip(1)
    return float(shares[trial.fair].sum())
