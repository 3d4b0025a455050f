"""What many tests share: a virtual clock, scripted agents and the case files."""

import asyncio
import csv
import json
import os
import selectors
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from consensus import Agent, Coordinator, RuleAgent, Rules, Vote
from protocol.machine import VoteMachine, start_vote

ROOT = Path(__file__).parent.parent
ABC = ["A", "B", "C"]


class _SkippingSelector(
    selectors.DefaultSelector
):  # pylint: disable=too-many-ancestors
    now = 0.0

    def select(self, timeout=None):
        self.now += timeout or 0
        return super().select(None if timeout is None else 0)


def run(coroutine):
    """Run on a loop whose clock jumps to the next timer instead of waiting for it."""
    selector = _SkippingSelector()
    loop = asyncio.SelectorEventLoop(selector)
    loop.time = lambda: selector.now
    with asyncio.Runner(loop_factory=lambda: loop) as runner:
        return runner.run(coroutine)


def now():
    return asyncio.get_running_loop().time()


class Scripted(Agent):
    """Gives ``answers[round - 1]`` after ``delay``, and notes each call and cancel."""

    def __init__(self, agent_id, weight, *answers, delay=0, **settings):
        super().__init__(agent_id, weight, **settings)
        self.answers, self.delay = answers, delay
        self.calls, self.endings, self.cancelled = [], [], 0

    async def respond(self, call):
        self.calls.append(call)
        answer = self.answers[min(call.round, len(self.answers)) - 1]
        try:
            await asyncio.sleep(1e6 if answer == "!hang" else self.delay)
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        if isinstance(answer, BaseException):
            raise answer
        if answer == "!error":
            raise RuntimeError("out of order")
        return None if answer == "!abstain" else answer

    def on_ending(self, ending):
        self.endings.append(ending)


class Doing(Agent):
    """Votes by calling its ``initial_opinion`` on a thread."""

    def vote(self, options):
        return self.initial_opinion(options)


class DoingAsync(Agent):
    """The same, in a Task."""

    async def vote(self, options):  # pylint: disable=invalid-overridden-method
        answer = self.initial_opinion(options)
        return await answer if asyncio.iscoroutine(answer) else answer


class DoingAtOnce(RuleAgent):
    """The same, on the bus."""

    def choose(self, call):
        return self.initial_opinion(list(call.options))


KINDS = [Doing, DoingAsync, DoingAtOnce]


def scripted(*seats):
    """Make agents a0, a1, ... from rows of (weight, answer, answer, ...)."""
    return [Scripted(f"a{number}", *seat) for number, seat in enumerate(seats)]


def hold(agents, options=tuple(ABC), vote_id=None, **settings):
    """Hold one vote on the virtual clock."""
    with Coordinator(agents, **settings) as coordinator:
        return run(coordinator.run_vote(options, vote_id=vote_id))


def play(seats, options=tuple(ABC), observer=None, **settings):
    """Hold a vote among rows like ``scripted``'s, on the state machine alone."""
    rules = Rules(**settings)
    panel = {f"a{number:02}": seat for number, seat in enumerate(seats)}
    roster = rules.seat({name: seat[0] for name, seat in panel.items()})
    machine = VoteMachine(rules, roster, start_vote(rules, "v", options, ""), observer)

    def answer(name, call):
        said = panel[name][min(call.round, len(panel[name]) - 1)]
        failures = {"!error": "error", "!hang": "timeout", "!abstain": "abstained"}
        return Vote("v", call.round, name, said, cause=failures.get(str(said)))

    machine.play(answer)
    return machine.result()


def causes(result, number=1):
    return {m["agent_id"]: m["cause"] for m in result["history"][number - 1]["missing"]}


def outcome(result):
    return result["status"], result["winner"], result["rounds"]


def cases(name):
    lines = (ROOT / "tests" / "cases" / name).read_text("utf-8").splitlines()
    return [json.loads(line) for line in lines]


def python(*arguments, **settings):
    """Run a fresh interpreter in the project's root."""
    defaults = {"capture_output": True, "text": True, "timeout": 120, "cwd": ROOT}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, check=False, **defaults | settings)


def eventually(condition, seconds=20):
    """Wait for something that another thread or process gives no signal of."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running(*command, **settings):
    """Run a program in the background, and kill it afterwards."""
    with subprocess.Popen(
        list(map(str, command)), **{"cwd": ROOT} | settings
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def judges(url, names="abc", **keys):
    """Return a panel file with an LLM agent for each name."""
    more = "".join(f"{key} = {value}\n" for key, value in keys.items())
    agent = '[[agents]]\nid = "{}"\nkind = "llm"\nmodel = "smol"\nbase_url = "{}"\n{}'
    seats = "".join(agent.format(name, url, more) for name in names)
    return f'question = "Is water wet?"\noptions = ["yes", "no"]\n{seats}'


def rows(path):
    with open(path, encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def need(what, present):
    """Skip on a machine without it, but never in CI."""
    if not present:
        (pytest.fail if os.environ.get("ALL_TESTS") else pytest.skip)(f"needs {what}")


def write(**files):
    for name, text in files.items():
        Path(name.replace("_", ".")).write_text(text, encoding="utf-8")
