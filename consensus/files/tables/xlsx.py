"""Excel workbooks, through openpyxl."""

import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import islice
from numbers import Number
from typing import IO, Any
from xml.parsers import expat

from actors.failures import describe, needs_extra
from consensus.files.disk import reopen
from consensus.files.tables.cells import built_in, has_nanoseconds, json_ready, to_text
from consensus.files.tables.grid import SAMPLE_ROWS, Grid, Wanted, find_header

with needs_extra("tables"):
    from openpyxl import Workbook, load_workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.cell.read_only import EMPTY_CELL
    from openpyxl.styles.numbers import is_datetime
    from openpyxl.worksheet.cell_range import CellRange

MAX_ROWS, MAX_COLUMNS = 1_048_575, 16_384  # Excel's, less the header
MAX_UNZIPPED_MEGABYTES = 2_000
_MAX_CELL = 32_767  # UTF-16 units
_PIECE = 4_000  # characters, which fit a cell even if each is escaped
_EXACT_DIGITS = 15
_FIRST_YEAR = 1901  # Excel has no days before 1900, and miscounts those of 1900
_LONG_CELLS = "long cells"
_CONTINUED = f" [continued on the sheet '{_LONG_CELLS}', row {{}}]"
_IS_CONTINUED = re.compile(re.escape(_CONTINUED).replace(r"\{\}", r"(\d+)") + r"\Z")
# What XML cannot hold, the format spells as _xHHHH_.
_UNWRITABLE = re.compile(
    r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})"
)
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|D[89A-F][0-9A-F]{2}|FFF[EF])_", re.I)


def _escape(text: str) -> str:
    return _UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)


def _unescape(text: str) -> str:
    return _ESCAPED.sub(lambda found: chr(int(found[1], 16)), text)


class SheetTable(Grid):
    """The first visible sheet that has the wanted columns. A formula gives its result."""

    def __init__(self, name: str, file: IO[bytes], wanted: Wanted) -> None:
        super().__init__(name)
        self._file = file
        with self._reading(), zipfile.ZipFile(reopen(file)) as archive:
            size = sum(part.file_size for part in archive.infolist())
        if size > MAX_UNZIPPED_MEGABYTES * 1_000_000:
            raise ValueError(
                f"{name}: unzipped, it is larger than the limit of "
                f"{MAX_UNZIPPED_MEGABYTES:,} MB; split it"
            )
        self._book = self._load(results=True)
        sheets = self._book.worksheets
        candidates = []
        for sheet in [s for s in sheets if s.sheet_state == "visible"] or sheets:
            rows = islice(self._rows(sheet), SAMPLE_ROWS)
            likeness, place = find_header([[c.value for c in r] for r in rows], wanted)
            fit = (
                likeness.required_columns,
                likeness.has_wanted_column,
                likeness.names > 0,
            )
            candidates.append((fit, sheet, place))
        _, self._sheet, self._title_rows = max(candidates, key=lambda each: each[0])
        self._merged = self._find_merged()
        self._name_columns(next(self._cells(), []))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            with warnings.catch_warnings():
                # They are about styles and extensions, which would be lost on saving.
                warnings.filterwarnings("ignore", module="openpyxl")
                yield
        except Exception as error:  # openpyxl passes on whatever a damaged part raises
            raise ValueError(
                f"{self.name}: not readable as an xlsx workbook ({describe(error)}); "
                "save it again as one, without a password"
            ) from None

    def _load(self, results: bool) -> Any:
        with self._reading():
            return load_workbook(
                reopen(self._file), read_only=True, data_only=results, keep_links=False
            )

    def _rows(self, sheet: Any) -> Iterator[Sequence[Any]]:
        sheet.reset_dimensions()  # some programs state a size that leaves rows out
        rows = sheet.iter_rows()
        while True:
            with self._reading():
                block = list(islice(rows, SAMPLE_ROWS))
            if not block:
                return
            yield from block

    def _cells(self) -> Iterator[list[Any]]:
        formulas = self._formula_rows()
        rows = islice(enumerate(self._rows(self._sheet), 1), self._title_rows, None)
        above: dict[int, tuple[int, Any]] = {}  # merged cells' last rows and values
        for self.position, row in rows:
            if empty := [at for at, cell in enumerate(row) if _may_lack_result(cell)]:
                written = next((r for n, r in formulas if n == self.position), row)
                for cell in (written[at] for at in empty):
                    if cell.data_type == "f":
                        raise self.error(
                            f"the formula in {cell.coordinate} was never calculated; "
                            "open the file in a spreadsheet and save it"
                        )
            cells = list(map(self._value, row))
            for place, last_row in self._merged.get(self.position, ()):
                above[place] = last_row, cells[place] if place < len(cells) else None
            above = {p: held for p, held in above.items() if held[0] >= self.position}
            # A row with nothing of its own only makes the one above it taller.
            if above and any(cell is not None for cell in cells):
                cells += [None] * (max(above) + 1 - len(cells))
                for place, (_, value) in above.items():
                    cells[place] = value
            yield cells

    def _find_merged(self) -> dict[int, list[tuple[int, int]]]:
        """Return by its first row each merged cell's column, from 0, and its last row."""
        merged = defaultdict(list)

        def on_element(tag: str, attributes: dict[str, str]) -> None:
            if tag.endswith("mergeCell"):
                area = CellRange(attributes["ref"])
                if area.min_row > self._title_rows + 1:  # below the header
                    merged[area.min_row].append((area.min_col - 1, area.max_row))

        # openpyxl leaves them out when it reads a row at a time.
        parser = expat.ParserCreate()
        parser.StartElementHandler = on_element
        # pylint: disable-next=protected-access
        with self._reading(), self._sheet._get_source() as source:
            parser.ParseFile(source)
        return merged

    def _formula_rows(self) -> Iterator[tuple[int, Sequence[Any]]]:
        """Read the sheet a second time, which only a cell without a value calls for."""
        yield from enumerate(self._rows(self._load(False)[self._sheet.title]), 1)

    def _value(self, cell: Any) -> Any:
        value = cell.value
        if isinstance(value, str):
            if len(value) > _PIECE and (mark := _IS_CONTINUED.search(value)):
                if rest := self._long_cells.get(int(mark[1])):
                    return _unescape(value[: mark.start()]) + rest
            return _unescape(value)
        if isinstance(value, datetime) and value.time() == time():
            if is_datetime(cell.number_format.lower()) == "date":
                return value.date()
        return value

    @cached_property
    def _long_cells(self) -> dict[int, str]:
        rows = self._rows(self._book[_LONG_CELLS]) if _LONG_CELLS in self._book else ()
        return {
            number: "".join(_unescape(to_text(cell.value)) for cell in row)
            for number, row in enumerate(rows, 1)
        }


def _may_lack_result(cell: Any) -> bool:
    # A formula whose result is empty text has the type "str".
    return cell.value is None and cell is not EMPTY_CELL and cell.data_type != "str"


class SheetWriter:
    """Writes rows to a sheet. Text stays text, whatever it starts with."""

    def __init__(self, name: str, book: Workbook, columns: Sequence[str]) -> None:
        self._name, self._book, self._columns = name, book, columns
        self._sheet: Any = book.create_sheet("table")
        self._sheet.freeze_panes = "A2"
        self._rows = self._long_cells = 0
        self._sheet.append([self._text(name) for name in columns])

    def write(self, row: Mapping[str, Any]) -> None:
        """Write one row."""
        self._rows += 1
        check_size(self._name, self._rows, len(self._columns))
        self._sheet.append([self._cell(row.get(name)) for name in self._columns])

    def _cell(self, value: Any) -> Any:
        value = built_in(value)
        if isinstance(value, bool) or _is_excel_time(value):
            return value
        number = json_ready(value) if isinstance(value, Number) else None
        if isinstance(number, float) or (
            isinstance(number, int) and abs(number) < 10**_EXACT_DIGITS
        ):
            return self._typed(repr(number), "n")  # openpyxl would round the last digit
        return self._text(text) if (text := to_text(value)) else None

    def _text(self, text: str) -> Any:
        escaped = _escape(text)
        if len(escaped.encode("utf-16-le")) // 2 > _MAX_CELL:
            escaped = _escape(text[:_PIECE]) + self._continue(text[_PIECE:])
        return self._typed(escaped, "s")

    def _continue(self, rest: str) -> str:
        """Put the rest of a long text on a second sheet, and return the pointer to it."""
        if not self._long_cells:
            self._book.create_sheet(_LONG_CELLS)
        self._long_cells += 1
        pieces = (rest[at : at + _PIECE] for at in range(0, len(rest), _PIECE))
        self._book[_LONG_CELLS].append([self._typed(_escape(p), "s") for p in pieces])
        return _CONTINUED.format(self._long_cells)

    def _typed(self, text: str, data_type: Any) -> Any:
        cell = WriteOnlyCell(self._sheet, text)
        cell.data_type = data_type
        return cell


def _is_excel_time(value: Any) -> bool:
    """Say whether Excel holds this date or time. It has no zones, and keeps milliseconds."""
    if has_nanoseconds(value):
        return False
    if isinstance(value, timedelta):
        return value.microseconds % 1000 == 0
    if isinstance(value, (datetime, time)):
        if value.tzinfo or value.microsecond % 1000:
            return False
    return isinstance(value, time) or (
        isinstance(value, date) and value.year >= _FIRST_YEAR
    )


def check_size(name: str, rows: int, columns: int) -> None:
    """Refuse a table that a sheet cannot hold."""
    if rows > MAX_ROWS or columns > MAX_COLUMNS:
        raise ValueError(
            f"{name}: a sheet holds at most {MAX_ROWS:,} rows and {MAX_COLUMNS:,} "
            "columns; name the file .csv or .parquet"
        )


@contextmanager
def writing(
    name: str, file: IO[bytes], columns: Sequence[str]
) -> Iterator[SheetWriter]:
    """Give a writer, whose rows reach ``file`` at the end."""
    book = Workbook(write_only=True)
    try:
        yield SheetWriter(name, book, columns)
    finally:
        book.save(file)  # even after an error, since that removes its temporary files
