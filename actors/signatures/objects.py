"""The parts of functions and objects that may be settings."""

import argparse
import contextlib
import dataclasses
import inspect
import re
from collections import defaultdict
from collections.abc import Mapping
from enum import Enum
from functools import cached_property, lru_cache, partial
from types import FunctionType, MethodType, SimpleNamespace
from typing import Any

from actors.signatures.code import as_compiled

_MADE_OF: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    cached_property: ("func",),
    Enum: ("name", "value"),
    BaseException: ("args",),
    re.Pattern: ("pattern", "flags"),
}


def is_a(value: object, kinds: Any) -> bool:
    """Do as ``isinstance`` does, but without believing a mock or a proxy."""
    return issubclass(type(value), kinds)


def attributes(thing: Any) -> dict[str, Any]:
    """Return what is stored on ``thing`` itself, in its dict or its ``__slots__``."""
    kind: type = type(thing)
    found = vars(thing) if kind.__dictoffset__ else {}
    slots = {name: getattr(thing, name, None) for name in _slots(kind)}
    return {**found, **slots}


@lru_cache(maxsize=256)
def _slots(kind: type) -> list[str]:
    bodies = (vars(each) for each in kind.__mro__ if "__slots__" in vars(each))
    members = (member for body in bodies for member in body.items())
    return [name for name, value in members if inspect.ismemberdescriptor(value)]


def settings(thing: object, is_users: bool) -> dict[str, Any]:
    """Return an object's attributes. A library changes its own unseen, so fewer count."""
    kind, kept = type(thing), attributes(thing)
    is_record = dataclasses.is_dataclass(kind) or hasattr(kind, "__pydantic_fields__")
    if is_users or is_record or kind in (SimpleNamespace, argparse.Namespace):
        names = {name for name in kept if not name.startswith("__")}
        names |= kept.keys() & {"__pydantic_private__", "__pydantic_extra__"}
    else:
        names = kept.keys() & {*constructor_arguments(kind), "__wrapped__"}
        if hasattr(kind, "fit"):  # scikit-learn names what it has learnt like "coef_"
            names |= {name for name in kept if name[0] != "_" and name[-1] == "_"}
    return {name: kept[name] for name in sorted(names)}


def made_of(thing: Any) -> list[object]:
    """Return the parts of a well-known kind of object that its settings do not show."""
    for known, names in _MADE_OF.items():
        if is_a(thing, known):
            return [getattr(thing, name) for name in names]
    # These go by name, since importing their libraries is slow.
    classes = {f"{kind.__module__}.{kind.__name__}" for kind in type(thing).__mro__}
    if "jinja2.environment.Template" in classes:
        functions = thing.root_render_func, *thing.blocks.values()
        return [as_compiled(function.__code__) for function in functions]
    if "sklearn.tree._tree.Tree" in classes:
        return [thing.feature, thing.threshold, thing.value]
    return []


def constructor_arguments(kind: type) -> set[str]:
    """Return the names that the constructors of a class and its bases take."""
    constructors = (vars(each).get("__init__") for each in kind.__mro__)
    codes = (each.__code__ for each in constructors if isinstance(each, FunctionType))
    return {name for code in codes for name in inspect.getargs(code).args[1:]}


def variables(function: FunctionType) -> dict[str, Any]:
    """Return a function's default arguments and its closure, by name."""
    code = function.__code__
    last_first = code.co_varnames[: code.co_argcount][::-1]
    found = dict(zip(last_first, (function.__defaults__ or ())[::-1]))
    for name, cell in zip(code.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # it has no value yet
            found[name] = cell.cell_contents
    found.pop("__class__", None)  # which only super() uses
    return found | (function.__kwdefaults__ or {})


def arguments(call: partial[Any]) -> dict[str, Any]:
    """Return a partial's arguments by the names that its function knows them by."""
    try:
        signature = inspect.signature(call.func)
        return signature.bind_partial(*call.args, **call.keywords).arguments
    except (TypeError, ValueError):
        return {"args": call.args, **call.keywords}


def entries(mapping: Mapping[Any, Any]) -> list[tuple[Any, Any]]:
    """Return a mapping's items, less those that looking them up may have added."""
    items = list(mapping.items())
    make = mapping.default_factory if isinstance(mapping, defaultdict) else None
    if not (make and _makes_a_constant(make)):
        return items
    usual = make()
    given = [(k, v) for k, v in items if type(v) is not type(usual) or v != usual]
    return [*given, (None, usual)]


def _makes_a_constant(make: object) -> bool:
    if isinstance(make, FunctionType):
        return not (make.__code__.co_names or make.__closure__)
    return make in (int, float, str, bool, list, set, dict)


def cells(table: Any) -> list[object]:
    """Return what an array or a table holds, and the names of its rows and columns."""
    found: list[object] = []
    for part in (table, getattr(table, "index", []), getattr(table, "columns", [])):
        if isinstance(part, list):
            found += part
        elif hasattr(type(part), "__array__"):
            array = part.__array__()
            found += array.flat if array.dtype.hasobject else [array.tobytes()]
    return found
