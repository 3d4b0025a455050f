"""Turning a row into a question."""

import re
from collections.abc import Mapping
from typing import Any

import jinja2
from jinja2.meta import find_undeclared_variables
from jinja2.sandbox import ImmutableSandboxedEnvironment

from actors.failures import describe
from consensus.files.tables import Table, json_ready, trimmed


def _shown(value: Any) -> Any:
    """Print a number or a list alike, whatever kind of file it came from."""
    return value if isinstance(value, (str, jinja2.Undefined)) else trimmed(value)


_JINJA = ImmutableSandboxedEnvironment(
    undefined=jinja2.StrictUndefined, finalize=_shown
)
_JINJA.globals.clear()  # or a column named "range" would be Jinja's own


class Template:
    """Sandboxed Jinja over a row. ``names`` are the columns that it reads."""

    def __init__(self, source: str) -> None:
        if not isinstance(source, str):
            raise TypeError(f"template must be text, not {source!r}")
        try:
            self.names = sorted(find_undeclared_variables(_JINJA.parse(source)))
            self._compiled = _JINJA.from_string(source)
        except jinja2.TemplateSyntaxError as error:
            raise ValueError(
                f"template, line {error.lineno}: {error.message}. "
                "Write a column as {{ name }}, with _ for a space"
            ) from None
        if not self.names:
            raise ValueError("template: it names no column; write one as {{ name }}")

    def render(self, row: Mapping[str, Any], columns: Mapping[str, str]) -> str:
        """Return a row's question. ``columns`` maps each name to its key in the row."""
        cells = {name: _cell(row.get(column)) for name, column in columns.items()}
        try:
            return self._compiled.render(cells).strip()
        except Exception as error:  # an expression can fail in any way
            raise ValueError(f"the template failed: {describe(error)}") from None


def column_named(table: Table, name: str, named_by: str) -> str:
    """Return the table's own spelling of a column: response_a may be "Response A"."""
    if name in table.header:
        return name
    found = [each for each in table.header if _as_name(each) == _as_name(name)]
    if len(found) > 1:
        raise ValueError(
            f"{table.name}: {name!r} could be {found[0]!r} or {found[1]!r}; rename one"
        )
    if not found:
        raise ValueError(
            f"{table.name}: no column named {name!r}, which the {named_by} names; "
            f"its header has {table.listing()}"
        )
    return found[0]


def _as_name(heading: str) -> str:
    return re.sub(r"[\W_]+", "_", heading).strip("_").casefold()


def _cell(value: Any) -> Any:
    value = json_ready(value)
    if isinstance(value, str):  # its indentation may matter, but not its line ends
        return value.replace("\r\n", "\n").replace("\r", "\n")
    return "" if value is None else value
