"""What answers a live call: the app's own provider, or a Peerscope model in its place."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp import web
from multidict import CIMultiDict
from yarl import URL

from peerscope.gateway.calls import ApiCall, ApiReply
from peerscope.gateway.tools import tool_choice
from peerscope.models.base import Message, Reply, Request, Send, ToolCall
from peerscope.models.reading.parts import read_json, take_apart
from peerscope.models.served.connection import tls_context
from peerscope.models.values import dig
from peerscope.models.wire import WireError
from peerscope.seeds import derive_seed

Meter = Callable[[Send], Send]
"""Wraps each paid call, to count it or to stop the run, as `Budget.wrap` does."""

_NOT_PASSED_ON = {
    *("host", "connection", "keep-alive", "transfer-encoding", "expect", "upgrade"),
    *("content-length", "content-encoding", "accept-encoding", "x-peerscope-task"),
}
LARGEST_BODY = 128 * 2**20


class _ProviderFailed(Exception):
    """Carries an error past the meter, which is to count only answers."""


class Relay:
    """Gives an app a provider's reply as it arrives."""

    def __init__(self, request: web.BaseRequest) -> None:
        self._request, self._last = request, b""
        self._response: web.StreamResponse | None = None

    async def begin(self, status: int, headers: Mapping[str, str]) -> None:
        self._response = web.StreamResponse(status=status, headers=headers)
        await self._response.prepare(self._request)

    async def write(self, chunk: bytes) -> bool:
        """Whether the app is still there."""
        assert self._response is not None
        # OpenAI's SDKs go on at this mark, so it waits until the guard has noted the reply.
        self._last += chunk
        with suppress(ConnectionError):
            if not chunk.rstrip().endswith(b"data: [DONE]"):
                await self._response.write(self._last)
                self._last = b""
            return True
        return False

    async def finished(self, answer: ApiReply) -> ApiReply | web.StreamResponse:
        """What is left to send. A reply that broke off breaks off for the app too."""
        if self._response is None:
            return answer
        if answer.status != self._response.status and self._request.transport:
            self._request.transport.close()
        with suppress(ConnectionError):
            await self._response.write_eof(self._last)
        return self._response


class Provider:
    """Sends calls where the app would have sent them, with the app's own keys."""

    def __init__(self, meter: Meter | None, timeout: float) -> None:
        self._meter = meter or (lambda send: send)
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, ssl=tls_context()),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=30, sock_read=timeout),
            cookie_jar=aiohttp.DummyCookieJar(),  # Or one trial's cookies would go with another's.
        )

    async def send(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        content: bytes,
        relay: Relay | None = None,
    ) -> ApiReply:
        """With `relay`, the app gets the reply meanwhile, and it ends where the app hangs up."""
        address, read = URL(url, encoded=True), bytearray()
        try:
            async with self.session.request(
                method,
                address,
                headers=_passed_on(headers),
                data=content or None,
                proxy=_proxy(address.scheme, address.host or ""),
                allow_redirects=False,
            ) as response:
                given = _passed_on(response.headers)
                if relay:
                    await relay.begin(response.status, given)
                async for chunk in response.content.iter_any():
                    if len(read) <= LARGEST_BODY:
                        read += chunk
                    elif not relay:
                        return ApiReply.error(502, f"The reply of {address.host} is too large.")
                    if relay and not await relay.write(chunk):
                        break
                return ApiReply(bytes(read), response.status, given)
        except (aiohttp.ClientError, TimeoutError) as error:
            return ApiReply.error(502, f"{address.host} gave no reply ({type(error).__name__}).")

    async def answer(self, call: ApiCall, relay: Relay | None = None) -> ApiReply:
        """The provider's reply. With no `relay`, a stream is held until it is whole."""
        answer = ApiReply(b"")

        async def send(_: Request) -> Reply:
            nonlocal answer
            answer = await self.send("POST", call.url, call.headers, call.content, relay)
            if answer.status != 200:
                raise _ProviderFailed
            try:
                read = call.api.read_stream if call.request.stream else json.loads
                reply = call.api.read_reply(body := read(answer.content))
            except ValueError as error:
                if call.request.tools and not relay:  # The app might still find a tool call in it.
                    answer = ApiReply.error(502, f"The provider's reply was held back. {error}")
                raise _ProviderFailed from None
            answer = replace(answer, body=body)
            return reply

        with suppress(_ProviderFailed):
            await self._meter(send)(_as_request(call))
        return answer


async def ask_model(send: Send, call: ApiCall) -> ApiReply:
    """A Peerscope model's reply to the call, in the app's wire format."""
    request, settings = _as_request(call), call.settings
    tools, must_call = tool_choice(call)
    # A back end cannot be made to call a tool, but it can be asked for the tool's arguments.
    forced = tools[0] if must_call and len(tools) == 1 else None
    schema, tools = (forced.parameters, ()) if forced else (call.request.schema, tools)
    demand = "Reply by calling one of the tools." if must_call else ""
    if schema:
        demand = f"Give your final reply as JSON alone, to fit this schema: {json.dumps(schema)}"
    messages = (*request.messages, *([Message("user", demand)] if demand else []))
    asked = replace(request, messages=messages, tools=tools, structure=None if tools else schema)
    reply = take_apart(await send(asked), tools)
    text = reply.text or reply.refusal
    stops = settings.get("stop") or settings.get("stop_sequences")
    stops = stops or dig(settings, "generationConfig", "stopSequences") or []
    for stop in [stops] if isinstance(stops, str) else filter(None, stops):
        text = text.partition(stop)[0]
    calls = tuple(ToolCall(c.name, c.arguments) for c in reply.tool_calls)
    if schema and not calls and (value := read_json(text)) is not None:
        text = json.dumps(value, ensure_ascii=False)  # Without a code fence, or words around it.
        text, calls = ("", (ToolCall(forced.name, text),)) if forced else (text, ())
    try:
        return call.answer(Reply(text, "", reply.finish_reason, reply.usage, tool_calls=calls))
    except WireError as error:
        return ApiReply.error(502, str(error))


def _as_request(call: ApiCall) -> Request:
    asked = call.request
    temperature = 1.0 if asked.temperature is None else asked.temperature
    request = Request(call.key, "generate", asked.messages, derive_seed(call.key), temperature)
    return replace(request, max_tokens=asked.max_tokens, tools=asked.tools)


def _passed_on(headers: Mapping[str, str]) -> CIMultiDict[str]:
    return CIMultiDict([(k, v) for k, v in headers.items() if k.lower() not in _NOT_PASSED_ON])


@cache
def _proxy(scheme: str, host: str) -> str | None:
    direct = host in ("localhost", "127.0.0.1", "::1") or proxy_bypass(host)
    return None if direct else getproxies().get(scheme)
