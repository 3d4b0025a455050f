"""What a function's compiled code says, reads, changes and calls.

Compiled code is what really runs: it has no comments or layout, it exists for code that
has no file, and it stays true when the file is edited under a running program.
"""

import dis
from bisect import bisect_left
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from types import CodeType
from typing import Any, Literal, NamedTuple


class Key(NamedTuple):
    """The subscript in ``x["name"]``. None stands for any subscript."""

    name: str | None


ANY = Key(None)
Step = str | Key  # an attribute or a subscript


class Place(NamedTuple):
    """An expression such as ``self.log["calls"]``: a variable, and the steps from it."""

    scope: Literal["global", "local", "import"]
    name: str
    steps: tuple[Step, ...] = ()

    def then(self, step: Step) -> "Place":
        """Return the place one step further."""
        return Place(self.scope, self.name, (*self.steps, step))


class Invocation(NamedTuple):
    """A call, with each argument that is a place, by its position or its keyword."""

    callee: Place
    arguments: dict[int | str, Place]


@dataclass
class Accesses:
    """What some code does to places. ``x.append(1)`` is a write to ``x[ANY]``."""

    reads: Counter[Place] = field(default_factory=Counter)
    writes: set[Place] = field(default_factory=set)
    calls: list[Invocation] = field(default_factory=list)
    # The variables that went into each attribute that was assigned.
    sources: dict[str, set[str]] = field(default_factory=dict)


class _Constant(NamedTuple):
    value: Any


_Operand = Place | _Constant | None

_MUTATORS = frozenset(
    name
    for mutable, frozen in ((list, tuple), (set, frozenset))
    for name in {*dir(mutable)} - {*dir(frozen), "copy"}
) | {
    "appendleft",
    "extendleft",
    "popleft",
    "popitem",
    "setdefault",
    "subtract",
    "rotate",
}
_PADDING = {"NOP", "EXTENDED_ARG", "PRECALL", "NOT_TAKEN"}
_LEAVES_THE_TOP = ("POP_", "JUMP", "STORE_", "GET_ITER")
_JUMPS = frozenset(dis.hasjrel)
_SLICE = _Constant(slice)


def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [each for each in dis.get_instructions(code) if each.opname not in _PADDING]


def _argument(code: CodeType, instruction: dis.Instruction) -> Any:
    if instruction.opname == "KW_NAMES":  # which dis does not look up on Python 3.11
        return code.co_consts[instruction.arg or 0]
    return instruction.argval


@lru_cache(maxsize=4096)
def listing(code: CodeType) -> str:
    """Return the instructions as text, with no trace of files, lines or offsets."""
    instructions = _instructions(code)
    offsets = [each.offset for each in instructions]
    lines = [ascii(code.co_varnames)]
    for each in instructions:
        argument = _argument(code, each)
        if each.opcode in _JUMPS:
            argument = bisect_left(offsets, argument)
        elif isinstance(argument, frozenset):
            argument = sorted(map(ascii, argument))
        elif isinstance(argument, CodeType):
            argument = listing(argument).splitlines()
        lines.append(f"{each.opname} {argument!a}")
    return "\n".join(lines)


@lru_cache(maxsize=4096)
def accesses(code: CodeType) -> Accesses:
    """Return what ``code`` does, with the functions that are defined inside it."""
    return _Interpreter(code, {}).run()


class _Interpreter:
    """Goes through code once, with places on the stack instead of values."""

    def __init__(self, code: CodeType, aliases: dict[str, Place | None]) -> None:
        self.code, self.found = code, Accesses()
        self.aliases = aliases  # the place that a local variable was assigned from
        self.stack: list[_Operand] = []
        self.keywords: tuple[str, ...] = ()
        self.used: set[str] = set()  # the variables loaded in this statement

    def run(self) -> Accesses:
        """Return the code's accesses."""
        branches: dict[int, tuple[list[_Operand], dict[str, Place | None]]] = {}
        for each in dis.get_instructions(self.code):
            if each.offset in branches:
                self.stack, aliases = branches.pop(each.offset)
                self.aliases |= {name: at for name, at in aliases.items() if at}
            if each.opcode in _JUMPS:
                effect = dis.stack_effect(each.opcode, each.arg, jump=True)
                kept = self.stack[: len(self.stack) + effect]
                branches[each.argval] = kept, dict(self.aliases)
            if each.opname not in _PADDING:
                self._execute(each)
            if not self.stack:
                self.used = set()
        for inner in self.code.co_consts:
            if isinstance(inner, CodeType):
                self._take_in(inner)
        self.found.reads = +self.found.reads
        return self.found

    def _take_in(self, inner: CodeType) -> None:
        aliases = dict.fromkeys(inner.co_varnames + inner.co_cellvars)
        aliases |= {name: self._variable(name) for name in inner.co_freevars}
        found = _Interpreter(inner, aliases).run()
        self.found.reads += found.reads
        self.found.writes |= found.writes
        self.found.calls += found.calls

    def _execute(self, instruction: dis.Instruction) -> None:
        name, argument = instruction.opname, _argument(self.code, instruction)
        depth = len(self.stack) + dis.stack_effect(instruction.opcode, instruction.arg)
        if (
            name == "DELETE_SUBSCR"
            or name == "BINARY_OP"
            and "=" in instruction.argrepr
        ):
            self._write(self._peek(2), ANY)
        if name in ("CALL", "CALL_KW"):
            self._call(instruction.argval, name == "CALL_KW")
        elif self._load(name, argument) or self._store(name, argument):
            # Loading a function or a method leaves a slot for "self" too.
            self.stack += [None] * (depth - len(self.stack))
        elif not self._shuffle(name, argument):
            self.stack = (self.stack + [None] * (depth - len(self.stack)))[:depth]
            if self.stack and not name.startswith(_LEAVES_THE_TOP):
                self.stack[-1] = _SLICE if name == "BUILD_SLICE" else None

    def _load(self, name: str, argument: Any) -> bool:
        if name in ("LOAD_GLOBAL", "LOAD_NAME"):
            self._push(Place("global", argument))
        elif name.startswith(("LOAD_FAST", "LOAD_DEREF")):
            for variable in argument if isinstance(argument, tuple) else [argument]:
                self.used.add(variable)
                self._push(self._variable(variable))
        elif name == "LOAD_CONST":
            self.stack.append(_Constant(argument))
        elif name in ("LOAD_ATTR", "LOAD_METHOD"):
            owner = self._pop()
            if argument in _MUTATORS:
                self._write(owner, ANY)
            self._step(owner, argument)
        elif name == "BINARY_SUBSCR":
            key, owner = self._pop(), self._pop()
            self._step(None if key is _SLICE else owner, _as_key(key))
        elif name == "FOR_ITER":
            self._step(self._peek(1), ANY)
        elif name == "IMPORT_NAME":
            _, level = self._pop(), self._pop()
            dots = "." * level.value if isinstance(level, _Constant) else ""
            self.stack.append(Place("import", dots + argument))
        elif name == "IMPORT_FROM":
            self._step(self._peek(1), argument)
        else:
            return False
        return True

    def _store(self, name: str, argument: Any) -> bool:
        if name == "STORE_GLOBAL":
            self._pop()
            self.found.writes.add(Place("global", argument))
        elif name == "STORE_DEREF" and argument in self.code.co_freevars:
            self._pop()
            if self._variable(argument) == (own := Place("local", argument)):
                self.found.writes.add(own)
        elif name in ("STORE_FAST", "STORE_DEREF"):
            value = self._pop()
            self.aliases[argument] = value if isinstance(value, Place) else None
        elif name in ("STORE_FAST_LOAD_FAST", "STORE_FAST_STORE_FAST"):
            self._store("STORE_FAST", argument[0])
            (self._load if "LOAD" in name else self._store)(name[11:], argument[1])
        elif name == "STORE_ATTR":
            owner, _ = self._pop(), self._pop()
            self._write(owner, argument)
            self.found.sources.setdefault(argument, set()).update(self.used)
        elif name == "STORE_SUBSCR":
            key, owner, _ = self._pop(), self._pop(), self._pop()
            self._write(owner, _as_key(key))
        else:
            return False
        return True

    def _shuffle(self, name: str, argument: Any) -> bool:
        if name == "KW_NAMES":
            self.keywords = argument
        elif name == "COPY":
            self.stack.append(self._peek(argument))
        elif name == "SWAP" and len(self.stack) >= argument:
            self.stack[-1], self.stack[-argument] = self._peek(argument), self._peek(1)
        else:
            return False
        return True

    def _call(self, count: int, names_on_top: bool) -> None:
        if names_on_top and isinstance(names := self._pop(), _Constant):
            self.keywords = names.value
        values = [self._pop() for _ in range(count)][::-1]
        labels = [*range(count - len(self.keywords)), *self.keywords]
        arguments = {k: v for k, v in zip(labels, values) if isinstance(v, Place)}
        slots, self.keywords = (self._pop(), self._pop()), ()
        callee = next((each for each in slots if isinstance(each, Place)), None)
        if callee == Place("global", "type") and 0 in arguments:
            self._step(arguments[0], "__class__")
        elif callee and callee.steps[-1:] in (("get",), ("setdefault",)):
            self._push(callee._replace(steps=(*callee.steps[:-1], ANY)))
        else:
            self.stack.append(None)
        if callee and arguments:
            self.found.calls.append(Invocation(callee, arguments))

    def _variable(self, name: str) -> Place | None:
        return self.aliases.get(name, Place("local", name))

    def _step(self, owner: _Operand, step: Step) -> None:
        """Push a part of ``owner``. Reading a part is not reading the whole."""
        if isinstance(owner, Place):
            self.found.reads[owner] = max(self.found.reads[owner] - 1, 0)
        self._push(owner.then(step) if isinstance(owner, Place) else None)

    def _write(self, owner: _Operand, step: Step) -> None:
        if isinstance(owner, Place):
            self.found.writes.add(owner.then(step))

    def _push(self, place: Place | None) -> None:
        self.stack.append(place)
        if place:
            self.found.reads[place] += 1

    def _pop(self) -> _Operand:
        return self.stack.pop() if self.stack else None

    def _peek(self, depth: int) -> _Operand:
        return self.stack[-depth] if len(self.stack) >= depth else None


def _as_key(operand: _Operand) -> Key:
    if isinstance(operand, _Constant) and isinstance(operand.value, str):
        return Key(operand.value)
    return ANY
