"""The one reader and writer of tables: CSV, TSV, JSON Lines, Parquet, xlsx, DataFrames."""

from consensus.files.tables.cells import json_ready, to_text, trimmed
from consensus.files.tables.formats import (
    TableSource,
    Writer,
    create_table,
    open_table,
    output_format,
)
from consensus.files.tables.released import TableWriter, clean, read_table
from consensus.files.tables.table import Row, Table

__all__ = [
    "Row",
    "Table",
    "TableSource",
    "TableWriter",
    "Writer",
    "clean",
    "create_table",
    "json_ready",
    "open_table",
    "output_format",
    "read_table",
    "to_text",
    "trimmed",
]
