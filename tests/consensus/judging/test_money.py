"""What a batch will cost, and keeping it under a cap."""

import asyncio
import random
from pathlib import Path

import pytest

from consensus import Agent, Ballot, Coordinator, Usage, abatch, batch
from tests import stub
from tests.consensus.judging.models import (
    BATCH,
    PRICE,
    YES_OR_NO,
    always,
    column,
    questions,
)
from tests.kit import now, run, write


def spent(models):
    return (
        models.tokens("prompt_tokens") + 2 * models.tokens("completion_tokens")
    ) / 1000


def test_a_dry_run_shows_the_prompt_and_leaves_no_file(command, models):
    template = f'template = "Is {{{{ question }}}} true?"\n{YES_OR_NO}'
    models.panel(template, f'{PRICE}\ninstructions = "Be fair."')
    write(q_csv=questions(10))
    status, out, _ = command(*BATCH, "--dry-run", "--report", "r.html")
    assert status == 0 and "Is Q0 true?" in out and "Be fair." in out
    assert "expect 30 calls, at a cost of about" in out and "90 calls" in out
    assert not models.requests and {p.name for p in Path().iterdir()} == {
        "p.toml",
        "q.csv",
    }


def test_a_sample_corrects_the_forecast(command, models):
    models.panel(f"{YES_OR_NO}[rules]\nthreshold = 0.9\nmax_rounds = 2", PRICE)
    models.acts = {
        name: always(stub.votes(vote, usage=(70, 900)))
        for name, vote in {"a": "yes", "b": "yes", "c": "no"}.items()
    }
    write(q_csv=questions(30))
    assert "expect 90 calls" in command(*BATCH, "--dry-run")[1]
    command(*BATCH, "--sample", 10)
    models.bought()
    forecast = batch("p.toml", "q.csv", "out.csv.journal", dry_run=True)
    assert (forecast["finished"], forecast["reused"]["calls"]) == (10, 60)
    command(*BATCH)
    assert forecast["expected"]["calls"] == len(models.answered) == 120
    assert forecast["expected"]["cost"] == pytest.approx(spent(models), rel=0.05)


def test_unreadable_replies_are_in_the_cost(command, models):
    models.panel(more=PRICE)
    models.acts["c"] = always(stub.says("Hmm.", usage=stub.COUNTED))
    write(q_csv=questions(5))
    out = command(*BATCH)[1]
    assert sum(map(float, column("cost"))) == pytest.approx(spent(models))
    assert f"cost {spent(models):.2f}." in out


@pytest.mark.parametrize("usage", [stub.COUNTED, (10, 1), (100, 3000)])
def test_a_cap_leaves_the_rest_open_and_the_next_run_goes_on(command, models, usage):
    models.panel(more=PRICE)
    models.script = [stub.votes("yes", usage=usage)]
    write(q_csv=questions(40))
    command(*BATCH[:-1], "whole.csv")
    cap = spent(models) / 3
    models.bought()
    status, _, err = command(*BATCH, "--max-cost", cap, "--concurrency", 40, "--settle")
    assert status == 1 and "the cap" in err and 0.9 * cap <= spent(models) <= 1.02 * cap
    assert set(column("status")) == {"decided", "open"}
    assert command(*BATCH)[0] == 0 and len(models.answered) == 120


class Thinker(Agent):
    """Takes a number of tokens that nobody could guess, and says so when it is done."""

    def __init__(self, name, bills):
        super().__init__(name, 1, price={"input": 0, "output": 1e6})
        self.signature, self.bills, self.rng = name, bills, random.Random(name)

    async def respond(self, call):
        tokens = round(self.rng.lognormvariate(4, 1))
        self.bills.append(tokens)
        await asyncio.sleep(tokens / 100)
        return Ballot("yes", usage=Usage(0, tokens))


@pytest.mark.parametrize("seed", range(5))
def test_a_cap_holds_with_many_uneven_calls_in_flight(seed):
    bills = []
    panel = Coordinator([Thinker(f"{n}{seed}", bills) for n in "abc"], timeout=None)

    async def capped():
        await abatch(panel, [{"question": "?"}] * 500, max_cost=20_000, concurrency=200)
        return now()

    seconds = run(capped())
    assert sum(bills) == pytest.approx(20_000, rel=0.1)
    assert seconds < sum(bills) / 100 / 3  # most of them ran side by side


def test_a_cap_needs_every_models_price(command, models):
    write(p_toml=YES_OR_NO + models.seat("a", more=PRICE) + models.seat("b"))
    write(q_csv=questions(1))
    status, _, err = command(*BATCH, "--max-cost", 5)
    assert status == 2 and "needs a price for b;" in err and not models.requests


def test_samples_share_a_pace_that_is_outside_their_deadline(command):
    del command
    agent = '[[agents]]\nid = "a"\nkind = "static"\nopinion = "yes"\ntimeout = 1\n'
    write(p_toml=f"{agent}count = 3\nrpm = 60", q_csv=questions(10))

    async def paced():
        return await abatch("p.toml", "q.csv"), now()

    judged, seconds = run(paced())
    assert [row["missing"] for row in judged] == [""] * 10 and 28 <= seconds <= 31
