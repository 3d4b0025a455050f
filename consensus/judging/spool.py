"""A batch's questions and their results so far, kept on disk so that memory stays flat."""

import pickle
import sqlite3
from collections.abc import Iterator
from contextlib import closing

from actors.digest import digest
from consensus.judging.questions import Question
from protocol.results import VoteResult

_PAGE_BYTES = 1_000_000
_PAGE = 256  # rows read at a time


class Spool:
    """Has the questions in input order. One is *waiting* until it has a final result."""

    def __init__(self) -> None:
        # A nameless database spills to a temporary file, which even a kill removes.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript("""
            PRAGMA journal_mode = OFF;
            CREATE TABLE questions (position INTEGER PRIMARY KEY, id UNIQUE, question);
            CREATE TABLE results (position INTEGER PRIMARY KEY, final, result);
            """)

    def add(self, question: Question) -> bool:
        """Take the next question, unless its id is taken."""
        added = self._db.execute(
            "INSERT OR IGNORE INTO questions VALUES (?, ?, ?)",
            (
                question.position,
                _key(question.given.call.vote_id),
                pickle.dumps(question),
            ),
        )
        return bool(added.rowcount)

    def find(self, name: str) -> Question | None:
        """Return the question that has this id."""
        query = "SELECT question FROM questions WHERE id = ?"
        found = self._db.execute(query, (_key(name),)).fetchone()
        return _load(found[0]) if found else None

    def keep_sample(self, size: int, seed: int) -> None:
        """Drop all but a random sample. A larger one with the same seed contains it."""
        self._db.create_function("draw", 1, lambda key: digest(seed, key))
        self._db.execute(
            "DELETE FROM questions WHERE position NOT IN "
            "(SELECT position FROM questions ORDER BY draw(id) LIMIT ?)",
            (size,),
        )

    def __len__(self) -> int:
        return int(self._db.execute("SELECT count(*) FROM questions").fetchone()[0])

    def waiting(self) -> Iterator[Question]:
        """Yield each waiting question once. Results may be put in meanwhile."""
        last = -1
        while page := self._waiting_after(last):
            for last, question in page:
                yield _load(question)

    def _waiting_after(self, position: int) -> list[tuple[int, bytes]]:
        """Return the next few, or fewer if they are long."""
        page, size = [], 0
        query = (
            "SELECT position, question FROM questions LEFT JOIN results USING (position) "
            "WHERE position > ? AND final IS NOT 1 ORDER BY position LIMIT ?"
        )
        with closing(self._db.execute(query, (position, _PAGE))) as rows:
            for row in rows:
                page.append(row)
                if (size := size + len(row[1])) > _PAGE_BYTES:
                    break
        return page

    def put(self, question: Question, result: VoteResult, final: bool) -> None:
        """Keep a question's latest result."""
        self._db.execute(
            "REPLACE INTO results VALUES (?, ?, ?)",
            (question.position, final, pickle.dumps(result)),
        )

    def has_result(self, question: Question) -> bool:
        """Say whether a question has any result, final or not."""
        query = "SELECT 1 FROM results WHERE position = ?"
        return bool(self._db.execute(query, (question.position,)).fetchone())

    def results(self) -> Iterator[tuple[Question, VoteResult, bool]]:
        """Yield each question, its result, and whether that is final."""
        for question, result, final in self._db.execute(
            "SELECT question, result, final FROM questions JOIN results USING (position) "
            "ORDER BY position"
        ):
            yield _load(question), pickle.loads(result), bool(final)

    def close(self) -> None:
        """Forget everything."""
        self._db.close()


def _key(name: str) -> bytes:
    return name.encode(errors="surrogatepass")


def _load(stored: bytes) -> Question:
    question: Question = pickle.loads(stored)
    return question
