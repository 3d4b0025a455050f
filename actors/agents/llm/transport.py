"""Two ways to post a chat request. Each returns what came back, and judges none of it.

Neither follows a redirect, which could carry a key in a custom header to another host.
Cancelling ``post`` hangs up.
"""

import json
import ssl
from collections.abc import AsyncGenerator, Mapping
from typing import Any, NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from actors.failures import needs_extra
from actors.runtime.per_loop import PerLoop
from actors.runtime.threads import call_anywhere

with needs_extra("llm"):
    import aiohttp

# The SDK and its HTTP client take half a second to load, so they wait until needed.
# pylint: disable=import-outside-toplevel

_CONNECT_SECONDS = 10


class Response(NamedTuple):
    """An HTTP response, read to its end. Header names match in any case."""

    status: int
    headers: Mapping[str, str]
    body: bytes


class Unreachable(Exception):
    """No connection could be made."""


class BrokeOff(Exception):
    """The connection was lost before the response had ended."""


class HttpTransport:
    """Posts to ``base_url`` with aiohttp, for a third of the SDK's processor time."""

    def __init__(self, base_url: str, headers: Mapping[str, str]) -> None:
        url = urlsplit(base_url)
        path = f"{url.path.rstrip('/')}/chat/completions"
        self._url = url._replace(path=path).geturl()
        self._headers = {"Content-Type": "application/json", **headers}
        self._proxy = _proxy_for(base_url)
        self._sessions = PerLoop(lambda: _open_session(url.scheme))

    async def post(self, body: Mapping[str, Any]) -> Response:
        """Send one request."""
        session = await self._sessions.get()
        try:
            # A session's own headers would go to the proxy as well.
            async with session.post(
                self._url,
                data=json.dumps(body).encode(),
                headers=self._headers,
                proxy=self._proxy,
                allow_redirects=False,
            ) as response:
                return Response(
                    response.status, response.headers, await response.read()
                )
        except (
            aiohttp.ClientConnectorError,
            aiohttp.ConnectionTimeoutError,
            aiohttp.ClientHttpProxyError,
        ) as error:
            raise Unreachable(error) from None
        except aiohttp.ClientError as error:
            raise BrokeOff(error) from None


def _proxy_for(base_url: str) -> str | None:
    """Read the environment once: aiohttp's ``trust_env`` takes a thread for each call."""
    url, proxies = urlsplit(base_url), getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.rpartition("@")[2]):
        return None
    if proxy.startswith("socks"):
        raise ValueError("for a SOCKS proxy, pass a client that is set up for it")
    return proxy if "://" in proxy else f"http://{proxy}"


async def _open_session(scheme: str) -> AsyncGenerator[aiohttp.ClientSession, None]:
    certificates = await call_anywhere(_certificates) if scheme == "https" else True
    async with aiohttp.ClientSession(
        # The agent's ``concurrency`` is the only limit, and its ``timeout`` the deadline.
        connector=aiohttp.TCPConnector(limit=0, ssl=certificates),
        timeout=aiohttp.ClientTimeout(sock_connect=_CONNECT_SECONDS),
        cookie_jar=aiohttp.DummyCookieJar(),
    ) as session:
        yield session


def _certificates() -> ssl.SSLContext:
    """Trust what the SDK trusts: SSL_CERT_FILE, SSL_CERT_DIR or the system's store."""
    import httpx2

    return httpx2.create_ssl_context()


class ClientTransport:
    """Posts through the user's own ``AsyncOpenAI``, and never closes it."""

    def __init__(self, client: Any, headers: Mapping[str, str]) -> None:
        import openai

        if not isinstance(client, openai.AsyncOpenAI):
            raise TypeError(
                "client must be an AsyncOpenAI or an AsyncAzureOpenAI, "
                f"not {type(client).__name__}"
            )
        self._client = client
        self._options: openai.RequestOptions = {
            # A connection left in the client's pool would fail on the next event loop.
            "headers": {"Connection": "close", **headers},
            "max_retries": 0,
            "timeout": openai.Timeout(None, connect=_CONNECT_SECONDS),
            "follow_redirects": False,
            "security": {"bearer_auth": True},
        }

    async def post(self, body: Mapping[str, Any]) -> Response:
        """Send one request."""
        import httpx2
        import openai

        try:
            response = await self._client.post(
                "/chat/completions",
                body=body,
                cast_to=httpx2.Response,
                options=self._options,
            )
        except openai.APIStatusError as error:
            response = error.response
        except openai.APIConnectionError as error:
            cause = error.__cause__ or error
            if isinstance(cause, (httpx2.ReadError, httpx2.RemoteProtocolError)):
                raise BrokeOff(cause) from None
            raise Unreachable(cause) from None
        return Response(response.status_code, response.headers, response.content)
