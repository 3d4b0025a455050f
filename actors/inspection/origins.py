"""Where code comes from: whose it is, and how its module's variables were assigned."""

import ast
import importlib.util
import linecache
import os
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

Namespace = dict[str, Any]

_PYTHON = Path(os.__file__).parent
_OURS = [
    Path(__file__).parents[2] / package
    for package in ("protocol", "actors", "simulation", "consensus")
]


class Assignment(NamedTuple):
    """A statement that gives a module's variable its value, and the names that it uses."""

    source: str
    names: tuple[str, ...]
    namespace: Namespace


def _namespace_of(code: object) -> Namespace:
    if isinstance(code, FunctionType):
        return code.__globals__
    if not isinstance(code, ModuleType):
        code = sys.modules.get(getattr(code, "__module__", ""))
    return getattr(code, "__dict__", {})


def package_of(code: object) -> str:
    """Return the top-level package that a function, class or module is from."""
    return _package(_namespace_of(code))


def _package(namespace: Namespace) -> str:
    return str(namespace.get("__name__")).partition(".")[0]


def is_users(code: object, home: str = "") -> bool:
    """Say whether code is the user's own. That of the package ``home`` may be installed."""
    namespace = _namespace_of(code)
    origin = _origin(namespace.get("__file__"), namespace.get("__name__"))
    return origin == "user" or origin == "installed" and package_of(code) == home


@cache
def _origin(file: str | None, module: str | None) -> str:
    if file is None or module == "__main__":
        return "built in" if module in sys.stdlib_module_names else "user"
    path = Path(file)
    if any(map(path.is_relative_to, _OURS)):
        return "built in"
    if {"site-packages", "dist-packages"} & set(path.parts):
        return "installed"
    return "built in" if path.is_relative_to(_PYTHON) else "user"


def import_own(name: str, namespace: Namespace) -> ModuleType | None:
    """Import a module that the code in ``namespace`` names, unless it is a library's.

    A function may import as it runs, and must look the same before it has.
    """
    try:
        name = importlib.util.resolve_name(name, namespace.get("__package__"))
        top = name.partition(".")[0]
        if top == _package(namespace) or _is_users_package(top):
            return importlib.import_module(name)
    except Exception:  # pylint: disable=broad-exception-caught
        pass  # the function will meet the same error, and that is the place to report it
    return None


def _is_users_package(name: str) -> bool:
    if name in sys.stdlib_module_names or not (spec := importlib.util.find_spec(name)):
        return False
    where = spec.origin or next(iter(spec.submodule_search_locations or ()))
    return _origin(where, name) == "user"


def assignments(namespace: Namespace, name: str) -> list[Assignment]:
    """Return what assigns a module's variable, there or in the module that it came from."""
    if not (file := namespace.get("__file__")):
        return []
    linecache.checkcache(file)
    found = []
    for node in _bindings("".join(linecache.getlines(file))).get(name, ()):
        if not isinstance(node, ast.ImportFrom):
            used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
            found.append(
                Assignment(ast.unparse(node), (*sorted(used - {name}),), namespace)
            )
        elif module := import_own("." * node.level + (node.module or ""), namespace):
            if vars(module) is not namespace:
                found += assignments(vars(module), node.names[0].name)
    return found


def is_beside_code(namespace: Namespace, name: str, reach: int = 5) -> bool:
    """Say whether a variable is worked out from ``__file__``, and so moves with it."""
    if name == "__file__":
        return True
    return reach > 0 and any(
        is_beside_code(each.namespace, used, reach - 1)
        for each in assignments(namespace, name)
        for used in each.names
    )


@lru_cache(maxsize=256)
def _bindings(source: str) -> dict[str, list[ast.AST]]:
    """Return the values that each variable is given, and its imports, one name in each."""
    found: dict[str, list[ast.AST]] = defaultdict(list)
    try:
        module = ast.parse(source)
    except SyntaxError:  # it is being edited
        return {}
    for node in _outside_definitions(module):
        if isinstance(node, ast.ImportFrom):
            for alias in node.names:
                single = ast.ImportFrom(node.module, [alias], node.level)
                found[alias.asname or alias.name].append(single)
        elif isinstance(node, (ast.Assign, ast.AnnAssign)) and node.value:
            for each in ast.walk(node):
                if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                    found[each.id].append(node.value)
    return found


def _outside_definitions(node: ast.AST) -> Iterator[ast.AST]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)):
            yield child
            yield from _outside_definitions(child)
