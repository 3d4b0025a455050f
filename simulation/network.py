"""The wires of a simulated vote: they delay, drop and repeat messages, and note each."""

import random
from collections.abc import Callable, Iterable
from typing import NamedTuple

from protocol.messages import Call, Message, Vote
from simulation.clock import Clock
from simulation.run import Line

COORDINATOR = "coordinator"


class Faults(NamedTuple):
    """The mean delay in seconds, and the chances of a drop, a duplicate and a crash.

    Delays, drops and duplicates befall each message. A crash befalls an agent, in a
    round chosen at random, and lasts.
    """

    delay: float = 0
    drop: float = 0
    duplicate: float = 0
    crash: float = 0


class Network:
    """Carries one vote's messages."""

    def __init__(self, faults: Faults, rng: random.Random) -> None:
        self.faults, self._rng = faults, rng
        self.clock = Clock()
        self.lines: list[Line] = []
        self.in_flight = 0
        self._crashes: dict[str, int] = {}

    def plan_crashes(self, agent_ids: Iterable[str], max_rounds: int) -> None:
        """Choose which agents fall silent, and from which round on."""
        for agent_id in agent_ids if self.faults.crash else ():
            if self._rng.random() < self.faults.crash:
                self._crashes[agent_id] = self._rng.randint(1, max_rounds)

    def carry(self, to: str, message: Message, arrive: Callable[..., None]) -> None:
        """Call ``arrive(to, message)`` as each copy of the message does."""
        faults, rng, now = self.faults, self._rng, self.clock.now
        if faults.drop and rng.random() < faults.drop:
            self.lines.append((now, to, "dropped", message))
            return
        for _ in range(1 + bool(faults.duplicate and rng.random() < faults.duplicate)):
            delay = faults.delay and rng.expovariate(1 / faults.delay)
            self.in_flight += 1
            self.clock.at(now + delay, self._land, to, message, arrive)

    def _land(self, to: str, message: Message, arrive: Callable[..., None]) -> None:
        self.in_flight -= 1
        if to in self._crashes and not isinstance(message, Vote):
            number = message.round if isinstance(message, Call) else message.rounds
            if number >= self._crashes[to]:
                self.lines.append((self.clock.now, to, "crashed", message))
                return
        self.lines.append((self.clock.now, to, "delivered", message))
        arrive(to, message)
