"""The five messages: START_VOTE, VOTE, RETRY, RESULT and ABORT. All are immutable."""

from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from protocol.frozen import FrozenDict

Choice = str | int | float | bool
Cause = Literal["timeout", "error", "invalid", "refused", "abstained", "skipped"]
MAY_PASS = ("timeout", "error")  # the causes after which asking again may help
Scale = tuple[float, float]  # the lowest and the highest number that counts
BallotKind = Literal["choice", "number", "ranking", "approval"]
LIST_BALLOTS = ("ranking", "approval")  # those on which a vote is a list of options
AbortReason = Literal["no_quorum", "no_consensus", "cancelled", "error"]


class Argument(NamedTuple):
    """The reason that a supporter gave for one of the tied options."""

    agent_id: str
    vote: Choice
    reason: str


class Call(Struct, frozen=True, dict=True):  # the dict holds argument_counts
    """A request for a vote: the fields that START_VOTE and RETRY share.

    ``options`` is empty when any answer will do. ``tallies``, ``tied``, ``arguments``
    and ``previous`` (each agent's counted vote) describe the round before this one.
    ``data`` is the caller's own. ``may_cancel`` says that the round may close without
    waiting for this answer. ``unread`` is this agent's own earlier reply to the call,
    which it failed to make into a vote; it need not be bought again.
    """

    vote_id: str
    options: tuple[Choice, ...] = ()
    question: str = ""
    ballot: BallotKind = "choice"
    round: int = 1
    tallies: Mapping[Choice, float] = FrozenDict()
    tied: tuple[Choice, ...] = ()
    arguments: tuple[Argument, ...] = ()
    previous: Mapping[str, Any] = FrozenDict()
    data: Mapping[str, Any] = FrozenDict()
    scale: Scale | None = None
    may_cancel: bool = False
    unread: str = ""

    @cached_property
    def argument_counts(self) -> Mapping[Choice, int]:
        """How many ``arguments`` each tied option has, counted once for all agents."""
        return FrozenDict(Counter(argument.vote for argument in self.arguments))


class StartVote(Call, frozen=True):
    """START_VOTE opens round 1, which is blind."""


class Retry(Call, frozen=True):
    """RETRY opens a later round. With ``tied`` set it is an argumentation round."""


class Usage(Struct, frozen=True):
    """What the requests behind one answer took. ``cost`` is None without a price."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    calls: int = 1

    @property
    def tokens(self) -> int:
        """Input and output together."""
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost, other.cost) if cost is not None]
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost=sum(costs) if costs else None,
            calls=self.calls + other.calls,
        )


class Vote(Struct, frozen=True):
    """VOTE is an agent's answer in one round, or the ``cause`` of its having none.

    It carries no weight, because only the roster's counts. ``reply`` is a whole reply
    in which no vote could be read. ``down`` marks an error that every call would meet.
    ``signature`` is that of the agent that answered, if a host in another process says.
    """

    vote_id: str
    round: int
    agent_id: str
    vote: Any = None
    reason: str = ""
    cause: Cause | None = None
    detail: str = ""
    tokens: int = 0
    usage: Usage | None = None
    reply: str = ""
    down: bool = False
    signature: str = ""


class Result(Struct, frozen=True):
    """RESULT ends a vote that has a winner."""

    vote_id: str
    winner: Choice
    status: Literal["decided", "forced"]
    rounds: int


class Abort(Struct, frozen=True):
    """ABORT ends a vote that has no winner."""

    vote_id: str
    reason: AbortReason
    rounds: int


Ending = Result | Abort
Message = Call | Vote | Result | Abort

MESSAGE_TYPES: dict[type[Message], str] = {
    StartVote: "START_VOTE",
    Vote: "VOTE",
    Retry: "RETRY",
    Result: "RESULT",
    Abort: "ABORT",
}
