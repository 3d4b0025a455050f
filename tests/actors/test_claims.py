"""Coordinators on one journal take turns at a vote_id, so that only one pays for it."""

import asyncio
import os
import subprocess
import sys

import pytest

from consensus import Coordinator
from tests.kit import ABC, Scripted, now, outcome, python, run, running, scripted


def panel(path, *answers):
    """Return a coordinator whose agents take 1, 2, ... seconds to give these answers."""
    agents = [Scripted(f"a{n}", 1, a, delay=n + 1) for n, a in enumerate(answers)]
    return Coordinator(agents, journal=path / "j", timeout=None)


def calls(coordinator):
    return [len(agent.calls) for agent in coordinator.agents]


async def begin(coordinator, vote_id="v"):
    task = asyncio.create_task(coordinator.run_vote(ABC, vote_id=vote_id))
    await asyncio.sleep(0.01)
    return task


def test_the_second_waits_and_gets_the_firsts_result(tmp_path):
    async def main():
        return await asyncio.gather(await begin(first), await begin(second))

    with panel(tmp_path, "A", "A") as first, panel(tmp_path, "A", "A") as second:
        one, other = run(main())
    assert (one, calls(first), calls(second)) == (other, [1, 1], [0, 0])
    assert os.listdir(tmp_path) == ["j"]


def test_votes_with_other_ids_do_not_wait(tmp_path):
    async def main():
        await asyncio.gather(await begin(first, "v"), await begin(second, "w"))
        return now()

    with panel(tmp_path, "A", "A") as first, panel(tmp_path, "A", "A") as second:
        assert run(main()) == pytest.approx(2, abs=0.1)


@pytest.mark.parametrize("stop", ["cancel", "close"])
def test_the_second_goes_on_where_the_first_stopped(tmp_path, stop):
    async def main():
        task, waiting = await begin(first), await begin(second)
        await asyncio.sleep(1.5)
        (task.cancel if stop == "cancel" else first.close)()
        return await waiting

    with panel(tmp_path, "A", "A") as first, panel(tmp_path, "A", "A") as second:
        assert outcome(run(main())) == ("decided", "A", 1)
    assert calls(second) == [0, 1]


@pytest.mark.parametrize("stop", ["cancel", "close"])
def test_a_vote_that_is_stopped_while_it_waits_asks_no_one(tmp_path, stop):
    async def main():
        task, waiting = await begin(first), await begin(second)
        (waiting.cancel if stop == "cancel" else second.close)()
        await asyncio.wait([waiting])
        task.cancel()
        await asyncio.sleep(10)

    with panel(tmp_path, "A", "A") as first, panel(tmp_path, "A", "A") as second:
        run(main())
    assert calls(second) == [0, 0]


def test_a_vote_that_is_refused_keeps_no_one_waiting(tmp_path):
    with panel(tmp_path, "A", "!error") as first, panel(tmp_path, "A", "A") as edited:
        run(first.run_vote(ABC, vote_id="v"))
        edited.agents[0].signature = "another"
        with pytest.raises(ValueError, match="setup of agent"):
            run(edited.run_vote(ABC, vote_id="v"))
        run(asyncio.wait_for(first.run_vote(ABC, vote_id="v"), 60))
    assert calls(first) == [3, 6]  # only the one that failed is asked each round again


HANGING = """
import os, sys
from consensus import VoteCast
from tests.kit import *

def tell(event):
    if isinstance(event, VoteCast):
        if sys.argv[2] == "forks" and not os.fork():
            os._exit(len(sys.stdin.read()))
        print("one has voted", flush=True)

panel = Coordinator(scripted((1, "A"), (1, "!hang")), journal=sys.argv[1], timeout=None)
panel.subscribe(tell)
panel.decide(ABC, vote_id="v")
"""


@pytest.mark.parametrize(
    "how", ["alone", "forks"] if hasattr(os, "fork") else ["alone"]
)
def test_a_process_that_is_killed_gives_way(tmp_path, how):
    async def main():
        waiting = await begin(second)
        await asyncio.sleep(10)
        assert calls(second) == [0, 0]
        first.kill()
        first.wait()
        return await asyncio.wait_for(waiting, 10)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with running(sys.executable, "-c", HANGING, tmp_path / "j", how, **pipes) as first:
        first.stdout.readline()
        with Coordinator(
            scripted((1, "A"), (1, "A")), journal=tmp_path / "j"
        ) as second:
            assert outcome(run(main())) == ("decided", "A", 1)
    assert calls(second) == [0, 1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_workers_with_the_same_votes_buy_each_answer_once(tmp_path):
    script = """
import os, sys
from consensus import *
agent = FunctionAgent("a", 1, lambda question: os.write(1, b".") and "A")
panel = Coordinator([agent], journal=sys.argv[1])
panel.decide(["A"])
os.fork(), os.fork()
for number in range(30):
    panel.decide(["A"], vote_id=str(number))
"""
    done = python("-W", "ignore", "-c", script, tmp_path / "j")
    assert (done.stdout, done.stderr) == ("." * 31, "")
    assert not list(tmp_path.glob(".*"))
