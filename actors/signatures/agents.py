"""An agent's signature: all that shapes its answers, and nothing of its seat or state."""

from collections.abc import Iterable
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any
from weakref import finalize

from actors.agents.base import Agent
from actors.digest import digest
from actors.signatures.layout import SEAT, Layout, layout_of
from actors.signatures.objects import attributes, is_a
from actors.signatures.rules import describe_code, describe_rules
from actors.signatures.values import Describer
from actors.signatures.watch import PLAIN, Watch
from protocol.arithmetic import exact

_beginnings: dict[int, str] = {}  # by the id of each living agent that has one


def signature_of(agent: Agent, last: str = "") -> str:
    """Return a text that changes when anything that shapes the agent's answers does.

    It is the same in every process, and however often the agent has been asked. ``last``
    is what a journal last knew this id by, for a remote agent whose host is away.
    """
    return _Signer().sign(agent, last)


def signatures_of(
    agents: Iterable[Agent], watch: Watch | None = None
) -> dict[str, str]:
    """Return each agent's signature by its id, and have ``watch`` look out for edits."""
    signer = _Signer(watch)
    return {agent.agent_id: signer.sign(agent) for agent in agents}


def derived_signature(agent: Agent) -> str:
    """Return what the agent's code and settings give, whatever its ``signature`` says."""
    return _Signer().derive(agent)


class _Signer:
    """Signs agents at one moment, during which their code is taken to stand still."""

    def __init__(self, watch: Watch | None = None) -> None:
        self._watch = watch or Watch()
        # Agents may hold one another, so one signature describes each only once.
        self._met: dict[int, str] = {}
        self._unfinished: list[Agent] = []
        self._classes: dict[type, tuple[str, Describer]] = {}

    def sign(self, agent: Agent, last: str = "") -> str:
        """Return an agent's signature."""
        self._watch.values(lambda: [agent.signature])
        if signature := agent.signature:
            return str(signature)
        if agent.served_signature:
            return str(agent.served_signature(last))
        if not self._unfinished:
            self._met.clear()
        if id(agent) in self._met:
            return self._met[id(agent)]
        panel = agent.inner_panel
        if not panel and list(map(type, self._unfinished)).count(type(agent)) > 1:
            return "a neighbour's neighbour"  # which would bring the whole network
        self._met[id(agent)] = "itself"
        self._unfinished.append(agent)
        self._met[id(agent)] = self._panel(panel) if panel else self.derive(agent)
        return self._met[id(self._unfinished.pop())]

    def derive(self, agent: Agent) -> str:
        """Return what an agent's class and settings give."""
        kind: type = type(agent)
        layout = layout_of(kind, _home(kind))
        settings = _settings(agent, layout)
        if not PLAIN.issuperset(map(type, settings.values())):
            code, describer = self._describe_class(agent, settings)
        elif kind in self._classes:  # plain settings bring no code with them
            code, describer = self._classes[kind]
        else:
            code, describer = self._classes[kind] = self._describe_class(agent, {})
        describer.watch(partial(_settings, agent, layout))
        return digest(code, describer.members(settings), *_beginning(agent, layout))

    def _describe_class(
        self, agent: Agent, settings: dict[str, Any]
    ) -> tuple[str, Describer]:
        def nested(value: Any) -> str | None:
            # Its ``signature`` may be a property that is waiting for this description.
            return "itself" if value is agent else self._nested(value)

        kind = type(agent)
        home = _home(settings.get("function", kind))
        start = [kind, SimpleNamespace(**settings)]
        inside = [agent, *self._unfinished]
        describer = Describer(start, home, nested, inside, self._watch)
        return digest(describer.lineage(kind, SEAT)), describer

    def _nested(self, value: Any) -> str | None:
        """Describe an agent or a panel that another agent holds."""
        if is_a(value, Agent):
            return self.sign(value)
        is_panel = all(hasattr(type(value), name) for name in ("agents", "run_vote"))
        if is_panel and set(map(id, self._unfinished)) & set(map(id, value.agents)):
            return "its own panel"
        return self._panel(value) if is_panel else None

    def _panel(self, panel: Any) -> str:
        weights, rules = panel.weights, panel.rules
        self._watch.values(lambda: [*panel.agents, *panel.weights.values()])
        seats = sorted(
            (each.agent_id, str(exact(weights[each.agent_id])), self.sign(each))
            for each in panel.agents
        )
        return digest(seats, describe_rules(rules), describe_code(rules))


def _settings(agent: Agent, layout: Layout) -> dict[str, Any]:
    kept = attributes(agent)
    return {name: kept[name] for name in sorted(layout.settings & kept.keys())}


def _beginning(agent: Agent, layout: Layout) -> list[str]:
    """Describe the settings that answering changes, as they were when first signed."""
    if not layout.changing:
        return []
    if id(agent) not in _beginnings:
        values = [
            value
            for name, value in sorted(attributes(agent).items())
            if name in layout.changing and (name in layout.own or type(value) in PLAIN)
        ]
        _beginnings[id(agent)] = Describer(values, "").value(values)
        finalize(agent, _beginnings.pop, id(agent))
    return [_beginnings[id(agent)]]


def _home(code: object) -> str:
    """Return the package that a judge is written in, which the user may have installed."""
    while isinstance(code, partial):
        code = code.func
    is_code = isinstance(code, (FunctionType, type))
    return str(code.__module__).partition(".")[0] if is_code else ""
