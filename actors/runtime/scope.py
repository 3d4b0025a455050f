"""One vote's scope: where its Tasks and timers run, and how it is cancelled."""

import asyncio
import contextvars
import sys
import weakref
from collections.abc import Callable, Coroutine
from typing import Any, Protocol

from actors.runtime.spare import spare
from actors.runtime.threads import hand_to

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
    """What all the work for one vote has in common. Its methods work from any thread.

    It travels in ``current_scope`` with each message about the vote, and never changes.
    ``loop=None`` means the spare loop, which is not started until something needs it.
    ``on_cancel`` tells the vote's coordinator. Any Task that an agent starts inherits
    the scope, so it must keep nothing of the vote alive.
    """

    __slots__ = ("loop", "_on_cancel", "_caller", "_old_cancels")

    def __init__(
        self,
        loop: asyncio.AbstractEventLoop | None = None,
        on_cancel: Callable[["Scope", BaseException | None], None] | None = None,
    ) -> None:
        self.loop, self._on_cancel = loop, on_cancel
        caller = asyncio.current_task(loop) if loop else None
        self._caller = weakref.ref(caller) if caller else None
        self._old_cancels = caller.cancelling() if caller else 0

    def run(self, function: Callable[[Any], object], argument: Any) -> None:
        """Call ``function`` in a copy of the present context, with this scope current."""
        context = contextvars.copy_context()
        context.run(current_scope.set, self)
        context.run(function, argument)

    def cancel(self, error: BaseException | None = None) -> None:
        """Cancel the vote. With an ``error``, its caller gets that raised."""
        if self._on_cancel:
            self._on_cancel(self, error)
        elif error:
            raise error

    def is_abandoned(self) -> bool:
        """Say whether the calling Task has been cancelled, or has gone, since it asked."""
        if not self._caller:
            return False
        caller = self._caller()
        return not caller or caller.done() or caller.cancelling() > self._old_cancels

    def spawn(self, work: Coroutine[Any, Any, Any]) -> Job | None:
        """Run ``work`` in a Task of its own. Returns None if the loop has closed."""
        loop = self.loop or spare.loop
        if loop and loop is running_loop():
            if sys.version_info >= (3, 12) and loop.get_task_factory() is None:
                # It starts at once, so one that never waits skips the loop.
                # pylint: disable-next=unexpected-keyword-arg
                return asyncio.Task(work, loop=loop, eager_start=True)
            return loop.create_task(work)
        if self.loop is None:
            return spare.submit(work)
        job = _SentTask()
        try:
            self.loop.call_soon_threadsafe(job.start, work)
        except RuntimeError:
            work.close()
            return None
        return job

    def later(self, delay: float, callback: Callable[[], object]) -> Job | None:
        """Call back after ``delay`` seconds."""
        if self.loop and self.loop is running_loop():
            return self.loop.call_later(delay, callback)
        # A Task, since the spare loop keeps its thread only while it has one.
        return self.spawn(_after(delay, callback))

    def stop(self, job: Job | None) -> None:
        """Cancel what ``spawn`` or ``later`` returned."""
        loop = self.loop or spare.loop
        if job is None or loop is None:
            return
        if loop is running_loop():
            job.cancel()
        else:
            hand_to(loop, job.cancel)


current_scope: contextvars.ContextVar[Scope] = contextvars.ContextVar("scope")


async def _after(delay: float, callback: Callable[[], object]) -> None:
    await asyncio.sleep(delay)
    callback()
