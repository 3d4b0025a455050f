"""Telling state from setup. State is whatever answering a question may change."""

from collections.abc import Iterable, Mapping
from functools import cached_property, partial
from inspect import CO_VARARGS  # pylint: disable=no-name-in-module
from types import FunctionType, MethodType
from typing import Any

from actors.inspection.bytecode import ANY, Place, accesses
from actors.inspection.origins import is_users
from actors.inspection.slots import MISSING, Slot, attributes, is_a, parts, variable

Arguments = Mapping[int | str, Any]  # by position or keyword

_CONSTRUCTORS = ("__init__", "__new__", "__post_init__")
_INERT = {str, int, float, bool, bytes, type(None), object}


class State:
    """Follows the user's code from a callable or an agent, and notes all that it writes.

    A setter that only the user calls is never reached, so what it sets stays setup.
    """

    def __init__(self, start: object, home: str) -> None:
        self._home = home
        self._slots: set[tuple[int, Any]] = set()
        self._containers: set[int] = set()
        self._seen: dict[object, object] = {}  # keeps them alive, so no id is reused
        self._waiting: list[tuple[Any, Arguments]] = [(start, {})]
        while self._waiting:
            self._visit(*self._waiting.pop())

    def __contains__(self, slot: Slot) -> bool:
        if (id(slot.owner), slot.name) in self._slots:
            return True
        return self.changes(slot.value)

    def changes(self, container: object) -> bool:
        """Say whether a list, dict or the like is changed in place."""
        return id(container) in self._containers

    def _visit(self, thing: Any, arguments: Arguments) -> None:
        key = id(thing), *arguments, *map(id, arguments.values())
        if type(thing) in _INERT or key in self._seen:
            return
        self._seen[key] = thing, arguments
        if is_a(thing, FunctionType):
            self._run(thing, arguments)
        elif is_a(thing, MethodType):
            self._call(thing.__func__, [thing.__self__], arguments)
        elif is_a(thing, partial):
            self._call(thing.func, thing.args, {**thing.keywords, **arguments})
            self._meet([*thing.args, *thing.keywords.values()])
        elif is_a(thing, (list, tuple, dict)):
            self._meet(slot.value for slot in parts(thing, ANY))
        elif is_a(thing, type):
            for name in _CONSTRUCTORS:  # they may count or register their instances
                self._meet(self._definitions(thing, name))
        else:
            self._meet_object(thing, arguments)

    def _meet_object(self, thing: object, arguments: Arguments) -> None:
        """Run the methods that Python or a library calls, unseen in the user's code."""
        kinds = type(thing).__mro__
        own = [kind for kind in kinds if is_users(kind, self._home)]
        libraries = [vars(kind) for kind in kinds if kind not in own]
        for name in {name for kind in own for name in vars(kind)} - {*_CONSTRUCTORS}:
            if name.startswith("__") or any(name in each for each in libraries):
                self._use(Slot(thing, name, MISSING), arguments)
        if own:
            self._meet([type(thing)])
        if wrapped := attributes(thing).get("__wrapped__"):
            self._call(wrapped, [], arguments)

    def _run(self, function: FunctionType, arguments: Arguments) -> None:
        code, bound = function.__code__, _bind(function, arguments)
        found, is_own = accesses(code), is_users(function, self._home)

        def slots(place: Place) -> list[Slot]:
            if place.scope == "local" and place.name in bound:
                return self._follow(Slot(None, None, bound[place.name]), place)
            start = (is_own or place.scope == "local") and variable(function, place)
            return self._follow(start, place) if start else []

        for place in found.writes:
            if place.steps[-1:] == (ANY,):
                owners = slots(place._replace(steps=place.steps[:-1]))
                changed = (s.value for s in owners if _is_mutable(s.value))
                self._containers.update(map(id, changed))
            else:
                self._slots.update((id(s.owner), s.name) for s in slots(place))
        for callee, places in found.calls:
            passed = {k: s.value for k, at in places.items() for s in slots(at)[:1]}
            for slot in slots(callee):
                self._use(slot, passed)
            if callable(passed.get(0)):  # as in to_thread(f, x), which calls f(x)
                rest = {_shifted(k, -1): value for k, value in passed.items() if k != 0}
                for slot in slots(places[0]):
                    self._use(slot, rest)
        # A decorator's wrapper hands its arguments on.
        handed_on = arguments if code.co_flags & CO_VARARGS else {}
        for place in found.reads:
            for slot in slots(place):
                self._use(slot, {} if place.steps else handed_on)

    def _follow(self, start: Slot, place: Place) -> list[Slot]:
        slots = [start]
        for step in place.steps:
            owners = [slot.value for slot in slots if type(slot.value) not in _INERT]
            slots = [slot for owner in owners for slot in parts(owner, step)]
            for slot in slots:
                if is_a(slot.value, (property, cached_property)):
                    self._use(slot, {})
        return slots

    def _use(self, slot: Slot, arguments: Arguments) -> None:
        """Call what is in a slot. For a method, that is each that ``super()`` may reach."""
        owner = slot.owner
        kind = owner if is_a(owner, type) else type(owner)
        methods = self._definitions(kind, slot.name)
        for method in methods:
            if is_a(method, staticmethod):
                self._call(method.__func__, [], arguments)
            elif is_a(method, classmethod):
                self._call(method.__func__, [kind], arguments)
            elif is_a(method, property):
                self._call(method.fget, [owner], {})
            elif is_a(method, cached_property):
                self._slots.add((id(owner), slot.name))
                self._call(method.func, [owner], {})
            elif callable(method):
                self._call(method, [] if owner is kind else [owner], arguments)
        if not any(slot.value is method for method in methods):
            self._call(slot.value, [], arguments)
        if is_a(owner, dict) and slot.name in ("values", "items"):
            self._meet([owner])

    def _definitions(self, kind: type, name: object) -> list[Any]:
        holders = (each for each in kind.__mro__ if name in vars(each))
        return [vars(each)[name] for each in holders if is_users(each, self._home)]

    def _meet(self, things: Iterable[Any]) -> None:
        self._waiting += [(thing, {}) for thing in things if type(thing) not in _INERT]

    def _call(self, callee: Any, first: Iterable[Any], arguments: Arguments) -> None:
        if type(callee) not in _INERT:
            given: dict[int | str, Any] = dict(enumerate(first))
            shift = len(given)
            given |= {_shifted(k, shift): value for k, value in arguments.items()}
            self._waiting.append((callee, given))


def _shifted(label: int | str, by: int) -> int | str:
    return label + by if isinstance(label, int) else label


def _is_mutable(value: object) -> bool:
    return is_a(value, set) or hasattr(type(value), "__setitem__")


def defaults(function: FunctionType) -> dict[str, Any]:
    """Return a function's default arguments by name."""
    names = function.__code__.co_varnames[: function.__code__.co_argcount]
    positional = zip(names[::-1], (function.__defaults__ or ())[::-1])
    return dict(positional) | (function.__kwdefaults__ or {})


def _bind(function: FunctionType, arguments: Arguments) -> dict[str, Any]:
    code = function.__code__
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    by_position = enumerate(names[: code.co_argcount])
    return (
        defaults(function)
        | {name: arguments[at] for at, name in by_position if at in arguments}
        | {name: arguments[name] for name in names if name in arguments}
    )
