"""A simulated vote, once it is over."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any, Literal, NamedTuple

from protocol.machine import VoteMachine
from protocol.messages import Message
from protocol.results import VoteResult

Fate = Literal["delivered", "dropped", "crashed", "deadline"]
Line = tuple[float, str, Fate, Message]  # a Delivery's fields: far cheaper to make


class Delivery(NamedTuple):
    """One line of a transcript."""

    time: float
    to: str
    fate: Fate
    message: Message


class Run:
    """A finished vote, the virtual ``seconds`` that it took, and its ``truth``, if known.

    The ``result`` and the ``transcript`` are built on first use: a sweep needs neither.
    """

    def __init__(
        self, machine: VoteMachine, lines: Iterable[Line], seconds: float, truth: Any
    ) -> None:
        self._machine, self._lines = machine, lines
        self.seconds, self.truth = seconds, truth
        self.status, self.winner = machine.status, machine.winner
        self.consensus = machine.is_consensus()
        self.support = machine.support / machine.roster.total
        self.rounds, self.calls = machine.round, machine.calls

    @cached_property
    def correct(self) -> bool:
        """Whether the winner is the ``truth``. Open answers need only be equal ones."""
        if self.winner is None or self.truth is None:
            return False
        if (form := self._machine.counts[-1].box.form).normalize:
            return form.read(self.winner)[1] == form.read(self.truth)[1]
        return bool(self.winner == self.truth)

    @cached_property
    def result(self) -> VoteResult:
        """What ``run_vote`` would have returned."""
        return self._machine.result()

    @cached_property
    def transcript(self) -> list[Delivery]:
        """Every message, in order of time."""
        return list(map(Delivery._make, self._lines))

    @cached_property
    def weights(self) -> dict[str, float]:
        """The weight that each agent had in this vote."""
        roster = self._machine.roster
        return dict(zip(roster.ids, roster.plain_weights))

    def __getstate__(self) -> dict[str, Any]:
        # The machine holds the user's aggregator and observer, which may not pickle.
        return {n: getattr(self, n) for n in dir(self) if not n.startswith("_")}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Run) and self.__getstate__() == other.__getstate__()

    def __repr__(self) -> str:
        shown = "status", "winner", "truth", "rounds", "seconds"
        return f"Run({', '.join(f'{n}={getattr(self, n)!r}' for n in shown)})"
