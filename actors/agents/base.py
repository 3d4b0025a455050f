"""The classes that users subclass, and what their answers may hold."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from actors.pacing import Pace
from actors.runtime.threads import call_anywhere
from protocol.arithmetic import Weight, check_seconds, check_weight
from protocol.messages import Call, Ending, StartVote, Usage, Vote
from protocol.roster import check_agent_id


class Ballot(Struct, frozen=True):
    """A choice with the reason for it, and what it took: ``tokens``, or a whole ``usage``."""

    choice: Any
    reason: str = ""
    tokens: int = 0
    usage: Usage | None = None


class Price(NamedTuple):
    """What a million tokens cost."""

    input: float
    output: float

    def of(self, usage: Usage) -> float:
        """Return the cost of these tokens."""
        millionths = usage.input_tokens * self.input + usage.output_tokens * self.output
        return millionths / 1e6


class Agent:
    """A voter. Subclass it and write ``vote`` or ``respond``.

    ``timeout`` replaces the round's deadline for this agent (``math.inf``: none).
    ``cost`` ranks its calls for ``collect="cheapest"``. Both can be class attributes too.
    ``price`` turns the tokens that it reports into money. ``rpm`` and ``tpm`` limit its
    requests and tokens a minute. One agent may be asked in many votes at once.
    """

    timeout: float | None = None
    # Its deadline where neither it nor its panel was given one.
    usual_timeout: float | None = None
    cost: Weight = 1
    price: Price | None = None
    pace: Pace | None = None
    # Names whatever shapes the answers, in place of the signature that is derived.
    signature = ""
    # Whether its answers depend on these parts of a call. A class that overrides
    # ``respond`` or ``choose`` is taken to see both, unless it sets them again.
    sees_data = False
    sees_last_round = False
    # True if respond() enforces ``timeout`` itself, so that nobody else does.
    keeps_time = False
    # True if respond() waits on ``pace`` before each request, so that nobody else does.
    keeps_pace = False
    # The Coordinator that decides for this agent, if it stands for a whole panel.
    inner_panel: Any = None
    # A remote agent's method that, given its last known signature, asks its host for it.
    served_signature: Any = None

    def __init__(  # pylint: disable=too-many-arguments
        self,
        agent_id: str,
        weight: Weight,
        initial_opinion: Any = None,
        *,
        timeout: float | None = None,
        cost: Weight | None = None,
        price: Mapping[str, Weight] | None = None,
        rpm: Weight | None = None,
        tpm: Weight | None = None,
    ) -> None:
        kind = type(self)
        if kind.vote is Agent.vote and kind.respond is Agent.respond:
            raise TypeError(f"{kind.__name__} is abstract: give it vote or respond")
        self.agent_id = check_agent_id(agent_id)
        self.weight = check_weight(weight, f"the weight of agent {agent_id!r}")
        self.initial_opinion = initial_opinion
        if timeout is not None:
            self.timeout = check_seconds(timeout, f"the timeout of agent {agent_id!r}")
        if cost is not None:
            self.cost = check_weight(cost, f"the cost of agent {agent_id!r}")
        if price is not None:
            self.price = _check_price(price, f"the price of agent {agent_id!r}")
        if rpm is not None or tpm is not None:
            self.pace = Pace(rpm, tpm)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.agent_id!r}, {self.weight!r})"

    def vote(self, options: list[Any]) -> Any:
        """Return an option, a ``Ballot``, or None to abstain.

        An ``async def`` runs in its own Task on the caller's loop, a plain ``def`` on
        a thread. If it raises or hangs, this agent alone loses its vote.
        """
        return self._vote_by_responding(options)

    async def respond(self, call: Call) -> Any:
        """Answer as ``vote`` does, knowing the question and the last round.

        An agent that stands in for another may return that one's ``Vote``.
        """
        return await call_anywhere(self.vote, list(call.options))

    def on_ending(self, ending: Ending) -> None:
        """Hear the RESULT or ABORT. Runs on the bus: don't block. An error is logged."""

    def untimed(self) -> "Agent":
        """Return the agent to ask where neither it nor its panel was given a timeout."""
        return self

    async def _vote_by_responding(self, options: list[Any]) -> Any:
        answer = await call_anywhere(self.respond, StartVote("", tuple(options)))
        return _choice(answer)


class RuleAgent(Agent, ABC):
    """An agent that answers at once, so it needs no Task or thread."""

    @abstractmethod
    def choose(self, call: Call) -> Any:
        """Return an option, a ``Ballot`` or None. Runs on the bus: don't block.

        To answer later, return a ``concurrent.futures.Future`` and set its result then.
        """

    # pylint: disable-next=invalid-overridden-method
    async def vote(self, options: list[Any]) -> Any:
        return _choice(self.choose(StartVote("", tuple(options))))

    async def respond(self, call: Call) -> Any:
        if is_inherited(self.vote, RuleAgent.vote):
            return self.choose(call)
        return await super().respond(call)


def is_inherited(method: object, function: object) -> bool:
    """Say whether an agent's bound method is still this function of a base class."""
    return getattr(method, "__func__", None) is function


def _choice(answer: Any) -> Any:
    if isinstance(answer, Vote):
        return answer.vote
    return answer.choice if isinstance(answer, Ballot) else answer


def _check_price(price: Any, name: str) -> Price:
    if not isinstance(price, Mapping) or price.keys() != set(Price._fields):
        raise TypeError(f"{name} must have input and output, each for a million tokens")
    return Price(**{key: float(check_weight(n, name)) for key, n in price.items()})
