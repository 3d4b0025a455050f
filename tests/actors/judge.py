"""What the tests of LLMAgent share."""

import asyncio

from actors.asking import Asker
from consensus import LLMAgent
from protocol.messages import StartVote
from tests.kit import ABC


def judge(stub, **settings):
    return LLMAgent("judge", 1, "smol", base_url=stub.url, **settings)


def call(question="Which?", options=tuple(ABC), **fields):
    return StartVote("v", tuple(options), question, **fields)


def ask(agent, *question, **fields):
    """Return the agent's VOTE, asking on a new event loop."""
    return asyncio.run(Asker(agent).ask(call(*question, **fields)))


def formats(stub):
    """Return the kind of response_format in each request so far."""
    return [body.get("response_format", {}).get("type") for _, body in stub.requests]
