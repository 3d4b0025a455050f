"""The one type that holds every cell of a column, for the formats that insist on one."""

from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, Self

from consensus.files.tables.cells import built_in, has_nanoseconds, is_nan, to_text

# A bool is an int, and a datetime is a date, so each comes before the other.
_KINDS = (str, bool, int, float, datetime, date, time, timedelta, bytes, Decimal)
_INT64, _EXACT_IN_FLOAT = 2**63 - 1, 2**53
MAX_DECIMAL_DIGITS = 38


class Shape:
    """What has been seen in a column, or at one place within its nested cells."""

    def __init__(self) -> None:
        self._kinds: set[type] = set()
        self._largest = 0
        self._whole_digits = 0
        self.decimal_places = 0
        self.zones: set[timedelta | None] = set()  # None for a time without a zone
        self.element: Shape | None = None
        self.fields: dict[str, Shape] = {}

    @classmethod
    def of(cls, cells: Iterable[Any]) -> Self:
        """Return the shape of these cells."""
        shape = cls()
        for cell in cells:
            shape.add(cell)
        return shape

    def add(self, cell: Any) -> None:
        """Widen the shape to hold one more cell."""
        if (cell := built_in(cell)) is None or is_nan(cell):
            return
        if isinstance(cell, (list, tuple)):
            self._kinds.add(list)
            self.element = self.element or Shape()
            for each in cell:
                self.element.add(each)
        elif isinstance(cell, dict):
            self._add_record(cell)
        else:
            self._add_scalar(cell)

    def _add_record(self, cell: dict[Any, Any]) -> None:
        if dict not in self._kinds:
            names = (key for key in cell if isinstance(key, str) and key.isprintable())
            self.fields = {name: Shape() for name in names}
        self._kinds.add(dict)
        if cell and cell.keys() == self.fields.keys():
            for key, each in cell.items():
                self.fields[key].add(each)
        else:
            self._kinds.add(object)

    def _add_scalar(self, cell: Any) -> None:
        kind: type = next((k for k in _KINDS if isinstance(cell, k)), object)
        if kind is int:
            self._largest = max(self._largest, abs(cell))
        elif kind in (datetime, timedelta) and has_nanoseconds(cell):
            kind = object
        elif kind is datetime:
            self.zones.add(cell.utcoffset())
        elif kind is Decimal and cell.is_finite():
            self.decimal_places = max(self.decimal_places, -cell.as_tuple().exponent)
            self._whole_digits = max(self._whole_digits, cell.adjusted() + 1)
        elif kind is Decimal or (kind is time and cell.tzinfo):
            kind = object
        self._kinds.add(kind)

    @property
    def kind(self) -> type | None:
        """The type of every cell, or None if only their text would hold them all."""
        if self._kinds == {int, float} and self._largest <= _EXACT_IN_FLOAT:
            return float
        inner = [*self.fields.values(), *filter(None, [self.element])]
        is_mixed = (
            len(self._kinds) > 1
            or object in self._kinds
            or (None in self.zones and len(self.zones) > 1)
            or any(shape.kind is None for shape in inner)
        )
        digits = self._whole_digits + self.decimal_places
        if is_mixed or self._largest > _INT64 or digits > MAX_DECIMAL_DIGITS:
            return None
        return next(iter(self._kinds), str)

    def conform(self, cells: Iterable[Any]) -> list[Any]:
        """Return cells that were added, each as the column's one type or as None."""
        kind = self.kind
        return [self._conform(built_in(cell), kind) for cell in cells]

    def _conform(self, cell: Any, kind: type | None) -> Any:
        if cell is None or is_nan(cell):
            return None
        if kind is list and self.element:
            return self.element.conform(cell)
        if kind is dict:
            return {k: shape.conform([cell[k]])[0] for k, shape in self.fields.items()}
        if kind in (str, None):  # half of a surrogate pair has no UTF-8
            return to_text(cell).encode(errors="backslashreplace").decode()
        return float(cell) if kind is float else cell
