"""CSV and JSON Lines as people save them."""

import pytest

from consensus.files.tables import open_table, trimmed

CLEAN = 'id,question\n007,"Is 1,5; ok?"\n8,"Two\nlines"\n'
ROWS = [["007", "Is 1,5; ok?"], ["8", "Two\nlines"]]


def read(path, content, columns=("id", "question")):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with open_table(path, columns, ["id", "options", "answer"]) as table:
        names = list(map(table.require, columns))
        return [[trimmed(row.get(name)) for name in names] for row in table]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        f"```csv\n{CLEAN}```\n",
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        'sep=;\nid;question\n007;"Is 1,5; ok?"\n8;"Two\nlines"',
        'id\tquestion\n007\tIs 1,5; ok?\n8\t"Two\nlines"',
        ' ID , Question \n007, "Is 1,5; ok?"\n 8 ,"Two\nlines"',
        'id,question\n007, "Is 1,5; ok?"\n8,"Two\nlines"',
        "Question\nMade in May, by us\n\nid,question,,\n,,,\n"
        '007,"Is 1,5; ok?",,\n\n8,"Two\nlines"\n, ,',
        ',question,id\n0,"Is 1,5; ok?",007\n1,"Two\nlines",8',
        'id,question\n007,"Is 1,5; ok?"\nid,question\n8,"Two\nlines"\n',
    ],
)
def test_every_way_of_saving_reads_alike(tmp_path, content):
    assert read(tmp_path / "t.csv", content) == ROWS


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("t.csv", CLEAN.encode("utf-16"), "not UTF-8"),
        ("t.csv", "id,question\n1,café".encode("cp1252"), "not UTF-8"),
        ("t.csv", "id,question\n1,one, two", "line 2: more cells"),
        ("t.csv", 'id,question\n1,"open\n2,x', "line 2: .*quote"),
        (
            "t.csv",
            "id,text\n1,x",
            "no column named 'question'; its header has id, text",
        ),
        ("t.csv", "id,question,ID\n", "two columns"),
        ("t.csv", "id,question,note,note\n", "two columns are named 'note'"),
        ("t.csv", "", "no column"),
        ("t.jsonl", '{"id": 1, "question": "x"}\n[1]', "line 2: not a JSON object"),
        ("t.xls", CLEAN, ".xls files are not read"),
        ("t.csv.gz", CLEAN, ".gz files are not read"),
        ("t.xlsx", CLEAN, "not readable as an xlsx workbook"),
        ("t.parquet", CLEAN, "not readable as Parquet"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / name, content)


@pytest.mark.parametrize("line", ["Question\tAnswer", "id;question;options"])
@pytest.mark.parametrize("header, start", [("question", ""), ("n,question", "1,")])
def test_a_line_inside_a_quoted_cell_is_never_the_header(tmp_path, line, header, start):
    question = f"Is this table right?\n{line}\n2+2\t4"
    content = f'{header}\n{start}first\n{start}"{question}"\n{start}last\n'
    rows = read(tmp_path / "t.csv", content, ["question"])
    assert rows == [["first"], [question], ["last"]]


def test_a_row_that_has_the_columns_names_in_it_is_a_row(tmp_path):
    content = "question,kind,act\nWhy?,a,b\nquestion,answer,id\nHow?,a,b\n"
    rows = read(tmp_path / "t.csv", content, ["question"])
    assert rows == [["Why?"], ["question"], ["How?"]]


def test_a_mostly_blank_column_does_not_move_the_header(tmp_path):
    content = "question,kind\na,\nb,\nc,\nd,question\ne,remark\n"
    assert read(tmp_path / "t.csv", content, ["question"]) == [[q] for q in "abcde"]


def test_any_wanted_columns_find_the_header(tmp_path):
    content = "Pairs, May\n\nPrompt;First\nWhy?;So, there\n"
    assert read(tmp_path / "t.csv", content, ["prompt", "first"]) == [
        ["Why?", "So, there"]
    ]


def test_cell_text_and_column_names_are_kept(tmp_path):
    path = tmp_path / "t.csv"
    path.write_bytes(b',Code,code \r\n0, x = 1 ,"a\r\nb"\r\n')
    with open_table(path) as table:
        assert list(table) == [{"Unnamed: 0": "0", "Code": " x = 1 ", "code": "a\r\nb"}]


def test_json_keys_in_another_case_are_one_column_unless_a_line_has_both(tmp_path):
    path = tmp_path / "t.jsonl"
    path.write_text('{"id": 1, "a": 2, "A": 3}\n{"ID": 4, "A": 5}')
    with open_table(path, ["id"]) as table:
        assert table.header == ["id", "a", "A"]
        assert list(table) == [{"id": 1, "a": 2, "A": 3}, {"id": 4, "A": 5}]


def test_a_json_number_keeps_its_spelling_as_an_id(tmp_path):
    content = '{"id": 1.10, "question": "a"}\n{"id": 1.1, "question": "b"}'
    assert read(tmp_path / "t.jsonl", content) == [["1.10", "a"], ["1.1", "b"]]


@pytest.mark.parametrize(
    "content, number", [("a;b\n1;0,25", "0.25"), ('a,b\n1,"1,25"', "1.25")]
)
def test_a_decimal_comma_becomes_a_point(tmp_path, content, number):
    (tmp_path / "t.csv").write_text(content)
    with open_table(tmp_path / "t.csv") as table:
        assert [table.number_text(row["b"]) for row in table] == [number]
