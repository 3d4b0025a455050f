"""The example models reproduce known results, and the page on testing passes."""

import math
import re
from itertools import product
from runpy import run_path

import pytest

from consensus import sweep
from tests.kit import ROOT, python


def example(name):
    return run_path(str(ROOT / "examples" / f"{name}.py"))


def holds(measure, known):
    return measure["interval"][0] <= known <= measure["interval"][1]


def test_log_odds_weights_beat_equal_ones():
    equal, log_odds = sweep(example("log_odds")["PLAN"], jobs=1)
    assert holds(equal["accuracy"], 0.877) and holds(log_odds["accuracy"], 0.927)
    assert not holds(equal["accuracy"], 0.927)


def test_one_profile_in_eighteen_has_a_condorcet_cycle():
    (cell,) = sweep(example("condorcet_cycle")["PLAN"], jobs=1)
    assert holds(cell["cycle"], 1 / 18) and not holds(cell["cycle"], 1 / 14)


def test_learnt_weights_catch_up_with_the_best_agent():
    names = example("learnt_weights")
    chances = names["COMPETENCES"]
    majority = sum(
        math.prod(p if right else 1 - p for p, right in zip(chances, outcome))
        for outcome in product([0, 1], repeat=5)
        if sum(outcome) > 2
    )
    unlearnt, _, learnt = sweep(names["PLAN"], jobs=1)
    assert holds(unlearnt["accuracy"], majority)
    assert holds(learnt["accuracy"], max(chances))


def test_open_minds_on_a_dense_network_agree(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    grid = {"epsilon": [0.1, 1.0], "reach": [1, 5]}
    cells = sweep(
        {"model": "opinion_network:model", "repeats": 20, "grid": grid}, jobs=1
    )
    closed, closed_dense, sparse, dense = (cell["agreed"]["mean"] for cell in cells)
    assert closed == closed_dense == 0 < sparse < dense == 1


def test_a_late_voter_misses_a_deadline_in_simpys_time(capsys):
    example("simpy_deadline")
    assert capsys.readouterr().out == "Hour 24: bridge wins. Too late: ['isle']\n"


def test_a_copy_of_a_mesa_model_votes_by_its_own_weights(capsys):
    names = example("mesa_village")
    what_if, ours = capsys.readouterr().out.splitlines()[-2:]
    assert "barley" in what_if and "barley" not in ours
    assert max(names["village"].council.weights.values()) < 100


@pytest.mark.parametrize("mistake, status", [("", 0), ("call.round == 7", 1)])
def test_the_page_on_testing_passes_and_can_fail(tmp_path, mistake, status):
    page = (ROOT / "docs" / "testing.md").read_text("utf-8")
    code = "".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL))
    if mistake:
        code = code.replace('"budget" in call.data', mistake)
    (tmp_path / "test_page.py").write_text(code, "utf-8")
    done = python("-m", "pytest", "-q", "-p", "no:cacheprovider", tmp_path)
    assert done.returncode == status and " passed" in done.stdout
