"""Real llama.cpp and Ollama servers. Their small model votes at chance: this tests plumbing.

LLAMA_SERVER and OLLAMA name the programs, and LLAMA_MODEL a GGUF file. ``.ci/run`` sets them.
"""

import json
import os
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from consensus import LLMAgent
from tests.actors.judge import ask
from tests.kit import eventually, free_port, is_listening, judges, need, rows, running

COLD = {"params": "{temperature = 0, seed = 1}", "timeout": 300}
QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
SENTENCE = "The sea is wide and blue. "  # seven tokens
WINDOW = 512


def is_ready(port, path):
    if not is_listening(port):
        return False
    with closing(HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        return connection.getresponse().status == 200


@pytest.fixture(name="url", scope="module")
def _url():
    need("llama.cpp", os.environ.get("LLAMA_SERVER"))
    port = free_port()
    line = [os.environ["LLAMA_SERVER"], "-m", os.environ["LLAMA_MODEL"]]
    line += f"--host 127.0.0.1 --port {port} --alias smol --no-webui".split()
    line += "--threads 1 --ctx-size 8192 --parallel 4".split()
    with running(*line, **QUIET):
        eventually(lambda: is_ready(port, "/health"), 120)
        yield f"http://127.0.0.1:{port}/v1"


@pytest.fixture(name="ollama", scope="module")
def _ollama(tmp_path_factory):
    program, port = os.environ.get("OLLAMA"), free_port()
    need("Ollama", program)
    home = tmp_path_factory.mktemp("ollama")
    recipe = f"FROM {os.environ['LLAMA_MODEL']}\nPARAMETER num_thread 1\n"
    (home / "Modelfile").write_text(recipe, encoding="utf-8")
    environment = os.environ | {
        "HOME": str(home),
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_HOST": f"127.0.0.1:{port}",
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(WINDOW),
    }
    settings = {"env": environment, "cwd": home, **QUIET}
    with running(program, "serve", **settings) as server:
        try:
            eventually(lambda: is_ready(port, "/"), 120)
            subprocess.run([program, "create", "smol"], check=True, **settings)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.terminate()  # killed, it would leave the model's process behind
            server.wait(60)


def smol(url, model="smol", **settings):
    params = {"temperature": 0, "seed": 1}
    return LLMAgent("a", 1, model, base_url=url, params=params, timeout=300, **settings)


def test_three_judges(command, url):
    Path("p.toml").write_text(judges(url, **COLD), encoding="utf-8")
    result = json.loads(command("run", "p.toml", "--json")[1])
    votes = [vote["vote"] for vote in result["history"][0]["votes"]]
    assert len(votes) == 3 and set(votes) <= {"yes", "no"} and result["tokens"] > 0


def test_a_small_batch(command, url):
    Path("p.toml").write_text(judges(url, **COLD), encoding="utf-8")
    table = "id,question,options\n1,Is ice cold?,\n2,Is fire cold?,\n3,Pick a colour.,red|blue\n"
    Path("q.csv").write_text(table, encoding="utf-8")
    assert (
        command("batch", "p.toml", "q.csv", "--out", "o.csv", "--votes", "v.csv")[0]
        == 0
    )
    valid = {"1": ("yes", "no"), "2": ("yes", "no"), "3": ("red", "blue")}
    assert [row["vote"] in valid[row["item"]] for row in rows("v.csv")] == [True] * 9


@pytest.mark.parametrize("server", ["url", "ollama"], ids=["llama.cpp", "Ollama"])
def test_a_reply_is_counted_alike_streamed_or_not_and_cached_or_not(server, request):
    url, question = request.getfixturevalue(server), SENTENCE * 40 + "Is it wet?"
    votes = [ask(smol(url, stream=on), question, ["yes", "no"]) for on in (False, True)]
    assert {vote.vote for vote in votes} <= {"yes", "no"}
    assert votes[0].usage.input_tokens == votes[1].usage.input_tokens > 280


def test_llama_cpp_refuses_a_long_prompt(url):
    vote = ask(smol(url), SENTENCE * 400)
    assert (vote.cause, vote.usage) == ("refused", None)


@pytest.mark.parametrize("sentences", [63, 400], ids=["barely", "far"])
def test_a_prompt_too_long_for_ollama_gives_no_vote(ollama, sentences):
    vote = ask(smol(ollama), SENTENCE * sentences + "Is it wet?", ["yes", "no"])
    assert vote.cause == "refused" and "read only" in vote.detail
    assert vote.usage.input_tokens >= WINDOW / 2


def test_a_model_that_ollama_lacks_is_down(ollama):
    vote = ask(smol(ollama, "absent"))
    assert vote.down and "not found" in vote.detail
