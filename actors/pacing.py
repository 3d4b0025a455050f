"""Keeping an agent within a provider's limits on requests and tokens a minute."""

import asyncio
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from protocol.arithmetic import Weight, check_number
from protocol.messages import Call

if TYPE_CHECKING:
    from aiolimiter import AsyncLimiter


class Pace:
    """Spaces calls evenly. Tokens are charged to the call after the one that took them."""

    def __init__(self, rpm: Weight | None, tpm: Weight | None) -> None:
        self.rpm, self.tpm = _check_rate(rpm, "rpm"), _check_rate(tpm, "tpm")
        self._owed = 0
        self._limiters: WeakKeyDictionary[object, "AsyncLimiter"] = WeakKeyDictionary()

    async def wait(self, call: Call) -> None:
        """Return when ``call`` may be made."""
        # pylint: disable-next=import-outside-toplevel,redefined-outer-name
        from aiolimiter import AsyncLimiter

        del call
        # The bucket holds one second, and a call takes the time that it uses up.
        loop = asyncio.get_running_loop()
        limiter = self._limiters.setdefault(loop, AsyncLimiter(1, 1))
        owed, self._owed = self._owed, 0
        seconds = 60 * max(1 / self.rpm, owed / self.tpm)
        while seconds > 0:
            await limiter.acquire(min(seconds, 1))
            seconds -= 1

    def spend(self, tokens: int) -> None:
        """Take note of the tokens that a call took."""
        self._owed += tokens


def _check_rate(rate: Weight | None, name: str) -> float:
    if rate is not None and check_number(rate, name) <= 0:
        raise ValueError(f"{name} must be more than 0, not {rate!r}")
    return float("inf" if rate is None else rate)
