"""Where a vote's Tasks and timers run: on the caller's event loop, or on a spare one."""

import asyncio
import atexit
import contextlib
import contextvars
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, wait
from typing import Any, Protocol

from actors.runtime.threads import LINGER, hand_to, workers

# Unlike get_running_loop(), this returns None off a loop. It is public despite its name.
running_loop = asyncio.events._get_running_loop  # pylint: disable=protected-access


class Job(Protocol):
    """A Task or a timer."""

    def cancel(self) -> object:
        """Stop it."""


class _SentTask:
    """A Task that another thread asked for. Both methods run on its loop, in any order."""

    _task: asyncio.Task[Any] | None = None
    _cancelled = False

    def start(self, work: Coroutine[Any, Any, Any]) -> None:
        """Create it."""
        if self._cancelled:
            work.close()
        else:
            self._task = asyncio.create_task(work)

    def cancel(self) -> None:
        """Cancel it."""
        self._cancelled = True
        if self._task:
            self._task.cancel()


class Scope:
    """One vote's loop and context variables. Its methods work from any thread.

    ``loop=None`` means the spare loop, which is not started until something needs it.
    """

    __slots__ = ("loop", "cancelled", "_caller", "_old_cancels", "_context")

    def __init__(self, loop: asyncio.AbstractEventLoop | None = None) -> None:
        self.loop = loop
        self._caller = asyncio.current_task(loop) if loop else None
        self._old_cancels = self._caller.cancelling() if self._caller else 0
        self.cancelled = False
        self._context = contextvars.copy_context()

    def spawn(self, work: Coroutine[Any, Any, Any]) -> Job | None:
        """Run ``work`` in a Task of its own. Returns None if the loop has closed."""
        loop = self.loop or spare.loop
        if loop and loop is running_loop():
            return loop.create_task(work, context=self._context.copy())
        if self.loop is None:
            return self._context.copy().run(spare.submit, work)
        job = _SentTask()
        try:
            self.loop.call_soon_threadsafe(
                job.start, work, context=self._context.copy()
            )
        except RuntimeError:
            work.close()
            return None
        return job

    def later(
        self, delay: float, callback: Callable[..., Any], *args: Any
    ) -> Job | None:
        """Call back after ``delay`` seconds."""
        if self.loop and self.loop is running_loop():
            return self.loop.call_later(delay, callback, *args)
        return self.spawn(_after(delay, callback, args))

    def is_abandoned(self) -> bool:
        """Say whether the caller has been cancelled, or has gone, since it asked."""
        caller = self._caller
        gone = caller and (caller.done() or caller.cancelling() > self._old_cancels)
        return self.cancelled or bool(gone)

    def cancel(self, job: Job | None) -> None:
        """Cancel what ``spawn`` or ``later`` returned."""
        loop = self.loop or spare.loop
        if job is None or loop is None:
            return
        if loop is running_loop():
            job.cancel()
        else:
            hand_to(loop, job.cancel)


async def _after(delay: float, callback: Callable[..., Any], args: Any) -> None:
    await asyncio.sleep(delay)
    callback(*args)


class _SpareLoop:
    """One loop for all callers who have none.

    It lasts as long as the process, so an agent's client stays usable from one
    ``decide`` to the next, but it holds a thread only while it has Tasks.
    """

    def __init__(self) -> None:
        self.loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.RLock()
        self._running = self._used = False

    def submit(self, work: Coroutine[Any, Any, Any]) -> Future[Any]:
        """Run ``work`` on the spare loop."""
        with self._lock:
            self.loop = self.loop or asyncio.new_event_loop()
            self._used = True
            if not self._running:
                workers.submit(self._serve)
                self._running = True
            return asyncio.run_coroutine_threadsafe(work, self.loop)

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
            closing = asyncio.wait_for(loop.shutdown_asyncgens(), 1)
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
    os.register_at_fork(after_in_child=lambda: vars(spare).update(vars(_SpareLoop())))
