"""Tables as people save them."""

import io
from pathlib import Path

import pytest

from consensus.files.tables import TableWriter, clean, read_table

CLEAN = 'id,question\n007,"Is 1,5; ok?"\n8,"Two\nlines"\n'
ROWS = [["007", "Is 1,5; ok?"], ["8", "Two\nlines"]]


def read(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    with read_table(path, ["id", "question"]) as table:
        places = table.columns["id"], table.columns["question"]
        return [[clean(row[place]) for place in places] for row in table.rows]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        'sep=;\nid;question\n007;"Is 1,5; ok?"\n8;"Two\nlines"',
        'id\tquestion\n007\tIs 1,5; ok?\n8\t"Two\nlines"',
        ' ID , Question \n007, "Is 1,5; ok?"\n 8 ,"Two\nlines"',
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
        ("t.csv", 'id,question\n1,"open\n2,x', "quote"),
        (
            "t.csv",
            "id,text\n1,x",
            "no column named 'question'; its header has id, text",
        ),
        ("t.csv", "id,question,ID\n", "two columns"),
        ("t.csv", "", "no column"),
        ("t.jsonl", '{"id": 1, "question": "x"}\n[1]', "line 2: not a JSON object"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path / name, content)


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_our_own_files_are_inert_and_read_back_unchanged(tmp_path, name):
    cells = ["=1+1", "@x", "-2+3", "+A1", "'=quoted", "'tis", "-5", "007", 'a,"b"\n']
    written = [[cell.strip(), cell.strip()] for cell in cells]
    text = io.StringIO()
    writer = TableWriter(Path(name), text, ["id", "question"])
    for row in written:
        writer.write(row)
    assert not any(
        line.startswith(("=", "@", "+", "-2")) for line in text.getvalue().split("\n")
    )
    assert read(tmp_path / name, text.getvalue()) == written
