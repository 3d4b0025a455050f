"""``run``, and the panel files that it reads."""

import io
import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from consensus import read_journal
from tests.kit import ROOT, judges, python, rows, running, write

COMMITTEE = ROOT / "examples" / "committee.toml"
STATIC = '[[agents]]\nid = "a"\nkind = "static"\nopinion = "yes"\n'
HUMAN = f'options = ["yes", "no"]\n{STATIC}[[agents]]\nid = "me"\nkind = "human"\nweight = 2\n'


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
        (STATIC + 'template = "{{ x }}"', "template: move it above the first line"),
        (STATIC + "count = 0", "count: should be greater than or equal to 1"),
        (STATIC + "count = 2\n" + STATIC.replace('"a"', '"a.2"'), "another agent has"),
        (STATIC + "price = { input = 1 }", "must have input and output"),
        (STATIC + "rpm = 0", "rpm must be more than 0"),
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


def test_a_weight_file_replaces_the_weights_in_run_and_batch(command):
    other = STATIC.replace('"a"', '"b"').replace("yes", "no")
    weights = {"format": 1, "weights": {"a": 1, "b": 2, "gone": 1}}
    write(p_toml=f"{STATIC}weight = 9\n{other}", w_json=json.dumps(weights))
    write(q_csv="question\n?")
    _, out, err = command("run", "p.toml", "--question", "?", "--weights", "w.json")
    assert "no won" in out and "not in the panel: gone" in err
    command("batch", "p.toml", "q.csv", "--out", "o.csv", "--weights", "w.json")
    assert rows("o.csv")[0]["winner"] == "no"


def test_a_changed_panel_is_counted_again_from_a_runs_journal(command):
    line = "run", "p.toml", "--question", "?", "--journal", "j"
    other = STATIC.replace('"a"', '"b"').replace("yes", "no")
    write(p_toml=STATIC)
    assert command(*line)[1].startswith("0 answers reused")
    write(p_toml=f"{STATIC}{other}weight = 2")
    out = command(*line)[1]
    assert out.startswith("1 answer reused") and "no won" in out
