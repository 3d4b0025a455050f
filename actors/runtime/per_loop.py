"""Resources that belong to one event loop, such as network clients."""

import asyncio
import weakref
from collections.abc import AsyncGenerator, Callable
from typing import Generic, Self, TypeVar

_Resource = TypeVar("_Resource")


class PerLoop(Generic[_Resource]):
    """Opens a resource once on each loop that asks for it.

    ``opener`` is an async generator that yields the resource and then cleans up. A loop
    closes its generators as it shuts down, or as they are dropped, so nobody has to.
    """

    def __init__(self, opener: Callable[[], AsyncGenerator[_Resource, None]]) -> None:
        self._opener = opener
        self._open: dict[
            asyncio.AbstractEventLoop, tuple[object, asyncio.Future[_Resource]]
        ] = {}
        # Held from outside, a resource cannot be collected along with a cycle that its
        # owner is in, which would finalise its sockets before its own clean-up.
        weakref.finalize(self, self._open.clear).atexit = False

    @classmethod
    def making(cls, make: Callable[[], _Resource]) -> Self:
        """Return one for a resource that needs no clean-up, such as a lock."""

        async def opener() -> AsyncGenerator[_Resource, None]:
            yield make()

        return cls(opener)

    async def get(self) -> _Resource:
        """Return this loop's resource. If opening it fails, the next call tries again."""
        loop = asyncio.get_running_loop()
        _, opening = self._open.get(loop, (None, None))
        if opening is None or _has_failed(opening):
            for old in [old for old in list(self._open) if old.is_closed()]:
                self._open.pop(old, None)
            generator = self._opener()
            opening = asyncio.ensure_future(anext(generator))
            self._open[loop] = generator, opening
        return opening.result() if opening.done() else await asyncio.shield(opening)


def _has_failed(opening: asyncio.Future[_Resource]) -> bool:
    return opening.done() and (opening.cancelled() or bool(opening.exception()))
