"""Stopping once the favourite of repeated samples is clear."""

import random

import pytest
from scipy import stats

from consensus import WeightedAggregator
from tests.kit import causes, outcome, play


def calls(result):
    return 40 - list(causes(result).values()).count("skipped")


def samples(*first, rest="A"):
    """Forty agents of equal weight, who are asked in this order."""
    return [(1, answer) for answer in (*first, *[rest] * (40 - len(first)))]


def test_four_samples_that_agree_are_enough_and_make_a_quorum():
    result = play(samples(), collect="likely")
    assert (outcome(result), calls(result)) == (("decided", "A", 1), 4)
    assert not result["provisional"]


@pytest.mark.parametrize("seed", range(30))
def test_it_stops_at_the_first_sample_that_the_beta_rule_allows(seed):
    answers = random.Random(seed).choices("AB", [3, 1], k=40)
    for count in range(1, 41):
        second, first = sorted(answers[:count].count(option) for option in "AB")
        if stats.beta.sf(0.5, first + 1, second + 1) >= 0.95 or first > 20:
            break
    assert calls(play(samples(*answers), collect="likely")) == count


def test_a_sample_that_fails_is_replaced():
    result = play(samples("!error", "rubbish"), collect="likely")
    assert (outcome(result), calls(result)) == (("decided", "A", 1), 6)
    assert not result["provisional"]


def test_a_threshold_must_be_met_among_those_asked():
    result = play(samples("B"), collect="likely", threshold=0.9)
    assert (outcome(result), calls(result)) == (("decided", "A", 1), 11)


def test_an_aggregator_without_a_proof_hears_everyone():
    assert calls(play(samples(), collect="likely", aggregator="unanimous")) == 40


def test_a_shortfall_that_raises_ends_a_replayed_vote_as_it_ends_a_live_one():
    class Broken(WeightedAggregator):
        """Fails once it has heard a vote."""

        def shortfall(self, roster, first, second, unheard):
            return 1 / 0 if first else unheard

    for collect in ("fastest", "cheapest"):
        events = []
        with pytest.raises(ZeroDivisionError):
            play(
                [(1, "A")], observer=events.append, aggregator=Broken(), collect=collect
            )
        assert events[-1].result["reason"] == "error"
