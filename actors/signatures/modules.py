"""Whose a module is, and how its variables were assigned."""

import ast
import contextlib
import importlib.util
import os
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from actors.signatures.code import Reading
from actors.signatures.source import source_of

Namespace = dict[str, Any]

_OUR_PACKAGES = ("protocol", "actors", "simulation", "consensus")
_OURS = [Path(__file__).parents[2] / package for package in _OUR_PACKAGES]


def is_users(code: Any, home: str) -> bool:
    """Say whether a function, class or module is the user's own, and no library's.

    The package ``home`` is the user's even if it is installed.
    """
    if isinstance(code, type):
        code = sys.modules.get(code.__module__)
    is_function = isinstance(code, FunctionType)
    namespace = code.__globals__ if is_function else getattr(code, "__dict__", {})
    return _is_users(str(namespace.get("__name__")), namespace.get("__file__"), home)


def is_ours(file: str) -> bool:
    """Say whether a source file is part of this library."""
    return any(map(Path(file).is_relative_to, _OURS))


@cache
def _is_users(module: str, file: str | None, home: str) -> bool:
    if file is None or module == "__main__":
        return module not in sys.stdlib_module_names
    path = Path(file)
    if is_ours(file):
        return False
    if {"site-packages", "dist-packages"} & set(path.parts):
        return module.partition(".")[0] == home
    return not path.is_relative_to(Path(os.__file__).parent)


def imported(reading: Reading, namespace: Namespace, home: str) -> Iterator[ModuleType]:
    """Import the user's modules that a function imports, or a first call would change it."""
    for name, names, dots in reading.imports:
        top = name.partition(".")[0]
        # The function will meet the same error, and that is the place to report it.
        with contextlib.suppress(Exception):
            spec = None if dots else importlib.util.find_spec(top)
            file = spec.origin if spec and spec.has_location else None
            if dots or _is_users(top, file, home):
                yield __import__(name, namespace, None, names, dots)


def assignments(
    namespace: Namespace, name: str
) -> Iterator[tuple[ast.expr, Namespace]]:
    """Yield what is assigned to a global, in its module or the one it is imported from."""
    for node in _statements(source_of(namespace.get("__file__") or "")):
        match node:
            case ast.Assign([ast.Name(target)], value) | ast.AnnAssign(
                ast.Name(target), _, value
            ):
                if target == name and value:
                    yield value, namespace
            case ast.ImportFrom(str() as module, aliases, 0) if module in sys.modules:
                other = vars(sys.modules[module])
                if other is not namespace and name in (alias.name for alias in aliases):
                    if is_users(sys.modules[module], ""):
                        yield from assignments(other, name)


@lru_cache(maxsize=256)
def _statements(source: str) -> list[ast.AST]:
    """Return the statements outside functions and classes."""
    try:
        tops = ast.parse(source).body
    except SyntaxError:  # it is being edited
        return []
    definitions = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
    nodes = (
        n for top in tops if not isinstance(top, definitions) for n in ast.walk(top)
    )
    return [node for node in nodes if isinstance(node, ast.stmt)]
