"""Fixtures and settings for every test."""

import os
import sys

import pytest
from hypothesis import HealthCheck, settings
from loguru import logger

from consensus.cli.app import main

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=int(os.environ.get("EXAMPLES", 300)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(name="log")
def _log():
    lines = []
    sink = logger.add(lambda line: lines.append(line.rstrip("\n")), format="{message}")
    yield lines
    logger.remove(sink)


@pytest.fixture(name="command")
def _command(tmp_path, monkeypatch, capsys):
    """Run ``consensus`` in an empty folder; return its status, output and errors."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["consensus", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return (stopped.value.code or 0, *capsys.readouterr())

    return command
