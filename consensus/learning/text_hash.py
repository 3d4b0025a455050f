"""Telling whether a label was given to a row's present text, or to one that was edited."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import msgspec

from actors.digest import digest
from consensus.files.tables import Row, Table, trimmed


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

    def fits(self, table: Table, row: Row) -> bool:
        """Say whether a labelled row shows this text, as far as it shows any."""
        # A spreadsheet may respell a cell, as 007 into 7, but not the whole question.
        asked = table.find("question")
        if asked and _hash(row.get(asked)) == self.question:
            return True
        # Another template makes another question, but of the same cells.
        columns = {name: table.find(f"input.{name}", name) for name in self.cells}
        shown = {name: row.get(column) for name, column in columns.items() if column}
        is_same = all(_hash(cell) == self.cells[name] for name, cell in shown.items())
        return is_same or not any(map(trimmed, shown.values()))


def _hash(cell: Any) -> str:
    return digest(" ".join(trimmed(cell).split()))[:8]
