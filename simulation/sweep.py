"""Running a plan: its runs in chunks, here or on workers, and its rows in order."""

import time
from collections import defaultdict
from collections.abc import Callable, Generator
from concurrent.futures import Executor
from contextlib import closing
from functools import partial
from itertools import chain

from simulation.grid import Plan
from simulation.measures import Cell, Chunk, Row, run_chunk, summarise
from simulation.sample import Sample
from simulation.workers import in_order

_SEATS_PER_CHUNK = 10_000  # about a tenth of a second's work
_CHUNKS_OF_A_MODEL, _MAX_RUNS_PER_CHUNK = 200, 1000
_SECONDS_TO_START_WORKERS = 0.5


def run_plan(
    plan: Plan,
    emit: Callable[[list[Row]], object],
    jobs: int | None,
    executor: Executor | None,
) -> list[Cell]:
    """Hand ``emit`` the rows in order, some at a time, and summarise each cell."""
    cells: dict[int, dict[str, Sample]] = defaultdict(lambda: defaultdict(Sample))
    first: Row | None = None
    with closing(_chunks(plan, jobs, executor)) as chunks:
        for chunk in chunks:
            first = first or chunk.rows[0]
            _check_columns(plan, chunk.rows, first)
            emit(chunk.rows)
            for cell, samples in chunk.samples.items():
                for name, sample in samples.items():
                    cells[cell][name] = cells[cell][name].pooled(sample)
    return [summarise(plan, cell, samples) for cell, samples in cells.items()]


def _chunks(
    plan: Plan, jobs: int | None, executor: Executor | None
) -> Generator[Chunk, None, None]:
    total, step, work = plan.runs(), _chunk_size(plan), partial(run_chunk, plan)
    left = (range(start, min(start + step, total)) for start in range(0, total, step))
    started = time.monotonic()
    for runs in left:
        is_short = time.monotonic() - started < _SECONDS_TO_START_WORKERS
        if not executor and (jobs == 1 or jobs is None and is_short):
            yield work(runs)
        else:
            yield from in_order(work, plan.model, chain([runs], left), executor, jobs)


def _chunk_size(plan: Plan) -> int:
    """Return it from the plan alone, so that sums are rounded alike wherever it runs."""
    if plan.model:  # whose runs may take any time
        return min(max(plan.runs() // _CHUNKS_OF_A_MODEL, 1), _MAX_RUNS_PER_CHUNK)
    return max(_SEATS_PER_CHUNK // int(max(5, *plan.axes().get("size", [5]))), 1)


def _check_columns(plan: Plan, rows: list[Row], first: Row) -> None:
    for row in rows:
        if row.keys() != first.keys():
            raise ValueError(
                f"{plan.describe(row['run'])}: its measures differ from the first "
                f"run's in {min(row.keys() ^ first.keys())!r}; give None for one that "
                "has no value"
            )
