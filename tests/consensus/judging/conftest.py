"""Fixtures for the tests of ``batch``."""

import pytest

from tests.consensus.judging.models import Models


@pytest.fixture(name="models")
def _models(monkeypatch):
    monkeypatch.setattr("actors.agents.llm.retries.FIRST_PAUSE", 0.001)
    with Models() as models:
        yield models
