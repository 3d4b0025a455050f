"""A real NATS broker for each test, where one is installed."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from importlib.util import find_spec

import pytest

from actors.remote import wire
from tests.actors.remote.site import Site
from tests.kit import need

HOSTED = """
import asyncio, pathlib

async def voter(question):
    pathlib.Path("asked").touch()
    while question == "wait" and not pathlib.Path("go").exists():
        await asyncio.sleep(0.01)
    return "B"
"""


@pytest.fixture(name="bare")
def _bare(tmp_path):
    """A site whose broker has not been started."""
    need("nats-server and nats-py", shutil.which("nats-server") and find_spec("nats"))
    (tmp_path / "hosted.py").write_text(HOSTED)
    (tmp_path / "p.toml").write_text(
        '[[agents]]\nid = "far"\nkind = "python"\ncallable = "hosted:voter"'
    )
    with ExitStack() as stack:
        yield Site(tmp_path, stack)


@pytest.fixture(name="site")
def _site(bare):
    bare.start_broker()
    return bare


@pytest.fixture(name="quick_pulse")
def _quick_pulse(monkeypatch):
    monkeypatch.setattr(wire, "HEARTBEAT_INTERVAL", 0.2)


@pytest.fixture(name="background")
def _background():
    with ThreadPoolExecutor() as threads:
        yield threads.submit
