"""When two answers are the same answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from consensus import Coordinator, StaticAgent
from protocol.equality import exact_answer, plain, same_answer, sort_key, to_number
from tests.kit import cases


@pytest.mark.parametrize("case", cases("equal_answers.jsonl"), ids=lambda c: c["a"])
def test_case(case):
    assert (same_answer(case["a"]) == same_answer(case["b"])) == case["same"]


@pytest.mark.parametrize(
    "spellings",
    [
        [0.5, ".50", "2/4", "1 / 2", r"$\tfrac12$", r"\boxed{\frac{1}{2}}", "**1/2**."],
        ["-3/4", r"\frac{-3}{4}", r"-\dfrac{3}{4}", "−0.75"],
        [1200, "1,200", "1{,}200", r"1,\!200", "１２００", "1.2e3", r"\(1200\)"],
        ["Oslo", "**Oslo.**", '"oslo".', "“Oslo”", "`Oslo`", "Oslo!", "Os\u200blo"],
        ["New York", "new  york", "New\nYork", r"\text{New York}"],
        ["x^2+1", "x^{2} + 1", "$x^2 + 1$"],
        [r"\frac{\pi}{2}", r"\pi/2", "π/2"],
        ["-0.75", "-¾", "–0.75"],
        ["90°", r"90^\circ", r"90^{\circ}"],
        ["B", "(B)", "B)", "[B]"],
        ["北京", "北京。", "「北京」"],
    ],
    ids=str,
)
def test_spellings_of_one_answer_share_a_key(spellings):
    assert len(set(map(same_answer, spellings))) == 1


def test_different_answers_keep_their_own_keys():
    answers = [
        *("7", "07", "007", "7%", "[7]", "7!", "22", "2²", "n", "n!", "C", "C#", "C++"),
        *("11/2", "1 1/2", r"1\frac{1}{2}", "1/0", "2/0", "01/02", "1/2"),
        *("1,200", "1, 200", "(1,200)", "[1,200)", "init", "__init__"),
        *("", "''", '" "', ".", "...", "**", "'a' or 'b'", "a' or 'b"),
    ]
    assert len(set(map(same_answer, answers))) == len(answers)


def test_three_spellings_of_a_half_outvote_two_twos():
    votes = ["1/2", "0.5", r"\frac{1}{2}", "2", "2"]
    panel = Coordinator([StaticAgent(f"a{n}", 1, v) for n, v in enumerate(votes)])
    assert same_answer(panel.decide()["winner"]) == 0.5


def test_exact_answers_differ_by_any_character_but_outer_space():
    assert len(set(map(exact_answer, ["3.1", "3.10", "Co", "CO", "CO."]))) == 5
    assert exact_answer(" 3.10\n") == exact_answer("3.10")


@pytest.mark.parametrize(
    "text, number", [("07", 7), ("8.", 8), ("**8.5**", 8.5), ("−1,000", -1000)]
)
def test_a_rating_is_a_number_however_it_is_written(text, number):
    assert to_number(text) == number


@pytest.mark.parametrize("text", ["3/5", "1e9999", "nan", "", True])
def test_what_is_no_rating_is_refused(text):
    with pytest.raises(ValueError):
        to_number(text)


def test_huge_numbers_sort_among_fractions():
    ordered = ["1e-9999", "1/3", "9" * 5000, "1e9999", "9" * 5000 + "/7"]
    assert sorted(reversed(ordered), key=sort_key) == ordered


@pytest.mark.parametrize("value", [True, 3, 0.5, "A"])
def test_numpys_scalars_become_built_in(value):
    for scalar in (np.array(value), np.array([value])[0]):
        assert repr(plain(scalar)) == repr(value)


@given(st.lists(st.text(r"01/-.,e\frac{}$* ()")))
def test_any_answers_can_be_tallied_and_sorted(answers):
    assert len(sorted(set(map(sort_key, answers)))) == len(set(answers))
