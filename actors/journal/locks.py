"""Lock files beside a journal. The system lets go of those whose process is killed."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout

_POLL = 0.1  # seconds between tries at what another process has
_Turn = TypeVar("_Turn")


async def wait_for_turn(
    take: Callable[[], _Turn | None], on_wait: Callable[[], object]
) -> _Turn:
    """Return what ``take`` gives once it works. Call ``on_wait`` if that is not at once."""
    if not (turn := take()):
        on_wait()
    while not turn:
        await asyncio.sleep(_POLL)
        turn = take()
    return turn


def try_lock(journal: Path, suffix: str = "lock") -> FileLock | None:
    """Take one of a journal's locks, or return None if another has it."""
    real = journal.resolve()
    path = real.with_name(f".{real.name}.{suffix}")
    lock = FileLock(path, blocking=False, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        return None
    return lock


def unlock(lock: FileLock) -> None:
    """Let go of a lock, and remove its file."""
    if lock.is_locked:  # which is false in a forked child
        with suppress(OSError):  # whoever locks a file that is gone starts again
            Path(lock.lock_file).unlink()
        lock.release()
