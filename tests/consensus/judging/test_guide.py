"""The pairwise example, and the guide that goes through it."""

import re
import shlex
import shutil
from pathlib import Path

from tests.actors import test_real_server
from tests.consensus.judging.models import column, label
from tests.kit import ROOT, rows

EXAMPLE = ROOT / "examples" / "pairwise"
GUIDE = (ROOT / "docs" / "guide-judge.md").read_text("utf-8")
RIGHT = list("ABBAABABABAA")
_url = test_real_server._url  # pylint: disable=protected-access


def set_out(url, more=""):
    panel = (EXAMPLE / "panel.toml").read_text("utf-8")
    panel = panel.replace('"http://127.0.0.1:11434/v1"', f'"{url}"\n{more}')
    Path("panel.toml").write_text(panel, "utf-8")
    shutil.copy(EXAMPLE / "pairs.csv", ".")


def expert(request):
    """Choose the right response, wherever it stands."""
    for row, right in zip(rows(EXAMPLE / "pairs.csv"), RIGHT):
        if row["prompt"] in request.prompt:
            best = row["first" if right == "A" else "second"]
            return "A" if f"Response A:\n{best}\n" in request.prompt else "B"
    raise AssertionError("the prompt is none of the example's")


def test_the_guide_from_first_command_to_last(command, models):
    set_out(models.url)
    models.acts = {"llama3.2": expert, "qwen2.5": expert, "gemma3": "A"}
    lines = re.findall(r"^\$ consensus (.*)", GUIDE, re.MULTILINE)
    dry, sample, calibrate, dry_again, full, reviewed, *again = map(shlex.split, lines)

    def step(arguments):
        status, out, err = command(*arguments)
        assert (status, err) == (0, "")
        return out

    assert re.search(r"```text\n(.*?)```", GUIDE, re.DOTALL)[1] in step(dry)
    assert "100.0% (12 of 12)" in step(sample) and len(models.requests) == 72
    label("sample.csv", *RIGHT[:8], *[""] * 4)
    assert "Wrote weights.json" in step(calibrate)
    assert "expect 0 calls" in step(dry_again)
    step(full)
    assert column("winner", "verdicts.csv") == RIGHT
    assert min(map(float, column("confidence", "verdicts.csv")[8:])) > 0.5
    assert column("topic", "verdicts.csv") == column("topic", "pairs.csv")
    assert sorted(column("id", "review.csv")) == column("id", "pairs.csv")[8:]
    answers = dict(zip(column("id", "pairs.csv"), RIGHT))
    label("review.csv", *map(answers.get, column("id", "review.csv")))
    assert "12 reviewed" in step(reviewed) and len(models.requests) == 72
    record, calibrate_again = again
    assert "0 calls made" in step(record)
    assert "Wrote weights2.json" in step(calibrate_again)


def test_the_guide_shows_the_examples_own_panel():
    example = re.sub(r" *#.*", "", (EXAMPLE / "panel.toml").read_text("utf-8"))
    shown = re.search(r"```toml\n(.*?)```", GUIDE, re.DOTALL)[1]
    assert " ".join(example.split()).startswith(" ".join(shown.split()))


def test_the_example_on_a_real_server(command, url):
    """Its small model votes at chance, so this tests only the plumbing."""
    set_out(url, "params = { temperature = 0, max_tokens = 600 }\ntimeout = 600")
    line = "batch", "panel.toml", "pairs.csv", "--out", "o.csv", "--sample", 2
    command(*line, "--max-cost", 1)
    judged = rows("o.csv")
    assert len(judged) == 2
    for row in judged:
        assert row["status"] in ("decided", "aborted") and float(row["cost"]) > 0
        assert row["llama.vote"] in ("A", "B") or row["llama.reason"]
    assert "12 answers reused" in command(*line)[1] and rows("o.csv") == judged
