"""A journal's SQLite file: its format, how it is opened, and how it is read back."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from protocol.results import VoteResult

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"WCon")
_PATIENCE = 10.0  # seconds to wait for another process's write
_SCHEMA = (
    """CREATE TABLE votes (
        id INTEGER PRIMARY KEY,
        vote_id TEXT NOT NULL UNIQUE,
        started_at REAL NOT NULL,
        request TEXT NOT NULL,              -- JSON: question, options
        panel TEXT NOT NULL,                -- JSON: roster, rules
        settled INTEGER NOT NULL DEFAULT 0, -- last round that closed with a quorum
        final INTEGER NOT NULL DEFAULT 0,   -- 1 once the result stands for good
        result TEXT                         -- JSON, with tallies as pairs
    )""",
    """CREATE TABLE ballots (
        id INTEGER PRIMARY KEY,
        vote INTEGER NOT NULL REFERENCES votes,
        cast_at REAL NOT NULL,
        signature TEXT NOT NULL,
        ballot TEXT NOT NULL  -- JSON: round, agent_id, vote, reason, cause, detail, tokens
    )""",
    "CREATE INDEX ballots_by_vote ON ballots (vote)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT}",
)
BALLOT_FIELDS = ("round", "agent_id", "vote", "reason", "cause", "detail", "tokens")


def unusable(path: Path, error: sqlite3.Error) -> Exception:
    """Return the error to raise for one of SQLite's."""
    if getattr(error, "sqlite_errorname", "") == "SQLITE_NOTADB":
        return ValueError(f"{path} is not a journal")
    return OSError(f"the journal {path} cannot be used: {error}")


@contextmanager
def _closed_on_error(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    try:
        db = sqlite3.connect(
            f"{path.as_uri()}?mode={mode}",
            uri=True,
            timeout=_PATIENCE,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            yield db
        except BaseException:
            db.close()
            raise
    except sqlite3.Error as error:
        raise unusable(path, error) from error


def _is_blank(db: sqlite3.Connection, path: Path) -> bool:
    """Say whether the file is new. Raise if it is neither new nor a journal we know."""
    owner, version, tables = db.execute(
        "SELECT *, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    # SQLite takes a file of one byte for an empty database.
    if not (owner or version or tables or path.stat().st_size == 1):
        return True
    if owner != _APPLICATION_ID:
        raise ValueError(f"{path} is not a journal")
    if version > FORMAT:
        raise ValueError(
            f"{path} has journal format {version}, and this version reads {FORMAT}; "
            "upgrade weighted-consensus"
        )
    return False


def connect(path: Path) -> sqlite3.Connection:
    """Open a journal for writing, and create it if need be."""
    with _closed_on_error(path, "rwc") as db:
        if _is_blank(db, path):
            db.execute("BEGIN IMMEDIATE")
            for statement in _SCHEMA if _is_blank(db, path) else ():
                db.execute(statement)
            db.execute("COMMIT")
        deadline = time.monotonic() + _PATIENCE
        while True:
            try:
                db.execute("PRAGMA journal_mode = WAL")
                break
            except sqlite3.OperationalError as error:
                # This one statement does not wait for another process by itself.
                if (
                    error.sqlite_errorname != "SQLITE_BUSY"
                    or time.monotonic() > deadline
                ):
                    raise
                time.sleep(0.01)
        db.execute("PRAGMA synchronous = NORMAL")
        return db


def _with_tallies(result: Any, convert: Any) -> Any:
    history = [{**r, "tallies": convert(r["tallies"])} for r in result["history"]]
    return {**result, "tallies": convert(result["tallies"]), "history": history}


def dump_result(result: VoteResult) -> str:
    """Return a result as JSON. Tallies become pairs, since an option may be a number."""
    return json.dumps(_with_tallies(result, lambda tallies: list(tallies.items())))


def load_result(text: str) -> VoteResult:
    """Undo ``dump_result``."""
    result: VoteResult = _with_tallies(json.loads(text), dict)
    return result


def read_journal(path: str | os.PathLike[str]) -> Iterator[dict[str, Any]]:
    """Yield the audit trail of each vote in a journal, oldest first.

    Each has ``vote_id``, ``started_at``, ``question``, ``options``, ``roster``,
    ``rules``, every one of its ``ballots`` in order of arrival, failed attempts
    included, and its ``result``, which is None until it has one.
    """
    path = Path(path).absolute()
    with _closed_on_error(path, "ro") as db, closing(db):
        if _is_blank(db, path):
            return
        votes = "SELECT id, vote_id, started_at, request, panel, result FROM votes"
        ballots = "SELECT cast_at, ballot FROM ballots WHERE vote = ? ORDER BY id"
        for key, vote_id, started, request, panel, result in db.execute(votes):
            yield {
                "vote_id": vote_id,
                "started_at": started,
                **json.loads(request),
                **json.loads(panel),
                "ballots": [
                    {**dict(zip(BALLOT_FIELDS, json.loads(ballot))), "cast_at": cast_at}
                    for cast_at, ballot in db.execute(ballots, (key,))
                ],
                "result": result and load_result(result),
            }
