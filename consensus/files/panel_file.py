"""Panel files: a question or a template, the rules and the agents, in TOML."""

from pathlib import Path
from typing import Any, NamedTuple

from actors.agents.base import Agent
from consensus.files.agent_tables import AgentTable, read_agent_table
from consensus.files.toml import read_toml
from protocol.answers import check_options
from protocol.messages import Choice
from protocol.mistakes import within
from protocol.rules import Rules
from protocol.rules_table import RULE_KEYS, RulesTable
from protocol.schema import Strict, check_placed, validate

MAX_AGENTS = 500_000


class _File(Strict):
    question: str = ""
    template: str | None = None
    options: list[Choice] | None = None
    swap: dict[str, str] | None = None
    rules: dict[str, Any] = {}
    agents: list[dict[str, Any]]


class PanelFile(NamedTuple):
    """A checked panel file. No key is read and no code is loaded until ``agents``."""

    path: Path
    question: str
    template: str | None
    options: list[Choice] | None
    swap: dict[str, str] | None
    settings: dict[str, Any]
    tables: list[AgentTable]

    @property
    def seats(self) -> list[AgentTable]:
        """A table for each agent, where one with a ``count`` stands for several."""
        return [seat for table in self.tables for seat in table.samples()]

    def agents(self, calls_at_once: int | None = None) -> list[Agent]:
        """Build the agents. ``calls_at_once`` is for models that set no ``concurrency``."""
        agents = []
        for table in self.tables:
            with within(f"{self.path}: agent {table.id!r}"):
                agents += table.taking(calls_at_once).agents(self.path.resolve().parent)
        return agents


def read_panel(path: Path) -> PanelFile:
    """Read and check a panel file."""
    data = read_toml(path)
    with within(path):
        check_placed(data.keys() & RULE_KEYS, "rules")
        file = validate(_File, data)
        with within("rules"):
            _check_not_top_level(file.rules)
            settings = validate(RulesTable, file.rules).settings()
        if file.options is not None:
            check_options(file.options, Rules(**settings).hooks.ballot)
        tables = _read_agents(file)
    return PanelFile(
        path=path,
        question=file.question,
        template=file.template,
        options=file.options,
        swap=file.swap,
        settings=settings,
        tables=tables,
    )


def _read_agents(file: _File) -> list[AgentTable]:
    tables, ids = [], set()
    for number, keys in enumerate(file.agents, 1):
        with within(f"agent {keys.get('id', number)!r}"):
            _check_not_top_level(keys)
            check_placed(keys.keys() & RULE_KEYS - {"timeout"}, "rules")
            tables.append(read_agent_table(keys, file.options))
            for seat in tables[-1].samples():
                if seat.id in ids:
                    raise ValueError("id: another agent has it; give each its own")
                ids.add(seat.id)
        if len(ids) > MAX_AGENTS:
            raise ValueError(f"agents: more than the limit of {MAX_AGENTS:,}")
    if not any(table.weight for table in tables):
        raise ValueError("agents: add an [[agents]] table with a weight above 0")
    return tables


def _check_not_top_level(table: dict[str, Any]) -> None:
    if strays := table.keys() & {"question", "template", "options", "swap"}:
        raise ValueError(f"{min(strays)}: move it above the first line in [brackets]")
