"""What a function's code says, and which names it uses."""

import ast
import dis
import inspect
import textwrap
import tokenize
from bisect import bisect_left
from functools import lru_cache
from types import CodeType
from typing import NamedTuple


class Reading(NamedTuple):
    """What some code says and uses, with the functions that are defined inside it."""

    text: str
    names: list[str]  # of globals and attributes
    global_names: list[str]
    imports: list[tuple[str, tuple[str, ...] | None, int]]  # module, names, dots


@lru_cache(maxsize=4096)
def read(code: CodeType) -> Reading:
    """Read the compiled form: all code has one, and it is what runs if a file is edited."""
    own, inner = steps(code), [read(c) for c in code.co_consts if inspect.iscode(c)]
    offsets = [step.offset for step in own]
    program = [
        (s.opname, bisect_left(offsets, s.argval) if s.opcode in dis.hasjrel else s.arg)
        for s in own
    ]
    constants = [
        sorted(map(ascii, each)) if isinstance(each, frozenset) else each
        for each in code.co_consts
        if not inspect.iscode(each)
    ]
    reading = Reading(
        text=ascii(
            (
                program,
                constants,
                code.co_names,
                code.co_varnames,
                [i.text for i in inner],
            )
        ),
        names=list(code.co_names),
        global_names=[step.argval for step in own if step.opname == "LOAD_GLOBAL"],
        imports=[
            (step.argval, names.argval, dots.argval)
            for dots, names, step in zip(own, own[1:], own[2:])
            if step.opname == "IMPORT_NAME"
        ],
    )
    for each in inner:
        reading.names.extend(each.names)
        reading.global_names.extend(each.global_names)
        reading.imports.extend(each.imports)
    return reading


def steps(code: CodeType) -> list[dis.Instruction]:
    """Return the instructions, less those that depend on where the lines break."""
    padding = ("NOP", "EXTENDED_ARG")
    return [step for step in dis.get_instructions(code) if step.opname not in padding]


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
