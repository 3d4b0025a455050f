"""Looking up the places that code names, without running any of the user's code."""

import inspect
from collections import deque
from collections.abc import Iterator
from types import FunctionType, MemberDescriptorType, ModuleType
from typing import Any, NamedTuple

from actors.inspection.bytecode import ANY, Key, Place, Step
from actors.inspection.origins import import_own

MISSING: Any = object()


class Slot(NamedTuple):
    """Where a value is kept: an entry of a dict, or an attribute of anything else."""

    owner: Any
    name: Any
    value: Any


def is_a(value: object, kinds: Any) -> bool:
    """Do as ``isinstance`` does, but without believing a mock or a proxy."""
    return issubclass(type(value), kinds)


def attributes(thing: object) -> dict[str, Any]:
    """Return what is stored on ``thing`` itself, in its dict or its ``__slots__``."""
    found = dict(_own_dict(thing))
    for kind in type(thing).__mro__:
        if "__slots__" in vars(kind):
            for name, member in vars(kind).items():
                if is_a(member, MemberDescriptorType):
                    found[name] = getattr(thing, name, MISSING)
    return found


def _own_dict(thing: object) -> Any:
    try:
        return object.__getattribute__(thing, "__dict__")
    except AttributeError:
        return {}


def variable(function: FunctionType, place: Place) -> Slot | None:
    """Return the global, imported module or closure cell that a place starts from."""
    if place.scope == "global":
        return part(function.__globals__, Key(place.name))
    if place.scope == "import":
        return Slot(None, place.name, _imported(function, place))
    cells = dict(zip(function.__code__.co_freevars, function.__closure__ or ()))
    if (cell := cells.get(place.name)) is None:
        return None
    try:
        return Slot(cell, place.name, cell.cell_contents)
    except ValueError:
        return Slot(cell, place.name, MISSING)


def _imported(function: FunctionType, place: Place) -> Any:
    module = import_own(place.name, function.__globals__)
    if module and place.steps and not hasattr(module, str(place.steps[0])):
        # It is "from package import module", or else "import package.module".
        name = f"{module.__name__}.{place.steps[0]}"
        if not import_own(name, function.__globals__):
            return import_own(name.partition(".")[0], function.__globals__)
    return module


def part(owner: Any, step: Step) -> Slot:
    """Return a named entry or attribute. A method comes as its class has it, unbound."""
    if isinstance(step, Key):
        is_there = is_a(owner, dict) and step.name in owner
        return Slot(owner, step.name, owner[step.name] if is_there else MISSING)
    if is_a(owner, ModuleType):
        return part(vars(owner), Key(step))
    if step == "__class__":
        return Slot(owner, step, type(owner))
    value = inspect.getattr_static(owner, step, MISSING)
    if is_a(value, MemberDescriptorType):
        value = getattr(owner, step, MISSING)
    return Slot(owner, step, value)


def parts(owner: Any, step: Step) -> Iterator[Slot]:
    """Yield each slot that a step may lead to."""
    if step != ANY:
        yield part(owner, step)
    elif is_a(owner, dict):
        yield from (Slot(owner, key, value) for key, value in list(owner.items()))
    elif is_a(owner, (list, tuple, deque)):
        yield from (Slot(owner, None, value) for value in list(owner))
