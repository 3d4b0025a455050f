"""The state machine against a naive oracle, whatever the order and noise of arrival."""

from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

import consensus
from consensus import Call, Rules, Vote
from protocol.machine import VoteMachine, start_vote
from tests.kit import ABC, outcome

ANSWERS = st.sampled_from([*ABC, "A", "B", None, "!error", "Z"])
SEATS = st.lists(
    st.tuples(st.integers(0, 6), st.lists(ANSWERS, min_size=3, max_size=3)),
    min_size=1,
    max_size=7,
).filter(lambda seats: any(weight for weight, _ in seats))
SHARES = st.sampled_from([Fraction(n, 6) for n in range(6)])
SETTINGS = st.fixed_dictionaries(
    {
        "threshold": SHARES,
        "quorum": SHARES,
        "inclusive": st.booleans(),
        "force": st.booleans(),
        "max_rounds": st.integers(1, 3),
    }
)


def oracle(seats, *, threshold, quorum, inclusive, force, max_rounds):
    """Rules 1 to 8, as plainly as they can be put."""
    total = sum(weight for weight, _ in seats)
    for number in range(1, max_rounds + 1):
        behind = {o: [w for w, said in seats if said[number - 1] == o] for o in ABC}
        top = max(map(sum, behind.values()))
        leaders = [option for option in ABC if sum(behind[option]) == top]
        present = sum(w for w, said in seats if said[number - 1] in (*ABC, None))
        quorate = top > 0 and present > quorum * total
        passes = top > threshold * total or inclusive and top == threshold * total
        if quorate and passes and len(leaders) == 1:
            return "decided", leaders[0], number
    if quorate and force:
        return "forced", max(leaders, key=lambda o: max(behind[o])), max_rounds
    return "aborted", None, max_rounds


def drive(seats, rng, scale=int, costs=None, **settings):
    """Play a vote with a shuffled roster and arrivals, duplicates and late votes."""
    names = [f"a{number}" for number in range(len(seats))]
    panel = dict(rng.sample(list(zip(names, seats)), len(seats)))
    rules = Rules(**settings)
    weights = {name: scale(weight) for name, (weight, _) in panel.items()}
    roster = rules.seat(weights, dict(zip(names, costs or ())))
    machine = VoteMachine(rules, roster, start_vote(rules, "v", ABC, ""))
    asked, message = machine.start()
    while isinstance(message, Call):
        number = message.round
        for name in rng.sample(asked, len(asked)):
            for noise in (
                ("v", number - 1, name),
                ("v", number, "x"),
                ("w", number, name),
            ):
                assert machine.receive(Vote(*noise, "C")) is None
            answer = panel[name][1][number - 1]
            cause = "error" if answer == "!error" else None
            send = machine.receive(Vote("v", number, name, answer, cause=cause))
            assert machine.receive(Vote("v", number, name, "C")) is None
            if send:
                asked, message = send
                break
    assert sorted(asked) == names and machine.cancel() is None
    return machine.result()


@given(SEATS, SETTINGS, st.randoms(), st.sampled_from([1, 10**20, Fraction(1, 7)]))
def test_exact_weights_agree_with_the_oracle(seats, settings, rng, unit):
    result = drive(seats, rng, lambda weight: weight * unit, **settings)
    assert outcome(result) == oracle(seats, **settings)
    assert result["consensus"] == (result["status"] == "decided")


@given(SEATS, SETTINGS, st.randoms(), st.sampled_from([0.1, 1 / 3, 1 / 7, 1e-30, 1e30]))
def test_floats_agree_with_the_fractions_that_they_stand_for(
    seats, settings, rng, unit
):
    rough = settings | {name: float(settings[name]) for name in ("threshold", "quorum")}
    result = drive(seats, rng, lambda weight: weight * unit, **rough)
    assert outcome(result) == oracle(seats, **settings)


@given(
    SEATS,
    SETTINGS,
    st.randoms(),
    st.sampled_from(["Threshold", "Majority", "Weighted", "Unanimous"]),
    st.lists(st.sampled_from([0, 0.5, 1, 3]), max_size=7),
)
def test_the_collect_modes_agree(seats, settings, rng, name, costs):
    settings["aggregator"] = getattr(consensus, f"{name}Aggregator")()
    results = [
        drive(seats, rng, lambda weight: weight / 10, costs, collect=mode, **settings)
        for mode in ("all", "fastest", "cheapest")
    ]
    assert len(set(map(outcome, results))) == 1
    for result in results:
        undecided = result["history"][: -1 if result["status"] == "decided" else None]
        assert all(m["cause"] != "skipped" for r in undecided for m in r["missing"])
