"""``rpm`` and ``tpm``, mostly on a virtual clock."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import pytest

from actors.agents.llm import retries
from actors.asking import Asker
from actors.pacing import Pace
from consensus import Agent, Ballot
from tests.actors.judge import ask, call, judge
from tests.kit import now, run
from tests.stub import Stub, says, unavailable, votes


class Clocked(Agent):
    """Notes when it is asked, and answers ten seconds later."""

    def __init__(self, tokens=0, **limits):
        super().__init__("a", 1, **limits)
        self.tokens, self.times = tokens, []

    async def respond(self, call):  # pylint: disable=redefined-outer-name
        self.times.append(now())
        await asyncio.sleep(10)
        return Ballot("A", tokens=self.tokens)


async def at_once(agent, count, question=""):
    asker = Asker(agent)
    return await asyncio.gather(*(asker.ask(call(question), 11) for _ in range(count)))


def busiest(times, seconds):
    return max(sum(start <= t < start + seconds for t in times) for start in times)


@pytest.mark.parametrize("rpm", [0.5, 60, 600, 30_000])
def test_requests_are_spread_evenly_and_outside_the_deadline(rpm):
    agent = Clocked(rpm=rpm)
    assert {vote.vote for vote in run(at_once(agent, 700))} == {"A"}
    assert busiest(agent.times, 1) <= max(rpm / 60, 1)
    assert busiest(agent.times, 60) <= max(rpm, 1)
    assert agent.times[0] == 0
    assert agent.times[-1] == pytest.approx(700 * 60 / rpm, rel=0.04)


def test_time_spent_idle_buys_no_burst():
    async def main(agent):
        await at_once(agent, 1)
        await asyncio.sleep(3600)
        await at_once(agent, 5)

    run(main(agent := Clocked(rpm=60)))
    assert busiest(agent.times, 1) == 1


@pytest.mark.parametrize("tokens, a_minute", [(100, 100), (3000, 3), (25_000, 1)])
def test_a_long_question_is_charged_before_it_is_sent(tokens, a_minute):
    agent = Clocked(tokens, tpm=10_000)
    run(at_once(agent, 200, "word" * tokens))
    assert a_minute * 0.95 <= busiest(agent.times, 60) <= a_minute


def test_tokens_beyond_the_estimate_hold_later_requests_back():
    agent = Clocked(1000, tpm=10_000)
    run(at_once(agent, 300, "word" * 500))
    assert agent.times[-1] == pytest.approx(300 * 1000 / 10_000 * 60, rel=0.04)


def test_the_two_limits_do_not_add_up():
    agent = Clocked(400, rpm=500, tpm=200_000)
    run(at_once(agent, 2000, "word" * 100))
    assert agent.times[-1] == pytest.approx(240, rel=0.1)


def test_a_cancelled_wait_takes_no_turn():
    async def main(pace):
        waits = [asyncio.create_task(pace.wait(0)) for _ in range(50)]
        await waits[0]
        for each in waits:
            each.cancel()
        await pace.wait(0)
        return now()

    assert run(main(Pace(60, None))) == pytest.approx(1, rel=0.04)


def test_one_limit_holds_across_loops_and_threads():
    pace, start = Pace(3000, None), time.monotonic()
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: asyncio.run(pace.wait(0)), range(11)))
    assert time.monotonic() - start >= 10 * 60 / 3000


def test_a_models_retries_and_restatements_each_take_a_turn(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)
    turns, wait = [], Pace.wait

    async def noting(pace, tokens):
        await wait(pace, tokens)
        turns.append((time.monotonic(), tokens))

    monkeypatch.setattr(Pace, "wait", noting)
    with Stub(unavailable, says("Hard to say."), votes("A")) as stub:
        agent = judge(stub, rpm=60, timeout=0.9, params={"max_tokens": 1000})
        assert ask(agent).vote == "A"
    assert len(turns) == 3 and all(tokens > 1000 for _, tokens in turns)
    assert all(later[0] - sooner[0] > 0.9 for sooner, later in pairwise(turns))


@pytest.mark.parametrize("limits", [{"rpm": 0}, {"tpm": -1}, {"rpm": "many"}])
def test_a_bad_limit_is_refused(limits):
    with pytest.raises((TypeError, ValueError), match="[rt]pm"):
        Clocked(**limits)
