"""One vote in virtual time: the live state machine and agents, without the actors."""

import asyncio
import copy
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple

from actors.agents.base import Agent
from actors.agents.rules import RememberingAgent
from actors.asking import Asker
from actors.failures import log_failure
from actors.voters import group_by_deadline
from protocol.machine import Send, VoteMachine
from protocol.messages import Call, Ending, Vote
from simulation.clock import VirtualLoop
from simulation.network import COORDINATOR, Network
from simulation.run import Run

# The real seconds that a plain def may block for: its deadline, within these bounds.
_MIN_PATIENCE, _MAX_PATIENCE = 5, 60
# An agent that wakes this often with no deadline ahead is taken to be polling for ever.
_MAX_AIMLESS_TICKS = 100_000


class _Work(NamedTuple):
    """A call that an agent has yet to answer."""

    call: Call
    answer: asyncio.Task[None] | Future[Any]


class VirtualVote:
    """Drives a machine as the coordinator's actor does, and asks agents as theirs do."""

    def __init__(
        self, machine: VoteMachine, agents: Mapping[str, Agent], network: Network
    ) -> None:
        self._machine, self._agents = machine, agents
        self._network, self._clock = network, network.clock
        self._askers: dict[str, Asker] = {}
        self._seconds: dict[str, float] = {}
        self._needs_loop = False
        for name, agent in agents.items():
            asker, self._seconds[name] = Asker.under(machine.rules, agent)
            self._askers[name] = asker
            self._needs_loop |= not asker.is_instant
        self._work: dict[str, _Work] = {}
        self._deadlines_ahead = self._aimless_ticks = 0
        self._ended_at = 0.0
        self._error: BaseException | None = None

    def run(self, truth: Any) -> Run:
        """Hold the vote, and deliver whatever is still on its way when it ends."""
        machine, network = self._machine, self._network
        is_flawless = not any(network.faults)
        try:
            network.plan_crashes(machine.roster.ids, machine.rules.max_rounds)
            if self._needs_loop:
                self._run_on_a_loop()
            else:
                (self._send_by_hand if is_flawless else self._send)(machine.start())
                while self._step():
                    pass
        finally:
            if not (is_flawless and machine.ending):  # some may not have heard it end
                for agent in self._agents.values():
                    if isinstance(agent, RememberingAgent):
                        agent.forget(machine.vote_id)
        if error := self._error or machine.error:
            raise error
        return Run(machine, network.lines, self._ended_at, truth)

    def _run_on_a_loop(self) -> None:
        longest = max(self._seconds.values())
        loop = VirtualLoop(self._clock, min(max(longest, _MIN_PATIENCE), _MAX_PATIENCE))
        # A rate limit remembers times, and those of another clock mean nothing here.
        paces = [(agent, agent.pace) for agent in self._agents.values() if agent.pace]
        try:
            for agent, pace in paces:
                agent.pace = copy.copy(pace)
            self._send(self._machine.start())
            loop.run_while(self._step, awaited=self._work)
        finally:
            self._work.clear()
            for agent, pace in paces:
                agent.pace = pace
            loop.shut_down()

    def _step(self) -> bool:
        """Let the next thing happen. False means that the vote is over."""
        has_aim = self._network.in_flight or self._deadlines_ahead
        if self._error or self._machine.ending and not self._network.in_flight:
            return False
        self._aimless_ticks = 0 if has_aim else self._aimless_ticks + 1
        if self._aimless_ticks > _MAX_AIMLESS_TICKS or not self._clock.tick():
            self._end_the_wait()
        return True

    def _end_the_wait(self) -> None:
        """Deal with agents who have no deadline, and will never be heard."""
        machine, seconds = self._machine, self._machine.rules.seconds
        overdue = machine.overdue(machine.round, machine.roster.ids, seconds)
        silent = [vote.agent_id for vote in overdue]
        if seconds == math.inf or any(name in self._work for name in silent):
            names = ", ".join(map(repr, silent[:5]))
            raise RuntimeError(
                f"round {machine.round} would wait for ever for {names}; set a timeout"
            )
        # They may take any time, as a nested workflow may, but their messages were lost.
        self._set_deadline(machine.round, silent, seconds)

    # The coordinator's side.

    def _send(self, send: Send) -> None:
        agent_ids, message = send
        for name in agent_ids:
            self._network.carry(name, message, self._hear)
        if isinstance(message, Call):
            self._set_deadlines(message.round, agent_ids)
        else:
            self._ended_at = self._clock.now

    def _send_by_hand(self, send: Send) -> None:
        """Do as ``_send`` and the clock would with instant agents and no faults, faster."""
        lines, askers, machine = self._network.lines, self._askers, self._machine
        agent_ids, message = send
        while isinstance(message, Call):
            for name in agent_ids:
                lines.append((0.0, name, "delivered", message))
            sent = None
            for name in agent_ids:
                answer = askers[name].at_once(message)
                if isinstance(answer, Vote):
                    lines.append((0.0, COORDINATOR, "delivered", answer))
                    sent = machine.receive(answer) or sent
                else:
                    self._expect(name, _Work(message, answer))
            if not sent:
                self._set_deadlines(message.round, agent_ids)
                return
            agent_ids, message = sent
        for name in agent_ids:
            lines.append((0.0, name, "delivered", message))
            self._tell_ending(name, message)

    def _count(self, _: str, vote: Vote) -> None:
        if send := self._machine.receive(vote):
            self._send(send)

    def _set_deadlines(self, number: int, agent_ids: Sequence[str]) -> None:
        for seconds, group in group_by_deadline(agent_ids, self._seconds.__getitem__):
            self._set_deadline(number, group, seconds)

    def _set_deadline(self, number: int, agent_ids: list[str], seconds: float) -> None:
        self._deadlines_ahead += 1
        time = self._clock.now + seconds
        self._clock.at(time, self._expire, number, agent_ids, seconds)

    def _expire(self, number: int, agent_ids: list[str], seconds: float) -> None:
        self._deadlines_ahead -= 1
        for timeout in self._machine.overdue(number, agent_ids, seconds):
            name = timeout.agent_id
            if name in self._work and self._askers[name].keeps_time:
                continue  # its deadline is set again once it has answered
            self._withdraw(name)
            now = self._clock.now
            self._network.lines.append((now, COORDINATOR, "deadline", timeout))
            self._count(COORDINATOR, timeout)

    # The agents' side.

    def _hear(self, name: str, message: Call | Ending) -> None:
        if work := self._work.get(name):
            if isinstance(message, Call) and message.round <= work.call.round:
                return  # a repeat, or one that was overtaken
            self._withdraw(name)
        if not isinstance(message, Call):
            self._tell_ending(name, message)
        elif not self._askers[name].is_instant:
            task = asyncio.create_task(self._ask(name, message))
            self._work[name] = _Work(message, task)
        elif isinstance(answer := self._askers[name].at_once(message), Vote):
            self._network.carry(COORDINATOR, answer, self._count)
        else:
            self._expect(name, _Work(message, answer))

    async def _ask(self, name: str, call: Call) -> None:
        keeps_own_time = self._askers[name].keeps_time
        seconds = self._seconds[name] if keeps_own_time else math.inf
        try:
            vote = await self._askers[name].ask(call, seconds)
        except (asyncio.CancelledError, GeneratorExit):
            raise
        except BaseException as error:  # pylint: disable=broad-exception-caught
            self._error = self._error or error  # a Task would keep it to itself
            return
        if (work := self._work.get(name)) and work.answer is asyncio.current_task():
            self._reply(vote)
            if keeps_own_time:
                self._set_deadlines(call.round, [name])

    def _expect(self, name: str, work: _Work) -> None:
        """Wait for the Future with which a ``RuleAgent`` answers later."""

        def reply(answer: Future[Any]) -> None:
            if self._work.get(name) is work:
                self._reply(self._askers[name].vote_of(work.call, answer))

        self._work[name], clock = work, self._clock
        work.answer.add_done_callback(lambda done: clock.at(clock.now, reply, done))

    def _reply(self, vote: Vote) -> None:
        del self._work[vote.agent_id]
        self._network.carry(COORDINATOR, vote, self._count)

    def _withdraw(self, name: str) -> None:
        work = self._work.pop(name, None)
        if work and isinstance(work.answer, asyncio.Task):
            work.answer.cancel()

    def _tell_ending(self, name: str, ending: Ending) -> None:
        agent = self._agents[name]
        try:
            agent.on_ending(ending)
        except Exception as error:  # pylint: disable=broad-exception-caught
            if self._machine.rules.strict:
                raise
            log_failure(agent.on_ending, error)
