"""The facade over the actors: hold a vote from async or plain code."""

import asyncio
import os
import sys
import threading
import time
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import partial
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any, Self

from actors.agents.base import Agent
from actors.bus import Bus, Subscriber, Topics
from actors.coordinator_actor import OpenVote
from actors.panel import Panel
from actors.runtime.scope import Scope, running_loop, spare
from actors.runtime.threads import hand_to
from actors.stream import EventStream
from protocol.arithmetic import Weight, exact
from protocol.events import Event, Observer
from protocol.machine import VoteMachine, start_vote
from protocol.messages import Abort, StartVote
from protocol.results import VoteResult
from protocol.rules import Rules

if TYPE_CHECKING:
    from actors.journal.recorder import Journal

Outcome = VoteResult | BaseException
Options = Iterable[Any] | None


class Coordinator:
    """Holds votes among ``agents``: any number at once, from any loops and threads.

    ``Rules`` explains the settings from ``threshold`` to ``normalize``.
    ``journal`` is a SQLite file that records each vote so that it can be resumed.
    ``bus`` and ``name`` put the panel on a bus that others share.
    """

    _journal: "Journal | None" = None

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
        **settings: Any,
    ) -> None:
        self.rules = Rules(
            threshold=threshold,
            inclusive=inclusive,
            max_rounds=max_rounds,
            timeout=timeout,
            **settings,
        )
        self.bus = bus or Bus()
        self.topics = Topics(_new_id() if name is None else name)
        self._lock = threading.RLock()
        self._released = threading.Condition(self._lock)
        self._closed = False
        if journal is not None:
            # pylint: disable-next=import-outside-toplevel,redefined-outer-name
            from actors.journal.recorder import Journal

            self._journal = Journal(journal, self.rules)
        try:
            self._panel = Panel(agents, self.rules, self.bus, self.topics)
        except BaseException:
            if self._journal:
                self._journal.close()
            raise
        if self._journal:
            self.bus.attach(self.topics.events, self._journal.record)

    @property
    def agents(self) -> list[Agent]:
        """The agents, in roster order."""
        return [member.agent for member in list(self._panel.members.values())]

    @property
    def weights(self) -> dict[str, Weight]:
        """Each agent's weight by its id."""
        return {name: m.weight for name, m in list(self._panel.members.items())}

    @property
    def total_weight(self) -> int | float | Fraction:
        """The sum of the weights; exact unless one of them is a float."""
        weights = self.weights.values()
        total = sum(map(exact, weights), Fraction())
        if any(isinstance(weight, float) for weight in weights):
            return float(total)
        return total.numerator if total.denominator == 1 else total

    @property
    def journalled(self) -> bool:
        """Whether votes are recorded in a journal."""
        return self._journal is not None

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
        return self.bus.subscribe(self.topics.events, subscriber)

    async def run_vote(
        self, options: Options = None, question: str = "", vote_id: str | None = None
    ) -> VoteResult:
        """Hold a vote and return its result. ``options=None`` takes any answer."""
        outcome, cancel = self._begin(self._call(options, question, vote_id), None)
        try:
            return await outcome
        except BaseException:
            cancel()
            raise

    def decide(
        self, options: Options = None, question: str = "", vote_id: str | None = None
    ) -> VoteResult:
        """Do as ``run_vote`` does, from synchronous code."""
        call = self._call(options, question, vote_id)
        if self.bus.dispatcher.is_draining_here():
            raise RuntimeError(
                "decide() cannot wait inside a subscriber of its own bus"
            )
        if spare.loop and running_loop() is spare.loop:
            raise RuntimeError(
                "an async agent must await run_vote(), not call decide()"
            )
        outcomes: SimpleQueue[Outcome] = SimpleQueue()
        cancel = self._open(call, Scope(), None, outcomes.put)
        try:
            outcome = outcomes.get()
        except BaseException:
            cancel()
            raise
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def stream(
        self, options: Options = None, question: str = "", vote_id: str | None = None
    ) -> EventStream:
        """Hold a vote and yield its events. Leaving the loop early cancels it."""
        return EventStream(partial(self._begin, self._call(options, question, vote_id)))

    def close(self) -> None:
        """Cancel open votes and stop the actors. Garbage collection does so too."""
        with self._lock:
            self._closed = True
        self._panel.stop()
        if self._journal:
            self._journal.close()
            # Behind the ballots that are still on their way to it.
            detach = partial(self.bus.detach, self.topics.events)
            self.bus.dispatcher.post((detach,), self._journal.record)

    def __del__(self, is_finalizing: Callable[[], bool] = sys.is_finalizing) -> None:
        if hasattr(self, "_panel") and not is_finalizing():
            self.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _call(self, options: Options, question: str, vote_id: str | None) -> StartVote:
        vote_id = _new_id() if vote_id is None else vote_id
        return start_vote(self.rules, vote_id, options, question)

    def _begin(
        self, call: StartVote, listener: Observer | None
    ) -> tuple[asyncio.Future[VoteResult], Callable[[], None]]:
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[VoteResult] = loop.create_future()
        return outcome, self._open(
            call, Scope(loop), listener, partial(_settle, outcome)
        )

    def _open(
        self,
        call: StartVote,
        scope: Scope,
        listener: Observer | None,
        deliver: Callable[[Outcome], None],
    ) -> Callable[[], None]:
        """Start a vote that ends by calling ``deliver``; return what cancels it."""
        panel, post = self._panel, self.bus.dispatcher.post
        with self._lock:
            if call.vote_id in panel.scopes:
                self._outwait(call.vote_id)
            if self._closed:
                raise RuntimeError("this coordinator is closed")
            actor = panel.ready()
            seating, entry = actor.seating, None
            if self._journal:
                entry = self._journal.begin(call, seating.roster, panel.members)
            if not (entry and entry.result):
                panel.scopes[call.vote_id] = scope
        if entry and entry.result:
            deliver(entry.result)
            return _nothing
        observer = _both(actor.observer(), listener)
        machine = VoteMachine(self.rules, seating.roster, call, observer, entry)
        vote = OpenVote(machine, seating, scope, partial(self._finish, deliver))

        def cancel() -> None:
            scope.cancelled = True
            post((actor.cancel,), vote)

        if entry:
            entry.on_failure = cancel
        try:
            if scope.loop or panel.instant:
                post((actor.on_receive,), vote)
            else:  # one hop to the spare loop, where each agent would need its own
                scope.later(0, post, (actor.on_receive,), vote)
        except BaseException:  # Ctrl-C while this thread was delivering
            cancel()
            raise
        return cancel

    def _outwait(self, vote_id: str) -> None:
        """Let a cancelled vote, which another thread is still ending, give up its id."""
        scopes = self._panel.scopes
        if (
            scopes[vote_id].is_abandoned()
            and not self.bus.dispatcher.is_draining_here()
        ):
            self.bus.publish(self.topics.coordinator, Abort(vote_id, "cancelled", 0))
            self._released.wait_for(lambda: vote_id not in scopes, timeout=1)
        if vote_id in scopes:
            raise ValueError(f"vote_id {vote_id!r} is already running")

    def _finish(self, deliver: Callable[[Outcome], None], vote: OpenVote) -> None:
        machine = vote.machine
        outcome: Outcome
        try:
            outcome = machine.result()
            if self._journal:
                outcome = self._journal.finish(outcome)
        except BaseException as error:  # pylint: disable=broad-exception-caught
            outcome = error
        with self._lock:
            self._panel.release(machine.vote_id)
            self._released.notify_all()
        deliver(machine.error or outcome)


def _new_id() -> str:
    # Ids that sort by time keep a journal's index cheap to append to.
    return f"{time.time_ns():x}{os.urandom(6).hex()}"


def _nothing() -> None:
    pass


def _both(first: Observer | None, second: Observer | None) -> Observer | None:
    if not (first and second):
        return first or second

    def observe(event: Event) -> None:
        first(event)
        second(event)

    return observe


def _settle(future: asyncio.Future[VoteResult], outcome: Outcome) -> None:
    loop = future.get_loop()
    if loop is not running_loop():
        hand_to(loop, _settle, future, outcome)
    elif future.done():
        return
    elif isinstance(outcome, StopIteration):  # the one error that a Future cannot hold
        future.set_exception(RuntimeError("the aggregator raised StopIteration"))
    elif isinstance(outcome, BaseException):
        future.set_exception(outcome)
    else:
        future.set_result(outcome)
