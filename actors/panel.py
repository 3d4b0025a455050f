"""A panel's members and the actors that stand for them."""

import inspect
import math
import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from actors.agents.base import Agent, hears_endings
from actors.bus import Bus, Topics
from actors.coordinator_actor import CoordinatorActor, Seating
from actors.runtime.mailbox import LightActor, start_actors, stop_actors
from actors.runtime.scope import Scope
from actors.voter_actor import VoterActor
from protocol.arithmetic import Weight, check_seconds, check_weight
from protocol.roster import check_agent_id
from protocol.rules import Rules


class Member(NamedTuple):
    """An agent with the figures that it had when it joined."""

    agent: Agent
    weight: Weight
    cost: Weight
    timeout: float | None


class Panel:
    """Keeps one actor alive for each member. The caller serialises its use.

    ``scopes`` has an entry for each open vote.
    """

    def __init__(
        self, agents: Iterable[Agent], rules: Rules, bus: Bus, topics: Topics
    ) -> None:
        self.rules, self.bus, self.topics = rules, bus, topics
        self.members: dict[str, Member] = {}
        self.scopes: dict[str, Scope] = {}
        self.instant = False  # every member answers without an event loop
        self._voters: dict[str, VoterActor] = {}
        self._leaving: dict[VoterActor, set[str]] = {}
        if not isinstance(agents, Iterable):
            raise TypeError(f"agents must be a list of agents, not {agents!r}")
        for agent in agents:
            self._enrol(agent)
        if not self.members:
            raise ValueError("agents must not be empty")
        self._stale = True
        self._coordinator: CoordinatorActor | None = None
        self.ready()

    def add(self, agent: Agent) -> None:
        """Seat an agent from the next vote on."""
        self._enrol(agent)
        self._stale = True

    def remove(self, agent_id: str) -> None:
        """Unseat an agent. Its actor stays for the votes that are open."""
        if agent_id not in self.members:
            raise ValueError(f"there is no agent {agent_id!r}")
        if not any(m.weight for name, m in self.members.items() if name != agent_id):
            raise ValueError(f"without agent {agent_id!r} the panel has no weight")
        del self.members[agent_id]
        self._stale = True
        if voter := self._voters.pop(agent_id, None):
            self._leaving[voter] = set(self.scopes)

    def ready(self) -> CoordinatorActor:
        """Bring the actors up to date, anew after pykka's stop_all(), for a vote."""
        coordinator = self._coordinator
        if coordinator is None or coordinator.actor_stopped.is_set():
            self._voters.clear()
            self._leaving.clear()
            coordinator = CoordinatorActor(
                self.bus, self.topics, self._seat(), self.rules
            )
            coordinator.voters = lambda: [*self._voters.values(), *self._leaving]
        elif self._stale:
            coordinator.seating = self._seat()
        else:
            return coordinator
        new: list[LightActor] = [*self._new_voters(coordinator.seating)]
        if coordinator is not self._coordinator:
            # Last, so that stop_all() reaches it first and it stops the rest in one go.
            new.append(coordinator)
        start_actors(new)
        self.instant = all(voter.choose for voter in self._voters.values())
        self._coordinator, self._stale = coordinator, False
        return coordinator

    def release(self, vote_id: str) -> None:
        """Forget an ended vote."""
        del self.scopes[vote_id]
        if self._leaving:
            for votes in self._leaving.values():
                votes.discard(vote_id)
            self._dismiss()

    def stop(self) -> None:
        """Stop every actor, which cancels the open votes."""
        if self._coordinator:
            stop_actors([self._coordinator])

    def _dismiss(self) -> None:
        """Stop the actors of removed agents that no open vote needs."""
        if gone := [voter for voter, votes in self._leaving.items() if not votes]:
            for voter in gone:
                del self._leaving[voter]
            stop_actors(gone)

    def _enrol(self, agent: Agent) -> None:
        if not isinstance(agent, Agent):
            raise TypeError(f"agents must be Agent objects, not {agent!r}")
        if not hasattr(agent, "agent_id") or not hasattr(agent, "weight"):
            raise TypeError(f"{type(agent).__name__}.__init__ must call Agent.__init__")
        name, timeout = check_agent_id(agent.agent_id), agent.timeout
        if name in self.members:
            raise ValueError(f"agent ids must be unique, but {name!r} is there twice")
        if hears_endings(agent) and inspect.iscoroutinefunction(agent.on_ending):
            raise TypeError(f"on_ending of agent {name!r} must be a plain def")
        if timeout is not None:
            timeout = check_seconds(timeout, f"the timeout of agent {name!r}")
        self.members[name] = Member(
            agent,
            check_weight(agent.weight, f"the weight of agent {name!r}"),
            check_weight(agent.cost, f"the cost of agent {name!r}"),
            math.inf if agent.keeps_time else timeout,
        )

    def _seat(self) -> Seating:
        self._dismiss()
        members = self.members.items()
        weights = {name: member.weight for name, member in members}
        costs = {name: member.cost for name, member in members if member.cost != 1}
        timeouts = {name: m.timeout for name, m in members if m.timeout is not None}
        topics = {name: self.topics.agent(name) for name in weights}
        # An id that is taken up again must not hear the calls for its last holder.
        for voter in self._leaving:
            if voter.agent_id in topics:
                topics[voter.agent_id] += f"/{os.urandom(8).hex()}"
        topics.update((name, voter.topic) for name, voter in self._voters.items())
        return Seating(self.rules.seat(weights, costs), topics, timeouts)

    def _new_voters(self, seating: Seating) -> Iterator[VoterActor]:
        for name, member in self.members.items():
            if name not in self._voters:
                self._voters[name] = voter = VoterActor(
                    self.bus,
                    self.topics,
                    member.agent,
                    self.scopes,
                    seating.topics[name],
                )
                yield voter
