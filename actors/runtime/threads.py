"""Daemon threads for blocking work, so that a hung call cannot stop the process exiting.

``ThreadPoolExecutor`` will not do: it joins its workers at exit, and it queues work.
"""

import asyncio
import contextlib
import contextvars
import inspect
import os
import queue
import threading
from collections.abc import Callable
from typing import Any

LINGER = 0.2  # seconds that an idle thread waits for more work


class _Workers:
    """Gives each job an idle thread or else a new one."""

    def __init__(self) -> None:
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle = 0
        self._lock = threading.Lock()

    def submit(self, job: Callable[[], None]) -> None:
        """Start ``job`` now."""
        with self._lock:
            spare = self._idle > 0
            self._idle -= spare
        if not spare:
            threading.Thread(target=self._work, name="consensus", daemon=True).start()
        self._jobs.put(job)

    def _work(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=LINGER)
            except queue.Empty:
                with self._lock:
                    if self._idle:
                        self._idle -= 1
                        return
                continue
            job()
            del job
            with self._lock:
                self._idle += 1


workers = _Workers()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: vars(workers).update(vars(_Workers())))


def hand_to(
    loop: asyncio.AbstractEventLoop, callback: Callable[..., Any], *args: Any
) -> None:
    """Have ``loop`` call back, from any thread. On a closed loop, nobody is waiting."""
    with contextlib.suppress(RuntimeError):
        loop.call_soon_threadsafe(callback, *args)


async def call_anywhere(function: Callable[..., Any], *args: Any) -> Any:
    """Await an ``async def`` here, or run a plain function on a thread."""
    if inspect.iscoroutinefunction(function):
        return await function(*args)
    loop, context = asyncio.get_running_loop(), contextvars.copy_context()
    done: asyncio.Future[tuple[Any, BaseException | None]] = loop.create_future()

    def settle(value: Any, error: BaseException | None) -> None:
        if not done.done():
            done.set_result((value, error))
        elif inspect.iscoroutine(value):
            value.close()

    def job() -> None:
        try:
            outcome = context.run(function, *args), None
        except BaseException as error:  # pylint: disable=broad-exception-caught
            outcome = None, error  # type: ignore[assignment]
        hand_to(loop, settle, *outcome)

    # A simulation's loop has its own way, which keeps such jobs in order.
    getattr(loop, "run_job", workers.submit)(job)
    value, error = await done
    if error is not None:
        raise error
    return await value if inspect.isawaitable(value) else value
