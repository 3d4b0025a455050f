"""Seeded populations of rule agents, and one vote among them."""

import random
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Literal, Self

from msgspec.structs import replace
from pydantic import Field, model_validator

from actors.agents.base import Agent
from actors.agents.rules import (
    FollowerAgent,
    PersuadableAgent,
    RankedAgent,
    StaticAgent,
)
from actors.coordinator import Coordinator
from protocol.events import Observer
from protocol.machine import VoteMachine, start_vote
from protocol.messages import LIST_BALLOTS, StartVote
from protocol.rules import Rules
from protocol.rules_table import RulesTable
from simulation.network import Faults, Network
from simulation.run import Run
from simulation.virtual_vote import VirtualVote

Chance = Annotated[float, Field(ge=0, le=1)]

_MAX_SECONDS = 10**9
_RULES = ("static", "ranked", "follower", "persuadable")
# Each turns a uniform draw into a whole weight.
_WEIGHTS: dict[str, Callable[[float], int]] = {
    "equal": lambda draw: 1,
    "uniform": lambda draw: 1 + int(draw * 100),
    "pareto": lambda draw: int(10 / (1 - draw) ** (1 / 1.16)),  # the 80-20 rule
}


class Scenario(RulesTable):
    """A kind of group, the faults of its network, and the rules that it votes by.

    One of ``options`` is right. Each agent starts with it by the chance ``competence``,
    or else with a wrong one. By the chance ``shared_error`` an agent takes its opinion
    from a source that all share, which is just as competent.
    """

    size: Annotated[int, Field(ge=1, le=100_000)] = 5
    options: Annotated[int, Field(ge=2, le=26)] = 3
    weights: Literal["equal", "uniform", "pareto"] = "equal"
    rule: Literal["static", "ranked", "follower", "persuadable", "mixed"] = "static"
    competence: Chance = 0.6
    shared_error: Chance = 0
    follow: Chance = 0.5
    delay: Annotated[float, Field(ge=0, le=_MAX_SECONDS)] = 0
    drop: Chance = 0
    duplicate: Chance = 0
    crash: Chance = 0

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if self.rules.hooks.ballot == "number":
            raise ValueError("aggregator: a scenario's options are not numbers")
        if self.rules.seconds > _MAX_SECONDS:
            raise ValueError(f"timeout: the limit is {_MAX_SECONDS:,} seconds")
        return self

    @cached_property
    def rules(self) -> Rules:
        """The rules of the vote."""
        return Rules(**self.settings())

    @cached_property
    def labels(self) -> tuple[str, ...]:
        """The options: A, B, C and so on."""
        return tuple("ABCDEFGHIJKLMNOPQRSTUVWXYZ"[: self.options])

    @cached_property
    def _names(self) -> list[str]:
        return [f"a{number}" for number in range(1, self.size + 1)]

    @cached_property
    def _faults(self) -> Faults:
        return Faults(self.delay, self.drop, self.duplicate, self.crash)

    @cached_property
    def _call(self) -> StartVote:
        return start_vote(self.rules, "any", self.labels, question="")

    def coordinator(self, seed: int) -> Coordinator:
        """Return this seed's agents as live actors, on a bus without faults."""
        agents, _ = self._populate(random.Random(seed), seed)
        return Coordinator(agents.values(), **self.settings())

    def run(self, seed: int, observer: Observer | None = None) -> Run:
        """Hold this seed's vote on the virtual clock."""
        rng, rules = random.Random(seed), self.rules
        agents, truth = self._populate(rng, seed)
        roster = rules.seat({name: agent.weight for name, agent in agents.items()})
        call = replace(self._call, vote_id=str(seed))
        machine = VoteMachine(rules, roster, call, observer)
        return VirtualVote(machine, agents, Network(self._faults, rng)).run(truth)

    def _populate(self, rng: random.Random, seed: int) -> tuple[dict[str, Agent], str]:
        labels, draw, competence = self.labels, rng.random, self.competence
        right = int(draw() * len(labels))

        def judge() -> str:
            off = 0 if draw() < competence else 1 + int(draw() * (len(labels) - 1))
            return labels[right - off]

        # These are drawn first, so that one seed gives every rule the same people.
        shared, copying, weigh = judge(), self.shared_error, _WEIGHTS[self.weights]
        people = [
            (name, weigh(draw()), shared if copying and draw() < copying else judge())
            for name in self._names
        ]
        agents = {
            name: self._agent(name, weight, opinion, rng, seed)
            for name, weight, opinion in people
        }
        return agents, labels[right]

    def _agent(
        self, name: str, weight: int, opinion: str, rng: random.Random, seed: int
    ) -> Agent:
        kind = rng.choice(_RULES) if self.rule == "mixed" else self.rule
        reason = "I believe so" if self.rule in ("mixed", "persuadable") else ""
        if kind == "ranked":
            return RankedAgent(name, weight, self._list(opinion, rng), reason=reason)
        is_list = self.rules.hooks.ballot in LIST_BALLOTS
        ballot = self._list(opinion, rng) if is_list else opinion
        if kind == "static":
            return StaticAgent(name, weight, ballot, reason=reason)
        if kind == "follower":
            return FollowerAgent(name, weight, ballot, self.follow, seed)
        # Were all as easily moved, the two sides of a tie would only swap.
        needs = 1 + int(rng.random() * self.size / 2 + rng.random())
        return PersuadableAgent(name, weight, ballot, needs, reason=reason)

    def _list(self, first: str, rng: random.Random) -> list[str]:
        """Return a full ranking; for approval, some of its upper half."""
        rest = [option for option in self.labels if option != first]
        rng.shuffle(rest)
        if self.rules.hooks.ballot == "approval":
            del rest[rng.randint(0, len(rest) // 2) :]
        return [first, *rest]
