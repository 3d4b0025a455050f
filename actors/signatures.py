"""Short, stable descriptions of what shapes a vote, for telling one setup from another."""

import inspect
import json
from collections.abc import Iterable, Mapping
from functools import lru_cache, partial
from numbers import Number
from types import FunctionType
from typing import Any

from actors.agents.base import Agent
from actors.inspection.bytecode import accesses
from actors.inspection.description import PLAIN, Describer, digest
from actors.inspection.objects import constructor_arguments
from actors.inspection.origins import is_users, package_of
from actors.inspection.slots import Slot, attributes, is_a
from protocol.arithmetic import exact
from protocol.rules import Rules

__all__ = [
    "derived_signature",
    "describe_rules",
    "digest",
    "signature_of",
    "signatures_of",
]

# What an agent has for its seat on a panel. None of it shapes an answer.
_SEAT = frozenset(
    {"agent_id", "weight", "timeout", "cost", "price", "rpm", "tpm", "pace"}
)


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
        self._classes: dict[object, tuple[str, list[str]]] = {}

    def sign(self, agent: Agent, last: str = "") -> str:
        """Return an agent's signature."""
        if signature := agent.signature:
            return str(signature)
        if ask_host := getattr(type(agent), "served_signature", None):
            return str(ask_host(agent, last))
        if id(agent) in self._unfinished:
            return "itself"
        self._unfinished.add(id(agent))
        panel = agent.inner_panel
        signature = self.derive(agent) if panel is None else self._panel(panel)
        self._unfinished.remove(id(agent))
        return signature

    def derive(self, agent: Agent) -> str:
        """Return what an agent's class and settings give."""
        settings = _settings(agent)
        if not PLAIN.issuperset(map(type, settings.values())):
            describer = self._describer(agent, settings)
            code = describer.lineage(type(agent), _SEAT)
            return digest(code, describer.members(agent, settings))
        # Plain settings bring no code with them, so a crowd of these shares the work.
        if (shape := (type(agent), *settings)) not in self._classes:
            describer = self._describer(agent, settings)
            names = [
                n for n, v in settings.items() if describer.is_setup(Slot(agent, n, v))
            ]
            self._classes[shape] = digest(describer.lineage(type(agent), _SEAT)), names
        shared, names = self._classes[shape]
        return digest(shared, {name: settings[name] for name in names})

    def _describer(self, agent: Agent, settings: dict[str, Any]) -> Describer:
        kind = type(agent)
        is_own = is_users(kind, package_of(kind))
        home = _home(kind if is_own else settings.get("function"))

        def nested(value: Any) -> str | None:
            # Its ``signature`` may be a property that is waiting for this description.
            return "itself" if value is agent else self._nested(value)

        return Describer([agent, *settings.values()], home, nested)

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


def _settings(agent: Agent) -> dict[str, Any]:
    """Return what the agent keeps of its constructor's arguments."""
    kept = attributes(agent)
    return {name: kept[name] for name in _setting_names(type(agent)) if name in kept}


@lru_cache(maxsize=4096)
def _setting_names(kind: type) -> list[str]:
    names = set(constructor_arguments(kind))
    for each in kind.__mro__:
        if is_users(each, package_of(each)):
            # An instance may have its own value for a class attribute.
            names |= vars(each).keys() | _made_from_arguments(each)
    return sorted(name for name in names if name.lstrip("_") not in _SEAT)


def _made_from_arguments(kind: type) -> set[str]:
    """Return the attributes that a constructor works out from its variables."""
    if not isinstance(constructor := vars(kind).get("__init__"), FunctionType):
        return set()
    code = constructor.__code__
    self, *variables = *code.co_varnames, *code.co_cellvars
    given = set(variables) - _SEAT - {self}
    return {name for name, used in accesses(code).sources.items() if used & given}


def describe_rules(rules: Rules) -> dict[str, Any]:
    """Return the rules that shape a result. Deadlines may change between runs."""
    return {
        "threshold": str(rules.threshold),
        "inclusive": rules.inclusive,
        "max_rounds": rules.max_rounds,
        "quorum": str(rules.quorum),
        "force": rules.force,
        "collect": rules.collect,
        "aggregator": _describe_aggregator(rules.aggregator),
        "normalize": rules.normalize and _describe_function(rules.normalize),
    }


def _describe_aggregator(aggregator: object) -> str:
    """Name its class and its constructor's arguments. Other attributes may be state."""
    settings = []
    for name in [*inspect.signature(type(aggregator).__init__).parameters, "signature"]:
        value = getattr(aggregator, name, getattr(aggregator, f"_{name}", None))
        if isinstance(value, Number):
            settings.append(f"{name}={str(value).removesuffix('.0')}")
        elif isinstance(value, (str, list, tuple, dict, set, frozenset)):
            settings.append(f"{name}={digest(json.dumps(value, default=_stand_in))}")
    return f"{type(aggregator).__name__}({', '.join(settings)})"


def _stand_in(value: object) -> object:
    if isinstance(value, (set, frozenset)):
        return sorted(map(str, value))
    return str(value) if isinstance(value, Number) else type(value).__name__


def _describe_function(function: object) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    code = getattr(function, "__code__", None)
    # A lambda has no name, so the names and text that it uses must do.
    if code and name == "<lambda>":
        texts = [each for each in code.co_consts if isinstance(each, str)]
        return f"lambda {digest(code.co_names, texts)}"
    return str(name)
