"""CSV and TSV, as spreadsheets and people save them."""

import csv
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import islice, pairwise
from typing import IO, Any

from consensus.files.disk import decoding, reopen
from consensus.files.tables.cells import to_text
from consensus.files.tables.grid import SAMPLE_ROWS, Grid, Wanted, find_header
from consensus.files.tables.table import BLOCK_ROWS

MAX_CELL = 10_000_000  # characters
_DELIMITERS = ",;\t"
# A spreadsheet would run these as formulas. The quotes make the guard reversible.
_FORMULA = re.compile(r"'*\s*[=+\-@]")
_SIGNED_NUMBER = re.compile(r"[-+][\d,]*\.?\d+(?:[eE][-+]?\d+)?")


def guard(text: str) -> str:
    """Keep a spreadsheet from running ``text`` as a formula."""
    is_formula = _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text)
    return f"'{text}" if is_formula else text


def unguard(cell: str) -> str:
    """Undo ``guard``."""
    return cell[1:] if cell[:1] == "'" and guard(cell[1:]) == cell else cell


class DelimitedTable(Grid):
    """A text file's rows. ``delimiter`` is the one that its header has."""

    unit, blank = "line", ""
    delimiter: str

    def __init__(
        self, name: str, file: IO[bytes], wanted: Wanted, delimiter: str
    ) -> None:
        super().__init__(name)
        csv.field_size_limit(max(MAX_CELL, csv.field_size_limit()))
        self._file = file
        with self._lines() as lines:
            ends = _record_ends(lines)
        with self._lines() as lines:
            sample = [list(islice(lines, end - start)) for start, end in pairwise(ends)]
        self.delimiter, place = _find_layout(sample, wanted, delimiter)
        self._title_lines = ends[place]
        self._padded = _is_padded(sample[place:], self.delimiter)
        self._name_columns(map(unguard, next(self._cells(), [])))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (dict(zip(self.header, map(unguard, row))) for row in self._body())

    def blocks(self, names: Sequence[str]) -> Iterator[list[Sequence[Any]]]:
        places = {name: place for place, name in enumerate(self.header)}
        rows = self._body()
        while block := list(islice(rows, BLOCK_ROWS)):
            columns = list(zip(*block))
            yield [_unguard_all(columns[places[name]]) for name in names]

    def _lines(self) -> AbstractContextManager[Iterator[str]]:
        return decoding(self.name, reopen(self._file), newline="")

    def _cells(self) -> Iterator[list[Any]]:
        with self._lines() as lines:
            reader = csv.reader(
                islice(lines, self._title_lines, None),
                delimiter=self.delimiter,
                skipinitialspace=self._padded,
                strict=True,
            )
            start = self._title_lines + 1
            try:
                for cells in reader:
                    self.position = start
                    start = self._title_lines + reader.line_num + 1
                    yield cells
            except csv.Error as error:
                self.position = start
                raise self.error(
                    f"{error}; look for a quote that is not closed or not doubled"
                ) from None

    def _too_wide(self) -> str:
        return (
            f"more cells than the header's {len(self.header)}; put quotes round a cell "
            f"that holds {self.delimiter!r}, or name the column"
        )


def _unguard_all(cells: Sequence[str]) -> Sequence[str]:
    return list(map(unguard, cells)) if "'" in "".join(cells) else cells


def _record_ends(lines: Iterable[str]) -> list[int]:
    """Return 0, and the lines on which the first records end under any delimiter.

    A line inside a quoted cell starts no record, so it is never taken for the header.
    """
    as_commas = (line.replace(";", ",").replace("\t", ",") for line in lines)
    reader, ends = csv.reader(as_commas, skipinitialspace=True), [0]
    with suppress(csv.Error):  # reported, with its line, when the rows are read
        for _ in islice(reader, SAMPLE_ROWS):
            ends.append(reader.line_num)
    return ends


def _split(record: list[str], delimiter: str, padded: bool = True) -> list[str]:
    try:
        return next(
            csv.reader(record, delimiter=delimiter, skipinitialspace=padded), []
        )
    except csv.Error:
        return []


def _find_layout(
    sample: list[list[str]], wanted: Wanted, usual: str
) -> tuple[str, int]:
    """Return the delimiter, and the header's place among the records."""

    def header_under(delimiter: str) -> Any:
        return find_header([_split(record, delimiter) for record in sample], wanted)

    delimiter, (best, place) = usual, header_under(usual)
    for other in _DELIMITERS.replace(usual, ""):
        likeness, at = header_under(other)
        if likeness.names > 1 and (likeness, -at) > (best, -place):
            delimiter, best, place = other, likeness, at
    return delimiter, place


def _is_padded(records: list[list[str]], delimiter: str) -> bool:
    """Say whether space after a delimiter is layout, as in ``1, "a"``, and not text."""
    for number, record in enumerate(records):
        cells = _split(record, delimiter, padded=False)
        if number:
            cells = [cell.lstrip(" ") for cell in cells]
            if cells != [cell.lstrip(" ") for cell in _split(record, delimiter)]:
                return True
        elif cells != _split(record, delimiter):
            return True
    return False


class DelimitedWriter:
    """Writes a header, and then rows."""

    def __init__(self, file: IO[str], columns: Sequence[str], delimiter: str) -> None:
        self._csv, self._columns = csv.writer(file, delimiter=delimiter), columns
        self._csv.writerow(map(guard, columns))

    def write(self, row: Mapping[str, Any]) -> None:
        """Write one row."""
        self._csv.writerow(map(_as_written, map(row.get, self._columns)))


def _as_written(cell: Any) -> Any:
    """Return a cell for ``csv``, which spells plain numbers as ``to_text`` does, but faster."""
    kind = type(cell)
    if kind is int or (kind is float and math.isfinite(cell)):
        return cell
    return cell if kind is str and cell.isalnum() else guard(to_text(cell))
