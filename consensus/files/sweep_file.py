"""Sweeps from a file of settings to a file of rows."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from contextlib import ExitStack
from pathlib import Path
from typing import Any, TextIO

from consensus.files.disk import AnyPath, as_text_file, check_outputs
from consensus.files.tables import Writer, create_table, output_format
from consensus.files.tables.formats import text_writer
from consensus.files.toml import read_toml
from consensus.files.user_code import load_named
from protocol.arithmetic import check_count
from protocol.mistakes import within
from simulation.grid import Plan, check_plan
from simulation.measures import Cell, Row
from simulation.sweep import run_plan


def read_plan(source: AnyPath | Mapping[str, Any]) -> Plan:
    """Read a sweep file, or its content, load its model, and check every cell."""
    if isinstance(source, (str, os.PathLike)):
        path = Path(source)
        data, place, folder = read_toml(path), str(source), path.resolve().parent
    else:
        data, place, folder = dict(source), "sweep", Path.cwd()
    if isinstance(data.get("model"), str):
        with within(f"{place}: model"):
            data["model"] = load_named(data["model"], folder)
    return check_plan(data, place)


def sweep(
    plan: AnyPath | Mapping[str, Any] | Plan,
    out: AnyPath | None = None,
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    progress: Callable[[int], object] | None = None,
) -> list[Cell]:
    """Run a sweep file, write a row for each run to ``out``, and summarise each cell.

    The work goes to ``executor``, or else to ``jobs`` local processes, by default one
    for each core. ``progress`` is told how many more runs are done.
    """
    if executor and jobs:
        raise ValueError("give either jobs or an executor, not both")
    jobs = None if jobs is None else check_count(jobs, "jobs")
    if out is not None:
        source = Path(plan) if isinstance(plan, (str, os.PathLike)) else None
        check_outputs([Path(out)], [source])
    plan = plan if isinstance(plan, Plan) else read_plan(plan)
    with ExitStack() as stack:
        file = None if out is None else _RowFile(Path(out), plan.runs())
        if file:
            stack.callback(file.close)

        def emit(rows: list[Row]) -> None:
            if file:
                file.write(rows)
            if progress:
                progress(len(rows))

        return run_plan(plan, emit, jobs, executor)


class _RowFile:
    """A table that keeps the rows that it was given, however the sweep ends.

    It is opened for the first rows, which name its columns. So a model that fails at once
    leaves an earlier file alone.
    """

    def __init__(self, path: Path, total: int) -> None:
        self._path, self._total, self._format = path, total, output_format(path)
        self._stack = ExitStack()
        self.close = self._stack.close
        self._writer: Writer | None = None
        self._text: TextIO | None = None

    def write(self, rows: list[Row]) -> None:
        """Add rows. In a text format, they can be read at once, and outlast a kill."""
        self._writer = self._writer or self._open(list(rows[0]))
        for row in rows:
            self._writer.write(row)
        if self._text:
            self._text.flush()

    def _open(self, columns: list[str]) -> Writer:
        if self._format in ("parquet", "xlsx"):
            table = create_table(self._path, columns, rows=self._total)
            return self._stack.enter_context(table)
        self._text = self._stack.enter_context(as_text_file(self._path.open("wb")))
        return text_writer(self._format, self._text, columns)
