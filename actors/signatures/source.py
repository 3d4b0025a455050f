"""Finding the source of compiled code, and reading it as a syntax tree."""

import ast
import inspect
import linecache
import textwrap
import tokenize
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count
from types import CodeType

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda


def with_inner(code: CodeType) -> Iterator[CodeType]:
    """Yield some code, and all that is defined inside it."""
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from with_inner(inner)


@lru_cache(maxsize=32)
def functions_in(source: str) -> list[tuple[CodeType, Function]]:
    """Return each function of a module, as it compiles and as it is written."""
    by_line: dict[int, Function] = {}
    spare_lines = count(source.count("\n") + 2)
    try:
        tree = ast.parse(source)
        for node in ast.walk(tree):
            if isinstance(node, ast.Lambda):  # several may share a line
                node.lineno = node.end_lineno = next(spare_lines)
                node.col_offset = node.end_col_offset = 0
                by_line[node.lineno] = node
            elif isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
                by_line[min(n.lineno for n in (node, *node.decorator_list))] = node
        # A notebook compiles each statement alone, which gives other instructions.
        modules = [tree, *(ast.Module([statement], []) for statement in tree.body)]
        flags = ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        compiled = [compile(m, "", "exec", flags, dont_inherit=True) for m in modules]
    except SyntaxError:  # it is being edited
        return []
    codes = chain.from_iterable(map(with_inner, compiled))
    return [
        (c, by_line[c.co_firstlineno]) for c in codes if c.co_firstlineno in by_line
    ]


def tree_of(node: object) -> object:
    """Do as ``ast.dump`` does, in a form that is the same in each version of Python."""
    if isinstance(node, list):
        return list(map(tree_of, node))
    if not isinstance(node, ast.AST):
        return node
    fields = dict(ast.iter_fields(node))
    if isinstance(node, ast.JoinedStr):  # which Python 3.12.1 pads with empty text
        fields["values"] = [v for v in node.values if getattr(v, "value", None) != ""]
    filled = {k: tree_of(v) for k, v in fields.items() if v not in (None, [])}
    return type(node).__name__, filled


def source_of(file: str) -> str:
    """Return the present text of a file or a notebook's cell, or "" if there is none."""
    linecache.checkcache(file)
    return "".join(linecache.getlines(file))


def parse(code: CodeType) -> list[ast.AST]:
    """Return each node of a function's source, if it has any."""
    try:
        # Under an "if", a method may keep its indentation.
        tree = ast.parse("if 1:\n" + textwrap.indent(inspect.getsource(code), " "))
    except (OSError, SyntaxError, tokenize.TokenError):
        return []
    if code.co_name == "<lambda>":  # whose source is its whole line
        lambdas = [node for node in ast.walk(tree) if isinstance(node, ast.Lambda)]
        return [node for each in lambdas for node in ast.walk(each)]
    return list(ast.walk(tree))
