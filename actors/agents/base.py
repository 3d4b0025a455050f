"""The classes that users subclass, and how their answers become VOTE messages."""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from msgspec.structs import replace

from actors.failures import NoVote, describe
from actors.runtime.threads import call_anywhere
from protocol.arithmetic import Weight, check_seconds, check_weight
from protocol.messages import Call, Ending, StartVote, Vote
from protocol.roster import check_agent_id

# vote() may be sync or async, which pylint takes for a mistake.
# pylint: disable=invalid-overridden-method


@dataclass(frozen=True, slots=True)
class Ballot:
    """A choice with the reason for it, and the tokens that it took."""

    choice: Any
    reason: str = ""
    tokens: int = 0


class Agent(ABC):
    """A voter. Subclass it and write ``vote``.

    ``timeout`` replaces the round's deadline for this agent (``math.inf``: none).
    ``cost`` is the price of one call, for ``collect="cheapest"``. Both can be class
    attributes too. One agent may be asked in many votes at once.
    """

    timeout: float | None = None
    cost: Weight = 1
    # Names whatever shapes the answers; a journal refuses answers given under another.
    signature = ""
    # True if respond() enforces ``timeout`` itself, so the coordinator does not.
    keeps_time = False
    # The Coordinator that decides for this agent, if it stands for a whole panel.
    inner_panel: Any = None

    def __init__(
        self,
        agent_id: str,
        weight: Weight,
        initial_opinion: Any = None,
        *,
        timeout: float | None = None,
        cost: Weight | None = None,
    ) -> None:
        self.agent_id = check_agent_id(agent_id)
        self.weight = check_weight(weight, f"the weight of agent {agent_id!r}")
        self.initial_opinion = initial_opinion
        if timeout is not None:
            self.timeout = check_seconds(timeout, f"the timeout of agent {agent_id!r}")
        if cost is not None:
            self.cost = check_weight(cost, f"the cost of agent {agent_id!r}")

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.agent_id!r}, {self.weight!r})"

    @abstractmethod
    def vote(self, options: list[Any]) -> Any:
        """Return an option, a ``Ballot``, or None to abstain.

        An ``async def`` runs in its own Task on the caller's loop, a plain ``def`` on
        a thread. If it raises or hangs, this agent alone loses its vote.
        """

    async def respond(self, call: Call) -> Any:
        """Answer as ``vote`` does, knowing the question and the last round."""
        return await call_anywhere(self.vote, list(call.options))

    def on_ending(self, ending: Ending) -> None:
        """Hear the RESULT or ABORT. Runs on the bus: don't block. An error is logged."""


class Responder(Agent):
    """An agent whose logic is all in ``respond``."""

    @abstractmethod
    async def respond(self, call: Call) -> Any:
        """Return an option, a ``Ballot`` or None."""

    async def vote(self, options: list[Any]) -> Any:
        return _choice(await self.respond(StartVote("", tuple(options))))


class RuleAgent(Agent):
    """An agent that answers at once, so it needs no Task, thread or deadline."""

    @abstractmethod
    def choose(self, call: Call) -> Any:
        """Return an option, a ``Ballot`` or None. Runs on the bus: don't block."""

    async def vote(self, options: list[Any]) -> Any:
        return _choice(self.choose(StartVote("", tuple(options))))

    async def respond(self, call: Call) -> Any:
        if _is(self.vote, RuleAgent.vote):
            return self.choose(call)
        return await super().respond(call)


def _choice(answer: Any) -> Any:
    return answer.choice if isinstance(answer, Ballot) else answer


def _is(method: object, function: object) -> bool:
    return getattr(method, "__func__", None) is function


def instant_entry(agent: Agent) -> Callable[[Call], Any] | None:
    """Return ``choose`` if that is all there is to asking this agent."""
    if isinstance(agent, RuleAgent):
        if _is(agent.respond, RuleAgent.respond) and _is(agent.vote, RuleAgent.vote):
            return agent.choose
    return None


def async_entry(agent: Agent) -> Callable[[Call], Awaitable[Any]]:
    """Return the shortest way to await this agent's answer to a call."""
    respond, vote = agent.respond, agent.vote
    if _is(respond, Agent.respond) and inspect.iscoroutinefunction(vote):
        return lambda call: vote(list(call.options))
    if inspect.iscoroutinefunction(respond):
        return respond
    return partial(call_anywhere, respond)


def hears_endings(agent: Agent) -> bool:
    """Say whether the agent has an ``on_ending`` of its own."""
    return not _is(agent.on_ending, Agent.on_ending)


def to_vote(call: Call, agent_id: str, answer: Any) -> Vote:
    """Return the VOTE for what an agent returned."""
    reason, tokens = "", 0
    if answer.__class__ is not str and isinstance(answer, Ballot):
        answer, reason, tokens = answer.choice, answer.reason or "", answer.tokens
    return Vote(call.vote_id, call.round, agent_id, answer, reason, tokens=tokens)


def failed_vote(call: Call, agent_id: str, error: BaseException) -> Vote:
    """Return the VOTE for what an agent raised."""
    vote = Vote(call.vote_id, call.round, agent_id, None, "", "error", describe(error))
    if isinstance(error, NoVote):
        return replace(vote, cause=error.cause, tokens=error.tokens)
    return vote
