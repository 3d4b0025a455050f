"""An agent's signature: all that shapes its answers, and nothing of its seat or state."""

import ast
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from types import FunctionType, SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from actors.agents.base import Agent
from actors.digest import digest
from actors.signatures.code import parse
from actors.signatures.modules import is_users
from actors.signatures.objects import attributes, constructor_arguments, is_a
from actors.signatures.rules import describe_rules
from actors.signatures.values import PLAIN, Describer
from protocol.arithmetic import exact

# What an agent has for its seat on a panel. None of it shapes an answer.
_SEAT = frozenset(
    {"agent_id", "weight", "timeout", "cost", "price", "rpm", "tpm", "pace"}
)
_names_by_class: WeakKeyDictionary[type, list[str]] = WeakKeyDictionary()


def signature_of(agent: Agent, last: str = "") -> str:
    """Return a text that changes when anything that shapes the agent's answers does.

    It is the same in every process, and however often the agent has been asked. ``last``
    is what a journal last knew this id by, for a remote agent whose host is away.
    """
    return _Signer().sign(agent, last)


def signatures_of(
    agents: Iterable[Agent], last: Mapping[str, str] | None = None
) -> dict[str, str]:
    """Return each agent's signature by its id, reading each class only once."""
    signer, last = _Signer(), last or {}
    return {a.agent_id: signer.sign(a, last.get(a.agent_id, "")) for a in agents}


def derived_signature(agent: Agent) -> str:
    """Return what the agent's code and settings give, whatever its ``signature`` says."""
    return _Signer().derive(agent)


class _Signer:
    """Signs agents at one moment, during which their code is taken to stand still."""

    def __init__(self) -> None:
        self._unfinished: set[int] = set()  # agents may hold one another
        self._classes: dict[type, tuple[str, Describer]] = {}

    def sign(self, agent: Agent, last: str = "") -> str:
        """Return an agent's signature."""
        if signature := agent.signature:
            return str(signature)
        if agent.served_signature:
            return str(agent.served_signature(last))
        if id(agent) in self._unfinished:
            return "itself"
        self._unfinished.add(id(agent))
        panel = agent.inner_panel
        signature = self.derive(agent) if panel is None else self._panel(panel)
        self._unfinished.remove(id(agent))
        return signature

    def derive(self, agent: Agent) -> str:
        """Return what an agent's class and settings give."""
        kind, kept = type(agent), attributes(agent)
        if (names := _names_by_class.get(kind)) is None:
            names = _names_by_class[kind] = _setting_names(kind)
        settings = {name: kept[name] for name in names if name in kept}
        if not PLAIN.issuperset(map(type, settings.values())):
            code, describer = self._describe_class(agent, settings)
        elif kind in self._classes:  # plain settings bring no code with them
            code, describer = self._classes[kind]
        else:
            code, describer = self._classes[kind] = self._describe_class(agent, {})
        return digest(code, describer.members(settings))

    def _describe_class(
        self, agent: Agent, settings: dict[str, Any]
    ) -> tuple[str, Describer]:
        def nested(value: Any) -> str | None:
            # Its ``signature`` may be a property that is waiting for this description.
            return "itself" if value is agent else self._nested(value)

        kind = type(agent)
        home = _home(settings.get("function", kind))
        describer = Describer([kind, SimpleNamespace(**settings)], home, nested)
        return digest(describer.lineage(kind, _SEAT)), describer

    def _nested(self, value: Any) -> str | None:
        """Describe an agent or a panel that another agent holds."""
        if is_a(value, Agent):
            return self.sign(value)
        is_panel = all(hasattr(type(value), name) for name in ("agents", "run_vote"))
        return self._panel(value) if is_panel else None

    def _panel(self, panel: Any) -> str:
        weights, rules = panel.weights, panel.rules
        seats = sorted(
            (each.agent_id, str(exact(weights[each.agent_id])), self.sign(each))
            for each in panel.agents
        )
        # Rules are stored by name, which says nothing of the user's code behind them.
        code = [rules.aggregator.aggregate, rules.normalize]
        describer = Describer(code, "", self._nested)
        return digest(seats, describe_rules(rules), describer.value(code))


def _home(code: object) -> str:
    """Return the package that a judge is written in, which the user may have installed."""
    while isinstance(code, partial):
        code = code.func
    is_code = isinstance(code, (FunctionType, type))
    return str(code.__module__).partition(".")[0] if is_code else ""


def _setting_names(kind: type) -> list[str]:
    """Return the attributes in which a class may keep its constructor's arguments."""
    names = constructor_arguments(kind)
    for each in kind.__mro__:
        if is_users(each, _home(each)):
            # An instance may also have its own value for a class attribute.
            names |= {*vars(each), *_made_from_arguments(each)}
    return sorted(name for name in names if name.lstrip("_") not in _SEAT)


def _made_from_arguments(kind: type) -> Iterator[str]:
    """Yield the ``x`` of each ``self.x = ...`` that uses the constructor's variables."""
    if (code := getattr(vars(kind).get("__init__"), "__code__", None)) is None:
        return
    given, nodes = set(code.co_varnames[1:]) - _SEAT, parse(code)
    if not nodes:  # with no source, any attribute that it names may be one
        yield from code.co_names
    for node in nodes:
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            parts = list(ast.walk(node))
            if given & {part.id for part in parts if isinstance(part, ast.Name)}:
                yield from (p.attr for p in parts if isinstance(p, ast.Attribute))
