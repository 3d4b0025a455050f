"""What an answer is filed under: the question that it answers, and which sample it is."""

import sqlite3
from typing import NamedTuple

from actors.digest import digest
from protocol.messages import Call


class Items(NamedTuple):
    """One row's keys: for agents that see only its question, and for those that see its data."""

    question: str
    row: str


class Samples:
    """Files a dataset's calls by what they ask, so a row may move or change its id.

    Give it every row, in order: identical rows are told apart by being numbered.
    """

    def __init__(self, with_data: bool) -> None:
        self._with_data = with_data
        # A nameless database spills to a temporary file, so memory stays flat.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.execute(
            "CREATE TABLE seen (key TEXT PRIMARY KEY, times) WITHOUT ROWID"
        )

    def next(self, call: Call) -> Items:
        """Return the keys of the next row."""
        asked = digest(call.question, call.options, call.ballot, call.scale)
        question = self._numbered(asked)
        if not (self._with_data and call.data):
            return Items(question, question)
        return Items(question, self._numbered(digest(asked, sorted(call.data.items()))))

    def close(self) -> None:
        """Forget the rows."""
        self._db.close()

    def _numbered(self, key: str) -> str:
        ((times,),) = self._db.execute(
            "INSERT INTO seen VALUES (?, 1) "
            "ON CONFLICT DO UPDATE SET times = times + 1 RETURNING times",
            (key,),
        )
        return f"{key}.{times}"
