"""Keeping a batch's new spending under a cap, calls in flight included."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from actors.agents.base import Agent, RuleAgent
from consensus.judging.forecast import guess_usage
from consensus.judging.jury import Notify
from protocol.arithmetic import check_weight
from protocol.messages import MAY_PASS, Call, Vote

_MARGIN = 2  # calls in flight may cost this many times what was expected


@dataclass(slots=True)
class _Account:
    """What one judge's calls have cost, beside what was guessed for them."""

    in_flight: int = 0
    finished: int = 0
    guessed: float = 0
    cost: float = 0
    dearest: float = 0

    def expect(self, guess: float) -> float:
        """Correct a guess by how the earlier ones turned out."""
        if not self.finished:
            return guess
        if guess and self.guessed:
            return guess * self.cost / self.guessed
        return self.cost / self.finished


class Reservation(NamedTuple):
    """Money that is held back for a call in flight."""

    agent_id: str
    guess: float
    held: float


class Budget:
    """Lets calls through in turn while they fit. Near the cap they go one at a time.

    A model may think for ten times the tokens that were guessed. So a judge never has more
    calls in flight than it has finished, and its first goes alone.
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
        self._spent = self._held = 0.0
        self._in_flight = 0
        self._accounts: dict[str, _Account] = defaultdict(_Account)
        self._turn, self._released = asyncio.Lock(), asyncio.Event()

    async def reserve(self, agent: Agent, call: Call) -> Reservation | None:
        """Wait until a call may be made. None means that it would pass the cap."""
        account, usage = self._accounts[agent.agent_id], guess_usage(agent, call)
        guess = (usage and usage.cost) or 0.0
        async with self._turn:
            while self._in_flight and not self._has_room(account, guess):
                self._released.clear()
                await self._released.wait()
            if self._spent + account.expect(guess) > self.cap:
                return None
            held = max(account.expect(guess), account.dearest)
            self._held += held
            self._in_flight += 1
            account.in_flight += 1
        return Reservation(agent.agent_id, guess, held)

    def release(self, reservation: Reservation, vote: Vote | None) -> None:
        """Charge for a call that has ended. Without a vote, it was cancelled."""
        account = self._accounts[reservation.agent_id]
        if vote and vote.cause not in (*MAY_PASS, "refused"):
            # A server that reports no tokens still bills for them.
            cost = _reported_cost(vote) or reservation.guess
            account.finished += 1
            account.guessed += reservation.guess
            account.cost += cost
            account.dearest = max(account.dearest, cost)
        elif vote:
            cost = _reported_cost(vote)
        else:
            cost = account.expect(reservation.guess)
        self._spent += cost
        self._held -= reservation.held
        self._in_flight -= 1
        account.in_flight -= 1
        self._released.set()

    def _has_room(self, account: _Account, guess: float) -> bool:
        if not account.finished and (account.in_flight or self._is_any_unknown()):
            return False
        at_risk = self._held + max(account.expect(guess), account.dearest)
        fits = self._spent + _MARGIN * at_risk <= self.cap
        return fits and account.in_flight < max(account.finished, 1)

    def _is_any_unknown(self) -> bool:
        return any(a.in_flight and not a.finished for a in self._accounts.values())


def _reported_cost(vote: Vote) -> float:
    return (vote.usage and vote.usage.cost) or 0.0


def _unpriced_models(agents: Iterable[Agent]) -> Iterator[str]:
    for agent in agents:
        if agent.price:
            continue
        if agent.inner_panel:
            yield from _unpriced_models(agent.inner_panel.agents)
        elif hasattr(agent, "estimate") or hasattr(agent, "served_signature"):
            yield agent.agent_id
