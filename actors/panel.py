"""Who sits on a panel, and the roster that each vote takes from it."""

import inspect
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from actors.agents.base import Agent
from actors.asking import hears_endings
from protocol.arithmetic import Weight, check_seconds, check_weight, check_weights
from protocol.frozen import FrozenDict
from protocol.roster import Roster, check_agent_id
from protocol.rules import Rules

if TYPE_CHECKING:
    from actors.journal.setup import Setup

# Signatures are slow to load, and only a journal or a calibration needs them.
# pylint: disable=import-outside-toplevel,redefined-outer-name

_weight_of = attrgetter("weight")


@dataclass(frozen=True)
class Seating:
    """One vote's rules and roster, and the agents in its seats. It never changes."""

    rules: Rules
    roster: Roster
    agents: Mapping[str, Agent]

    @cached_property
    def setup(self) -> "Setup":
        """All this as a journal knows it."""
        from actors.journal.setup import Setup

        return Setup(self.rules, self.roster, self.agents)


class Panel:
    """The agents by id. Whoever uses it from several threads must hold a lock."""

    def __init__(self, agents: Iterable[Agent], rules: Rules) -> None:
        if not isinstance(agents, Iterable):
            raise TypeError(f"agents must be a list of agents, not {agents!r}")
        self.rules = rules
        self.agents: dict[str, Agent] = {}
        self._seating: Seating | None = None
        self._seated_weights: list[Any] = []
        for agent in agents:
            self.add(agent)
        if not self.agents:
            raise ValueError("agents must not be empty")

    def add(self, agent: Agent) -> None:
        """Seat an agent from the next vote on."""
        name = _check_agent(agent)
        if name in self.agents:
            raise ValueError(f"agent ids must be unique, but {name!r} is there twice")
        if self.rules.fitted and (fitted := self.rules.fitted.signatures.get(name)):
            _check_unchanged(agent, fitted)
        self.agents[name], self._seating = agent, None

    def remove(self, agent_id: str) -> None:
        """Unseat an agent from the next vote on."""
        if agent_id not in self.agents:
            raise ValueError(f"there is no agent {agent_id!r}")
        if not any(a.weight for name, a in self.agents.items() if name != agent_id):
            raise ValueError(f"without agent {agent_id!r} the panel has no weight")
        del self.agents[agent_id]
        self._seating = None

    def weights(self) -> dict[str, Weight]:
        """Return each agent's weight as it is now."""
        return check_weights({name: a.weight for name, a in self.agents.items()})

    def seating(self, weights: Mapping[str, Weight] | None = None) -> Seating:
        """Return the seating for a vote, in which ``weights`` replace some agents' own."""
        present = list(map(_weight_of, self.agents.values()))
        if not self._seating or present != self._seated_weights:
            agents = self._seating.agents if self._seating else FrozenDict(self.agents)
            self._seating = Seating(self.rules, self._roster({}), agents)
            self._seated_weights = present
        if weights is None:
            return self._seating
        if not isinstance(weights, Mapping):
            raise TypeError(f"weights must map ids to numbers, not {weights!r}")
        if self.rules.fitted:
            raise ValueError(
                "a calibrated panel has its own weights; leave out weights"
            )
        if strangers := weights.keys() - self.agents.keys():
            raise ValueError(f"weights: there is no agent {strangers.pop()!r}")
        return Seating(
            self.rules, self._roster(check_weights(weights)), self._seating.agents
        )

    def _roster(self, instead: dict[str, Weight]) -> Roster:
        costs = {
            name: check_weight(agent.cost, f"the cost of agent {name!r}")
            for name, agent in self.agents.items()
            if agent.cost != 1
        }
        return self.rules.seat(self.weights() | instead, costs)


def _check_agent(agent: Agent) -> str:
    if not isinstance(agent, Agent):
        raise TypeError(f"agents must be Agent objects, not {agent!r}")
    if not hasattr(agent, "agent_id") or not hasattr(agent, "weight"):
        raise TypeError(f"{type(agent).__name__}.__init__ must call Agent.__init__")
    name = check_agent_id(agent.agent_id)
    check_weight(agent.weight, f"the weight of agent {name!r}")
    if agent.timeout is not None:
        check_seconds(agent.timeout, f"the timeout of agent {name!r}")
    if hears_endings(agent) and inspect.iscoroutinefunction(agent.on_ending):
        raise TypeError(f"on_ending of agent {name!r} must be a plain def")
    return name


def _check_unchanged(agent: Agent, calibrated_signature: str) -> None:
    from actors.signatures import signature_of

    if signature_of(agent, calibrated_signature) != calibrated_signature:
        raise ValueError(
            f"agent {agent.agent_id!r} has changed since it was calibrated; put back "
            "its model and settings, or record its votes and calibrate again"
        )
