"""The actor that drives one state machine for each open vote, and keeps the deadlines."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from actors.bus import Bus, Topics
from actors.failures import log_failure
from actors.runtime.mailbox import LightActor
from actors.runtime.scope import Job, Scope
from protocol.arithmetic import Weight, check_weights
from protocol.events import Observer
from protocol.machine import Send, VoteMachine, start_vote
from protocol.messages import Abort, Call, StartVote, Vote
from protocol.roster import Roster, check_agent_id
from protocol.rules import Rules


class Seating(NamedTuple):
    """A roster, each agent's topic, and the deadlines of those who have their own."""

    roster: Roster
    topics: Mapping[str, str]
    timeouts: Mapping[str, float]


class OpenVote:
    """A vote to run. ``done`` is called once its ending has been delivered."""

    __slots__ = ("machine", "seating", "scope", "done", "timers", "wave")

    def __init__(
        self,
        machine: VoteMachine,
        seating: Seating,
        scope: Scope,
        done: Callable[["OpenVote"], object],
    ) -> None:
        self.machine, self.seating = machine, seating
        self.scope, self.done = scope, done
        self.timers: list[Job | None] = []
        self.wave: Send | None = None


class CoordinatorActor(LightActor):
    """Runs a vote for each START_VOTE published on ``topics.coordinator``.

    It takes the agents' VOTEs there too, and an ABORT to cancel a vote.
    ``weights`` is the roster; whoever subscribes to ``topics.agent(id)`` votes as that id.
    """

    def __init__(
        self,
        bus: Bus,
        topics: Topics,
        weights: Mapping[str, Weight] | Seating,
        rules: Rules | None = None,
    ) -> None:
        super().__init__(bus.dispatcher)
        self._bus, self._topics, self._rules = bus, topics, rules or Rules()
        if not isinstance(weights, Seating):
            addresses = {check_agent_id(name): topics.agent(name) for name in weights}
            weights = Seating(self._rules.seat(check_weights(weights)), addresses, {})
        if not bus.claim(topics.panel, self.actor_ref):
            raise ValueError(f"the bus already has a panel named {topics.panel!r}")
        self.seating = weights
        self.voters: Callable[[], Sequence[LightActor]] = tuple
        self._open: dict[str, OpenVote] = {}

    def dependants(self) -> Sequence[LightActor]:
        return self.voters()

    def on_start(self) -> None:
        self._bus.attach(self._topics.coordinator, self.on_receive)

    def on_stop(self) -> None:
        self._bus.detach(self._topics.coordinator, self.on_receive)
        for vote in list(self._open.values()):
            self.cancel(vote)

    def on_receive(self, message: Any) -> None:
        if isinstance(message, Vote):
            vote = self._open.get(message.vote_id)
            if vote and (send := vote.machine.receive(message)):
                self._send(vote, send)
        elif isinstance(message, OpenVote):
            if self.actor_stopped.is_set() or message.machine.ending:
                self.cancel(message)
            else:
                self._open[message.machine.vote_id] = message
                self._send(message, message.machine.start())
        elif isinstance(message, StartVote):
            if message.vote_id not in self._open:
                self._start(message)
        elif isinstance(message, Abort):
            if vote := self._open.get(message.vote_id):
                self.cancel(vote)
        else:
            raise TypeError(f"a coordinator cannot handle {type(message).__name__}")

    def observer(self) -> Observer | None:
        """Return where a new vote's events go; None if nobody listens."""
        if self._bus.has_subscribers(self._topics.events):
            return partial(self._bus.publish, self._topics.events)
        return None

    def cancel(self, vote: OpenVote) -> None:
        """Abort a vote unless it has ended. Call this on the dispatcher only."""
        if send := vote.machine.cancel():
            self._send(vote, send)

    def _start(self, request: StartVote) -> None:
        rules, seating = self._rules, self.seating
        try:
            options = request.options or None
            call = start_vote(rules, request.vote_id, options, request.question)
        except (TypeError, ValueError):
            self._bus.publish(self._topics.results, Abort(request.vote_id, "error", 0))
            raise
        machine = VoteMachine(rules, seating.roster, call, self.observer())
        self.on_receive(OpenVote(machine, seating, Scope(), _log_error))

    def _send(self, vote: OpenVote, send: Send) -> None:
        agent_ids, message = vote.wave = send
        while vote.timers:
            vote.scope.cancel(vote.timers.pop())
        self._bus.publish_all(map(vote.seating.topics.__getitem__, agent_ids), message)
        if isinstance(message, Call):
            # Twice through the queue, to come after the agents that answer at once.
            self.dispatcher.post((self._arm_soon,), (vote, send))
        else:
            self._open.pop(message.vote_id, None)
            self._bus.publish(self._topics.results, message)
            self.dispatcher.post((vote.done,), vote)

    def _arm_soon(self, wave: tuple[OpenVote, Send]) -> None:
        self.dispatcher.post((self._arm,), wave)

    def _arm(self, wave: tuple[OpenVote, Send]) -> None:
        vote, send = wave
        if vote.wave is not send:
            return
        default, own = self._rules.seconds, vote.seating.timeouts
        groups: dict[float, Any] = {} if own else {default: send[0]}
        for agent_id in send[0] if own else ():
            groups.setdefault(own.get(agent_id, default), []).append(agent_id)
        for seconds, agent_ids in groups.items():
            if seconds < math.inf:
                due = vote, vote.machine.round, agent_ids, seconds
                timer = vote.scope.later(
                    seconds, self.dispatcher.post, (self._expire,), due
                )
                vote.timers.append(timer)

    def _expire(self, due: tuple[OpenVote, int, Sequence[str], float]) -> None:
        vote, number, agent_ids, seconds = due
        for timeout in vote.machine.overdue(number, agent_ids, seconds):
            # The agent is told what was recorded for it, so that it can stop work.
            self._bus.publish(vote.seating.topics[timeout.agent_id], timeout)
            self.on_receive(timeout)


def _log_error(vote: OpenVote) -> None:
    if vote.machine.error:
        log_failure(vote.machine.rules.aggregator, vote.machine.error)
