"""A vote's rules as the journal stores them. Format 1 is compared by the same words."""

import inspect
import json
from functools import partial
from numbers import Number
from types import FunctionType
from typing import Any

from actors.digest import digest
from actors.signatures.modules import is_users
from actors.signatures.values import Describer
from protocol.rules import Rules


def describe_rules(rules: Rules) -> dict[str, Any]:
    """Return the rules that shape a result. Deadlines may change between runs."""
    described: dict[str, Any] = {
        "threshold": str(rules.threshold),
        "inclusive": rules.inclusive,
        "max_rounds": rules.max_rounds,
        "quorum": str(rules.quorum),
        "force": rules.force,
        "collect": rules.collect,
        "aggregator": _describe_aggregator(rules.aggregator),
        "normalize": rules.normalize and _describe_function(rules.normalize),
    }
    if not rules.ordered:
        described["ordered"] = False
    if rules.scale is not None:
        described["scale"] = list(map(float, rules.scale))
    if rules.calibration is not None:
        content = json.dumps(rules.calibration, sort_keys=True, default=_stand_in)
        described["calibration"] = digest(content)
    return described


def describe_code(rules: Rules) -> dict[str, str]:
    """Return a hash of the user's own aggregator and ``normalize``, if there are any."""
    code = type(rules.aggregator), rules.aggregate, rules.normalize
    own = list(filter(_is_users_code, code))
    return {"code": Describer(own, "").value(own)} if own else {}


def _is_users_code(code: object) -> bool:
    if isinstance(code, partial):
        return True
    return isinstance(code, (type, FunctionType)) and is_users(code, home="")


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
