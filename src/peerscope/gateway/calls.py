"""A call from an app to its provider, the reply to it, and the record that is kept of both."""

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from secrets import token_hex
from typing import Literal

from peerscope.models.base import Message, Reply
from peerscope.models.values import Json
from peerscope.models.wire import ANTHROPIC, CHAT, GEMINI, RESPONSES, ApiRequest, Format

FORMATS: dict[str, Format] = {api.name: api for api in (CHAT, RESPONSES, ANTHROPIC, GEMINI)}
OWN_ID = "peerscope_"
"""Starts the id of a reply that the gateway wrote, and that no provider knows."""
Origin = Literal["live", "replayed", "edited", "resampled"]
_UNSIGNED = {GEMINI.name: {"thoughtSignature": "skip_thought_signature_validator"}}
"""Gemini refuses a tool call that has no signature, and documents this stand-in."""


@dataclass(frozen=True)
class ApiReply:
    """A reply as it goes over HTTP."""

    content: bytes
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: Json | None = None
    """The model's reply, with a stream's events joined. An error has none."""

    @classmethod
    def error(cls, status: int, message: str) -> "ApiReply":
        """An error of the gateway's own, in a shape that every provider's SDK shows."""
        error = {"type": "gateway_error", "code": status, "message": f"Peerscope: {message}"}
        content = json.dumps({"type": "error", "error": error}).encode()
        return cls(content, status, {"Content-Type": "application/json"})


@dataclass(frozen=True)
class ApiCall:
    """A call to a model, as an app sent it. It holds the app's keys, so it is never stored."""

    api: Format
    url: str = field(repr=False)
    """Where it would have gone."""
    headers: Mapping[str, str] = field(repr=False)
    content: bytes = field(repr=False)
    body: Json = field(repr=False)
    request: ApiRequest = field(repr=False)
    key: str = ""
    """Names the call for good, and so gives an upstream model its seed."""
    held: bool = True
    """If false, no handler will change the reply, so the app may be given it as it arrives."""

    @property
    def settings(self) -> Json:
        """All of the body but its messages, with Gemini's names in one spelling."""
        return self.request.native.get(self.api.name, {})

    def with_body(self, body: Json) -> "ApiCall":
        request = self.api.read_request(body, self.url)
        return replace(self, content=json.dumps(body).encode(), body=body, request=request)

    def changed(self, messages: Iterable[Message]) -> "ApiCall":
        """The same call with other messages."""
        request = replace(self.request, messages=tuple(messages))
        return self.with_body(self.api.write_request(request))

    def answer(self, reply: Reply | Json) -> ApiReply:
        """A reply, or a recorded body, in the form that the app asked for."""
        if isinstance(reply, Reply):
            reply = self.api.write_reply(reply, self.request.model, OWN_ID + token_hex(8))
        if self.request.stream:
            kind, content = "text/event-stream", self.api.write_stream(reply)
        else:
            kind, content = "application/json", json.dumps(reply).encode()
        return ApiReply(content, headers={"Content-Type": kind}, body=reply)


def unsigned(reply: Reply) -> Reply:
    """An edited reply without its reasoning and signatures, which were bound to the old words."""
    calls = tuple(replace(call, native=_UNSIGNED) for call in reply.tool_calls)
    finish = "tool_calls" if calls else "stop"
    return Reply(reply.text, finish_reason=finish, usage=reply.usage, tool_calls=calls)


Forward = Callable[[ApiCall], Awaitable[ApiReply]]
Handler = Callable[[ApiCall, Forward], Awaitable[ApiReply]]
"""Answers an app's call, by itself or by sending it forward. One handler may wrap another."""


@dataclass(frozen=True)
class Exchange:
    """One finished call in a recording. It holds no key."""

    format: str
    request: ApiRequest
    body: Json
    """The reply as the app got it, with a stream's events joined."""
    origin: Origin = "live"
    after: int = 0
    """How many of the trial's calls had finished when this one began."""
    time: float = 0.0
    label: str = ""
    """The `X-Peerscope-Agent` header."""
    hosted: tuple[str, ...] = ()
    """The declared tools whose calls cannot be held back."""
    forced: bool = False
    """Whether the reply had to call one given tool, as when that is its structured output."""

    @cached_property
    def reply(self) -> Reply:
        return FORMATS[self.format].read_reply(self.body)

    @property
    def is_paid(self) -> bool:
        """Whether a model answered it, and not a recording or an edit."""
        return self.origin in ("live", "resampled")
