"""Tables in memory: mappings, and the DataFrames of pandas and polars.

Neither library is imported here. Whoever has a DataFrame has imported it already.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from consensus.files.tables.cells import built_in
from consensus.files.tables.shapes import Shape
from consensus.files.tables.table import BLOCK_ROWS, Row, Table


def _is_frame_of(library: str, source: object) -> bool:
    return isinstance(source, getattr(sys.modules.get(library), "DataFrame", ()))


def is_frame(source: object) -> bool:
    """Say whether ``source`` is a pandas or polars DataFrame."""
    return is_pandas(source) or _is_frame_of("polars", source)


def is_pandas(source: object) -> bool:
    """Say whether ``source`` is a pandas DataFrame, the one kind that has an index."""
    return _is_frame_of("pandas", source)


def table_in_memory(name: str, source: Any) -> Table:
    """Return a table that later changes to ``source``'s rows do not reach."""
    if is_pandas(source):
        return PandasTable(name, source)
    if _is_frame_of("polars", source):
        return PolarsTable(name, source)
    return MappingsTable(name, source)


class MappingsTable(Table):
    """The header is every key that any mapping has."""

    def __init__(self, name: str, rows: Iterable[Mapping[Any, Any]]) -> None:
        super().__init__(name)
        self._rows: list[Row] = []
        for row in rows if isinstance(rows, Iterable) else [rows]:
            if not isinstance(row, Mapping):
                raise TypeError(
                    f"{name} must be a file's path, a DataFrame, or a mapping for each "
                    f"row; found {type(row).__name__}"
                )
            self._rows.append({str(key): built_in(cell) for key, cell in row.items()})
        self._set_header(dict.fromkeys(key for row in self._rows for key in row))

    def __iter__(self) -> Iterator[Row]:
        for self.position, row in enumerate(self._rows, 1):
            yield dict(row)


class PandasTable(Table):
    """A pandas DataFrame's columns. Its index is no column, but ``like`` keeps it."""

    def __init__(self, name: str, frame: Any) -> None:
        super().__init__(name)
        self.frame = frame.copy()
        self._set_header(map(str, frame.columns))

    def __iter__(self) -> Iterator[Row]:
        rows = self.frame.itertuples(index=False, name=None)
        for self.position, cells in enumerate(rows, 1):
            yield dict(zip(self.header, map(built_in, cells)))

    def like(
        self,
        rows: Sequence[Mapping[str, Any]],
        columns: Sequence[str],
        copied: Mapping[str, str],
        positions: Sequence[int] | None = None,
    ) -> Any:
        pandas = sys.modules["pandas"]
        source = self.frame if positions is None else self.frame.iloc[list(positions)]
        labels = dict(zip(self.header, source.columns))  # which need not be text
        data = {}
        for name in columns:
            if name in copied:
                label = labels[copied[name]]
                column = source[label].reset_index(drop=True)
                data[label if name == copied[name] else name] = column
            else:
                data[name] = pandas.Series([row.get(name) for row in rows])
        return pandas.DataFrame(data).set_axis(source.index)


class PolarsTable(Table):
    """A polars DataFrame's columns."""

    def __init__(self, name: str, frame: Any) -> None:
        super().__init__(name)
        self.frame = frame.clone()
        self._set_header(frame.columns)

    def __iter__(self) -> Iterator[Row]:
        rows = self.frame.iter_rows(named=True, buffer_size=BLOCK_ROWS)
        for self.position, row in enumerate(rows, 1):
            yield row

    def like(
        self,
        rows: Sequence[Mapping[str, Any]],
        columns: Sequence[str],
        copied: Mapping[str, str],
        positions: Sequence[int] | None = None,
    ) -> Any:
        polars = sys.modules["polars"]
        source = self.frame if positions is None else self.frame[list(positions), :]
        data = {}
        for name in columns:
            if name in copied:
                data[name] = source[copied[name]]
            else:
                cells = [row.get(name) for row in rows]
                data[name] = polars.Series(Shape.of(cells).conform(cells), strict=False)
        return polars.DataFrame(data)
