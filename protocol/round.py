"""One round while it is open: who has been asked, and which votes count."""

from typing import Any

from msgspec.structs import replace

from protocol.answers import BallotForm
from protocol.messages import Call, Usage, Vote
from protocol.policy import Policy
from protocol.roster import Roster

_AGENTS_CAUSES = (None, "timeout", "error", "invalid", "refused", "abstained")
_NO_KEY = object()  # stands in when a user's normalize returns None


class Round:
    """Collects one round's votes (rule 5), in the waves that its policy names.

    ``pending`` has the agents that were asked and have not answered; only they can
    vote. ``ballots`` and ``keys`` have each seat's VOTE and what it is tallied under.
    ``absent`` has the seats that answered without a vote, and ``paid`` the VOTEs that
    took tokens.
    """

    def __init__(
        self, roster: Roster, form: BallotForm, call: Call, policy: Policy
    ) -> None:
        self.roster, self.form, self.call, self.policy = roster, form, call, policy
        self.pending: dict[str, int] = {}
        self.ballots: list[Vote | None] = [None] * len(roster.ids)
        self.keys: list[Any] = [None] * len(roster.ids)
        self.sums: dict[Any, int] = {}
        self.absent: dict[int, Vote] = {}
        self.paid: list[Vote] = []

    def ask(self) -> bool:
        """Put the next wave of agents in ``pending``. False means the round is over."""
        ids, wave = self.roster.ids, self.policy.next_wave()
        self.pending = {ids[seat]: seat for seat in wave} if wave else {}
        return bool(self.pending)

    def accept(self, vote: Vote) -> Vote | None:
        """Count ``vote`` if it is due, and return it as it was counted."""
        seat = self.pending.pop(vote.agent_id, None)
        if seat is None:
            return None
        key = vote.vote
        is_plain = key.__class__ is vote.reason.__class__ is str and vote.cause is None
        is_free = vote.tokens.__class__ is int and not vote.tokens and not vote.usage
        if not (is_plain and is_free and key in self.form.labels):
            vote, key = check_vote(vote, self.form)
            if vote.tokens or vote.usage:
                self.paid.append(vote)
        self.ballots[seat] = vote
        if key is None:
            self.absent[seat] = vote
        else:
            self.keys[seat] = key
            self.sums[key] = self.sums.get(key, 0) + self.roster.units[seat]
        if self.policy.hear(seat, vote, key):
            self.pending.clear()
        return vote

    def skipped(self) -> list[int]:
        """Return the seats that were not heard."""
        return [seat for seat, ballot in enumerate(self.ballots) if ballot is None]


def check_vote(vote: Vote, form: BallotForm) -> tuple[Vote, Any]:
    """Return a VOTE that holds only plain values, and its key if it counts."""
    is_count = vote.tokens.__class__ is int and vote.tokens > 0
    blank = Vote(
        vote_id=vote.vote_id,
        round=vote.round,
        agent_id=vote.agent_id,
        tokens=vote.tokens if is_count else 0,
        usage=vote.usage if isinstance(vote.usage, Usage) else None,
        signature=vote.signature,
    )
    try:
        if not (isinstance(vote.reason, str) and isinstance(vote.detail, str)):
            raise TypeError("a reason must be text")
        if vote.cause not in _AGENTS_CAUSES:
            raise ValueError(f"{vote.cause!r} is not a cause that an agent can give")
        if vote.cause is None and vote.vote is not None:
            answer, key = form.read(vote.vote)
            if answer != ():
                counted = replace(blank, vote=answer, reason=vote.reason)
                return counted, _NO_KEY if key is None else key
    except Exception as error:  # pylint: disable=broad-exception-caught
        # The answer is the agent's own object, and may fail in any way.
        return replace(blank, cause="invalid", detail=str(error)), None
    missing = replace(
        blank,
        cause=vote.cause or "abstained",
        detail=vote.detail or vote.reason,
        reply=vote.reply if isinstance(vote.reply, str) else "",
        down=vote.down is True,
    )
    return missing, None
