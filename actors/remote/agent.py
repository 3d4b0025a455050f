"""A seat for an agent that lives in another process."""

import asyncio
import contextlib
from collections.abc import Mapping
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from actors.agents.base import Agent, Ballot
from actors.failures import NoVote, Outage
from actors.remote import wire
from actors.remote.broker import Broker, NatsError, check_url, open_broker, subject_for
from actors.runtime.per_loop import PerLoop
from actors.runtime.spare import spare
from protocol.arithmetic import Weight
from protocol.messages import Call, Ending, Vote

_shared: WeakValueDictionary[str, PerLoop[Broker]] = WeakValueDictionary()


class RemoteAgent(Agent):
    """Forwards each call over NATS to whoever serves ``agent_id`` there.

    ``bus`` is the broker's URL, and ``options`` go to ``nats.connect``: credentials,
    TLS. The roster's id and weight count, whatever the remote side says.
    """

    def __init__(
        self,
        agent_id: str,
        weight: Weight,
        bus: str,
        options: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(agent_id, weight, **settings)
        self._subject = subject_for(agent_id)
        # The connection lives on the spare loop, so that a cancel still gets out when
        # the caller's loop is shutting down.
        own = PerLoop(partial(open_broker, check_url(bus), options or {}))
        self._brokers = own if options else _shared.setdefault(bus, own)

    async def respond(self, call: Call) -> Ballot:
        try:
            reply = await asyncio.wrap_future(spare.submit(self._ask(call)))
        except ConnectionError as error:
            raise Outage(str(error)) from None
        try:
            vote = wire.decode(reply)
        except ValueError as error:
            raise NoVote("invalid", str(error)) from None
        if not isinstance(vote, Vote) or (vote.vote_id, vote.round) != (
            call.vote_id,
            call.round,
        ):
            raise NoVote(
                "invalid", "the reply is not a VOTE in this round of this vote"
            )
        if vote.cause:
            raise NoVote(vote.cause, vote.detail, vote.tokens)
        return Ballot(vote.vote, vote.reason, vote.tokens)

    def on_ending(self, ending: Ending) -> None:
        spare.submit(self._tell(ending))

    async def _ask(self, call: Call) -> bytes:
        broker = await self._brokers.get()
        client = await broker.client()
        inbox = client.new_inbox()
        replies = await client.subscribe(inbox)
        try:
            await client.publish(self._subject, wire.encode(call), reply=inbox)
            reply = await replies.next_msg(timeout=None)
        except asyncio.CancelledError:
            withdrawn = Vote(call.vote_id, call.round, self.agent_id, cause="skipped")
            with contextlib.suppress(NatsError):
                await client.publish(self._subject, wire.encode(withdrawn), reply=inbox)
            raise
        finally:
            with contextlib.suppress(NatsError):
                await replies.unsubscribe()
        if (reply.headers or {}).get("Status") == "503":
            raise ConnectionError(f"nobody serves this agent at {broker.host}")
        return reply.data

    async def _tell(self, ending: Ending) -> None:
        with contextlib.suppress(ConnectionError, NatsError):
            client = await (await self._brokers.get()).client()
            await client.publish(self._subject, wire.encode(ending))
