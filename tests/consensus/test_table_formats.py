"""What is written in each format reads back, and DataFrames come back as they went in."""

import json
import math
import sys
import tracemalloc
from datetime import date, datetime, time, timezone
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from consensus.files.tables import create_table, json_ready, open_table, to_text
from tests.kit import python

FORMATS = ["csv", "tsv", "jsonl", "parquet", "xlsx"]
FORMULAS = ["=1+1", "@x", "-2+3", "+A1", "\t=1", "'=quoted", "#N/A"]
TEXTS = [
    *FORMULAS,
    "'tis",
    "'-5",
    "-5",
    "007",
    ' a,"b"\r\n',
    "\x00\x1b",
    "_x000D_",
    "😀",
]


def write(path, rows, columns=None, **settings_):
    with create_table(path, columns or list(rows[0]), **settings_) as writer:
        for row in rows:
            writer.write(row)
    return path


def read(path, *required):
    with open_table(path, required) as table:
        return list(table)


def column_back(path, cells):
    rows = [{"n": str(n), "x": cell} for n, cell in enumerate(cells)]
    return [row["x"] for row in read(write(path, rows), "n", "x")]


def workbook(path, **sheets):
    """Save rows as openpyxl does, with no result for a formula."""
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("kind", FORMATS)
def test_text_reads_back_unchanged(tmp_path, kind):
    texts = [*TEXTS, "long \x1b😀" * 10_000]
    assert column_back(tmp_path / f"t.{kind}", texts) == texts


@pytest.mark.parametrize("kind", FORMATS)
@settings(max_examples=40)
@given(st.lists(st.text("a1_x0D '\"=-,;\t\r\n\\", min_size=1), min_size=1, max_size=5))
def test_any_text_reads_back_unchanged(tmp_path, kind, texts):
    assert column_back(tmp_path / f"t.{kind}", texts) == texts


@pytest.mark.parametrize("kind", FORMATS)
def test_half_a_surrogate_pair_stops_no_writer(tmp_path, kind):
    assert column_back(tmp_path / f"t.{kind}", ["a\ud83d"]) in (
        ["a\ud83d"],
        ["a\\ud83d"],
    )


def test_numbers_are_written_as_csv_spells_them(tmp_path):
    cells = [-1, -1e-07, 2.0, True, math.nan, None]
    assert column_back(tmp_path / "t.csv", cells) == [
        "-1",
        "-1e-07",
        "2.0",
        "True",
        "",
        "",
    ]


def test_no_cell_or_header_is_a_formula(tmp_path):
    rows = [{"=x": text} for text in FORMULAS]
    lines = write(tmp_path / "t.tsv", rows).read_text().splitlines()
    assert not any(line.strip('"\t').startswith(tuple("=@+-")) for line in lines)
    sheet = openpyxl.load_workbook(write(tmp_path / "t.xlsx", rows)).active
    assert {cell.data_type for cell in sheet["A"]} == {"s"}


@pytest.mark.parametrize("kind", ["parquet", "xlsx"])
@pytest.mark.parametrize(
    "cells",
    [
        [None, 1, -2],
        [0.1 + 0.2, 1, None],
        [True, None, False],
        [date(2020, 1, 2), None],
        [datetime(2020, 1, 2), datetime(2020, 1, 2, 3, 4, 5)],
        [time(3, 4)],
    ],
)
def test_types_read_back(tmp_path, kind, cells):
    assert column_back(tmp_path / f"t.{kind}", cells) == cells


@pytest.mark.parametrize(
    "cells, expected",
    [
        ([None] * 5000 + [7], None),
        ([[], None, [{"a": None}], [{"a": 1.5}]], None),
        ([Decimal("1.10"), Decimal("200")], None),
        ([datetime(2020, 1, 1, tzinfo=timezone.utc)], None),
        ([1] * 5000 + ["x"], ["1"] * 5000 + ["x"]),
        ([None, *["x" * 900_000] * 4, 1], [None, *["x" * 900_000] * 4, "1"]),
        ([True, 2], ["True", "2"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([2**70], [str(2**70)]),
        (["a", math.nan], ["a", None]),
        ([{"a": 1}, {"b": 2}, {}], ['{"a": 1}', '{"b": 2}', "{}"]),
        ([[1, "a"], "b"], ['[1, "a"]', "b"]),
        (
            [date(2020, 1, 2), datetime(2020, 1, 2, 3)],
            ["2020-01-02", "2020-01-02T03:00:00"],
        ),
    ],
)
def test_a_parquet_column_takes_the_type_that_holds_every_cell(
    tmp_path, cells, expected
):
    assert column_back(tmp_path / "t.parquet", cells) == (expected or cells)


@pytest.mark.parametrize("kind", FORMATS)
def test_nanoseconds_are_not_rounded_away(tmp_path, kind):
    moment = "2020-01-02T03:04:05.000000006"
    assert column_back(tmp_path / f"t.{kind}", [pd.Timestamp(moment)]) == [moment]


def test_copied_parquet_columns_keep_their_exact_types(tmp_path):
    source = pa.table(
        {
            "small": pa.array([1, None], pa.int8()),
            "nan": pa.array([math.inf, None], pa.float32()),
            "when": pa.array(
                [1_000_000_001, None], pa.timestamp("ns", "Europe/Lisbon")
            ),
            "kind": pa.array(["a", "b"]).dictionary_encode(),
            "map": pa.array([[("k", 1)], None], pa.map_(pa.string(), pa.int32())),
        }
    )
    pq.write_table(source, tmp_path / "in.parquet")
    with open_table(tmp_path / "in.parquet") as table:
        copied = {name: name for name in table.header}
        write(tmp_path / "out.parquet", list(table), source=table, copied=copied)
    assert pq.read_table(tmp_path / "out.parquet").equals(source)


def test_what_excel_cannot_hold_is_written_as_text(tmp_path):
    zoned = datetime(2020, 1, 1, tzinfo=timezone.utc)
    cells = [2**60 + 1, zoned, date(1850, 1, 1), math.inf, [1, "é"]]
    assert column_back(tmp_path / "t.xlsx", cells) == list(map(to_text, cells))
    assert column_back(tmp_path / "t.xlsx", [math.nan]) == [None]


def test_a_table_too_long_for_a_sheet_is_refused_at_once(tmp_path):
    with pytest.raises(ValueError, match="at most 1,048,575 rows"):
        with create_table(tmp_path / "t.xlsx", ["a"], rows=2_000_000):
            pass
    assert not list(tmp_path.iterdir())


def test_the_sheet_and_the_header_are_found_by_their_columns(tmp_path):
    data = [["Our pairs"], [], ["ID", "Prompt"], [1, "Why?"], [], [0]]
    path = workbook(tmp_path / "t.xlsx", notes=[["Read", "me"], [1, 2]], data=data)
    assert read(path, "prompt") == [
        {"ID": 1, "Prompt": "Why?"},
        {"ID": 0, "Prompt": None},
    ]


def test_a_formula_that_was_never_calculated_is_no_blank(tmp_path):
    path = workbook(tmp_path / "t.xlsx", data=[["a", "b"], [1, 2], [1, "=A3*2"]])
    with pytest.raises(
        ValueError, match="row 3: the formula in B3 was never calculated"
    ):
        read(path)


def test_a_row_is_made_ready_for_json(tmp_path):
    row = {"d": date(2020, 1, 2), "x": [math.nan, pd.NA, Decimal("1.5")], "b": b"hi"}
    ready = {"d": "2020-01-02", "x": [None, None, 1.5], "b": "aGk="}
    assert json_ready(row) == ready
    assert json.loads(write(tmp_path / "t.jsonl", [row], ["d"]).read_text()) == ready


@pytest.mark.parametrize("name", ["results", "t.out", "run.2025-05-01", "gpt-4.1"])
def test_a_name_with_no_known_extension_is_written_as_csv(tmp_path, name):
    assert write(tmp_path / name, [{"a": 1, "b": 2}]).read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize("name", ["t.xls", "t.ods", "t.json", "t.csv.gz", "t.feather"])
def test_a_name_that_would_get_the_wrong_format_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match="name it .csv"):
        write(tmp_path / name, [{"a": 1}])


@pytest.mark.parametrize(
    "kind, library", [("parquet", "pyarrow"), ("xlsx", "openpyxl")]
)
def test_a_missing_library_names_the_extra(tmp_path, monkeypatch, kind, library):
    monkeypatch.setitem(sys.modules, library, None)
    monkeypatch.delitem(sys.modules, f"consensus.files.tables.{kind}", raising=False)
    with pytest.raises(ModuleNotFoundError, match=r"\[tables\] extra"):
        write(tmp_path / f"t.{kind}", [{"a": 1}])


def test_plain_tables_load_no_heavy_library():
    done = python(
        "-c",
        "import sys; from consensus.files.tables import open_table\n"
        "with open_table([{'a': 1}]) as table: print(*table, *sys.modules)",
    )
    assert done.stdout.startswith("{'a': 1}")
    assert not set(done.stdout.split()) & {
        "pandas",
        "polars",
        "pyarrow",
        "openpyxl",
        "numpy",
    }


@pytest.mark.parametrize("kind", FORMATS)
def test_a_snapshot_outlives_edits_and_is_read_many_times(tmp_path, kind):
    rows = [{"id": str(n), "text": f"{n}" * 200} for n in range(300)]
    path = write(tmp_path / f"t.{kind}", rows)
    with open_table(path, ["id"], snapshot=True) as table:
        first = iter(table)
        assert next(first) == rows[0]
        path.write_text("id\nedited")
        assert list(table) == rows and list(first) == rows[1:]


@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_rows_are_not_held_in_memory(tmp_path, kind):
    path = write(tmp_path / f"t.{kind}", [{"text": "x" * 2000}] * 2000)
    tracemalloc.start()
    with open_table(path, snapshot=True) as table:
        write(tmp_path / f"out.{kind}", table, table.header)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 4


def test_mappings_may_come_from_a_generator_and_lack_keys():
    rows = [{"a": 1}, {"b": 2}]
    with open_table(row for row in rows) as table:
        assert table.header == ["a", "b"]
        assert list(table) == list(table) == table.like(rows, table.header, {}) == rows
    with pytest.raises(TypeError, match="a mapping for each row; found str"):
        read(["a question"])


def test_a_pandas_frame_keeps_its_index_labels_and_types():
    frame = pd.DataFrame({"status": pd.array([1, None, 3], "Int8"), 5: list("abc")})
    frame = frame.astype({5: "category"}).set_axis(pd.Index([9, 9, 7], name="key"))
    with open_table(frame) as table:
        assert list(table)[1] == {"status": None, "5": "b"}
        copied = {"input.status": "status", "5": "5"}
        back = table.like([{"winner": "x"}, {}], ["winner", *copied], copied, [1, 2])
    expected = frame.iloc[1:].rename(columns={"status": "input.status"})
    pd.testing.assert_frame_equal(pd.DataFrame(back).drop(columns="winner"), expected)
    assert pd.DataFrame(back)["winner"].isna().tolist() == [False, True]


def test_a_polars_frame_comes_back_as_one():
    frame = pl.DataFrame({"n": pl.Series([1, 2], dtype=pl.UInt8)})
    with open_table(frame) as table:
        assert list(table) == [{"n": 1}, {"n": 2}]
        rows = [{"vote": 1, "cost": None}, {"vote": ["a"], "cost": 0.5}]
        back = table.like(rows, ["vote", "cost", "n"], {"n": "n"})
    assert isinstance(back, pl.DataFrame)
    assert pl.DataFrame(back).rows() == [("1", None, 1), ('["a"]', 0.5, 2)]
    assert pl.DataFrame(back).schema["n"] == pl.UInt8


def test_a_cell_that_is_merged_downwards_is_in_each_of_its_rows(tmp_path):
    data = [
        ["Our pairs"],
        ["prompt", "reply"],
        ["Why?", "a"],
        [None, "b"],
        [None, "c"],
        [None, "d"],
        ["How?", "e"],
        [],
    ]
    path = workbook(tmp_path / "t.xlsx", data=data)
    book = openpyxl.load_workbook(path)
    for cells in ("A1:B1", "A3:A5", "A7:A8", "B7:B8"):
        book.active.merge_cells(cells)
    book.save(path)
    prompts = [row["prompt"] for row in read(path, "prompt")]
    assert prompts == ["Why?", "Why?", "Why?", None, "How?"]
