"""A failure is not an opinion: a result that one could have changed says so."""

from itertools import permutations, product
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from consensus import NoVote, Rules, Vote
from protocol.aggregators import AGGREGATORS
from protocol.machine import VoteMachine, start_vote
from tests.kit import ABC, causes, hold, outcome, play, scripted

RANKINGS = [list(order) for size in (1, 2, 3) for order in permutations(ABC, size)]
ANSWERS = {
    "choice": ABC,
    "number": [1, 2, 5, 9],
    "ranking": RANKINGS,
    "approval": RANKINGS,
}


@pytest.mark.parametrize(
    "seats, settings, provisional",
    [
        ([(3, "!error"), (2, "B"), (2, "B")], {}, False),
        ([(3, "!error"), (2, "A"), (2, "B")], {}, True),
        ([(3, "!hang"), (2, "A"), (2, "B")], {}, True),
        ([(3, "!error", "A"), (2, "A"), (2, "B")], {}, True),
        ([(3, "rubbish"), (2, "A"), (2, "B")], {}, False),
        ([(3, "!abstain"), (2, "A"), (2, "B")], {}, False),
        ([(8, "A"), (6, "B"), (6, "C"), (1, "!error")], {}, False),
        ([(8, "A"), (7, "B"), (6, "C"), (1, "!error")], {}, True),
        ([(9, "!error"), (1, "A")], {}, True),
        ([(9, "rubbish"), (1, "!error")], {}, False),
        ([(1, "A"), (1, "B"), (0, "!error")], {}, False),
        ([(9, "A"), (1, "!error")], {"aggregator": "unanimous"}, True),
        ([(9, "A"), (1, "B"), (1, "!error")], {"aggregator": "unanimous"}, False),
        ([(9, 4), (1, "!error")], {"aggregator": "average"}, True),
        ([(9, 4), (1, "!error")], {"aggregator": "median"}, False),
        *(
            ([(9, ABC), (2, ["B"]), (1, "!error")], {"aggregator": name}, False)
            for name in ("borda", "instant_runoff", "schulze")
        ),
        (
            [(9, "A"), (0, "!error")],
            {"aggregator": SimpleNamespace(aggregate=lambda votes: votes[0].vote)},
            True,
        ),
    ],
)
def test_case(seats, settings, provisional):
    options = None if isinstance(seats[0][1], int) else ABC
    assert play(seats, options, **settings)["provisional"] == provisional


@given(st.data(), st.sampled_from(list(AGGREGATORS)), st.integers(1, 2))
def test_no_answer_of_those_who_failed_changes_a_firm_result(data, name, rounds):
    kind = AGGREGATORS[name].ballot
    answers, options = ANSWERS[kind], None if kind == "number" else ABC
    heard = data.draw(
        st.lists(
            st.tuples(st.integers(1, 20), st.sampled_from(answers)),
            min_size=1,
            max_size=5,
        )
    )
    failed = data.draw(st.lists(st.integers(0, 4), min_size=1, max_size=2))
    collect = data.draw(st.sampled_from(["all", "fastest", "cheapest"]))

    def vote(said, collect):
        seats = [*heard, *zip(failed, said)]
        return play(seats, options, aggregator=name, max_rounds=rounds, collect=collect)

    result = vote(["!error"] * len(failed), collect)
    assert result["provisional"] == vote(["!error"] * len(failed), "all")["provisional"]
    if not result["provisional"]:
        for said in product([*answers, "!abstain"], repeat=len(failed)):
            assert outcome(vote(said, "all")) == outcome(result)


@pytest.mark.parametrize(
    "patient, needs_whole_rounds, ending",
    [
        (True, True, ("aborted", None, 1)),
        (True, False, ("forced", "A", 3)),
        (False, True, ("forced", "A", 3)),
    ],
)
def test_a_patient_vote_shows_no_tallies_that_lack_a_failed_agent(
    patient, needs_whole_rounds, ending
):
    def answer(name, call):
        return Vote("v", call.round, name, name, cause="error" if name == "D" else None)

    rules = Rules()
    ledger = SimpleNamespace(
        recall=lambda *_: [],
        record=lambda *_: None,
        needs_whole_rounds=needs_whole_rounds,
    )
    roster = rules.seat({"A": 8, "B": 6, "C": 6, "D": 1})
    call = start_vote(rules, "v", ABC, "")
    machine = VoteMachine(rules, roster, call, ledger=ledger, patient=patient)
    machine.play(answer)
    assert outcome(machine.result()) == ending
    assert machine.provisional == (ending[0] == "aborted")


@pytest.mark.parametrize(
    "weight, ending", [(1, ("forced", "A", 3)), (5, ("aborted", None, 1))]
)
@pytest.mark.parametrize("collect", ["all", "fastest", "cheapest"])
def test_a_refusal_stands_and_no_hopeless_round_is_held(weight, ending, collect):
    agents = scripted((weight, NoVote("refused", "too long")), (3, "A"), (2, "B"))
    result = hold(agents, collect=collect)
    assert outcome(result) == ending and not result["provisional"]
    assert len(agents[0].calls) == 1 and causes(result, ending[2]) == {"a0": "refused"}
