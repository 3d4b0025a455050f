"""Telling whether a label was given to a row's present text, or to one that was edited."""

import json
from collections.abc import Iterable, Mapping
from functools import cache, partial
from typing import Any, NamedTuple, Self

import msgspec

from actors.digest import digest
from consensus.files.tables import Row, Table, trimmed
from consensus.files.tables.delimited import unguard
from consensus.files.tables.table import fold
from protocol.equality import NUMBER


class TextHash(NamedTuple):
    """Hashes of a row's question, and by column of the cells that it was made from."""

    question: str
    cells: dict[str, str]

    @classmethod
    def of(cls, question: str, cells: Mapping[str, Any]) -> Self:
        """Hash a row's text, whatever its spacing."""
        return cls(_hash(question), {name: _hash(c) for name, c in cells.items()})

    @classmethod
    def parse(cls, text: str) -> Self | None:
        """Undo ``str``. Any other text gives None."""
        try:
            return msgspec.json.decode(text, type=cls)
        except ValueError:
            return None

    def __str__(self) -> str:
        return json.dumps(self, separators=(",", ":"))


def edited_rows(
    table: Table, labelled: Iterable[tuple[str, Row]], present: Mapping[str, TextHash]
) -> set[int]:
    """Return the positions of the labelled rows that show other text than their item has.

    The same question clears a row, since a spreadsheet may respell a cell. So do the same
    cells, since another template makes another question of them.
    """
    asked, shown = table.find("question"), cache(partial(_input_column, table))
    edited, unclear, is_same_template = set(), set(), False
    for item, row in labelled:
        if not (now := present.get(item)):
            continue
        question = trimmed(row.get(asked)) if asked else ""
        if question and _hash(question) == now.question:
            is_same_template = True
            continue
        cells = {name: row.get(c) for name in now.cells if (c := shown(name))}
        if question or any(map(trimmed, cells.values())):
            if any(_hash(cell) != now.cells[name] for name, cell in cells.items()):
                edited.add(table.position)
            elif question and len(cells) < len(now.cells):
                unclear.add(table.position)
    return edited | unclear if is_same_template else edited


def _input_column(table: Table, name: str) -> str | None:
    """Return the column that shows one of a batch's input, and none that the batch added."""
    column, last_added = table.find(f"input.{name}", name), table.find("missing")
    if column and last_added and fold(column) not in ("id", "question"):
        is_added = table.header.index(column) <= table.header.index(last_added)
        return None if is_added else column
    return column


def _hash(cell: Any) -> str:
    text = " ".join(unguard(trimmed(cell)).split())
    if NUMBER.fullmatch(text):  # to the digits that a spreadsheet keeps
        text = f"{float(text.replace(',', '')):.15g}"
    return digest(text)[:8]
