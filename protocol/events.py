"""What an observer sees of a vote, in the order that it happens."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from protocol.messages import Argument, Cause, Choice
from protocol.results import VoteResult


class RoundOpened(Struct, frozen=True):
    """A round began. ``tied`` and ``arguments`` are set in an argumentation round."""

    vote_id: str
    round: int
    tied: tuple[Choice, ...]
    arguments: tuple[Argument, ...]


class VoteCast(Struct, frozen=True):
    """An agent's vote was counted."""

    vote_id: str
    round: int
    agent_id: str
    vote: Any
    weight: float
    reason: str
    tokens: int


class AgentMissing(Struct, frozen=True):
    """An agent has no counted vote in this round."""

    vote_id: str
    round: int
    agent_id: str
    cause: Cause
    detail: str
    tokens: int


class RoundClosed(Struct, frozen=True):
    """A round was counted. ``quorum`` says whether enough weight took part."""

    vote_id: str
    round: int
    tallies: Mapping[Choice, float]
    total_weight: float
    tied: tuple[Choice, ...]
    quorum: bool


class VoteEnded(Struct, frozen=True):
    """The last event of every vote."""

    vote_id: str
    result: VoteResult


Event = RoundOpened | VoteCast | AgentMissing | RoundClosed | VoteEnded
Observer = Callable[[Event], object]
