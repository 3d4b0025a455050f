"""A person's turn: the file of rows that need one, and the labels that come back."""

import os
import pickle
import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from consensus.files.tables import create_table, json_ready, open_table, trimmed
from consensus.judging.panel import Notify
from consensus.judging.questions import Questions
from consensus.judging.spool import Spool
from consensus.judging.verdicts import RESULT_COLUMNS, Layout, Verdict
from consensus.learning.truth import TruthSource, read_truth
from protocol.equality import to_number
from protocol.messages import StartVote
from protocol.replies.labels import Labels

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


def read_labels(
    source: TruthSource, questions: Questions, spool: Spool, notify: Notify
) -> dict[str, Any]:
    """Return the label of each row that has one, as the row's options spell it."""
    truth = read_truth(source, normalize=str.casefold)
    for path in () if questions.id_column else paths_among(source):
        _check_same_rows(path, questions)
    labels, strangers = {}, []
    for name, text in (truth.blanks | truth.labels).items():
        if not (question := spool.find(name)):
            strangers.append(name)
        elif name in truth.labels or text in question.given.call.options:
            labels[name] = _as_answer(text, question.given.call)
    if strangers:
        notify(
            f"{len(strangers):,} labels are for ids that no row has, "
            f"such as {strangers[0]!r}"
        )
    return labels


def paths_among(source: object) -> list[Path]:
    """Return the files that a source, or a list of sources, names."""
    sources = source if isinstance(source, (list, tuple)) else [source]
    return [Path(each) for each in sources if isinstance(each, (str, os.PathLike))]


def _as_answer(label: str, call: StartVote) -> Any:
    if call.ballot == "number":
        try:
            return to_number(label)
        except ValueError:
            wanted = "a number"
    elif not call.options:
        return label
    elif (option := Labels(call.options).named(label)) is not None:
        return option
    else:
        wanted = f"one of {', '.join(map(str, call.options[:20]))}"
    raise ValueError(f"the truth of row {call.vote_id!r} is {label!r}, not {wanted}")


def _check_same_rows(path: Path, questions: Questions) -> None:
    """Rows without ids go by number, so an inserted row would get another's label."""
    with open_table(path, optional=["id", "truth"]) as table:
        name, truth = table.find("id"), table.find("truth")
        shared = [c for c in questions.sources.values() if table.find(c)]
        if not (name and truth and shared):
            return
        theirs = [table.find(f"input.{c}", c) or c for c in shared]
        labelled = {
            trimmed(row.get(name)): [trimmed(row.get(c)) for c in theirs]
            for row in table
            if trimmed(row.get(truth))
        }
    for position, row in enumerate(questions.table):
        cells = labelled.get(questions.id_of(position, row))
        if cells and cells != [trimmed(row.get(c)) for c in shared]:
            raise questions.table.error(
                f"this is not the row that {path} has as number {position + 1}. "
                "Rows without an id go by number: undo the edit, or add an id column"
            )
