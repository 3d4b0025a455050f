"""Calibrating and scoring judges who give numbers."""

import json
import math
import random
from pathlib import Path

import pytest

from consensus import calibrate, evaluate
from tests.kit import ROOT
from tests.recordings import asked, independent, live

HARSH = [
    ROOT / "tests" / "cases" / "tables" / f"harsh_{n}.csv" for n in ("votes", "truth")
]


def rate(items, seed=0):
    """A harsh judge, one on a scale ten times as wide, and a noisy one."""
    rng, votes = random.Random(seed), []
    truth = {f"{seed}-{n}": rng.uniform(1, 10) for n in range(items)}
    for item, right in truth.items():
        votes.append((item, "harsh", rng.gauss(right - 3, 0.5)))
        votes.append((item, "wide", rng.gauss(right * 10, 5)))
        votes.append((item, "noisy", rng.gauss(right, 2)))
    return votes, truth


def error(fitted, votes_and_truth=None):
    return evaluate(*(votes_and_truth or rate(300, seed=1)), fitted)["panel"]["rmse"]


def test_the_judge_that_is_always_two_below_is_the_one_to_keep(command):
    out = command(
        "calibrate", HARSH[0], "--truth", HARSH[1], "--numeric", "--out", "w.json"
    )[1]
    assert "One voter is enough: ask perfect_but_harsh." in out
    scoring = "evaluate", HARSH[0], "--truth", HARSH[1], "--weights", "w.json"
    scores = json.loads(command(*scoring, "--json", "--report", "r.html")[1])
    assert scores["panel"]["rmse"] < 0.01 and scores["panel"]["spearman"] > 0.999
    assert scores["constant"]["spearman"] is None
    assert scores["constant"]["rmse"] < scores["best_voter"]["rmse"]
    assert "The panel beats a constant" in Path("r.html").read_text("utf-8")
    assert "A constant" in command(*scoring)[1]


def test_offsets_and_scales_are_allowed_for_live_as_in_evaluate():
    fitted = calibrate(*rate(200), numeric=True)
    votes, truth = rate(100, seed=1)
    results = live(votes, truth, calibration=fitted)
    misses = [
        result["winner"] - right for result, right in zip(results, truth.values())
    ]
    assert math.hypot(*misses) / 10 == pytest.approx(error(fitted, (votes, truth)))
    assert error(fitted) < 0.4
    assert fitted["cross_validated"]["rmse"]["panel"] == pytest.approx(0.35, abs=0.05)


@pytest.mark.parametrize("wild", [-25, 85, 1e9])
def test_one_wild_answer_spoils_neither_the_fit_nor_its_own_item(wild):
    votes, truth = rate(60)
    clean = error(calibrate(votes, truth, numeric=True))
    votes[0] = (*votes[0][:2], wild)
    fitted = calibrate(votes, truth, numeric=True)
    assert error(fitted) < clean * 1.05
    (result,) = live(votes, ["0-0"], calibration=fitted)
    assert result["winner"] == pytest.approx(truth["0-0"], abs=1.5)


def test_one_wild_truth_does_not_spoil_the_fit():
    votes, truth = rate(60)
    assert error(calibrate(votes, truth | {"0-0": 1e6}, numeric=True)) < 0.45


def test_a_missing_judge_does_not_shift_the_rest():
    fitted = calibrate(*rate(200), numeric=True)
    votes, truth = rate(300, seed=1)
    votes = [(i, voter, None if voter == "wide" else x) for i, voter, x in votes]
    assert error(fitted, (votes, truth)) < 0.55


def test_a_budget_drops_judges():
    costs = {"harsh": 10, "wide": 1, "noisy": 1}
    votes, truth = rate(200)
    fitted = calibrate(votes, truth, numeric=True, costs=costs, budget=2)
    assert asked(live(votes, ["0-0"], calibration=fitted)[0]) == {"wide", "noisy"}
    assert error(fitted) < 0.55


@pytest.mark.parametrize("with_truth", [True, False])
def test_weights_follow_precision(with_truth):
    rng = random.Random(0)
    truth = {item: rng.uniform(0, 100) for item in range(500)}
    noises = {"a": 1, "b": 2, "c": 2, "d": 8}
    votes = [
        (i, v, rng.gauss(x, sd)) for i, x in truth.items() for v, sd in noises.items()
    ]
    fitted = calibrate(votes, truth if with_truth else None, numeric=True)
    weights = fitted["weights"]
    assert weights["a"] > 1.5 * weights["b"] > 6 * weights["d"]
    assert error(fitted, (votes, truth)) < 0.9


def test_a_panel_that_loses_to_a_constant_is_told_so():
    scores = evaluate(*rate(50), numeric=True)
    assert scores["panel"]["rmse"] == pytest.approx(scores["equal_weights"]["rmse"])
    assert "no better than one constant" in scores["notes"][-1]


def test_ratings_and_labels_refuse_each_others_weights():
    votes, truth = independent(30, labels="AB", harsh=0.9, wide=0.9, noisy=0.9)
    for_ratings, for_labels = calibrate(*rate(30), numeric=True), calibrate(
        votes, truth
    )
    with pytest.raises(ValueError, match="weights are for ratings, but .*not a number"):
        evaluate(votes, truth, for_ratings)
    with pytest.raises(ValueError, match="weights are for ratings"):
        live(votes, truth, calibration=for_ratings, aggregator="weighted")
    with pytest.raises(ValueError, match="weights are for labels"):
        evaluate(*rate(30), for_labels, numeric=True)
    with pytest.raises(ValueError, match="the panel has number ballots"):
        live(*rate(30), calibration=for_labels, aggregator="average")
    with pytest.raises(ValueError, match="ratings have none"):
        calibrate(*rate(30), numeric=True, target=0.9)


def test_a_crowd_with_few_truths_a_judge_learns_its_offsets_from_agreement():
    rng = random.Random(0)
    offsets = [rng.gauss(-2, 1.5) for _ in range(60)]
    truth = {item: rng.uniform(1, 10) for item in range(600)}
    votes = [
        (item, judge, rng.gauss(right + offsets[judge], 0.5))
        for item, right in truth.items()
        for judge in rng.sample(range(60), 4)
    ]
    fitted = calibrate(votes, {item: truth[item] for item in range(20)}, numeric=True)
    assert error(fitted, (votes, truth)) < 0.35
