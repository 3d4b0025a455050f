"""A language model as a voter."""

import asyncio
import math
from collections.abc import Mapping
from typing import Any

from actors.agents.base import Agent, Ballot
from actors.agents.function import ballot_from
from actors.agents.llm.chat import ChatServer, Connection, Rejected, Reply
from actors.agents.llm.prompts import chat_messages, reply_formats
from actors.failures import NoVote
from actors.signatures import digest
from protocol.arithmetic import Weight, check_count
from protocol.messages import Call, Usage


class LLMAgent(Agent):
    """Asks ``model`` on any server that speaks OpenAI's chat API.

    api_key_env: the environment variable that holds the key. Only for OpenAI's own
        server does it default to ``OPENAI_API_KEY``.
    concurrency: the most calls at one time, on each event loop. Waiting for a turn
        does not count toward ``timeout``; retries do.
    params: more request fields, such as ``temperature`` or ``max_tokens``.
    """

    timeout = 60.0
    keeps_time = True
    sees_data = False

    def __init__(  # pylint: disable=too-many-arguments
        self,
        agent_id: str,
        weight: Weight,
        model: str,
        *,
        instructions: str = "",
        base_url: str | None = None,
        api_key_env: str | None = None,
        concurrency: int = 32,
        params: Mapping[str, Any] | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(agent_id, weight, **settings)
        if not isinstance(model, str) or not model:
            raise ValueError(f"agent {agent_id!r} needs the name of a model")
        self.model, self.instructions = model, instructions
        self.params = dict(params or {})
        limit = check_count(concurrency, f"the concurrency of agent {agent_id!r}")
        self._server = ChatServer(base_url, api_key_env, limit)
        # The first of reply_formats() that the server is known to take.
        self._format = 0
        self.signature = f"{model} {digest(instructions)}"

    async def respond(self, call: Call) -> Ballot:
        connection = await self._server.connections.get()
        seconds = None if self.timeout == math.inf else self.timeout
        delays: list[str] = []
        try:
            async with connection.slots, asyncio.timeout(seconds):
                text, finish, tokens = await self._ask(connection, call, delays)
        except TimeoutError:
            why = "".join(f"; {cause}" for cause in delays[-1:])
            raise NoVote("timeout", f"no answer in {seconds:g} s{why}") from None
        # Some servers give no finish_reason; then only closed JSON is known to be whole.
        whole = finish or text.rstrip("` \n").endswith("}")
        if not whole or finish in ("length", "content_filter"):
            why = (
                f"cut off ({finish or 'no end'})"
                if text
                else "empty, or was not streamed"
            )
            raise NoVote("invalid", f"the reply was {why}", tokens)
        return ballot_from(self._server.scrub(text), call, Usage(output_tokens=tokens))

    async def _ask(
        self, connection: Connection, call: Call, delays: list[str]
    ) -> Reply:
        """Ask in the strictest format that the server takes, and remember which."""
        messages = chat_messages(call, self.agent_id, self.instructions)
        refusal = ""
        for level, fields in list(enumerate(reply_formats(call)))[self._format :]:
            body = {"model": self.model, "messages": messages, **fields, **self.params}
            try:
                reply = await self._server.complete(
                    connection.client, body | {"stream": True}, delays
                )
            except Rejected as error:
                refusal = str(error)
            else:
                self._format = max(self._format, level)
                return reply
        raise NoVote("error", refusal)
