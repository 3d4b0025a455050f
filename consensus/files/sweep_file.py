"""Sweeps from a file of settings to a file of rows."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from pathlib import Path
from typing import Any

from consensus.files.disk import AnyPath, check_outputs, open_for_writing
from consensus.files.tables import TableWriter
from consensus.files.toml import read_toml
from protocol.arithmetic import check_count
from simulation.grid import Plan, Row, check_plan
from simulation.sweep import run_plan


def read_plan(source: AnyPath | Mapping[str, Any]) -> Plan:
    """Read a sweep file, or its content, and check every cell."""
    if isinstance(source, (str, os.PathLike)):
        return check_plan(read_toml(Path(source)), str(source))
    return check_plan(dict(source), "sweep")


def sweep(
    plan: AnyPath | Mapping[str, Any] | Plan,
    out: AnyPath | None = None,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int], object] | None = None,
) -> list[dict[str, Any]]:
    """Run a sweep file, write a row for each run to ``out``, and summarise each cell.

    The work goes to ``executor``, or else to ``jobs`` local processes, by default one
    for each core. ``progress`` is told how many more runs are done.
    """
    if executor and jobs:
        raise ValueError("give either jobs or an executor, not both")
    jobs = None if jobs is None else check_count(jobs, "jobs")
    if out is not None:
        check_outputs(
            [Path(out)], [Path(plan) if isinstance(plan, (str, os.PathLike)) else None]
        )
    plan = plan if isinstance(plan, Plan) else read_plan(plan)
    path = Path(out or os.devnull)
    with open_for_writing(path) as file:
        writer = TableWriter(path, file, plan.columns())

        def emit(rows: list[Row]) -> None:
            for row in rows:
                writer.write(row)
            file.flush()
            if progress:
                progress(len(rows))

        return run_plan(plan, emit, jobs, executor)
