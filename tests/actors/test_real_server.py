"""A real llama.cpp server. Its small model votes at chance: this tests plumbing only.

LLAMA_SERVER and LLAMA_MODEL name the program and a GGUF file; ``.ci/run`` sets both.
"""

import json
import os
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest

from tests.kit import eventually, free_port, is_listening, judges, need, rows, running

COLD = {"params": "{temperature = 0, seed = 1}", "timeout": 300}


@pytest.fixture(name="url", scope="module")
def _url():
    need("llama.cpp", os.environ.get("LLAMA_SERVER"))
    port = free_port()

    def is_ready():
        with closing(HTTPConnection("127.0.0.1", port)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200

    line = [
        os.environ["LLAMA_SERVER"],
        "-m",
        os.environ["LLAMA_MODEL"],
        "--alias",
        "smol",
    ]
    line += [
        "--host",
        "127.0.0.1",
        "--port",
        port,
        "-t",
        1,
        "-c",
        8192,
        "-np",
        4,
        "--no-webui",
    ]
    with running(*line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
        eventually(lambda: is_listening(port) and is_ready(), 120)
        yield f"http://127.0.0.1:{port}/v1"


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
