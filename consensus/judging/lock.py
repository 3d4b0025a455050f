"""Batches on one journal take turns, so that no two of them pay for the same answer."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from actors.journal.locks import try_lock, unlock, wait_for_turn
from consensus.judging.panel import Notify


@asynccontextmanager
async def locking(journal: Path, notify: Notify) -> AsyncIterator[None]:
    """Wait until no other batch has the journal. A kill ends a turn too."""
    note = f"another batch is using {journal}; waiting to reuse its answers"
    lock = await wait_for_turn(lambda: try_lock(journal), lambda: notify(note))
    try:
        yield
    finally:
        unlock(lock)
