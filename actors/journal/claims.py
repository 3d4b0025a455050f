"""Who is asking for which item now, so that no one else pays for the same answers.

A claim is a row that names its holder. A holder is the number of a lock file, so one
whose file can be locked has gone. A file for each item would be simpler, but a thousand
votes at once would use up a process's file descriptors.
"""

import weakref
from contextlib import suppress

from filelock import FileLock

from actors.journal.file import JournalFile
from actors.journal.locks import try_lock, unlock

# Its rows mean nothing once their holder has gone, so it is no part of the format.
_TABLE = """CREATE TABLE IF NOT EXISTS claims
    (item TEXT PRIMARY KEY, holder INTEGER NOT NULL) WITHOUT ROWID"""
_CLAIM = """INSERT INTO claims VALUES (?, ?)
    ON CONFLICT DO UPDATE SET holder = holder RETURNING holder"""


class Claims:
    """The items that one user of a journal is asking for."""

    def __init__(self, file: JournalFile) -> None:
        self._file = file
        self._lock: FileLock | None = None
        self._holder = 0
        self._items: set[str] = set()

    def take(self, item: str) -> bool:
        """Claim an item, and say whether that worked. It fails if another has it."""
        if not self._is_holder():
            self._become_holder()
        ((holder,),) = self._file.execute(_CLAIM, item, self._holder)
        if holder == self._holder:
            self._items.add(item)
            return True
        if lock := self._take_over(holder):
            unlock(lock)
            return self.take(item)
        return False

    def release(self, item: str) -> None:
        """Give up an item, if it was claimed."""
        if item in self._items and self._is_holder():
            self._items.remove(item)
            with suppress(OSError):  # then it lasts until close(), and the vote stands
                self._file.execute("DELETE FROM claims WHERE item = ?", item)

    def close(self) -> None:
        """Give up every item."""
        if self._lock:
            unlock(self._lock)

    def _is_holder(self) -> bool:
        """Say no before the first claim, after ``close`` and in a forked child."""
        return self._lock is not None and self._lock.is_locked

    def _become_holder(self) -> None:
        self._file.execute(_TABLE)
        holder = 0
        while not (lock := self._take_over(holder)):
            holder += 1
        self._lock, self._holder, self._items = lock, holder, set()
        weakref.finalize(self, unlock, lock)  # which runs at exit too

    def _take_over(self, holder: int) -> FileLock | None:
        """Return the lock of a holder that has gone, having dropped its claims."""
        if lock := try_lock(self._file.path, f"{holder}.lock"):
            self._file.execute("DELETE FROM claims WHERE holder = ?", holder)
        return lock
