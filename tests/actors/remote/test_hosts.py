"""Remote agents and their hosts, over a real broker."""

import asyncio
import copy
import json
import pickle
import signal
import sys

import pytest
from msgspec.structs import replace

from actors.agents.function import FunctionAgent
from actors.failures import NoVote, Outage
from actors.remote import wire
from actors.signatures import signature_of
from consensus import Ballot, Coordinator, Result, StartVote, StaticAgent, Vote
from protocol.messages import Usage
from tests.actors.remote.site import ask, far
from tests.kit import ABC, causes, eventually, hold


def test_a_remote_agent_votes_with_the_rosters_weight(site):
    site.host(
        FunctionAgent("far away.*", 99, lambda q: Ballot(q or 1 / 0, "from afar"))
    )
    panel = Coordinator([StaticAgent("near", 2, "A"), site.remote("far away.*")])

    async def many():
        return await asyncio.gather(*(panel.run_vote(ABC, q) for q in "BC" * 50))

    assert [r["tallies"] for r in asyncio.run(many())] == [
        {"A": 2, q: 1} for q in "BC" * 50
    ]
    assert panel.decide(ABC, "B")["history"][0]["votes"][1]["reason"] == "from afar"
    assert "ZeroDivisionError" in str(panel.decide(ABC, ""))


@pytest.mark.parametrize(
    "answer",
    [
        Ballot("A", "so", usage=Usage(10, 5, calls=2)),
        Outage("401: wrong key"),
        NoVote("error", "503"),
        NoVote("refused", "too long", usage=Usage(10)),
        NoVote("invalid", "no vote", usage=Usage(10, 5), reply="Well. " * 500),
        None,
    ],
)
def test_an_answer_is_the_same_from_afar(site, answer):
    agent = far(answer, price={"input": 1, "output": 2})
    site.host(agent)
    shown = {"data": {"row": [1]}, "scale": (1.0, 5.0)}
    near, distant = ask(agent, **shown), ask(site.remote(), **shown)
    assert replace(distant, signature="") == near and agent.calls[1] == agent.calls[0]


def test_an_answer_that_cannot_be_sent_or_an_exit_costs_one_vote(site):
    site.host(FunctionAgent("far", 1, lambda q: object() if q else sys.exit(3)))
    assert ask(site.remote()).detail == "SystemExit: 3"
    assert ask(site.remote(), "object").cause == "invalid"


def test_the_default_deadline_is_not_held_against_a_host_that_is_working(site):
    site.host(far("B", delay=0.3))
    # The panel is on the virtual clock, so its seconds are up before any reply comes.
    assert hold([site.remote()])["winner"] == "B"
    assert causes(hold([site.remote()], timeout=5, max_rounds=1)) == {"far": "timeout"}
    assert causes(hold([site.remote(timeout=5)], max_rounds=1)) == {"far": "timeout"}


@pytest.mark.usefixtures("quick_pulse")
def test_heartbeats_go_on_while_the_agent_blocks(site):
    (site.folder / "hosted.py").write_text(
        "import time\nfrom actors.remote import wire\nwire.HEARTBEAT_INTERVAL = 0.2\n"
        "async def voter(question):\n time.sleep(1.6)\n return 'B'"
    )
    site.command("p.toml")
    assert ask(site.remote()).vote == "B"


def test_a_served_agent_that_hangs_has_a_deadline_too(site, monkeypatch):
    monkeypatch.setattr("actors.remote.agent.CALLABLE_TIMEOUT", 1.5)
    site.host(far("!hang"))
    assert ask(site.remote().untimed()).detail == "no answer in 1.5 s"


@pytest.mark.usefixtures("quick_pulse")
@pytest.mark.parametrize("victim", ["host", "broker"])
def test_a_death_in_mid_call_is_noticed_and_costs_only_that_call(
    site, victim, background
):
    kill = site.host(agent := far("B"))
    assert ask(remote := site.remote().untimed()).vote == "B"
    agent.answers = ["!hang"]
    asked = background(ask, remote)
    eventually(lambda: len(agent.calls) == 2)
    (kill if victim == "host" else site.broker.kill)()
    assert (
        asked.result().cause == "timeout" and "no sign of life" in asked.result().detail
    )
    vote = ask(remote)
    assert (
        vote.down
        and ("nobody serves" if victim == "host" else "cannot reach") in vote.detail
    )
    agent.answers = ["B"]
    _ = site.host(agent) if victim == "host" else site.start_broker()
    eventually(lambda: ask(remote).vote == "B")


def test_two_hosts_share_the_calls_and_each_hears_its_cancels_and_endings(site):
    twins = far("!hang"), far("!hang")
    for twin in twins:
        site.host(twin)

    async def main():
        panel = Coordinator([site.remote()])
        for number in range(40):
            asyncio.create_task(panel.run_vote(ABC, vote_id=str(number)))
        await asyncio.to_thread(
            eventually, lambda: sum(len(t.calls) for t in twins) >= 40
        )

    asyncio.run(main())
    eventually(lambda: all(0 < len(t.calls) == t.cancelled for t in twins))
    assert sorted(int(call.vote_id) for t in twins for call in t.calls) == [*range(40)]
    eventually(lambda: all(len(t.endings) == 40 for t in twins))


def test_a_withdrawal_on_the_heels_of_its_call_is_not_lost(site):
    site.host(agent := far("!hang"))

    async def main():
        client = await pytest.importorskip("nats").connect(site.url())
        for message in (
            StartVote("v"),
            Vote("v", 1, "far"),
            Result("v", "A", "decided", 1),
        ):
            await client.publish("consensus.agent.far", wire.encode(message), "inbox")
        await client.drain()

    asyncio.run(main())
    eventually(lambda: agent.endings)
    agent.answers = ["B"]
    assert ask(site.remote()).vote == "B"
    assert agent.cancelled == len(agent.calls) - 1


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_stopping_host_finishes_its_open_calls_and_takes_no_more(
    site, number, background
):
    host = site.command("p.toml")
    asked = background(ask, site.remote(), "wait")
    eventually((site.folder / "asked").exists)
    host.send_signal(number)
    assert host.stderr.readline() == "Stopping. Open calls to finish first: 1.\n"
    site.host(far("C"))
    assert {ask(site.remote()).vote for _ in range(10)} == {"C"}
    (site.folder / "go").touch()
    assert (asked.result().vote, host.wait(20), host.stderr.read()) == ("B", 0, "")


def test_a_second_signal_stops_a_host_at_once(site, background, monkeypatch):
    host = site.command("p.toml")
    asked = background(ask, site.remote(), "wait")
    eventually((site.folder / "asked").exists)
    host.terminate()
    host.stderr.readline()
    host.terminate()
    assert (host.wait(20), host.stderr.read()) == (0, "")
    monkeypatch.setattr(wire, "HEARTBEAT_INTERVAL", 0.01)
    assert asked.result().cause == "timeout"


@pytest.mark.usefixtures("quick_pulse")
def test_a_call_that_comes_as_the_only_host_stops_does_not_wait_it_out(
    site, background
):
    host = site.command("p.toml")
    background(ask, site.remote(), "wait")
    eventually((site.folder / "asked").exists)
    host.terminate()
    host.stderr.readline()
    assert "no sign of life" in ask(site.remote()).detail
    (site.folder / "go").touch()


def test_stored_answers_last_as_long_as_the_served_agent(site):
    def decide(vote_id):
        with Coordinator([site.remote()], journal=site.folder / "j.db") as panel:
            return panel.decide(ABC, vote_id=vote_id)["winner"]

    kill = site.host(first := far("A"))
    assert (decide("v"), decide("v"), len(first.calls)) == ("A", "A", 1)
    kill()
    assert decide("v") == "A"
    kill = site.host(same := far("A"))
    assert (decide("v"), same.calls) == ("A", [])
    kill()
    site.host(far("B"))
    with pytest.raises(ValueError, match="agent 'far'"):
        decide("v")


def test_an_answer_names_the_agent_that_gave_it(site):
    remote, names = site.remote(), set()
    for opinion in "AB":
        kill = site.host(far(opinion))
        names.add(name := signature_of(remote))
        assert ask(remote).signature == name
        kill()
    assert len(names) == 2 and signature_of(remote, last=name) == name
    assert signature_of(remote, last="a local agent's") != "a local agent's"


def test_a_copy_or_a_pickle_of_an_agent_in_use_votes_too(site):
    site.host(far("B"))
    assert ask(remote := site.remote(options={"name": "me"})).vote == "B"
    for twin in copy.deepcopy(remote), pickle.loads(pickle.dumps(remote)):
        assert ask(twin).vote == "B"


def test_another_language_votes_in_plain_json_and_rubbish_harms_nobody(
    site, monkeypatch
):
    monkeypatch.setattr("actors.remote.caller._SIGNING", 0.1)
    site.host(far("B"))
    heard, remote = [], site.remote("foreign")

    async def answer(request):
        heard.append(call := json.loads(request.data))
        if call["type"] == "START_VOTE":
            vote = {
                **call,
                "type": "VOTE",
                "agent_id": "near",
                "vote": "B",
                "weight": 99,
            }
            await request.respond(
                b"{" if call["question"] else json.dumps(vote).encode()
            )

    async def main():
        client = await pytest.importorskip("nats").connect(site.url())
        await client.subscribe("consensus.agent.foreign", cb=answer)
        await client.publish("consensus.agent.far", b"\xff", reply="nowhere")
        await client.flush()
        panel = Coordinator([StaticAgent("near", 2, "A"), remote])
        results = [await panel.run_vote(ABC, q) for q in ("", "garble")]
        await asyncio.to_thread(eventually, lambda: len(heard) == 4)
        assert signature_of(remote, last="served by ours") == "served by "
        await client.close()
        return results

    fair, garbled = asyncio.run(main())
    assert (fair["tallies"], causes(garbled)) == (
        {"A": 2, "B": 1},
        {"foreign": "invalid"},
    )
    assert sorted(m["type"] for m in heard[:4]) == ["RESULT"] * 2 + ["START_VOTE"] * 2
    assert "malformed" in site.reports[1] and ask(site.remote()).vote == "B"
