"""A sweep's plan: a grid of parameters times repeats, with its runs numbered from 0."""

import contextlib
import copy
import inspect
import math
from collections.abc import Callable, Mapping
from functools import partial
from numbers import Number
from typing import Annotated, Any

from pydantic import Field

from protocol.mistakes import suggest, within
from protocol.rules_table import RULE_KEYS
from protocol.schema import Strict, check_placed, validate
from simulation.scenario import Scenario

MAX_RUNS = 100_000_000
MAX_CELLS = 100_000
_SEEDS = 2**32  # numpy's older generators take no more


class Plan(Strict):
    """A sweep file. In ``grid``, a list is varied and any other value is fixed.

    ``model(seed, **parameters)`` makes one run. Without it, each cell is a ``Scenario``.
    """

    model: Callable[..., Any] | None = None
    repeats: Annotated[int, Field(ge=1)] = 100
    seed: Annotated[int, Field(ge=0)] = 0
    grid: dict[str, Any] = {}

    def axes(self) -> dict[str, list[Any]]:
        """Return each parameter's values."""
        return {name: _values(given) for name, given in self.grid.items()}

    def cells(self) -> int:
        """Return how many combinations of values there are."""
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

    def runner(self, cell: int) -> Callable[[int], Any]:
        """Return the function from a seed to one run of this cell."""
        given = self.parameters(cell)
        if not self.model:
            return validate(Scenario, given).run
        if all(isinstance(value, (str, Number)) for value in given.values()):
            return partial(self.model, **given)
        return partial(_run_on_copies, self.model, given)

    def seed_of(self, run: int) -> int:
        """Return a run's seed. Every cell has the same seeds, so their runs are paired."""
        return (self.seed * MAX_RUNS + run % self.repeats) % _SEEDS

    def describe(self, run: int) -> str:
        """Name a run by all that it takes to repeat it."""
        labels = self.labels(self.parameters(run // self.repeats)).items()
        settings = "".join(f", {name} = {label}" for name, label in labels)
        return f"run {run} (seed {self.seed_of(run)}{settings})"

    def labels(self, parameters: Mapping[str, Any]) -> dict[str, Any]:
        """Return a cell's values for a row or a legend. Namesakes are numbered."""
        labels = {name: _label(value) for name, value in parameters.items()}
        for name, value in parameters.items():
            if (text := labels[name]) is not value:
                alike = [id(v) for v in _values(self.grid[name]) if _label(v) == text]
                if len(alike) > 1 and id(value) in alike:
                    labels[name] = f"{text} {alike.index(id(value)) + 1}"
        return labels


def _run_on_copies(model: Callable[..., Any], given: dict[str, Any], seed: int) -> Any:
    """What a run changed would otherwise reach the later runs of the same process."""
    return model(seed, **{name: _copy(value) for name, value in given.items()})


def _copy(value: Any) -> Any:
    with contextlib.suppress(TypeError):  # it holds a lock or a connection
        return copy.deepcopy(value)
    return value


def _label(value: Any) -> Any:
    """Return a value as text unless a table can hold it, and never with an address."""
    if isinstance(value, (str, Number, list, tuple, Mapping)) or value is None:
        return value
    text = str(value)
    is_named = " at 0x" in text or isinstance(value, type)
    return getattr(value, "__name__", type(value).__name__) if is_named else text


def check_plan(data: dict[str, Any], place: str) -> Plan:
    """Return a sweep file's content as a plan, with every cell checked."""
    with within(place):
        model = data.get("model")
        names = _keywords(model) if model else {*Scenario.model_fields, *RULE_KEYS}
        check_placed(data.keys() & names - Plan.model_fields.keys(), "grid")
        plan = validate(Plan, data)
        if plan.cells() > MAX_CELLS or plan.runs() > MAX_RUNS:
            raise ValueError(
                f"the limits are {MAX_CELLS:,} cells and {MAX_RUNS:,} runs"
            )
        with within("grid"):
            _check_grid(plan)
    return plan


def _check_grid(plan: Plan) -> None:
    for name, values in plan.axes().items():
        if name in ("model", "repeats", "seed") and name not in _keywords(plan.model):
            raise ValueError(f"{name}: put it above the [grid] line")
        if name in ("run", "seed"):
            raise ValueError(f"{name}: the rows have a column of that name; rename it")
        if not values:
            raise ValueError(f"{name}: the list is empty; give it a value")
    if not plan.model:
        for cell in range(plan.cells()):
            plan.runner(cell)
        return
    signature, known = inspect.signature(plan.model), _keywords(plan.model)
    if not any(p.kind is p.VAR_KEYWORD for p in signature.parameters.values()):
        for name in sorted(plan.grid.keys() - known):
            fix = suggest(name, sorted(known)) if known else "it takes only a seed"
            raise ValueError(f"{name}: the model has no such parameter; {fix}")
    with within("model(seed, **parameters)"):
        signature.bind(0, **plan.grid)


def _keywords(model: Any) -> set[str]:
    """Return the names of a model's parameters, after its seed."""
    parameters = inspect.signature(model).parameters.values() if callable(model) else ()
    return {p.name for p in list(parameters)[1:] if p.kind is not p.VAR_KEYWORD}


def _values(given: Any) -> list[Any]:
    if isinstance(given, list):
        return given
    if isinstance(given, range):
        return list(given)
    # As from numpy's linspace.
    return given.tolist() if getattr(given, "ndim", None) == 1 else [given]
