"""Against a real NATS broker, where one is installed."""

import asyncio
import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

import consensus
from actors.remote import wire
from consensus import Abort, Coordinator, Result, Retry, StartVote, StaticAgent, Vote
from protocol.messages import Argument
from tests.kit import ABC, causes, eventually, free_port, is_listening, need, running

HOSTED = """
import asyncio, pathlib
from consensus import Ballot

async def voter(question):
    if question == "hang":
        pathlib.Path("asked").touch()
        try:
            await asyncio.sleep(600)
        finally:
            pathlib.Path("cancelled").touch()
    return Ballot(question or 1 / 0, "from afar")
"""


@pytest.mark.parametrize(
    "message",
    [
        StartVote("v", ("A", 1, 2.5, True), "why?"),
        Retry(
            "v",
            (1, 2),
            "",
            "choice",
            2,
            {1: 0.5},
            (1,),
            (Argument("a", 1, "so"),),
            {"a": 1},
        ),
        Vote("v", 1, "a", ["A", "B"], "so", tokens=3),
        Result("v", 0, "forced", 3),
        Abort("v", "no_quorum", 3),
    ],
)
def test_each_message_survives_the_wire(message):
    back = wire.decode(wire.encode(message))
    assert (type(back), back) == (type(message), message)


@pytest.mark.parametrize(
    "data",
    [
        b"\xff",
        b"[]",
        b'{"version": 2}',
        b'{"version": 1, "type": "VOTE", "vote_id": 7}',
    ],
)
def test_a_malformed_message_is_refused(data):
    with pytest.raises(ValueError, match="malformed"):
        wire.decode(data)


class Site:
    """A broker that wants a token, and a host for the agent 'far away.*'."""

    def __init__(self, folder, stack):
        self.folder, self.stack, self.port = folder, stack, free_port()
        self.url = f"nats://sesame@127.0.0.1:{self.port}"
        (folder / "hosted.py").write_text(HOSTED)
        agent = (
            'id = "far away.*"\nweight = 99\nkind = "python"\ncallable = "hosted:voter"'
        )
        (folder / "p.toml").write_text(f"[[agents]]\n{agent}")
        self.broker, self.host = self.start_broker(), self.start_host()

    def start_broker(self):
        """Start NATS on this site's port."""
        line = ["nats-server", "-a", "127.0.0.1", "-p", self.port, "--auth", "sesame"]
        broker = self.stack.enter_context(running(*line, stderr=subprocess.DEVNULL))
        eventually(lambda: is_listening(self.port))
        return broker

    def start_host(self):
        """Start ``consensus serve``."""
        line = [sys.executable, "-m", "consensus", "serve", "p.toml", "--bus", self.url]
        host = self.stack.enter_context(
            running(*line, cwd=self.folder, stderr=subprocess.PIPE)
        )
        greeting = host.stderr.readline()
        assert greeting.startswith(b"Serving") and b"sesame" not in greeting
        return host

    def panel(self, name="far away.*", timeout=20):
        """Seat a remote agent beside a heavier local one."""
        remote = consensus.RemoteAgent(name, 1, self.url, timeout=timeout)
        return Coordinator([StaticAgent("near", 2, "A"), remote])


@pytest.fixture(name="site")
def _site(tmp_path):
    need("nats-server and nats-py", shutil.which("nats-server") and find_spec("nats"))
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


def test_a_remote_agent_votes_with_the_rosters_weight(site):
    panel = site.panel()

    async def many():
        return await asyncio.gather(
            *(panel.run_vote(ABC, "BC"[n % 2]) for n in range(100))
        )

    results = asyncio.run(many())
    assert [r["tallies"] for r in results] == [
        {"A": 2, "BC"[n % 2]: 1} for n in range(100)
    ]
    assert panel.decide(ABC, "B")["history"][0]["votes"][1]["reason"] == "from afar"
    assert "ZeroDivisionError" in str(panel.decide(ABC, ""))


def test_a_cancel_reaches_the_remote_agent(site):
    async def main():
        asyncio.create_task(site.panel().run_vote(ABC, "hang"))
        await asyncio.to_thread(eventually, (site.folder / "asked").exists)

    asyncio.run(main())
    eventually((site.folder / "cancelled").exists)


@pytest.mark.parametrize("victim", ["host", "broker"])
def test_a_death_in_mid_vote_costs_only_that_vote(site, victim):
    panel = site.panel(timeout=1)

    async def main():
        vote = asyncio.create_task(panel.run_vote(ABC, "hang"))
        await asyncio.to_thread(eventually, (site.folder / "asked").exists)
        getattr(site, victim).kill()
        return await vote

    result = asyncio.run(main())
    assert (result["winner"], causes(result)) == ("A", {"far away.*": "timeout"})
    if victim == "host":
        assert "nobody serves" in str(panel.decide(ABC, "A"))
    getattr(site, f"start_{victim}")()
    eventually(lambda: panel.decide(ABC, "A")["support"] == 1)


def test_another_language_votes_in_plain_json_and_rubbish_harms_nobody(site):
    heard = []

    async def answer(request):
        heard.append(call := json.loads(request.data))
        vote = {**call, "type": "VOTE", "agent_id": "near", "vote": "B", "weight": 99}
        if request.reply:
            await request.respond(
                b"{" if call["question"] else json.dumps(vote).encode()
            )

    async def main():
        client = await pytest.importorskip("nats").connect(site.url)
        await client.subscribe("consensus.agent.foreign", cb=answer)
        await client.publish(
            "consensus.agent.far%20away%2E%2A", b"\xff", reply="nowhere"
        )
        await client.flush()
        results = [await site.panel("foreign").run_vote(ABC, q) for q in ("", "garble")]
        await asyncio.to_thread(eventually, lambda: len(heard) == 4)
        await client.close()
        return results

    fair, garbled = asyncio.run(main())
    assert (fair["tallies"], causes(garbled)) == (
        {"A": 2, "B": 1},
        {"foreign": "invalid"},
    )
    assert sorted(call["type"] for call in heard) == ["RESULT"] * 2 + ["START_VOTE"] * 2
    assert b"malformed" in site.host.stderr.readline()
    assert site.panel().decide(ABC, "A")["support"] == 1
