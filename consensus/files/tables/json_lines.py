"""JSON Lines: one object on each line."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import IO, Any

from consensus.files.disk import decoding, reopen
from consensus.files.tables.cells import SpeltFloat, to_json
from consensus.files.tables.table import Row, Table, fold

_DECODER = json.JSONDecoder(parse_float=SpeltFloat)


class JsonLinesTable(Table):
    """The header is every key that any line has.

    Keys that differ only in case are one column, unless some line has both.
    """

    unit = "line"

    def __init__(self, name: str, file: IO[bytes]) -> None:
        super().__init__(name)
        self._file = file
        folded: dict[str, str] = {}
        distinct: set[str] = set()
        for row in self._objects():
            folded.update((key, fold(key)) for key in row if key not in folded)
            if len({folded[key] for key in row}) < len(row):
                counts = Counter(folded[key] for key in row)
                distinct.update(name for name, times in counts.items() if times > 1)
        first: dict[str, str] = {}
        self._names = {
            key: key if name in distinct else first.setdefault(name, key)
            for key, name in folded.items()
        }
        self._set_header(dict.fromkeys(self._names.values()))

    def __iter__(self) -> Iterator[Row]:
        if len(self._names) == len(self.header):
            return self._objects()
        return (
            {self._names.get(key, key): cell for key, cell in row.items()}
            for row in self._objects()
        )

    def _objects(self) -> Iterator[Row]:
        with decoding(self.name, reopen(self._file)) as lines:
            for self.position, line in enumerate(lines, 1):
                if line.strip():
                    yield self._parse(line)

    def _parse(self, line: str) -> Row:
        try:
            row = _DECODER.decode(line)
        except (ValueError, RecursionError):
            row = None
        if not isinstance(row, dict):
            raise self.error("not a JSON object; JSON Lines has one on each line")
        return row


class JsonLinesWriter:
    """Writes each row whole, with just the keys that it has."""

    def __init__(self, file: IO[str]) -> None:
        self._file = file

    def write(self, row: Mapping[str, Any]) -> None:
        """Write one row."""
        self._file.write(to_json(row) + "\n")
