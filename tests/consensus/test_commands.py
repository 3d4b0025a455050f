"""``run`` and ``batch``, and the panel files that they read."""

import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from consensus import read_journal
from tests.kit import ROOT, eventually, judges, python, rows, running, write
from tests.stub import Stub, fails, stalls, votes

COMMITTEE = ROOT / "examples" / "committee.toml"
STATIC = '[[agents]]\nid = "a"\nkind = "static"\nopinion = "yes"\n'
HUMAN = f'options = ["yes", "no"]\n{STATIC}[[agents]]\nid = "me"\nkind = "human"\nweight = 2\n'
BATCH = ("batch", "p.toml", "q.csv", "--out", "out.csv")


def questions(count):
    return "id,question\n" + "".join(f"{n:03},Q{n}\n" for n in range(count))


def test_run_shows_rounds_and_writes_a_report(command):
    status, out, _ = command("run", COMMITTEE, "--report", "r.html")
    assert status == 0 and "Round 3: argumentation" in out and "threshold 50%" in out
    page = Path("r.html").read_text("utf-8")
    assert "moved from <bdi>SQLite" in page and "Orders need transactions." in page
    assert "won by consensus in round 3" in page and "http://" not in page


def test_json_prints_only_the_result_and_an_abort_exits_1(command):
    agent = '[[agents]]\nid = "a"\nkind = "python"\ncallable = "noisy:voter"\n'
    write(p_toml=agent, noisy_py="def voter(question):\n    print(question)\n")
    status, out, _ = command("run", "p.toml", "--json", "--question", "Well?")
    assert (status, json.loads(out)["reason"]) == (1, "no_quorum")


def test_text_stays_text_in_the_terminal_and_the_page(command):
    odd = json.dumps("<script>[red]{{1}}\x1b[2J")
    keys = "".join(f"{key} = {odd}\n" for key in ("id", "opinion", "reason"))
    write(p_toml=f'question = {odd}\n[[agents]]\nkind = "static"\n{keys}')
    _, out, _ = command("run", "p.toml", "--report", "r.html")
    assert "\x1b" not in out and out.count(r"<script>[red]{{1}}\x1b[2J") == 6
    page = Path("r.html").read_text("utf-8")
    assert "<script>" not in page and "&lt;script&gt;[red]{{1}}" in page


@pytest.mark.parametrize(
    "text, message",
    [
        (STATIC + "wieght = 2", "agent 'a': wieght: unknown key; did you mean weight?"),
        (
            STATIC + 'weight = "2"',
            "weight: should be a valid integer or a valid number",
        ),
        (STATIC + "weight = -2", "agent 'a': weight must not be negative"),
        (STATIC + "timeout = 0", "timeout of agent 'a' must be more than 0"),
        (STATIC.replace("static", "statik"), "kind: did you mean static?"),
        (STATIC.replace('opinion = "yes"', ""), "opinion: missing; add it"),
        (STATIC * 2, "id: another agent has it"),
        (STATIC + "threshold = 0.6", "threshold: put it under a [rules] line"),
        ("threshold = 0.6\n" + STATIC, "threshold: put it under a [rules] line"),
        ('options = ["Yes", "No"]\n' + STATIC, "opinion: 'yes' is not an option"),
        (
            "[rules]\nthreshold = 66\n" + STATIC,
            "rules: threshold must be between 0 and 1",
        ),
        ('[rules]\naggregator = "mean"\n' + STATIC, "rules: aggregator: unknown"),
        ('[rules]\ncollect = "x"\n' + STATIC, "collect: should be 'all', 'fastest'"),
        ("", "agents: missing"),
        ("[[agents]", "not valid TOML"),
        (judges("127.0.0.1:1"), "base_url must start with http"),
        (judges("http://127.0.0.1:1", api_key='"sk-x"'), "did you mean api_key_env?"),
        ('[[agents]]\nid = "a"\nkind = "python"\ncallable = "no:pe"', "cannot load it"),
    ],
)
def test_a_mistake_in_a_panel_file_gets_one_line(command, text, message):
    write(p_toml=text)
    status, out, err = command("run", "p.toml", "--question", "?")
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert err.startswith("error: p.toml: ") and message in err


def test_a_panel_file_from_windows_with_a_fraction(command):
    text = f'\ufeff[rules]\nthreshold = "2/3"\ninclusive = true\n{STATIC}weight = 2\n'
    write(
        p_toml=(text + STATIC.replace('"a"', '"b"').replace("yes", "no")).replace(
            "\n", "\r\n"
        )
    )
    assert json.loads(command("run", "p.toml", "--json", "--question", "?")[1])[
        "consensus"
    ]


@pytest.mark.parametrize(
    "typed, entry",
    [
        ("perhaps\nNO -- too risky\n", {"vote": "no", "reason": "too risky"}),
        ("\n\n\n", {"cause": "abstained"}),
        ("", {"cause": "error"}),
    ],
)
def test_a_person_votes(command, monkeypatch, typed, entry):
    write(p_toml=HUMAN)
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    first = json.loads(command("run", "p.toml", "--json")[1])["history"][0]
    assert entry.items() <= (first["votes"] + first["missing"])[1].items()


def test_a_person_sees_no_other_vote_before_casting_one(command, monkeypatch, capsys):
    seen = []
    write(p_toml=HUMAN)
    monkeypatch.setattr(
        "builtins.input", lambda: seen.append(capsys.readouterr().out) or "no"
    )
    assert "a (1) voted yes" in command("run", "p.toml")[1]
    assert "Round 1" in seen[0] and "voted" not in seen[0]


def test_other_votes_survive_while_the_person_is_away(tmp_path):
    (tmp_path / "p.toml").write_text(HUMAN)
    arguments = [
        "-m",
        "consensus",
        "run",
        tmp_path / "p.toml",
        "--journal",
        tmp_path / "j",
    ]
    pipes = {
        "stdin": subprocess.PIPE,
        "stderr": subprocess.PIPE,
        "stdout": subprocess.DEVNULL,
    }
    with running(sys.executable, *arguments, **pipes) as away:
        while b"Options" not in away.stderr.readline():
            assert away.poll() is None
        away.send_signal(signal.SIGINT)
        assert away.wait(20) == 130
    assert python(*arguments, input="no\n").returncode == 0
    (vote,) = read_journal(tmp_path / "j")
    assert [ballot["vote"] for ballot in vote["ballots"]] == ["yes", "no"]


def test_a_batch_keeps_order_and_repeats_no_call(command):
    with Stub(votes("yes", after=0.1), votes("yes")) as stub:
        write(
            p_toml=judges(stub.url) + '[rules]\ncollect = "cheapest"',
            q_csv=questions(20),
        )
        status, out, _ = command(*BATCH, "--votes", "v.csv")
        first = rows("out.csv")
        assert "0 calls made, 60 saved" in command(*BATCH)[1]
    assert status == 0 and "20 decided" in out and "40 calls made, 20 saved" in out
    assert "440 tokens" in out and len(stub.requests) == len(rows("v.csv")) == 40
    assert [row["id"] for row in first] == [f"{n:03}" for n in range(20)]
    assert rows("out.csv") == first


def test_a_batch_in_json_lines_with_its_own_options(command):
    lines = [
        '{"id": 7, "question": "?", "options": ["yes", 1]}',
        '{"id": "b", "question": "=1"}',
    ]
    write(p_toml=STATIC, q_jsonl="\n".join(lines))
    assert command("batch", "p.toml", "q.jsonl", "--out", "o.jsonl")[0] == 0
    results = list(map(json.loads, Path("o.jsonl").read_text("utf-8").splitlines()))
    assert [(r["id"], r["question"], r["tallies"]) for r in results] == [
        ("7", "?", {"yes": 1}),
        ("b", "=1", {"yes": 1}),
    ]


def test_one_wrong_key_stops_a_batch_early_and_it_goes_on_once_mended(command):
    def late_refusal(request):
        """Come last, so that this failure would be what closes the round."""
        eventually(lambda: len(good.requests) == 16)
        fails(401, "wrong key")(request)

    with Stub(votes("yes")) as good, Stub(late_refusal) as bad:
        last = judges(bad.url, "c").split("\n", 2)[2]
        write(
            p_toml=judges(good.url, "ab") + last, q_csv=questions(100), out_csv="kept"
        )
        status, _, err = command(*BATCH)
        assert status == 1 and "agent 'c'" in err and "401: wrong key" in err
        assert len(bad.requests) < 30 and Path("out.csv").read_text("utf-8") == "kept"
        bad.script = [votes("yes")]
        assert command(*BATCH)[0] == 0
    answers = [b for vote in read_journal("out.csv.journal") for b in vote["ballots"]]
    assert sum(ballot["agent_id"] == "a" for ballot in answers) == 100
    assert {row["support"] for row in rows("out.csv")} == {"1.0"}


def test_a_batch_names_a_failing_agent_and_unseen_columns(command):
    agent = '[[agents]]\nid = "b"\nkind = "python"\ncallable = "builtins:int"\n'
    write(p_toml=f"{STATIC}weight = 2\n{agent}", q_csv="question,reply\nQ,R\nQ,R")
    status, out, err = command(*BATCH)
    assert status == 0 and "Agent b failed 2 times" in out and "columns: reply" in err


def test_a_batch_whose_every_vote_fails_stops_early(command):
    agent = '[[agents]]\nid = "a"\nkind = "python"\ncallable = "builtins:int"\n'
    write(p_toml=agent, q_csv=questions(500))
    status, _, err = command(*BATCH)
    assert status == 1 and "in a row failed" in err and "ValueError" in err


@pytest.mark.parametrize("stop, status", [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_batch_goes_on(command, tmp_path, stop, status):
    with Stub(*[votes("yes")] * 30, stalls) as stub:
        write(p_toml=judges(stub.url), q_csv=questions(20))
        line = [sys.executable, "-m", "consensus", *BATCH, "--concurrency", 1]
        with running(*line, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
            eventually(lambda: len(stub.requests) == 33)
            process.send_signal(stop)
            assert process.wait(20) == status
        stub.script = [votes("yes")]
        assert "30 calls made" in command(*BATCH)[1]
    assert len(rows("out.csv")) == 20


@pytest.mark.parametrize(
    "table, more, message",
    [
        (questions(9) + "001,again", [], "line 11: the id '001' is used twice"),
        (questions(9) + "x,", [], "line 11: the question is empty"),
        ('id,question,options\n1,Q,"yes, no"', [], "separate the options with |"),
        (questions(0), [], "no questions"),
        (questions(1), ["--votes", "./q.csv"], "would overwrite q.csv"),
        (questions(1), ["--journal", "out.csv"], "would overwrite out.csv"),
        (questions(1), ["--votes", "no/v.csv"], "folder does not exist"),
    ],
)
def test_bad_input_is_refused_before_any_call(command, table, more, message):
    write(p_toml=STATIC, q_csv=table)
    status, _, err = command(*BATCH, *more)
    assert status == 2 and message in err
    assert sorted(path.name for path in Path().iterdir()) == ["p.toml", "q.csv"]


def test_a_changed_panel_does_not_get_the_old_results(command):
    write(p_toml=STATIC, q_csv=questions(2))
    command(*BATCH)
    write(p_toml=STATIC.replace("yes", "no"))
    assert command(*BATCH)[0] == 0
    assert [row["winner"] for row in rows("out.csv")] == ["no", "no"]
