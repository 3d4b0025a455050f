"""``calibrate`` and ``evaluate``, on generated panels whose right weights are known."""

import json
import random
from pathlib import Path

import pytest

from consensus import Coordinator, StaticAgent, WeightedAggregator, calibrate, evaluate
from tests.kit import write
from tests.recordings import generate, live


def test_voters_who_share_mistakes_share_one_weight():
    fitted = calibrate(*generate(600))
    weights = fitted["weights"]
    assert weights["expert"] > weights["fair0"] > 4 * weights["clone0"] >= 0
    scores = evaluate(*generate(600, seed=1), fitted)
    accuracy = scores["panel"]["accuracy"]
    assert accuracy > scores["best_voter"]["accuracy"] > scores["majority"]["accuracy"]
    assert scores["panel"]["mean_calls"] < scores["majority"]["mean_calls"]
    assert fitted["cross_validated"]["accuracy"]["panel"] == pytest.approx(
        accuracy, abs=0.04
    )
    assert all(name.startswith("clone") for name in scores["err_together"][0]["voters"])
    assert scores["by_lead"][0]["accuracy"] < scores["by_lead"][-1]["accuracy"]
    assert sum(band["items"] for band in scores["by_lead"]) == scores["items"] == 600


def test_with_few_labels_the_weights_stay_near_equal():
    votes, truth = generate(2)
    weights = calibrate(votes, dict(list(truth.items())[:1]))["weights"]
    assert max(weights.values()) < 1


def test_voters_who_add_nothing_can_be_dropped():
    votes, truth = generate(300)
    votes += [(item, "mute", None) for item in truth]
    votes += [(item, "stuck", "A") for item in truth]
    assert {"stuck", "mute"} <= set(calibrate(votes, truth)["droppable"])


def test_a_voter_spelt_two_ways_is_pointed_out():
    votes = [(1, "gpt", "x"), (2, "GPT", "x")]
    assert "'GPT' and 'gpt'" in calibrate(votes, {1: "x"})["notes"][0]


def test_without_truth_sparse_votes_still_find_the_good_voters():
    rng = random.Random(0)
    votes = [
        (item, f"v{n}", (item % 2) ^ (rng.random() > (0.95 if n < 5 else 0.6)))
        for item in range(1500)
        for n in rng.sample(range(15), 5)
    ]
    fitted = calibrate(votes)
    best = sorted(fitted["weights"], key=fitted["weights"].get)[-5:]
    assert sorted(best) == [f"v{n}" for n in range(5)]
    assert "mistake that most voters share" in fitted["notes"][0]


def test_evaluate_agrees_with_live_votes():
    votes, truth = generate(80, labels=["10", "9", "x", "Y"])
    votes = [
        (i, voter, None if n % 5 == 0 else v)
        for n, (i, voter, v) in enumerate(votes)
        if n % 7
    ]
    weights = {voter: len(voter) % 3 / 10 for _, voter, _ in votes}
    right = calls = 0
    for item, answer in truth.items():
        agents = [
            StaticAgent(name, weights[name], v) for i, name, v in votes if i == item
        ]
        rules = {
            "max_rounds": 1,
            "aggregator": WeightedAggregator(),
            "collect": "cheapest",
        }
        result = Coordinator(agents, **rules).decide()
        right += result["winner"] == answer
        calls += len(agents) - str(result["history"]).count("skipped")
    panel = evaluate(votes, truth, weights)["panel"]
    assert (panel["accuracy"], panel["mean_calls"]) == (right / 80, calls / 80)


def test_scoring_the_fitted_items_is_noticed_but_a_namesake_set_is_not():
    votes, truth = generate(100)
    fitted = calibrate(votes, dict(list(truth.items())[:40]))
    assert "fitted on 40 of these items" in evaluate(votes, truth, fitted)["notes"][0]
    others = dict(zip(truth, generate(100, seed=1)[1].values()))
    assert evaluate(votes, others, fitted)["fitted_items"] == 0


def test_long_and_wide_files_give_one_result(command):
    votes, truth = generate(40)
    names = [voter for _, voter, _ in votes[:8]]
    wide = [["ID", *names, "Truth"]]
    wide += [[i, *(v for j, _, v in votes if j == i), x] for i, x in truth.items()]
    files = {"long": [("item", "voter", "vote"), *votes[::-1]], "wide": wide}
    for name, table in files.items():
        Path(f"{name}.csv").write_text(
            "\n".join(map(";".join, table)), encoding="utf-8"
        )
    for name in files:
        status, out, _ = command(
            "calibrate", f"{name}.csv", "--truth", "wide.csv", "--out", "w.json"
        )
        assert status == 0 and "Cross-validated accuracy on 40 items" in out
        assert json.loads(Path("w.json").read_text("utf-8")) == calibrate(votes, truth)
    scoring = ["evaluate", "long.csv", "--truth", "wide.csv", "--weights", "w.json"]
    assert json.loads(command(*scoring, "--json")[1]) == evaluate(
        votes, truth, "w.json"
    )
    assert "optimistic" in command(*scoring, "--report", "r.html")[1]
    assert "optimistic" in Path("r.html").read_text("utf-8")


@pytest.mark.parametrize(
    "votes, truth, message",
    [
        ([], None, "no votes"),
        ([(1, "a", "")], None, "every vote is blank"),
        ([(1, "a", "x"), (1, "a", "y")], None, "two different votes"),
        ([(1, "", "x")], None, "no voter"),
        ([(1, "a", "x")], {2: "x"}, "none of its items"),
    ],
)
def test_unusable_votes_are_named(votes, truth, message):
    with pytest.raises(ValueError, match=message):
        calibrate(votes, truth)


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("truth", [None, {1: 5}, {1: 6, 2: 5}])
def test_the_smallest_inputs_work(truth, numeric):
    fitted = calibrate([(1, "a", 5), (2, "a", None)], truth, numeric=numeric)
    assert fitted["weights"]["a"] > 0 and json.dumps(fitted, allow_nan=False)
    assert evaluate([(1, "a", None)], {1: 5})["panel"]["accuracy"] == 0


@pytest.mark.parametrize("options, accuracy", [('["yes", "no"]', 1), ("", 0)])
def test_a_tie_is_broken_as_a_live_vote_on_the_same_options_would(options, accuracy):
    votes = [
        {"item": 1, "voter": voter, "vote": vote, "options": options}
        for voter, vote in (("a", "no"), ("b", "yes"))
    ]
    assert evaluate(votes, {1: "yes"})["majority"]["accuracy"] == accuracy


def test_exact_comparison_is_kept_in_the_weight_file():
    votes = [(1, "a", "3.1"), (1, "b", "3.10"), (1, "c", "3.10")]
    assert calibrate(votes, {1: "3.10"})["voters"]["a"]["accuracy"] == 1
    fitted = calibrate(votes, {1: "3.10"}, normalize="exact")
    assert fitted["voters"]["a"]["accuracy"] == 0
    assert evaluate(votes, {1: "3.1"}, fitted)["panel"]["accuracy"] == 0
    assert live(votes, [1], calibration=fitted)[0]["winner"] == "3.10"


def test_both_commands_take_the_options_for_reading(command):
    write(
        v_csv="q,who,said\n1,a,X\n1,b,x\n1,c,x\n2,a,?\n2,b,y\n2,c,y\n",
        t_csv="item,truth\n1,x\n",
        u_csv="item,truth\n2,y\n",
    )
    reading = ["v.csv", "--truth", "t.csv", "--truth", "u.csv", "--voters", "a,b"]
    reading += ["--columns", "item=q,voter=who,vote=said", "--missing", "?"]
    reading += ["--normalize", "exact"]
    assert command("calibrate", *reading, "--out", "w.json")[0] == 0
    assert json.loads(Path("w.json").read_text("utf-8"))["voters"] == {
        "a": {"answers": 1, "accuracy": 0},
        "b": {"answers": 2, "accuracy": 1},
    }
    scores = json.loads(command("evaluate", *reading, "--json")[1])
    assert (scores["items"], scores["best_voter"]["voter"]) == (2, "b")


def test_an_item_that_nobody_answered_changes_no_weight():
    votes, truth = generate(40)
    blanks = [("blank", voter, None) for _, voter, _ in votes[:8]]
    fitted = calibrate(votes + blanks, truth | {"blank": "A"})
    assert fitted["weights"] == calibrate(votes, truth)["weights"]
