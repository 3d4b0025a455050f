"""A chosen plan as the data that a live vote follows."""

from typing import Any

import numpy as np

from consensus.learning.arrays import Floats
from consensus.learning.labels.models import Weights
from consensus.learning.labels.planning import Candidate
from consensus.learning.labels.sheet import Sheet
from consensus.learning.recording import Recording
from protocol.calibration.plan import Confidence, LabelPlan

# Fine enough that a live vote stops where the rehearsal did.
_DIGITS = 8


def export_plan(
    recording: Recording,
    sheet: Sheet,
    chosen: Candidate,
    factors: Floats,
    cutoff: float | None,
) -> LabelPlan:
    """Return the plan, with the voters at its end whom it never asked put in reserve."""
    lineup, names = chosen.rehearsal.lineup, recording.voters
    model = lineup.model
    is_idle = (sheet.regulars & ~chosen.asked)[lineup.order]
    active = len(np.trim_zeros(~is_idle, "b"))
    order, idle = lineup.order[:active], lineup.order[active:]
    reserves = np.concatenate([idle, lineup.reserves])
    weights, labels, bias, worth, other = model.weights, [], [], {}, None
    if isinstance(model, Weights):
        other = _rounded(model.other)
    else:
        labels, bias = recording.spellings, _rounded(model.bias - model.bias.min())
        rows = model.worth - model.worth.min(2, keepdims=True)
        worth = {names[voter]: _rounded(rows[voter]) for voter in lineup.order}
    return LabelPlan(
        order=[names[voter] for voter in order],
        reserves=[names[voter] for voter in reserves],
        needs=[names[voter] for voter in order if sheet.regulars[voter]],
        weights={names[v]: _rounded(weights[v]) for v in (*order, *reserves)},
        caution=chosen.caution,
        margin=_rounded(chosen.caution * weights[idle].sum()),
        labels=labels,
        bias=bias,
        worth=worth,
        other=other,
        confidence=Confidence(*_rounded(factors)),
        cutoff=cutoff,
    )


def _rounded(numbers: Floats | float) -> Any:
    return np.round(numbers, _DIGITS).tolist()
