"""A connection to a NATS broker that mends itself."""

import asyncio
import contextlib
import os
from collections.abc import AsyncGenerator, Mapping
from typing import Any
from urllib.parse import quote, urlsplit

from actors.failures import describe, needs_extra

with needs_extra("cluster"):
    from nats import errors
    from nats.aio.client import Client

NatsError = errors.Error

_PATIENCE = 2.0  # seconds to wait for a broker that is away


def subject_for(agent_id: str) -> str:
    """Return the NATS subject of an agent. Its id is percent-encoded, dots too."""
    return f"consensus.agent.{quote(agent_id, safe='').replace('.', '%2E')}"


def check_url(url: str) -> str:
    """Return ``url`` if it can be a broker's."""
    parts = urlsplit(url)
    if parts.scheme not in ("nats", "tls") or not parts.hostname or parts.port == 0:
        raise ValueError("bus must be a URL such as nats://127.0.0.1:4222")
    return url


class Broker:
    """Keeps trying to be connected. ``options`` are those of ``nats.connect``."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self.host = urlsplit(url).netloc.rpartition("@")[2]
        self._client, self._up, self._trouble = Client(), asyncio.Event(), "no answer"
        self._closed = False
        settings = {
            "user_credentials": os.environ.get("NATS_CREDS") or None,
            "max_reconnect_attempts": -1,
            "reconnect_time_wait": 0.25,
            "error_cb": self._failed,
            "disconnected_cb": self._went,
            "reconnected_cb": self._came,
        }
        self._connecting = asyncio.create_task(
            self._connect(url, {**settings, **options})
        )

    async def client(self) -> Client:
        """Return the client once it is connected, or raise ConnectionError."""
        try:
            async with asyncio.timeout(_PATIENCE):
                await self._up.wait()
        except TimeoutError:
            cause = f"cannot reach the broker {self.host}: {self._trouble}"
            raise ConnectionError(cause) from None
        return self._client

    async def close(self) -> None:
        """Send what is waiting, and hang up."""
        self._closed = True
        self._connecting.cancel()
        with contextlib.suppress(NatsError, OSError, AssertionError):
            await self._client.close()

    async def _connect(self, url: str, settings: dict[str, Any]) -> None:
        try:
            await self._client.connect(url, **settings)
            self._up.set()
        except Exception as error:  # pylint: disable=broad-exception-caught
            await self._failed(error)

    async def _failed(self, error: Exception) -> None:
        self._trouble = describe(error)
        # A cancel that meets a refused connection is lost inside asyncio.wait_for on
        # Python 3.11, and the client would go on reconnecting for ever.
        if (task := asyncio.current_task()) and task.cancelling() and self._closed:
            raise asyncio.CancelledError

    async def _went(self) -> None:
        self._up.clear()

    async def _came(self) -> None:
        self._up.set()


async def open_broker(
    url: str, options: Mapping[str, Any]
) -> AsyncGenerator[Broker, None]:
    """Yield a broker, and close it afterwards."""
    broker = Broker(url, options)
    try:
        yield broker
    finally:
        await broker.close()
