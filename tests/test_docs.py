"""Every snippet and example runs, and prints what its comments say."""

import os
import re
import shlex
import shutil
from contextlib import contextmanager

import pytest

from actors.remote import wire
from tests.kit import ROOT, free_port, python, rows
from tests.stub import Stub, votes

LLM_JUDGES = ROOT / "examples" / "llm_judges.toml"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def snippets(language):
    """Return a test case for each page that has blocks in this language."""
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    found = {
        page.name: "".join(pattern.findall(page.read_text("utf-8"))) for page in PAGES
    }
    return [pytest.param(code, id=name) for name, code in found.items() if code]


def run_in(folder, *arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONUTF8": "1"}
    done = python("-Werror", *arguments, cwd=folder, env=environment, encoding="utf-8")
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@contextmanager
def local(folder):
    """Copy the examples, and give a function that points text at this test's servers."""
    with Stub(votes("accept")) as stub:

        def point(text):
            text = text.replace("http://127.0.0.1:11434/v1", stub.url)
            return text.replace("127.0.0.1:4222", f"127.0.0.1:{free_port()}")

        shutil.copytree(ROOT / "examples", folder / "examples")
        for path in (folder / "examples").rglob("*.toml"):
            path.write_text(point(path.read_text("utf-8")), "utf-8")
        yield point


def check_program(code, folder):
    """Run a page's Python, and look for what the comments on its prints promise."""
    if "RemoteAgent" in code:
        pytest.importorskip("nats")
    with local(folder) as point:
        printed = run_in(folder, "-c", point(code)).splitlines()
    assert printed
    assert set(re.findall(r"print\(.*\)  # (.*)", code)) <= set(printed)


@pytest.mark.parametrize("code", snippets("python"))
def test_python_snippets(code, tmp_path):
    check_program(code, tmp_path)


@pytest.mark.parametrize("code", snippets("sh"))
def test_shell_snippets(code, tmp_path):
    printed = ""
    with local(tmp_path):
        for program, *arguments in map(shlex.split, code.splitlines()):
            module = [] if program == "python" else ["-m", program]
            printed += run_in(tmp_path, *module, *arguments)
    assert printed
    if "truth_test.csv" in code:
        page = (ROOT / "docs" / "weights.md").read_text("utf-8")
        figures = re.findall(r"\d+\.\d%|\d,\d{3} calls", page)
        assert len(figures) == 5 and all(figure in printed for figure in figures)


@pytest.mark.parametrize(
    "text",
    [
        *(page for page in snippets("toml") if page.id == "commands.md"),
        pytest.param(LLM_JUDGES.read_text("utf-8"), id=LLM_JUDGES.name),
    ],
)
def test_panel_files(text, command, tmp_path):
    with local(tmp_path) as point:
        (tmp_path / "p.toml").write_text(point(text), "utf-8")
        assert "accept" in command("run", "p.toml")[1].splitlines()[-2]
        command("batch", "p.toml", "examples/questions.csv", "--out", "o.csv")
    assert len(rows(tmp_path / "o.csv")) == 3


@pytest.mark.parametrize("text", snippets("json"))
def test_json_messages(text):
    assert len({type(wire.decode(line)) for line in text.encode().splitlines()}) == 5


@pytest.mark.parametrize(
    "arguments, lines",
    [
        (
            ["run_demo.py"],
            [
                "[Round 1] Agent A voted Postgres (weight 0.3)",
                "[Round 2] Tallies: Postgres 0.5, MongoDB 0.5",
                "[Round 3] Agent A argues for Postgres: orders need transactions",
                "Postgres won by consensus in round 3",
            ],
        ),
        (["run_demo.py", "--ending", "quick"], ["won by consensus in round 1"]),
        (["run_demo.py", "--ending", "forced"], ["forced as the leader after round 3"]),
        (["examples/host_actors.py"], ["winner='bridge', status='decided', rounds=2"]),
        (["examples/mesa_village.py"], ["Year 1: ", "Year 5: "]),
        (
            ["examples/delegates.py"],
            ["finance sends the saver", "The board will expand"],
        ),
    ],
)
def test_examples(arguments, lines):
    printed = run_in(ROOT, *arguments)
    assert all(line in printed for line in lines)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    links = re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)", page.read_text("utf-8"))
    for name, anchor in links:
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
