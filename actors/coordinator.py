"""The facade over the actors: it checks a request, sends it and waits."""

import asyncio
import contextlib
import copy
import os
import random
import sys
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Future, InvalidStateError
from fractions import Fraction
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Self

from actors.agents.base import Agent
from actors.asking import Asker
from actors.bus import Bus, Subscriber, Topics
from actors.coordinator_actor import (
    Clock,
    CoordinatorActor,
    Outcome,
    Request,
    VoteEntry,
)
from actors.panel import Panel, Seating
from actors.runtime.scope import Scope, running_loop
from actors.runtime.spare import spare
from actors.runtime.threads import hand_to
from actors.stream import EventStream
from protocol.arithmetic import Weight, exact
from protocol.calibration.loading import check_asking
from protocol.events import Observer
from protocol.frozen import FrozenDict
from protocol.machine import start_vote
from protocol.messages import StartVote
from protocol.results import VoteResult
from protocol.rules import Rules

if TYPE_CHECKING:
    from actors.journal.store import Journal

Options = Iterable[Any] | None
Data = Mapping[str, Any] | None
Weights = Mapping[str, Weight] | None

_ids = random.Random()  # its own, so that a seeded model's draws are left alone
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_ids.seed)


class Coordinator:
    """Holds votes among ``agents``: any number at once, from any loops and threads.

    ``settings``, and those from ``threshold`` to ``timeout``, are the fields of ``Rules``.
    ``journal`` is a SQLite file that keeps each answer, so that a vote can be resumed.
    ``bus`` and ``name`` put the panel on a bus that others share.
    ``clock(seconds, callback)`` keeps the deadlines in a host model's time.
    """

    _actor: CoordinatorActor | None = None

    def __init__(  # pylint: disable=too-many-arguments
        self,
        agents: Iterable[Agent],
        threshold: Weight = Rules.threshold,
        inclusive: bool = Rules.inclusive,
        max_rounds: int = Rules.max_rounds,
        timeout: float | None = Rules.timeout,
        *,
        journal: str | os.PathLike[str] | None = None,
        bus: Bus | None = None,
        name: str | None = None,
        clock: Clock | None = None,
        **settings: Any,
    ) -> None:
        self.rules = Rules(
            threshold=threshold,
            inclusive=inclusive,
            max_rounds=max_rounds,
            timeout=timeout,
            **settings,
        )
        if clock is not None and not callable(clock):
            raise TypeError("clock must be a function of (seconds, callback)")
        self.bus, self._clock = bus or Bus(), clock
        self.topics = Topics(_new_id() if name is None else name)
        self._panel = Panel(agents, self.rules)
        self._subscribers: dict[Callable[[], None], Subscriber] = {}
        self._lock, self._closed = threading.RLock(), False
        self.seating()  # a bad roster is refused before any file is made
        self.journal = None if journal is None else _open_journal(journal)
        self._ready()

    @property
    def agents(self) -> list[Agent]:
        """The agents, in roster order."""
        return list(self._panel.agents.values())

    @property
    def weights(self) -> Mapping[str, Weight]:
        """Each agent's weight by its id. To change one, assign to ``agent.weight``."""
        with self._lock:
            own, fitted = self._panel.weights(), self.rules.fitted
        return FrozenDict(fitted.weigh(own) if fitted else own)

    @property
    def total_weight(self) -> int | float | Fraction:
        """The sum of the weights; exact unless one of them is a float."""
        weights = self.weights.values()
        total = sum(map(exact, weights), Fraction())
        if any(isinstance(weight, float) for weight in weights):
            return float(total)
        return total.numerator if total.denominator == 1 else total

    def add_agent(self, agent: Agent) -> None:
        """Seat an agent from the next vote on."""
        inside = [agent] if isinstance(agent, Agent) else []
        while inside:
            if (panel := inside.pop().inner_panel) is self:
                raise ValueError(
                    f"with {agent.agent_id!r} the panel would contain itself"
                )
            inside += panel.agents if panel else ()
        with self._lock:
            self._panel.add(agent)

    def remove_agent(self, agent_id: str) -> None:
        """Unseat an agent from the next vote on."""
        with self._lock:
            self._panel.remove(agent_id)

    def subscribe(self, subscriber: Subscriber) -> Callable[[], None]:
        """Hand ``subscriber`` the events of later votes; see ``Bus.subscribe``."""
        leave_bus = self.bus.subscribe(self.topics.events, subscriber)
        subscribers = self._subscribers
        subscribers[leave_bus] = subscriber

        def unsubscribe() -> None:
            subscribers.pop(leave_bus, None)
            leave_bus()

        return unsubscribe

    async def run_vote(
        self,
        options: Options = None,
        question: str = "",
        vote_id: str | None = None,
        data: Data = None,
        weights: Weights = None,
    ) -> VoteResult:
        """Hold a vote and return its result. ``options=None`` takes any answer.

        Agents see ``data`` as ``call.data``. ``weights`` hold for this vote alone.
        """
        call = self._call(options, question, vote_id, data)
        return await self.hold(call, weights)

    def decide(
        self,
        options: Options = None,
        question: str = "",
        vote_id: str | None = None,
        data: Data = None,
        weights: Weights = None,
    ) -> VoteResult:
        """Do as ``run_vote`` does, from synchronous code."""
        call = self._call(options, question, vote_id, data)
        if self.bus.dispatcher.is_draining_here():
            raise RuntimeError(
                "decide() cannot wait inside a subscriber of its own bus"
            )
        if spare.loop and running_loop() is spare.loop:
            raise RuntimeError(
                "an async agent must await run_vote(), not call decide()"
            )
        outcomes: SimpleQueue[Outcome] = SimpleQueue()
        scope = self._send(call, self.seating(weights), outcomes.put)
        try:
            outcome = outcomes.get()
        except BaseException:
            scope.cancel()
            raise
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def stream(
        self,
        options: Options = None,
        question: str = "",
        vote_id: str | None = None,
        data: Data = None,
        weights: Weights = None,
    ) -> EventStream:
        """Hold a vote and yield its events. Leaving the loop early cancels it."""
        call = self._call(options, question, vote_id, data)
        return EventStream(partial(self._submit, call, self.seating(weights)))

    def start(
        self,
        options: Options = None,
        question: str = "",
        vote_id: str | None = None,
        data: Data = None,
        weights: Weights = None,
    ) -> Future[VoteResult]:
        """Open a vote without waiting for it. Cancelling the Future cancels the vote."""
        call = self._call(options, question, vote_id, data)
        seating = self.seating(weights)
        for name, agent in seating.agents.items() if self._clock else ():
            if not Asker(agent).is_instant:
                raise TypeError(
                    f"agent {name!r} would answer in real time while the clock ran on; "
                    "make it a RuleAgent, or wait for it with decide()"
                )
        future: Future[VoteResult] = Future()
        scope = self._send(call, seating, partial(self._resolve, future))
        future.add_done_callback(
            lambda _: scope.cancel() if future.cancelled() else None
        )
        return future

    def seating(self, weights: Weights = None) -> Seating:
        """Return the roster and the agents that the next vote would have."""
        with self._lock:
            return self._panel.seating(weights)

    async def hold(
        self,
        call: StartVote,
        weights: Weights = None,
        entry: VoteEntry | None = None,
        patient: bool = False,
    ) -> VoteResult:
        """Hold the vote for a checked call. ``Request`` explains the last two."""
        seating = self.seating(weights)
        outcome, scope = self._submit(call, seating, entry=entry, patient=patient)
        try:
            # Agents that answer at once do so in the loop's next turn. To be woken by
            # them would take one more, which only those who are cancelled need.
            if not (outcome.done() or call.may_cancel):
                await asyncio.sleep(0)
            return await outcome
        except BaseException:
            scope.cancel()
            raise

    def close(self) -> None:
        """Cancel open votes and stop the actors. Garbage collection does so too."""
        with self._lock:
            self._closed = True
        if self._actor:
            self._actor.stop()

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if self._actor and not is_finalizing():
            self.close()

    def __getstate__(self) -> dict[str, Any]:
        state = vars(self) | {"_subscribers": list(self._subscribers.values())}
        return {name: state[name] for name in state.keys() - {"_actor", "_lock"}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The actors wait for the first vote: the agents may not be whole yet.
        vars(self).update(state, _lock=threading.RLock(), _subscribers={})
        for subscriber in state["_subscribers"]:
            self.subscribe(subscriber)

    def __copy__(self) -> Self:
        shared = *self.agents, *self._subscribers.values(), self.rules, self._clock
        return copy.deepcopy(self, {id(each): each for each in shared})

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _call(
        self, options: Options, question: str, vote_id: str | None, data: Data
    ) -> StartVote:
        if self.rules.fitted:
            check_asking(self.rules.calibration, swapped=False)
        vote_id = _new_id() if vote_id is None else vote_id
        return start_vote(self.rules, vote_id, options, question, data)

    def _ready(self) -> CoordinatorActor:
        """Return the actor, which is a new one after pykka's stop_all()."""
        with self._lock:
            if self._closed:
                raise RuntimeError("this coordinator is closed")
            if not self._actor or self._actor.actor_stopped.is_set():
                self._actor = CoordinatorActor(
                    self.bus,
                    self.topics,
                    self.seating(),
                    self.rules,
                    self._clock,
                    self.journal,
                )
                self._actor.launch()
            return self._actor

    def _submit(
        self,
        call: StartVote,
        seating: Seating,
        listener: Observer | None = None,
        entry: VoteEntry | None = None,
        patient: bool = False,
    ) -> tuple[asyncio.Future[VoteResult], Scope]:
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[VoteResult] = loop.create_future()
        actor = self._ready()
        scope, deliver = actor.new_scope(loop), partial(_settle, outcome)
        actor.submit(Request(call, seating, scope, deliver, listener, entry, patient))
        return outcome, scope

    def _send(
        self, call: StartVote, seating: Seating, deliver: Callable[[Outcome], object]
    ) -> Scope:
        """Open a vote for a caller that has no event loop."""
        actor = self._ready()
        scope = actor.new_scope()
        actor.submit(Request(call, seating, scope, deliver))
        return scope

    def _resolve(self, future: Future[VoteResult], outcome: Outcome) -> None:
        """Complete ``future``. As a method, this keeps the coordinator from collection."""
        with contextlib.suppress(InvalidStateError):  # it was cancelled
            if isinstance(outcome, BaseException):
                future.set_exception(outcome)
            else:
                future.set_result(outcome)


def _open_journal(path: str | os.PathLike[str]) -> "Journal":
    # pylint: disable-next=import-outside-toplevel,redefined-outer-name
    from actors.journal.store import Journal  # with sqlite3, slow to load

    return Journal(path)


def _new_id() -> str:
    # Ids that sort by time keep a journal's index cheap to append to.
    return f"{time.time_ns():x}{_ids.getrandbits(48):012x}"


def _settle(future: asyncio.Future[VoteResult], outcome: Outcome) -> None:
    loop = future.get_loop()
    if loop is not running_loop():
        hand_to(loop, _settle, future, outcome)
    elif future.done():
        return
    elif isinstance(outcome, StopIteration):  # the one error that a Future cannot hold
        future.set_exception(RuntimeError("the vote's code raised StopIteration"))
    elif isinstance(outcome, BaseException):
        future.set_exception(outcome)
        future.exception()  # an interrupt may have reached the caller by itself
    else:
        future.set_result(outcome)
