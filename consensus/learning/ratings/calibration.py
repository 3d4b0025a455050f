"""Calibrating a panel that answers with ratings."""

from collections.abc import Callable
from typing import Any

import numpy as np

from consensus.learning.arrays import Floats, Mask
from consensus.learning.folds import deal_folds, sample
from consensus.learning.goal import Goal
from consensus.learning.ratings.judges import (
    FEWEST_TRUTHS,
    Judges,
    Ratings,
    fences,
    fit_judges,
)
from consensus.learning.ratings.scores import NO_BETTER, equal_weights, rmse
from consensus.learning.recording import Recording
from consensus.learning.replay import replay_plan
from consensus.learning.sentences import describe_ratings
from protocol.calibration.plan import Judge, RatingPlan

_MAX_HELD_OUT = 10_000  # items
_LEAST_WEIGHT = 1e-4  # beside a heaviest of 1
_NO_BOUND = 1e150


def calibrate_ratings(
    recording: Recording, costs: Floats, goal: Goal, on_step: Callable[[], Any]
) -> dict[str, Any]:
    """Return the part of a weight file that is fitted to ratings."""
    if goal.target is not None:
        raise ValueError("a target is a share of right labels; ratings have none")
    ratings = Ratings.of(recording)
    spending = costs * recording.per_voter(np.ones(len(recording.voter)))
    spending /= len(recording.items)
    goal.check_affords(spending[ratings.by_voter() > 0].min())
    on_step()

    def fit(ratings: Ratings) -> RatingPlan:
        plan = _fit_plan(recording.voters, ratings, spending, goal)
        on_step()
        return plan

    plan = fit(ratings)
    asked = {voter: round(plan.weights[voter], 4) for voter in plan.order}
    scores = _cross_validate(recording, ratings, fit)
    notes = []
    if 0 < ratings.known.sum() < FEWEST_TRUTHS:
        notes.append(
            f"It takes {FEWEST_TRUTHS} truths to learn a scale; these were not used."
        )
    if scores and scores["rmse"]["panel"] >= scores["rmse"]["a constant"]:
        notes.append(NO_BETTER)
    return {
        "weights": dict.fromkeys(recording.voters, 0.0) | asked,
        "voters": _describe_judges(recording.voters, ratings),
        "plan": plan,
        "description": describe_ratings(plan),
        "mean_cost": float(spending[[v in asked for v in recording.voters]].sum()),
        "droppable": [voter for voter in recording.voters if voter not in asked],
        "cross_validated": scores,
        "notes": notes,
    }


def _fit_plan(
    names: list[str], ratings: Ratings, spending: Floats, goal: Goal
) -> RatingPlan:
    low, high = fences(ratings)
    is_usual = (ratings.rating >= low[ratings.voter]) & (
        ratings.rating <= high[ratings.voter]
    )
    usual = ratings.only(is_usual)
    judges, asked = _within_budget(usual, spending, goal)
    weights = np.where(asked, judges.weights, judges.lone)
    unit = weights[asked].max() or 1
    weights = (weights / unit).clip(_LEAST_WEIGHT)
    counts = ratings.by_voter()
    queue = [v for v in np.argsort(-weights, kind="stable").tolist() if counts[v]]
    lowest, highest = _bounds(usual)
    return RatingPlan(
        order=[names[v] for v in queue if asked[v]],
        reserves=[names[v] for v in queue if not asked[v]],
        needs=[
            names[v] for v in queue if asked[v] and counts[v] >= 0.9 * len(usual.truth)
        ],
        weights={names[v]: float(weights[v]) for v in queue},
        judges={
            names[v]: Judge(
                offset=float(judges.offset[v]),
                scale=float(judges.scale[v]),
                low=float(low[v]),
                high=float(high[v]),
            )
            for v in queue
        },
        centre=float(judges.centre),
        pull=float(judges.pull / unit),
        lowest=lowest,
        highest=highest,
    )


def _within_budget(
    ratings: Ratings, spending: Floats, goal: Goal
) -> tuple[Judges, Mask]:
    """Fit, and drop the judges with least weight for their cost until the rest fit."""
    everyone = judges = fit_judges(ratings)
    allowed = (ratings.by_voter() > 0) & np.array(list(map(goal.affords, spending)))
    while True:
        if not allowed[ratings.voter].all():
            judges = fit_judges(ratings.only(allowed[ratings.voter]))
        asked = allowed & (judges.weights > judges.weights.max() * _LEAST_WEIGHT)
        if not asked.any():
            asked[np.where(allowed, spending, np.inf).argmin()] = True
        if goal.affords(spending[asked].sum()):
            break
        paid = np.flatnonzero(asked & (spending > 0))
        worst = paid[np.argsort(judges.weights[paid] / spending[paid], kind="stable")]
        allowed[worst[: 1 + len(paid) // 10]] = False
    offset, scale, lone = (
        np.where(allowed, getattr(judges, name), getattr(everyone, name))
        for name in ("offset", "scale", "lone")
    )
    return judges._replace(offset=offset, scale=scale, lone=lone), asked


def _bounds(ratings: Ratings) -> tuple[float, float]:
    """Return the ends of the scale, if the same few ratings recur as on a scale."""
    values = np.concatenate([ratings.rating, ratings.truth[ratings.known]])
    if len(np.unique(values)) > len(values) / 5:
        return -_NO_BOUND, _NO_BOUND
    return float(values.min()), float(values.max())


def _cross_validate(
    recording: Recording, ratings: Ratings, fit: Callable[[Ratings], RatingPlan]
) -> dict[str, Any] | None:
    """Score each item by a plan that was fitted without it."""
    fair = ratings.known & ~recording.reviewed & (ratings.by_item() > 0)
    fair &= sample(fair, _MAX_HELD_OUT)
    if recording.skipped[fair].any() or not (folds := deal_folds(fair)):
        return None
    panel, constant = np.zeros((2, len(fair)))
    for held in folds:
        panel[held] = replay_plan(recording, fit(ratings.hiding(held)), held).ratings()
        constant[held] = ratings.truth[fair & ~held].mean()
    guesses = {
        "panel": panel,
        "equal weights": equal_weights(ratings),
        "a constant": constant,
    }
    truth = ratings.truth[fair]
    return {
        "items": len(truth),
        "rmse": {who: rmse(guess[fair], truth) for who, guess in guesses.items()},
    }


def _describe_judges(names: list[str], ratings: Ratings) -> dict[str, dict[str, Any]]:
    rated = ratings.only(ratings.known[ratings.item])
    counts = (rated if ratings.known.any() else ratings).by_voter()
    squares = rated.by_voter((rated.rating - rated.truth[rated.item]) ** 2)
    return {
        name: {
            "answers": int(count),
            "rmse": (total / scored) ** 0.5 if scored else None,
        }
        for name, count, scored, total in zip(
            names, counts, rated.by_voter().tolist(), squares.tolist()
        )
    }
