"""Is a panel worth it? Recorded votes, replayed through the state machine."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from consensus.files.disk import AnyPath
from consensus.files.weight_file import FORMAT, check_weight_file, read_weights
from consensus.learning.fitting import Candidates, Mask
from consensus.learning.recording import (
    BLANK,
    NEVER_RIGHT,
    Floats,
    Recording,
    TruthSource,
    VotesSource,
    read_recording,
)
from protocol.aggregators.choice import WeightedAggregator
from protocol.arithmetic import Weight
from protocol.machine import VoteMachine
from protocol.messages import Call, Choice, Result, StartVote, Vote
from protocol.roster import Roster
from protocol.rules import Rules
from simulation.intervals import mean_interval, share_interval

_RULES = Rules(max_rounds=1, aggregator=WeightedAggregator(), collect="cheapest")
_LEADS = (0, 0.1, 0.25, 0.5, 0.75, 1)
_PAIRS, _MIN_SHARED, _MAX_COMPARED = 10, 20, 200


def evaluate(
    votes: VotesSource,
    truth: TruthSource,
    weights: AnyPath | Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Compare the panel with plain majority and its best voter, on items with a truth.

    ``weights`` is a weight file's path, what ``calibrate`` returned, or a dict of weights.
    Each item is one round among the voters that have a row for it, asked heaviest first
    until the winner is safe. A blank abstains, and a tie is broken as a forced choice.
    """
    if truth is None:
        raise TypeError("truth is needed to evaluate a panel")
    recording = read_recording(votes, truth)
    file, equal = _load(weights), [1] * len(recording.voters)
    weighed = [file["weights"].get(v, 0) for v in recording.voters] if file else equal
    if not any(weighed):
        raise ValueError("none of the voters in the votes has a weight above 0")
    majority = _replay(recording, equal)
    panel = _replay(recording, weighed) if file else majority
    name, best = _best_voter(recording)
    seen = _fitted_items(recording, file)
    notes = recording.notes + _notes(recording, file, seen)
    if not best[0].any():
        notes.append(NEVER_RIGHT)
    elif (reach := best[1].mean()) < 0.95:
        notes.append(
            f"The best voter was asked only {reach:.0%} of the items; it misses the rest."
        )
    return {
        "items": len(panel[0]),
        "panel": _score(*panel),
        "majority": _score(*majority) | _gain(panel[0], majority[0]),
        "best_voter": {"voter": name} | _score(*best) | _gain(panel[0], best[0]),
        "by_lead": _by_lead(recording, np.array(weighed, float), panel[0]),
        "err_together": _err_together(recording),
        "fitted_items": seen,
        "notes": notes,
    }


def _load(weights: AnyPath | Mapping[str, Any] | None) -> dict[str, Any]:
    if weights is None:
        return {}
    if isinstance(weights, (str, os.PathLike)):
        file = read_weights(Path(weights))
    elif isinstance(weights, Mapping) and isinstance(weights.get("weights"), Mapping):
        file = check_weight_file(weights, "weights")
    else:
        file = check_weight_file({"format": FORMAT, "weights": weights}, "weights")
    if file.get("numeric"):
        raise ValueError(
            "these weights are for averaging, and evaluate scores labels; "
            "calibrate reports their cross-validated error"
        )
    return file


def _notes(recording: Recording, file: Mapping[str, Any], seen: int) -> list[str]:
    if not file:
        return ["No weights were given, so the panel is plain majority."]
    notes = []
    if unweighed := [v for v in recording.voters if v not in file["weights"]]:
        notes.append(
            f"These voters have no weight and count 0: {', '.join(unweighed)}."
        )
    if absent := sorted(file["weights"].keys() - recording.voters):
        notes.append(f"These voters have a weight but no votes: {', '.join(absent)}.")
    if seen:
        notes.append(
            f"The weights were fitted on {seen:,} of these items, so the panel's accuracy "
            "is optimistic. Score it on other items."
        )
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


def _replay(recording: Recording, weights: Sequence[Weight]) -> tuple[Mask, Floats]:
    """Return for each item with a truth whether the panel was right, and its calls."""
    names, voters = recording.voters, recording.voter.tolist()
    labels, truths = recording.label.tolist(), recording.truth.tolist()
    ends = np.searchsorted(recording.item, np.arange(len(truths) + 1)).tolist()

    @lru_cache(maxsize=256)
    def seat(present: tuple[int, ...]) -> Roster | None:
        seats = {names[voter]: weights[voter] for voter in present}
        return _RULES.seat(seats) if any(seats.values()) else None

    right, calls = [], []
    for truth, start, end in zip(truths, ends, ends[1:]):
        if truth == BLANK:
            continue
        roster = seat(tuple(voters[start:end]))
        winner, asked = _play(roster, labels[start:end]) if roster else (None, 0)
        right.append(winner == str(truth))
        calls.append(asked)
    return np.array(right), np.array(calls, float)


def _play(roster: Roster, labels: list[int]) -> tuple[Choice | None, int]:
    """Return the winner among one item's labels, and the calls that it took."""

    def answer(name: str, _: Call) -> Vote:
        label = labels[roster.seats[name]]
        return Vote("", 1, name, None if label == BLANK else str(label))

    options = tuple(map(str, sorted(set(labels) - {BLANK})))
    machine = VoteMachine(_RULES, roster, StartVote("", options))
    ending = machine.play(answer)
    return (ending.winner if isinstance(ending, Result) else None), machine.calls


def _best_voter(recording: Recording) -> tuple[str, tuple[Mask, Floats]]:
    """Return the voter with the most right answers on these very items, and its record."""
    _, right = recording.scored()
    best = int(recording.per_voter(right).argmax())
    own, size, known = (
        recording.voter == best,
        len(recording.items),
        recording.truth != BLANK,
    )
    hits = np.bincount(recording.item[own & right], minlength=size)[known]
    calls = np.bincount(recording.item[own], minlength=size)[known]
    return recording.voters[best], (hits > 0, calls.astype(float))


def _accuracy(right: Mask) -> dict[str, Any]:
    interval = share_interval(int(right.sum()), len(right))
    return {"accuracy": float(right.mean()), "interval": list(interval)}


def _score(right: Mask, calls: Floats) -> dict[str, Any]:
    return _accuracy(right) | {"mean_calls": float(calls.mean())}


def _gain(panel: Mask, other: Mask) -> dict[str, Any]:
    """Return the panel's edge over another, paired by item."""
    gain, differ = int(panel.sum() - other.sum()), int((panel != other).sum())
    interval = mean_interval(gain, differ, len(panel))
    return {"panel_gain": gain / len(panel), "panel_gain_interval": list(interval)}


def _by_lead(
    recording: Recording, weights: Floats, right: Mask
) -> list[dict[str, Any]]:
    """Group items by the gap between their top two tallies, with everyone heard."""
    every, size = Candidates.of(recording), len(recording.items)
    tallies = every.backers @ weights
    order = np.lexsort((-tallies, every.item))
    item, tallies = every.item[order], tallies[order]
    place = np.arange(len(item)) - np.searchsorted(item, item)
    gap = np.bincount(item, tallies * (1 * (place == 0) - (place == 1)), size)
    total = np.bincount(recording.item, weights[recording.voter], size)
    lead = (gap / np.where(total > 0, total, 1))[recording.truth != BLANK]
    band = np.digitize(lead + 1e-9, _LEADS[1:-1])
    return [
        {"lead": [low, high], "items": int(inside.sum())} | _accuracy(right[inside])
        for number, (low, high) in enumerate(zip(_LEADS, _LEADS[1:]))
        if (inside := band == number).any()
    ]


def _err_together(recording: Recording) -> list[dict[str, Any]]:
    """Return the pairs whose errors correlate most, over the items that both answered."""
    answered, right = recording.scored()
    # Pairs grow with the square of the voters, so only the busiest are compared.
    busiest = np.argsort(-recording.per_voter(answered), kind="stable")[:_MAX_COMPARED]
    answered &= np.isin(recording.voter, busiest)
    shape = len(recording.items), len(recording.voters)
    said, erred = (
        sparse.csc_array(
            (np.ones(m.sum()), (recording.item[m], recording.voter[m])), shape
        )
        for m in (answered, answered & ~right)
    )
    together = sparse.triu(erred.T @ erred, 1).tocoo()
    a, b, both = together.row, together.col, together.data
    if not both.size:
        return []
    errors = (erred.T @ said).tocsr()
    shared, by_a, by_b = (said.T @ said).tocsr()[a, b], errors[a, b], errors[b, a]
    spread = np.sqrt(by_a * (shared - by_a) * by_b * (shared - by_b))
    phi = (shared * both - by_a * by_b) / np.where(spread > 0, spread, np.inf)
    phi[shared < _MIN_SHARED] = 0
    return [
        {
            "voters": [recording.voters[a[at]], recording.voters[b[at]]],
            "correlation": float(phi[at]),
            "both_wrong": int(both[at]),
            "items": int(shared[at]),
        }
        # Ranked by what the evidence supports, so a few shared items do not come first.
        for at in np.argsort(2 / np.sqrt(shared) - phi, kind="stable")[:_PAIRS]
        if phi[at] > 2 / np.sqrt(shared[at])
    ]
