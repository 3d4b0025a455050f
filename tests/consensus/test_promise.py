"""Confidence, the promise of a target, and the intervals round a score."""

import math
from itertools import islice

import pytest

from consensus import calibrate, evaluate
from consensus.learning.labels.scores import paired_interval
from tests.kit import write
from tests.recordings import generate, independent, live


@pytest.mark.parametrize("labels", ["ABCD", range(1000)])
def test_confidence_is_the_chance_of_being_right(labels):
    fitted = calibrate(*generate(800, labels=labels))
    scores = evaluate(*generate(1500, seed=1, labels=labels), fitted)
    assert scores["panel"]["calibration_error"] < 0.04
    bands = scores["by_confidence"]
    assert bands[0]["accuracy"] + 0.3 < bands[-1]["accuracy"]


def test_confidence_counts_only_the_voters_that_were_heard():
    fitted = calibrate(*independent(1000, labels="AB", a=0.5, b=0.5, c=0.5))
    votes = [(1, "a", "A"), (1, "b", "A"), (1, "c", "A")]
    votes += [(2, "a", "A"), (2, "b", None), (2, "c", None)]
    agreed, alone = live(votes, [1, 2], ["A", "B"], calibration=fitted)
    assert agreed["confidence"] > 0.87
    assert alone["confidence"] == pytest.approx(0.75, abs=0.07)


def test_accepted_results_keep_the_promise():
    fitted = calibrate(*generate(800), target=0.95)
    panel = evaluate(*generate(2000, seed=1), fitted)["panel"]
    assert panel["accuracy"] < 0.94 and panel["accepted_accuracy"] >= 0.95
    assert panel["coverage"] == pytest.approx(fitted["promise"]["coverage"], abs=0.05)
    assert panel["coverage"] > 0.5


def test_too_few_labels_accept_nothing_and_say_what_would_do(command):
    votes, truth = independent(400, a=0.99, b=0.99, c=0.99)
    few = dict(islice(truth.items(), 40))
    fitted = calibrate(votes, few, target=0.98)
    panel, promise = evaluate(votes, truth, fitted)["panel"], fitted["promise"]
    assert (panel["coverage"], panel["accepted_accuracy"]) == (0, None)
    assert calibrate(votes, few, target=promise["highest_target"])["promise"][
        "coverage"
    ]
    enough = dict(islice(truth.items(), 40 + promise["labels_lacking"]))
    assert calibrate(votes, enough, target=0.98)["promise"]["coverage"]
    write(v_csv="item,a\n1,x\n")
    out = command("calibrate", "v.csv", "--target", 0.95, "--out", "w.json")[1]
    assert "every result is marked for review. 95% would take about 59 more" in out


def test_no_number_of_labels_is_promised_to_mend_poor_voters():
    promise = calibrate(*independent(300, a=0.6), target=0.95)["promise"]
    assert promise["labels_lacking"] is None and 0.4 < promise["highest_target"] < 0.6


def test_reviewed_rows_fit_the_weights_but_never_the_cut_off(command):
    votes, truth = independent(300, a=0.99, b=0.3)
    labelled = list(truth.items())
    write(
        v_csv="\n".join(["item,voter,vote", *map(",".join, votes)]),
        t_csv="\n".join(["item,truth", *map(",".join, labelled[:10])]),
        r_csv="\n".join(
            ["id,status,review,truth"]
            + [f"{i},decided,true,{t}" for i, t in labelled[10:]]
        ),
    )
    fitted = calibrate("v.csv", ["t.csv", "r.csv"], target=0.9)
    assert fitted["weights"] == calibrate(votes, truth)["weights"]
    assert (fitted["promise"]["coverage"], fitted["cross_validated"]["items"]) == (
        0,
        10,
    )
    out = command("evaluate", "v.csv", "--truth", "t.csv", "--truth", "r.csv")[1]
    assert out.startswith("10 items") and "are left out: 290." in out


@pytest.mark.parametrize("target", [0, 1, 95, math.nan])
def test_a_target_is_a_share(target):
    with pytest.raises(ValueError, match="target must be"):
        calibrate(*independent(5), target=target)


@pytest.mark.parametrize("win, lose", [(0.05, 0), (0.1, 0.02), (0.3, 0.1), (0.2, 0.2)])
def test_the_paired_interval_covers_at_twenty_items(win, lose):
    covered = 0
    for wins in range(21):
        for losses in range(21 - wins):
            low, high = paired_interval(wins, losses, 20)
            ways = math.comb(20, wins) * math.comb(20 - wins, losses)
            rest = (1 - win - lose) ** (20 - wins - losses)
            covered += (
                (low <= win - lose <= high) * ways * win**wins * lose**losses * rest
            )
    assert covered > 0.94


def test_a_target_that_the_default_plan_clears_costs_nothing_more():
    votes, truth = generate(600)
    default = calibrate(votes, truth)["mean_cost"]
    easy, hard = (calibrate(votes, truth, target=t) for t in (0.8, 0.97))
    assert easy["mean_cost"] == default < hard["mean_cost"]
    assert easy["promise"]["coverage"] > 0.99
