"""Any value, with the user's code that it uses, as a hash that every process repeats."""

import ast
import contextlib
import datetime
import os
import re
from collections import ChainMap, deque
from collections.abc import Callable, Container, Iterable, Mapping
from configparser import RawConfigParser, SectionProxy
from functools import cached_property, partial
from numbers import Number
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    CodeType,
    FunctionType,
    MappingProxyType,
    MethodType,
    ModuleType,
)
from typing import Any, get_args, get_origin

from msgspec import Struct
from msgspec.structs import asdict

from actors.digest import digest
from actors.signatures.classes import class_body
from actors.signatures.code import read
from actors.signatures.modules import (
    Namespace,
    assignments,
    imported,
    is_users,
)
from actors.signatures.objects import (
    arguments,
    cells,
    entries,
    is_a,
    made_of,
    settings,
    variables,
)
from actors.signatures.source import source_of, tree_of
from actors.signatures.state import answering, find_state
from actors.signatures.watch import PLAIN, Watch

_PRINTABLE = (str, Number, PurePath, range, datetime.date, datetime.timedelta)
_CONTAINERS = (list, dict, set, deque, tuple, frozenset)
# Any other mapping may be a cache or a database.
_MAPPINGS = (dict, MappingProxyType, ChainMap, RawConfigParser, SectionProxy)
_CODE = (FunctionType, partial, type, ModuleType)
_CREDENTIAL = re.compile(r"(api_?key|password|(api|auth|access|hf)_token)\W*$", re.I)
_MIN_CROWD = 10  # if each member described all the others, signing would take minutes
_MAX_DEPTH = 60  # beyond which the stack would overflow; only linked data goes so deep


class Describer:
    """Describes what ``start`` holds, less its state. See ``state`` for labels.

    ``home`` is a package that counts as the user's even if it is installed.
    ``special`` returns the description to use for an object, or None for the usual one.
    ``inside`` are the objects that ``start`` is a part of.
    ``watch`` is given all that later descriptions are made from.
    """

    def __init__(
        self,
        start: object,
        home: str,
        special: Callable[[Any], str | None] = lambda _: None,
        inside: Iterable[object] = (),
        watch: Watch | None = None,
    ) -> None:
        self._home, self._special, self._depth = home, special, 0
        self._inside = list(map(id, inside))
        self._known: dict[object, tuple[str, object]] = {}
        self._state: set[str | int] = set()  # labels, and the ids of containers
        # A first pass meets all the code and containers, and so learns what is state.
        self._codes: list[CodeType] = []
        self._bound: set[str] = set()
        self._containers: list[tuple[str, object]] = []
        self._watch = Watch()
        self.value(start)
        self.running = answering(self._codes, self._bound)
        self._state |= find_state(self.running)
        self._state |= {id(c) for at, c in self._containers if f"{at}[]" in self._state}
        self._known.clear()
        self._watch = watch or Watch()

    def value(self, value: Any, label: str = "") -> str:
        """Describe a value that is kept under ``label``."""
        if type(value) in PLAIN:
            return ascii(value)
        if id(value) in self._state:
            return "state"
        if is_a(value, (list, dict, set, deque)):
            self._containers.append((label, value))
        key = id(value), label if is_a(value, dict) else ""
        return self._once(key, value, partial(self._compose, value, label))

    def members(self, members: Mapping[str, Any], prefix: str = ".") -> list[object]:
        """Describe those attributes, or other named values, that are setup."""
        return [
            (name, self.value(value, prefix + name))
            for name, value in members.items()
            if self._is_setup(prefix + name, value)
        ]

    def watch(self, look: Callable[[], Mapping[str, Any]], prefix: str = ".") -> None:
        """Watch those of some named values that are setup."""
        state = {n for n, v in look().items() if not self._is_setup(prefix + n, v)}
        self._watch.values(lambda: [v for n, v in look().items() if n not in state])

    def lineage(self, kind: type, without: Container[str] = ()) -> list[object]:
        """Describe a class and its bases: the user's in full, a library's by name."""
        if not is_users(kind, self._home):
            return [kind.__name__]
        self.watch(partial(vars, kind))
        body = {k: v for k, v in class_body(kind).items() if k not in without}
        bases = [self.lineage(base, without) for base in kind.__bases__]
        return [kind.__name__, self.members(body), bases]

    def _is_setup(self, label: str, value: object) -> bool:
        if type(value) in PLAIN and _CREDENTIAL.search(label):
            return False  # a key that is renewed changes no answer
        has_items = is_a(value, _CONTAINERS) or hasattr(type(value), "__array__")
        is_changed = has_items and f"{label}[]" in self._state
        return not (is_changed or label in self._state or id(value) in self._state)

    def _once(self, key: object, keep: object, compose: Callable[[], object]) -> str:
        """``keep`` stays alive, so that the id in ``key`` is not used again."""
        if key not in self._known:
            self._known[key] = f"cycle {self._depth}", keep
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                self._inside.append(id(keep))
                self._known[key] = digest(compose()), keep
                self._inside.pop()
                self._depth -= 1
        return self._known[key][0]

    def _compose(self, value: Any, label: str) -> object:
        if is_a(value, FunctionType):
            return self._function(value)
        if self._is_own_crowd(value):
            return "crowd"
        if is_a(value, partial):
            self._watch.contents(value.keywords.values())
            return self.value(value.func), self.members(arguments(value), "")
        if is_a(value, type) or get_args(value):
            return self._type(value)
        if is_a(value, (ModuleType, BuiltinFunctionType)):
            owner = getattr(value, "__self__", None)  # as in ANSWERS.get
            return value.__name__, is_a(owner, (dict, str)) and self.value(owner)
        return self._special(value) or (
            self.value(type(value)),
            self._contents(value, label),
            self._settings(value, is_users(type(value), self._home)),
        )

    def _type(self, kind: Any) -> object:
        """Describe a class, or a type with arguments, such as ``list[Step]``."""
        if not (parts := get_args(kind)):
            return self.lineage(kind)
        origin = get_origin(kind)
        name = self.lineage(origin) if is_a(origin, type) else [origin.__name__]
        return name, list(map(self.value, parts))

    def _settings(self, value: object, is_the_users: bool) -> list[object]:
        found = settings(value, is_the_users)
        if found or is_the_users:  # which may yet be given some
            self.watch(partial(settings, value, is_the_users))
        return self.members(found)

    def _is_own_crowd(self, value: Any) -> bool:
        """Say whether this lists the many fellows of an object, as a host model does."""
        if not is_a(value, _CONTAINERS) or len(value) < _MIN_CROWD:
            return False
        members = [*value, *value.values()] if is_a(value, dict) else list(value)
        fellows = (each for each in members if id(each) in self._inside)
        return any(not is_a(each, _CODE) for each in fellows)

    def _contents(self, value: Any, label: str) -> object:
        if is_a(value, MethodType):
            self._bound.add(getattr(value, "__name__", ""))
        elif is_a(value, cached_property):
            self._state.add(f".{value.attrname}")
        if parts := made_of(value):
            return list(map(self.value, parts))
        if is_a(value, _MAPPINGS):
            self._watch.contents(value, value.values())
            named = {f"[{self.value(key)}]": each for key, each in entries(value)}
            return self.members(named, label)
        if is_a(value, Struct):
            return self.members(asdict(value))
        if is_a(value, _CONTAINERS):
            self._watch.contents(value)
            items = [self.value(each) for each in list(value)]
            return sorted(items) if is_a(value, (set, frozenset)) else items
        if hasattr(type(value), "__array__"):  # an array or a table
            with contextlib.suppress(TypeError, RuntimeError):  # unless it is on a GPU
                described = list(map(self.value, cells(value)))
                self._watch.values(partial(cells, value))
                return described
        return str(value) if is_a(value, _PRINTABLE) else None

    def _function(self, function: FunctionType) -> object:
        held = variables(function)
        if not is_users(function, self._home):
            # A library's decorator holds the user's function, and its own arguments.
            held = {k: v for k, v in held.items() if callable(v) or is_a(v, str)}
            held["registry"] = getattr(function, "registry", None)  # of singledispatch
            return function.__name__, self.members(held, "")
        self._codes.append(function.__code__)
        self.watch(lambda: variables(function) | {"__code__": function.__code__}, "")
        reading, namespace = read(function.__code__), function.__globals__
        reached = [*map(namespace.get, reading.global_names), *held.values()]
        reached += imported(reading, namespace, self._home)
        return (
            reading.text,
            self.members(held, ""),
            self._settings(function, is_the_users=True),
            [self._global(namespace, name) for name in reading.global_names],
            [self._used_of(each, reading.names) for each in reached],
        )

    def _used_of(self, module: Any, names: list[str]) -> list[object]:
        """Describe only what is named of a module, so that an edit beside it is no change."""
        if not (is_a(module, ModuleType) and is_users(module, self._home)):
            return []
        namespace = vars(module)
        return [
            (
                self._global(namespace, name),
                self._used_of(namespace[name], [n for n in names if n != name]),
            )
            for name in names
            if name in namespace
        ]

    def _global(self, namespace: Namespace, name: str) -> str:
        if name.startswith("__") or _CREDENTIAL.search(name):
            return name
        compose = partial(self._assigned, namespace, name)
        return self._once((name, id(namespace)), namespace, compose)

    def _assigned(self, namespace: Namespace, name: str) -> object:
        """Where a global changes, or a library's object hides its settings, read the source."""
        value = namespace.get(name)
        if not self._is_setup(name, value):
            return self._source(namespace, name)
        self._watch.values(lambda: [namespace.get(name)])
        if is_a(value, (str, PurePath)) and os.path.isabs(str(value)):
            file = namespace.get("__file__") or ""
            if "__file__" in source_of(file):  # so it may move with its folder
                return os.path.relpath(str(value), file)
        is_open = is_a(value, (*PLAIN, *_PRINTABLE, *_CONTAINERS, *_CODE))
        is_open = is_open or is_users(type(value), self._home)
        return self.value(value, name), is_open or self._source(namespace, name)

    def _source(self, namespace: Namespace, name: str) -> list[object]:
        described: list[object] = []
        for value, where in assignments(namespace, name):
            used = (node.id for node in ast.walk(value) if isinstance(node, ast.Name))
            described.append(tree_of(value))
            described += (self._global(where, each) for each in used)
        return described
