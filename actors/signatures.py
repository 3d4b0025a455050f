"""Short, stable descriptions of what shapes a vote, for telling one setup from another."""

import inspect
import json
from functools import lru_cache, partial
from numbers import Number
from types import FunctionType
from typing import Any

from actors.agents.base import Agent
from actors.inspection.bytecode import accesses
from actors.inspection.description import PLAIN, Describer, digest
from actors.inspection.objects import constructor_arguments
from actors.inspection.origins import is_users, package_of
from actors.inspection.slots import attributes, is_a
from protocol.arithmetic import exact
from protocol.rules import Rules

__all__ = ["describe_rules", "digest", "signature_of"]

# What an agent has for its seat on a panel. None of it shapes an answer.
_SEAT = frozenset(
    {"agent_id", "weight", "timeout", "cost", "price", "rpm", "tpm", "concurrency"}
)


def signature_of(agent: Agent) -> str:
    """Return a text that changes when anything that shapes the agent's answers does.

    It is the same in every process, and however often the agent has been asked.
    """
    return _signature(agent, ())


def _signature(agent: Agent, outer: tuple[Agent, ...]) -> str:
    """``outer`` has the agents whose signatures are waiting for this one."""
    if signature := agent.signature:
        return str(signature)
    if any(agent is each for each in outer):
        return "itself"
    outer = (*outer, agent)
    if (panel := agent.inner_panel) is not None:
        return _describe_panel(panel, outer)
    kind, settings = type(agent), _settings(agent)
    is_ours = not is_users(kind, package_of(kind))
    if is_ours and PLAIN.issuperset(map(type, settings.values())):
        return digest(kind.__name__, settings)
    home = _home(settings.get("function") if is_ours else kind)
    describer = Describer([agent, *settings.values()], home, partial(_nested, outer))
    return digest(describer.lineage(kind, _SEAT), describer.members(agent, settings))


def _home(code: object) -> str:
    """Return the package that a judge is written in, which the user may have installed."""
    while isinstance(code, partial):
        code = code.func
    is_code = isinstance(code, (FunctionType, type))
    return str(code.__module__).partition(".")[0] if is_code else ""


def _nested(outer: tuple[Agent, ...], value: Any) -> str | None:
    """Describe an agent or a panel that another agent holds."""
    if is_a(value, Agent):
        return _signature(value, outer)
    is_panel = all(hasattr(type(value), name) for name in ("agents", "run_vote"))
    return _describe_panel(value, outer) if is_panel else None


def _describe_panel(panel: Any, outer: tuple[Agent, ...]) -> str:
    seats = sorted(
        (
            each.agent_id,
            str(exact(panel.weights[each.agent_id])),
            _signature(each, outer),
        )
        for each in panel.agents
    )
    rules = panel.rules
    # Rules are stored by name, which says nothing of the user's code behind them.
    code = [rules.aggregator.aggregate, rules.normalize]
    describer = Describer(code, "", partial(_nested, outer))
    return digest(seats, describe_rules(rules), describer.value(code))


def _settings(agent: Agent) -> dict[str, Any]:
    """Return what the agent keeps of its constructor's arguments."""
    kept = attributes(agent)
    return {name: kept[name] for name in _setting_names(type(agent)) if name in kept}


@lru_cache(maxsize=4096)
def _setting_names(kind: type) -> list[str]:
    names = set(constructor_arguments(kind))
    for each in kind.__mro__:
        if is_users(each, package_of(each)):
            names |= vars(each).keys()  # an instance may have its own value for these
            if code := getattr(vars(each).get("__init__"), "__code__", None):
                given = (
                    {*code.co_varnames[1:], *code.co_cellvars}
                    - _SEAT
                    - {code.co_varnames[0]}
                )
                sources = accesses(code).sources
                names |= {name for name in sources if sources[name] & given}
    return sorted(name for name in names if name.lstrip("_") not in _SEAT)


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
