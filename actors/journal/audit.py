"""Reading a journal back, without changing it."""

import json
import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

from actors.journal.file import connect, explaining_errors, format_of
from actors.journal.format1 import migrate
from actors.journal.schema import ballot_fields, load_result

_VOTES = """SELECT vote_id, item, row_item, started_at, request, panel, result
    FROM votes ORDER BY id"""
_BALLOTS = (
    "SELECT cast_at, signature, ballot FROM ballots WHERE item IN (?, ?) ORDER BY id"
)


def read_journal(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Yield the audit trail of each vote in a journal, oldest first.

    Each has ``vote_id``, ``started_at``, ``question``, ``options``, ``roster``,
    ``rules``, every one of its ``ballots`` in order of arrival, failed attempts
    included, and its ``result``, which is None until it has one.
    """
    path = Path(path).absolute()
    with explaining_errors(path), ExitStack() as stack:
        if not (db := _open_for_reading(path, stack)):
            return
        votes = db.execute(_VOTES)
        for vote_id, item, row_item, started_at, request, panel, result in votes:
            ballots = [
                {**ballot_fields(ballot), "cast_at": cast_at, "signature": signature}
                for cast_at, signature, ballot in db.execute(_BALLOTS, (item, row_item))
            ]
            yield {
                "vote_id": vote_id,
                "started_at": started_at,
                **json.loads(request),
                **json.loads(panel),
                "ballots": ballots,
                "result": result and load_result(result),
            }


def _open_for_reading(path: Path, stack: ExitStack) -> sqlite3.Connection | None:
    """Return the journal in today's format, or None if it is blank."""
    db = stack.enter_context(closing(connect(path, "ro")))
    try:
        found = format_of(db, path)
    except sqlite3.OperationalError:
        # Even a reader must make an index file beside it, which a read-only folder forbids.
        # pylint: disable-next=consider-using-with
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        for part in filter(Path.exists, (path, Path(f"{path}-wal"))):
            shutil.copyfile(part, Path(folder, part.name))
        db = stack.enter_context(closing(connect(Path(folder, path.name), "rw")))
        found = format_of(db, path)
    if found == 1:
        private = stack.enter_context(
            closing(sqlite3.connect("", check_same_thread=False))
        )
        db.backup(private)
        migrate(private)
        return private
    return db if found else None
