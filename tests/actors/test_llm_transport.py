"""How LLMAgent reaches a server, and what it lets nobody else see."""

import asyncio
import copy
import pickle
import shutil
import ssl
import subprocess
import threading

import openai
import pytest

from actors.agents.llm import retries
from actors.asking import Asker
from consensus import Coordinator, LLMAgent
from tests import stub as acts
from tests.actors.judge import ask, call, judge
from tests.kit import ABC, free_port, need, python
from tests.stub import Stub, fails, says, stalls, votes


def by_client(stub, **settings):
    client = openai.AsyncOpenAI(base_url=stub.url, api_key="opensesame")
    return LLMAgent("judge", 1, "smol", client=client, **settings)


either_transport = pytest.mark.parametrize("make", [judge, by_client])


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr(retries, "FIRST_PAUSE", 0.001)


@either_transport
@pytest.mark.parametrize("stream", [False, True])
def test_a_cancel_hangs_up(make, stream):
    async def main(stub):
        panel = Coordinator([make(stub, stream=stream)])
        vote = asyncio.create_task(panel.run_vote(ABC))
        await asyncio.to_thread(stub.stalled.wait, 20)
        vote.cancel()
        return await asyncio.to_thread(stub.hung_up.wait, 20)

    with Stub(stalls) as stub:
        assert asyncio.run(main(stub))


@either_transport
def test_a_deadline_hangs_up(make):
    async def main(stub):
        vote = await Asker(make(stub, timeout=1)).ask(call())
        return vote.cause, await asyncio.to_thread(stub.hung_up.wait, 20)

    with Stub(stalls) as stub:
        assert asyncio.run(main(stub)) == ("timeout", True)


def test_concurrency_is_the_only_limit_on_connections():
    everyone = threading.Barrier(120, timeout=20)

    def act(request):
        everyone.wait()
        votes("A")(request)

    async def main(stub):
        asker = Asker(judge(stub, concurrency=120))
        return await asyncio.gather(*(asker.ask(call()) for _ in range(120)))

    with Stub(act) as stub:
        assert {vote.vote for vote in asyncio.run(main(stub))} == {"A"}


@either_transport
def test_a_redirect_is_not_followed(make):
    with Stub(votes("A")) as other, Stub(fails(307, Location=other.url)) as stub:
        vote = ask(make(stub, headers={"Api-Key": "opensesame"}))
    assert vote.down and other.url in vote.detail and not other.requests


def test_a_proxy_is_taken_from_the_environment(monkeypatch):
    with Stub(votes("A")) as stub, Stub(votes("B")) as proxy:
        monkeypatch.setenv("http_proxy", f"me:word@127.0.0.1:{proxy.server_port}")
        monkeypatch.setenv("no_proxy", "")
        assert ask(judge(stub)).vote == "B"
        monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
        assert ask(judge(stub)).vote == "A"
    assert proxy.requests[0][0]["Proxy-Authorization"] == "Basic bWU6d29yZA=="


def test_a_certificate_must_be_trusted(monkeypatch, tmp_path):
    need("openssl", shutil.which("openssl"))
    line = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out certificate"
    line += " -subj /CN=stub -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(line.split(), cwd=tmp_path, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "certificate", tmp_path / "key")
    stub = Stub(votes("A"))
    stub.socket = context.wrap_socket(stub.socket, server_side=True)
    stub.url = stub.url.replace("http:", "https:")
    with stub:
        vote = ask(judge(stub))
        assert vote.down and "certificate" in vote.detail and not stub.requests
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate"))
        assert ask(judge(stub)).vote == "A"


def test_the_sdk_is_not_loaded_without_a_client():
    code = "import sys; from consensus import LLMAgent; print('openai' in sys.modules)"
    assert python("-c", code).stdout == "False\n"


def test_agents_share_a_client_on_one_loop_after_another_and_leave_it_open():
    with Stub(votes("A")) as stub:
        client = openai.AsyncOpenAI(base_url=stub.url, api_key="opensesame")
        agents = [LLMAgent(name, 1, "smol", client=client) for name in "ab"]
        panel = Coordinator(copy.deepcopy(agents), max_rounds=1)
        results = [asyncio.run(panel.run_vote(ABC)) for _ in range(3)]
        results.append(panel.decide(ABC))
        panel.close()
    assert [result["tokens"] for result in results] == [22] * 4
    assert len(stub.requests) == 8 and not client.is_closed()
    with pytest.raises(TypeError, match="with a client cannot be pickled"):
        pickle.dumps(agents)


def test_an_azure_client_keeps_its_address_and_key():
    seen = []

    def act(request):
        seen.append((request.path, request.headers["api-key"], request.headers["X-A"]))
        votes("A")(request)

    with Stub(act) as stub:
        client = openai.AsyncAzureOpenAI(
            azure_endpoint=stub.url.removesuffix("/v1"), api_key="key", api_version="1"
        )
        agent = LLMAgent("judge", 1, "smol", client=client, headers={"X-A": "b"})
        assert ask(agent).vote == "A"
    path = "/openai/deployments/smol/chat/completions?api-version=1"
    assert seen == [(path, "key", "b")]


@pytest.mark.parametrize(
    "act, cause, down, requests",
    [
        (acts.wrong_key, "error", True, 1),
        (acts.unavailable, "error", False, 4),
        (acts.drops, "error", False, 4),
        (acts.too_long, "refused", False, 1),
    ],
)
def test_failures_mean_the_same_through_a_client(act, cause, down, requests):
    with Stub(act) as stub:
        vote = ask(by_client(stub))
    assert (vote.cause, vote.down, len(stub.requests)) == (cause, down, requests)


def test_a_client_whose_server_is_gone_is_down():
    client = openai.AsyncOpenAI(base_url=f"http://127.0.0.1:{free_port()}", api_key="x")
    assert ask(LLMAgent("judge", 1, "smol", client=client)).down


def test_a_client_must_be_async_and_alone():
    access = {"base_url": "http://127.0.0.1:1/v1", "api_key": "x"}
    with pytest.raises(TypeError, match="must be an AsyncOpenAI"):
        LLMAgent("judge", 1, "smol", client=openai.OpenAI(**access))
    with pytest.raises(ValueError, match="its own base_url"):
        LLMAgent("j", 1, "smol", client=openai.AsyncOpenAI(**access), api_key_env="K")


@pytest.mark.parametrize("by_environment", [False, True])
def test_openais_credentials_go_to_no_other_server(monkeypatch, by_environment):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "private-value")
    monkeypatch.setenv(
        "OPENAI_CUSTOM_HEADERS", "X-Key: private-value\nAuthorization: private-value"
    )
    with Stub(votes("A")) as stub:
        monkeypatch.setenv("OPENAI_BASE_URL", stub.url)
        agent = LLMAgent(
            "judge", 1, "smol", base_url=None if by_environment else stub.url
        )
        assert ask(agent).vote == "A"
        monkeypatch.setenv("MINE", "own-value")
        assert ask(judge(stub, api_key_env="MINE")).vote == "A"
    assert all("private-value" not in str(headers) for headers, _ in stub.requests)
    assert stub.requests[1][0]["Authorization"] == "Bearer own-value"


@pytest.mark.parametrize(
    "make, settings",
    [
        (judge, {"api_key_env": "MINE"}),
        (judge, {"headers_env": {"X-Gate": "MINE"}}),
        (judge, {"headers": {"Authorization": "Token opensesame"}}),
        (by_client, {}),
    ],
)
def test_a_key_that_the_server_repeats_is_kept_nowhere(
    make, settings, monkeypatch, tmp_path
):
    monkeypatch.setenv("MINE", "opensesame")
    with Stub(fails(401, "bad key opensesame"), says("opensesame?")) as stub:
        with Coordinator([make(stub, **settings)], journal=tmp_path / "j") as panel:
            results = [asyncio.run(panel.run_vote(ABC)) for _ in range(2)]
    assert "opensesame" in str(stub.requests[0][0])
    assert "opensesame" not in str(results) and "bad key ***" in str(results)
    assert b"opensesame" not in (tmp_path / "j").read_bytes()


def test_a_header_that_is_also_an_option_can_be_voted_for():
    with Stub(votes("production")) as stub:
        agent = judge(stub, headers={"X-Stage": "production"})
        assert ask(agent, options=["staging", "production"]).vote == "production"


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"api_key_env": "NOT_SET"}, "NOT_SET is not set"),
        ({"api_key_env": "sk-pasted"}, "api_key_env must name"),
        ({"headers_env": {"X-Gate": "sk-pasted"}}, "headers_env must name"),
        ({"headers": {"X-Gate": "sk-pasted\nX: y"}}, "X-Gate must be one line"),
        ({"headers": {"X-Gate: sk-pasted": ""}}, "header's name"),
    ],
)
def test_a_bad_key_or_header_is_refused_at_once_and_not_shown(settings, message):
    with pytest.raises(ValueError, match=message) as raised:
        LLMAgent("judge", 1, "smol", base_url="http://127.0.0.1:1/v1", **settings)
    assert "pasted" not in str(raised.value)
