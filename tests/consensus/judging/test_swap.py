"""Asking in both orders."""

import json

import pytest

from consensus import Coordinator, StaticAgent, batch
from tests import stub
from tests.consensus.judging.models import BATCH, PRICE, asked, column
from tests.kit import rows, write

PLAIN = 'template = "{{ first }} or {{ second }}"\noptions = ["A", "B", "tie"]\n'
SWAPPED = PLAIN + 'swap = { A = "first", B = "second" }\n'
ONCE = "[rules]\nmax_rounds = 1\n"


def picks(word):
    """Return a judge that finds this response wherever it stands."""
    return lambda request: "A" if asked(request).startswith(word) else "B"


@pytest.fixture(name="pairs", autouse=True)
def _pairs(command):
    del command
    write(q_csv="first,second\ngood,bad\nbad,good\n")


def test_a_judge_that_follows_the_position_abstains(command, models):
    models.panel(SWAPPED + ONCE, PRICE, fair=3, biased=1, even=1)
    models.acts = {"fair": picks("good"), "biased": "A", "even": "tie"}
    status, out, _ = command(*BATCH, "--votes", "v.csv")
    assert status == 0 and column("winner") == column("fair.vote") == ["A", "B"]
    assert column("biased.vote") == ["", ""] and column("even.vote") == ["tie", "tie"]
    assert "changed its vote with the order" in column("biased.reason")[0]
    table = {line.split()[0]: line for line in out.splitlines()}
    assert "100.0% (2 of 2)" in table["biased"] and "0.0% (0 of 2)" in table["fair"]
    assert sum(map(int, column("tokens"))) == models.tokens()
    assert models.bought() == {"fair": 4, "biased": 4, "even": 4}
    votes = {(row["item"], row["voter"]): row["vote"] for row in rows("v.csv")}
    assert (len(votes), votes["2", "fair"], votes["2", "biased"]) == (6, "B", "")


def test_no_tie_goes_to_the_first_option(command, models):
    models.panel(SWAPPED + ONCE, a=1, b=1)
    models.acts = {"a": picks("good"), "b": picks("bad")}
    command(*BATCH)
    assert column("status") == ["aborted"] * 2 and column("review") == ["True"] * 2


def test_turning_the_swap_on_and_off_buys_only_the_other_order(command, models):
    models.acts = {"a": picks("good")}
    for top, bought in [
        (PLAIN, {"a": 2}),
        (SWAPPED, {"a": 2}),
        (PLAIN, {}),
        (SWAPPED, {}),
    ]:
        models.panel(top, a=1)
        assert command(*BATCH)[0] == 0 and models.bought() == bought
        assert column("winner") == ["A", "B"]


def test_a_failed_half_does_not_buy_the_other_again(command, models):
    models.panel(SWAPPED, a=1)
    models.acts = {
        "a": lambda r: "A" if asked(r) == "good or bad" else stub.unavailable
    }
    assert command(*BATCH)[0] == 1 and column("status") == ["open", "open"]
    assert models.bought() == {"a": 2}
    models.acts = {"a": picks("good")}
    assert "expect 2 calls" in command(*BATCH, "--dry-run")[1]
    assert command(*BATCH)[0] == 0 and models.bought() == {"a": 2}


def test_a_later_round_is_shown_as_each_order_would_have_it(command, models):
    def judge(word):
        def act(request):
            if "round 2" in request.prompt:
                records[asked(request)] = json.loads(request.prompt.splitlines()[-1])
                return picks("good")(request)
            choice = picks(word)(request)
            return stub.says(stub.ballot(choice, f"{choice} is {word}"))

        return act

    records = {}
    write(q_csv="first,second\ngood,bad\n")
    models.panel(SWAPPED, a=1, b=1)
    models.acts = {"a": judge("good"), "b": judge("bad")}
    assert command(*BATCH)[0] == 0 and column("winner") == ["A"]
    for question, good in [("good or bad", "A"), ("bad or good", "B")]:
        assert {"for": good, "reason": f"{good} is good"} in records[question][
            "arguments"
        ]
        assert records[question]["tied"] == ["A", "B"]
    assert "0 calls made" in command(*BATCH)[1]


def test_numbers_as_options_and_a_python_agent_that_reads_the_row(command):
    write(
        reader_py="from consensus import Agent\n"
        "class Reader(Agent):\n"
        "    async def respond(self, call):\n"
        "        return 1 if call.data['first'] == 'good' else 2\n",
        p_toml='template = "{{ id }}"\noptions = [1, 2]\nswap = {1 = "first", 2 = "second"}\n'
        '[[agents]]\nid = "r"\nkind = "python"\ncallable = "reader:Reader"',
        q_csv="id,first,second\nx,good,bad\ny,bad,good\n",
    )
    assert command(*BATCH)[0] == 0 and column("winner") == ["1", "2"]


def fit(command, models, panel):
    """Calibrate on a batch of this panel, and return the option that uses the weights."""
    models.acts = {"a": picks("good")}
    write(t_csv="id,truth\n1,A\n2,B\n")
    models.panel(panel, a=1)
    command(*BATCH, "--votes", "v.csv")
    command("calibrate", "v.csv", "--truth", "t.csv", "--out", "w.json")
    return "--weights", "w.json"


@pytest.mark.parametrize("fitted, other", [(SWAPPED, PLAIN), (PLAIN, SWAPPED)])
def test_weights_are_refused_once_swap_is_turned_on_or_off(
    command, models, fitted, other
):
    weights = fit(command, models, fitted)
    evaluate = "evaluate", "v.csv", "--truth", "t.csv", *weights
    assert command(*BATCH, *weights)[0] == command(*evaluate)[0] == 0
    status, _, err = command("run", "p.toml", "--question", "good or bad", *weights)
    assert (status == 2) == ("fitted with swap" in err) == (fitted == SWAPPED)

    models.panel(other, a=1)
    command(*BATCH, "--votes", "v.csv")
    for line in ((*BATCH, *weights), evaluate):
        status, _, err = command(*line)
        assert status == 2
        assert f"fitted {'with' if fitted == SWAPPED else 'without'} swap" in err


def test_weights_from_votes_that_do_not_say_go_with_a_swap(command, models):
    models.acts = {"a": picks("good")}
    models.panel(SWAPPED, a=1)
    write(v_csv="item,voter,vote,swapped\n1,a,A,0\n2,a,B,0\n")
    command("calibrate", "v.csv", "--out", "w.json")
    assert command(*BATCH, "--weights", "w.json")[0] == 0


def test_a_live_vote_refuses_weights_that_were_fitted_with_a_swap():
    fitted = {"format": 2, "weights": {"a": 1}, "swapped": True}
    panel = Coordinator([StaticAgent("a", 1, "A")], calibration=fitted)
    with pytest.raises(ValueError, match="fitted with swap"):
        panel.decide(["A", "B"])
    asking = {"template": "{{ x }} {{ y }}", "swap": {"A": "x", "B": "y"}}
    (row,) = batch(panel, [{"x": 1, "y": 2}], options=["A", "B"], **asking)
    assert row["missing"] == "a: abstained"


def test_weights_are_refused_under_another_template(command, models):
    weights = fit(command, models, PLAIN)
    models.panel(PLAIN.replace("{{ ", "{{"), a=1)
    assert command(*BATCH, *weights)[0] == 0

    models.panel(PLAIN.replace("{{", "Be harsh. {{", 1), a=1)
    command(*BATCH, "--votes", "v.csv")
    for line in (BATCH, ("evaluate", "v.csv", "--truth", "t.csv")):
        status, _, err = command(*line, *weights)
        assert status == 2 and "another template" in err
