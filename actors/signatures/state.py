"""Telling state from setup. State is what a voter's own code changes as it answers.

A *label* names where a value is kept: ``x`` is a variable, ``.x`` is an attribute of any
object, and ``x['key']`` is an entry. ``x[]`` stands for the contents of ``x``.
"""

import ast
from collections.abc import Iterable, Iterator
from functools import lru_cache
from types import CodeType

from actors.signatures.code import read, steps
from actors.signatures.source import parse

_MUTATORS = frozenset(
    {"add", "append", "appendleft", "extend", "insert", "setdefault", "update"}
    | {"clear", "discard", "pop", "popitem", "popleft", "remove", "subtract"}
)
HOOKS = {
    "__call__",
    "__enter__",
    "vote",
    "respond",
    "choose",
    "on_ending",
    "aggregate",
}


def answering(codes: Iterable[CodeType], called: set[str]) -> list[CodeType]:
    """Return the functions that an answer may run. ``called`` names bound methods.

    A constructor makes setup and not state, as does a method that no answer calls.
    """
    codes = [code for code in codes if not code.co_name.endswith("_init__")]
    called = called.union(HOOKS, *(read(code).names for code in codes))
    return [code for code in codes if code.co_name in called or not _is_method(code)]


def _is_method(code: CodeType) -> bool:
    outer = code.co_qualname.rpartition(".")[0]
    return bool(outer) and not outer.endswith("<locals>")


def find_state(codes: list[CodeType]) -> set[str]:
    """Return the labels that these functions change, or hand to one that changes them."""
    state = set().union(*map(_changes, codes))
    calls = [call for code in codes for call in _calls(code)]
    for code in codes:
        names = code.co_varnames[_is_method(code) : code.co_argcount]
        for call in (call for name, call in calls if name == code.co_name):
            given = [*zip(names, call.args), *((k.arg, k.value) for k in call.keywords)]
            changed = (value for name, value in given if f"{name}[]" in _changes(code))
            state.update(filter(None, (_contents(_label(v, {})) for v in changed)))
    return state | _switches(codes)


def _switches(codes: list[CodeType]) -> set[str]:
    """Return the labels that only decide whether to fail, as in ``if down: raise``.

    They shape no answer, unless the error is caught or is a ``NoVote``.
    """
    sources = list(map(parse, codes))
    nodes = [node for source in sources for node in source]
    if not all(sources) or any(isinstance(n, ast.ExceptHandler) for n in nodes):
        return set()
    guarding: set[ast.AST] = set()
    for node in nodes:
        match node:
            case ast.If(test, [ast.Raise(error)], []) if error:
                if "NoVote" not in ast.unparse(error):
                    guarding.update(ast.walk(test))
    switches: set[str] = set()
    others: set[str] = set()
    for node in nodes:
        match node:
            case ast.Name(name):
                (switches if node in guarding else others).add(name)
            case ast.Attribute(ast.Name("self"), name) if node in guarding:
                switches.add(f".{name}")
            case ast.Attribute(_, name):
                others.add(f".{name}")
    return switches - others - {"self"}


@lru_cache(maxsize=4096)
def _calls(code: CodeType) -> list[tuple[str, ast.Call]]:
    calls = (node for node in parse(code) if isinstance(node, ast.Call))
    return [(ast.unparse(call.func).rpartition(".")[2], call) for call in calls]


@lru_cache(maxsize=4096)
def _changes(code: CodeType) -> frozenset[str]:
    if not (nodes := parse(code)):
        return frozenset(_guess(code))
    shared: set[str] = set()
    local: dict[str, str | None] = {}  # the label that each variable was assigned from
    for node in nodes:
        match node:
            case ast.Global(names) | ast.Nonlocal(names):
                shared.update(names)
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, value
            ):
                if name not in shared:
                    local.setdefault(name, _label(value, {}))
    return frozenset(filter(None, (_changed(node, local) for node in nodes))) | shared


def _changed(node: ast.AST, local: dict[str, str | None]) -> str | None:
    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(
            ctx=ast.Store() | ast.Del()
        ):
            return _label(node, local)
        case ast.Attribute(container, method) if method in _MUTATORS:
            return _contents(_label(container, local))
        case ast.AugAssign(container):
            return _contents(_label(container, local))
    return None


def _label(node: ast.AST | None, local: dict[str, str | None]) -> str | None:
    """Return None for a value that the function made itself, such as a copy."""
    match node:
        case ast.Name(name):
            return local.get(name, name)
        case ast.Attribute(ast.Call(ast.Name("type")), name):
            return f".{name}"
        case ast.Attribute(owner, name):
            return _label(owner, local) and f".{name}"
        case ast.Subscript(owner, ast.Constant(str() as key)):
            return (label := _label(owner, local)) and f"{label}[{key!a}]"
        case ast.Subscript(owner, key) if not isinstance(key, ast.Slice):
            return _contents(_label(owner, local))
    return None


def _contents(label: str | None) -> str | None:
    return label and label.removesuffix("[]") + "[]"


def _guess(code: CodeType) -> Iterator[str]:
    """Find the plainest changes in code that has no source, as from ``exec``."""
    labels: dict[object, str] = {}  # by the line and column where an expression starts
    for step in steps(code):
        action, name = step.opname, step.argval
        start = step.positions and (step.positions.lineno, step.positions.col_offset)
        if (
            action == "STORE_GLOBAL"
            or action == "STORE_DEREF"
            and name in code.co_freevars
        ):
            yield name
        elif action == "STORE_ATTR":
            yield f".{name}"
        elif action == "STORE_SUBSCR" or name in _MUTATORS:
            yield f"{labels.get(start)}[]"
        elif action.startswith("LOAD_") and action != "LOAD_CONST":
            labels[start] = (
                f".{name}" if action in ("LOAD_ATTR", "LOAD_METHOD") else name
            )
