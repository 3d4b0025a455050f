"""A seat for an agent that lives in another process."""

import asyncio
import copy
import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Self
from weakref import WeakValueDictionary

from msgspec.structs import replace

from actors.agents.base import Agent
from actors.agents.function import CALLABLE_TIMEOUT
from actors.failures import NoVote, Outage
from actors.remote import wire
from actors.remote.broker import check_url
from actors.remote.caller import Caller, open_caller
from actors.runtime.per_loop import PerLoop
from actors.runtime.spare import spare
from actors.secrets import redact
from protocol.arithmetic import Weight
from protocol.messages import Call, Ending, Vote

_SIGNED = "served by "  # before what the host gives, to tell it from a local agent's


class _Line:
    """The connection that all agents with one URL and the same options share.

    It lives on the spare loop, so that a cancel still gets out when the caller's loop is
    shutting down. A copy of an agent, or one that is unpickled, finds its line again.
    """

    def __init__(self, url: str, options: Mapping[str, Any]) -> None:
        self.url, self.options = url, options
        self.callers = PerLoop(partial(open_caller, url, options))

    def __reduce__(self) -> tuple[object, ...]:
        return _line_to, (self.url, self.options)

    def __deepcopy__(self, _: object) -> Self:
        return self


_lines: WeakValueDictionary[tuple[str, str], _Line] = WeakValueDictionary()


def _line_to(url: str, options: Mapping[str, Any]) -> _Line:
    return _lines.setdefault((url, repr(options)), _Line(url, options))


class RemoteAgent(Agent):
    """Forwards each call over NATS to whoever serves ``agent_id`` there.

    ``bus`` is the broker's URL, and ``options`` go to ``nats.connect``: credentials,
    TLS. The roster's id and weight count, whatever the remote side says. Where neither
    it nor its panel has a ``timeout``, it waits for as long as its host is working.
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
        self._line = _line_to(check_url(bus), dict(options or {}))
        self._patience: float | None = None

    def untimed(self) -> Self:
        twin = copy.copy(self)
        twin.timeout = math.inf
        twin._patience = CALLABLE_TIMEOUT  # pylint: disable=protected-access
        return twin

    async def respond(self, call: Call) -> Vote:
        vote = _vote_in(await asyncio.wrap_future(spare.submit(self._ask(call))), call)
        return replace(
            vote,
            detail=redact(vote.detail),
            signature="" if self.signature else _SIGNED + vote.signature,
        )

    def on_ending(self, ending: Ending) -> None:
        spare.submit(self._tell(ending))

    def served_signature(self, last: str) -> str:
        """Ask the host for its agent's signature. With no host, it is still ``last``."""
        try:
            # On a loop of its own, since this may be called on the spare one.
            with ThreadPoolExecutor(1) as thread:
                return _SIGNED + thread.submit(asyncio.run, self._sign()).result()
        except ConnectionError:
            return last if last.startswith(_SIGNED) else _SIGNED

    async def _ask(self, call: Call) -> bytes:
        caller = await self._line.callers.get()
        try:
            return await caller.ask(self.agent_id, call, self._patience)
        except ConnectionError as error:
            raise Outage(str(error)) from None

    async def _tell(self, ending: Ending) -> None:
        await (await self._line.callers.get()).tell(self.agent_id, ending)

    async def _sign(self) -> str:
        caller = Caller(self._line.url, self._line.options)
        try:
            return await caller.signature(self.agent_id)
        finally:
            await caller.close()


def _vote_in(reply: bytes, call: Call) -> Vote:
    try:
        vote = wire.decode(reply)
    except ValueError as error:
        raise NoVote("invalid", str(error)) from None
    asked = call.vote_id, call.round
    if isinstance(vote, Vote) and (vote.vote_id, vote.round) == asked:
        return vote
    raise NoVote("invalid", "the reply is not a VOTE in this round of this vote")
