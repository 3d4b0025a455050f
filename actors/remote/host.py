"""Serving agents over NATS to panels in other processes."""

import asyncio
import contextlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from actors.agents.base import Agent
from actors.asking import Asker
from actors.failures import describe
from actors.remote import wire
from actors.remote.broker import NatsError, open_broker, subject_for
from protocol.messages import Call, Vote

# The caller keeps the real deadline. This one only clears up after a caller that died.
_ABANDONED = 3600.0


async def serve(
    agents: Iterable[Agent], url: str, report: Callable[[str], None]
) -> None:
    """Answer calls to ``agents`` until cancelled."""
    jobs: dict[tuple[str, str], asyncio.Task[None]] = {}

    async def receive(agent: Agent, request: Any) -> None:
        key = agent.agent_id, request.reply  # a reply subject belongs to one call
        try:
            message = wire.decode(request.data)
            if isinstance(message, Call):
                if request.reply and key not in jobs:
                    jobs[key] = asyncio.create_task(_answer(agent, message, request))
                    jobs[key].add_done_callback(lambda _: jobs.pop(key))
            elif not isinstance(message, Vote):
                agent.on_ending(message)
            elif key in jobs:
                jobs[key].cancel()
        except Exception as error:  # pylint: disable=broad-exception-caught
            report(f"{agent.agent_id}: {describe(error)}")

    async with contextlib.aclosing(open_broker(url, {})) as opening:
        broker = await anext(opening)
        client, names = await broker.client(), []
        for agent in agents:
            await client.subscribe(
                subject_for(agent.agent_id), cb=partial(receive, agent)
            )
            names.append(agent.agent_id)
        await client.flush()
        report(f"Serving {', '.join(names)} on {broker.host}.")
        await asyncio.Event().wait()


async def _answer(agent: Agent, call: Call, request: Any) -> None:
    vote = await Asker(agent).ask(call, agent.timeout or _ABANDONED)
    try:
        reply = wire.encode(vote)
    except (TypeError, ValueError) as error:
        reply = wire.encode(
            Vote(
                call.vote_id,
                call.round,
                agent.agent_id,
                cause="invalid",
                detail=describe(error),
            )
        )
    with contextlib.suppress(NatsError):  # the caller records a timeout
        await request.respond(reply)
