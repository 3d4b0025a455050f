"""Tables laid out as on a sheet, where a title may stand above the header."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from consensus.files.tables.cells import trimmed
from consensus.files.tables.table import Row, Table, fold

TITLE_ROWS = 50
SAMPLE_ROWS = TITLE_ROWS + 10  # so that even the last candidate has rows under it
UNNAMED = "Unnamed: "  # and the column's number, as pandas has it
_END_OF_FENCE = ["```"]  # under a table that was copied from a chat


class Wanted(NamedTuple):
    """The columns by which a header is known."""

    required: Sequence[str]
    optional: Sequence[str]


class Likeness(NamedTuple):
    """How much a row looks like the header. The earlier fields matter more."""

    required_columns: int
    has_wanted_column: bool
    spans_the_rows_below: bool
    names: int  # counted up to two, since a title has one


def find_header(
    sample: Sequence[Sequence[Any]], wanted: Wanted
) -> tuple[Likeness, int]:
    """Return the likeness and the place of the first row that is most like the header."""
    required = set(map(fold, wanted.required))
    known = required.union(map(fold, wanted.optional))
    widths = list(map(_width, sample))
    best, place = Likeness(0, False, False, 0), 0
    for at, row in enumerate(sample[:TITLE_ROWS]):
        names = {fold(trimmed(cell)) for cell in row} - {""}
        below = [width for width in widths[at + 1 :] if width]
        # Only the first row is believed even if the rows below leave it mostly blank.
        least = min(2, widths[at]) if at else 1
        spanned = sum(least <= width <= widths[at] for width in below)
        likeness = Likeness(
            required_columns=len(names & required),
            has_wanted_column=bool(names & known),
            spans_the_rows_below=bool(names) and 2 * spanned >= len(below) > 0,
            names=min(2, len(names)),
        )
        if likeness > best:
            best, place = likeness, at
    return best, place


def _width(cells: Sequence[Any]) -> int:
    """Count the cells up to the last that is not blank."""
    width = len(cells)
    while width and not trimmed(cells[width - 1]):
        width -= 1
    return width


class Grid(Table):
    """Rows of cells under a header. Blank rows, and the header said again, are left out."""

    blank: Any = None

    @abstractmethod
    def _cells(self) -> Iterator[list[Any]]:
        """Yield the header's cells, and then each row's."""

    def _too_wide(self) -> str:
        return "a cell is to the right of the header; name its column"

    def _name_columns(self, cells: Iterable[Any]) -> None:
        names = list(map(trimmed, cells))
        named = enumerate(names[: _width(names)])
        self._set_header(name or f"{UNNAMED}{place}" for place, name in named)

    def __iter__(self) -> Iterator[Row]:
        return (dict(zip(self.header, cells)) for cells in self._body())

    def _body(self) -> Iterator[list[Any]]:
        rows, width = self._cells(), len(self.header)
        heading = next(rows, [])[:width]
        for cells in rows:
            if len(cells) != width or not str(cells[0] or "").strip():
                if not (filled := _width(cells)) or cells == _END_OF_FENCE:
                    continue
                if filled > width:
                    raise self.error(self._too_wide())
                cells = (cells + [self.blank] * width)[:width]
            # Files joined end to end repeat the header. One word alone may be data.
            if cells != heading or width == 1:
                yield cells
