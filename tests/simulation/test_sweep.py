"""Sweeps of a user's own model."""

import json
import random
import statistics
import threading
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from consensus import BordaAggregator, StaticAgent, simulate, sweep
from tests.kit import ROOT, python, rows

LOCK = threading.Lock()


def noise(seed, centre=0):
    draw = random.Random(seed).gauss(0, 1)
    return {"value": centre + draw, "positive": draw > 0}


def test_each_measure_has_the_textbook_mean_and_interval(tmp_path):
    plan = {"model": noise, "repeats": 12, "seed": 2024, "grid": {"centre": [0, 1e9]}}
    cells = sweep(plan, tmp_path / "runs.csv")
    table = pd.read_csv(tmp_path / "runs.csv")
    assert list(table) == ["run", "seed", "centre", "value", "positive"]
    for cell, (centre, runs) in zip(cells, table.groupby("centre"), strict=True):
        assert (cell["parameters"], cell["runs"]) == ({"centre": centre}, 12)
        student = stats.ttest_1samp(runs.value, 0).confidence_interval()
        wilson = stats.binomtest(runs.positive.sum(), 12).proportion_ci(method="wilson")
        assert cell["value"]["mean"] == pytest.approx(runs.value.mean(), abs=1e-5)
        assert cell["value"]["interval"] == pytest.approx(list(student), abs=1e-5)
        assert cell["positive"]["interval"] == pytest.approx(list(wilson))
    assert json.loads(json.dumps(cells)) == cells


def test_cells_share_their_seeds_and_numpy_takes_them():
    def model(seed, rule):
        seeds.setdefault(rule, []).append(seed)
        return {"draw": np.random.RandomState(seed).rand()}  # pylint: disable=no-member

    seeds, plan = {}, {"model": model, "repeats": 5, "grid": {"rule": ["a", "b"]}}
    left, right = sweep(plan | {"seed": 2024}, jobs=1)
    assert seeds["a"] == seeds["b"] and left["draw"] == right["draw"]
    sweep(plan | {"seed": 2025}, jobs=1)
    assert len(set(seeds["a"])) == 10


def test_a_model_may_return_a_run_and_take_any_objects(tmp_path):
    def model(seed, aggregator, truth):
        agents = [StaticAgent("a", 1, "A")]
        return simulate(agents, ["A", "B"], seed, aggregator=aggregator, truth=truth)

    grid = {"aggregator": BordaAggregator(), "truth": ["A", "B", None]}
    plan = {"model": model, "repeats": 2, "grid": grid}
    right, wrong, unknown = sweep(plan, tmp_path / "runs.csv")
    assert (right["accuracy"]["mean"], wrong["accuracy"]["mean"]) == (1, 0)
    assert "accuracy" not in unknown and unknown["rounds"]["interval"] == [1, 1]
    assert rows(tmp_path / "runs.csv")[0]["aggregator"] == "BordaAggregator"


def test_numpys_values_and_blanks_are_understood():
    def model(seed, x):
        half = seed if seed % 2 else float("nan")
        return {"half": half, "never": None, "flag": np.bool_(x), "n": np.int8(3)}

    low, high = sweep(
        {"model": model, "repeats": 6, "grid": {"x": np.linspace(0, 1, 2)}}
    )
    assert (low["flag"]["mean"], high["flag"]["mean"]) == (0, 1)
    assert (low["half"]["mean"], low["n"]["interval"]) == (3, [3, 3])
    assert low["never"] == {"mean": None, "interval": None}


@pytest.mark.parametrize(
    "name", ["runs.csv", "runs.jsonl", "runs.parquet", "runs.xlsx"]
)
def test_an_error_names_its_run_and_seed_and_earlier_rows_are_kept(tmp_path, name):
    def model(seed, size):
        return {"inverse": 1 / (size - seed % 10)}

    plan = {"model": model, "repeats": 5, "seed": 1, "grid": {"size": [9, 3]}}
    message = (
        r"run 8 \(seed 100000003, size = 3\): ZeroDivisionError.*test_sweep.py, line"
    )
    with pytest.raises(ValueError, match=message):
        sweep(plan, tmp_path / name, jobs=1)
    read = {
        "csv": pd.read_csv,
        "jsonl": lambda path: pd.read_json(path, lines=True),
        "parquet": pd.read_parquet,
        "xlsx": pd.read_excel,
    }[name.partition(".")[2]]
    assert list(read(tmp_path / name)["run"]) == list(range(8))
    with pytest.raises(ValueError, match="run 0 "):
        sweep(plan | {"grid": {"size": 0}}, tmp_path / name)
    assert len(read(tmp_path / name)) == 8


def test_rows_and_errors_are_the_same_on_any_workers(tmp_path):
    def locked(seed):
        with LOCK:
            return {"seed is odd": seed % 2}

    plan = {"model": lambda seed: noise(seed, 5), "repeats": 1000}
    alone = sweep(plan, tmp_path / "1.csv", jobs=1)
    assert alone[0]["value"]["mean"] == pytest.approx(
        statistics.fmean(noise(seed, 5)["value"] for seed in range(1000))
    )
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert sweep(plan, tmp_path / "2.csv", executor=pool) == alone
        with pytest.raises(ValueError, match=r"run 7 \(seed 7\): ZeroDivisionError"):
            sweep({"model": lambda seed: {"x": 1 / (7 - seed)}}, executor=pool)
        with pytest.raises(ValueError, match="cannot be sent to workers.*jobs=1"):
            sweep({"model": locked}, executor=pool)
    assert rows(tmp_path / "1.csv") == rows(tmp_path / "2.csv")


def test_a_model_in_a_script_needs_no_main_guard(tmp_path):
    (tmp_path / "script.py").write_text(
        f"import sys; sys.path.append({str(ROOT)!r})\n"
        "from consensus import RuleAgent, simulate, sweep\n"
        "class Mine(RuleAgent):\n"
        "    def choose(self, call): return 'A'\n"
        "def model(seed): return simulate([Mine('a', 1)], ['A'], seed, truth='A')\n"
        "print(sweep({'model': model}, jobs=2)[0]['accuracy']['mean'])\n"
    )
    done = python(tmp_path / "script.py", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ("1.0\n", "")


@pytest.mark.parametrize(
    "model, grid, message",
    [
        (noise, {"center": 1}, "center: the model has no such parameter; did you mean"),
        (noise, {"seed": [1, 2]}, r"seed: put it above the \[grid\] line"),
        (lambda seed, size: {}, {}, "missing a required argument: 'size'"),
        (lambda seed: 0.5, {}, r"\(seed 0\): a model must return a Run or a dict"),
        (lambda seed: {"winner": "A"}, {}, "'winner' must be a finite number"),
        (lambda seed: {"runs": 1}, {}, "'runs' cannot name a measure"),
        (lambda seed, x: {"x": -x}, {"x": 1}, "'x' would name two columns"),
        (lambda seed: {f"m{seed}": 1}, {}, "run 1 .* measures differ"),
        ("noise", {}, 'model: write it as "module:name"'),
        ("tests.kit:nothing", {}, "model: cannot load it: AttributeError"),
        (3, {}, "model: should be callable"),
    ],
)
def test_a_mistake_in_a_model_is_named(model, grid, message):
    with pytest.raises(ValueError, match=message):
        sweep({"model": model, "grid": grid}, jobs=1)


def test_a_run_cannot_change_the_parameters_of_the_next():
    def model(_, weights, learner):
        weights[0] += 1
        learner.weight += 1
        return {"sum": weights[0] + learner.weight}

    grid = {"weights": [[0]], "learner": StaticAgent("a", 1, "A")}
    (cell,) = sweep({"model": model, "repeats": 5, "grid": grid}, jobs=1)
    assert cell["sum"]["mean"] == 3 and cell["parameters"]["weights"] == [0]


def test_a_parameter_that_cannot_be_copied_is_shared():
    plan = {"model": lambda _, lock: {"same": lock is LOCK}, "grid": {"lock": LOCK}}
    assert sweep(plan, jobs=1)[0]["same"]["mean"] == 1


def test_values_of_one_name_are_told_apart(tmp_path):
    grid = {"rule": [lambda: 1, int, lambda: 2]}
    plan = {"model": lambda _, rule: {"x": rule()}, "repeats": 1, "grid": grid}
    sweep(plan, tmp_path / "runs.csv", jobs=1)
    names = list(pd.read_csv(tmp_path / "runs.csv").rule)
    assert names == ["<lambda> 1", "int", "<lambda> 2"]


@pytest.mark.parametrize(
    "answer, options, settings, accuracy",
    [
        ("Lisbon.", None, {}, 1),
        ("Porto", None, {}, 0),
        (None, None, {}, 0),
        ("Lisbon.", None, {"normalize": "exact"}, 0),
        ("Lisbon.", ["Lisbon.", "lisbon"], {}, 0),
    ],
)
def test_a_winner_is_compared_with_the_truth_as_answers_are(
    answer, options, settings, accuracy
):
    def model(_):
        agents = [StaticAgent("a", 1, answer)]
        return simulate(agents, options, truth="lisbon", **settings)

    assert sweep({"model": model, "repeats": 1})[0]["accuracy"]["mean"] == accuracy


def test_a_bad_argument_is_traced_to_the_models_own_line():
    def model(seed):
        return simulate([StaticAgent("a", 1, "A")], seed=seed, threshold="5/6")

    with pytest.raises(ValueError, match=r"must be a number.*\(test_sweep.py, line"):
        sweep({"model": model}, jobs=1)
