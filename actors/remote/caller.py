"""The calling end of a connection: sending a call, and waiting while its host lives."""

import asyncio
import contextlib
import itertools
import math
from collections.abc import AsyncGenerator, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from actors.failures import NoVote
from actors.remote import wire
from actors.remote.broker import Broker, Client, Msg, subject_for
from protocol.messages import Call, Ending, Vote

MISSED_HEARTBEATS = 5  # in a row, after which a host is taken for dead
_SIGNING = 2.0  # seconds to wait for a signature, which a foreign host never sends


@dataclass
class _Request:
    subject: str
    inbox: str
    reply: asyncio.Future[bytes] = field(default_factory=asyncio.Future)
    missed: int = 0  # the heartbeats that were due since the last one
    is_heard: bool = False

    def fail(self, why: str) -> None:
        """End it with a ConnectionError."""
        if not self.reply.done():
            self.reply.set_exception(ConnectionError(why))


class Caller:
    """Makes requests of hosts. A fault that every call would meet is a ConnectionError."""

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self._inbox = ""
        self._numbers = itertools.count()
        self._open: dict[str, _Request] = {}  # by inbox
        self._beating: set[str] = set()  # the subjects whose hosts send heartbeats
        self._broker = Broker(url, options, self._subscribe, self._denied)

    async def ask(self, agent_id: str, call: Call, patience: float | None) -> bytes:
        """Return the reply to a call.

        ``patience`` is None where the user has set a deadline. Otherwise it is the seconds
        to wait for a host that sends no heartbeats, or an agent that has no timeout.
        """
        client = await self._client()
        with self._request(agent_id) as request:
            wishes = wire.Wishes(f"{request.inbox}.alive", default_timeout=patience)
            data = wire.encode(call, wishes)
            if len(data) > client.max_payload:
                raise NoVote("refused", wire.too_big("call", data, client.max_payload))
            await client.publish(request.subject, data, request.inbox)
            try:
                return await self._wait(request, patience)
            except (asyncio.CancelledError, NoVote):
                withdrawn = Vote(call.vote_id, call.round, agent_id, cause="skipped")
                await self._broker.tell(
                    request.subject, wire.encode(withdrawn), request.inbox
                )
                raise

    async def signature(self, agent_id: str) -> str:
        """Return the signature of the agent that is served, or "" if its host gives none."""
        client = await self._client()
        # To a host that does not know the wish, this withdraws a call that it never had.
        nothing = Vote("", 0, agent_id, cause="skipped")
        data = wire.encode(nothing, wire.Wishes(sign=True))
        with self._request(agent_id) as request:
            await client.publish(request.subject, data, request.inbox)
            with contextlib.suppress(TimeoutError, ValueError):
                reply = wire.decode(await asyncio.wait_for(request.reply, _SIGNING))
                return reply.signature if isinstance(reply, Vote) else ""
        return ""

    async def tell(self, agent_id: str, ending: Ending) -> None:
        """Pass on a RESULT or an ABORT."""
        await self._broker.tell(subject_for(agent_id), wire.encode(ending))

    async def close(self) -> None:
        """Hang up."""
        await self._broker.close()

    async def _client(self) -> Client:
        client = await self._broker.client()
        if self._broker.deafness:
            raise ConnectionError(self._broker.deafness)
        return client

    @contextlib.contextmanager
    def _request(self, agent_id: str) -> Iterator[_Request]:
        inbox = f"{self._inbox}.{next(self._numbers)}"
        request = self._open[inbox] = _Request(subject_for(agent_id), inbox)
        try:
            yield request
        finally:
            del self._open[inbox]
            request.reply.cancel()

    async def _wait(self, request: _Request, patience: float | None) -> bytes:
        """Count missed heartbeats, not seconds, so that a pause here is not the host's."""
        if patience is None:
            first_within = math.inf
        elif request.subject in self._beating:
            first_within = MISSED_HEARTBEATS
        else:
            first_within = patience / wire.HEARTBEAT_INTERVAL
        while request.missed < (
            MISSED_HEARTBEATS if request.is_heard else first_within
        ):
            request.missed += 1
            await asyncio.wait([request.reply], timeout=wire.HEARTBEAT_INTERVAL)
            if request.reply.done():
                return request.reply.result()
        self._beating.discard(request.subject)
        seconds = request.missed * wire.HEARTBEAT_INTERVAL
        raise NoVote("timeout", f"no sign of life from its host in {seconds:g} s")

    async def _subscribe(self, client: Client) -> None:
        # It outlasts the client, so that a reply still finds its call after a reconnection.
        self._inbox = self._inbox or client.new_inbox()
        await client.subscribe(f"{self._inbox}.>", cb=self._receive)

    async def _receive(self, message: Msg) -> None:
        request = self._open.get(message.subject.removesuffix(".alive"))
        if request is None or request.reply.done():
            return
        if message.subject != request.inbox:
            request.missed, request.is_heard = 0, True
            self._beating.add(request.subject)
        elif (message.headers or {}).get("Status") == "503":
            request.fail(f"nobody serves this agent at {self._broker.host}")
        else:
            request.reply.set_result(message.data)

    def _denied(self, subject: str, why: str) -> None:
        for request in self._open.values():
            if self._broker.deafness or request.subject.lower() == subject:
                request.fail(why)


async def open_caller(
    url: str, options: Mapping[str, Any]
) -> AsyncGenerator[Caller, None]:
    """Yield a caller, and close it afterwards."""
    caller = Caller(url, options)
    try:
        yield caller
    finally:
        await caller.close()
