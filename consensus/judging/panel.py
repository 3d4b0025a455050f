"""A panel as a batch or a run uses it, whether it came from a file or a Coordinator."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from actors.agents.base import Agent
from actors.agents.human import HumanAgent
from actors.coordinator import Coordinator
from actors.digest import digest
from actors.panel import Panel, Seating
from consensus.files.disk import AnyPath
from consensus.files.panel_file import read_panel
from consensus.files.weight_file import read_weights
from protocol.aggregators.choice import MajorityAggregator
from protocol.events import Observer
from protocol.messages import Choice
from protocol.rules import Rules

PanelSource = Coordinator | AnyPath
CalibrationSource = Mapping[str, Any] | AnyPath
Notify = Callable[[str], None]


@dataclass(frozen=True, kw_only=True)
class LoadedPanel:
    """The agents, their rules, and what a panel file says about asking them.

    ``journal`` and ``observer`` are a Coordinator's own journal and subscribers.
    """

    agents: Sequence[Agent]
    rules: Rules
    question: str = ""
    template: str | None = None
    options: Sequence[Choice] | None = None
    swap: Mapping[Any, str] | None = None
    journal: Path | None = None
    observer: Observer | None = None

    @property
    def has_people(self) -> bool:
        """Whether someone votes at the terminal."""
        return any(isinstance(agent, HumanAgent) for agent in self.agents)

    @cached_property
    def template_hash(self) -> str:
        """Names the template, whatever its spacing."""
        return "t" + digest("".join(str(self.template or "{{ question }}").split()))

    def seating(self) -> Seating:
        """Return the checked roster."""
        return Panel(self.agents, self.rules).seating()

    def coordinator(self, agents: Iterable[Agent]) -> Coordinator:
        """Return a Coordinator with these rules. It has no journal of its own."""
        settings = {each.name: getattr(self.rules, each.name) for each in fields(Rules)}
        coordinator = Coordinator(agents, **settings)
        if self.observer:
            coordinator.subscribe(self.observer)
        return coordinator


def load_panel(
    source: PanelSource,
    calibration: CalibrationSource | None,
    notify: Notify,
    rows_at_once: int = 1,
) -> LoadedPanel:
    """Read a panel file or look at a Coordinator, and apply a calibration to it."""
    if isinstance(source, Coordinator):
        panel = _from_coordinator(source)
    elif isinstance(source, (str, os.PathLike)):
        panel = _from_file(Path(source), rows_at_once)
    else:
        raise TypeError(
            f"panel must be a Coordinator or a panel file's path, not {source!r}"
        )
    return panel if calibration is None else _calibrated(panel, calibration, notify)


def _from_coordinator(panel: Coordinator) -> LoadedPanel:
    bus, topic = panel.bus, panel.topics.events
    return LoadedPanel(
        agents=panel.agents,
        rules=panel.rules,
        journal=panel.journal.path if panel.journal else None,
        observer=partial(bus.publish, topic) if bus.has_subscribers(topic) else None,
    )


def _from_file(path: Path, rows_at_once: int) -> LoadedPanel:
    file = read_panel(path)
    return LoadedPanel(
        agents=file.agents(calls_at_once=2 * rows_at_once),  # in both orders
        rules=Rules(**file.settings),
        question=file.question,
        template=file.template,
        options=file.options,
        swap=file.swap,
    )


def _calibrated(
    panel: LoadedPanel, source: CalibrationSource, notify: Notify
) -> LoadedPanel:
    content = source if isinstance(source, Mapping) else read_weights(Path(source))
    rules = replace(panel.rules, calibration=content)
    if isinstance(rules.aggregator, MajorityAggregator):
        raise ValueError('the aggregator "majority" ignores weights; use "weighted"')
    assert rules.fitted
    absent = rules.fitted.missed({agent.agent_id for agent in panel.agents})
    if absent and not rules.fitted.plan:  # a plan refuses a panel without them
        notify(f"these have weights but are not in the panel: {', '.join(absent)}")
    return replace(panel, rules=rules)
