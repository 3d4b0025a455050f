"""What a function's code says, and which names it uses."""

import ast
import dis
import inspect
from bisect import bisect_left
from functools import lru_cache
from types import CodeType
from typing import NamedTuple

from actors.signatures.source import functions_in, source_of, tree_of, with_inner

Import = tuple[str, tuple[str, ...], int]  # a module, the names taken, the dots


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
    for each in with_inner(code):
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
    text = _as_written(code, source_of(file)) or as_compiled(code)
    return Reading(text, sorted(names), sorted(global_names), sorted(imports))


def steps(code: CodeType) -> list[dis.Instruction]:
    """Return the instructions, less those that depend on where the lines break."""
    padding = ("NOP", "EXTENDED_ARG")
    return [step for step in dis.get_instructions(code) if step.opname not in padding]


def as_compiled(code: CodeType) -> str:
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
        return as_compiled(value)
    return sorted(map(ascii, value)) if isinstance(value, frozenset) else value


def _as_written(code: CodeType, source: str) -> str:
    """Spell out the function as it is written, if the source still compiles to it."""
    running = as_compiled(code)
    for twin, function in functions_in(source):
        if twin.co_qualname == code.co_qualname and as_compiled(twin) == running:
            is_async = isinstance(function, ast.AsyncFunctionDef)
            parameters = tuple(inspect.getargs(code))
            return ascii((is_async, parameters, tree_of(function.body)))
    return ""
