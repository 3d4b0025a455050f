"""Calibrating a panel that answers with labels or open answers."""

from collections.abc import Callable
from itertools import compress
from typing import Any

import numpy as np

from consensus.learning.arrays import BLANK, Floats, Mask
from consensus.learning.folds import sample
from consensus.learning.goal import Goal
from consensus.learning.labels.export import export_plan
from consensus.learning.labels.fitting import Fitter
from consensus.learning.labels.frontier import summarise
from consensus.learning.labels.planning import candidates
from consensus.learning.labels.promise import make_promise
from consensus.learning.labels.sheet import Sheet
from consensus.learning.labels.trial import Trial
from consensus.learning.recording import NEVER_RIGHT, Recording
from consensus.learning.sentences import describe_labels

_MAX_REHEARSED = 5_000_000  # votes times slots
_MAX_REHEARSED_ITEMS = 50_000  # each of hundreds of plans keeps its outcome on each
_RECORD_IN_FULL = 'Record them with collect = "all" and no weight file.'


def calibrate_labels(
    recording: Recording, costs: Floats, goal: Goal, on_step: Callable[[], Any]
) -> dict[str, Any]:
    """Return the part of a weight file that is fitted to labels."""
    sheet = Sheet.of(recording)
    fitter = Fitter(sheet)
    content = _weigh_voters(recording, sheet, fitter)
    on_step()
    if not (in_full := _heard_in_full(recording, sheet)).any():
        cause = "Early stopping left voters unasked in these votes"
        if goal != Goal():
            raise ValueError(
                f"{cause}, so a budget or a target cannot be met. {_RECORD_IN_FULL}"
            )
        content["notes"].append(
            f"{cause}, so there are only weights: no plan, confidence or scores. "
            f"{_RECORD_IN_FULL}"
        )
        return content
    tried = in_full.copy()
    tried[in_full] = sheet.only_items(in_full).sample(_MAX_REHEARSED // sheet.slots)
    tried[tried] = sample(sheet.known[tried], _MAX_REHEARSED_ITEMS)
    some = sheet.only_items(tried)
    plans = candidates(some, fitter.model(sheet), fitter, costs)
    goal.check_affords(plans[0].cost)
    trial = Trial(some, some.known & ~recording.reviewed[tried], plans, goal)
    on_step()
    trial.run(fitter, costs, on_step)
    factors, ranking = trial.confidence()
    promise = None
    if goal.target is not None:
        promise = make_promise(float(goal.target), ranking, trial.confidences(factors))
    cutoff = promise["cutoff"] if promise else None
    plan = export_plan(recording, some, trial.chosen, factors, cutoff)
    used = {*compress(recording.voters, trial.chosen.asked), *plan.order}
    return content | {
        "plan": plan,
        "description": describe_labels(plan),
        "mean_cost": trial.chosen.cost,
        "promise": promise,
        "droppable": [voter for voter in recording.voters if voter not in used],
        **summarise(trial, recording.voters, costs),
    }


def _heard_in_full(recording: Recording, sheet: Sheet) -> Mask:
    """Mark the items on which plans can be tried; none if those are no fair sample.

    Where voting stopped early, the items on which everyone was asked are the hard ones.
    """
    fair = sheet.known & ~recording.reviewed
    sampled = fair if fair.any() else np.full(sheet.items, True)
    return np.asarray(~recording.skipped & ~recording.skipped[sampled].any())


def _weigh_voters(recording: Recording, sheet: Sheet, fitter: Fitter) -> dict[str, Any]:
    """Return one weight for each voter, its record, and the cautions that go with them."""
    notes = []
    weights = fitter.weights(sheet).weights.round(4)
    if not weights.any():
        weights = (sheet.answers > 0) * 1.0
        notes.append("No voter does better than chance, so the weights are equal.")
    answered, right = recording.scored()
    if sheet.known.any():
        answers = recording.per_voter(answered)
        accuracy = recording.per_voter(right) / answers.clip(1)
        if not right.any():
            notes.append(NEVER_RIGHT)
    else:
        answers = recording.per_voter(recording.label != BLANK)
        accuracy = fitter.one_coin.accuracy
    records = zip(recording.voters, answers.tolist(), accuracy.tolist())
    return {
        "weights": dict(zip(recording.voters, weights.tolist())),
        "voters": {
            voter: {"answers": int(count), "accuracy": share if count else None}
            for voter, count, share in records
        },
        "droppable": [v for v, weight in zip(recording.voters, weights) if not weight],
        "notes": notes,
    }
