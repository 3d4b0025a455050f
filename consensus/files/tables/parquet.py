"""Parquet, through pyarrow."""

import pickle
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import IO, Any

from actors.failures import needs_extra
from consensus.files.disk import reopen
from consensus.files.tables.cells import to_text
from consensus.files.tables.shapes import MAX_DECIMAL_DIGITS, Shape
from consensus.files.tables.table import BLOCK_ROWS, Row, Table

with needs_extra("tables"):
    import pyarrow as pa
    import pyarrow.parquet as pq

_GROUP_BYTES = 2_000_000
_SIMPLE_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    bytes: pa.binary(),
    date: pa.date32(),
    time: pa.time64("us"),
    timedelta: pa.duration("us"),
}


class ParquetTable(Table):
    """A Parquet file's rows. ``types`` has each column's Arrow type."""

    def __init__(self, name: str, file: IO[bytes]) -> None:
        super().__init__(name)
        self._file = file
        with self._open() as parquet:
            self.types = {field.name: field.type for field in parquet.schema_arrow}
            self._set_header(parquet.schema_arrow.names)

    def __iter__(self) -> Iterator[Row]:
        with self._open() as parquet:
            batches = parquet.iter_batches(BLOCK_ROWS, use_threads=False)
            rows = (row for batch in batches for row in batch.to_pylist())
            for self.position, row in enumerate(rows, 1):
                yield row

    def blocks(self, names: Sequence[str]) -> Iterator[list[Sequence[Any]]]:
        with self._open() as parquet:
            for batch in parquet.iter_batches(BLOCK_ROWS, use_threads=False):
                yield [batch[name].to_pylist() for name in names]

    @contextmanager
    def _open(self) -> Iterator[Any]:
        try:
            # With a buffer, a row group is read a piece at a time, however large it is.
            with reopen(self._file) as file:
                yield pq.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise ValueError(f"{self.name}: not readable as Parquet: {error}") from None


class ParquetWriter:
    """Keeps rows in a temporary file, since the last row may change a column's type."""

    def __init__(
        self, spool: IO[bytes], columns: Sequence[str], types: Mapping[str, Any]
    ) -> None:
        self._spool, self._columns, self._types = spool, columns, types
        self._shapes = {name: Shape() for name in columns if name not in types}

    def write(self, row: Mapping[str, Any]) -> None:
        """Take one row."""
        cells = {name: row.get(name) for name in self._columns}
        for name, shape in self._shapes.items():
            shape.add(cells[name])
            if shape.kind is None:  # such a cell may be one that cannot be pickled
                cells[name] = None if cells[name] is None else to_text(cells[name])
        pickle.dump(list(cells.values()), self._spool)

    def save(self, file: IO[bytes]) -> None:
        """Write every row that was taken."""
        types = {**self._types, **{n: _arrow_type(s) for n, s in self._shapes.items()}}
        schema = pa.schema([(name, types[name]) for name in self._columns])
        with pq.ParquetWriter(file, schema) as parquet:
            for rows in self._groups():
                data = {
                    name: (
                        self._shapes[name].conform(cells)
                        if name in self._shapes
                        else cells
                    )
                    for name, cells in zip(self._columns, zip(*rows))
                }
                parquet.write_table(pa.table(data, schema))

    def _groups(self) -> Iterator[list[list[Any]]]:
        """Yield the rows again, as many at a time as take little memory."""
        end = self._spool.tell()
        self._spool.seek(0)
        while (start := self._spool.tell()) < end:
            rows = []
            while self._spool.tell() < min(end, start + _GROUP_BYTES):
                rows.append(pickle.load(self._spool))
            yield rows


def _arrow_type(shape: Shape) -> Any:
    kind = shape.kind
    if kind is list and shape.element:
        return pa.list_(_arrow_type(shape.element))
    if kind is dict:
        return pa.struct({key: _arrow_type(s) for key, s in shape.fields.items()})
    if kind is Decimal:
        return pa.decimal128(MAX_DECIMAL_DIGITS, shape.decimal_places)
    if kind is datetime:
        return pa.timestamp("us", None if None in shape.zones else "UTC")
    return _SIMPLE_TYPES.get(kind or str, pa.string())


@contextmanager
def writing(
    file: IO[bytes], columns: Sequence[str], types: Mapping[str, Any]
) -> Iterator[ParquetWriter]:
    """Give a writer, whose rows reach ``file`` at the end."""
    with tempfile.TemporaryFile() as spool:
        writer = ParquetWriter(spool, columns, types)
        yield writer
        writer.save(file)
