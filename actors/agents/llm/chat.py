"""One streamed chat completion from an OpenAI-compatible server, with its retries."""

import asyncio
import os
import random
import re
from collections.abc import AsyncGenerator
from functools import partial
from itertools import count
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from actors.failures import NoVote, Outage, needs_extra
from actors.runtime.per_loop import PerLoop
from actors.runtime.threads import call_anywhere

with needs_extra("llm"):
    import openai

_OPENAI = "https://api.openai.com/v1"
_SERVER_ERROR_TRIES, _CONNECTION_TRIES = 4, 3
_jitter = random.Random()


class Reply(NamedTuple):
    """What a model said, and why it stopped: "" if the stream did not say."""

    text: str
    finish: str
    tokens: int


class Rejected(Exception):
    """The server refused this request as it was put."""


class Connection(NamedTuple):
    """A client, and the limit on its calls at one time. Both belong to one loop."""

    client: openai.AsyncOpenAI
    slots: asyncio.Semaphore


class ChatServer:
    """A server's address and key."""

    def __init__(
        self, base_url: str | None, api_key_env: str | None, limit: int
    ) -> None:
        base_url = base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
        url = urlsplit(base_url)
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError("base_url must start with http:// or https:// and a host")
        self.host = url.netloc.rpartition("@")[2]
        self.is_openai = (url.scheme, url.hostname) == ("https", "api.openai.com")
        if api_key_env is None and self.is_openai:
            api_key_env = "OPENAI_API_KEY"
        self._key = "" if api_key_env is None else _read_key(api_key_env)
        make = partial(
            openai.AsyncOpenAI,
            base_url=base_url,
            api_key=self._key or "none",
            default_headers={} if self.is_openai else _own_headers(self._key or "none"),
            max_retries=0,
            timeout=openai.Timeout(None, connect=10),
        )
        self.connections = PerLoop(partial(_connect, make, limit))

    def scrub(self, text: str) -> str:
        """Blank out the key, which some servers repeat back."""
        return text.replace(self._key, "***") if len(self._key) >= 8 else text

    async def complete(
        self, client: openai.AsyncOpenAI, body: dict[str, Any], delays: list[str]
    ) -> Reply:
        """Return the reply to ``body``. Each failure that is retried goes in ``delays``.

        A rate limit is retried for as long as the caller waits.
        """
        for attempt in count(1):
            pause = min(0.25 * 2**attempt, 8) * _jitter.uniform(0.5, 1)
            try:
                # The SDK's raw route: its typed one spends milliseconds on each chunk.
                stream = await client.post(
                    "/chat/completions",
                    body=body,
                    cast_to=object,
                    stream=True,
                    stream_cls=openai.AsyncStream[object],
                )
                break
            except openai.APIStatusError as error:
                status = error.status_code
                cause = self.scrub(f"{self.host} answered {status}: {_message(error)}")
                if status in (401, 402, 403, 404) or error.code == "insufficient_quota":
                    raise Outage(cause) from None
                if status in (400, 422):
                    raise Rejected(cause) from None
                if status != 429 and (status < 500 or attempt >= _SERVER_ERROR_TRIES):
                    raise NoVote("error", cause) from None
                asked = error.response.headers.get("retry-after", "")
                pause = float(asked) if re.fullmatch(r"\d+(\.\d+)?", asked) else pause
            except openai.APIConnectionError as error:
                cause = self.scrub(
                    f"cannot reach {self.host}: {error.__cause__ or error}"
                )
                if attempt >= _CONNECTION_TRIES:
                    raise Outage(cause) from None
            delays.append(cause)
            await asyncio.sleep(pause)
        try:
            return await _gather(stream)
        except openai.APIError as error:
            raise NoVote(
                "error", self.scrub(f"the stream broke off: {error}")
            ) from None


async def _connect(make: Any, limit: int) -> AsyncGenerator[Connection, None]:
    client = await call_anywhere(make)  # loading certificates would block the loop
    async with client:
        yield Connection(client, asyncio.Semaphore(limit))


async def _gather(stream: openai.AsyncStream[Any]) -> Reply:
    parts, finish, tokens = [], "", 0
    async with stream:
        async for chunk in stream:
            tokens = (chunk.get("usage") or {}).get("total_tokens") or tokens
            for choice in chunk.get("choices") or ():
                parts.append((choice.get("delta") or {}).get("content") or "")
                finish = choice.get("finish_reason") or finish
    return Reply("".join(parts), finish, tokens)


def _message(error: openai.APIStatusError) -> object:
    return (
        error.body.get("message", error.body)
        if isinstance(error.body, dict)
        else error.body
    )


def _read_key(name: str) -> str:
    if key := os.environ.get(name, "").strip():
        if not (key.isascii() and key.isprintable()):
            raise ValueError(f"the key in {name} has characters that no key has")
        return key
    if re.fullmatch(r"[A-Z][A-Z0-9_]*", name):
        raise ValueError(
            f"the environment variable {name} is not set; put the key in it"
        )
    raise ValueError("api_key_env must name an environment variable that holds the key")


def _own_headers(key: str) -> dict[str, Any]:
    """Hold back what the SDK would take from OpenAI's own environment variables."""
    lines = os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()
    names = {line.partition(":")[0].strip() for line in lines if ":" in line}
    names |= {"OpenAI-Organization", "OpenAI-Project"}
    omitted = {name: openai.Omit() for name in names if name.lower() != "authorization"}
    return {**omitted, "Authorization": f"Bearer {key}"}
