"""Which parts of a class or an object are worth describing."""

import argparse
import contextlib
import dataclasses
import datetime
import re
from collections import defaultdict, deque
from enum import Enum
from functools import cached_property, lru_cache, partial, partialmethod
from numbers import Number
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    FunctionType,
    MappingProxyType,
    MethodType,
    SimpleNamespace,
)
from typing import Any, get_args, get_origin

from actors.inspection.slots import attributes, is_a

# Their text says all that there is to say of them.
PRINTABLE = (str, bytes, Number, PurePath, range, datetime.date, datetime.timedelta)

# Wrappers and the like, with the attributes that they are made of.
_MADE_OF: dict[type, tuple[str, ...]] = {
    MethodType: ("__func__", "__self__"),
    staticmethod: ("__func__",),
    classmethod: ("__func__",),
    property: ("fget",),
    cached_property: ("func",),
    partial: ("func", "args", "keywords"),
    partialmethod: ("func", "args", "keywords"),
    Enum: ("name", "value"),
    BaseException: ("args",),
    re.Pattern: ("pattern", "flags"),
}


def contents(value: Any) -> Any:
    """Return what a value holds apart from its settings: as text, a list, a set or a dict."""
    for kind, names in _MADE_OF.items():
        if is_a(value, kind):
            return [getattr(value, name) for name in names]
    for kinds, unpack in _UNPACK:
        if is_a(value, kinds):
            return unpack(value)
    if origin := get_origin(value):
        return [origin, *get_args(value)]
    if hasattr(type(value), "__array__"):
        with contextlib.suppress(TypeError, RuntimeError):  # it is on a GPU, say
            array = value.__array__()
            return [
                array.shape,
                array.tolist() if array.dtype.hasobject else array.tobytes(),
            ]
    return None


def _filled(entries: defaultdict[Any, Any]) -> dict[Any, Any]:
    """Leave out the empty entries, which merely reading adds."""
    may_be_empty = (int, float, str, list, set, dict)
    return {k: v for k, v in list(entries.items()) if not is_a(v, may_be_empty) or v}


def _built_in(function: BuiltinFunctionType) -> list[object]:
    owner = function.__self__
    return [function.__name__, owner if is_a(owner, (str, dict, re.Pattern)) else None]


_UNPACK: list[tuple[Any, Any]] = [
    (PRINTABLE, str),
    (defaultdict, _filled),
    ((dict, MappingProxyType), dict),
    ((list, tuple, deque), list),
    ((set, frozenset), set),
    (BuiltinFunctionType, _built_in),
]


def is_record(kind: type) -> bool:
    """Say whether a library's class is one that only holds data."""
    if dataclasses.is_dataclass(kind) or hasattr(kind, "__pydantic_fields__"):
        return True
    return kind in (SimpleNamespace, argparse.Namespace)


def settings(value: object, is_own: bool) -> dict[str, Any]:
    """Return an object's attributes. A library changes its own unseen, so fewer count."""
    kept = attributes(value)
    if is_own or is_record(type(value)):
        names = {name for name in kept if not name.startswith("__" if is_own else "_")}
    else:
        names = kept.keys() & {*constructor_arguments(type(value)), "__wrapped__"}
    return {name: kept[name] for name in sorted(names)}


@lru_cache(maxsize=4096)
def constructor_arguments(kind: type) -> frozenset[str]:
    """Return the names that the constructors of a class and its bases take."""
    names: set[str] = set()
    for each in kind.__mro__:
        if isinstance(constructor := vars(each).get("__init__"), FunctionType):
            code = constructor.__code__
            names.update(
                code.co_varnames[1 : code.co_argcount + code.co_kwonlyargcount]
            )
    return frozenset(names)


def class_body(kind: type) -> dict[str, Any]:
    """Return what the user wrote in a class, less what Python and libraries add."""
    body = {
        name: value
        for name, value in sorted(vars(kind).items())
        if is_a(value, FunctionType)
        or not (name[0] == name[-1] == "_" or name == "_abc_impl")
    }
    # A class may be the schema of a reply, and then all of these go into the prompt.
    if annotations := vars(kind).get("__annotations__"):
        body["__annotations__"] = annotations
    if fields := vars(kind).get("__pydantic_fields__"):
        body["__fields__"] = {name: field.description for name, field in fields.items()}
    if kind.__doc__ and not dataclasses.is_dataclass(kind):  # which makes up its own
        body["__doc__"] = kind.__doc__
    return body
