"""A bus with faults, on a virtual clock: a timeout costs no real time."""

import heapq
import random
from collections.abc import Callable
from itertools import count
from typing import Any, NamedTuple

from protocol.machine import Send, VoteMachine
from protocol.messages import Call, Message, Vote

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


class Delivery(NamedTuple):
    """One line of a transcript. ``fate`` is delivered, dropped, crashed or deadline."""

    time: float
    to: str
    fate: str
    message: Message


class FaultyBus:
    """Carries one vote's messages between its machine and ``answer``."""

    def __init__(
        self,
        machine: VoteMachine,
        answer: Callable[[str, Call], Vote],
        faults: Faults,
        rng: random.Random,
    ) -> None:
        self._machine, self._answer = machine, answer
        self._faults, self._rng = faults, rng
        self._due: list[tuple[float, int, Callable[..., None], tuple[Any, ...]]] = []
        self._order = count()
        self._crashes = {
            agent_id: rng.randint(1, machine.rules.max_rounds)
            for agent_id in machine.roster.ids
            if faults.crash and rng.random() < faults.crash
        }
        self._now = self.ended_at = 0.0
        self.transcript: list[Delivery] = []

    def run(self) -> None:
        """Deliver messages in order of time until none is left."""
        self._send(self._machine.start())
        while self._due:
            self._now, _, action, arguments = heapq.heappop(self._due)
            action(*arguments)

    def _after(
        self, seconds: float, action: Callable[..., None], *arguments: Any
    ) -> None:
        heapq.heappush(
            self._due, (self._now + seconds, next(self._order), action, arguments)
        )

    def _carry(self, to: str, message: Message) -> None:
        faults, rng = self._faults, self._rng
        if faults.drop and rng.random() < faults.drop:
            self.transcript.append(Delivery(self._now, to, "dropped", message))
            return
        for _ in range(1 + bool(faults.duplicate and rng.random() < faults.duplicate)):
            delay = faults.delay and rng.expovariate(1 / faults.delay)
            self._after(delay, self._deliver, to, message, "delivered")

    def _send(self, send: Send) -> None:
        agent_ids, message = send
        for agent_id in agent_ids:
            self._carry(agent_id, message)
        if isinstance(message, Call):
            self._after(
                self._machine.rules.seconds, self._expire, message.round, agent_ids
            )
        else:
            self.ended_at = self._now

    def _deliver(self, to: str, message: Message, fate: str) -> None:
        number = message.round if isinstance(message, (Call, Vote)) else message.rounds
        if number >= self._crashes.get(to, number + 1):
            fate = "crashed"
        self.transcript.append(Delivery(self._now, to, fate, message))
        if isinstance(message, Vote):
            if send := self._machine.receive(message):
                self._send(send)
        elif isinstance(message, Call) and fate != "crashed":
            self._carry(COORDINATOR, self._answer(to, message))

    def _expire(self, number: int, agent_ids: list[str]) -> None:
        machine = self._machine
        for timeout in machine.overdue(number, agent_ids, machine.rules.seconds):
            self._deliver(COORDINATOR, timeout, "deadline")
