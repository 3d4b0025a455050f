"""The rules of a vote, through the public facade."""

import json
import math
from decimal import Decimal
from fractions import Fraction

import pytest

from consensus import (
    Abort,
    Agent,
    Ballot,
    Coordinator,
    FollowerAgent,
    PersuadableAgent,
    RankedAgent,
    Result,
    Retry,
    StartVote,
    StaticAgent,
    weighted_average,
    weighted_vote,
)
from tests.kit import ABC, Scripted, cases, causes, hold, outcome, scripted


@pytest.mark.parametrize("case", cases("votes.jsonl"), ids=lambda case: case["name"])
def test_case(case):
    agents = scripted(*([a["weight"], *a["answers"]] for a in case["agents"]))
    result = hold(agents, case["options"], **case["settings"])
    assert {key: result[key] for key in case["expect"]} == case["expect"]
    assert json.loads(json.dumps(result)) == result


def test_consensus_in_the_first_round():
    agents = scripted((0.3, Ballot("A", "best")), (0.35, "A"), (0.35, "B"))
    tallies = {"A": 0.65, "B": 0.35}
    votes = [
        {"agent_id": "a0", "vote": "A", "weight": 0.3, "reason": "best"},
        {"agent_id": "a1", "vote": "A", "weight": 0.35},
        {"agent_id": "a2", "vote": "B", "weight": 0.35},
    ]
    assert hold(agents, vote_id="v") == {
        "vote_id": "v",
        "status": "decided",
        "winner": "A",
        "consensus": True,
        "support": 0.65,
        "rounds": 1,
        "tie_broken": False,
        "provisional": False,
        "confidence": None,
        "review": False,
        "reason": None,
        "detail": "",
        "cost": None,
        "total_weight": 1.0,
        "tallies": tallies,
        "tokens": 0,
        "history": [
            {"round": 1, "tallies": tallies, "tied": [], "votes": votes, "missing": []}
        ],
    }
    assert [agent.endings for agent in agents] == [[Result("v", "A", "decided", 1)]] * 3


def test_a_conflict_goes_to_later_rounds_with_the_tallies():
    agents = scripted((4, "A"), (3, "B"), (2, "C", "C", "B"))
    assert outcome(hold(agents)) == ("decided", "B", 3)
    first, second, _ = agents[0].calls
    assert isinstance(first, StartVote) and not first.tallies
    assert isinstance(second, Retry) and second.tallies == {"A": 4, "B": 3, "C": 2}
    assert not second.tied and not second.arguments
    with pytest.raises(TypeError):
        second.tallies["A"] = 9


def test_forced_choice():
    result = hold(scripted((4, "A"), (3, "B"), (2, "C")))
    assert outcome(result) == ("forced", "A", 3)
    assert (result["consensus"], result["support"]) == (False, 4 / 9)


def test_tied_leaders_argue_with_their_supporters_reasons():
    agents = scripted(
        (2, Ballot("B", "fast")), (2, Ballot("A", "safe")), (1, Ballot("C", "odd"), "B")
    )
    result = hold(agents)
    assert outcome(result) == ("decided", "B", 2)
    assert result["history"][0]["tied"] == ["A", "B"]
    call = agents[2].calls[1]
    assert (call.tied, call.options) == (("A", "B"), tuple(ABC))
    assert call.arguments == (("a0", "B", "fast"), ("a1", "A", "safe"))


def test_a_timeout_costs_one_vote_and_stops_the_work():
    agents = scripted((2, "A"), (1, "!hang"))
    result = hold(agents)
    assert (result["winner"], causes(result)) == ("A", {"a1": "timeout"})
    assert agents[1].cancelled == 1


def test_an_agent_may_carry_its_own_deadline():
    agents = [
        Scripted("patient", 3, "A", delay=50, timeout=60),
        Scripted("endless", 1, "A", delay=9999, timeout=math.inf),
        Scripted("hasty", 1, "B", delay=2, timeout=1),
        Scripted("usual", 1, "B", delay=6),
    ]
    assert causes(hold(agents)) == {"hasty": "timeout", "usual": "timeout"}
    assert [agent.cancelled for agent in agents] == [0, 0, 1, 1]


def test_an_abort_reaches_every_agent():
    agents = scripted((1, "A"), (1, "B"))
    hold(agents, vote_id="v", force=False)
    assert [agent.endings for agent in agents] == [[Abort("v", "no_consensus", 3)]] * 2


@pytest.mark.parametrize("kind", [Fraction, Decimal])
def test_exact_weights_have_no_tolerance(kind):
    result = hold(scripted((kind(1), "A"), (kind("1.00000000000000000001"), "B")))
    assert outcome(result) == ("decided", "B", 1)
    assert json.dumps(result)


@pytest.mark.parametrize(
    "answers, winner, tallies",
    [
        (["Paris", " paris ", "Paris", "Rome"], "Paris", {"Paris": 3, "Rome": 1}),
        (["1000", "1000.0", "1,000", "1e3", "1000"], "1000", {"1000": 5}),
        (["10", "9"], "9", {"9": 1, "10": 1}),
        (["b", "A"], "A", {"A": 1, "b": 1}),
        ([True, 1, 1], 1, {1: 2, "True": 1}),
        (["9" * 30, "9" * 29 + "8"], "9" * 29 + "8", {"9" * 29 + "8": 1, "9" * 30: 1}),
    ],
)
def test_open_answers(answers, winner, tallies):
    for order in (answers, answers[::-1]):
        result = hold(scripted(*((1, answer) for answer in order)), None)
        assert (result["winner"], result["tallies"]) == (winner, tallies)


def test_normalize_replaces_the_comparison():
    agents = scripted((2, "a"), (2, "A"), (1, "a."), (1, 7))
    result = hold(agents, None, normalize=lambda text: text.rstrip("."), max_rounds=1)
    assert (result["tallies"], causes(result)) == ({"a": 3, "A": 2}, {"a3": "invalid"})


def test_true_is_not_the_option_one():
    assert causes(hold(scripted((2, 1.0), (1, True)), [0, 1])) == {"a1": "invalid"}


@pytest.mark.parametrize(
    "arguments, expected",
    [
        (({"A": 0.6, "B": 0.4}, 1.0), ("A", True)),
        (({"A": 0.1 + 0.2, "B": 0.3}, 0.6), (None, False)),
        (({"A": 0.5, "B": 0.2}, 0.9999999999999999), (None, False)),
        (({"A": 10**18 + 1}, 2 * 10**18 + 1), ("A", True)),
        (({"A": 2, "B": 1}, 3, 2 / 3), (None, False)),
        (({"A": 2, "B": 1}, 3, 2 / 3, True), ("A", True)),
        (({"A": 2, "B": 2}, 5, 0.3), (None, False)),
        (({"A": 10**400 + 1, "B": 10**400}, 2 * 10**400 + 1), ("A", True)),
        (({}, 1), (None, False)),
    ],
)
def test_weighted_vote(arguments, expected):
    assert weighted_vote(*arguments) == expected


def test_weighted_average():
    assert weighted_average([1, 2, 4], [0.5, 0.25, 0.25]) == 2.0
    assert weighted_average([1e16, 1, -1e16], [1, 1, 1]) == 1 / 3
    assert weighted_average([0.1] * 3, [0.1, 0.2, 0.7]) == 0.1


def _one(**settings):
    return Coordinator([StaticAgent("a", 1, "A")], **settings)


@pytest.mark.parametrize(
    "mistake, names",
    [
        (lambda: StaticAgent("", 1, "A"), "agent_id"),
        (lambda: StaticAgent(7, 1, "A"), "agent_id"),
        (lambda: StaticAgent("x", -1, "A"), "'x'"),
        (lambda: StaticAgent("x", math.nan, "A"), "'x'"),
        (lambda: StaticAgent("x", Decimal("inf"), "A"), "'x'"),
        (lambda: StaticAgent("x", "1", "A"), "'x'"),
        (lambda: StaticAgent("x", True, "A"), "'x'"),
        (lambda: Agent("x", 1), "abstract"),  # pylint: disable=E0110
        (lambda: Coordinator([]), "agents"),
        (lambda: Coordinator(["a"]), "agents"),
        (lambda: Coordinator(scripted((0, "A"))), "weights"),
        (lambda: Coordinator(scripted((1e308, "A"), (1e308, "A"))), "weights"),
        (lambda: Coordinator(scripted((1, "A")) * 2), "'a0'"),
        (lambda: _one(threshold=50), "threshold"),
        (lambda: _one(threshold=1), "inclusive"),
        (lambda: _one(quorum=1), "quorum"),
        (lambda: _one(max_rounds=0), "max_rounds"),
        (lambda: _one(max_rounds=1.5), "max_rounds"),
        (lambda: _one(timeout=0), "timeout"),
        (lambda: _one(force="no"), "force"),
        (lambda: _one(collect="quick"), "collect"),
        (lambda: _one(aggregator=len), "aggregator"),
        (lambda: _one(treshold=0.5), "treshold"),
        (lambda: _one().decide("AB"), "options"),
        (lambda: _one().decide([]), "options"),
        (lambda: _one().decide({"A", "B"}), "options"),
        (lambda: _one().decide(["A", "A"]), "'A'"),
        (lambda: _one().decide(["A", None]), "options"),
        (lambda: _one().decide(ABC, question=7), "question"),
        (lambda: _one().remove_agent("b"), "'b'"),
        (lambda: _one().remove_agent("a"), "'a'"),
        (lambda: weighted_vote({"A": 2}, 1), "total_weight"),
        (lambda: weighted_average([1], [1, 2]), "weights"),
        (lambda: weighted_average([1], [0]), "weights"),
    ],
)
def test_a_bad_argument_is_named(mistake, names):
    with pytest.raises((TypeError, ValueError), match=names):
        mistake()


def test_a_ranked_agent_leaves_a_hopeless_option_for_the_leader_it_prefers():
    mover = RankedAgent("m", 2, ["C", "B", "A"])
    assert outcome(hold([*scripted((4, "A"), (3, "B")), mover])) == ("decided", "B", 2)


def test_a_follower_follows_as_often_as_told_and_repeats_exactly():
    def followed():
        agents = [StaticAgent("lead", 2, "A"), StaticAgent("other", 1, "B")]
        panel = Coordinator([*agents, FollowerAgent("f", 1, "C", 0.3)], max_rounds=2)
        return [panel.decide(ABC, f"q{n}")["consensus"] for n in range(1000)]

    assert 250 < sum(followed()) < 350
    assert followed() == followed()


@pytest.mark.parametrize("reason, status", [("because", "decided"), ("", "forced")])
def test_only_an_argument_persuades(reason, status):
    agents = [StaticAgent("a", 1, "A", reason=reason), PersuadableAgent("p", 1, "B")]
    assert hold(agents)["status"] == status


def test_a_subclass_of_a_built_in_agent_is_asked_its_own_way():
    class Contrary(StaticAgent):
        """Overrides the method that a StaticAgent's actor would skip."""

        async def vote(self, options):
            return options[-1]

    assert hold([Contrary("c", 1, "A")])["winner"] == "C"


def test_where_order_means_nothing_it_breaks_no_tie():
    level = hold(scripted((1, "A"), (1, "B")), ordered=False)
    assert (level["reason"], level["detail"]) == (
        "no_consensus",
        "the leaders are tied",
    )
    assert hold(scripted((1, "A"), (1, "A"), (2, "B")), ordered=False)["winner"] == "B"
