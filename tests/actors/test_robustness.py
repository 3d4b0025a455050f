"""Bad agents, many callers and careless hosts."""

import asyncio
import contextvars
import gc
import threading
from concurrent.futures import ThreadPoolExecutor

import pykka
import pytest

from consensus import Ballot, Coordinator, StaticAgent, log_event
from tests.kit import (
    ABC,
    KINDS,
    Doing,
    DoingAsync,
    Scripted,
    causes,
    eventually,
    hold,
    now,
    python,
    run,
    scripted,
)


class Unprintable(Exception):
    """Fails at whatever is asked of it."""

    def __str__(self):
        raise RuntimeError

    __repr__ = __hash__ = __eq__ = __str__


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    "error",
    [
        ValueError,
        asyncio.CancelledError,
        StopIteration,
        TimeoutError,
        Unprintable,
    ],
)
def test_an_agent_that_raises_loses_only_its_vote(kind, error):
    def fail(_):
        raise error

    host = pykka.ThreadingActor.start()
    panel = Coordinator([StaticAgent("good", 2, "A"), kind("bad", 1, fail)])
    try:
        for result in (asyncio.run(panel.run_vote(ABC)), panel.decide(ABC)):
            assert (result["winner"], causes(result)) == ("A", {"bad": "error"})
        assert host.is_alive()
    finally:
        host.stop()


@pytest.mark.parametrize(
    "rubbish",
    [
        "a",
        "",
        7,
        ["A"],
        {},
        b"A",
        float("nan"),
        10**5000,
        Unprintable(),
        Ballot("A", 7),
        Ballot("A", Unprintable(), Unprintable()),
    ],
    ids=lambda rubbish: type(rubbish).__name__,
)
def test_rubbish_is_invalid(rubbish):
    result = hold(
        [StaticAgent("good", 2, "A"), DoingAsync("bad", 1, lambda _: rubbish)]
    )
    assert (result["winner"], causes(result)) == ("A", {"bad": "invalid"})


@pytest.mark.parametrize("kind", KINDS)
def test_changing_the_options_harms_nobody(kind):
    def vandal(options):
        options[:] = ["Z"]
        return "Z"

    options = list(ABC)
    agents = [kind("bad", 1, vandal), kind("good", 2, lambda given: given[0])]
    result = Coordinator(agents).decide(options)
    assert (result["winner"], causes(result), options) == ("A", {"bad": "invalid"}, ABC)


def test_one_deadline_covers_the_round():
    async def main():
        await Coordinator(scripted((9, "A"), *[(1, "!hang")] * 5)).run_vote(ABC)
        return now()

    assert run(main()) == 5


def test_async_agents_get_their_own_task_on_the_callers_loop_with_its_context():
    trace, seen, timeouts = contextvars.ContextVar("trace"), [], []

    async def look(_):
        seen.append((asyncio.get_running_loop(), asyncio.current_task(), trace.get()))
        trace.set("spoilt")
        try:
            async with asyncio.timeout(1):
                await asyncio.sleep(2)
        except TimeoutError:
            timeouts.append(now())

    async def main():
        trace.set("mine")
        await Coordinator([DoingAsync(name, 1, look) for name in "ab"]).run_vote(ABC)
        return asyncio.get_running_loop()

    loop = run(main())
    assert len({task for _, task, _ in seen}) == 6 and timeouts == [1, 1, 2, 2, 3, 3]
    assert {(on, traced) for on, _, traced in seen} == {(loop, "mine")}


def test_plain_agents_run_side_by_side_and_leave_the_loop_free():
    barrier = threading.Barrier(51)

    async def main():
        agents = [
            Doing(f"a{n}", 1, lambda _: barrier.wait(20) * 0 or "A") for n in range(50)
        ]
        vote = asyncio.create_task(Coordinator(agents, timeout=30).run_vote(ABC))
        await asyncio.to_thread(barrier.wait, 20)
        return await vote

    assert asyncio.run(main())["support"] == 1


@pytest.mark.parametrize(
    "way", ["panel.decide(['A'])", "asyncio.run(panel.run_vote(['A']))"]
)
def test_a_thread_that_hangs_for_ever_does_not_stop_the_exit(way):
    done = python(
        "-Werror",
        "-c",
        f"""
import asyncio, threading
from consensus import *
class Stuck(Agent):
    def vote(self, options): threading.Event().wait()
panel = Coordinator([StaticAgent("a", 2, "A"), Stuck("b", 1)], timeout=0.05)
print({way}["history"][0]["missing"][0]["cause"])
""",
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "timeout\n", "")


def _echo(delay):
    async def echo(options):
        await asyncio.sleep(delay)
        return options[0]

    return echo


def test_500_votes_at_once_neither_mix_nor_queue():
    async def main():
        panel = Coordinator([DoingAsync(f"a{n}", 1, _echo(n)) for n in range(4)])
        votes = (panel.run_vote([f"x{n}", "y"]) for n in range(500))
        return await asyncio.gather(*votes), now()

    results, seconds = run(main())
    assert [r["tallies"] for r in results] == [{f"x{n}": 4} for n in range(500)]
    assert seconds == 3


def test_one_coordinator_serves_many_threads_and_loops():
    agents = [kind(kind.__name__, 1, lambda options: options[0]) for kind in KINDS]
    panel = Coordinator(agents, timeout=60)

    def vote(number):
        options = [f"x{number}", "y"]
        return (
            panel.decide(options)
            if number % 2
            else asyncio.run(panel.run_vote(options))
        )

    with ThreadPoolExecutor(16) as pool:
        results = list(pool.map(vote, range(500)))
    assert [r["tallies"] for r in results] == [{f"x{n}": 3} for n in range(500)]


def test_a_late_answer_counts_in_no_later_round_or_run():
    async def stubborn(_):
        try:
            await asyncio.sleep(60)
        except asyncio.CancelledError:
            await asyncio.sleep(1)
        return "B"

    async def main():
        panel = Coordinator([StaticAgent("a", 1, "A"), DoingAsync("b", 5, stubborn)])
        first = await panel.run_vote(ABC, vote_id="v")
        panel = Coordinator(panel.agents, max_rounds=1)
        again = [await panel.run_vote(ABC, vote_id="v") for _ in range(2)]
        await asyncio.sleep(2)
        return [first, *again]

    for result in run(main()):
        assert all(each["tallies"] == {"A": 1} for each in result["history"])


def test_cancelling_the_caller_cancels_the_agents_and_aborts():
    agents = scripted((1, "A"), (1, "!hang"))

    async def main():
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(Coordinator(agents).run_vote(ABC), 1)
        await asyncio.sleep(0)
        assert agents[1].cancelled == 1

    run(main())
    assert [[e.reason for e in agent.endings] for agent in agents] == [
        ["cancelled"]
    ] * 2


def test_a_running_vote_id_is_refused():
    async def main():
        panel = Coordinator([Scripted("a", 1, "A", delay=1)])
        votes = [panel.run_vote(ABC, vote_id="v") for _ in range(2)]
        return await asyncio.gather(*votes, return_exceptions=True)

    first, second = run(main())
    assert first["winner"] == "A" and "already running" in str(second)


def test_the_roster_changes_from_the_next_vote_on():
    async def main():
        panel = Coordinator(
            [Scripted("a", 1, "A", "B", delay=1), Scripted("b", 1, "B")]
        )
        first = asyncio.create_task(panel.run_vote(ABC))
        await asyncio.sleep(0.5)
        panel.remove_agent("a")
        panel.add_agent(StaticAgent("a", 5, "C"))
        assert (panel.weights, panel.total_weight) == ({"b": 1, "a": 5}, 6)
        return await panel.run_vote(ABC), await first

    second, first = run(main())
    assert (first["tallies"], second["tallies"]) == ({"B": 2}, {"C": 5, "B": 1})


def test_decide_works_inside_a_running_loop():
    async def main():
        return Coordinator(scripted((1, "A"))).decide(ABC)

    assert asyncio.run(main())["winner"] == "A"


def test_forgotten_coordinators_leave_nothing_behind():
    gc.collect()
    actors = set(pykka.ActorRegistry.get_all())
    for number in range(2000):
        agent = KINDS[number % 3]("a", 1, lambda options: options[0])
        panel = Coordinator([agent])
        if number % 2:
            agent.panel = panel
        assert panel.decide(ABC)["winner"] == "A"
    assert len(pykka.ActorRegistry.get_all()) >= len(actors) + 2
    del agent, panel
    gc.collect()
    eventually(lambda: all(t.name != "consensus" for t in threading.enumerate()))
    gc.collect()
    assert set(pykka.ActorRegistry.get_all()) <= actors


@pytest.mark.parametrize(
    "stop", [Coordinator.close, lambda _: pykka.ActorRegistry.stop_all()]
)
@pytest.mark.parametrize("inside", [True, False])
def test_stopping_returns_at_any_time_and_ends_the_vote(stop, inside):
    agents = scripted((1, "A"), (1, "!hang"))

    async def main():
        panel = Coordinator(agents)
        if inside:
            panel.subscribe(lambda event: hasattr(event, "weight") and stop(panel))
        else:
            asyncio.get_running_loop().call_later(1, stop, panel)
        return await panel.run_vote(ABC)

    result = run(main())
    assert (result["reason"], result["tallies"]) == ("cancelled", {"A": 1})
    assert [len(agent.endings) for agent in agents] == [1, 1]


def test_a_coordinator_outlives_stop_all_but_not_close():
    panel = Coordinator([StaticAgent("a", 1, "A")])
    pykka.ActorRegistry.stop_all()
    assert not pykka.ActorRegistry.get_all()
    assert panel.decide(ABC)["winner"] == "A"
    panel.close()
    assert not pykka.ActorRegistry.get_all()
    with pytest.raises(RuntimeError, match="closed"):
        panel.decide(ABC)


def test_text_stays_text_in_the_log(log):
    odd = "{0} <red>\n\x1b[2J"
    panel = Coordinator(
        [StaticAgent(odd, 1, odd, reason=odd), StaticAgent("b", 1, "B")]
    )
    panel.decide([odd, "B"])
    assert not log
    panel.subscribe(log_event)
    panel.decide([odd, "B"])
    shown = r"{0} <red>\n\x1b[2J"
    assert log[0] == f"[Round 1] Agent {shown} voted {shown} (weight 1)"
    assert f"[Round 2] Agent {shown} argues for {shown}: {shown}" in log
    assert all(line.isprintable() for line in log)


def test_secrets_in_an_error_are_blanked(monkeypatch):
    monkeypatch.setenv("VENDOR_API_KEY", "hunter2hunter2")
    error = OSError("hunter2hunter2 or sk-abcdefghijk at https://me:pw@127.0.0.1/")
    detail = hold(scripted((1, error)))["history"][0]["missing"][0]["detail"]
    assert detail == "OSError: *** or *** at https://***@127.0.0.1/"


def test_a_cancelled_id_is_free_at_once_while_another_thread_delivers():
    panel = Coordinator([Scripted("a", 1, "A", delay=0.01)])
    inside, asked_again = threading.Event(), threading.Event()
    panel.bus.subscribe("busy", lambda _: inside.set() or asked_again.wait(20))

    async def main():
        first = asyncio.create_task(panel.run_vote(ABC, vote_id="v"))
        await asyncio.sleep(0)
        threading.Thread(target=panel.bus.publish, args=("busy", None)).start()
        inside.wait(20)
        first.cancel()
        await asyncio.wait([first])
        second = asyncio.create_task(panel.run_vote(ABC, vote_id="v"))
        await asyncio.sleep(0)  # which returns only if asking did not block the loop
        asked_again.set()
        return await second

    assert asyncio.run(main())["winner"] == "A"
