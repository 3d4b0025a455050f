"""No answer is bought twice, and nothing stale is reused."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from consensus import read_journal
from tests import stub
from tests.consensus.judging.models import (
    BATCH,
    PRICE,
    YES_OR_NO,
    asked,
    column,
    questions,
)
from tests.kit import eventually, rows, running, write

RELEASED = Path(__file__).with_name("released")


@pytest.fixture(name="done")
def _done(command, models):
    """A finished batch of five rows, on which a and b say yes."""
    models.panel(more=PRICE)
    models.acts = {"c": "no"}
    write(q_csv=questions(5))
    assert command(*BATCH)[0] == 0 and models.bought() == dict.fromkeys("abc", 5)
    return models


@pytest.mark.parametrize(
    "rules, weights, winner",
    [
        ("", {"a": 1, "b": 1, "c": 5}, "no"),
        ("", {"c": 3, "a": 2}, "no"),
        ('collect = "cheapest"', {}, "yes"),
        ('collect = "likely"', {}, "yes"),
        ('aggregator = "majority"', {"a": 1, "b": 1, "c": 5}, "yes"),
    ],
)
def test_other_weights_and_rules_cost_nothing(command, done, rules, weights, winner):
    done.panel(f"{YES_OR_NO}[rules]\n{rules}", **weights)
    assert command(*BATCH)[0] == 0 and not done.bought()
    assert column("winner") == [winner] * 5
    assert {vote["result"]["winner"] for vote in read_journal("out.csv.journal")} == {
        winner
    }


def test_a_changed_judge_costs_its_own_calls_and_going_back_none(command, done):
    first, earlier = Path("p.toml").read_text("utf-8"), rows("out.csv")
    write(p_toml=first + "params = { temperature = 0 }\n")
    out = command(*BATCH)[1]
    assert out.startswith("10 answers reused")
    new = done.tokens()
    assert f"New spending: {new:,} tokens" in out and f"answers: {2 * new:,} tok" in out
    assert done.bought() == {"c": 5}
    write(p_toml=first)
    assert command(*BATCH)[0] == 0 and not done.bought() and rows("out.csv") == earlier


@pytest.mark.parametrize(
    "table, new",
    [
        (questions(5).replace("Q2", "Q two"), 1),
        ("question\nQ4\nnew\nQ0\nQ1\n", 1),
        ("id,note,question\nx,hello,Q3\ny,,Q1\n", 0),
        ("question\nQ1\nQ1\nQ1\n", 2),
        ("question,options\nQ1,\nQ2,no|yes|maybe\n", 1),
    ],
)
def test_an_edit_of_the_rows_costs_those_rows(command, done, table, new):
    write(q_csv=table)
    assert command(*BATCH)[0] == 0 and sum(done.bought().values()) == 3 * new


def test_samples_of_one_model_are_separate_and_can_be_added_to(command, models):
    write(q_csv=questions(2))
    models.panel(more="count = 2\nparams = { seed = 7 }", small=1)
    command(*BATCH)
    assert sorted(body["seed"] for body, _ in models.answered) == [7, 7, 8, 8]
    models.bought()
    models.panel(more="count = 3\nparams = { seed = 7 }", small=1)
    command(*BATCH)
    assert models.bought() == {"small": 2} and column("small.3.vote") == ["yes"] * 2


def test_a_signature_of_ones_own_keeps_answers_over_an_edit(command, models):
    write(q_csv=questions(2))
    for instructions in ("Be brif.", "Be brief."):
        models.panel(more=f'signature = "v1"\ninstructions = "{instructions}"', a=1)
        command(*BATCH)
    assert models.bought() == {"a": 2}


def test_an_edit_during_a_run_is_not_seen(command, models):
    models.panel(a=1)
    models.acts["a"] = lambda request: write(q_csv="question\nother\n") or "yes"
    write(
        q_csv="id,question,note\n"
        + "".join(f"{n},Q{n},{'x' * 999}\n" for n in range(200))
    )
    assert command(*BATCH)[0] == 0
    assert column("question") == [f"Q{n}" for n in range(200)]
    assert set(column("note")) == {"x" * 999}


def test_two_batches_on_one_output_take_turns(command, models, tmp_path):
    del command
    go = threading.Event()
    models.panel()
    models.acts["a"] = lambda request: go.wait(30) and "yes"
    write(q_csv=questions(30))
    line = [sys.executable, "-m", "consensus", *BATCH]
    pipes = {"cwd": tmp_path, "stdout": subprocess.DEVNULL}
    with running(*line, **pipes) as first:
        eventually(lambda: models.requests)
        with running(*line, stderr=subprocess.PIPE, **pipes) as second:
            assert b"another batch is using" in second.stderr.readline()
            go.set()
            assert (first.wait(30), second.wait(30)) == (0, 0)
    assert models.bought() == dict.fromkeys("abc", 30)
    assert column("winner") == ["yes"] * 30


def test_two_runs_of_one_question_take_turns(command, models, tmp_path):
    go = threading.Event()
    models.panel()
    models.acts["a"] = lambda request: (asked(request) == "Q1" or go.wait(30)) and "yes"
    run = "run", "p.toml", "--journal", "j", "--question"
    line = [sys.executable, "-m", "consensus", *run, "Q0"]
    pipes = {"cwd": tmp_path, "stdout": subprocess.DEVNULL}
    with running(*line, **pipes) as first:
        eventually(lambda: models.requests)
        with running(*line, stderr=subprocess.PIPE, **pipes) as second:
            assert b"another run is asking" in second.stderr.readline()
            assert command(*run, "Q1")[0] == 0
            go.set()
            assert (first.wait(30), second.wait(30)) == (0, 0)
    assert models.bought() == dict.fromkeys("abc", 2)


def test_a_slow_row_holds_up_no_other(command, models):
    def last_of_all(request):
        if asked(request) == "Q0":
            eventually(lambda: len(models.answered) == 39)
        return "yes"

    models.panel(a=1)
    models.acts["a"] = last_of_all
    write(q_csv=questions(40))
    assert command(*BATCH, "--concurrency", 2)[0] == 0
    assert column("question") == [f"Q{n}" for n in range(40)]


def test_concurrency_reaches_the_server(command, models):
    together = threading.Barrier(40, timeout=20)
    models.panel(a=1)
    models.acts["a"] = lambda request: stub.votes("yes" if together.wait() + 1 else "")
    write(q_csv=questions(40))
    assert command(*BATCH, "--concurrency", 40)[0] == 0


def released(models, journal):
    """Set out the files of a run by 0.1.0, in which b always said no."""
    panel = (RELEASED / "panel.toml").read_text("utf-8")
    write(p_toml=panel.replace("http://127.0.0.1:1/v1", models.url))
    shutil.copy(RELEASED / "questions.csv", "q.csv")
    shutil.copy(RELEASED / journal, "out.csv.journal")
    models.acts = {"b": "no"}


@pytest.mark.parametrize(
    "journal, bought", [("finished.db", {}), ("half_done.db", {"a": 3, "b": 4})]
)
def test_a_batch_of_the_first_release_repeats_no_call(command, models, journal, bought):
    released(models, journal)
    assert command(*BATCH)[0] == 0 and models.bought() == bought
    earlier = rows(RELEASED / "results.csv")
    assert [dict(list(row.items())[:9]) for row in rows("out.csv")] == [
        dict(list(row.items())[:9]) for row in earlier
    ]


@pytest.mark.parametrize(
    "journal, bought", [("run_finished.db", {}), ("run_half_done.db", {"b": 1})]
)
def test_a_run_of_the_first_release_repeats_no_call(command, models, journal, bought):
    released(models, journal)
    status, out, _ = command("run", "p.toml", "--journal", "out.csv.journal")
    assert status == 0 and "yes won" in out and models.bought() == bought


def test_a_later_round_that_reads_the_same_is_not_bought_again(command, models):
    write(q_csv=questions(1))
    models.acts = {"b": "no", "c": "no"}
    for other in "bc":
        models.bought()
        models.panel(a=1, **{other: 1})
        command(*BATCH)
    assert models.bought() == {"c": 3} and column("rounds") == ["3"]
