"""The event loop for callers who have none."""

import asyncio
import atexit
import contextlib
import inspect
import os
import selectors
import threading
from collections.abc import Coroutine
from concurrent.futures import Future, wait
from typing import Any

from actors.runtime.threads import LINGER, workers


def _new_loop() -> asyncio.AbstractEventLoop:
    if not hasattr(os, "fork"):
        return asyncio.new_event_loop()
    # A forked child shares an epoll or kqueue with its parent, and would take the
    # parent's sockets out of it as it let go of its copy. poll() keeps nothing shared.
    return asyncio.SelectorEventLoop(selectors.PollSelector())


async def _close_clients() -> None:
    """Close the running loop's generators, and wait for those that were already closing."""
    await asyncio.get_running_loop().shutdown_asyncgens()
    closing = (t for t in asyncio.all_tasks() if not inspect.iscoroutine(t.get_coro()))
    await asyncio.gather(*closing, return_exceptions=True)


class _SpareLoop:
    """One loop for all callers who have none.

    It lasts as long as the process, so an agent's client stays usable from one
    ``decide`` to the next, but it holds a thread only while it has Tasks.
    """

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.RLock()
        self._running = self._used = False
        self._inherited: list[object] = []

    def submit(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        """Run ``work`` on the spare loop."""
        with self._lock:
            self.loop = self.loop or _new_loop()
            self._used = True
            if not self._running:
                workers.submit(self._serve)
                self._running = True
            return asyncio.run_coroutine_threadsafe(work, self.loop)

    def start_afresh(self) -> None:
        """In a forked child, leave the parent's loop alone: its thread is not here."""
        self._inherited.append(self.loop)  # collected, it would warn that it is open
        self.loop, self._lock = None, threading.RLock()
        self._running = self._used = False

    def _serve(self) -> None:
        while loop := self.loop:
            with contextlib.suppress(
                SystemExit, KeyboardInterrupt, asyncio.CancelledError
            ):
                loop.run_until_complete(asyncio.sleep(LINGER))
            with self._lock:
                self._running = self._used or bool(asyncio.all_tasks(loop))
                self._used = False
                if not self._running:
                    return

    def finish(self) -> None:
        """At exit, give clients that live on this loop a moment to close."""
        with self._lock:
            if not (loop := self.loop):
                return
            closing = asyncio.wait_for(_close_clients(), 1)
            if not self._running:  # and Python 3.12 starts no thread at exit
                with contextlib.suppress(TimeoutError):
                    loop.run_until_complete(closing)
                loop.close()
                self.loop = None
                return
            closed = self.submit(closing)
        wait([closed], timeout=1)


spare = _SpareLoop()
atexit.register(spare.finish)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=spare.start_afresh)
