"""The plain, JSON-ready shape of a vote's result."""

from collections.abc import Iterable
from typing import Any, Literal, NotRequired, TypedDict

from protocol.messages import MAY_PASS, AbortReason, Cause, Choice

Status = Literal["decided", "forced", "aborted"]


class SpendingRecord(TypedDict, total=False):
    """What an answer took, as far as that is known."""

    tokens: int
    input_tokens: int
    output_tokens: int
    cost: float


class VoteRecord(SpendingRecord):
    """One counted vote."""

    agent_id: str
    vote: Any
    weight: float
    reason: NotRequired[str]


class MissingRecord(SpendingRecord):
    """One agent without a counted vote."""

    agent_id: str
    cause: Cause
    detail: str
    reply: NotRequired[str]
    down: NotRequired[bool]


class RoundRecord(TypedDict):
    """One round. Tallies are heaviest first; agents are in roster order."""

    round: int
    tallies: dict[Choice, float]
    tied: list[Choice]
    votes: list[VoteRecord]
    missing: list[MissingRecord]


class VoteResult(TypedDict):
    """How a vote ended, and every round that led there."""

    vote_id: str
    status: Status
    winner: Any
    consensus: bool
    support: float
    rounds: int
    tie_broken: bool
    provisional: bool
    confidence: float | None
    review: bool
    reason: AbortReason | None
    detail: str
    total_weight: float
    tallies: dict[Choice, float]
    tokens: int
    cost: float | None
    history: list[RoundRecord]


class NoConsensusError(Exception):
    """There is no decision.

    An aggregator raises it to send a vote to its next round, and may name the
    ``leaders`` to argue over or force. If it names none, nothing is forced.
    A workflow raises it with the aborted ``result``.
    """

    def __init__(
        self,
        message: str = "no consensus",
        *,
        leaders: Iterable[Choice] = (),
        result: VoteResult | None = None,
    ) -> None:
        super().__init__(message)
        self.leaders = tuple(leaders)
        self.result = result


def explain(result: VoteResult) -> str:
    """Say why the vote ended as it did, and whether a failure leaves that in doubt."""
    if not result["provisional"]:
        return _explain_ending(result)
    failed = dict.fromkeys(
        missing["agent_id"]
        for record in result["history"]
        for missing in record["missing"]
        if missing["cause"] in MAY_PASS
    )
    names = ", ".join(list(failed)[:5]) + " and others" * (len(failed) > 5)
    doubt = f"This is provisional: {names} failed, and could have changed it."
    return f"{_explain_ending(result)} {doubt}"


def _explain_ending(result: VoteResult) -> str:
    rounds, winner = result["rounds"], result["winner"]
    share = f"{result['support'] * 100:.4g}% of the weight"
    if result["consensus"]:
        return f"{winner} won by consensus in round {rounds}, with {share}."
    if result["status"] == "decided":
        return f"{winner} won under the panel's rule in round {rounds}, with {share}."
    if result["tie_broken"]:
        tied = " and ".join(map(str, result["history"][-1]["tied"]))
        return (
            f"{winner} was forced after round {rounds}: {tied} tied, and a tie goes to "
            "the heaviest supporter, then to the option that comes first."
        )
    if result["status"] == "forced":
        return f"{winner} was forced as the leader after round {rounds}, with {share}."
    why = {
        "no_quorum": "too little weight took part",
        "no_consensus": result["detail"] or "no option met the panel's rule",
        "cancelled": "the vote was cancelled",
    }.get(result["reason"] or "", "the vote failed")
    return f"No decision after round {rounds}: {why}{_first_failure(result)}."


def _first_failure(result: VoteResult) -> str:
    for missing in result["history"][-1]["missing"]:
        if missing["detail"]:
            return f" ({missing['agent_id']}: {missing['detail']})"
    return ""
