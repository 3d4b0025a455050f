"""Making a sweep's runs, and turning each into a row and each cell into a summary."""

import math
import reprlib
import traceback
from collections import defaultdict
from collections.abc import Collection, Mapping
from decimal import Decimal
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

from actors.failures import describe
from protocol.intervals import share_interval
from simulation.grid import Plan
from simulation.run import Run
from simulation.sample import Sample

Row = dict[str, Any]
Cell = dict[str, Any]  # its parameters, its runs, and each measure's mean and interval

_VOTE_SHARES = ("consensus", "forced", "aborted")
_NOT_MEASURES = ("parameters", "runs")


class Chunk(NamedTuple):
    """Some runs' rows, and for each of their cells the sample of each measure."""

    rows: list[Row]
    samples: dict[int, dict[str, Sample]]


def run_chunk(plan: Plan, runs: range) -> Chunk:
    """Make these runs. An error names the run that it came from."""
    chunk = Chunk([], {})
    for cell in range(runs[0] // plan.repeats, runs[-1] // plan.repeats + 1):
        first, make = cell * plan.repeats, plan.runner(cell)
        labels = plan.labels(plan.parameters(cell))
        values = defaultdict(list)
        for number in range(
            max(first, runs.start), min(first + plan.repeats, runs.stop)
        ):
            seed = plan.seed_of(number)
            try:
                columns, measures = read_outcome(make(seed))
                row = _join({"run": number, "seed": seed, **labels}, columns)
            except Exception as error:  # whatever the user's model does
                raise failure(plan, number, error) from error
            chunk.rows.append(row)
            for name, value in measures.items():
                values[name].append(value)
        chunk.samples[cell] = {
            name: Sample.of([value for value in each if value is not None])
            for name, each in values.items()
        }
    return chunk


def _join(given: Row, found: Row) -> Row:
    row = given | found
    if len(row) < len(given) + len(found):
        for name in given.keys() & found.keys():
            if given[name] != found[name]:
                raise ValueError(
                    f"{name!r} would name two columns; rename the parameter or measure"
                )
    return row


def failure(plan: Plan, run: int, error: Exception) -> ValueError:
    """Return an error that names the run, its seed and the last line outside our code."""
    # pylint: disable-next=import-outside-toplevel
    from actors.signatures.modules import is_ours  # slow to load

    cause = str(error)  # with no such line, it is about what the model returned
    for frame in traceback.extract_tb(error.__traceback__):
        is_a_dataclass = (frame.filename, frame.name) == ("<string>", "__init__")
        if not (is_ours(frame.filename) or is_a_dataclass):
            line = f"{Path(frame.filename).name}, line {frame.lineno}"
            cause = f"{describe(error)} ({line})"
    return ValueError(f"{plan.describe(run)}: {cause}")


def read_outcome(outcome: Any) -> tuple[Row, Row]:
    """Return the columns that a model's outcome gives its row, and its measures."""
    if isinstance(outcome, Run):
        return _read_vote(outcome)
    if not isinstance(outcome, Mapping) or not outcome:
        raise TypeError(
            f"a model must return a Run or a dict of numbers, not {reprlib.repr(outcome)}"
        )
    measures = {name: _read_number(name, value) for name, value in outcome.items()}
    return measures, measures


def _read_vote(run: Run) -> tuple[Row, Row]:
    correct = None if run.truth is None else int(run.correct)
    columns = {
        "status": run.status,
        "winner": run.winner,
        "truth": run.truth,
        "correct": correct,
        "rounds": run.rounds,
        "support": run.support,
        "calls": run.calls,
        "seconds": run.seconds,
    }
    measures: Row = {} if correct is None else {"accuracy": correct}
    measures["consensus"] = run.consensus
    measures["forced"] = run.status == "forced"
    measures["aborted"] = run.status == "aborted"
    measures["rounds"] = run.rounds
    return columns, measures


def _read_number(name: Any, value: Any) -> float | None:
    if not isinstance(name, str) or name in _NOT_MEASURES:
        raise ValueError(f"{name!r} cannot name a measure")
    if getattr(value, "ndim", None) == 0:  # one of numpy's
        value = value.item()
    if isinstance(value, (int, Integral)):
        return int(value)
    if value is None:
        return None
    if not isinstance(value, (float, Real, Decimal)) or math.isinf(value):
        raise TypeError(
            f"the measure {name!r} must be a finite number or None, "
            f"not {reprlib.repr(value)}"
        )
    return None if math.isnan(value) else float(value)


def summarise(plan: Plan, cell: int, samples: Mapping[str, Sample]) -> Cell:
    """Return a cell's summary. A measure that no run had a value for has None."""
    summary: Cell = {"parameters": plan.parameters(cell), "runs": plan.repeats}
    for name, sample in samples.items():
        if not sample.size:
            summary[name] = {"mean": None, "interval": None}
            continue
        if name == "rounds" and shares_among(samples):
            low, high = sample.t_interval()
            low = max(low, 1)
        elif sample.is_binary:
            low, high = share_interval(sample.total, sample.size)
        else:
            low, high = sample.t_interval()
        summary[name] = {"mean": sample.mean, "interval": [low, high]}
    return summary


def measures_of(cells: list[Cell]) -> list[str]:
    """Return the names of the measures in these summaries."""
    names = dict.fromkeys(name for cell in cells for name in cell)
    return [name for name in names if name not in _NOT_MEASURES]


def shares_among(measures: Collection[str]) -> tuple[str, ...]:
    """Return the measures that are shares of votes, if these are a ``Run``'s."""
    is_vote = all(name in measures for name in (*_VOTE_SHARES, "rounds"))
    return ("accuracy", *_VOTE_SHARES) if is_vote else ()
