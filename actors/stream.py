"""One vote's events as an async iterator."""

import asyncio
from collections.abc import Callable
from typing import Self

from actors.runtime.scope import Scope, running_loop
from actors.runtime.threads import hand_to
from protocol.events import Event, VoteEnded
from protocol.results import VoteResult

Begin = Callable[..., tuple[asyncio.Future[VoteResult], Scope]]  # takes a listener


class EventStream:
    """Starts the vote when first awaited, and cancels it when left, dropped or closed.

    This is no async generator because one of those is closed only some time after a
    ``break``, and its agents would work on meanwhile.
    """

    def __init__(self, begin: Begin) -> None:
        self._begin: Begin | None = begin
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()
        self._scope: Scope | None = None
        self._outcome: asyncio.Future[VoteResult] | None = None

    def __aiter__(self) -> "_Pass":
        return _Pass(self)

    async def __anext__(self) -> Event:
        if self._begin:
            self._start(self._begin)
        if self._outcome is None:
            raise StopAsyncIteration
        try:
            event = await self._events.get()
        except BaseException:
            self.close()
            raise
        if event is not None:
            return event
        outcome, self._outcome = self._outcome, None
        result = outcome.result()
        return VoteEnded(result["vote_id"], result)

    async def aclose(self) -> None:
        """Do as ``close`` does, for ``contextlib.aclosing``."""
        self.close()

    def __del__(self) -> None:
        self.close()

    def _start(self, begin: Begin) -> None:
        self._begin = None
        loop, put = asyncio.get_running_loop(), self._events.put_nowait

        def observe(event: Event) -> None:
            # The ending comes from the outcome instead, once the journal has it.
            if isinstance(event, VoteEnded):
                return
            if loop is running_loop():
                loop.call_soon(put, event)
            else:
                hand_to(loop, put, event)

        self._outcome, self._scope = begin(listener=observe)
        self._outcome.add_done_callback(lambda _: put(None))

    def close(self) -> None:
        """Cancel the vote if it is still open."""
        scope = self._scope
        self._begin = self._scope = self._outcome = None
        if scope:
            scope.cancel()


class _Pass:
    """What an ``async for`` holds, and lets go of the moment that it is left."""

    def __init__(self, stream: EventStream) -> None:
        self._stream = stream

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        return await anext(self._stream)

    def __del__(self) -> None:
        self._stream.close()
