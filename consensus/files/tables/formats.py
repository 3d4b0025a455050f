"""Opening and creating a table in the format that its name asks for."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, Any, Protocol

from consensus.files.disk import AnyPath, as_text_file, check_input, snapshot_of
from consensus.files.drafts import drafting
from consensus.files.tables.delimited import DelimitedTable, DelimitedWriter
from consensus.files.tables.frames import table_in_memory
from consensus.files.tables.grid import Wanted
from consensus.files.tables.json_lines import JsonLinesTable, JsonLinesWriter
from consensus.files.tables.table import Table

# pylint: disable=import-outside-toplevel  # Parquet and xlsx need an extra

MAX_MEGABYTES = 2_000
_WRITTEN = {
    **dict.fromkeys([".csv", ".txt"], "csv"),
    **dict.fromkeys([".tsv", ".tab"], "tsv"),
    **dict.fromkeys([".jsonl", ".ndjson"], "jsonl"),
    **dict.fromkeys([".parquet", ".pq"], "parquet"),
    ".xlsx": "xlsx",
}
_READ = {**_WRITTEN, ".json": "jsonl", ".xlsm": "xlsx"}
_NOT_READ = {
    *(".xls", ".xlsb", ".ods", ".numbers", ".feather", ".arrow", ".orc", ".avro"),
    *(".gz", ".bz2", ".xz", ".zst", ".zip", ".pkl", ".db", ".sqlite", ".html", ".xml"),
}
_NOT_WRITTEN = {*_NOT_READ, *_READ, ".md", ".pdf", ".yaml", ".yml"} - _WRITTEN.keys()
_DELIMITERS = {"csv": ",", "tsv": "\t"}
_CHOICES = ".csv, .tsv, .jsonl, .parquet or .xlsx"


class DataFrame(Protocol):
    """A DataFrame of pandas or polars."""

    @property
    def columns(self) -> Any:
        """The columns' names."""


TableSource = AnyPath | Iterable[Mapping[Any, Any]] | DataFrame


class Writer(Protocol):
    """Takes a table's rows."""

    def write(self, row: Mapping[str, Any]) -> None:
        """Write one row. A column that it lacks is blank.

        Only JSON Lines has room for keys beyond the columns; other formats drop them.
        """


@contextmanager
def open_table(
    source: TableSource,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    *,
    name: str = "rows",
    snapshot: bool = False,
) -> Iterator[Table]:
    """Open a file, mappings or a DataFrame as a table that has the ``required`` columns.

    The header is known by those and by the ``optional`` ones. ``name`` is what messages
    call a source that is no file. With ``snapshot``, later edits of the file are not seen.
    """
    with ExitStack() as stack:
        if isinstance(source, (str, os.PathLike)):
            path = Path(source)
            check_input(path, MAX_MEGABYTES)
            if path.suffix.lower() in _NOT_READ:
                raise ValueError(
                    f"{path}: {path.suffix} files are not read; save it as {_CHOICES}"
                )
            file = stack.enter_context(
                snapshot_of(path) if snapshot else path.open("rb")
            )
            table = _table_in(path, file, Wanted(required, optional))
        else:
            table = table_in_memory(name, source)
        for column in required:
            table.require(column)
        yield table


def _table_in(path: Path, file: IO[bytes], wanted: Wanted) -> Table:
    match kind := _READ.get(path.suffix.lower(), "csv"):
        case "parquet":
            from consensus.files.tables.parquet import ParquetTable

            return ParquetTable(str(path), file)
        case "xlsx":
            from consensus.files.tables.xlsx import SheetTable

            return SheetTable(str(path), file, wanted)
        case "jsonl":
            return JsonLinesTable(str(path), file)
        case _:
            return DelimitedTable(str(path), file, wanted, _DELIMITERS[kind])


def output_format(path: Path) -> str:
    """Return csv, tsv, jsonl, parquet or xlsx; or raise if ``path`` cannot be written."""
    if path.suffix.lower() in _NOT_WRITTEN:
        raise ValueError(
            f"{path}: a table is not written as {path.suffix}; name it {_CHOICES}"
        )
    kind = _WRITTEN.get(path.suffix.lower(), "csv")
    if kind in ("parquet", "xlsx"):
        import_module(f"{__package__}.{kind}")
    return kind


@contextmanager
def create_table(
    path: Path,
    columns: Sequence[str],
    *,
    source: Table | None = None,
    copied: Mapping[str, str] | None = None,
    rows: int = 0,
) -> Iterator[Writer]:
    """Write a table whole or not at all: an earlier file stays until the block ends well.

    ``copied`` maps each column that is copied from ``source`` to its name there, so that
    it keeps its exact type. ``rows``, if known, lets too large a table be refused at once.
    """
    kind = output_format(path)
    with drafting(path) as file, ExitStack() as stack:
        if kind == "parquet":
            from consensus.files.tables import parquet

            known = source.types if isinstance(source, parquet.ParquetTable) else {}
            types = {new: known[old] for new, old in (copied or {}).items() if known}
            yield stack.enter_context(parquet.writing(file, columns, types))
        elif kind == "xlsx":
            from consensus.files.tables import xlsx

            xlsx.check_size(str(path), rows, len(columns))
            yield stack.enter_context(xlsx.writing(str(path), file, columns))
        else:
            yield text_writer(kind, stack.enter_context(as_text_file(file)), columns)


def text_writer(kind: str, file: IO[str], columns: Sequence[str]) -> Writer:
    """Return the writer of csv, tsv or jsonl."""
    if kind == "jsonl":
        return JsonLinesWriter(file)
    return DelimitedWriter(file, columns, _DELIMITERS[kind])
