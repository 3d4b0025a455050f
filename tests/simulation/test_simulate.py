"""``simulate``: any agents, on a virtual clock."""

import asyncio
import copy
import math
import pickle
import random
import threading
import time
from concurrent.futures import Future

import pytest

from consensus import (
    FollowerAgent,
    FunctionAgent,
    LLMAgent,
    RuleAgent,
    StaticAgent,
    VoteWorkflowBuilder,
    simulate,
)
from protocol.aggregators import AGGREGATORS
from simulation import virtual_vote
from tests.kit import (
    ABC,
    KINDS,
    Doing,
    DoingAsync,
    DoingAtOnce,
    Scripted,
    causes,
    hold,
    outcome,
)
from tests.stub import Stub, votes

FAULTS = {"delay": 2, "drop": 0.15, "duplicate": 0.2, "crash": 0.1}


def fail(_):
    raise AssertionError("the agent's own assert")


def test_sleeping_takes_only_virtual_time_and_each_agent_has_its_own_deadline():
    agents = [
        Scripted("slow", 3, "A", delay=3e9, timeout=math.inf),
        Scripted("late", 1, "B", delay=3000),
        Scripted("hasty", 1, "B", delay=2, timeout=1),
    ]
    run = simulate(agents, ABC, timeout=60)
    assert (run.seconds, run.winner) == (3e9, "A")
    assert [d.time for d in run.transcript if d.fate == "deadline"] == [1, 60]
    assert [agent.cancelled for agent in agents] == [0, 1, 1]
    assert all([e.winner for e in agent.endings] == ["A"] for agent in agents)


@pytest.mark.parametrize("faults", [{}, FAULTS])
def test_every_kind_of_agent_is_asked_in_the_same_order(faults):
    def transcript(kinds, seed):
        choose = random.Random(seed).choice  # shared, so any other order would show
        agents = [kind(f"a{n}", 1, choose) for n, kind in enumerate(kinds)]
        return simulate(agents, ABC, seed, **faults).transcript

    for seed in range(10):
        mixed = transcript(KINDS * 2, seed)
        assert mixed == transcript(KINDS * 2, seed) != transcript(KINDS * 2, seed + 1)
        assert all(
            mixed == transcript([kind] * 6, seed) for kind in (Doing, DoingAsync)
        )
        assert mixed == transcript([DoingAtOnce] * 6, seed)


@pytest.mark.parametrize("collect", ["all", "fastest", "cheapest", "likely"])
@pytest.mark.parametrize("name", AGGREGATORS)
def test_the_result_is_the_live_one(name, collect):
    rng = random.Random(name)
    for _ in range(5):
        lists = [rng.sample([1, 2, 3], 2) for _ in range(5)]
        is_list = AGGREGATORS[name].ballot in ("ranking", "approval")
        seats = [(f"a{n}", n + 1, o if is_list else o[0]) for n, o in enumerate(lists)]
        for agents in (
            [FollowerAgent(*seat) for seat in seats],
            [Scripted(*seat, delay=rng.uniform(0, 7)) for seat in seats],
        ):
            rules = {"aggregator": name, "collect": collect}
            live = hold(agents, [1, 2, 3], "0", **rules)
            assert simulate(agents, [1, 2, 3], **rules).result == live


def test_agents_see_the_question_and_data_and_weights_hold_for_the_one_vote():
    agents = [Scripted("a", 1, "A"), Scripted("b", 2, "B")]
    run = simulate(agents, ABC, question="Why?", data={"x": 1}, weights={"a": 5})
    assert (run.winner, run.weights) == ("A", {"a": 5, "b": 2})
    assert [(call.question, call.data) for call in agents[0].calls] == [
        ("Why?", {"x": 1})
    ]
    assert simulate(agents).winner == "B"


@pytest.mark.parametrize("faults", [{}, {"delay": 0.1}])
@pytest.mark.parametrize("kind", KINDS)
def test_an_agents_exception_is_raised_unless_told_otherwise(kind, faults):
    agents = [StaticAgent("fine", 2, "A"), kind("broken", 1, fail)]
    with pytest.raises(AssertionError, match="own assert"):
        simulate(agents, ABC, **faults)
    lenient = simulate(agents, ABC, strict=False, **faults)
    assert causes(lenient.result) == {"broken": "error"}
    with pytest.raises(pytest.fail.Exception):
        simulate([kind("a", 1, lambda _: pytest.fail())], ABC, strict=False, **faults)


def test_an_error_in_on_ending_or_an_aggregator_is_raised(log):
    agent = StaticAgent("a", 1, "A")
    agent.on_ending = fail
    with pytest.raises(AssertionError, match="own assert"):
        simulate([agent], ABC)
    assert simulate([agent], ABC, strict=False).winner == "A" and len(log) == 1
    broken = type("Broken", (), {"aggregate": lambda *_: 1 / 0})()
    with pytest.raises(ZeroDivisionError):
        simulate([Scripted("a", 1, "A")], ABC, aggregator=broken, strict=False)


async def poll(seconds):
    while True:
        await asyncio.sleep(seconds)


@pytest.mark.parametrize(
    "kind, wait",
    [
        (DoingAsync, lambda _: asyncio.Event().wait()),
        (DoingAsync, lambda _: asyncio.sleep(math.inf)),
        (DoingAsync, lambda _: poll(1)),
        (DoingAsync, lambda _: poll(0)),
        (DoingAtOnce, lambda _: Future()),
        (Doing, lambda _: threading.Event().wait(5)),
    ],
)
def test_an_agent_that_waits_for_ever_cannot_hang_it(kind, wait, monkeypatch):
    monkeypatch.setattr(virtual_vote, "_MAX_PATIENCE", 0.01)
    monkeypatch.setattr(virtual_vote, "_MAX_AIMLESS_TICKS", 100)
    monkeypatch.setattr("simulation.clock._MAX_SPINS", 100)
    agents = [Scripted("fine", 2, "A", delay=1), kind("stuck", 1, wait)]
    run = simulate(agents, ABC)
    assert (run.seconds, causes(run.result)) == (5, {"stuck": "timeout"})
    with pytest.raises(RuntimeError, match="wait for ever for 'stuck'; set a timeout"):
        simulate(agents, ABC, timeout=None)


def test_work_on_a_thread_takes_no_virtual_time():
    def slowly(_):
        time.sleep(0.01)
        return asyncio.run(asyncio.sleep(0, "A"))

    agents = [
        Doing("plain", 1, slowly),
        DoingAsync("async", 1, lambda options: asyncio.to_thread(slowly, options)),
    ]
    run = simulate(agents, ABC, timeout=1e-6)
    assert (run.seconds, run.result["tallies"]) == (0, {"A": 2})


def test_a_rule_agent_may_answer_later():
    class Chair(RuleAgent):
        """Settles the deputy's answer once it is asked itself."""

        def choose(self, call):
            promise.set_result("B")
            return "B"

    promise = Future()
    run = simulate([DoingAtOnce("deputy", 1, lambda _: promise), Chair("c", 1)], ABC)
    assert (run.seconds, run.result["tallies"]) == (0, {"B": 2})


def test_it_works_inside_a_running_loop():
    async def cell():
        run = simulate([Scripted("a", 1, "A", delay=4)], ABC)
        return run.seconds, await asyncio.create_task(asyncio.sleep(0, "still going"))

    assert asyncio.run(cell()) == (4, "still going")


def test_a_nested_workflow_keeps_its_deadlines_in_virtual_time():
    builder = VoteWorkflowBuilder().add_voter(lambda question: "B", 3)
    inner = builder.add_voter(Scripted("late", 1, "!hang")).build(timeout=1000)
    run = simulate([inner.as_agent("inner", 2), StaticAgent("a", 1, "A")], ABC)
    assert (run.seconds, run.winner) == (1000, "B")


def test_a_nested_workflow_whose_call_is_lost_misses_the_panels_deadline():
    inner = VoteWorkflowBuilder().add_voter(lambda question: "B").build()
    run = simulate([inner.as_agent("inner")], ABC, drop=1)
    assert (run.seconds, causes(run.result)) == (15, {"inner": "timeout"})


def test_a_rate_limit_is_kept_in_virtual_time_and_afresh_in_each_run():
    agents = [Scripted("paced", 1, "A", rpm=1), StaticAgent("other", 1, "B")]
    first, again = (simulate(agents, ABC) for _ in "12")
    assert first == again and first.seconds == pytest.approx(120, rel=0.05)
    assert not any(record["missing"] for record in first.result["history"])
    assert simulate(agents, ABC, drop=1).result["reason"] == "no_quorum"


def test_a_real_server_is_waited_for():
    with Stub(votes("B")) as stub:
        run = simulate([LLMAgent("judge", 1, "smol", base_url=stub.url)], ABC)
    assert outcome(run.result) == ("decided", "B", 1)


def test_faults_are_independent_of_what_the_model_drew_from_the_same_seed():
    agree = 0
    for seed in range(400):
        first = simulate([StaticAgent("a", 1, "A")], ABC, seed, drop=0.5).transcript[0]
        agree += (first.fate == "dropped") == (random.Random(seed).random() < 0.5)
    assert 160 < agree < 240


def test_followers_keep_nothing_even_if_the_ending_is_lost():
    agents = [FollowerAgent(f"f{n}", n + 1, option) for n, option in enumerate(ABC * 2)]
    before = [copy.deepcopy(vars(agent)) for agent in agents]
    assert max(simulate(agents, ABC, seed, **FAULTS).rounds for seed in range(50)) == 3
    assert list(map(vars, agents)) == before


def test_a_run_can_be_pickled_and_copied():
    run = simulate([Scripted("a", 1, "x")], None, 3, 0.5, normalize=lambda a: a.upper())
    for twin in (pickle.loads(pickle.dumps(run)), copy.deepcopy(run)):
        assert (twin.result, twin.transcript) == (run.result, run.transcript)
        assert twin == run == copy.deepcopy(twin)


@pytest.mark.parametrize(
    "mistake, message",
    [
        ({"drop": 10}, "drop must be between 0 and 1"),
        ({"delay": -1}, "delay must not be negative"),
        ({"seed": None}, "seed must be a whole number"),
        ({"treshold": 0.6}, "treshold"),
        ({"agents": [object()]}, "must be Agent objects"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises((TypeError, ValueError), match=message):
        simulate(**{"agents": [StaticAgent("a", 1, "A")], "options": ABC} | mistake)


def test_a_repeated_call_does_not_start_an_agents_work_again():
    started = []

    async def think(question):
        started.append(question)
        await asyncio.sleep(100)
        return "A"

    agents = [FunctionAgent("a", 1, think)]
    run = simulate(agents, ABC, delay=1, duplicate=1, timeout=1000)
    assert run.winner == "A" and len(started) == 1
