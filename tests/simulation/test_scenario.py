"""Scenarios, faults and sweeps."""

import math
import os
import random
import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import active_children

import pytest

from consensus import Abort, Call, Result, Scenario, Vote, sweep
from tests.kit import rows

PLAN = {"repeats": 150, "grid": {"size": [3, 200], "rule": "mixed", "drop": [0, 0.2]}}


def check_faulty_runs(count):
    """Check that every run ends once, in time, and claims only what its votes bear out."""
    statuses = Counter()
    for seed in range(count):
        rng = random.Random(seed)
        scenario = Scenario(
            size=rng.randint(1, 9),
            weights=rng.choice(["equal", "uniform", "pareto"]),
            collect=rng.choice(["all", "fastest", "cheapest"]),
            rule="mixed",
            competence=0.4,
            delay=rng.choice([0, 1, 4]),
            **{
                fault: rng.choice([0, 0.1, 0.4])
                for fault in ("drop", "duplicate", "crash")
            },
        )
        events = []
        run = scenario.run(seed, events.append)
        result, weights = run.result, run.weights
        endings = {
            d.message for d in run.transcript if isinstance(d.message, (Result, Abort))
        }
        assert len(endings) == sum(hasattr(event, "result") for event in events) == 1
        assert 1 <= result["rounds"] <= 3
        # From the transcript, not the result: the first word of each agent in that round.
        heard = {}
        for time, to, _, vote in (d for d in run.transcript if d.fate != "dropped"):
            if (
                to == "coordinator"
                and vote.round == result["rounds"]
                and time <= run.seconds
            ):
                heard.setdefault(vote.agent_id, vote.vote)
        behind = sum(
            weights[name]
            for name, vote in heard.items()
            if vote and vote == result["winner"]
        )
        assert result["consensus"] == (2 * behind > sum(weights.values()))
        statuses[result["status"]] += 1
    return statuses


def test_runs_with_faults_end_once_and_honestly():
    assert set(check_faulty_runs(1500)) == {"decided", "forced", "aborted"}


def test_a_seed_gives_one_transcript_and_a_timeout_takes_only_virtual_time():
    scenario = Scenario(rule="mixed", delay=2, drop=0.2, duplicate=0.2, crash=0.2)
    assert (
        scenario.run(7).transcript
        == scenario.run(7).transcript
        != scenario.run(8).transcript
    )
    silence = Scenario(drop=1).run(0)
    assert (silence.seconds, silence.result["reason"]) == (15, "no_quorum")


def test_condorcets_jury_theorem():
    grid = {"size": [1, 5, 11], "competence": [0.4, 0.6], "options": 2}
    for cell in sweep({"repeats": 3000, "grid": grid}, jobs=1):
        n, p = cell["parameters"]["size"], cell["parameters"]["competence"]
        exact = sum(
            math.comb(n, k) * p**k * (1 - p) ** (n - k)
            for k in range(n // 2 + 1, n + 1)
        )
        low, high = cell["accuracy"]["interval"]
        assert low <= exact <= high


def test_a_shared_error_undoes_the_wisdom_of_the_crowd():
    grid = {"size": 15, "options": 2, "competence": 0.7, "shared_error": [0, 1]}
    apart, together = sweep({"repeats": 1000, "grid": grid})
    assert apart["accuracy"]["mean"] > 0.92
    assert together["accuracy"]["mean"] == pytest.approx(0.7, abs=0.04)


@pytest.mark.parametrize(
    "rules", [{}, {"collect": "cheapest"}, {"aggregator": "borda"}]
)
def test_a_row_is_what_live_actors_decide(tmp_path, rules):
    grid = {
        "rule": "mixed",
        "weights": "uniform",
        "competence": 0.35,
        "size": 6,
        **rules,
    }
    sweep({"repeats": 100, "seed": 3, "grid": grid}, tmp_path / "runs.csv")
    scenario = Scenario(**grid)
    for row in rows(tmp_path / "runs.csv"):
        with scenario.coordinator(int(row["seed"])) as panel:
            live = panel.decide(scenario.labels, vote_id=row["seed"])
        assert live == scenario.run(int(row["seed"])).result
        assert all(row[key] == str(live[key]) for key in ("status", "winner", "rounds"))


def test_rows_are_the_same_on_any_executor_even_if_a_worker_dies(tmp_path):
    killed = []

    def kill_a_worker(_):
        if not killed:
            killed.append(active_children()[0].pid)
            os.kill(killed[0], signal.SIGKILL)

    alone = sweep(PLAN, tmp_path / "1.csv", jobs=1)
    assert sweep(PLAN, tmp_path / "2.csv", jobs=2, progress=kill_a_worker) == alone
    with ThreadPoolExecutor(3) as threads:
        assert sweep(PLAN, tmp_path / "3.csv", executor=threads) == alone
    (text,) = {path.read_text() for path in tmp_path.iterdir()}
    assert killed and len(text.splitlines()) == 601


@pytest.mark.parametrize(
    "plan, message",
    [
        ({"grid": {"sise": 3}}, "did you mean size"),
        ({"size": 3}, r"under a \[grid\]"),
        ({"grid": {"size": []}}, "size: the list is empty"),
        ({"grid": {"drop": [0.1, 2]}}, "drop: should be less"),
        ({"grid": {"threshold": 1}}, "inclusive"),
        ({"grid": {"aggregator": "average"}}, "not numbers"),
        ({"repeats": 10**9}, "limits"),
    ],
)
def test_a_mistake_in_a_plan_is_named(plan, message):
    with pytest.raises(ValueError, match=message):
        sweep(plan)


@pytest.mark.parametrize("rule", ["static", "ranked", "follower", "persuadable"])
def test_every_population_casts_real_ballots(rule):
    def lengths(aggregator):
        scenario = Scenario(rule=rule, aggregator=aggregator, options=5, size=50)
        return {len(v["vote"]) for v in scenario.run(0).result["history"][0]["votes"]}

    assert lengths("borda") == lengths("schulze") == {5}
    assert lengths("approval") == {1, 2, 3}
    grid = {"rule": rule, "aggregator": "approval", "competence": 0.9}
    assert sweep({"repeats": 200, "grid": grid})[0]["accuracy"]["mean"] > 0.9


def test_one_seed_gives_every_rule_the_same_people():
    def people(**settings):
        run = Scenario(size=20, weights="uniform", **settings).run(5)
        votes = run.result["history"][0]["votes"]
        return run.truth, [(vote["weight"], vote["vote"][0]) for vote in votes]

    assert people() == people(rule="mixed") == people(rule="ranked", aggregator="borda")


def test_a_follower_who_has_followed_never_goes_back_for_a_lost_message():
    scenario, moves = Scenario(rule="follower", competence=0.35, drop=0.3), 0
    for seed in range(300):
        leaders, said = {}, {}
        for _, _, fate, message in scenario.run(seed).transcript:
            if isinstance(message, Call):
                leaders[message.round] = next(iter(message.tallies), None)
            elif isinstance(message, Vote) and fate != "deadline":
                if said.setdefault(message.agent_id, message.vote) != message.vote:
                    assert message.vote == leaders[message.round]
                    said[message.agent_id], moves = message.vote, moves + 1
    assert moves > 100
