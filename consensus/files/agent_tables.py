"""The ``[[agents]]`` tables of a panel file: each kind's keys, and the agents they make."""

from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

from pydantic import Field

from actors.agents.base import Agent
from actors.agents.function import FunctionAgent
from actors.agents.human import HumanAgent
from actors.agents.rules import (
    FollowerAgent,
    PersuadableAgent,
    RankedAgent,
    StaticAgent,
)
from consensus.files.user_code import load_named
from protocol.arithmetic import check_weight
from protocol.messages import Choice
from protocol.mistakes import suggest, within
from protocol.roster import check_agent_id
from protocol.schema import Strict, validate

# Two kinds need an extra, so they are loaded only by a file that has them.
# pylint: disable=import-outside-toplevel

MAX_COUNT = 1000


class AgentTable(Strict):
    """The keys that every kind has. Those that a kind adds go to its constructor."""

    id: str
    kind: str
    weight: int | float = 1
    count: Annotated[int, Field(ge=1, le=MAX_COUNT)] = 1
    signature: str | None = None
    timeout: float | None = None
    cost: int | float | None = None
    price: dict[str, Any] | None = None
    rpm: int | float | None = None
    tpm: int | float | None = None

    def samples(self) -> list[Self]:
        """Return a table for each of the ``count`` agents."""
        if self.count == 1:
            return [self]
        return [self._sample(number) for number in range(1, self.count + 1)]

    def taking(self, calls_at_once: int | None) -> Self:
        """Return this table, with room for so many calls unless it sets a limit."""
        del calls_at_once
        return self

    def agents(self, folder: Path) -> list[Agent]:
        """Build the agents. ``folder`` is where the panel file is."""
        agents = [sample.make(folder) for sample in self.samples()]
        for agent in agents:
            if self.rpm or self.tpm:  # a provider's limit is for all of them together
                agent.pace = agents[0].pace
            if self.signature:
                agent.signature = self.signature
        return agents

    def make(self, folder: Path) -> Agent:
        """Build one agent."""
        raise NotImplementedError

    def _sample(self, number: int) -> Self:
        return self.model_copy(update={"id": f"{self.id}.{number}", "count": 1})

    def _as(self, kind: Any, *first: Any, skip: str = "") -> Agent:
        ours = {"id", "kind", "weight", "count", "signature", skip}
        keywords = self.model_dump(exclude=ours, exclude_none=True)
        agent: Agent = kind(self.id, self.weight, *first, **keywords)
        return agent


class _Human(AgentTable):
    def make(self, folder: Path) -> Agent:
        return self._as(HumanAgent)


class _Static(AgentTable):
    agent_class: ClassVar[type[Agent]] = StaticAgent
    opinion: Choice | list[Choice]
    reason: str | None = None

    def make(self, folder: Path) -> Agent:
        return self._as(self.agent_class, self.opinion, skip="opinion")


class _Follower(_Static):
    agent_class = FollowerAgent
    probability: float | None = None
    seed: int | None = None


class _Persuadable(_Static):
    agent_class = PersuadableAgent
    persuaded_by: int | None = None


class _Ranked(AgentTable):
    preferences: list[Choice]
    reason: str | None = None

    def make(self, folder: Path) -> Agent:
        return self._as(RankedAgent)


class _Llm(AgentTable):
    model: str
    instructions: str | None = None
    reasoning: str | None = None
    system_message: bool | None = None
    params: dict[str, Any] | None = None
    base_url: str | None = None
    api_key_env: str | None = None
    headers: dict[str, str] | None = None
    headers_env: dict[str, str] | None = None
    stream: bool | None = None
    concurrency: int | None = None

    def taking(self, calls_at_once: int | None) -> Self:
        own = self.concurrency
        return self.model_copy(
            update={"concurrency": calls_at_once if own is None else own}
        )

    def make(self, folder: Path) -> Agent:
        from actors.agents.llm.agent import LLMAgent

        return self._as(LLMAgent)

    def _sample(self, number: int) -> Self:
        sample, params = super()._sample(number), self.params or {}
        if not isinstance(params.get("seed"), int):
            return sample
        # With one seed, they would be one sample many times.
        own_seed = {"seed": params["seed"] + number - 1}
        return sample.model_copy(update={"params": params | own_seed})


class _Remote(AgentTable):
    bus: str

    def make(self, folder: Path) -> Agent:
        from actors.remote.agent import RemoteAgent

        return self._as(RemoteAgent)


class _Python(AgentTable):
    callable: str

    def make(self, folder: Path) -> Agent:
        with within("callable"):
            target = load_named(self.callable, folder)
        if isinstance(target, type) and issubclass(target, Agent):
            return self._as(target, skip="callable")
        return self._as(FunctionAgent, target, skip="callable")


_KINDS: dict[str, type[AgentTable]] = {
    "static": _Static,
    "ranked": _Ranked,
    "follower": _Follower,
    "persuadable": _Persuadable,
    "llm": _Llm,
    "human": _Human,
    "remote": _Remote,
    "python": _Python,
}


def read_agent_table(keys: dict[str, Any], options: list[Choice] | None) -> AgentTable:
    """Check one table, in a panel that has these options."""
    kind = str(keys.get("kind", ""))
    if kind not in _KINDS:
        raise ValueError(f"kind: {suggest(kind, list(_KINDS))}")
    table = validate(_KINDS[kind], keys)
    check_agent_id(table.id)
    check_weight(table.weight, "weight")
    for key in ("opinion", "preferences"):
        named = keys.get(key, [])
        for choice in named if isinstance(named, list) else [named]:
            if options and choice not in options:
                fix = suggest(str(choice), list(map(str, options)))
                raise ValueError(f"{key}: {choice!r} is not an option; {fix}")
    return table
