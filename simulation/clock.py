"""Virtual time, and an asyncio event loop that runs on it."""

import asyncio
import contextvars
import heapq
import math
import selectors
import threading
from asyncio.events import _set_running_loop  # public, despite its name
from collections.abc import Callable, Sized
from itertools import count
from typing import Any

from actors.runtime.scope import running_loop
from actors.runtime.threads import call_anywhere, workers

# A Task that never rests holds the clock back for this many turns of the loop. After
# that, the clock ticks slowly enough for the other Tasks to keep up.
_MAX_SPINS, _SPINS_A_TICK = 100_000, 100
_DAY = 86_400  # select() takes no wait that is very long
_TICKS_TO_CLEAN_UP = 100  # a Task may ignore its cancel


class Clock:
    """Calls actions in order of time, and in order of arrival within one time."""

    def __init__(self) -> None:
        self.now = 0.0
        self._due: list[tuple[float, int, Callable[..., object], tuple[Any, ...]]] = []
        self._order = count()

    def at(self, time: float, action: Callable[..., object], *arguments: Any) -> None:
        """Plan an action. One at infinity never happens."""
        if time < math.inf:
            entry = max(time, self.now), next(self._order), action, arguments
            heapq.heappush(self._due, entry)

    def clear(self) -> None:
        """Drop every planned action."""
        self._due.clear()

    def until_next(self) -> float | None:
        """Return the seconds until the next action, if there is one."""
        return self._due[0][0] - self.now if self._due else None

    def tick(self) -> bool:
        """Jump to the next action and call it. False means that there is none."""
        if not self._due:
            return False
        self.now, _, action, arguments = heapq.heappop(self._due)
        action(*arguments)
        return True


class _Selector(selectors.DefaultSelector):  # pylint: disable=too-many-ancestors
    """Calls ``on_idle`` where a real selector would put its loop to sleep."""

    on_idle: Callable[[], object]
    awaited: Sized

    def __init__(self, clock: Clock) -> None:
        super().__init__()
        self._clock, self._spins = clock, 0

    def select(self, timeout: float | None = None) -> Any:
        is_idle = timeout is None
        # Every loop watches one socket of its own. Any other leads to the real world,
        # which must be given real time to answer.
        if len(self.get_map()) > 1:
            seconds = self._clock.until_next() if is_idle and self.awaited else 0
            if ready := super().select(seconds and min(seconds, _DAY)):
                return ready
        self._spins = 0 if is_idle else self._spins + 1
        if is_idle or self._spins > _MAX_SPINS and not self._spins % _SPINS_A_TICK:
            self.on_idle()
        return []


class VirtualLoop(asyncio.SelectorEventLoop):
    """An event loop whose timers are a ``Clock``'s actions.

    Work for a thread is done while the loop waits, so it takes no virtual time and keeps
    its order. After ``patience`` real seconds, it is taken to be blocked for ever.
    """

    def __init__(self, clock: Clock, patience: float) -> None:
        self._clock, self._patience = clock, patience
        self._idler = _Selector(clock)
        super().__init__(self._idler)

    def time(self) -> float:
        """Return the virtual time."""
        return self._clock.now

    def call_at(  # type: ignore[override]
        self,
        when: float,
        callback: Callable[..., object],
        *args: Any,
        context: contextvars.Context | None = None,
    ) -> asyncio.TimerHandle:
        """Plan a callback on the clock. ``call_later`` and ``sleep`` come through here."""
        context = context or contextvars.copy_context()
        timer = asyncio.TimerHandle(when, callback, args, self, context)

        def ring() -> None:
            if not timer.cancelled():
                callback(*args)

        self._clock.at(when, lambda: self.call_soon(ring, context=context))
        return timer

    def run_job(self, job: Callable[[], None]) -> None:
        """Run ``job`` on a thread, as a live vote would, and wait for it."""
        done = threading.Event()

        def work() -> None:
            try:
                job()
            finally:
                done.set()

        workers.submit(work)
        done.wait(self._patience)

    def run_in_executor(  # type: ignore[override]
        self, executor: Any, func: Callable[..., Any], *args: Any
    ) -> asyncio.Future[Any]:
        work = executor.submit(func, *args).result if executor else lambda: func(*args)
        return self.create_task(call_anywhere(work))

    def run_while(self, step: Callable[[], bool], awaited: Sized = ()) -> None:
        """Call ``step`` whenever every Task is waiting, until it returns False.

        Open sockets are waited for only while there is some ``awaited`` work.
        """

        def on_idle() -> None:
            if not step():
                self.stop()

        self._idler.on_idle, self._idler.awaited = on_idle, awaited
        # A notebook's own loop is running, and is blocked until we return.
        outer = running_loop()
        _set_running_loop(None)
        try:
            self.run_forever()
        finally:
            _set_running_loop(outer)

    def shut_down(self) -> None:
        """Cancel the Tasks that are left, let them clean up, and close."""
        try:
            self._clock.clear()
            for task in asyncio.all_tasks(self):
                task.cancel()
            self._finish_tasks()
            self.create_task(self.shutdown_asyncgens())
            self._finish_tasks()
        finally:
            self.close()

    def _finish_tasks(self) -> None:
        ticks = count()

        def step() -> bool:
            is_waiting = asyncio.all_tasks(self) and next(ticks) < _TICKS_TO_CLEAN_UP
            return bool(is_waiting) and self._clock.tick()

        self.run_while(step)
