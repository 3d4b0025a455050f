"""Serving agents over NATS to panels in other processes.

The agents run on the spare loop, so that one that blocks cannot stop the heartbeats.
"""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from actors.agents.base import Agent
from actors.asking import Asker
from actors.failures import describe
from actors.remote import wire
from actors.remote.broker import (
    Broker,
    Client,
    Msg,
    NatsError,
    Subscription,
    subject_for,
)
from actors.runtime.spare import spare
from actors.signatures import signatures_of
from protocol.messages import Call, Ending, Vote

# The caller keeps the real deadline. This one only clears up after a caller that died.
_ABANDONED = 3600.0


async def serve(
    agents: Iterable[Agent],
    url: str,
    report: Callable[[str], None],
    stop: asyncio.Event | None = None,
) -> None:
    """Answer calls to ``agents`` until ``stop`` is set, then finish those that are open."""
    host = _Host(list(agents), url, report)
    try:
        await host.start()
        await (stop or asyncio.Event()).wait()
        await host.finish()
    finally:
        await host.close()


class _Host:
    """Listens to each agent's subject twice.

    In a queue group it gets its share of the calls. Outside the group it gets every
    withdrawal and ending, since it cannot be known which host they are meant for.
    """

    def __init__(
        self, agents: list[Agent], url: str, report: Callable[[str], None]
    ) -> None:
        self._askers = {agent.agent_id: Asker(agent) for agent in agents}
        self._signatures = signatures_of(agents)
        self._report = report
        self._jobs: dict[tuple[str, str], asyncio.Task[None]] = {}  # by id and inbox
        self._shares: list[Subscription] = []
        self._is_serving = self._is_stopping = False
        self._denials: set[str] = set()
        self._broker = Broker(url, {}, self._subscribe, self._denied)

    async def start(self) -> None:
        """Return once calls can arrive, or raise ConnectionError."""
        await self._broker.client()
        if self._broker.deafness:
            raise ConnectionError(self._broker.deafness)
        self._is_serving = True
        self._report(f"Serving {', '.join(self._askers)} on {self._broker.host}.")

    async def finish(self) -> None:
        """Leave new calls to other hosts, and answer the open ones."""
        self._is_stopping = True
        with contextlib.suppress(NatsError):
            drains = (share.drain() for share in self._shares)  # type: ignore[no-untyped-call]
            await asyncio.gather(*drains)
        self._report(f"Stopping. Open calls to finish first: {len(self._jobs)}.")
        while self._jobs:
            await asyncio.wait(self._jobs.values())
        with contextlib.suppress(NatsError):
            await self._broker.settle()

    async def close(self) -> None:
        """Drop whatever is open, and hang up."""
        for job in self._jobs.values():
            job.cancel()
        await self._broker.close()

    async def _subscribe(self, client: Client) -> None:
        self._shares = []
        for name in self._askers:
            subject = subject_for(name)
            await client.subscribe(subject, cb=partial(self._overhear, name))
            if not self._is_stopping:
                share = client.subscribe(
                    subject, "consensus", partial(self._take, name)
                )
                self._shares.append(await share)

    def _denied(self, subject: str, why: str) -> None:
        # Each call has subjects of its own, so only the first denial of a kind is news.
        kind = "heartbeat" if subject.endswith(".alive") else subject.partition(".")[0]
        if self._is_serving and kind not in self._denials:
            self._denials.add(kind)
            self._report(
                f"A {'heartbeat' if kind == 'heartbeat' else 'message'} was lost: {why}"
            )

    async def _take(self, name: str, request: Msg) -> None:
        try:
            message, wishes = wire.unpack(request.data)
        except ValueError as error:
            self._report(f"{name}: {describe(error)}")
            return
        key = name, request.reply
        if request.reply and key not in self._jobs:
            if isinstance(message, Call):
                work = self._answer(name, message, wishes, request.reply)
            elif wishes.sign:
                work = self._reply(Vote("", 0, name), request.reply)
            else:
                return
            self._jobs[key] = asyncio.create_task(work)
            self._jobs[key].add_done_callback(lambda _: self._jobs.pop(key))

    async def _overhear(self, name: str, request: Msg) -> None:
        try:
            message, wishes = wire.unpack(request.data)
        except ValueError:
            return  # the host that takes it reports it
        if isinstance(message, Call):
            # The broker cannot say "nobody serves this" while a host still listens. One
            # heartbeat, with no more to follow, ends the wait if no other host takes it.
            if self._is_stopping and wishes.heartbeat:
                await self._broker.tell(wishes.heartbeat, b"")
        elif not isinstance(message, Vote):
            spare.submit(self._pass_on(name, message))
        elif not wishes.sign:
            await asyncio.sleep(0)  # for the other subscription to take the call first
            if job := self._jobs.get((name, request.reply)):
                job.cancel()

    async def _pass_on(self, name: str, ending: Ending) -> None:
        try:
            self._askers[name].agent.on_ending(ending)
        except Exception as error:  # pylint: disable=broad-exception-caught
            self._report(f"{name}: {describe(error)}")

    async def _answer(
        self, name: str, call: Call, wishes: wire.Wishes, inbox: str
    ) -> None:
        asker = self._askers[name]
        seconds = asker.agent.timeout or wishes.default_timeout or _ABANDONED
        answer = asyncio.wrap_future(spare.submit(_ask(asker, call, seconds)))
        try:
            while not answer.done():
                if wishes.heartbeat:
                    await self._broker.tell(wishes.heartbeat, b"")
                await asyncio.wait([answer], timeout=wire.HEARTBEAT_INTERVAL)
        finally:
            answer.cancel()
        await self._reply(answer.result(), inbox)

    async def _reply(self, vote: Vote, inbox: str) -> None:
        vote = replace(vote, signature=self._signatures[vote.agent_id])
        with contextlib.suppress(ConnectionError):  # the caller records a timeout
            limit = (await self._broker.client()).max_payload
            await self._broker.tell(inbox, _encode(vote, limit))


async def _ask(asker: Asker, call: Call, seconds: float) -> Vote:
    try:
        return await asker.ask(call, seconds)
    except (asyncio.CancelledError, GeneratorExit):
        raise
    except BaseException as error:  # pylint: disable=broad-exception-caught
        # One question that ends in sys.exit() must not take every served agent with it.
        name = asker.agent.agent_id
        return Vote(
            call.vote_id, call.round, name, cause="error", detail=describe(error)
        )


def _encode(vote: Vote, limit: int) -> bytes:
    """Return a vote as JSON, or else a VOTE that says why it cannot be sent."""
    bare = replace(vote, vote=None, reason="", reply="")
    try:
        data = wire.encode(vote)
    except (TypeError, ValueError, RecursionError) as error:
        return wire.encode(replace(bare, cause="invalid", detail=describe(error)))
    if len(data) <= limit:
        return data
    detail = wire.too_big("reply", data, limit)
    return wire.encode(replace(bare, cause="refused", detail=detail))
