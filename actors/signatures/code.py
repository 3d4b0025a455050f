"""What a function's code says, and which names it uses."""

import ast
import dis
import inspect
import linecache
import textwrap
import tokenize
from bisect import bisect_left
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, count
from types import CodeType
from typing import NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Import = tuple[
    str, tuple[str, ...], int
]  # the module, the names taken from it, the dots


class Reading(NamedTuple):
    """What some code says and uses, with the functions that are defined inside it.

    The lists are sorted, since each version of Python compiles them in its own order.
    """

    text: str
    names: list[str]  # of globals and attributes
    global_names: list[str]
    imports: list[Import]


def read(code: CodeType) -> Reading:
    """Read a function's code, whatever its comments and layout."""
    return _read(code, code.co_filename)  # code from two files may compare equal


@lru_cache(maxsize=4096)
def _read(code: CodeType, file: str) -> Reading:
    names: set[str] = set()
    global_names: set[str] = set()
    imports: set[Import] = set()
    for each in _with_inner(code):
        own = steps(each)
        names.update(each.co_names)
        global_names.update(
            s.argval for s in own if s.opname in ("LOAD_GLOBAL", "LOAD_NAME")
        )
        imports.update(
            (step.argval, taken.argval or (), dots.argval)
            for dots, taken, step in zip(own, own[1:], own[2:])
            if step.opname == "IMPORT_NAME"
        )
    text = _as_written(code, source_of(file)) or _as_compiled(code)
    return Reading(text, sorted(names), sorted(global_names), sorted(imports))


def steps(code: CodeType) -> list[dis.Instruction]:
    """Return the instructions, less those that depend on where the lines break."""
    padding = ("NOP", "EXTENDED_ARG")
    return [step for step in dis.get_instructions(code) if step.opname not in padding]


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for inner in filter(inspect.iscode, code.co_consts):
        yield from _with_inner(inner)


def _as_compiled(code: CodeType) -> str:
    """Spell out the instructions. All code has them, but they change with Python."""
    own = steps(code)
    offsets = [step.offset for step in own]
    program = [
        (s.opname, bisect_left(offsets, s.argval) if s.opcode in dis.hasjrel else s.arg)
        for s in own
    ]
    constants = list(map(_constant, code.co_consts))
    return ascii((program, constants, code.co_names, code.co_varnames))


def _constant(value: object) -> object:
    if inspect.iscode(value):
        return _as_compiled(value)
    return sorted(map(ascii, value)) if isinstance(value, frozenset) else value


def _as_written(code: CodeType, source: str) -> str:
    """Spell out the function as it is written, if the source still compiles to it."""
    running = _as_compiled(code)
    for twin, function in _functions_in(source):
        if twin.co_qualname == code.co_qualname and _as_compiled(twin) == running:
            is_async = isinstance(function, ast.AsyncFunctionDef)
            return ascii(
                (is_async, tuple(inspect.getargs(code)), tree_of(function.body))
            )
    return ""


@lru_cache(maxsize=32)
def _functions_in(source: str) -> list[tuple[CodeType, Function]]:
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
    codes = chain.from_iterable(map(_with_inner, compiled))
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
