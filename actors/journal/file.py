"""A journal's SQLite file: opened, created or migrated, and kept safe across a fork."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from actors.journal.format1 import migrate
from actors.journal.schema import APPLICATION_ID, FORMAT, SCHEMA

_PATIENCE = 10.0  # seconds to wait for another process's write


class JournalFile:
    """Runs statements from any thread, each committed by itself. It reopens on demand."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        self._db: sqlite3.Connection | None = None
        with _files_lock:
            _files.add(self)

    def execute(self, statement: str, *values: Any) -> list[Any]:
        """Return the rows that a statement gives."""
        with self.lock:
            try:
                self._db = self._db or _open_for_writing(self.path)
                return self._db.execute(statement, values).fetchall()
            except sqlite3.Error as error:
                raise _unusable(self.path, error) from error

    def close(self) -> None:
        """Let go of the file."""
        with self.lock:
            db, self._db = self._db, None
            if db:
                db.close()

    def __del__(self) -> None:
        self.close()


_files: weakref.WeakSet[JournalFile] = weakref.WeakSet()
_files_lock = threading.RLock()
_held_for_fork: list[JournalFile] = []


def _before_fork() -> None:
    """Close every file: a child that inherited one would believe that it held its locks."""
    _files_lock.acquire()  # pylint: disable=consider-using-with
    for file in list(_files):
        file.lock.acquire()
        _held_for_fork.append(file)
        file.close()


def _after_fork() -> None:
    while _held_for_fork:
        _held_for_fork.pop().lock.release()
    _files_lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )


def connect(path: Path, mode: str) -> sqlite3.Connection:
    """Open a SQLite file in one of SQLite's modes."""
    return sqlite3.connect(
        f"{path.as_uri()}?mode={mode}",
        uri=True,
        timeout=_PATIENCE,
        isolation_level=None,
        check_same_thread=False,
    )


def format_of(db: sqlite3.Connection, path: Path) -> int:
    """Return a journal's format, or 0 for a new file. Raise if it is neither."""
    owner, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    # SQLite takes a file of one byte for an empty database.
    if not (owner or version or tables or path.stat().st_size == 1):
        return 0
    if owner != APPLICATION_ID:
        raise ValueError(f"{path} is not a journal")
    if version > FORMAT:
        raise ValueError(
            f"{path} has journal format {version}, and this version reads {FORMAT}; "
            "upgrade weighted-consensus"
        )
    return int(version)


@contextmanager
def explaining_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that name the journal."""
    try:
        yield
    except sqlite3.Error as error:
        raise _unusable(path, error) from error


def _unusable(path: Path, error: sqlite3.Error) -> Exception:
    if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
        return ValueError(f"{path} is not a journal")
    return OSError(f"the journal {path} cannot be used: {error}")


def _open_for_writing(path: Path) -> sqlite3.Connection:
    db = connect(path, "rwc")
    try:
        if format_of(db, path) < FORMAT:
            _bring_up_to_date(db, path)
        _use_write_ahead_log(db)
    except BaseException:
        db.close()
        raise
    return db


def _bring_up_to_date(db: sqlite3.Connection, path: Path) -> None:
    """Create or migrate the tables in one transaction, so a kill leaves all or nothing."""
    db.execute("BEGIN IMMEDIATE")
    found = format_of(db, path)  # another process may have got here first
    if found == 1:
        migrate(db)
    elif found == 0:
        for statement in SCHEMA:
            db.execute(statement)
    db.execute("COMMIT")


def _use_write_ahead_log(db: sqlite3.Connection) -> None:
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # This one statement does not wait for another process by itself.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
    db.execute("PRAGMA synchronous = NORMAL")
