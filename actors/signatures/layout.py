"""Which attributes of a class of agents are its settings."""

import ast
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from actors.signatures.code import read
from actors.signatures.modules import is_users
from actors.signatures.objects import constructor_arguments
from actors.signatures.source import parse
from actors.signatures.state import HOOKS, find_state
from actors.signatures.values import Describer

# What an agent has for its seat on a panel. None of it shapes an answer.
SEAT = frozenset(
    {"agent_id", "weight", "timeout", "cost", "price", "rpm", "tpm", "pace"}
)
_NEVER_THE_SAME = frozenset(
    {"time", "time_ns", "monotonic", "perf_counter", "now", "utcnow"}
    | {"getpid", "mkdtemp", "uuid4"}
)


class Layout(NamedTuple):
    """Names of attributes.

    ``changing`` start from the constructor's arguments, and answering changes them.
    ``own`` are containers that the constructor fills from those, and so are no shared log.
    """

    settings: set[str]
    changing: set[str]
    own: set[str]


@lru_cache(maxsize=256)
def layout_of(kind: type, home: str) -> Layout:
    """Find the attributes that keep a constructor's arguments, or that an answer reads."""
    running = Describer(kind, home).running
    used = HOOKS.union(*(read(code).names for code in running))
    given, own = constructor_arguments(kind), set()
    for each in kind.__mro__:
        if not is_users(each, home):
            continue
        used |= vars(each).keys()  # an instance may have its own value for these
        for name, value, is_given in _assignments(each):
            if is_given:
                given.add(name)
                own |= {name} if _is_new_container(value) else set()
            elif isinstance(value, ast.Call) and _NEVER_THE_SAME & _words(value):
                used.discard(name)
    names = {name for name in given | used if name.lstrip("_") not in SEAT}
    state = find_state(running)
    # A counter has both labels, and what it starts from is no setting.
    assigned = {n for n in given - SEAT if f".{n}" in state and f".{n}[]" not in state}
    return Layout(names, assigned | {n for n in own if f".{n}[]" in state}, own)


def _assignments(kind: type) -> Iterator[tuple[str, ast.expr | None, bool]]:
    """Yield a constructor's each ``self.x = value``, and whether it uses its variables."""
    if (code := getattr(vars(kind).get("__init__"), "__code__", None)) is None:
        return
    variables, nodes = set(code.co_varnames[1:]) - SEAT, parse(code)
    if not nodes:  # with no source, any attribute that it names may be a setting
        yield from ((name, None, True) for name in code.co_names)
    for node in nodes:
        if isinstance(node, (ast.Assign, ast.AnnAssign)):
            parts = list(ast.walk(node))
            names = {part.id for part in parts if isinstance(part, ast.Name)}
            for part in parts:
                if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store):
                    yield part.attr, node.value, bool(variables & names)


def _words(call: ast.Call) -> set[str]:
    return {getattr(n, "attr", getattr(n, "id", "")) for n in ast.walk(call)}


def _is_new_container(value: ast.expr | None) -> bool:
    match value:
        case ast.List() | ast.Dict() | ast.Call(ast.Name("list" | "dict" | "deque")):
            return True
    return False
