"""Rows in, and the same rows out with their verdicts."""

import tracemalloc
from pathlib import Path

import pandas
import pytest

from consensus import read_journal
from tests import stub
from tests.consensus.judging.models import (
    BATCH,
    PRICE,
    YES_OR_NO,
    always,
    asked,
    column,
    json_lines,
    questions,
)
from tests.kit import rows, write

STATIC = '[[agents]]\nid = "a"\nkind = "static"\nopinion = "yes"\n'


def prompts(models):
    return sorted(body["messages"][1]["content"] for _, body in models.requests)


def test_the_columns_are_ours_then_each_judges_then_the_users(command, models):
    models.panel(f'template = "{{{{ question }}}}!"\n{YES_OR_NO}', PRICE, a=2, b=1)
    models.acts = {
        "a": always(stub.votes("yes")),
        "b": always(stub.says("Hmm.\nWell.")),
    }
    write(q_csv="Status,id,question,input.Status,a.vote\nnew,007,Q,x,=1+1")
    assert command(*BATCH)[0] == 0
    assert list(rows("out.csv")[0].items()) == [
        *{"id": "007", "question": "Q!", "status": "decided", "winner": "yes"}.items(),
        *{"consensus": "True", "support": str(2 / 3), "rounds": "1"}.items(),
        *{
            "tie_broken": "False",
            "reason": "",
            "tokens": "33",
            "confidence": "",
        }.items(),
        *{"review": "False", "cost": "0.045", "missing": "b: invalid"}.items(),
        *{"a.vote": "yes", "a.reason": "it fits"}.items(),
        *{"b.vote": "", "b.reason": "Hmm.\nWell."}.items(),
        *{"input.input.Status": "new", "input.question": "Q"}.items(),
        *{"input.Status": "x", "input.a.vote": "'=1+1"}.items(),
    ]


def test_json_lines_has_the_whole_result(command):
    lines = [
        '{"id": 7, "question": "?", "options": ["yes", 1], "history": [1]}',
        '{"id": "b", "Question": "=1"}',
    ]
    write(p_toml=STATIC, q_jsonl="\n".join(lines))
    assert command("batch", "p.toml", "q.jsonl", "--out", "o.jsonl")[0] == 0
    first, second = json_lines("o.jsonl")
    assert (first["id"], first["tallies"], first["input.history"]) == (
        "7",
        {"yes": 1},
        [1],
    )
    assert first["history"][0]["votes"][0]["vote"] == first["a.vote"] == "yes"
    assert second["question"] == "=1"


@pytest.mark.parametrize("kind", ["parquet", "excel"])
def test_typed_tables_keep_their_types(command, kind):
    frame = pandas.DataFrame({"id": [5, 6], "question": ["?", "!"], "n": [1.5, None]})
    suffix = "xlsx" if kind == "excel" else kind
    getattr(frame, f"to_{kind}")(f"q.{suffix}", index=False)
    write(p_toml=STATIC)
    assert command("batch", "p.toml", f"q.{suffix}", "--out", f"o.{suffix}")[0] == 0
    out = getattr(pandas, f"read_{kind}")(f"o.{suffix}")
    assert out[["id", "n"]].equals(frame[["id", "n"]])
    assert list(out["winner"]) == ["yes", "yes"]


def test_votes_has_the_blind_round_with_costs(command, models):
    models.panel(f'{YES_OR_NO}[rules]\ncollect = "cheapest"', PRICE)
    models.script = [stub.votes("yes")]
    write(q_csv=questions(20))
    out = command(*BATCH, "--votes", "v.csv")[1]
    assert "40 calls made, 20 saved" in out and "440 tokens" in out
    assert "0 calls made, 60 saved" in command(*BATCH)[1]
    first, second, *rest = rows("v.csv")
    assert len(rest) == 38 and first.pop("signature") != second["signature"]
    assert first.pop("template") == second["template"]
    assert first.pop("text_hash") == second["text_hash"] != rest[0]["text_hash"]
    assert first == {
        **{"item": "000", "voter": "a", "vote": "yes", "cost": "0.015"},
        **{"options": '["yes", "no"]', "skipped": "1", "swapped": "False"},
    }


def test_a_model_sees_only_the_columns_that_the_template_names(command, models):
    template = 'template = "{{ response_a }}|{{ range }}{% if note %}+{% endif %}"\n'
    models.panel(template + YES_OR_NO, a=1)
    table = 'A title\n\nResponse A,range,note,gold\n"  {{ gold }}\r\n<b>",7,,secret\n'
    Path("q.csv").write_bytes(table.encode())
    status, _, err = command(*BATCH)
    assert (status, err) == (0, "") and "secret" not in str(models.requests)
    assert column("question") == ["{{ gold }}\n<b>|7"]
    assert prompts(models)[0].startswith("{{ gold }}\n<b>|7\n")


def test_a_row_is_the_same_question_in_any_format(command, models):
    models.panel(f'template = "{{{{ n }}}} [{{{{ text }}}}]"\n{YES_OR_NO}', a=1)
    models.acts["a"] = lambda r: "yes" if asked(r) in ("7 []", "[a]") else "no"
    write(q_csv="n,text\n7,\n,a\n", q_jsonl='{"n": 7}\n{"n": null, "text": "a"}')
    pandas.read_csv("q.csv").to_parquet("q.parquet")
    for name in ("q.csv", "q.jsonl", "q.parquet"):
        command("batch", "p.toml", name, "--out", "out.csv")
        assert column("winner") == ["yes", "yes"]
    assert models.bought() == {"a": 2}


def test_what_a_batch_will_not_use_is_pointed_out(command, models):
    models.panel(f'question = "Is it kind?"\n{YES_OR_NO}')
    write(q_csv="question,reply\nQ,R")
    status, _, err = command(*BATCH)
    assert status == 0 and "not the panel's" in err and "use template" in err
    assert "will not see these columns: reply" in err


@pytest.mark.parametrize(
    "top, message",
    [
        ('template = "{{ frist }}"', "no column named 'frist', which the template"),
        ('template = "{first}"', "it names no column"),
        ('template = "{{ first "', "template, line 1"),
        ('template = "{{ first.colour }}"', "line 2: the template failed"),
        ('template = "{{ first.__class__.__mro__ }}"', "line 2: the template failed"),
        ('template = "{{ 1 / (first | int) }}"', "line 3: the template failed"),
        ("", "give the panel a template"),
        (
            'template = "{{ first }}"\nswap = {yes = "first"}',
            "two options a column each",
        ),
        (
            'template = "{{ first }}"\nswap = {yes = "first", no = "second"}',
            "'second', which no template shows",
        ),
        (
            'template = "{{ first }}{{ second }}"\nswap = {A = "first", B = "second"}',
            "swap names 'A', which is not an option",
        ),
    ],
)
def test_a_bad_template_is_refused_before_any_call(command, models, top, message):
    models.panel(f"{top}\n{YES_OR_NO}")
    write(q_csv="first,second\n1,b\n0,d\n")
    status, _, err = command(*BATCH)
    assert status == 2 and message in err and not models.requests


@pytest.mark.parametrize(
    "table, more, message",
    [
        (questions(9) + "001,again", [], "line 11: the id '001' is used twice"),
        (questions(9) + "x,", [], "line 11: the question is empty"),
        ('id,question,options\n1,Q,"yes, no"', [], "separate the options with |"),
        (questions(0), [], "no questions"),
        (questions(1), ["--votes", "./q.csv"], "would overwrite q.csv"),
        (questions(1), ["--review", "./q.csv"], "would overwrite q.csv"),
        (questions(1), ["--journal", "out.csv"], "would overwrite out.csv"),
        (questions(1), ["--votes", "no/v.csv"], "folder does not exist"),
        (questions(1), ["--votes", "v.json"], "not written as .json"),
        (questions(1), ["--truth", "t.csv"], "t.csv: no such file"),
    ],
)
def test_bad_input_is_refused_before_any_call(command, table, more, message):
    write(p_toml=STATIC, q_csv=table)
    status, _, err = command(*BATCH, *more)
    assert status == 2 and message in err
    assert sorted(path.name for path in Path().iterdir()) == ["p.toml", "q.csv"]


def test_a_larger_sample_contains_a_smaller_and_its_answers_are_reused(command, models):
    models.panel(a=1)
    write(q_csv=questions(60))

    def sample(size):
        assert command(*BATCH, "--sample", size)[0] == 0
        assert column("question") == [f"Q{int(name)}" for name in column("id")]
        return column("id")

    small, large, whole = sample(10), sample(25), sample(999)
    assert (len(small), len(large), len(whole)) == (10, 25, 60)
    assert set(small) < set(large) and small == sorted(small) != whole[:10]
    assert models.bought() == {"a": 60}
    command(*BATCH, "--sample", 10, "--seed", 1)
    assert column("id") != small


def test_json_lines_reach_the_journal_as_in_the_first_release(command):
    line = r'{"question": " a\r\nb ", "options": ["yes", 1.50, 2, true]}'
    write(p_toml=STATIC, q_jsonl=line)
    command("batch", "p.toml", "q.jsonl", "--out", "o.csv")
    (vote,) = read_journal("o.csv.journal")
    assert (vote["question"], vote["options"]) == ("a\r\nb", ["yes", "1.50", "2", True])


def test_an_id_is_spelt_alike_in_the_results_and_the_votes(command):
    pandas.DataFrame({"id": [7.0, 7.5], "question": "?"}).to_parquet("q.parquet")
    write(p_toml=STATIC)
    for out in ("o.parquet", "o.csv"):
        assert (
            command("batch", "p.toml", "q.parquet", "--out", out, "--votes", "v.csv")[0]
            == 0
        )
    assert column("id", "o.csv") == column("item", "v.csv") == ["7", "7.5"]


@pytest.mark.parametrize(
    "limit, message",
    [
        ("judging.questions.MAX_CELL", "line 2: the question is over the limit of 2"),
        ("files.panel_file.MAX_AGENTS", "agents: more than the limit of 2"),
    ],
)
def test_too_much_is_refused_before_any_call(
    command, models, monkeypatch, limit, message
):
    monkeypatch.setattr(f"consensus.{limit}", 2)
    models.panel(f'template = "{{{{ text }}}}?"\n{YES_OR_NO}')
    write(q_csv="text\nab\n")
    status, _, err = command(*BATCH)
    assert status == 2 and message in err and not models.requests


def test_long_rows_are_not_all_held_at_once(command):
    seat = '[[agents]]\nid = "a"\nkind = "static"\nopinion = "yes"\n'
    write(p_toml=YES_OR_NO + seat, q_csv="question\n" + ("x" * 100_000 + "\n") * 300)
    tracemalloc.start()
    try:
        assert command(*BATCH)[0] == 0
        assert tracemalloc.get_traced_memory()[1] < 45_000_000
    finally:
        tracemalloc.stop()
