"""The extension point for deciding a round."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from protocol.arithmetic import Weight, check_weight
from protocol.equality import to_number
from protocol.messages import BallotKind, Choice
from protocol.results import NoConsensusError
from protocol.roster import Roster


class CountedVote(NamedTuple):
    """One vote as an aggregator sees it."""

    agent_id: str
    vote: Any
    weight: Any


def as_counted(votes: Sequence[Any]) -> list[CountedVote]:
    """Return votes, or plain answers that weigh 1 each, as counted votes."""
    return [
        (
            CountedVote(vote.agent_id, vote.vote, vote.weight)
            if hasattr(vote, "vote")
            else CountedVote(str(seat), vote, 1)
        )
        for seat, vote in enumerate(votes)
    ]


class Votes(Sequence[CountedVote]):
    """A round's counted votes in roster order, with the exact sums behind them.

    ``choices`` has each seat's vote or None; ``sums`` has the units of weight behind
    each distinct vote. ``weighed_by`` is the aggregator whose ``weigh`` made the roster.
    """

    def __init__(
        self,
        roster: Roster,
        options: Sequence[Choice],
        choices: Sequence[Any],
        sums: Mapping[Any, int],
        weighed_by: object = None,
    ) -> None:
        self.roster, self.options, self.weighed_by = roster, options, weighed_by
        self.choices, self.sums = choices, sums

    @classmethod
    def of(cls, votes: Sequence[Any], kind: BallotKind = "choice") -> "Votes":
        """Take any list of votes as a roster of its own, with a threshold of a half."""
        if votes.__class__ is cls:
            return votes
        counted = as_counted(votes)
        if not any(vote.weight for vote in counted if vote.vote is not None):
            raise NoConsensusError("no vote carries weight")
        roster = Roster({v.agent_id: check_weight(v.weight, "weight") for v in counted})
        choices = [_as_tallied(vote.vote, kind) for vote in counted]
        sums: Counter[Any] = Counter()
        for choice, units in zip(choices, roster.units, strict=True):
            if choice is not None:
                sums[choice] += units
        named = (o for c in sums for o in (c if isinstance(c, tuple) else (c,)))
        return cls(roster, list(dict.fromkeys(named)), choices, sums)

    def sole_leader(self, scores: Mapping[Choice, int]) -> Choice:
        """Return the one option with the top score."""
        return untied(self.roster.leaders(scores))

    @cached_property
    def _counted(self) -> list[CountedVote]:
        seats = zip(self.roster.ids, self.choices, self.roster.weights)
        return [
            CountedVote(name, list(vote) if isinstance(vote, tuple) else vote, weight)
            for name, vote, weight in seats
            if vote is not None
        ]

    def __getitem__(self, index: Any) -> Any:
        return self._counted[index]

    def __iter__(self) -> Iterator[CountedVote]:
        return iter(self._counted)

    def __len__(self) -> int:
        return len(self._counted)


def _as_tallied(answer: Any, kind: BallotKind) -> Any:
    if isinstance(answer, (list, tuple, Set)):
        return tuple(answer)
    if answer is None or kind == "choice":
        return answer
    return to_number(answer) if kind == "number" else (answer,)


class Aggregates(Protocol):
    """All that an aggregator must have."""

    def aggregate(self, votes: Any) -> Any:
        """Return the winner, or raise NoConsensusError."""


class Aggregator:
    """Defaults for the optional parts of an aggregator. Subclassing is optional too.

    ``shortfall`` and ``is_settled`` are proofs about one way of deciding, so a class
    that overrides ``aggregate`` does not get the use of those that it inherits.
    """

    ballot: BallotKind = "choice"
    # A result whose confidence is below this needs a person's review.
    cutoff: float | None = None

    def aggregate(self, votes: Sequence[Any]) -> Any:
        """Return the winner, or raise NoConsensusError. Runs on the bus: don't block."""
        raise NotImplementedError

    def weigh(self, weights: Mapping[str, Weight]) -> Mapping[str, Weight]:
        """Return the weights that count in place of the agents' own."""
        return weights

    def shortfall(self, roster: Roster, first: int, second: int, unheard: int) -> int:
        """Return how many more units would make the leader safe, whatever else comes.

        The round closes early at 0 or less. More than ``unheard`` hears everyone.
        """
        del roster, first, second
        return unheard + 1

    def is_settled(self, votes: Votes, seats: Sequence[int]) -> bool:
        """Say whether ``aggregate`` would end the same way, whatever these seats said.

        They are seats without a vote. Unless this is proved, their failure makes the
        result provisional.
        """
        del votes, seats
        return False

    # pylint: disable-next=useless-return
    def confidence(self, votes: Votes, winner: Any) -> float | None:
        """Return the chance that ``winner`` is right, if that is known."""
        del votes, winner
        return None

    def support(self, tallies: Mapping[Any, int], winner: Any) -> int:
        """Return the units behind ``winner``, given those behind each option."""
        return tallies.get(winner, 0)


def untied(leaders: Sequence[Choice]) -> Choice:
    """Return the only leader. A tie is never a decision."""
    if len(leaders) != 1:
        raise NoConsensusError("the leaders are tied", leaders=leaders)
    return leaders[0]


def to_lead_for_sure(roster: Roster, first: int, second: int, unheard: int) -> int:
    """Return the further units that put the leader out of the runner-up's reach."""
    # Each unit that the leader gains is also one that the runner-up cannot.
    return (second + unheard + roster.slack - first) // 2 + 1


def is_written_for(owner: object, claim: str, method: str) -> bool:
    """Say whether the attribute ``claim`` was written for the ``method`` now in use.

    It was not if it is inherited, and the method has been overridden since.
    """
    for holder in (owner, *type(owner).__mro__):
        names = getattr(holder, "__dict__", ())
        if claim in names or method in names:
            return claim in names
    return False
