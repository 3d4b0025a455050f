"""Finding the voters' weights from recorded votes."""

import math
from itertools import compress
from typing import Any

import numpy as np

from consensus.files.weight_file import FORMAT
from consensus.learning.fitting import LabelModel, NumberModel
from consensus.learning.recording import (
    BLANK,
    NEVER_RIGHT,
    Recording,
    TruthSource,
    VotesSource,
    read_recording,
)

_FOLDS = 5
_NO_TRUTH = (
    "With no truth, the weights are estimated from agreement (EM). That cannot see a "
    "mistake that most voters share; even 30 items with a truth are a better guide."
)


def calibrate(
    votes: VotesSource, truth: TruthSource | None = None, *, numeric: bool = False
) -> dict[str, Any]:
    """Fit non-negative weights, and return the content of a weight file.

    ``votes`` is a table's path or ``(item, voter, vote)`` rows; ``truth`` is a table's
    path or a dict, for any number of the items. Votes are labels unless ``numeric``,
    which fits the weights for averaging.
    """
    recording = read_recording(votes, truth)
    if (recording.label == BLANK).all():
        raise ValueError("every vote is blank, so there is nothing to fit")
    model = NumberModel(recording) if numeric else LabelModel(recording)
    weights = (
        model.unsupervised if truth is None else model.fit(recording.truth != BLANK)
    )
    notes = recording.notes + [_NO_TRUTH] * (truth is None)
    if not numeric and truth is not None and not recording.scored()[1].any():
        notes.append(NEVER_RIGHT)
    if not (weights := weights.round(4)).any():
        weights = (recording.per_voter(recording.label != BLANK) > 0) * 1.0
        notes.append("No voter does better than chance, so the weights are equal.")
    needless = (
        model.needless(weights) if isinstance(model, LabelModel) else weights == 0
    )
    return {
        "format": FORMAT,
        "weights": dict(zip(recording.voters, weights.tolist())),
        "numeric": numeric,
        "voters": _describe_voters(recording, model, truth is not None),
        "droppable": list(compress(recording.voters, needless)),
        "cross_validated": _cross_validate(recording, model),
        "notes": notes,
        "fitted_on": " ".join(recording.fingerprints()),
    }


def _describe_voters(
    recording: Recording, model: LabelModel | NumberModel, has_truth: bool
) -> dict[str, dict[str, Any]]:
    answered, right = recording.scored()
    answers = recording.per_voter(answered if has_truth else recording.label != BLANK)
    if isinstance(model, NumberModel):
        name, figures = "rmse", model.errors()
    else:
        measured = recording.per_voter(right) / answers.clip(1)
        name, figures = "accuracy", measured if has_truth else model.accuracy
    return {
        voter: {"answers": int(count), name: x if count and not math.isnan(x) else None}
        for voter, count, x in zip(recording.voters, answers, figures.tolist())
    }


def _cross_validate(
    recording: Recording, model: LabelModel | NumberModel
) -> dict[str, Any] | None:
    """Score each item with weights, and a best voter, chosen without it."""
    known = recording.truth != BLANK
    if (size := int(known.sum())) < _FOLDS:
        return None
    fold = np.full(len(known), -1)
    fold[known] = np.random.default_rng(0).permutation(size) % _FOLDS
    _, right = recording.scored()
    panel = best_voter = 0.0
    for number in range(_FOLDS):
        held = fold == number
        panel += model.score(model.fit(known & ~held), held)
        best = recording.per_voter(right & ~held[recording.item]).argmax()
        best_voter += recording.per_voter(right & held[recording.item])[best]
    equal = model.score(np.ones(len(recording.voters)), known)
    if isinstance(model, NumberModel):
        errors = {
            "panel": math.sqrt(panel / size),
            "equal weights": math.sqrt(equal / size),
        }
        return {"items": size, "rmse": errors}
    hits = {"panel": panel, "majority": equal, "best voter": float(best_voter)}
    return {"items": size, "accuracy": {name: n / size for name, n in hits.items()}}
