"""A batch's questions, read from a table without holding it in memory."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from consensus.files.tables import clean, read_table
from protocol.answers import check_options
from protocol.messages import BallotKind, Choice

MAX_OPTIONS = 10_000
_OPTIONAL = ("id", "item", "options")


class Question(NamedTuple):
    """One row. ``options`` is None for an open question."""

    id: str
    text: str
    options: tuple[Choice, ...] | None


def read_questions(
    path: Path, default: list[Choice] | None, kind: BallotKind
) -> Iterator[Question]:
    """Yield each question. Rows are numbered from 1 if there is no id column."""
    with (
        read_table(path, ["question"], _OPTIONAL) as table,
        closing(sqlite3.connect("", check_same_thread=False)) as seen,
    ):
        # A nameless database spills to a temporary file, so memory stays flat.
        seen.execute("CREATE TABLE ids (id BLOB PRIMARY KEY) WITHOUT ROWID")
        columns = table.columns
        id_at, options_at = columns.get("id", columns.get("item")), columns.get(
            "options"
        )
        for number, row in enumerate(table.rows, 1):
            name = str(number) if id_at is None else clean(row[id_at])
            text = clean(row[columns["question"]])
            try:
                if not name or not text:
                    raise ValueError(f"the {'question' if name else 'id'} is empty")
                own = "" if options_at is None else clean(row[options_at])
                options = check_options(_split(own) or default, kind)
                seen.execute("INSERT INTO ids VALUES (?)", (name.encode(),))
            except sqlite3.IntegrityError:
                raise table.error(f"the id {name!r} is used twice") from None
            except (TypeError, ValueError) as error:
                raise table.error(str(error)) from None
            yield Question(name, text, options or None)


def unused_columns(path: Path) -> list[str]:
    """Return the columns that are no part of a question."""
    with read_table(path, ["question"], _OPTIONAL) as table:
        return [name for name in table.columns if name not in ("question", *_OPTIONAL)]


def _split(cell: str) -> list[Choice]:
    if not cell:
        return []
    try:
        options = json.loads(cell, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        options = None
    if not isinstance(options, list):
        options = [option.strip() for option in cell.split("|") if option.strip()]
        if len(options) < 2:
            raise ValueError('separate the options with |, as in "yes|no"')
    if len(options) > MAX_OPTIONS:
        raise ValueError(f"more than the limit of {MAX_OPTIONS:,} options")
    return options
