"""The actor that stands for one agent on the bus."""

import asyncio
from collections.abc import Mapping
from typing import Any

from actors.agents.base import (
    Agent,
    async_entry,
    failed_vote,
    hears_endings,
    instant_entry,
    to_vote,
)
from actors.bus import Bus, Topics
from actors.failures import pass_on_interrupt
from actors.runtime.mailbox import LightActor
from actors.runtime.scope import Job, Scope, running_loop
from protocol.messages import Abort, Call, Result, Vote


class VoterActor(LightActor):
    """Answers START_VOTE and RETRY with its agent's VOTE.

    Any later message about a vote cancels the work that is still running for it.
    ``scopes`` says where each vote's Tasks run; by default on the spare loop.
    """

    def __init__(
        self,
        bus: Bus,
        topics: Topics,
        agent: Agent,
        scopes: Mapping[str, Scope] | None = None,
        topic: str | None = None,
    ) -> None:
        super().__init__(bus.dispatcher)
        self.agent, self.agent_id = agent, agent.agent_id
        self.topic = topic or topics.agent(agent.agent_id)
        self.choose = instant_entry(agent)
        self._respond = async_entry(agent)
        self._hears_endings = hears_endings(agent)
        self._bus, self._coordinator = bus, topics.coordinator
        self._scopes = {} if scopes is None else scopes
        self._jobs: dict[str, tuple[Call, Scope, Job | None]] = {}

    def on_start(self) -> None:
        self._bus.attach(self.topic, self.on_receive)

    def on_stop(self) -> None:
        self._bus.detach(self.topic, self.on_receive)
        while self._jobs:
            _, (_, scope, job) = self._jobs.popitem()
            scope.cancel(job)

    def on_receive(self, message: Any) -> None:
        if self._jobs and (running := self._jobs.pop(message.vote_id, None)):
            running[1].cancel(running[2])
        if not isinstance(message, Call):
            if self._hears_endings and isinstance(message, (Result, Abort)):
                self.agent.on_ending(message)
        elif choose := self.choose:
            try:
                vote = to_vote(message, self.agent_id, choose(message))
            except BaseException as error:  # pylint: disable=broad-exception-caught
                pass_on_interrupt(error)
                vote = failed_vote(message, self.agent_id, error)
            self._bus.publish(self._coordinator, vote)
        else:
            vote_id = message.vote_id
            scope = self._scopes.get(vote_id) or Scope()
            self._jobs[vote_id] = (
                message,
                scope,
                scope.spawn(self._work(message, scope)),
            )

    async def _work(self, call: Call, scope: Scope) -> None:
        try:
            vote = to_vote(call, self.agent_id, await self._respond(call))
        except BaseException as error:  # pylint: disable=broad-exception-caught
            pass_on_interrupt(error)
            # A loop that shuts down cancels every Task. That is no fault of the agent's.
            task = running_loop() and asyncio.current_task()
            if task and task.cancelling() and scope.is_abandoned():
                return
            vote = failed_vote(call, self.agent_id, error)
        self.dispatcher.post((self._finished,), (call, vote))

    def _finished(self, work: tuple[Call, Vote]) -> None:
        call, vote = work
        running = self._jobs.get(call.vote_id)
        if running and running[0] is call:
            del self._jobs[call.vote_id]
            self._bus.publish(self._coordinator, vote)
