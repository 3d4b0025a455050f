"""A value, and all of the user's code that it uses, as a hash that any process repeats."""

import hashlib
import os
import re
from collections.abc import Callable, Container, Mapping
from functools import partial
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

from actors.inspection.bytecode import ANY, Key, Place, Step, accesses, listing
from actors.inspection.objects import (
    PRINTABLE,
    class_body,
    contents,
    is_record,
    settings,
)
from actors.inspection.origins import (
    Namespace,
    assignments,
    is_beside_code,
    is_users,
    package_of,
)
from actors.inspection.slots import Slot, attributes, is_a, part, variable
from actors.inspection.state import State, defaults

PLAIN = frozenset({str, int, float, bool, bytes, type(None)})

# Types that hide nothing. An object of a library's other types may hide its settings.
_TRANSPARENT = (
    *PLAIN,
    *PRINTABLE,
    list,
    tuple,
    dict,
    set,
    frozenset,
    type,
    partial,
    FunctionType,
    ModuleType,
)
_CREDENTIAL = re.compile(r"(api_?key|password|(api|auth|access|hf)_token)$", re.I)
# Beyond this the stack would overflow. Only a linked data structure goes so deep.
_MAX_DEPTH = 60


def digest(*parts: object) -> str:
    """Return a short hash of plain values. It hides them too, should one be a key."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


class Describer:
    """Describes what ``start`` is made of, less the state that calling it changes.

    ``home`` is a package that counts as the user's even if it is installed.
    ``special`` returns the description to use for an object, or None for the usual one.
    """

    def __init__(
        self, start: object, home: str, special: Callable[[Any], str | None]
    ) -> None:
        self._home, self._special = home, special
        self._state = State(start, home)
        self._known: dict[object, tuple[str, object]] = {}
        self._depth = 0

    def value(self, value: Any) -> str:
        """Describe any value."""
        if type(value) in PLAIN:
            return ascii(value)
        if self._state.changes(value):
            return "state"
        return self._once(id(value), value, partial(self._compose, value))

    def members(self, owner: object, members: Mapping[Any, Any]) -> list[object]:
        """Describe those entries or attributes of ``owner`` that are setup."""
        return [
            (self.value(name), self.value(value))
            for name, value in members.items()
            if self.is_setup(Slot(owner, name, value))
        ]

    def lineage(self, kind: type, without: Container[str] = ()) -> list[object]:
        """Describe a class and its bases: the user's in full, a library's by name."""
        if not is_users(kind, self._home):
            return [kind.__name__]
        body = {k: v for k, v in class_body(kind).items() if k not in without}
        bases = [self.lineage(base, without) for base in kind.__bases__]
        return [kind.__name__, self.members(kind, body), bases]

    def is_setup(self, slot: Slot) -> bool:
        """Say whether what is kept there may shape an answer."""
        return slot not in self._state and not _is_credential(slot)

    def _once(self, key: object, keep: object, compose: Callable[[], object]) -> str:
        """``keep`` stays alive, so that the id in ``key`` is not used again."""
        if key not in self._known:
            self._known[key] = f"cycle {self._depth}", keep
            if self._depth < _MAX_DEPTH:
                self._depth += 1
                self._known[key] = digest(compose()), keep
                self._depth -= 1
        return self._known[key][0]

    def _compose(self, value: Any) -> object:
        if is_a(value, FunctionType):
            return self._function(value)
        if is_a(value, type):
            return self.lineage(value)
        if is_a(value, ModuleType):
            return self._module(value)
        return self._special(value) or self._object(value)

    def _object(self, value: object) -> object:
        held = contents(value)
        if isinstance(held, dict):
            held = self.members(value, held)
        elif isinstance(held, list):
            held = [self.value(each) for each in held]
        elif isinstance(held, set):
            held = sorted(self.value(each) for each in held)
        kept = settings(value, is_users(type(value), self._home))
        return self.value(type(value)), held, self.members(value, kept)

    def _module(self, module: ModuleType) -> object:
        if not is_users(module, self._home):
            return module.__name__
        names = sorted(name for name in vars(module) if not name.startswith("__"))
        return [(name, self._global(vars(module), name)) for name in names]

    def _function(self, function: FunctionType) -> object:
        code = function.__code__
        if is_users(function, self._home):
            used = [self._read(function, place) for place in accesses(code).reads]
            given = self.members(function, defaults(function))
            return listing(code), function.__doc__, given, used
        # A library's decorator holds the user's function, and its own arguments.
        cells = (variable(function, Place("local", name)) for name in code.co_freevars)
        held = [c for c in cells if c and (type(c.value) in PLAIN or callable(c.value))]
        return package_of(function), function.__name__, [self._slot(c) for c in held]

    def _read(self, function: FunctionType, place: Place) -> str | None:
        """Describe only the part that is read, so that a change beside it is no change."""
        if (slot := variable(function, place)) is None:
            return None
        is_global = place.scope == "global"
        for step in place.steps:
            if slot in self._state or not self._is_data(slot.value, step):
                break
            is_global = is_a(slot.value, ModuleType)
            slot = part(slot.value, step)
        return self._global(slot.owner, slot.name) if is_global else self._slot(slot)

    def _is_data(self, owner: Any, step: Step) -> bool:
        """Say whether a step merely looks something up, where a method might use it all."""
        if isinstance(step, Key):
            return step != ANY and is_a(owner, dict)
        if is_a(owner, (ModuleType, FunctionType)):
            return is_users(owner, self._home)
        if is_users(type(owner), self._home) or is_record(type(owner)):
            return step in attributes(owner) or part(owner, step) in self._state
        return False

    def _slot(self, slot: Slot) -> str:
        return self.value(slot.value) if self.is_setup(slot) else "state"

    def _global(self, namespace: Namespace, name: str) -> str:
        slot = part(namespace, Key(name))
        if name in ("__file__", "__name__") or _is_credential(slot):
            return name
        return self._once(
            (id(namespace), name), namespace, partial(self._assigned, slot)
        )

    def _assigned(self, slot: Slot) -> object:
        """Where a global changes, moves or hides its settings, its source stands in."""
        namespace, name, value = slot
        is_path = is_a(value, (str, PurePath)) and os.path.isabs(value)
        if slot in self._state or is_path and is_beside_code(namespace, name):
            return self._source(namespace, name)
        if is_a(value, _TRANSPARENT) or is_users(type(value), self._home):
            return self.value(value)
        return self.value(value), self._source(namespace, name)

    def _source(self, namespace: Namespace, name: str) -> object:
        return [
            (source, [self._global(where, used) for used in names])
            for source, names, where in assignments(namespace, name)
        ]


def _is_credential(slot: Slot) -> bool:
    """A key that is renewed changes no answer."""
    is_text = slot.value is None or is_a(slot.value, str)
    return is_text and is_a(slot.name, str) and bool(_CREDENTIAL.search(slot.name))
