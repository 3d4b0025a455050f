"""The extension point for deciding a round."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple, Protocol

from protocol.arithmetic import Weight, check_weight
from protocol.messages import BallotKind, Choice
from protocol.results import NoConsensusError
from protocol.roster import Roster


class CountedVote(NamedTuple):
    """One vote as an aggregator sees it."""

    agent_id: str
    vote: Any
    weight: Any


class Votes(Sequence[CountedVote]):
    """A round's counted votes in roster order, with the exact sums behind them.

    ``choices`` has each seat's vote or None; ``sums`` has the units of weight behind
    each distinct vote.
    """

    def __init__(
        self,
        roster: Roster,
        options: Sequence[Choice],
        choices: Sequence[Any],
        sums: Mapping[Any, int],
    ) -> None:
        self.roster, self.options = roster, options
        self.choices, self.sums = choices, sums

    @classmethod
    def of(cls, votes: Sequence[CountedVote]) -> "Votes":
        """Take any list of votes as a roster of its own, with a threshold of a half."""
        if votes.__class__ is cls:
            return votes
        if not any(vote.weight for vote in votes):
            raise NoConsensusError("no vote carries weight")
        roster = Roster({v.agent_id: check_weight(v.weight, "weight") for v in votes})
        choices = [tuple(v.vote) if isinstance(v.vote, list) else v.vote for v in votes]
        sums = dict.fromkeys(choices, 0)
        for choice, units in zip(choices, roster.units, strict=True):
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


class Aggregates(Protocol):
    """All that an aggregator must have."""

    def aggregate(self, votes: Any) -> Any:
        """Return the winner, or raise NoConsensusError."""


class Aggregator:
    """Defaults for the optional parts of an aggregator. Subclassing is optional too."""

    ballot: BallotKind = "choice"
    may_force = True

    def __init_subclass__(cls) -> None:
        # An inherited proof of when to stop says nothing about a new way to decide.
        hooks = (vars(base).keys() & {"aggregate", "shortfall"} for base in cls.__mro__)
        if "shortfall" not in next(filter(None, hooks)):
            setattr(cls, "shortfall", Aggregator.shortfall)

    def aggregate(self, votes: Sequence[CountedVote]) -> Any:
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

    def support(self, tallies: Mapping[Any, int], winner: Any) -> int:
        """Return the units behind ``winner``, given those behind each option."""
        return tallies.get(winner, 0) if isinstance(winner, (str, int, float)) else 0


def untied(leaders: Sequence[Choice]) -> Choice:
    """Return the only leader. A tie is never a decision."""
    if len(leaders) != 1:
        raise NoConsensusError("the leaders are tied", leaders=leaders)
    return leaders[0]


def to_lead_for_sure(roster: Roster, first: int, second: int, unheard: int) -> int:
    """Return the further units that put the leader out of the runner-up's reach."""
    # Each unit that the leader gains is also one that the runner-up cannot.
    return (second + unheard + roster.slack - first) // 2 + 1
