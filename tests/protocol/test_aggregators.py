"""What each aggregator decides, and the extension point that they share."""

from types import SimpleNamespace

import pytest

from consensus import (
    ApprovalAggregator,
    AverageAggregator,
    Ballot,
    BordaAggregator,
    InstantRunoffAggregator,
    MajorityAggregator,
    MedianAggregator,
    NoConsensusError,
    SchulzeAggregator,
    UnanimousAggregator,
    WeightedAggregator,
)
from tests.kit import causes, hold, outcome, scripted

# The usual textbook profile, in which each method has another winner.
CITIES = [(42, "MNCK"), (26, "NCKM"), (15, "CKNM"), (17, "KCNM")]


def raise_(error):
    raise error


def _ranked(profile):
    return scripted(*((weight, list(order)) for weight, order in profile))


@pytest.mark.parametrize(
    "aggregator, seats, expected",
    [
        (MajorityAggregator(), [(9, "A"), (1, "B"), (0, "B")], ("decided", "B")),
        (
            MajorityAggregator(),
            [(9, "A"), (1, "!error"), (1, "!error")],
            ("aborted", None),
        ),
        (WeightedAggregator(), [(4, "A"), (3, "B"), (3, "C")], ("decided", "A")),
        (WeightedAggregator(), [(1, "B"), (1, "A")], ("forced", "A")),
        (WeightedAggregator([1, 5]), [(9, "A"), (1, "B")], ("decided", "B")),
        (UnanimousAggregator(), [(1, "A"), (1, "A")], ("decided", "A")),
        (UnanimousAggregator(), [(9, "A"), (0, "B")], ("aborted", None)),
        (UnanimousAggregator(), [(9, "A"), (1, "!abstain")], ("aborted", None)),
    ],
)
def test_single_choices(aggregator, seats, expected):
    assert outcome(hold(scripted(*seats), aggregator=aggregator))[:2] == expected


def test_a_plurality_is_a_decision_but_no_consensus():
    result = hold(
        scripted((4, "A"), (3, "B"), (3, "C")), aggregator=WeightedAggregator()
    )
    assert (result["consensus"], result["support"]) == (False, 0.4)


@pytest.mark.parametrize(
    "aggregator, seats, expected",
    [
        (AverageAggregator(), [(3, 10), (1, "2")], ("decided", 8, 1)),
        (AverageAggregator(), [(3, 0), (1, "many"), (1, True)], ("decided", 0, 1)),
        (AverageAggregator(1), [(1, 0, 4), (1, 10, 6)], ("decided", 5, 2)),
        (AverageAggregator(0.1), [(1, 0.7), (1, 0.9)], ("decided", 0.8, 1)),
        (AverageAggregator(1), [(1, 0), (1, 10)], ("forced", 5, 3)),
        (MedianAggregator(), [(1, 1), (1, 2), (1, 900)], ("decided", 2, 1)),
        (MedianAggregator(), [(1, 1), (1, 2), (3, 900)], ("decided", 900, 1)),
        (MedianAggregator(), [(0.1, 1), (0.2, 2), (0, 3), (0.3, 6)], ("decided", 4, 1)),
    ],
)
def test_numbers(aggregator, seats, expected):
    assert outcome(hold(scripted(*seats), None, aggregator=aggregator)) == expected


@pytest.mark.parametrize(
    "aggregator, profile, expected",
    [
        (BordaAggregator, CITIES, ("decided", "N")),
        (InstantRunoffAggregator, CITIES, ("decided", "K")),
        (SchulzeAggregator, CITIES, ("decided", "N")),
        (ApprovalAggregator, [(w, order[:2]) for w, order in CITIES], ("decided", "N")),
        (BordaAggregator, [(2, "M"), (1, "NC"), (1, "CN")], ("decided", "M")),
        (InstantRunoffAggregator, [(4, "M"), (3, "N"), (2, "CN")], ("decided", "N")),
        # Dropping both of the lightest at once would elect M, whom most put last.
        (InstantRunoffAggregator, [(4, "M"), (3, "NC"), (3, "CN")], ("forced", "N")),
        (SchulzeAggregator, [(1, "KMN"), (1, "MNK"), (1, "NKM")], ("forced", "M")),
        (SchulzeAggregator, [(0.1, "M"), (0.2, "M"), (0.3, "K")], ("forced", "K")),
    ],
)
def test_rankings(aggregator, profile, expected):
    result = hold(_ranked(profile), list("MNCK"), aggregator=aggregator())
    assert outcome(result)[:2] == expected


def test_a_runoff_among_many_equals_ends_as_a_tie():
    options = [f"o{number}" for number in range(30)]
    agents = scripted(*((1, [option]) for option in options))
    result = hold(agents, options, aggregator=InstantRunoffAggregator(), max_rounds=1)
    assert result["history"][0]["tied"] == options


def test_bad_rankings_cost_only_their_vote():
    agents = scripted(
        (9, Ballot(["B", "A"])), (1, ["A", "A"]), (1, ["Z"]), (1, []), (1, "A")
    )
    result = hold(agents, aggregator=BordaAggregator())
    assert causes(result) == {"a1": "invalid", "a2": "invalid", "a3": "abstained"}
    assert [vote["vote"] for vote in result["history"][0]["votes"]] == [
        ["B", "A"],
        ["A"],
    ]


def test_built_in_aggregators_take_plain_lists():
    rows = [("a", "A", 5), ("b", "B", 1), ("c", "B", 1)]
    votes = [SimpleNamespace(agent_id=i, vote=v, weight=w) for i, v, w in rows]
    assert WeightedAggregator().aggregate(votes) == "A"
    assert MajorityAggregator().aggregate(votes) == "B"
    for few in (votes, []):
        with pytest.raises(NoConsensusError):
            UnanimousAggregator().aggregate(few)


def test_a_subclass_that_decides_its_own_way_hears_everyone():
    class Veto(WeightedAggregator):
        """Any C blocks."""

        def aggregate(self, votes):
            return "C" if "C" in [v.vote for v in votes] else super().aggregate(votes)

    result = hold(scripted((9, "A"), (1, "C")), aggregator=Veto(), collect="cheapest")
    assert (result["winner"], result["consensus"]) == ("C", False)


@pytest.mark.parametrize(
    "aggregate, error",
    [
        (lambda votes: 1 / 0, ZeroDivisionError),
        (lambda votes: None, TypeError),
        (lambda votes: votes[0], TypeError),
        (lambda votes: "Z", ValueError),
        (lambda votes: raise_(NoConsensusError(leaders=["Z"])), ValueError),
        (lambda votes: next(iter(())), RuntimeError),
    ],
)
def test_an_aggregators_error_ends_the_vote(aggregate, error):
    agents = scripted((1, "A"))
    with pytest.raises(error):
        hold(agents, aggregator=SimpleNamespace(aggregate=aggregate))
    assert [ending.reason for ending in agents[0].endings] == ["error"]


@pytest.mark.parametrize("hook", ["shortfall", "support"])
@pytest.mark.parametrize("collect", ["fastest", "cheapest"])
def test_an_error_in_any_hook_ends_the_vote(hook, collect, tmp_path):
    broken = type("Broken", (WeightedAggregator,), {hook: lambda *_: 1 / 0})()
    with pytest.raises(ZeroDivisionError):
        hold(
            scripted((1, "A")),
            aggregator=broken,
            collect=collect,
            journal=tmp_path / "j",
        )


def test_listed_weights_count_when_another_aggregator_delegates():
    wrapper = SimpleNamespace(aggregate=WeightedAggregator([1, 9]).aggregate)
    assert hold(scripted((2, "A"), (1, "B")), aggregator=wrapper)["winner"] == "B"


def test_a_mixin_that_decides_its_own_way_hears_everyone():
    last = type("Last", (), {"aggregate": lambda _, votes: votes[-1].vote})
    mixed = type("Mixed", (last, WeightedAggregator), {})()
    assert (
        hold(scripted((9, "A"), (1, "C")), aggregator=mixed, collect="fastest")[
            "winner"
        ]
        == "C"
    )


def test_built_in_aggregators_take_plain_answers():
    assert MajorityAggregator().aggregate(["A", "B", "A"]) == "A"
    assert UnanimousAggregator().aggregate(["A", "A"]) == "A"
    assert WeightedAggregator([5, 3, 1]).aggregate(["A", "B", "B"]) == "A"
    assert AverageAggregator().aggregate([1, "2", None, 6]) == 3
    assert BordaAggregator().aggregate([["yes", "no"], "no", ["no", "yes"]]) == "no"


def test_a_veto_is_never_forced_and_its_text_is_kept():
    veto = SimpleNamespace(
        aggregate=lambda _: raise_(NoConsensusError("legal objects"))
    )
    result = hold(scripted((9, "A"), (1, "B")), aggregator=veto)
    assert outcome(result) == ("aborted", None, 3)
    assert (result["reason"], result["detail"]) == ("no_consensus", "legal objects")


def test_a_leader_that_an_aggregator_names_is_forced():
    unsure = NoConsensusError("too close", leaders=["B"])
    aggregator = SimpleNamespace(aggregate=lambda _: raise_(unsure))
    result = hold(scripted((9, "A"), (1, "B")), aggregator=aggregator)
    assert (outcome(result), result["detail"]) == (("forced", "B", 3), "too close")


def test_a_number_counts_only_on_the_scale():
    agents = scripted((1, 8.5), (1, 85), (1, 10), (1, 1))
    result = hold(agents, None, aggregator="average", scale=(1, 10))
    assert (result["winner"], causes(result)) == (6.5, {"a1": "invalid"})
    assert agents[0].calls[0].scale == (1, 10)
