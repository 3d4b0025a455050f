"""What a call to each voter costs."""

import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from consensus.files.tables import TableSource, open_table, trimmed
from consensus.learning.arrays import Floats
from consensus.learning.recording import Recording
from protocol.arithmetic import check_weight

CostsSource = Mapping[Any, Any] | TableSource


def read_costs(source: CostsSource) -> dict[str, float]:
    """Return each voter's cost. A voter whose cost is blank has none."""
    if isinstance(source, Mapping):
        return {
            str(voter): float(check_weight(cost, f"the cost of {voter!r}"))
            for voter, cost in source.items()
        }
    costs: dict[str, float] = {}
    with open_table(source, ["voter", "cost"], name="costs") as table:
        voter_column, cost_column = table.require("voter"), table.require("cost")
        for row in table:
            voter = trimmed(row.get(voter_column))
            if not (text := table.number_text(row.get(cost_column))):
                continue
            try:
                cost = float(text.strip("$€£ "))
            except ValueError:
                cost = math.nan
            if not 0 <= cost < math.inf:
                raise table.error(f"a cost must be a number from 0 up, not {text!r}")
            if costs.setdefault(voter, cost) != cost:
                raise table.error(f"{voter!r} has two different costs")
    return costs


def recorded_costs(recording: Recording) -> dict[str, float] | None:
    """Return the mean cost of each voter that has any in the votes."""
    if recording.cost is None or np.isnan(recording.cost).all():
        return None
    totals = recording.per_voter(np.nan_to_num(recording.cost))
    counts = recording.per_voter(~np.isnan(recording.cost))
    means = (totals / counts.clip(1)).tolist()
    return dict(compress(zip(recording.voters, means), counts))


def only_priced(recording: Recording, costs: Collection[str]) -> Recording:
    """Leave out the voters that have no cost, and name them."""
    is_priced = np.array([voter in costs for voter in recording.voters])
    if is_priced.all():
        return recording
    if not is_priced.any():
        raise ValueError(
            f"none of the voters, such as {recording.voters[0]!r}, has a cost"
        )
    kept = is_priced[recording.voter]
    left_out = ", ".join(compress(recording.voters, ~is_priced))
    return replace(
        recording,
        voters=list(compress(recording.voters, is_priced)),
        item=recording.item[kept],
        voter=is_priced.cumsum()[recording.voter[kept]] - 1,
        label=recording.label[kept],
        cost=None if recording.cost is None else recording.cost[kept],
        notes=[
            *recording.notes,
            f"These voters have no cost and are left out: {left_out}.",
        ],
    )


def cost_of_each(recording: Recording, costs: Mapping[str, float] | None) -> Floats:
    """Return the voters' costs in their order. With no costs, a call costs 1."""
    return np.array([costs[voter] if costs else 1 for voter in recording.voters], float)
