"""An outage never decides a row."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from actors.journal.entry import Entry
from consensus import read_journal
from tests import stub
from tests.consensus.judging.models import (
    BATCH,
    YES_OR_NO,
    always,
    asked,
    column,
    json_lines,
    questions,
)
from tests.kit import eventually, rows, running, write
from tests.stub import fails, says

DOWN = [stub.wrong_key, stub.wrong_key_as_400, stub.no_credit, stub.daily_quota]
CALLABLE = '[[agents]]\nid = "a"\nkind = "python"\ncallable = "{}"\n'


@pytest.fixture(name="split")
def _split(command, models):
    """The heaviest judge is away, and the other two differ."""
    del command
    models.panel()
    models.acts = {"a": always(stub.unavailable), "b": "no", "c": "yes"}
    write(q_csv=questions(4))
    return models


def test_rows_stay_open_and_buy_no_later_round(command, split):
    status, out, err = command(*BATCH)
    assert status == 1 and "4 open" in out and "--settle" in err
    assert split.bought() == {"b": 4, "c": 4}
    for row in rows("out.csv"):
        assert (row["status"], row["winner"], row["review"]) == ("open", "", "False")
        assert row["missing"].startswith("a: error") and "503" in row["missing"]
    split.acts["a"] = "yes"
    assert command(*BATCH)[0] == 0 and split.bought() == {"a": 4}
    assert column("winner") == ["yes"] * 4 and column("missing") == [""] * 4


def test_an_open_row_has_no_winner_in_json_lines_either(command, split):
    split.panel(f"{YES_OR_NO}[rules]\nmax_rounds = 1")
    command(*BATCH[:-1], "out.jsonl")
    for row in json_lines("out.jsonl"):
        assert (row["status"], row["winner"], row["provisional"]) == (
            "open",
            None,
            True,
        )


def test_open_rows_are_tried_again_at_the_end(command, split):
    split.acts["a"] = lambda r: "yes" if len(split.answered) >= 8 else stub.unavailable
    assert command(*BATCH, "--concurrency", 1)[0] == 0
    assert column("id") == ["000", "001", "002", "003"]
    assert column("winner") == ["yes"] * 4
    assert split.bought() == {"a": 4, "b": 4, "c": 4}


@pytest.mark.parametrize("failure", [stub.unavailable, stub.wrong_key])
def test_settle_decides_with_whoever_answered_but_not_for_good(command, split, failure):
    split.acts |= {"a": always(failure), "b": "yes", "c": "no"}
    assert command(*BATCH, "--settle")[0] == 0
    assert column("status") == ["forced"] * 4 and column("winner") == ["yes"] * 4
    assert all(cell.startswith("a: error") for cell in column("missing"))
    split.acts["a"] = "no"
    assert command(*BATCH)[0] == 0 and column("winner") == ["no"] * 4


def test_a_failure_that_could_not_matter_stands(command, split):
    split.acts = {"c": always(stub.unavailable)}
    status, out, _ = command(*BATCH)
    assert status == 0 and "Agent c failed 4 times" in out
    assert all(cell.startswith("c: error") for cell in column("missing"))
    requests = len(split.requests)
    assert command(*BATCH)[0] == 0 and len(split.requests) == requests
    split.panel(a=1, b=1, c=5)
    assert command(*BATCH)[0] == 1 and column("status") == ["open"] * 4


@pytest.mark.parametrize("failure", DOWN)
def test_a_judge_that_is_down_stops_the_batch(command, models, failure):
    refused = threading.Event()

    def refuse(request):
        failure(request)
        refused.set()

    models.panel()
    models.acts = {"a": lambda r: refused.wait(20) and "yes", "c": always(refuse)}
    write(q_csv=questions(100))
    status, _, err = command(*BATCH)
    assert status == 1 and "stopped: agent 'c' is down" in err
    assert models.bought() == {"a": 8, "b": 8}
    assert column("status") == ["decided"] * 8 + ["open"] * 92
    models.acts = {}
    assert command(*BATCH)[0] == 0
    assert models.bought() == {"a": 92, "b": 92, "c": 100}


def test_an_outage_leaves_earlier_results_alone(command, models):
    models.panel()
    write(q_csv=questions(20))
    command(*BATCH)
    earlier = Path("out.csv").read_bytes()
    models.panel(a=3, b=2, c=2, d=9)
    models.acts["d"] = always(stub.wrong_key)
    status, _, err = command(*BATCH)
    assert status == 1 and "out.csv was left as it was" in err
    assert Path("out.csv").read_bytes() == earlier


@pytest.mark.parametrize("refusal", [stub.too_long, stub.moderated, stub.filtered])
def test_rows_that_can_never_work_stop_nothing(command, models, refusal):
    models.panel(a=1)
    models.acts["a"] = lambda r: "yes" if asked(r) == "Q119" else refusal
    write(q_csv=questions(120))
    _, _, err = command(*BATCH)
    assert "stopped" not in err and column("status") == ["aborted"] * 119 + ["decided"]
    assert column("missing")[0].startswith("a: refused")
    assert len(models.requests) == 120
    assert "0 calls made" in command(*BATCH)[1]


def test_a_panel_that_never_answers_stops_but_each_run_gets_further(command):
    write(p_toml=CALLABLE.format("builtins:int"), q_csv=questions(150) + "last,7")
    status, _, err = command(*BATCH)
    assert status == 1 and "in a row failed" in err and "ValueError" in err
    status, _, err = command(*BATCH)
    assert "stopped" not in err and column("winner")[-2:] == ["", "7"]


def test_a_journal_that_cannot_be_written_stops_the_spending(
    command, models, monkeypatch
):
    def full(*_):
        raise OSError("the disk is full")

    monkeypatch.setattr(Entry, "record", full)
    models.panel()
    write(q_csv=questions(100))
    status, _, err = command(*BATCH)
    assert status == 2 and "the disk is full" in err and len(models.requests) <= 24


@pytest.mark.parametrize("stop, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_batch_goes_on_after_a_signal(command, models, tmp_path, stop, status):
    models.panel()
    models.script = [stub.votes("yes")] * 30 + [stub.stalls]
    write(q_csv=questions(20))
    line = [sys.executable, "-m", "consensus", *BATCH, "--concurrency", 1]
    with running(*line, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        eventually(lambda: len(models.requests) == 33)
        process.send_signal(stop)
        assert process.wait(20) == status
    models.script = [stub.votes("yes")]
    assert "30 calls made" in command(*BATCH)[1] and len(rows("out.csv")) == 20
    left = sorted(path.name for path in Path().iterdir())
    assert left == ["out.csv", "out.csv.journal", "p.toml", "q.csv"]


def test_run_asks_again_only_whoever_failed(command, split):
    line = "run", "p.toml", "--question", "Well?", "--journal", "j"
    assert "This is provisional: a failed" in command(*line)[1]
    split.bought()
    split.acts["a"] = "yes"
    out = command(*line)[1]
    assert out.startswith("2 answers reused") and "yes won by consensus" in out
    assert split.bought() == {"a": 1} and "Earlier, on the reused answers" in out
    (vote,) = read_journal("j")
    assert vote["result"]["winner"] == "yes" and not vote["result"]["provisional"]


def test_no_judge_is_shown_tallies_that_a_failure_has_changed(command, models):
    models.panel(f"{YES_OR_NO}[rules]\nthreshold = 0.9", a=5, b=3, c=1)
    models.acts = {"b": "no", "c": always(stub.unavailable)}
    write(q_csv=questions(1))
    for bought in ({"a": 1, "b": 1}, {}):
        assert command(*BATCH)[0] == 1 and models.bought() == bought
    models.acts["c"] = "yes"
    assert command(*BATCH)[0] == 0 and models.bought() == {"a": 2, "b": 2, "c": 3}


@pytest.mark.parametrize("status", [401, 503])
def test_a_reply_whose_restatement_failed_is_not_bought_again(command, models, status):
    def muse_then(act):
        return lambda r: act if len(r.body["messages"]) > 2 else says("Hard to say.")

    write(q_csv=questions(1))
    models.panel(a=1)
    models.acts = {"a": muse_then(fails(status))}
    assert command(*BATCH)[0] == 1
    models.acts = {"a": muse_then("no")}
    assert command(*BATCH)[0] == 0
    assert column("winner") == ["no"] and models.bought() == {"a": 2}
