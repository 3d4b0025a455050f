"""A sweep's plan: a grid of scenarios times repeats, with its runs numbered from 0."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from simulation.rules_table import RULE_KEYS
from simulation.scenario import Scenario
from simulation.schema import Strict, check_placed, validate, within

Row = tuple[Any, ...]

MAX_RUNS = 100_000_000
MAX_CELLS = 100_000
_OUTCOMES = (
    "status",
    "winner",
    "truth",
    "correct",
    "rounds",
    "support",
    "calls",
    "seconds",
)


class Plan(Strict):
    """A sweep file. In ``grid``, a list is varied and any other value is fixed."""

    repeats: Annotated[int, Field(ge=1)] = 100
    seed: Annotated[int, Field(ge=0)] = 0
    grid: dict[str, Any] = {}

    def axes(self) -> dict[str, list[Any]]:
        """Return each parameter's values."""
        return {n: v if isinstance(v, list) else [v] for n, v in self.grid.items()}

    def cells(self) -> int:
        """Return how many scenarios there are."""
        return math.prod(map(len, self.axes().values()))

    def runs(self) -> int:
        """Return how many rows there will be."""
        return self.cells() * self.repeats

    def varied(self) -> list[str]:
        """Return the parameters that have more than one value."""
        return [name for name, values in self.axes().items() if len(values) > 1]

    def parameters(self, cell: int) -> dict[str, Any]:
        """Return one cell's values. The last parameter varies fastest."""
        chosen = {}
        for name, values in reversed(self.axes().items()):
            cell, place = divmod(cell, len(values))
            chosen[name] = values[place]
        return dict(reversed(chosen.items()))

    def scenario(self, cell: int) -> Scenario:
        """Return one cell's scenario."""
        return validate(Scenario, self.parameters(cell))

    def seed_of(self, run: int) -> int:
        """Return the seed of one run, which no run under another sweep seed has."""
        return self.seed * MAX_RUNS + run

    def columns(self) -> list[str]:
        """Return the names of a row's cells."""
        return ["run", "seed", *self.grid, *_OUTCOMES]


def check_plan(data: dict[str, Any], place: str) -> Plan:
    """Return a sweep file's content as a plan, with every cell checked."""
    with within(place):
        check_placed(data.keys() & {*Scenario.model_fields, *RULE_KEYS}, "grid")
        plan = validate(Plan, data)
        if plan.cells() > MAX_CELLS or plan.runs() > MAX_RUNS:
            raise ValueError(
                f"the limits are {MAX_CELLS:,} cells and {MAX_RUNS:,} runs"
            )
        with within("grid"):
            for name, values in plan.axes().items():
                if not values:
                    raise ValueError(f"{name}: the list is empty; give it a value")
            for cell in range(plan.cells()):
                plan.scenario(cell)
    return plan


def run_rows(plan: Plan, runs: range) -> tuple[list[Row], dict[int, Counter[str]]]:
    """Return some runs' rows, and their sums by cell."""
    rows: list[Row] = []
    sums = {}
    for cell in range(runs[0] // plan.repeats, runs[-1] // plan.repeats + 1):
        first = cell * plan.repeats
        numbers = range(max(first, runs.start), min(first + plan.repeats, runs.stop))
        sums[cell] = _sum_up(Counter(_run_cell(plan, cell, numbers, rows)))
    return rows, sums


def _run_cell(
    plan: Plan, cell: int, numbers: range, rows: list[Row]
) -> Iterator[tuple[str, bool, bool, int]]:
    scenario, values = plan.scenario(cell), plan.parameters(cell).values()
    for number, seed in enumerate(map(plan.seed_of, numbers), numbers.start):
        run = scenario.run(seed)
        correct = run.winner == run.truth
        row = number, seed, *values, run.status, run.winner, run.truth, int(correct)
        rows.append((*row, run.rounds, run.support, run.calls, run.seconds))
        yield run.status, correct, run.consensus, run.rounds


def _sum_up(outcomes: Counter[tuple[str, bool, bool, int]]) -> Counter[str]:
    total: Counter[str] = Counter()
    for (status, correct, consensus, rounds), times in outcomes.items():
        each = {"runs": 1, status: 1, "accuracy": correct, "consensus": consensus}
        each |= {"rounds": rounds, "rounds_squared": rounds * rounds}
        total.update({name: value * times for name, value in each.items()})
    return total
