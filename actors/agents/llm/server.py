"""A chat server as one agent knows it: its address, its secrets and its habits."""

import asyncio
import os
import re
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from actors.agents.llm.forms import Habits
from actors.agents.llm.transport import ClientTransport, HttpTransport
from actors.runtime.per_loop import PerLoop

_OPENAI = "https://api.openai.com/v1"
_OPENAI_ACCOUNT = {
    "openai-organization": "OPENAI_ORG_ID",
    "openai-project": "OPENAI_PROJECT_ID",
}
_SDK_HEADER = re.compile("accept|content-type|user-agent|x-stainless", re.IGNORECASE)
_SHORTEST_SECRET = 8


class Access(NamedTuple):
    """How to reach a server, as ``LLMAgent`` was told."""

    base_url: str | None
    api_key_env: str | None
    headers: Mapping[str, str]
    headers_env: Mapping[str, str]
    client: Any
    concurrency: int


class Server:
    """Holds all that cannot be copied, so a copy starts again from the ``Access``."""

    transport: HttpTransport | ClientTransport

    def __init__(self, access: Access) -> None:
        self._access = access
        headers = _named_headers(access)
        if access.client is None:
            base_url = access.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
            headers = _login_headers(base_url, access.api_key_env) | headers
            self.transport = HttpTransport(base_url, headers)
            private = list(headers.values())
        elif access.base_url or access.api_key_env:
            raise ValueError("a client has its own base_url and key; leave those out")
        else:
            self.transport = ClientTransport(access.client, headers)
            base_url = str(access.client.base_url)
            private = [*headers.values(), *_client_secrets(access.client)]
        url = urlsplit(base_url)
        self.host = url.netloc.rpartition("@")[2]
        # On Azure this picks the model, whatever name the request gives.
        self.deployment = url.path.partition("/deployments/")[2].strip("/")
        private += [unquote(url.password or "")]
        private += [value.rpartition(" ")[2] for value in private]  # after "Bearer"
        self._secrets = [value for value in private if len(value) >= _SHORTEST_SECRET]
        self.slots = PerLoop.making(lambda: asyncio.Semaphore(access.concurrency))
        self.habits = Habits()

    def __reduce__(self) -> tuple[Any, ...]:
        if self._access.client is not None:
            raise TypeError("an LLMAgent with a client cannot be pickled; use base_url")
        return Server, (self._access,)

    def __deepcopy__(self, _: object) -> "Server":
        return Server(self._access)

    def scrub(self, text: str, prompt: str = "") -> str:
        """Blank out keys and header values, which some servers repeat back.

        What the ``prompt`` says too is left: it may be the vote.
        """
        for secret in self._secrets:
            if secret in text and secret not in prompt:
                text = text.replace(secret, "***")
        return text


def _named_headers(access: Access) -> dict[str, str]:
    """Return the user's headers. No error shows a value, since it may be a key."""
    headers = dict(access.headers)
    for name, variable in access.headers_env.items():
        headers[name] = _read_secret(variable, "headers_env")
    for name, value in headers.items():
        if not isinstance(name, str) or not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            raise ValueError("a header's name must be letters, digits and hyphens")
        if not (isinstance(value, str) and value.isascii() and value.isprintable()):
            raise ValueError(f"the header {name} must be one line of ASCII text")
    return {name.lower(): value.strip() for name, value in headers.items()}


def _login_headers(base_url: str, api_key_env: str | None) -> dict[str, str]:
    """Return who we are. What the environment holds for OpenAI goes only to OpenAI."""
    url = urlsplit(base_url)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
        raise ValueError("base_url must start with http:// or https:// and a host")
    headers = {}
    if (url.scheme, url.hostname) == ("https", "api.openai.com"):
        api_key_env = api_key_env or "OPENAI_API_KEY"
        for name, variable in _OPENAI_ACCOUNT.items():
            if value := os.environ.get(variable):
                headers[name] = value
        custom = os.environ.get("OPENAI_CUSTOM_HEADERS", "")
        for name, value in re.findall(r"(?m)^(.+?):(.*)$", custom):
            headers[name.strip().lower()] = value.strip()
    # A login in the URL is sent in the same header.
    if api_key_env is not None and url.username is None:
        key = _read_secret(api_key_env, "api_key_env")
        headers["authorization"] = f"Bearer {key}"
    return headers


def _client_secrets(client: Any) -> list[str]:
    headers = client.default_headers.items()
    values = [value for name, value in headers if not _SDK_HEADER.match(name)]
    return [value for value in (client.api_key, *values) if isinstance(value, str)]


def _read_secret(variable: str, setting: str) -> str:
    if secret := os.environ.get(variable, "").strip():
        if not (secret.isascii() and secret.isprintable()):
            raise ValueError(f"the key in {variable} has characters that no key has")
        return secret
    # Anything else may be the key itself, pasted in the wrong place.
    if re.fullmatch(r"[A-Z][A-Z0-9_]*", variable):
        raise ValueError(
            f"the environment variable {variable} is not set; put the key in it"
        )
    raise ValueError(f"{setting} must name an environment variable that holds the key")
