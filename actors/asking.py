"""The one way that an agent is asked: by its actor, a NATS host, a batch or a simulation."""

import asyncio
import inspect
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from functools import cached_property, partial
from typing import Any, Literal

from msgspec.structs import replace

from actors.agents.base import Agent, Ballot, RuleAgent, is_inherited
from actors.failures import NoVote, Outage, describe
from actors.pacing import estimate_tokens
from actors.runtime.threads import call_anywhere
from protocol.aggregators.base import is_written_for
from protocol.messages import Call, Usage, Vote
from protocol.rules import DefaultTimeout, Rules


class Asker:
    """Turns whatever an agent returns or raises into its VOTE.

    Only these get through: a cancel of the asking Task, what is no ``Exception`` (Ctrl-C,
    ``SystemExit``, pytest's outcomes), and under ``strict`` any error but a ``NoVote``.
    """

    def __init__(self, agent: Agent, strict: bool = False) -> None:
        self.agent, self._agent_id, self._strict = agent, agent.agent_id, strict
        self.is_instant = _only_chooses(agent) and not agent.pace

    @cached_property
    def _respond(self) -> Callable[[Call], Awaitable[Any]]:
        return _responder(self.agent)

    @classmethod
    def under(cls, rules: Rules, agent: Agent) -> tuple["Asker", float]:
        """Return the asker for a seat on a panel, and the seconds that it has to answer."""
        usual = rules.seconds
        if agent.timeout is None and isinstance(rules.timeout, DefaultTimeout):
            agent, usual = agent.untimed(), agent.usual_timeout or usual
        return cls(agent, rules.strict), agent.timeout or usual

    @property
    def keeps_time(self) -> bool:
        """Whether the deadline is ``ask``'s to keep, since it starts after a wait."""
        return bool(self.agent.keeps_time or self.agent.pace)

    def at_once(self, call: Call) -> Vote | Future[Any]:
        """Ask an agent that ``is_instant``. Give its Future, once done, to ``vote_of``."""
        try:
            answer = self.agent.choose(call)  # type: ignore[attr-defined]
        except (Exception, asyncio.CancelledError) as error:  # pylint: disable=W0718
            return self._failed(call, error)
        if answer.__class__ is str:  # as nearly every answer is
            return Vote(call.vote_id, call.round, self._agent_id, vote=answer)
        return answer if isinstance(answer, Future) else self._answered(call, answer)

    def vote_of(self, call: Call, answer: Future[Any]) -> Vote:
        """Return the VOTE for a Future that is done."""
        try:
            return self._answered(call, answer.result())
        except Exception as error:  # pylint: disable=broad-exception-caught
            return self._failed(call, error)

    async def ask(self, call: Call, timeout: float = math.inf) -> Vote:
        """Ask any agent. ``timeout`` starts once its ``pace`` has let the call through."""
        if pace := None if self.agent.keeps_pace else self.agent.pace:
            expected = estimate_tokens(call.question)
            await pace.wait(expected)
        try:
            if timeout == math.inf or self.agent.keeps_time:
                answer = await self._respond(call)
            else:
                answer = await self._respond_within(call, timeout)
            vote = self._answered(call, answer)
        except Exception as error:  # pylint: disable=broad-exception-caught
            vote = self._failed(call, error)
        except asyncio.CancelledError as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            vote = self._failed(call, error)  # of something that the agent awaited
        if pace:
            pace.spend(vote.tokens - expected)
        return vote

    async def _respond_within(self, call: Call, seconds: float) -> Any:
        deadline = asyncio.timeout(seconds)
        try:
            async with deadline:
                return await self._respond(call)
        except TimeoutError:
            if not deadline.expired():
                raise
        raise NoVote("timeout", f"no answer in {seconds:g} s")

    def _answered(self, call: Call, answer: Any) -> Vote:
        if answer.__class__ is str or not isinstance(answer, (Ballot, Vote)):
            return Vote(call.vote_id, call.round, self._agent_id, vote=answer)
        usage = priced(answer.usage, self.agent)
        if isinstance(answer, Vote):
            return replace(
                answer,
                vote_id=call.vote_id,
                round=call.round,
                agent_id=self._agent_id,
                usage=usage,
            )
        return Vote(
            vote_id=call.vote_id,
            round=call.round,
            agent_id=self._agent_id,
            vote=answer.choice,
            reason=answer.reason or "",
            tokens=answer.tokens or (usage.tokens if usage else 0),
            usage=usage,
        )

    def _failed(self, call: Call, error: BaseException) -> Vote:
        if not isinstance(error, NoVote):
            if self._strict:
                raise error
            error = NoVote("error", describe(error))
        usage = priced(error.usage, self.agent)
        return Vote(
            vote_id=call.vote_id,
            round=call.round,
            agent_id=self._agent_id,
            cause=error.cause,
            detail=describe(error),
            tokens=error.tokens or (usage.tokens if usage else 0),
            usage=usage,
            reply=error.reply,
            down=isinstance(error, Outage),
        )


def priced(usage: Usage | None, agent: Agent) -> Usage | None:
    """Return ``usage`` with its cost at the agent's price, if it has one."""
    if not isinstance(usage, Usage):
        return None
    return replace(usage, cost=agent.price.of(usage)) if agent.price else usage


def sees(agent: Agent, flag: Literal["sees_data", "sees_last_round"]) -> bool:
    """Say whether the agent's answers may depend on this part of a call."""
    method = "choose" if _only_chooses(agent) else "respond"
    return getattr(agent, flag) or not is_written_for(agent, flag, method)


def hears_endings(agent: Agent) -> bool:
    """Say whether the agent has an ``on_ending`` of its own."""
    return not is_inherited(agent.on_ending, Agent.on_ending)


def _only_chooses(agent: Agent) -> bool:
    keeps_respond = is_inherited(agent.respond, RuleAgent.respond)
    return keeps_respond and is_inherited(agent.vote, RuleAgent.vote)


def _responder(agent: Agent) -> Callable[[Call], Awaitable[Any]]:
    """Return the shortest way to await this agent's answer to a call."""
    respond, vote = agent.respond, agent.vote
    if _only_chooses(agent):
        return partial(_await_choice, respond)
    if is_inherited(respond, Agent.respond) and inspect.iscoroutinefunction(vote):
        return lambda call: vote(list(call.options))
    if inspect.iscoroutinefunction(respond):
        return respond
    return partial(call_anywhere, respond)


async def _await_choice(respond: Callable[[Call], Awaitable[Any]], call: Call) -> Any:
    answer = await respond(call)
    if isinstance(answer, Future):
        # Shielded, since whoever sets a cancelled Future's result gets an error.
        return await asyncio.shield(asyncio.wrap_future(answer))
    return answer
