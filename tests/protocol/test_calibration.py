"""Plans written by hand, on the state machine alone."""

import math

import pytest

from protocol.calibration.plan import checksum_of
from protocol.rules import Rules
from tests.kit import play
from tests.recordings import asked

WEIGHTS = {"a00": 2, "a01": 2, "a02": 3, "a03": 1}


def calibration(**changes):
    """Ask two; if they differ, the third. The fourth is in reserve."""
    plan = {
        "order": ["a00", "a01", "a02"],
        "reserves": ["a03"],
        "needs": ["a00", "a01", "a02"],
        "weights": WEIGHTS,
        "checksum": checksum_of(WEIGHTS),
        "caution": 0.5,
        "margin": 0,
        "labels": [],
        "bias": [],
        "worth": {},
        "other": 0,
        "confidence": {"base": 0, "odds": 1, "share": 0},
        "cutoff": 0.9,
    }
    return {"format": 2, "weights": WEIGHTS, "plan": plan | changes}


def vote(answers, options=("A", "B", "C"), **changes):
    seats = [(1, answer) for answer in answers.split()]
    return play(seats, options, calibration=calibration(**changes))


@pytest.mark.parametrize(
    "answers, winner, calls, provisional",
    [
        ("A A B B", "A", 2, False),
        ("A B B A", "B", 3, False),
        ("A B C A", "C", 3, False),
        ("!error A A B", "A", 3, False),
        ("!error A B B", "B", 3, True),
        ("!abstain A B B", "A", 2, False),
        ("!hang !error !error B", "B", 4, True),
        ("!abstain nonsense !abstain B", "B", 4, False),
        ("!error !error !error !error", None, 4, True),
    ],
)
def test_a_plan_passes_over_whoever_has_no_answer(answers, winner, calls, provisional):
    result = vote(answers)
    assert (result["winner"], len(asked(result))) == (winner, calls)
    assert (result["provisional"], result["rounds"]) == (provisional, 1)


def test_confidence_is_the_softmax_of_the_scores_and_decides_review():
    sure, unsure = vote("A A B B"), vote("A B C A")
    assert sure["confidence"] == pytest.approx(1 / (1 + math.exp(-4)), abs=1e-5)
    rivals = 2 * math.exp(-1) + math.exp(-3)
    assert unsure["confidence"] == pytest.approx(1 / (1 + rivals), abs=1e-5)
    assert (sure["review"], unsure["review"]) == (False, True)


def test_a_tie_goes_to_the_option_listed_first():
    assert vote("A B !abstain C", ("C", "B", "A"))["winner"] == "B"


@pytest.mark.parametrize(
    "options, winner",
    [(("1", "2", "3"), "2"), ((1, 2, 3), 2), (None, "2.0"), (("1", "3"), "3")],
)
def test_worths_can_elect_a_label_that_nobody_gave_if_it_is_on_offer(options, winner):
    table = [[2, 1.5, 0], [0, 2, 0], [0, 1.5, 2]]
    closed = {
        "labels": ["1.0", "2.0", "3.0"],
        "bias": [0, 0, 0.1],
        "worth": {"a00": table, "a01": table},
        "other": None,
    }
    low, high = (options[0], options[-1]) if options else ("1", "3")
    seats = [(1, low), (1, high), (1, "!abstain")]
    assert play(seats, options, calibration=calibration(**closed))["winner"] == winner


def test_an_answer_that_the_plan_never_saw_counts_by_plain_weight():
    closed = {"labels": ["A", "B"], "bias": [1, 0], "worth": {"a00": [[2, 0], [0, 2]]}}
    assert vote("C C A A", **closed)["winner"] == "C"


@pytest.mark.parametrize(
    "changes, message",
    [
        ({"caution": "high"}, "the plan is damaged.*caution"),
        ({"order": ["a00"]}, "must name each weighed voter once"),
        ({"labels": ["A"]}, "an entry for each label"),
        ({"cutof": 0.5}, "unknown field `cutof`"),
        ({"checksum": 1}, 'the "weights" were edited'),
    ],
)
def test_a_damaged_plan_is_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        Rules(calibration=calibration(**changes))


def test_weights_without_a_plan_leave_the_rules_alone():
    plain = {"format": 1, "weights": {"a00": 1, "a01": 1, "a02": 5}}
    result = play([(1, "A"), (1, "A"), (1, "B")], calibration=plain)
    assert (result["winner"], len(asked(result)), result["confidence"]) == (
        "B",
        3,
        None,
    )
    with pytest.raises(ValueError, match="weights are for ratings"):
        Rules(calibration=plain | {"numeric": True})
