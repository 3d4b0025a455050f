"""Voting power, against its definitions."""

import json
import math
import random
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from consensus import power
from tests.kit import ROOT, cases


@pytest.mark.parametrize("case", cases("power.jsonl"), ids=lambda case: case["name"])
def test_case(command, case):
    quota = ["--quota", case["quota"]] if case["quota"] else []
    _, out, _ = command(
        "power", "--shares", ",".join(map(str, case["weights"])), *quota, "--json"
    )
    assert json.loads(out)["banzhaf"] == pytest.approx(case["banzhaf"])


@given(
    st.lists(st.integers(0, 9), min_size=1, max_size=7).filter(any),
    st.floats(0.01, 1),
    st.sampled_from([1, 1 / 3]),
)
def test_the_indices_match_a_count_of_every_coalition(weights, share, unit):
    quota, size = math.ceil(share * sum(weights)), len(weights)
    swings = [
        [
            members
            for members in range(size)
            for others in combinations(weights[:seat] + weights[seat + 1 :], members)
            if sum(others) < quota <= sum(others) + weights[seat]
        ]
        for seat in range(size)
    ]
    result = power([weight * unit for weight in weights], quota * unit)
    orders = [sum(1 / size / math.comb(size - 1, k) for k in each) for each in swings]
    assert result["exact"] and result["shapley_shubik"] == pytest.approx(orders)
    assert result["banzhaf"] == pytest.approx(
        [len(s) / sum(map(len, swings)) for s in swings]
    )
    assert result["penrose"] == [len(each) / 2 ** (size - 1) for each in swings]


def test_roles_are_named():
    assert power({"a": 0.1, "b": 0.2, "c": 0.3})["veto"] == ["c"]
    result = power({"big": 6, "x": 3, "y": 2})
    assert (result["dictators"], result["dummies"]) == (["big"], ["x", "y"])
    assert power([2, 1], threshold=2 / 3)["veto"] == ["1", "2"]
    assert power([2, 1], threshold=2 / 3, inclusive=True)["dictators"] == ["1"]
    assert not power([1, 1], threshold=0.3)["dictators"]


@pytest.mark.parametrize("size, threshold", [(51, 0.5), (70, 0.9)])
def test_an_estimate_is_as_close_as_it_says(size, threshold):
    rng = random.Random(0)
    whole = [2 * rng.randint(1, 25) for _ in range(size - 1)] + [1]
    exact = power(whole, threshold=threshold)
    rough = power(
        [weight + rng.random() * 1e-7 for weight in whole], threshold=threshold
    )
    assert exact["exact"] and not rough["exact"] and rough["error"] < 0.001
    for index in ("banzhaf", "shapley_shubik"):
        assert rough[index] == pytest.approx(exact[index], abs=2 * rough["error"])
        assert sum(rough[index]) == pytest.approx(1)
    margin = 2 * rough["penrose_error"]
    assert rough["penrose"] == pytest.approx(exact["penrose"], abs=margin)
    assert sum(rough["penrose"]) == pytest.approx(sum(exact["penrose"]), rel=0.02)


@pytest.mark.parametrize("size", [101, 2001])
def test_penrose_is_right_for_a_large_assembly(size):
    ties = math.comb(size - 1, size // 2) / 2 ** (size - 1)
    result = power([1] * size + [0])
    assert result["penrose"] == pytest.approx([ties] * size + [0])
    assert not result["penrose_error"]


def test_penrose_is_right_where_the_other_indices_are_estimated(monkeypatch):
    weights = [40, 9, 7, 7, 5, 3, 2, 2, 1]
    exact = power(weights, 50)
    monkeypatch.setattr("simulation.power._count_swings", lambda *_: None)
    assert power(weights, 50)["penrose"] == pytest.approx(exact["penrose"])


def test_the_command(command):
    assert "architect" in command("power", ROOT / "examples" / "committee.toml")[1]
    assert (
        "never matters" in command("power", "--shares", "4,4,4,2,2,1", "--quota", 12)[1]
    )
    out = command("power", "--shares", "1,1,1")[1].splitlines()
    assert (out[0].split()[-1], out[1].split()[-1]) == ("Penrose", "50.00%")
    for mistake in ([], ["--shares", "1,x"], ["--shares", "1,1", "--quota", 3]):
        assert command("power", *mistake)[0] == 2
