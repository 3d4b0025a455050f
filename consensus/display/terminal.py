"""Printing in which other people's text can be neither markup nor an escape code."""

import json
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table
from rich.text import Text

from actors.text import printable, show_count

_BIG_TABLE = 300  # rows; rich takes about a millisecond to lay out each


def console(stderr: bool = False) -> Console:
    """Return a console that takes text literally, in any terminal's encoding."""
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def say(line: str = "", style: str = "") -> None:
    """Print one line."""
    console().print(Text(printable(line), style), soft_wrap=True)


def say_reused(answers: int) -> None:
    """Print the first line of a run that has a journal."""
    say(f"{show_count(answers, 'answer')} reused from the journal.")


def warn(line: str) -> None:
    """Print one line on standard error."""
    print(printable(line), file=sys.stderr, flush=True)


def show_json(value: Any) -> None:
    """Print JSON in ASCII, which no terminal can mistake for a command."""
    print(json.dumps(value, indent=2))


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table whose first column is a name and the others figures."""
    cells = [list(map(printable, row)) for row in rows]
    out = console()
    if len(cells) > _BIG_TABLE or not out.is_terminal:
        widths = [max(map(len, column)) for column in zip(header, *cells)]
        for row in (header, *cells):
            print("  ".join(map(str.ljust, row, widths)).rstrip())
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for place, name in enumerate(header):
        table.add_column(name, justify="right" if place else "left", overflow="fold")
    for row in cells:
        table.add_row(*row)
    out.print(table)


def progress() -> Progress:
    """Return a progress bar on standard error, shown only on a terminal."""
    err = console(stderr=True)
    columns = *Progress.get_default_columns()[1:], MofNCompleteColumn()
    return Progress(*columns, console=err, disable=not err.is_terminal)


def with_interval(figure: float, interval: Sequence[float]) -> str:
    """Return a share in percent, with its confidence interval."""
    return f"{figure * 100:.1f}% ({interval[0] * 100:.1f} to {interval[1] * 100:.1f})"
