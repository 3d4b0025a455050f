"""Keeping a batch's new spending under a cap, calls in flight included."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from actors.agents.base import Agent, RuleAgent
from consensus.judging.forecast import guess_usage
from consensus.judging.panel import Notify
from protocol.arithmetic import check_weight
from protocol.messages import MAY_PASS, Call, Vote

# Cheap calls finish first, so those in flight may cost several times any seen so far.
_MARGIN = 3


class Reservation(NamedTuple):
    """A call in flight, and what its judge guessed that it would cost."""

    agent_id: str
    guess: float


@dataclass(slots=True)
class _Account:
    """One judge's calls in flight, and what its answered ones cost beside the guesses."""

    in_flight: int = 0
    guessed_in_flight: float = 0
    answered: int = 0
    guessed: float = 0
    cost: float = 0
    dearest: float = 0

    def expect(self, guess: float) -> float:
        """Correct a guess by how the earlier ones turned out."""
        if not self.answered:
            return guess
        if guess and self.guessed:
            return guess * self.cost / self.guessed
        return self.cost / self.answered

    def at_risk(self) -> float:
        """Return a high estimate of what the calls in flight will cost."""
        if not self.in_flight:
            return 0
        return max(self.expect(self.guessed_in_flight), self.in_flight * self.dearest)


class Budget:
    """Lets calls through in turn while they fit. Near the cap they go one at a time.

    A model may think for ten times the tokens that were guessed. So a judge never has more
    calls in flight than it has answered, and only one judge at a time is on its first.
    """

    def __init__(self, cap: float, agents: Sequence[Agent], notify: Notify) -> None:
        self.cap = float(check_weight(cap, "max_cost"))
        if unpriced := list(_unpriced_models(agents)):
            raise ValueError(
                f"a cap on cost needs a price for {', '.join(unpriced)}; "
                "add price = { input = ..., output = ... }, with 0 if it is free"
            )
        own = [a for a in agents if not (a.price or a.inner_panel)]
        if unseen := [a.agent_id for a in own if not isinstance(a, RuleAgent)]:
            notify(
                f"the cap counts only the cost that these report: {', '.join(unseen)}"
            )
        self._spent = 0.0
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._turn, self._released = asyncio.Lock(), asyncio.Event()

    async def reserve(self, agent: Agent, call: Call) -> Reservation | None:
        """Wait until a call may be made. None means that it would pass the cap."""
        account, usage = self._accounts[agent.agent_id], guess_usage(agent, call)
        guess = (usage and usage.cost) or 0.0
        async with self._turn:
            while self._must_wait(account, guess):
                self._released.clear()
                await self._released.wait()
            if self._spent + account.expect(guess) > self.cap:
                return None
            account.in_flight += 1
            account.guessed_in_flight += guess
        return Reservation(agent.agent_id, guess)

    def release(self, reservation: Reservation, vote: Vote | None) -> None:
        """Charge for a call that has ended. Without a vote, it was cancelled."""
        account, guess = self._accounts[reservation.agent_id], reservation.guess
        if not vote:
            cost = account.expect(guess)
        elif vote.cause in (*MAY_PASS, "refused"):
            cost = _reported_cost(vote)
        else:
            cost = _reported_cost(vote) or guess  # tokens are billed, reported or not
            account.answered += 1
            account.guessed += guess
            account.cost += cost
            account.dearest = max(account.dearest, cost)
        self._spent += cost
        account.in_flight -= 1
        account.guessed_in_flight -= guess
        self._released.set()

    def _must_wait(self, account: _Account, guess: float) -> bool:
        busy = [each for each in self._accounts.values() if each.in_flight]
        if not busy:
            return False
        if not account.answered and not all(each.answered for each in busy):
            return True
        at_risk = sum(each.at_risk() for each in busy)
        at_risk += max(account.expect(guess), account.dearest)
        is_full = account.in_flight >= max(account.answered, 1)
        return is_full or self._spent + _MARGIN * at_risk > self.cap


def _reported_cost(vote: Vote) -> float:
    return (vote.usage and vote.usage.cost) or 0.0


def _unpriced_models(agents: Iterable[Agent]) -> Iterator[str]:
    for agent in agents:
        if agent.price:
            continue
        if agent.inner_panel:
            yield from _unpriced_models(agent.inner_panel.agents)
        elif hasattr(agent, "estimate") or agent.served_signature:
            yield agent.agent_id
