"""What must reach the caller: exits, Ctrl-C, pytest's outcomes, and errors under strict."""

import asyncio
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest

from consensus import Coordinator, NoVote, StaticAgent
from tests.kit import ABC, KINDS, causes, hold, python, running, scripted

INTERRUPTS = [
    SystemExit,
    KeyboardInterrupt,
    pytest.fail.Exception,
    pytest.skip.Exception,
]


def _decide_on_a_thread(panel):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(panel.decide, ABC, vote_id="v").result()


WAYS = [
    lambda panel: panel.decide(ABC, vote_id="v"),
    lambda panel: asyncio.run(panel.run_vote(ABC, vote_id="v")),
    _decide_on_a_thread,
]


def raising_once(error):
    """Return a function that raises on its first call, and votes after that."""
    errors = [error]

    def act(_):
        if errors:
            raise errors.pop()
        return "A"

    return act


@pytest.mark.parametrize("error", INTERRUPTS)
@pytest.mark.parametrize("vote", WAYS)
@pytest.mark.parametrize("place", [*KINDS, "subscriber", "aggregator", "on_ending"])
def test_an_interrupt_reaches_the_caller_and_the_next_vote_works(error, vote, place):
    act, agents, settings = raising_once(error), [StaticAgent("good", 2, "A")], {}
    if place in KINDS:
        agents.append(place("bad", 1, act))
    elif place == "aggregator":
        settings["aggregator"] = SimpleNamespace(aggregate=act)
    elif place == "on_ending":
        agents[0].on_ending = act
    with Coordinator(agents, **settings) as panel:
        if place == "subscriber":
            panel.subscribe(act)
        with pytest.raises(error):
            vote(panel)
        result = vote(panel)
    assert (result["winner"], causes(result)) == ("A", {})


@pytest.mark.parametrize("kind", ["DoingAtOnce", "DoingAsync"])
def test_a_signal_handler_that_raises_always_gets_through(kind):
    script = f"""
import random, signal, sys
from tests.kit import *
panel = Coordinator([{kind}(name, 1, lambda _: "A") for name in "abcde"])
panel.subscribe(lambda event: None)
signal.signal(signal.SIGALRM, lambda *_: sys.exit(0))
# Python itself drops what is raised inside a finaliser or a weak reference's callback.
sys.unraisablehook = lambda _: signal.setitimer(signal.ITIMER_REAL, 0.001)
for seed in range(200):
    try:
        signal.setitimer(signal.ITIMER_REAL, random.Random(seed).uniform(1e-5, 2e-3))
        while True:
            assert panel.decide(ABC)["support"] == 1
    except SystemExit:
        assert panel.decide(ABC)["support"] == 1
print("done")
"""
    done = python("-c", script, timeout=60)
    assert (done.stdout, done.returncode) == ("done\n", 0)


def test_sigterm_ends_a_process_that_is_voting():
    script = """
import signal, sys, time
from tests.kit import *
def act(_):
    print("voting", flush=True)
    time.sleep(60)
signal.signal(signal.SIGTERM, lambda *_: sys.exit(3))
panel = Coordinator([DoingAtOnce("a", 1, act)])
while True:
    panel.decide(ABC)
"""
    with running(sys.executable, "-c", script, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGTERM)
        assert process.wait(20) == 3


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("vote", WAYS)
def test_under_strict_an_agents_error_is_raised(kind, vote):
    other = scripted((9, "!hang"))[0]
    agents = [other, kind("bad", 1, raising_once(AssertionError("wrong")))]
    with pytest.raises(AssertionError, match="wrong"):
        vote(Coordinator(agents, strict=True, timeout=None))
    assert [ending.reason for ending in other.endings] == ["error"]


def test_under_strict_a_failure_on_purpose_and_a_timeout_are_recorded():
    agents = scripted((9, "A"), (1, NoVote("refused", "not my field")), (1, "!hang"))
    assert causes(hold(agents, strict=True)) == {"a1": "refused", "a2": "timeout"}


def test_under_strict_an_error_in_on_ending_is_raised():
    agent = StaticAgent("a", 1, "A")
    agent.on_ending = raising_once(AssertionError("wrong"))
    with pytest.raises(AssertionError, match="wrong"):
        hold([agent], strict=True)
