"""A language model as a voter."""

import json
import math
from collections.abc import Mapping
from functools import cache
from typing import Any, get_args

from actors.agents.base import Agent, Ballot
from actors.agents.llm.interview import Interview
from actors.agents.llm.prompts import Brief, Messages, restate, text_of
from actors.agents.llm.retries import Sender, token_limit
from actors.agents.llm.server import Access, Server
from actors.digest import digest
from actors.pacing import estimate_tokens
from actors.signatures import derived_signature
from protocol.arithmetic import Weight, check_count
from protocol.messages import Argument, BallotKind, Call, Usage

_BRIEF_REPLY_TOKENS, _REASONED_REPLY_TOKENS = 60, 400


class LLMAgent(Agent):
    """Asks ``model`` on any server that speaks OpenAI's chat API.

    reasoning: what the model should write before it votes, if not a sentence or two.
    system_message: False puts the instructions in the user's message.
    params: more request fields, such as ``temperature`` or ``max_tokens``.
    api_key_env: the environment variable that holds the key. Only for OpenAI's own
        server does it default to ``OPENAI_API_KEY``.
    headers, headers_env: more headers, by value or by environment variable.
    client: an ``AsyncOpenAI`` to send through, in place of ``base_url`` and a key.
    stream: by default, only a reply that may be cancelled is streamed.
    concurrency: the most calls at one time, on each event loop. Waiting for a turn
        does not count toward ``timeout``; retries do.
    """

    timeout = 60.0
    keeps_time = keeps_pace = True
    sees_data, sees_last_round = False, True
    sees_who_voted = False  # its prompt has its own last vote, but no voter's name
    _own_signature = ""

    def __init__(  # pylint: disable=too-many-arguments
        self,
        agent_id: str,
        weight: Weight,
        model: str,
        *,
        instructions: str = "",
        reasoning: str | None = None,
        system_message: bool = True,
        params: Mapping[str, Any] | None = None,
        base_url: str | None = None,
        api_key_env: str | None = None,
        headers: Mapping[str, str] | None = None,
        headers_env: Mapping[str, str] | None = None,
        client: Any = None,
        stream: bool | None = None,
        concurrency: int = 32,
        **settings: Any,
    ) -> None:
        super().__init__(agent_id, weight, **settings)
        if not isinstance(model, str) or not model:
            raise ValueError(f"agent {agent_id!r} needs the name of a model")
        if not isinstance(reasoning, str | None):
            raise TypeError(
                'reasoning must be words, such as "a paragraph on each point"'
            )
        self.model, self.instructions, self.reasoning = model, instructions, reasoning
        self.system_message, self.stream = system_message, stream
        self.params = _check_params(params or {})
        limit = check_count(concurrency, f"the concurrency of agent {agent_id!r}")
        self._server = Server(
            Access(
                base_url=base_url,
                api_key_env=api_key_env,
                headers=dict(headers or {}),
                headers_env=dict(headers_env or {}),
                client=client,
                concurrency=limit,
            )
        )

    @property
    def signature(self) -> str:
        """Names all that the model is sent, unless set. Where it is served may change."""
        if self._own_signature:
            return self._own_signature
        fields = json.dumps(self._fields(), sort_keys=True)
        shaping = _wording(), tuple(self._brief()), fields, self._server.deployment
        code = "" if self.__class__ is LLMAgent else derived_signature(self)
        return f"{self.model} {digest(*shaping, code)}"

    @signature.setter
    def signature(self, signature: str) -> None:
        self._own_signature = signature

    def messages(self, call: Call) -> Messages:
        """Return the messages that the model is sent for this call."""
        return self._brief().messages(call, self.agent_id)

    def estimate(self, call: Call) -> Usage:
        """Return the tokens that this call is likely to take, thinking aside."""
        usual = _REASONED_REPLY_TOKENS if self.reasoning else _BRIEF_REPLY_TOKENS
        return Usage(
            input_tokens=estimate_tokens(text_of(self.messages(call))),
            output_tokens=min(usual, token_limit(self.params) or usual),
        )

    async def respond(self, call: Call) -> Ballot:
        sender = Sender(self._server, self.pace, self.timeout or math.inf)
        stream = self.params.get("stream", self.stream)
        async with await self._server.slots.get():
            interview = Interview(
                sender,
                self._brief(),
                self._fields(),
                call,
                stream=call.may_cancel if stream is None else stream,
            )
            return await interview.ballot(self.messages(call))

    def _brief(self) -> Brief:
        return Brief(self.instructions, self.reasoning, self.system_message)

    def _fields(self) -> dict[str, Any]:
        fields = {"model": self.model, **self.params}
        # These must change together, to suit the server.
        return {
            k: v for k, v in fields.items() if k not in ("stream", "stream_options")
        }


def _check_params(params: Mapping[str, Any]) -> dict[str, Any]:
    if "messages" in params:
        raise ValueError("params cannot replace the messages; use instructions")
    try:
        copy: dict[str, Any] = json.loads(json.dumps(dict(params), allow_nan=False))
    except (TypeError, ValueError) as error:
        raise ValueError(f"params must be fit for JSON: {error}") from None
    return copy


@cache
def _wording() -> str:
    """Return a digest of our own prompts, so that a release that rewords them shows."""
    calls = [Call("", ballot="number", scale=(0, 1))]
    calls += [Call("", (), "?", round=2, arguments=(Argument("", "A", "so"),))]
    calls += [
        Call("", options, "?", ballot)
        for ballot in get_args(BallotKind)
        for options in ((), ("A", "B"))
    ]
    return digest(
        [
            (restate(brief.messages(call, ""), "", call), brief.schema(call))
            for brief in (Brief("!"), Brief("!", "why", system_message=False))
            for call in calls
        ]
    )
