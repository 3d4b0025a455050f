"""The one reader and writer of tables: CSV, TSV, JSON Lines, Parquet, xlsx, DataFrames."""

from consensus.files.tables.cells import json_ready, to_text, trimmed
from consensus.files.tables.formats import (
    TableSource,
    Writer,
    create_table,
    open_table,
    output_format,
)
from consensus.files.tables.table import Row, Table

__all__ = [
    "Row",
    "Table",
    "TableSource",
    "Writer",
    "create_table",
    "json_ready",
    "open_table",
    "output_format",
    "to_text",
    "trimmed",
]
