"""Seeded populations of rule agents, and one vote among them."""

import random
from collections.abc import Callable
from functools import cached_property
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field, model_validator

from actors.agents.base import RuleAgent
from actors.agents.rules import (
    FollowerAgent,
    PersuadableAgent,
    RankedAgent,
    StaticAgent,
)
from actors.asking import Asker
from actors.coordinator import Coordinator
from protocol.events import Observer
from protocol.machine import VoteMachine
from protocol.messages import Call, StartVote, Vote
from protocol.results import VoteResult
from protocol.rules import Rules
from simulation.network import Delivery, Faults, FaultyBus
from simulation.rules_table import RulesTable

Chance = Annotated[float, Field(ge=0, le=1)]

_RULES = ("static", "ranked", "follower", "persuadable")
# Each turns a uniform draw into a whole weight.
_WEIGHTS: dict[str, Callable[[float], int]] = {
    "equal": lambda draw: 1,
    "uniform": lambda draw: 1 + int(draw * 100),
    "pareto": lambda draw: int(10 / (1 - draw) ** (1 / 1.16)),  # the 80-20 rule
}


class Run(NamedTuple):
    """A finished vote, the option that was right, and the virtual time that it took."""

    machine: VoteMachine
    truth: str
    seconds: float
    transcript: list[Delivery]

    @property
    def result(self) -> VoteResult:
        """What ``run_vote`` would have returned."""
        return self.machine.result()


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
    delay: Annotated[float, Field(ge=0, le=1e9)] = 0
    drop: Chance = 0
    duplicate: Chance = 0
    crash: Chance = 0
    timeout: Annotated[float, Field(gt=0, le=1e9)] = 5

    @model_validator(mode="after")
    def _check_rules(self) -> Self:
        if self.rules.hooks.ballot == "number":
            raise ValueError("aggregator: a scenario's options are not numbers")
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

    def coordinator(self, seed: int) -> Coordinator:
        """Return this seed's agents as live actors, on a bus without faults."""
        agents, _ = self._populate(random.Random(seed), seed)
        return Coordinator(agents.values(), **self.settings())

    def run(
        self, seed: int, observer: Observer | None = None, trace: bool = True
    ) -> Run:
        """Hold this seed's vote on the virtual clock. ``trace`` keeps a transcript."""
        rng, rules = random.Random(seed), self.rules
        agents, truth = self._populate(rng, seed)
        roster = rules.seat({name: agent.weight for name, agent in agents.items()})
        call = StartVote(str(seed), self.labels, "", rules.hooks.ballot)
        machine = VoteMachine(rules, roster, call, observer)

        askers = {name: Asker(agent) for name, agent in agents.items()}

        def answer(agent_id: str, call: Call) -> Vote:
            vote = askers[agent_id].at_once(call)
            assert isinstance(vote, Vote)
            return vote

        if not trace and not any(self._faults):
            machine.play(answer)
            return Run(machine, truth, 0.0, [])
        bus = FaultyBus(machine, answer, self._faults, rng)
        bus.run()
        return Run(machine, truth, bus.ended_at, bus.transcript)

    def _populate(
        self, rng: random.Random, seed: int
    ) -> tuple[dict[str, RuleAgent], str]:
        labels, draw, competence = self.labels, rng.random, self.competence
        right = int(draw() * len(labels))

        def judge() -> str:
            off = 0 if draw() < competence else 1 + int(draw() * (len(labels) - 1))
            return labels[right - off]

        shared, shared_error, rule = judge(), self.shared_error, self.rule
        weigh = _WEIGHTS[self.weights]
        reason = "I believe so" if rule in ("mixed", "persuadable") else ""
        agents: dict[str, RuleAgent] = {}
        for name in self._names:
            weight = weigh(draw())
            opinion = shared if shared_error and draw() < shared_error else judge()
            kind = rng.choice(_RULES) if rule == "mixed" else rule
            if kind == "static":
                agents[name] = StaticAgent(name, weight, opinion, reason=reason)
            elif kind == "follower":
                agents[name] = FollowerAgent(name, weight, opinion, self.follow, seed)
            elif kind == "persuadable":
                # Were all as easily moved, the two sides of a tie would only swap.
                needs = 1 + int(draw() * self.size / 2 + draw())
                agents[name] = PersuadableAgent(
                    name, weight, opinion, needs, reason=reason
                )
            else:
                rest = sorted((o for o in labels if o != opinion), key=lambda _: draw())
                agents[name] = RankedAgent(
                    name, weight, [opinion, *rest], reason=reason
                )
        return agents, labels[right]
