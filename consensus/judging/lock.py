"""Batches on one journal take turns, so that no two of them pay for the same answer."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from actors.journal.locks import POLL, try_lock, unlock
from consensus.judging.panel import Notify


@asynccontextmanager
async def locking(journal: Path, notify: Notify) -> AsyncIterator[None]:
    """Wait until no other batch has the journal. A kill ends a turn too."""
    if not (lock := try_lock(journal)):
        notify(f"another batch is using {journal}; waiting to reuse its answers")
    while not lock:
        await asyncio.sleep(POLL)
        lock = try_lock(journal)
    try:
        yield
    finally:
        unlock(lock)
