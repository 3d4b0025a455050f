"""Keeping an agent within a provider's limits on requests and tokens a minute.

Providers enforce a minute's limit over spans as short as a second. So requests are spaced
evenly, and time spent idle buys no burst.
"""

import asyncio
import math
import sys
from typing import Any

from actors.runtime.per_loop import PerLoop
from protocol.arithmetic import Weight, check_number

_MINUTE_MS = 61_200  # 2% long, since the network bunches requests that left evenly
_TIMER_TICKS = 6000  # in a minute; no sleep is shorter than one, so more go together


def estimate_tokens(text: str) -> int:
    """Return about how many tokens a model makes of ``text``."""
    return math.ceil(len(text.encode(errors="replace")) / 4)


class Pace:
    """One agent's limits, on every loop and thread. A copy has an allowance of its own."""

    def __init__(self, rpm: Weight | None, tpm: Weight | None) -> None:
        self.rpm, self.tpm = _check_rate(rpm, "rpm"), _check_rate(tpm, "tpm")
        self._requests, self._tokens = _Spacing(), _Spacing()
        self._queues = PerLoop.making(asyncio.Lock)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pace, (self.rpm, self.tpm)

    async def wait(self, tokens: int) -> None:
        """Return when a request that should take this many tokens may be sent."""
        async with await self._queues.get():
            if self.tpm and tokens:
                # Only whole requests fit in a minute.
                await self._tokens.wait(self.tpm // tokens or self.tpm / tokens)
            if self.rpm:
                await self._requests.wait(self.rpm)

    def spend(self, tokens: int) -> None:
        """Hold later requests back, for tokens that one took beyond those waited for."""
        if self.tpm and tokens > 0:
            self._tokens.take(self.tpm / tokens, burst=sys.maxsize)


class _Spacing:
    """A thread-safe limiter in which each request names its own rate."""

    # The library takes 30 ms to load, and most agents have no limits.
    # pylint: disable=import-outside-toplevel

    def __init__(self) -> None:
        from pyrate_limiter import InMemoryStateStore

        self._store = InMemoryStateStore()

    async def wait(self, per_minute: float) -> None:
        """Take a turn as soon as the last is over."""
        while pause := self.take(per_minute, 1 + int(per_minute) // _TIMER_TICKS):
            await asyncio.sleep(pause)

    def take(self, per_minute: float, burst: int) -> float:
        """Take a turn and return 0, or return the seconds until one is free."""
        from pyrate_limiter import Rate, RateItem, StateBucket

        # Rates are whole numbers, so this is the time that a thousand turns take.
        rate = Rate(1000, math.ceil(1000 * _MINUTE_MS / per_minute), burst)
        bucket = StateBucket([rate], store=self._store)
        turn = RateItem("turn", int(asyncio.get_running_loop().time() * 1000))
        if bucket.put(turn):
            return 0
        milliseconds = bucket.waiting(turn)
        assert isinstance(milliseconds, int)  # an in-memory store is never awaited
        return milliseconds / 1000


def _check_rate(rate: Weight | None, name: str) -> float | None:
    if rate is not None and check_number(rate, name) <= 0:
        raise ValueError(f"{name} must be more than 0, not {rate!r}")
    return None if rate is None else float(rate)
