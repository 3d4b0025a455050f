"""The file of rows that need a person, and keeping what a person has typed."""

import pickle
import sqlite3
from collections.abc import Sequence
from pathlib import Path

from consensus.files.tables import create_table, json_ready, open_table, trimmed
from consensus.judging.questions import Questions
from consensus.judging.verdicts import RESULT_COLUMNS, Layout, Verdict

_COLUMNS = (
    *("id", "truth", "question", "status", "winner", "confidence", "support"),
    *("review", "missing"),
)


class ReviewFile:
    """Takes verdicts, and writes those that need a person, the least sure first."""

    def __init__(self, questions: Questions, judges: Sequence[str]) -> None:
        self._layout = Layout(questions, judges, _COLUMNS, reserved=RESULT_COLUMNS)
        self._db = sqlite3.connect("", check_same_thread=False)  # it spills to disk
        self._db.execute("CREATE TABLE unsure (sureness, cells)")

    def add(self, verdict: Verdict) -> None:
        """Keep a row, if it needs a person."""
        if verdict.needs_review:
            cells, result = json_ready(self._layout.cells(verdict)), verdict.result
            row = {name: cells.get(name) for name in self._layout.columns}
            sureness = result["confidence"] or result["support"]
            self._db.execute(
                "INSERT INTO unsure VALUES (?, ?)", (sureness, pickle.dumps(row))
            )

    def write(self, path: Path) -> None:
        """Write the rows that were kept."""
        with create_table(path, self._layout.columns) as table:
            query = "SELECT cells FROM unsure ORDER BY sureness, rowid"
            for (row,) in self._db.execute(query):
                table.write(pickle.loads(row))

    def close(self) -> None:
        """Forget the rows."""
        self._db.close()


def has_labels(path: Path) -> bool:
    """Say whether there is a table here in which somebody has filled in a ``truth``."""
    if not path.is_file() or not path.stat().st_size:
        return False
    with open_table(path, optional=["id", "truth"]) as table:
        column = table.find("truth")
        return column is not None and any(trimmed(row.get(column)) for row in table)


def check_review_path(path: Path) -> None:
    """Refuse to replace a table that is no review file: its labels may go by any name."""
    if path.is_file() and path.stat().st_size:
        with open_table(path, optional=["id", "truth"]) as table:
            if not table.find("truth"):
                raise ValueError(
                    f"{path}: it has no truth column, so it is no review file; "
                    "choose another name"
                )


def check_results_path(path: Path, questions: Questions) -> None:
    """Refuse to replace earlier results to which somebody has added labels."""
    try:
        is_labelled = not questions.table.find("truth") and has_labels(path)
    except ValueError:  # whatever it is, it is not a table of ours
        return
    if is_labelled:
        raise ValueError(
            f"{path}: it has labels in a truth column, which new results would replace; "
            "rename it, or write them to another file"
        )
