"""JSON to and from one server, with each way of failing turned into the error that it means."""

import asyncio
import json
import os
import ssl
import urllib.request
from collections.abc import Awaitable, Callable
from functools import cache
from typing import Any
from urllib.parse import urlsplit

import aiohttp
import certifi

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import TransientError
from peerscope.models.retry import RESUME
from peerscope.models.served.address import Endpoint
from peerscope.models.served.failures import read_failure
from peerscope.redaction import redact

LARGEST_REPLY = 32 * 2**20
"""In bytes, once unpacked. A reply of 100,000 tokens takes under 1 MiB."""

_CONNECT_SECONDS = 5.0
_LISTING_SECONDS = 15.0
_TRANSFER_SECONDS = 3600.0
_NOT_CONNECTED = (
    aiohttp.ClientConnectorError,
    aiohttp.ClientHttpProxyError,
    aiohttp.ConnectionTimeoutError,
    aiohttp.InvalidURL,
)


class Connection:
    """Raises `TransientError`, `RunStopped` or `Refused`, with no secret in the message."""

    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self.endpoint = endpoint
        self._timeout = timeout
        self._session: aiohttp.ClientSession | None = None

    async def request(self, path: str, body: object) -> dict[str, Any]:
        """POST `body`, which is a dict or one of aiohttp's uploads. GET if there is none."""
        seconds = self._timeout if body else min(self._timeout, _LISTING_SECONDS)
        seconds = seconds if isinstance(body, dict | None) else _TRANSFER_SECONDS
        return _checked(self.endpoint, await self._call(path, body, seconds, _read))

    async def download(self, path: str) -> Any:
        """GET the values of a JSON Lines file."""
        return await self._call(path, None, _TRANSFER_SECONDS, _read_lines)

    async def _call(
        self, path: str, body: object, seconds: float, read: Callable[..., Awaitable[Any]]
    ) -> Any:
        endpoint = self.endpoint
        self._session = self._session or _open(endpoint)
        call = self._session.request(
            "POST" if body else "GET",
            endpoint.url + path,
            params=endpoint.query,
            # Not on the session, whose headers aiohttp also sends to a proxy, in the clear.
            headers=endpoint.headers,
            json=body if isinstance(body, dict) else None,
            data=None if isinstance(body, dict) else body,
            allow_redirects=False,  # So that a key goes nowhere else.
        )
        try:
            async with asyncio.timeout(seconds), call as response:
                reply = await (read if response.status < 300 else _read)(response, endpoint.url)
        except aiohttp.ClientError as error:
            raise _lost(endpoint, error) from None
        except TimeoutError:
            raise TransientError(f"{endpoint.url} gave no answer within {seconds:g} s") from None
        if response.status >= 300:
            raise read_failure(endpoint, response.status, reply, response.headers)
        return reply

    async def close(self) -> None:
        if self._session is not None:
            session, self._session = self._session, None
            await session.close()


def _open(endpoint: Endpoint) -> aiohttp.ClientSession:
    endpoint.check_key()
    tls = tls_context()
    return aiohttp.ClientSession(
        # trust_env would read the proxy settings again on every call, and send .netrc's logins.
        proxy=_proxy_for(endpoint),
        connector=aiohttp.TCPConnector(limit=0, ssl=tls),
        timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
    )


def tls_context() -> ssl.SSLContext:
    return _tls(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _tls(*own_roots: str | None) -> ssl.SSLContext:
    """Reading the root certificates takes longer than many calls to a local server."""
    tls = ssl.create_default_context()
    if not any(own_roots):
        tls.load_verify_locations(certifi.where())  # Python on macOS may have no roots.
    return tls


def _proxy_for(endpoint: Endpoint) -> str | None:
    parts, proxies = urlsplit(endpoint.url), urllib.request.getproxies()
    proxy = proxies.get(parts.scheme) or (proxies.get("all") if endpoint.own else None)
    local = parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not proxy or local or urllib.request.proxy_bypass(parts.netloc):
        return None
    if proxy.startswith("socks"):
        raise InputError(
            f"Cannot reach {endpoint.url} through a SOCKS proxy. Set {parts.scheme.upper()}_PROXY "
            f"to an HTTP proxy, or add {parts.hostname} to NO_PROXY."
        )
    return proxy if "://" in proxy else f"http://{proxy}"


async def _read(response: aiohttp.ClientResponse, url: str) -> Any:
    """The body's JSON, or else the start of its text."""
    raw = bytearray()
    # In pieces, because `read` would unpack all of a compressed body at once.
    async for piece in response.content.iter_any():
        raw += piece
        if len(raw) > LARGEST_REPLY:
            raise RunStopped(
                f"{url} sent a reply of more than {LARGEST_REPLY >> 20} MiB. Check that it is the "
                f"API's URL, and that the server is sound. {RESUME}"
            )
    try:
        return json.loads(raw)
    except (ValueError, RecursionError):
        return raw[:2000].decode(errors="replace")


async def _read_lines(response: aiohttp.ClientResponse, url: str) -> list[Any]:
    try:
        return [json.loads(line) for line in (await response.read()).splitlines() if line.strip()]
    except ValueError:
        raise TransientError(f"{url} sent a file that is not JSON Lines") from None


def _checked(endpoint: Endpoint, reply: Any) -> dict[str, Any]:
    if isinstance(reply, str):
        raise TransientError(
            f"{endpoint.url} did not answer in JSON. Check that it is the API's URL",
            unreachable=reply.lstrip().startswith("<"),
        )
    if not isinstance(reply, dict) or reply.get("error") or reply.get("object") == "error":
        raise read_failure(endpoint, 200, reply, {})
    # OpenRouter puts a provider's failure inside the choice.
    match reply.get("choices"):
        case [{"error": error}, *_] if error:
            raise read_failure(endpoint, 200, error, {})
    return reply


def _lost(endpoint: Endpoint, error: aiohttp.ClientError) -> TransientError:
    # A connector's own message repeats the address, and shows its TLS context.
    cause = getattr(error, "os_error", error)
    said = redact(str(cause) or type(cause).__name__, endpoint.secrets)
    detail = " ".join(said.split())[:200].rstrip(".")
    if not isinstance(error, _NOT_CONNECTED):
        return TransientError(f"The connection to {endpoint.url} was dropped ({detail})")
    return TransientError(
        f"Cannot connect to {endpoint.url} ({detail}). Check the URL, and that the server is up",
        unreachable=True,
    )
