"""The voter actors that a coordinator actor has started, and stops."""

import math
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from actors.agents.base import Agent
from actors.bus import Bus, Topics
from actors.panel import Seating
from actors.voter_actor import VoterActor
from protocol.rules import Rules


class Addresses(NamedTuple):
    """How to reach one vote's agents, and how long to wait for each.

    ``deadlines`` has those that differ from the rules'. ``need_loop`` says that some
    agent runs in a Task.
    """

    topics: Mapping[str, str]
    deadlines: Mapping[str, float]
    need_loop: bool

    def by_deadline(
        self, agent_ids: Sequence[str], usual: float
    ) -> Iterable[tuple[float, Sequence[str]]]:
        """Return each deadline that these agents have, with those who have it."""
        if not self.deadlines:
            return [(usual, agent_ids)] if usual < math.inf else []
        return group_by_deadline(
            agent_ids, lambda name: self.deadlines.get(name, usual)
        )


def group_by_deadline(
    agent_ids: Iterable[str], seconds_of: Callable[[str], float]
) -> Iterable[tuple[float, list[str]]]:
    """Group agents by their seconds, and leave out those who have no deadline."""
    groups: dict[float, list[str]] = defaultdict(list)
    for agent_id in agent_ids:
        groups[seconds_of(agent_id)].append(agent_id)
    groups.pop(math.inf, None)
    return groups.items()


class Voters:
    """Keeps an actor for each agent on the panel, or in a vote that is still open."""

    def __init__(self, bus: Bus, topics: Topics, rules: Rules) -> None:
        self._bus, self._topics, self._rules = bus, topics, rules
        self._agents: Mapping[str, Agent] | None = None
        self._addresses = Addresses({}, {}, need_loop=False)
        self._seated: dict[str, VoterActor] = {}
        self.leaving: list[VoterActor] = []

    def seat(self, seating: Seating) -> Addresses:
        """Make this the panel, and start actors for the agents that have none.

        A seat without an agent is for whoever subscribes to its topic.
        """
        if (agents := seating.agents) is self._agents:
            return self._addresses
        for name, voter in list(self._seated.items()):
            if agents.get(name) is not voter.agent:
                self.leaving.append(self._seated.pop(name))
        taken = {voter.topic for voter in self.leaving}
        for name, agent in agents.items():
            if name not in self._seated:
                topic = self._topics.agent(name)
                # An id that is taken up again must not hear its last holder's calls.
                topic += f"/{os.urandom(8).hex()}" if topic in taken else ""
                voter = VoterActor(self._bus, self._topics, agent, self._rules, topic)
                self._seated[name] = voter
                voter.launch()
        seated, usual = self._seated.items(), self._rules.seconds
        self._agents = agents
        self._addresses = Addresses(
            topics={name: self._topic_of(name) for name in seating.roster.ids},
            deadlines={name: v.deadline for name, v in seated if v.deadline != usual},
            need_loop=not all(voter.asker.is_instant for _, voter in seated),
        )
        return self._addresses

    def dismiss(self, in_use: Sequence[Addresses]) -> None:
        """Stop the actors of agents who have left, unless one of these votes has them."""
        leaving, self.leaving = self.leaving, []
        for voter in leaving:
            name = voter.agent.agent_id
            if any(vote.topics.get(name) == voter.topic for vote in in_use):
                self.leaving.append(voter)
            else:
                voter.stop()

    def stop(self) -> None:
        """Stop them all."""
        self.leaving += self._seated.values()
        self._seated.clear()
        self.dismiss([])

    def _topic_of(self, name: str) -> str:
        voter = self._seated.get(name)
        return voter.topic if voter else self._topics.agent(name)
