"""Batches on one journal take turns, so that no two of them pay for the same answer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from consensus.judging.panel import Notify

_POLL = 0.1  # seconds


@asynccontextmanager
async def locking(journal: Path, notify: Notify) -> AsyncIterator[None]:
    """Wait until no other batch has the journal. A kill ends a turn too."""
    real = journal.resolve()
    path = real.with_name(f".{real.name}.lock")
    lock = FileLock(path, blocking=False, thread_local=False)
    if not _took(lock):
        notify(f"another batch is using {journal}; waiting to reuse its answers")
        while not _took(lock):
            await asyncio.sleep(_POLL)
    try:
        yield
    finally:
        with suppress(OSError):  # whoever locks a file that is gone starts again
            path.unlink()
        lock.release()


def _took(lock: FileLock) -> bool:
    try:
        lock.acquire()
    except Timeout:
        return False
    return True
