"""Panel files: a question, its rules and its agents, in TOML."""

import importlib
import sys
from pathlib import Path
from typing import Any, NamedTuple

from actors.agents import rules as rule_agents
from actors.agents.base import Agent
from actors.agents.function import CALLABLE_TIMEOUT, FunctionAgent
from actors.agents.human import HumanAgent
from actors.failures import describe
from actors.signatures import digest
from consensus.files.toml import read_toml
from protocol.answers import check_options
from protocol.arithmetic import check_weight
from protocol.messages import Choice
from protocol.roster import check_agent_id
from protocol.rules import Rules
from simulation.rules_table import RULE_KEYS, RulesTable
from simulation.schema import Strict, check_placed, suggest, validate, within


class _Seat(Strict):
    id: str
    kind: str = ""
    weight: int | float = 1
    timeout: float | None = None
    cost: int | float | None = None

    def make(self, folder: Path) -> Agent:
        """Return the agent. ``folder`` is where the panel file is."""
        del folder
        return self._as(HumanAgent)

    def _as(self, kind: Any, *first: Any, skip: str = "") -> Agent:
        rest = self.model_dump(
            exclude={"id", "kind", "weight", skip}, exclude_none=True
        )
        agent: Agent = kind(self.id, self.weight, *first, **rest)
        return agent


class _Static(_Seat):
    opinion: Choice | list[Choice]
    reason: str | None = None

    def make(self, folder: Path) -> Agent:
        kind = getattr(rule_agents, f"{self.kind.title()}Agent")
        return self._as(kind, self.opinion, skip="opinion")


class _Follower(_Static):
    probability: float | None = None
    seed: int | None = None


class _Persuadable(_Static):
    persuaded_by: int | None = None


class _Ranked(_Seat):
    preferences: list[Choice]
    reason: str | None = None

    def make(self, folder: Path) -> Agent:
        return self._as(rule_agents.RankedAgent)


class _Llm(_Seat):
    model: str
    instructions: str | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    concurrency: int | None = None
    params: dict[str, Any] | None = None

    def make(self, folder: Path) -> Agent:
        return self._as(importlib.import_module("actors.agents.llm.agent").LLMAgent)


class _Remote(_Seat):
    bus: str

    def make(self, folder: Path) -> Agent:
        return self._as(importlib.import_module("actors.remote.agent").RemoteAgent)


class _Python(_Seat):
    callable: str

    def make(self, folder: Path) -> Agent:
        module, _, name = self.callable.partition(":")
        if not module or not name:
            raise ValueError('callable: write it as "module:name"')
        sys.path[:0] = [p for p in (str(folder), str(Path.cwd())) if p not in sys.path]
        try:
            target = getattr(importlib.import_module(module), name)
        except Exception as error:  # whatever the user's module does as it loads
            raise ValueError(f"callable: cannot load it: {describe(error)}") from None
        if isinstance(target, type) and issubclass(target, Agent):
            return self._as(target, skip="callable")
        return self._as(FunctionAgent, target, skip="callable")


_KINDS: dict[str, type[_Seat]] = {
    "static": _Static,
    "ranked": _Ranked,
    "follower": _Follower,
    "persuadable": _Persuadable,
    "llm": _Llm,
    "human": _Seat,
    "remote": _Remote,
    "python": _Python,
}


class _File(Strict):
    question: str = ""
    options: list[Choice] | None = None
    rules: dict[str, Any] = {}
    agents: list[dict[str, Any]]


class PanelFile(NamedTuple):
    """A checked panel file. No key is read and no code is loaded until ``agents``."""

    path: Path
    question: str
    options: list[Choice] | None
    settings: dict[str, Any]
    seats: list[_Seat]

    def has(self, kind: str) -> bool:
        """Say whether some agent is of this kind."""
        return any(seat.kind == kind for seat in self.seats)

    def agents(self) -> list[Agent]:
        """Build the agents."""
        agents = []
        for seat in self.seats:
            with within(f"{self.path}: agent {seat.id!r}"):
                agent = seat.make(self.path.resolve().parent)
            if isinstance(seat, (_Static, _Ranked)):
                rule = seat.model_dump(exclude={"weight", "timeout", "cost"})
                agent.signature = digest(rule)
            if isinstance(agent, FunctionAgent) and "timeout" not in self.settings:
                agent.timeout = agent.timeout or CALLABLE_TIMEOUT
            agents.append(agent)
        return agents


def read_panel(path: Path) -> PanelFile:
    """Read and check a panel file."""
    data = read_toml(path)
    with within(path):
        check_placed(data.keys() & RULE_KEYS, "rules")
        file = validate(_File, data)
        with within("rules"):
            settings = validate(RulesTable, file.rules).settings()
            rules = Rules(**settings)
        if file.options is not None:
            check_options(file.options, rules.hooks.ballot)
        seats: dict[str, _Seat] = {}
        for number, table in enumerate(file.agents, 1):
            with within(f"agent {table.get('id', number)!r}"):
                seat = _read_seat(table, file.options)
                if seats.setdefault(seat.id, seat) is not seat:
                    raise ValueError("id: another agent has it; give each its own")
        if not any(seat.weight for seat in seats.values()):
            raise ValueError("agents: add an [[agents]] table with a weight above 0")
    return PanelFile(path, file.question, file.options, settings, list(seats.values()))


def _read_seat(table: dict[str, Any], options: list[Choice] | None) -> _Seat:
    kind = str(table.get("kind", ""))
    if kind not in _KINDS:
        raise ValueError(f"kind: {suggest(kind, list(_KINDS))}")
    check_placed(table.keys() & RULE_KEYS - {"timeout"}, "rules")
    seat = validate(_KINDS[kind], table)
    check_agent_id(seat.id)
    check_weight(seat.weight, "weight")
    for key in ("opinion", "preferences"):
        named = table.get(key, [])
        for choice in named if isinstance(named, list) else [named]:
            if options and choice not in options:
                fix = suggest(str(choice), list(map(str, options)))
                raise ValueError(f"{key}: {choice!r} is not an option; {fix}")
    return seat
