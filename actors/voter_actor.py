"""The actor that stands for one agent on the bus."""

import asyncio
import math
from concurrent.futures import Future
from functools import partial
from typing import Any

from actors.agents.base import Agent
from actors.asking import Asker, hears_endings
from actors.bus import Bus, Topics
from actors.failures import log_failure
from actors.runtime.mailbox import LightActor
from actors.runtime.scope import Job, Scope, current_scope
from protocol.messages import Abort, Call, Result, Vote
from protocol.rules import Rules

_NO_SCOPE = Scope()  # for a call that a host's own coordinator published


class _Work:
    """One call that the agent is working on. Only an open one's answer is published."""

    __slots__ = ("call", "scope", "job", "is_open")

    def __init__(self, call: Call) -> None:
        self.call, self.scope = call, current_scope.get(_NO_SCOPE)
        self.job: Job | None = None
        self.is_open = True

    def withdraw(self) -> None:
        """Stop the work, unless it is done."""
        if self.is_open:
            self.is_open = False
            self.scope.stop(self.job)


class VoterActor(LightActor):
    """Answers START_VOTE and RETRY with its agent's VOTE.

    Any later message about a vote withdraws the work that is still running for it.
    ``deadline`` is the seconds after which its coordinator should stop waiting.
    """

    def __init__(
        self,
        bus: Bus,
        topics: Topics,
        agent: Agent,
        rules: Rules | None = None,
        topic: str | None = None,
    ) -> None:
        super().__init__(bus.dispatcher)
        rules = rules or Rules()
        self.agent = agent
        self.topic = topic or topics.agent(agent.agent_id)
        self.asker, self.deadline = Asker.under(rules, agent)
        self._own_deadline = math.inf
        if self.asker.keeps_time:
            self.deadline, self._own_deadline = math.inf, self.deadline
        self._hears_endings, self._strict = hears_endings(agent), rules.strict
        self._bus, self._coordinator = bus, topics.coordinator
        self._work: dict[str, _Work] = {}

    def on_start(self) -> None:
        self._bus.attach(self.topic, self)

    def on_stop(self) -> None:
        self._bus.detach(self.topic, self)
        while self._work:
            self._work.popitem()[1].withdraw()

    def on_receive(self, message: Any) -> None:
        if self._work and (work := self._work.pop(message.vote_id, None)):
            work.withdraw()
        if not isinstance(message, Call):
            if self._hears_endings and isinstance(message, (Result, Abort)):
                self._pass_on(message)
        elif self.asker.is_instant:
            self._ask_at_once(message)
        else:
            work = self._work[message.vote_id] = _Work(message)
            work.job = work.scope.spawn(self._ask(work))

    def _pass_on(self, ending: Result | Abort) -> None:
        try:
            self.agent.on_ending(ending)
        except Exception as error:  # pylint: disable=broad-exception-caught
            if self._strict:
                current_scope.get(_NO_SCOPE).cancel(error)
            else:
                log_failure(self.agent.on_ending, error)

    def _ask_at_once(self, call: Call) -> None:
        try:
            answer = self.asker.at_once(call)
        except Exception as error:  # pylint: disable=broad-exception-caught
            current_scope.get(_NO_SCOPE).cancel(error)
            return
        if isinstance(answer, Vote):
            self._bus.publish(self._coordinator, answer)
        else:
            work = self._work[call.vote_id] = _Work(call)
            answer.add_done_callback(partial(self._answer_late, work))

    def _answer_late(self, work: _Work, answer: Future[Any]) -> None:
        try:
            vote = self.asker.vote_of(work.call, answer)
        except BaseException as error:  # pylint: disable=broad-exception-caught
            work.scope.cancel(error)
        else:
            self._publish(work, vote)

    async def _ask(self, work: _Work) -> None:
        call = work.call
        try:
            vote = await self.asker.ask(call, self._own_deadline)
        except asyncio.CancelledError:
            # A loop that shuts down cancels every Task. That is no fault of the agent's.
            if work.scope.is_abandoned():
                return
            name, detail = self.agent.agent_id, "its Task was cancelled"
            vote = Vote(call.vote_id, call.round, name, cause="error", detail=detail)
        except GeneratorExit:
            raise
        except BaseException as error:  # pylint: disable=broad-exception-caught
            if not work.is_open:
                raise
            work.scope.cancel(error)
            return
        self._publish(work, vote)

    def _publish(self, work: _Work, vote: Vote) -> None:
        if work.is_open:
            work.is_open, work.job = False, None
            self._bus.publish(self._coordinator, vote)
