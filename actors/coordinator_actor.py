"""The actor that owns each open vote: its state machine, its deadlines and its journal."""

import asyncio
import weakref
from collections.abc import Callable, Mapping, Sequence
from contextvars import Context, copy_context
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from msgspec import Struct

from actors.bus import Bus, Topics
from actors.failures import log_failure
from actors.panel import Seating
from actors.runtime.mailbox import LightActor
from actors.runtime.scope import Job, Scope, running_loop
from actors.voters import Addresses, Voters
from protocol.arithmetic import Weight, check_weights
from protocol.events import Event, Observer
from protocol.machine import Ledger, Send, VoteMachine, start_vote
from protocol.messages import Abort, Call, StartVote, Vote
from protocol.results import VoteResult
from protocol.roster import check_agent_id
from protocol.rules import Rules

if TYPE_CHECKING:
    from actors.journal.store import Journal

Outcome = VoteResult | BaseException
Clock = Callable[[float, Callable[[], object]], object]  # calls back after some seconds

_POLL = 0.1  # seconds between looks at a vote that another coordinator is holding


class VoteEntry(Ledger, Protocol):
    """One vote's ledger, with what the actor needs of it besides."""

    has_failures: bool

    def resumed(self, call: Call, agent_id: str) -> Call:
        """Return the call for one agent, with whatever it got to before it failed."""

    def finish(self, result: VoteResult) -> VoteResult:
        """Store a result, and return the one that stands."""


class Request(Struct, frozen=True):
    """Asks for a vote. ``deliver`` gets its outcome once the agents have heard it.

    ``listener`` hears this vote's events. An ``entry`` is used in place of the
    coordinator's own journal. ``VoteMachine`` explains ``patient``.
    """

    call: StartVote
    seating: Seating
    scope: Scope
    deliver: Callable[[Outcome], object]
    listener: Observer | None = None
    entry: VoteEntry | None = None
    patient: bool = False


@dataclass(slots=True)
class _OpenVote:
    request: Request
    machine: VoteMachine
    addresses: Addresses
    entry: VoteEntry | None
    context: Context  # the caller's, in which each agent is asked
    wave: Send | None = None
    timers: list[Job | None] = field(default_factory=list)
    error: BaseException | None = None


class _Reminder(Struct, frozen=True):
    """What the actor tells itself. The scope names the vote, since an id is used again."""

    scope: Scope


class _Begin(_Reminder, frozen=True):
    pass


class _Reopen(_Reminder, frozen=True):
    pass


class _StartClock(_Reminder, frozen=True):
    wave: Send


class _Deadline(_Reminder, frozen=True):
    round: int
    agent_ids: Sequence[str]
    seconds: float


class _Cancel(_Reminder, frozen=True):
    error: BaseException | None


class _Deliver(_Reminder, frozen=True):
    pass


class _Defer(_Reminder, frozen=True):
    """Sends ``later`` round the queue again, so that agents who answer at once come first.

    With a ``loop`` it waits for a turn of that too, in which their Tasks start.
    """

    later: _Reminder
    loop: asyncio.AbstractEventLoop | None = None


class CoordinatorActor(LightActor):
    """Runs a vote for each START_VOTE published on ``topics.coordinator``.

    It takes the agents' VOTEs there too, and an ABORT to cancel a vote.
    ``weights`` is the roster; whoever subscribes to ``topics.agent(id)`` votes as that id.
    With a ``clock``, deadlines are in its time.
    """

    def __init__(
        self,
        bus: Bus,
        topics: Topics,
        weights: Mapping[str, Weight] | Seating,
        rules: Rules | None = None,
        clock: Clock | None = None,
        journal: "Journal | None" = None,
    ) -> None:
        super().__init__(bus.dispatcher)
        self._bus, self._topics, self._rules = bus, topics, rules or Rules()
        self._clock, self._journal = clock, journal
        if not isinstance(weights, Seating):
            checked = check_weights({check_agent_id(n): w for n, w in weights.items()})
            weights = Seating(self._rules, self._rules.seat(checked), agents={})
        self._seating = weights  # for a START_VOTE that is published
        self._voters = Voters(bus, topics, self._rules)
        self._votes: dict[Scope, _OpenVote] = {}  # until each is delivered
        self._running: dict[str, _OpenVote] = {}  # until each has its ending
        if not bus.claim(topics.panel, self.actor_ref):
            raise ValueError(f"the bus already has a panel named {topics.panel!r}")

    def new_scope(self, loop: asyncio.AbstractEventLoop | None = None) -> Scope:
        """Return the scope for a request. Cancelling it tells this actor."""
        return Scope(loop, partial(_tell_cancel, weakref.ref(self)))

    def submit(self, request: Request) -> None:
        """Put a request in this actor's inbox, inside its scope."""
        try:
            request.scope.run(self.tell, request)
        except BaseException:  # an interrupt, while this thread was delivering
            request.scope.cancel()
            raise

    def on_start(self) -> None:
        self._voters.seat(self._seating)
        self._bus.attach(self._topics.coordinator, self)

    def on_stop(self) -> None:
        self._bus.detach(self._topics.coordinator, self)
        for vote in list(self._running.values()):
            self._cancel(vote)
        self._let_go()

    def on_receive(self, message: Any) -> None:
        if isinstance(message, Vote):
            vote = self._running.get(message.vote_id)
            if vote and (send := vote.machine.receive(message)):
                self._send(vote, send)
        elif isinstance(message, _Reminder):
            if vote := self._votes.get(message.scope):
                self._attend(vote, message)
        elif isinstance(message, Request):
            self._take(message)
        elif isinstance(message, StartVote):
            self._take_published(message)
        elif isinstance(message, Abort):
            if vote := self._running.get(message.vote_id):
                self._cancel(vote)
        else:
            raise TypeError(f"a coordinator cannot handle {type(message).__name__}")

    def _attend(self, vote: _OpenVote, message: _Reminder) -> None:
        match message:
            case _Defer():
                if message.loop and message.loop is running_loop():
                    vote.timers.append(message.loop.call_soon(self.tell, message.later))
                else:
                    self.tell(message.later)
            case _Deliver():
                self._deliver(vote)
            case _StartClock(wave=wave) if wave is vote.wave:
                agent_ids, _ = wave
                self._start_clock(vote, agent_ids)
            case _Begin() if not vote.machine.ending:
                self._send(vote, vote.machine.start())
            case _Reopen() if not vote.machine.ending:
                del self._votes[message.scope], self._running[vote.machine.vote_id]
                vote.context.run(self._take, vote.request)
            case _Deadline():
                self._expire(vote, message)
            case _Cancel(error=error):
                self._cancel(vote, error)

    def _take_published(self, asked: StartVote) -> None:
        if asked.vote_id in self._running:
            return
        try:
            options, data = asked.options or None, asked.data
            call = start_vote(self._rules, asked.vote_id, options, asked.question, data)
        except (TypeError, ValueError):
            self._bus.publish(self._topics.results, Abort(asked.vote_id, "error", 0))
            raise
        scope = self.new_scope()
        scope.run(self._take, Request(call, self._seating, scope, self._log_error))

    def _take(self, request: Request) -> None:
        try:
            vote = self._open(request)
        except BaseException as error:  # pylint: disable=broad-exception-caught
            self._release(request.call.vote_id)
            request.deliver(error)
            if not isinstance(error, Exception):
                raise
            return
        if vote is None:
            return
        scope = request.scope
        self._votes[scope] = self._running[request.call.vote_id] = vote
        if self.actor_stopped.is_set():
            self._cancel(vote)
        elif self._journal and not vote.entry:  # another coordinator is holding it
            reopen = partial(self.tell, _Reopen(scope))
            vote.timers.append(scope.later(_POLL, reopen))
        elif vote.addresses.need_loop and not scope.loop:
            # One hop to the spare loop, where each agent would need a hop of its own.
            scope.later(0, partial(self.tell, _Begin(scope)))
        else:
            self._send(vote, vote.machine.start())

    def _open(self, request: Request) -> _OpenVote | None:
        """Set a vote up, or deliver the result that the journal has for it."""
        call, seating, entry = request.call, request.seating, request.entry
        if running := self._running.get(call.vote_id):
            if not running.request.scope.is_abandoned():
                raise ValueError(f"vote_id {call.vote_id!r} is already running")
            self._cancel(running)
        if self._journal and not entry:
            entry = stored = self._journal.open_vote(call, seating.setup)
            if stored and stored.result:
                request.deliver(stored.result)
                return None
        self._seating, addresses = seating, self._voters.seat(seating)
        observer = self._observer(request.listener)
        machine = VoteMachine(
            self._rules, seating.roster, call, observer, entry, request.patient
        )
        return _OpenVote(request, machine, addresses, entry, copy_context())

    def _observer(self, listener: Observer | None) -> Observer | None:
        """Return where a new vote's events go; None if nobody listens."""
        if not self._bus.has_subscribers(self._topics.events):
            return listener

        def observe(event: Event) -> None:
            self._bus.publish(self._topics.events, event)
            if listener:
                listener(event)

        return observe

    def _send(self, vote: _OpenVote, send: Send) -> None:
        agent_ids, message = vote.wave = send
        scope = vote.request.scope
        while vote.timers:
            scope.stop(vote.timers.pop())
        topics = map(vote.addresses.topics.__getitem__, agent_ids)
        if vote.entry and vote.entry.has_failures and isinstance(message, Call):
            for name, topic in zip(agent_ids, topics):
                call = vote.entry.resumed(message, name)
                vote.context.run(self._bus.publish, topic, call)
        else:
            vote.context.run(self._bus.publish_all, topics, message)
        if isinstance(message, Call):
            loop = scope.loop if vote.addresses.need_loop else None
            self.tell(_Defer(scope, _StartClock(scope, send), loop))
        else:
            self._bus.publish(self._topics.results, message)
            self.tell(_Defer(scope, _Deliver(scope)))
            del self._running[message.vote_id]

    def _start_clock(self, vote: _OpenVote, agent_ids: Sequence[str]) -> None:
        scope, usual = vote.request.scope, self._rules.seconds
        for seconds, group in vote.addresses.by_deadline(agent_ids, usual):
            deadline = _Deadline(scope, vote.machine.round, group, seconds)
            ring = partial(self.tell, deadline)
            if not self._clock:
                vote.timers.append(scope.later(seconds, ring))
                continue
            try:
                self._clock(seconds, ring)
            except Exception as error:  # pylint: disable=broad-exception-caught
                self._cancel(vote, error)

    def _expire(self, vote: _OpenVote, due: _Deadline) -> None:
        for timeout in vote.machine.overdue(due.round, due.agent_ids, due.seconds):
            # The agent is told what was recorded for it, so that it can stop work.
            self._bus.publish(vote.addresses.topics[timeout.agent_id], timeout)
            if send := vote.machine.receive(timeout):
                self._send(vote, send)

    def _cancel(self, vote: _OpenVote, error: BaseException | None = None) -> None:
        machine = vote.machine
        vote.error = vote.error or error
        if self._running.get(machine.vote_id) is vote:
            machine.cancel(error)
            assert machine.ending  # if not just now, then as an interrupt came
            self._send(vote, (machine.roster.ids, machine.ending))

    def _deliver(self, vote: _OpenVote) -> None:
        outcome: Outcome
        try:
            outcome = vote.machine.result()
            if vote.entry:
                outcome = vote.entry.finish(outcome)
        except Exception as error:  # pylint: disable=broad-exception-caught
            outcome = error
        self._release(vote.machine.vote_id)
        vote.request.deliver(vote.machine.error or vote.error or outcome)
        del self._votes[vote.request.scope]
        if self.actor_stopped.is_set() and not self._running:
            self._let_go()
        elif self._voters.leaving:
            self._voters.dismiss([each.addresses for each in self._running.values()])

    def _release(self, vote_id: str) -> None:
        if self._journal and vote_id not in self._running:
            self._journal.release_vote(vote_id)

    def _let_go(self) -> None:
        """Once stopped, and again after each vote that was still ending."""
        self._voters.stop()
        if self._journal:
            self._journal.close()

    def _log_error(self, outcome: Outcome) -> None:
        if isinstance(outcome, BaseException):
            log_failure(self, outcome)


def _tell_cancel(
    coordinator: "weakref.ref[CoordinatorActor]",
    scope: Scope,
    error: BaseException | None,
) -> None:
    if actor := coordinator():
        actor.tell(_Cancel(scope, error))
