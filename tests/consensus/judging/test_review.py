"""A person's turn."""

from pathlib import Path

import pandas
import pytest

from consensus import Coordinator, StaticAgent, batch, calibrate, evaluate
from tests import stub
from tests.consensus.judging.models import (
    BATCH,
    YES_OR_NO,
    asked,
    column,
    label,
    questions,
)
from tests.kit import write

REVIEW = (*BATCH, "--review", "r.csv")


@pytest.fixture(name="unsure", autouse=True)
def _unsure(command, models):
    """Q0 is decided, Q1 forced with five of seven, Q2 forced with four, and Q3 aborted."""
    del command
    said = {"Q0": "yyy", "Q1": "yyn", "Q2": "ynn", "Q3": "---"}
    acts = {"y": "yes", "n": "no", "-": stub.too_long}

    def act(request):
        return acts[said[asked(request)]["abc".index(request.body["model"])]]

    models.acts = dict.fromkeys("abc", act)
    models.panel(f"{YES_OR_NO}[rules]\nthreshold = 0.9\nmax_rounds = 1")
    write(q_csv=questions(4))


def test_the_least_sure_come_first_and_labels_come_back(command, models):
    assert "3 rows for a person" in command(*REVIEW, "--votes", "v.csv")[1]
    assert column("id", "r.csv") == ["003", "002", "001"]
    assert column("truth", "r.csv") == [""] * 3
    assert column("a.reason", "r.csv")[1] == "it fits"
    label("r.csv", " NO", "yes", "")
    labelled, requests = Path("r.csv").read_bytes(), len(models.requests)
    status, out, err = command(*REVIEW, "--truth", "r.csv")
    assert status == 0 and "2 reviewed" in out and len(models.requests) == requests
    assert column("status") == ["decided", "forced", "reviewed", "reviewed"]
    assert column("winner") == ["yes", "yes", "yes", "no"]
    assert column("review") == ["False", "True", "False", "False"]
    assert "r.csv was left as it was" in err and Path("r.csv").read_bytes() == labelled
    assert command("calibrate", "v.csv", "--truth", "r.csv", "--out", "w.json")[0] == 0


def test_a_review_file_without_labels_is_brought_up_to_date(command, models):
    command(*REVIEW)
    models.panel(f"{YES_OR_NO}[rules]\nmax_rounds = 1")
    command(*REVIEW)
    assert column("id", "r.csv") == ["003"]


def test_labels_typed_into_the_results_or_under_another_name_are_safe(command):
    command(*BATCH, "--sample", 2)
    label("out.csv", "yes", "")
    status, _, err = command(*BATCH)
    assert status == 2 and "it has labels" in err and column("truth") == ["yes", ""]
    write(r_csv="id,mine\n001,yes\n")
    status, _, err = command(*BATCH[:-1], "o.csv", "--review", "r.csv")
    assert status == 2 and "no review file" in err


def test_the_users_own_truth_column_is_kept_apart(command):
    write(q_csv="id,question,truth\n1,Q1,no\n")
    for _ in range(2):
        assert command(*REVIEW)[0] == 0
    assert (column("truth", "r.csv"), column("input.truth", "r.csv")) == ([""], ["no"])


def test_a_label_that_is_no_option_is_refused_and_a_stranger_named(command, models):
    write(t_csv="id,truth\n001,yse\n")
    status, _, err = command(*BATCH, "--truth", "t.csv")
    assert status == 2 and "row '001' is 'yse', not one of yes, no" in err
    assert not models.requests
    write(t_csv="id,truth\n001,NA\n77,no\n")
    out, err = command(*BATCH, "--truth", "t.csv")[1:]
    assert "such as '77'" in err and "reviewed" not in out


def test_a_numbered_rows_label_does_not_go_to_an_inserted_row(command):
    write(q_csv="question\nQ0\nQ1\n")
    command(*REVIEW)
    label("r.csv", "no")
    assert command(*BATCH, "--truth", "r.csv")[0] == 0
    write(q_csv="question\nQ0\nQ2\nQ1\n")
    status, _, err = command(*BATCH, "--truth", "r.csv")
    assert status == 2 and "line 3: this is not the row" in err


def test_labels_from_python():
    judged = batch("p.toml", "q.csv", truth={"003": "no"})
    assert (judged[3]["status"], judged[3]["winner"]) == ("reviewed", "no")


def test_a_label_does_not_outlive_an_edit_of_its_row(command):
    command(*REVIEW)
    label("r.csv", "no", "no", "no")
    write(q_csv="id,question\n001,Q0\n002,Q2\n003,Q3\n")
    err = command(*BATCH, "--truth", "r.csv", "--review", "again.csv")[2]
    assert column("status") == ["decided", "reviewed", "reviewed"]
    assert column("winner") == ["yes", "no", "no"]
    assert "edited" in err and "'001'" in err

    write(t_csv="id,truth\n001,no\n")
    err = command(*BATCH, "--truth", "r.csv", "--truth", "t.csv")[2]
    assert column("status") == ["reviewed"] * 3 and "edited" not in err


@pytest.mark.parametrize(
    "labelled, status",
    [
        ({"question": "An older template: 007", "code": "007"}, "reviewed"),
        ({"question": "Code\r\n007", "code": "7"}, "reviewed"),  # as Excel saves it
        ({"question": "Code\n008", "code": "008"}, "decided"),
        ({"code": "008"}, "decided"),
    ],
)
def test_only_an_edit_of_what_was_shown_drops_a_label(labelled, status):
    judged = batch(
        Coordinator([StaticAgent("a", 1, "yes")]),
        [{"id": "x", "code": "007"}],
        template="Code\n{{ code }}",
        options=["yes", "no"],
        truth=pandas.DataFrame([{"id": "x", "truth": "no"} | labelled]),
    )
    assert judged[0]["status"] == status


def test_calibrate_and_evaluate_leave_out_the_label_of_an_edited_row(command):
    command(*BATCH)
    label("out.csv", "yes", "no", "no", "")
    write(q_csv="id,question\n000,Q0\n001,Q2\n002,Q2\n")
    command(*BATCH[:-1], "again.csv", "--votes", "v.csv")
    scores = evaluate("v.csv", "out.csv")
    assert scores["items"] == 2 and "edited" in scores["notes"][0]
    assert calibrate("v.csv", "out.csv")["voters"]["a"]["answers"] == 2

    label("again.csv", "yes", "yes", "")
    scores = evaluate("v.csv", ["out.csv", "again.csv"])
    assert scores["items"] == 3 and "edited" not in str(scores["notes"])


@pytest.mark.parametrize(
    "labelled, is_used",
    [
        ({"question": "R ok?", "reply": ""}, False),
        ({"question": "R bad ok?"}, False),
        ({"question": "Older: -0.3", "reply": "-0.3"}, True),
        ({"question": "Older", "status": "x", "missing": "", "reply": -0.3}, True),
        ({"question": "", "reply": ""}, True),
    ],
)
def test_a_label_is_checked_against_as_much_text_as_its_table_shows(labelled, is_used):
    rows = [{"id": "x", "reply": -0.1 - 0.2}, {"id": "y", "reply": "so"}]
    truth = [{"id": "x", "truth": "no"} | labelled]
    if "reply" not in labelled:  # another row shows that the template is the same
        truth.append({"id": "y", "truth": "no", "question": "R so ok?"})
    judged = batch(
        Coordinator([StaticAgent("a", 1, "yes")]),
        [row | {"status": ""} for row in rows],
        template="R {{ reply }}{{ status }} ok?",
        options=["yes", "no"],
        truth=truth,
    )
    assert (judged[0]["status"] == "reviewed") == is_used
