"""The one reader and writer of tables: CSV as spreadsheets save it, or JSON Lines."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from consensus.files.disk import reading
from protocol.equality import NUMBER

MAX_MEGABYTES = 2_000
MAX_CELL = 10_000_000  # characters
_TITLE_LINES = 50
# A spreadsheet would run these as formulas. The quotes make the guard reversible.
_FORMULA = re.compile(r"'*[\s]*[=+\-@]")


def is_json_lines(path: Path) -> bool:
    """Say whether a file's name marks it as JSON Lines."""
    return path.suffix.lower() in (".jsonl", ".ndjson", ".json")


class Table:
    """A header, and ``rows`` of text cells as wide as it. Blank rows are left out.

    Cells are raw, so that a caller with many repeats can ``clean`` each value once.
    """

    def __init__(self, path: Path, file: TextIO, wanted: Sequence[str]) -> None:
        self.path = path
        self._reader: Any = None
        self._line = 0
        self.header: list[str]
        self.columns: dict[str, int] = {}
        self.rows: Iterator[list[str]]
        if is_json_lines(path):
            records = self._records(file)
            self.header = list({self.key(n): n for r in records for n in r}.values())
            file.seek(0)
            self.rows = self._json_rows(file)
        else:
            self._line, delimiter = _find_header(file, wanted)
            file.seek(0)
            lines = islice(file, self._line, None)
            self._reader = _csv_reader(lines, delimiter, strict=True)
            self.header = []
            self.rows = self._csv_rows()

    @staticmethod
    def key(name: str) -> str:
        """Return a column's name as it is matched."""
        return name.strip().casefold()

    def read_header(self) -> None:
        """Index the columns."""
        if self._reader:
            self.header = list(map(clean, next(self._reader, [])))
        for place, name in enumerate(self.header):
            if name and self.columns.setdefault(self.key(name), place) != place:
                raise self.error(f"two columns are named {name!r}; rename one")

    def require(self, names: Sequence[str]) -> None:
        """Insist on these columns."""
        for name in names:
            if name not in self.columns:
                found = ", ".join(filter(None, self.header))[:200] or "nothing"
                raise ValueError(
                    f"{self.path}: no column named {name!r}; its header has {found}"
                )

    def error(self, message: str) -> ValueError:
        """Return an error about the row that was read last."""
        line = self._line + (self._reader.line_num if self._reader else 0)
        return ValueError(f"{self.path}, line {line}: {message}")

    def _csv_rows(self) -> Iterator[list[str]]:
        width = len(self.header)
        while width and not self.header[width - 1]:
            width -= 1
        header = self.header
        for row in self._reader:
            if len(row) != width or not row[0]:
                if not "".join(row).strip():
                    continue
                if "".join(row[width:]).strip():
                    raise self.error(
                        f"more cells than the header's {width}; put quotes round a cell "
                        f"that holds {self._reader.dialect.delimiter!r}, or name the column"
                    )
                row = (row + [""] * width)[:width]
            elif row == header:  # files joined end to end
                continue
            yield row

    def _records(self, file: TextIO) -> Iterator[dict[str, Any]]:
        for self._line, line in enumerate(file, 1):
            if line.strip():
                try:
                    # Numbers keep their spelling, as they would in a CSV.
                    record = json.loads(line, parse_int=str, parse_float=str)
                except (ValueError, RecursionError):
                    record = None
                if not isinstance(record, dict):
                    raise self.error(
                        "not a JSON object; JSON Lines has one on each line"
                    )
                yield record

    def _json_rows(self, file: TextIO) -> Iterator[list[str]]:
        for record in self._records(file):
            row = [""] * len(self.header)
            for name, value in record.items():
                if value is not None:
                    text = value if isinstance(value, str) else json.dumps(value)
                    row[self.columns[self.key(name)]] = guard(text)
            yield row


def _csv_reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _find_header(file: TextIO, wanted: Sequence[str]) -> tuple[int, str]:
    """Return the line and delimiter under which the most of these columns appear."""
    best, found = (0, 0), (0, ",")
    for number, line in enumerate(islice(file, _TITLE_LINES)):
        for delimiter in ",;\t":
            cells = {Table.key(c) for c in next(_csv_reader([line], delimiter), [])} - {
                ""
            }
            known = len(cells.intersection(wanted))
            if (score := (known, min(len(cells), 2) if known else 0)) > best:
                best, found = score, (number, delimiter)
    return found


@contextmanager
def read_table(
    path: Path, required: Sequence[str], optional: Sequence[str] = ()
) -> Iterator[Table]:
    """Open a table that has the ``required`` columns."""
    csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
    with reading(path, MAX_MEGABYTES) as file:
        table = None
        try:
            table = Table(path, file, [*required, *optional])
            table.read_header()
            table.require(required)
            yield table
        except csv.Error as error:
            cause = f"{error}; look for a quote that is not closed or not doubled"
            raise (
                table.error(cause) if table else ValueError(f"{path}: {cause}")
            ) from None


def clean(cell: str) -> str:
    """Return a cell's text without surrounding space or our guard against formulas."""
    cell = cell.strip()
    return cell[1:].strip() if cell[:1] == "'" and _FORMULA.match(cell) else cell


def guard(text: str) -> str:
    """Keep a spreadsheet from running ``text`` as a formula."""
    safe = text.isalnum() or not _FORMULA.match(text) or NUMBER.fullmatch(text)
    return text if safe else f"'{text}"


class TableWriter:
    """Writes rows as CSV, or as JSON Lines if the file's name says so."""

    def __init__(
        self, path: Path, file: TextIO, columns: Sequence[str], header: bool = True
    ) -> None:
        self._file, self._columns = file, columns
        self._csv = None if is_json_lines(path) else csv.writer(file)
        if self._csv and header:
            self._csv.writerow(columns)

    def write(self, row: Sequence[Any], **more: Any) -> None:
        """Write one row. ``more`` is what only JSON has room for."""
        if self._csv:
            self._csv.writerow([guard(c) if isinstance(c, str) else c for c in row])
        else:
            record = dict(zip(self._columns, row)) | more
            self._file.write(json.dumps(record, ensure_ascii=False) + "\n")
