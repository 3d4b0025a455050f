"""Fixtures and settings for every test."""

import os

import pytest
from hypothesis import HealthCheck, settings
from loguru import logger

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
