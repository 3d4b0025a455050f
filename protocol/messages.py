"""The five messages: START_VOTE, VOTE, RETRY, RESULT and ABORT. All are immutable."""

from collections.abc import Mapping
from typing import Any, Literal, NamedTuple

from msgspec import Struct

from protocol.frozen import FrozenDict

Choice = str | int | float | bool
Cause = Literal["timeout", "error", "invalid", "abstained", "skipped"]
BallotKind = Literal["choice", "number", "ranking", "approval"]
LIST_BALLOTS = ("ranking", "approval")  # those on which a vote is a list of options
AbortReason = Literal["no_quorum", "no_consensus", "cancelled", "error"]


class Argument(NamedTuple):
    """The reason that a supporter gave for one of the tied options."""

    agent_id: str
    vote: Choice
    reason: str


class Call(Struct, frozen=True):
    """A request for a vote: the fields that START_VOTE and RETRY share.

    ``options`` is empty when any answer will do. ``tallies``, ``tied``, ``arguments``
    and ``previous`` (each agent's counted vote) describe the round before this one.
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


class StartVote(Call, frozen=True):
    """START_VOTE opens round 1, which is blind."""


class Retry(Call, frozen=True):
    """RETRY opens a later round. With ``tied`` set it is an argumentation round."""


class Vote(Struct, frozen=True):
    """VOTE is an agent's answer in one round, or the ``cause`` of its having none.

    It carries no weight, because only the roster's counts.
    """

    vote_id: str
    round: int
    agent_id: str
    vote: Any = None
    reason: str = ""
    cause: Cause | None = None
    detail: str = ""
    tokens: int = 0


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
