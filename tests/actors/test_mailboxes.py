"""Every message goes through a pykka inbox, and our actors behave as pykka's own."""

import contextvars
import gc
import weakref
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pykka
import pytest
from pykka._envelope import Envelope

from actors.runtime.mailbox import Dispatcher, LightActor, Mailbox
from consensus import Bus, Coordinator, CoordinatorActor, StaticAgent, VoterActor
from tests.kit import ABC, KINDS, hold, run, scripted


def test_each_message_is_put_in_an_inbox_and_handled_by_on_receive(monkeypatch):
    put, handled = Counter(), Counter()

    def watch(owner, method, note):
        real = getattr(owner, method)
        monkeypatch.setattr(owner, method, lambda me, x: note(me, x) or real(me, x))

    def note_put(inbox, envelope):
        assert isinstance(envelope, Envelope)
        put[type(inbox.actor()), type(envelope.message).__name__] += 1

    def note_handled(actor, message):
        handled[type(actor), type(message).__name__] += 1

    watch(Mailbox, "put", note_put)
    for kind in (VoterActor, CoordinatorActor):
        watch(kind, "on_receive", note_handled)
    hold([StaticAgent("rule", 2, "A"), *scripted((2, "!hang", "A"))])
    assert put == handled
    assert {
        (VoterActor, "StartVote"): 2,
        (VoterActor, "Retry"): 2,
        (VoterActor, "Result"): 2,
        (CoordinatorActor, "Vote"): 3,
        (CoordinatorActor, "_Deadline"): 1,
    }.items() <= put.items()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("journalled", [False, True])
def test_every_kind_of_agent_runs_in_its_own_callers_context(
    kind, journalled, tmp_path
):
    caller = contextvars.ContextVar("caller")

    def say_who_asks(_):
        asker = caller.get()
        caller.set("spoilt")
        return asker

    agents = [kind("a", 1, say_who_asks), StaticAgent("b", 1, "other")]
    journal = tmp_path / "j" if journalled else None

    def vote(number):
        caller.set(f"caller {number}")
        return [r["votes"][0]["vote"] for r in panel.decide()["history"]]

    with Coordinator(agents, journal=journal, timeout=60) as panel:
        with ThreadPoolExecutor(8) as pool:
            said = list(pool.map(vote, range(200)))
    assert said == [[f"caller {number}"] * 3 for number in range(200)]


def test_a_rule_agent_keeps_its_context_while_another_thread_delivers():
    caller, inside = contextvars.ContextVar("caller"), []
    panel = Coordinator([KINDS[-1]("a", 1, lambda _: caller.get())])

    def start_as(name):
        caller.set(name)
        return panel.start()

    with ThreadPoolExecutor(1) as pool:
        # The vote is queued from the pool while this thread is the one that delivers.
        panel.bus.subscribe(
            "busy", lambda name: inside.append(pool.submit(start_as, name).result())
        )
        caller.set("the deliverer")
        panel.bus.publish("busy", "the caller")
    assert inside[0].result(0)["winner"] == "the caller"


def test_closing_a_coordinator_looks_at_no_other_actor(monkeypatch):
    panels = [Coordinator([StaticAgent("a", 1, "A")]) for _ in range(200)]
    looks = []
    monkeypatch.setattr(
        pykka.ActorRef, "__eq__", lambda a, b: looks.append(a) or a is b
    )
    monkeypatch.setattr(
        pykka.ActorRef, "__hash__", lambda a: looks.append(a) or object.__hash__(a)
    )
    before = len(pykka.ActorRegistry.get_all())
    panels[100].close()
    assert len(looks) <= 4 and len(pykka.ActorRegistry.get_all()) <= before - 2


def test_a_removed_agents_actor_is_stopped():
    panel = Coordinator(scripted((1, "A"), (1, "A")))
    before = set(pykka.ActorRegistry.get_by_class(VoterActor))
    panel.remove_agent("a1")
    run(panel.run_vote(ABC))
    assert len(before - set(pykka.ActorRegistry.get_by_class(VoterActor))) >= 1
    assert not panel.bus.has_subscribers(panel.topics.agent("a1"))


@pytest.mark.parametrize(
    "base, arguments", [(pykka.ThreadingActor, []), (LightActor, [Dispatcher()])]
)
def test_our_runtime_behaves_as_pykkas_own(base, arguments):
    life = []

    class Counting(base):
        """Keeps a running total."""

        total = 0

        def on_start(self):
            life.append(self)

        def on_stop(self):
            life.remove(self)

        def on_receive(self, message):
            self.total += message
            return self.total

    ref = Counting.start(*arguments)
    ref.tell(1)
    assert (ref.ask(2), ref.proxy().total.get(), len(life)) == (3, 3, 1)
    with pytest.raises(TypeError):
        ref.ask("three")
    assert pykka.ActorRegistry.get_by_class(Counting) == [ref]
    assert (ref.stop(), ref.stop(), life) == (True, False, [])
    assert not pykka.ActorRegistry.get_by_class(Counting)
    with pytest.raises(pykka.ActorDeadError):
        ref.tell(1)


def test_panels_on_one_bus_do_not_hear_each_other():
    bus, heard = Bus(), []
    left, right = (Coordinator([StaticAgent("a", 1, o)], bus=bus, name=o) for o in "AB")
    left.subscribe(heard.append)
    assert right.decide(ABC, vote_id="v")["tallies"] == {"B": 1} and not heard
    assert left.decide(ABC, vote_id="v")["tallies"] == {"A": 1} and heard
    with pytest.raises(ValueError, match="already has a panel"):
        Coordinator(right.agents, bus=bus, name="B")
    agent = weakref.ref(right.agents[0])
    del right
    gc.collect()
    assert agent() is None
    assert Coordinator(left.agents, bus=bus, name="B").decide(ABC)["winner"] == "A"
