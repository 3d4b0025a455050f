"""The plan that ``calibrate`` learns: what it costs, what it says, and how it runs live."""

import json
import random
from pathlib import Path
from statistics import mean

import pytest

from consensus import calibrate, evaluate
from tests.kit import rows, write
from tests.recordings import COSTS, asked, generate, independent, live


@pytest.fixture(name="cascade", scope="module")
def _cascade():
    return calibrate(*independent(600), costs=COSTS)


def as_csv(header, lines):
    return "\n".join([header, *(",".join(map(str, row)) for row in lines)])


def test_the_dear_voter_is_asked_only_when_the_cheap_ones_differ(cascade):
    assert cascade["description"][0].endswith("If they agree, stop.")
    assert set(cascade["plan"]["order"][:2]) == {"cheap1", "cheap2"}
    scores = evaluate(*independent(1000, seed=1), cascade)
    panel, best = scores["panel"], scores["best_voter"]
    assert (best["voter"], best["mean_cost"]) == ("dear", 20)
    assert panel["accuracy"] >= best["accuracy"] and panel["mean_cost"] < 9


def test_the_frontier_rises_with_cost_and_has_the_best_voter_on_it(cascade):
    plans = [p for p in cascade["frontier"] if p["kind"] in ("plan", "chosen")]
    assert len(plans) >= 2 and plans == sorted(plans, key=lambda p: p["accuracy"])
    costs = {p["kind"]: p["mean_cost"] for p in cascade["frontier"]}
    assert (costs["best voter"], costs["everyone"]) == (20, 23)
    assert costs["chosen"] == cascade["mean_cost"]


@pytest.mark.parametrize("budget, least", [(1, 0.8), (3, 0.84), (9, 0.97)])
def test_a_budget_is_kept(budget, least):
    votes, truth = independent(600)
    fitted = calibrate(votes, truth, costs=COSTS, budget=budget)
    panel = evaluate(votes, truth, fitted)["panel"]
    assert panel["mean_cost"] == pytest.approx(fitted["mean_cost"])
    assert panel["mean_cost"] <= budget and panel["accuracy"] > least


def test_a_budget_that_nothing_fits_names_the_least_cost():
    with pytest.raises(ValueError, match="the cheapest has a mean cost of 1$"):
        calibrate(*independent(50), costs=COSTS, budget=0.5)


@pytest.mark.parametrize("labels", ["AB", range(1000)])
def test_one_voter_is_enough_when_the_rest_add_nothing(labels):
    fitted = calibrate(*independent(400, labels=labels, a=0.1, star=0.96, b=0.1))
    assert fitted["description"][0] == "One voter is enough: ask star."
    assert fitted["droppable"] == ["a", "b"]


def test_a_voter_is_trusted_on_the_label_that_it_is_good_for():
    def spam(seed):
        rng, votes = random.Random(seed), []
        truth = {f"{seed}-{n}": rng.choice(["spam", "ham"]) for n in range(800)}
        for item, right in truth.items():
            for shy in ("a", "b", "c"):
                noticed = right == "spam" and rng.random() < 0.5
                votes.append((item, shy, "spam" if noticed else "ham"))
        return votes, truth

    fitted = calibrate(*spam(0))
    assert 'If it says "spam", stop.' in fitted["description"][0]
    scores = evaluate(*spam(1), fitted)
    assert scores["majority"]["accuracy"] < 0.8 < 0.92 < scores["panel"]["accuracy"]
    assert evaluate(*spam(1), calibrate(spam(0)[0]))["panel"]["accuracy"] > 0.74


@pytest.mark.parametrize(
    "labels, options",
    [("ABCD", list("DCBA")), ("ABCD", None), ([str(n) for n in range(200)], None)],
)
def test_live_votes_make_the_calls_and_decisions_that_evaluate_replays(labels, options):
    votes, truth = generate(300, labels=labels)
    votes = [(i, v, None if n % 11 == 0 else x) for n, (i, v, x) in enumerate(votes)]
    fitted = json.loads(json.dumps(calibrate(votes, truth, target=0.9)))
    results = live(votes, truth, options, calibration=fitted)
    right = [result["winner"] == truth[item] for item, result in zip(truth, results)]
    accepted = [hit for hit, result in zip(right, results) if not result["review"]]
    panel = evaluate(votes, truth, fitted)["panel"]
    assert 0 < len(accepted) < 300
    assert [
        mean(right),
        mean(len(asked(result)) for result in results),
        len(accepted) / 300,
        mean(accepted),
    ] == pytest.approx(
        [
            panel[key]
            for key in ("accuracy", "mean_calls", "coverage", "accepted_accuracy")
        ]
    )
    assert fitted["mean_cost"] == pytest.approx(panel["mean_calls"])


def test_a_panel_may_lack_only_the_voters_that_the_plan_does_not_need(cascade):
    votes, truth = independent(20, seed=1)
    spare = set(cascade["droppable"])
    assert spare
    full = live(votes, truth, calibration=cascade)
    lean = live([v for v in votes if v[1] not in spare], truth, calibration=cascade)
    assert list(map(asked, lean)) == list(map(asked, full))
    with pytest.raises(ValueError, match="the plan asks dear, whom the panel lacks"):
        live([v for v in votes if v[1] != "dear"], truth, calibration=cascade)


def test_any_few_of_a_sparse_crowd_make_a_panel():
    rng = random.Random(0)
    votes, truth = independent(600, labels="ABC", **{f"w{n}": 0.6 for n in range(12)})
    fitted = calibrate([vote for vote in votes if rng.random() < 0.3], truth)
    assert "where the panel has them" in fitted["description"][0]
    pair = [(1, "w3", "B"), (1, "w7", "B")]
    assert live(pair, [1], list("ABC"), calibration=fitted)[0]["winner"] == "B"


def test_costs_come_from_a_table_or_from_the_votes(command):
    votes, truth = independent(100)
    write(
        v_csv=as_csv("item,voter,vote,cost", [(*v, COSTS[v[1]] / 2) for v in votes]),
        t_csv=as_csv("item,truth", truth.items()),
        c_csv="Voter;Cost\ncheap1;0,5\ncheap2;1\ndear;20\npoor;\nstranger;3\n",
    )
    assert calibrate("v.csv", "t.csv")["costs"] == {v: c / 2 for v, c in COSTS.items()}
    arguments = "v.csv", "--truth", "t.csv", "--costs", "c.csv", "--out", "w.json"
    status, out, _ = command("calibrate", *arguments)
    assert status == 0 and "no cost and are left out: poor." in out
    fitted = json.loads(Path("w.json").read_text("utf-8"))
    assert fitted["costs"] == {"cheap1": 0.5, "cheap2": 1, "dear": 20}
    assert all("poor" not in asked(r) for r in live(votes, truth, calibration=fitted))
    write(c_csv="voter,cost\ncheap1,-1\n")
    assert "a cost must be a number from 0 up" in command("calibrate", *arguments)[2]


def test_weights_are_refused_for_another_model_under_the_same_id():
    votes, truth = independent(50)

    def signed(signature):
        keys = "item", "voter", "vote", "signature"
        return [
            dict(zip(keys, (*vote, signature if vote[1] == "dear" else "same")))
            for vote in votes
        ]

    fitted = calibrate(signed("old"), truth)
    assert evaluate(signed("old"), truth, fitted)["items"] == 50
    with pytest.raises(ValueError, match="another model or other settings of dear;"):
        evaluate(signed("new"), truth, fitted)
    with pytest.raises(ValueError, match="changed since it was calibrated"):
        live(votes, truth, calibration=fitted)


def test_votes_from_early_stopping_fit_weights_but_are_not_scored():
    votes, truth = independent(60)
    keys = "item", "voter", "vote", "skipped"
    stopped = [
        dict(zip(keys, (*vote, int(vote[0][-1] != "0"))))
        for vote in votes
        if vote[1] != "dear" or vote[0][-1] == "0"
    ]
    fitted = calibrate(stopped, truth)
    assert (fitted["plan"], fitted["cross_validated"]) == (None, None)
    assert fitted["weights"]["cheap1"] > fitted["weights"]["poor"]
    assert "only weights" in fitted["notes"][-1]
    with pytest.raises(ValueError, match="a budget or a target cannot be met"):
        calibrate(stopped, truth, target=0.9)
    with pytest.raises(ValueError, match="voters unasked on 54 of the items"):
        evaluate(stopped, truth)


def test_the_reports_draw_the_frontier_and_keep_names_as_text(command):
    votes, truth = independent(100, **{"<b>x": 0.9, "y": 0.6, "z": 0.6})
    write(
        v_csv=as_csv("item,voter,vote", votes),
        t_csv=as_csv("item,truth", truth.items()),
    )
    data = "v.csv", "--truth", "t.csv"
    for name in ("c.svg", "c.html"):
        assert command("calibrate", *data, "--out", "w.json", "--report", name)[0] == 0
    command("evaluate", *data, "--weights", "w.json", "--report", "e.html")
    for name in ("c.svg", "c.html", "e.html"):
        page = Path(name).read_text("utf-8")
        assert "Accuracy against cost" in page and "Best voter: &lt;b&gt;x" in page
        assert "<b>" not in page


def test_progress_rises_to_one():
    shares = []
    calibrate(*independent(50), progress=shares.append)
    assert len(shares) > 5 and shares == sorted(shares) and shares[-1] == 1


def test_a_batch_makes_the_calls_and_decisions_that_evaluate_replays(command):
    votes, truth = independent(200, labels="ABC")
    said = {(item, voter): vote for item, voter, vote in votes}
    write(
        planned_py=f"SAID = {said!r}\n"
        + "".join(f"def {v}(item): return SAID[item, {v!r}]\n" for v in COSTS),
        p_toml='options = ["C", "B", "A"]\n'
        + "".join(
            f'[[agents]]\nid = "{v}"\nkind = "python"\ncallable = "planned:{v}"\n'
            for v in COSTS
        ),
        q_csv=as_csv("id,question", zip(truth, truth)),
        t_csv=as_csv("item,truth", truth.items()),
        c_csv=as_csv("voter,cost", COSTS.items()),
    )
    batch, data = ("batch", "p.toml", "q.csv"), ("v.csv", "--truth", "t.csv")
    command(*batch, "--out", "all.csv", "--votes", "v.csv")
    command("calibrate", *data, "--costs", "c.csv", "--target", 0.97, "--out", "w.json")
    weights = "--weights", "w.json"
    panel = json.loads(command("evaluate", *data, *weights, "--json")[1])["panel"]
    assert command(*batch, *weights, "--out", "o.csv", "--votes", "s.csv")[0] == 0
    right = [row["winner"] == truth[row["id"]] for row in rows("o.csv")]
    accepted = [row["review"].lower() == "false" for row in rows("o.csv")]
    assert (mean(right), mean(accepted)) == (panel["accuracy"], panel["coverage"])
    assert len(rows("s.csv")) / 200 == panel["mean_calls"] < 4
    paid = sum(COSTS[row["voter"]] for row in rows("s.csv"))
    assert paid / 200 == pytest.approx(panel["mean_cost"])
    assert "early stopping" in command("evaluate", "s.csv", "--truth", "t.csv")[2]


def test_a_cheap_voter_that_is_lucky_on_a_few_items_is_not_trusted_alone():
    skills = dict.fromkeys(["lucky", *"bcdefg"], 0.9)
    votes, truth = independent(30, **skills)
    votes = [(i, voter, truth[i] if voter == "lucky" else x) for i, voter, x in votes]
    fitted = calibrate(votes, truth, costs=dict.fromkeys(skills, 2) | {"lucky": 1})
    assert len(fitted["plan"]["order"]) > 1
