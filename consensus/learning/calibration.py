"""``calibrate``: from recorded votes to the content of a weight file."""

from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import Any, Literal

import msgspec

from consensus.files.weight_file import FORMAT
from consensus.learning.arrays import BLANK
from consensus.learning.costs import (
    CostsSource,
    cost_of_each,
    only_priced,
    read_costs,
    recorded_costs,
)
from consensus.learning.folds import FOLDS
from consensus.learning.goal import Goal
from consensus.learning.labels.calibration import calibrate_labels
from consensus.learning.ratings.calibration import calibrate_ratings
from consensus.learning.recording import Recording, read_recording
from consensus.learning.truth import TruthSource
from consensus.learning.vote_cells import VotesSource
from protocol.calibration.plan import checksum_of

_STEPS = FOLDS + 3  # reading, the model, the plan, and each fold


def calibrate(  # pylint: disable=too-many-arguments,too-many-locals
    votes: VotesSource,
    truth: TruthSource | None = None,
    *,
    numeric: bool = False,
    costs: CostsSource | None = None,
    budget: float | None = None,
    target: float | None = None,
    columns: Mapping[str, Any] | str | None = None,
    voters: Sequence[Any] | str | None = None,
    missing: Sequence[Any] | str | None = None,
    normalize: Literal["exact"] | None = None,
    progress: Callable[[float], Any] = lambda share: None,
) -> dict[str, Any]:
    """Learn whom to ask, when to stop and how to count. Return a weight file's content.

    ``votes`` is a table or ``(item, voter, vote)`` rows. ``truth`` is a table, a dict or
    a list of those, for any number of the items. Votes are labels unless ``numeric``.
    ``costs`` gives each voter's cost a call; ``budget`` is the most that an item may cost
    on average. With a ``target``, results that are not marked for review are right at
    least that often. ``progress`` is told the share of the work that is done.
    """
    goal, steps = Goal(budget, target), count(1)
    prices = None if costs is None else read_costs(costs)
    recording = read_recording(
        votes,
        truth,
        columns=columns,
        voters=voters,
        missing=missing,
        normalize=normalize,
        numeric=numeric,
    )
    unpriced: dict[str, float] = {}
    if prices is None:
        prices = recorded_costs(recording)
    if prices is not None:
        unpriced = {voter: 0.0 for voter in recording.voters if voter not in prices}
        recording = only_priced(recording, prices)
        prices = {voter: prices[voter] for voter in recording.voters}
    if (recording.label == BLANK).all():
        raise ValueError("every vote is blank, so there is nothing to fit")

    def on_step() -> None:
        progress(next(steps) / _STEPS)

    on_step()
    fit = calibrate_ratings if numeric else calibrate_labels
    fitted = fit(recording, cost_of_each(recording, prices), goal, on_step)
    progress(1)
    weights = dict(sorted((fitted["weights"] | unpriced).items()))
    if plan := fitted.get("plan"):
        plan = msgspec.structs.replace(plan, checksum=checksum_of(weights))
    return {
        "format": FORMAT,
        "description": fitted.get("description", []),
        "mean_cost": fitted.get("mean_cost"),
        "promise": fitted.get("promise"),
        "notes": [*recording.notes, *_truth_notes(recording), *fitted["notes"]],
        "weights": weights,
        "numeric": numeric,
        "normalize": normalize,
        "voters": fitted["voters"],
        "droppable": sorted([*fitted["droppable"], *unpriced]),
        "cross_validated": fitted.get("cross_validated"),
        "frontier": fitted.get("frontier", []),
        "costs": prices,
        "signatures": {
            voter: recording.signatures[voter]
            for voter in recording.voters
            if voter in recording.signatures
        },
        "swapped": recording.swapped,
        "template": recording.template,
        "plan": msgspec.to_builtins(plan),
        "fitted_on": " ".join(recording.fingerprints()),
    }


def _truth_notes(recording: Recording) -> list[str]:
    if (recording.truth == BLANK).all():
        return [
            "With no truth, everything is estimated from agreement (EM). That cannot see "
            "a mistake that most voters share, and so it is too sure of itself. Even 30 "
            "items with a truth are a better guide."
        ]
    if reviewed := int(recording.reviewed.sum()):
        return [
            f"Truths that come from a review are no random sample: {reviewed:,}. "
            "They fit the weights, but no score, confidence or cut-off."
        ]
    return []
