"""``evaluate``: is a panel worth it? Recorded votes are replayed and scored."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from consensus.files.disk import AnyPath
from consensus.files.weight_file import (
    FORMAT,
    check_weight_file,
    read_weights,
)
from consensus.learning.arrays import BLANK, Mask
from consensus.learning.costs import cost_of_each, only_priced
from consensus.learning.labels.scores import score_labels
from consensus.learning.ratings.scores import NO_BETTER, score_ratings
from consensus.learning.recording import NEVER_RIGHT, Recording, read_recording
from consensus.learning.replay import Replayer
from consensus.learning.truth import TruthSource
from consensus.learning.vote_cells import VotesSource
from protocol.calibration.loading import check_asking


def evaluate(  # pylint: disable=too-many-arguments,too-many-locals
    votes: VotesSource,
    truth: TruthSource,
    weights: AnyPath | Mapping[str, Any] | None = None,
    *,
    numeric: bool = False,
    columns: Mapping[str, Any] | str | None = None,
    voters: Sequence[Any] | str | None = None,
    missing: Sequence[Any] | str | None = None,
    normalize: Literal["exact"] | None = None,
) -> dict[str, Any]:
    """Compare the panel with equal weights and its best voter, on items with a truth.

    ``weights`` is a weight file's path, what ``calibrate`` returned, or a dict of weights.
    Each item is a one-round vote among the voters that have a row for it, run by the
    same rules as a live one. A weight file's ``numeric`` and ``normalize`` apply.
    """
    if truth is None:
        raise TypeError("truth is needed to evaluate a panel")
    file = _load(weights)
    if numeric and file.get("numeric") is False:
        raise ValueError("these weights are for labels; calibrate again with --numeric")
    numeric = numeric or bool(file.get("numeric"))
    normalize = normalize or file.get("normalize")
    reading = {"columns": columns, "voters": voters, "missing": missing}
    recording = _read(
        file, votes, truth, numeric=numeric, normalize=normalize, **reading
    )
    _check_signatures(recording, file)
    check_asking(file, recording.swapped, recording.template)
    if file.get("costs"):
        recording = only_priced(recording, file["costs"])
    items, notes = _items_to_score(recording)
    costs = cost_of_each(recording, file.get("costs"))
    equal = dict.fromkeys(recording.voters, 1)
    weighed = (
        {v: file["weights"].get(v, 0) for v in recording.voters} if file else equal
    )
    if not any(weighed.values()):
        raise ValueError("none of the voters in the votes has a weight above 0")
    replayer = Replayer(recording, items, costs, normalize)
    if file.get("plan"):
        panel = replayer.calibrated(file)
    else:
        panel = replayer.weighted(weighed, "average" if numeric else "weighted")
    if numeric:
        scores = score_ratings(recording, items, panel, costs)
    else:
        majority = replayer.weighted(equal, "weighted") if file else panel
        replays = {"panel": panel, "majority": majority}
        weight_of_each = np.array(list(weighed.values()), float)
        scores = score_labels(recording, items, replays, weight_of_each, costs)
    seen = _fitted_items(recording, file)
    notes += _weight_notes(recording, file, seen) + _score_notes(scores)
    return {
        "items": int(items.sum()),
        **scores,
        "description": file.get("description", []) if file.get("plan") else [],
        "frontier": file.get("frontier", []) if file.get("plan") else [],
        "fitted_items": seen,
        "notes": recording.notes + notes,
    }


def _load(weights: AnyPath | Mapping[str, Any] | None) -> dict[str, Any]:
    if weights is None:
        return {}
    if isinstance(weights, (str, os.PathLike)):
        return read_weights(Path(weights))
    if isinstance(weights, Mapping) and isinstance(weights.get("weights"), Mapping):
        return check_weight_file(weights, "weights")
    return check_weight_file({"format": FORMAT, "weights": weights}, "weights")


def _read(
    file: Mapping[str, Any], votes: VotesSource, truth: TruthSource, **reading: Any
) -> Recording:
    """Read the votes. If they must be numbers for the weights' sake, an error says so."""
    try:
        return read_recording(votes, truth, **reading)
    except ValueError as error:
        if file.get("numeric") and "not a number" in str(error):
            raise ValueError(f"these weights are for ratings, but {error}") from None
        raise


def _check_signatures(recording: Recording, file: Mapping[str, Any]) -> None:
    fitted = file.get("signatures") or {}
    signatures = recording.signatures.items()
    if changed := [v for v, now in signatures if fitted.get(v, now) != now]:
        raise ValueError(
            f"the weights were fitted to another model or other settings of "
            f"{', '.join(changed)}; calibrate again on these votes"
        )


def _items_to_score(recording: Recording) -> tuple[Mask, list[str]]:
    """Return the items that have a truth, without those picked for review if any remain."""
    items, notes = recording.truth != BLANK, []
    if reviewed := int(recording.reviewed.sum()):
        if (sampled := items & ~recording.reviewed).any():
            items = sampled
            notes.append(
                f"Truths that come from a review are no random sample, and are left "
                f"out: {reviewed:,}."
            )
        else:
            notes.append(
                "Every truth comes from a review, so these are the scores of the "
                "hardest items, and not of the panel's work as a whole."
            )
    if skipped := int(recording.skipped[items].sum()):
        raise ValueError(
            f"early stopping left voters unasked on {skipped:,} of the items with a "
            "truth, so no comparison would be fair; record the votes with "
            'collect = "all" and no weight file'
        )
    return items, notes


def _weight_notes(
    recording: Recording, file: Mapping[str, Any], seen: int
) -> list[str]:
    if not file:
        return ["No weights were given, so every voter counts the same."]
    notes = []
    if unweighed := [v for v in recording.voters if v not in file["weights"]]:
        notes.append(
            f"These voters have no weight and count 0: {', '.join(unweighed)}."
        )
    wanted = file["plan"]["order"] if file.get("plan") else file["weights"]
    if absent := sorted(set(wanted).difference(recording.voters)):
        notes.append(f"These voters have a weight but no votes: {', '.join(absent)}.")
    if seen:
        notes.append(
            f"The weights were fitted on {seen:,} of these items, so the panel's score "
            "is optimistic. Score it on other items."
        )
    return notes


def _score_notes(scores: Mapping[str, Any]) -> list[str]:
    panel, best = scores["panel"], scores["best_voter"]
    notes = []
    if best.get("accuracy") == 0:
        notes.append(NEVER_RIGHT)
    elif best["mean_calls"] < 0.95:
        notes.append(
            f"The best voter was asked only {best['mean_calls']:.0%} of the items; "
            "it misses the rest."
        )
    if "constant" in scores and panel["rmse"] >= scores["constant"]["rmse"]:
        notes.append(NO_BETTER)
    return notes


def _fitted_items(recording: Recording, file: Mapping[str, Any]) -> int:
    fitted = dict(
        mark.partition(":")[::2] for mark in str(file.get("fitted_on", "")).split()
    )
    marks = (
        mark.partition(":") for mark in (recording.fingerprints() if fitted else ())
    )
    agree = [fitted[item] == truth for item, _, truth in marks if item in fitted]
    # Two unrelated sets may both count from 1, but then their truths differ.
    return sum(agree) if sum(agree) >= 0.9 * len(agree) else 0
