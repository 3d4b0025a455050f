"""A connection to a NATS broker that mends itself."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Mapping
from contextvars import Context
from typing import Any
from urllib.parse import quote, urlsplit

from actors.failures import describe, needs_extra
from actors.remote.credentials import login_options

with needs_extra("cluster"):
    from nats.aio.client import Client
    from nats.aio.msg import Msg
    from nats.aio.subscription import Subscription
    from nats.errors import Error as NatsError

__all__ = [
    "Broker",
    "Client",
    "Msg",
    "NatsError",
    "Subscription",
    "check_url",
    "subject_for",
]

_PATIENCE = 2.0  # seconds to wait for a broker that is away
_PAUSE = 0.25  # seconds between attempts to reach it
# The client library puts the broker's words in lower case, the subject too.
_DENIAL = re.compile(r'permissions violation for (\w+) (?:to|with reply of) "([^"]+)"')


def subject_for(agent_id: str) -> str:
    """Return the NATS subject of an agent. Its id is percent-encoded, dots too."""
    return f"consensus.agent.{quote(agent_id, safe='').replace('.', '%2E')}"


def check_url(url: str) -> str:
    """Return ``url`` if it can be a broker's."""
    with contextlib.suppress(ValueError):  # whose text may show a part of the password
        parts = urlsplit(url)
        if parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0:
            return url
    raise ValueError("bus must be a URL such as nats://127.0.0.1:4222")


class Broker:
    """Keeps trying to be connected. ``options`` are those of ``nats.connect``.

    ``subscribe`` is awaited with each new client. ``on_denial`` hears of a message that
    the broker would not pass on: its subject in lower case, and a sentence that says so.
    """

    def __init__(
        self,
        url: str,
        options: Mapping[str, Any],
        subscribe: Callable[[Client], Awaitable[None]],
        on_denial: Callable[[str, str], None],
    ) -> None:
        self.host = urlsplit(url).netloc.rpartition("@")[2]
        self.deafness = ""  # why one of the subscriptions is denied, if one is
        self._url, self._options = url, options
        self._subscribe, self._on_denial = subscribe, on_denial
        self._client, self._up, self._trouble = Client(), asyncio.Event(), "no answer"
        # In a context of its own, or it would keep that of its first vote alive.
        self._keeping = asyncio.create_task(self._keep_up(), context=Context())

    async def client(self) -> Client:
        """Return the client once it is connected, or raise ConnectionError."""
        try:
            async with asyncio.timeout(_PATIENCE):
                await self._up.wait()
        except TimeoutError:
            cause = f"cannot reach the broker {self.host}: {self._trouble}"
            raise ConnectionError(cause) from None
        return self._client

    async def tell(self, subject: str, data: bytes, reply: str = "") -> None:
        """Send a message that may be lost if the broker is away."""
        with contextlib.suppress(ConnectionError, NatsError):
            await (await self.client()).publish(subject, data, reply)

    async def settle(self) -> None:
        """Return once the broker has dealt with all that was sent, and denied what it will."""
        for _ in range(2):  # the first ping may overtake what is still buffered
            await self._client.flush(int(_PATIENCE))

    async def close(self) -> None:
        """Send what is waiting, and hang up."""
        self._keeping.cancel()
        await self._hang_up()

    async def _hang_up(self) -> None:
        with contextlib.suppress(NatsError, OSError, AssertionError):
            await self._client.close()

    async def _keep_up(self) -> None:
        """A client reconnects by itself, but gives up for good after most -ERR messages."""
        while True:
            try:
                await self._connect_until_closed()
            except Exception as error:  # pylint: disable=broad-exception-caught
                await self._failed(error)
            await self._went()
            await self._hang_up()
            await asyncio.sleep(_PAUSE)

    async def _connect_until_closed(self) -> None:
        closed = asyncio.Event()

        async def on_close() -> None:
            closed.set()

        self._client = Client()
        callbacks = {
            "error_cb": self._failed,
            "disconnected_cb": self._went,
            "reconnected_cb": self._came,
            "closed_cb": on_close,
        }
        settings = {
            "max_reconnect_attempts": -1,
            "reconnect_time_wait": _PAUSE,
            **login_options(),
            **self._options,
            **{k: _both(ours, self._options.get(k)) for k, ours in callbacks.items()},
        }
        await self._client.connect(self._url, **settings)
        await self._subscribe(self._client)
        await self.settle()
        self._up.set()
        await closed.wait()
        raise self._client.last_error or ConnectionError("it hung up")

    async def _failed(self, error: Exception) -> None:
        self._trouble = describe(error)
        if denial := _DENIAL.search(str(error)):
            action, subject = denial.groups()
            sentence = f"the broker {self.host} denies permission: {denial[0]}"
            if action == "subscription":
                self.deafness = sentence
            self._on_denial(subject, sentence)
        # A cancel that meets a refused connection is lost inside asyncio.wait_for on
        # Python 3.11, and the client would go on reconnecting for ever.
        if (
            self._keeping.cancelling()
            and (task := asyncio.current_task())
            and task.cancelling()
        ):
            raise asyncio.CancelledError

    async def _went(self) -> None:
        self._up.clear()
        self.deafness = ""

    async def _came(self) -> None:
        self._up.set()


def _both(ours: Any, theirs: Any) -> Callable[..., Awaitable[None]]:
    async def callback(*arguments: object) -> None:
        await ours(*arguments)
        if theirs:
            await theirs(*arguments)

    return callback
