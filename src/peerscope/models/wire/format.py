"""What a wire format's converter offers, and the half of the work that all formats share."""

import json
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace

from peerscope.models.base import Message, Native, Part, Reply, Role, Tool, ToolCall, with_calls
from peerscope.models.values import Json, leftover, merged, without


class WireError(ValueError):
    """A body or a stream is not in the format, or a message cannot be written in it."""


@dataclass(frozen=True, slots=True)
class ApiRequest:
    """A request as an API takes it. `native` holds all but the messages of one that was read."""

    model: str
    messages: tuple[Message, ...] = ()
    tools: tuple[Tool, ...] = ()
    max_tokens: int | None = None
    temperature: float | None = None
    schema: Json | None = None
    """The JSON Schema that the reply is to fit."""
    stream: bool = False
    native: Native = field(default_factory=dict)


class Format(ABC):
    """Reads and writes one API's requests, replies and streams, or raises `WireError`.

    What was read from a format is written back to it whole. Another format gets the texts,
    images, files, tool calls and results, but no signature and no part of an unknown kind.
    """

    name: str
    path: str
    """Where a request goes, after the base URL that the provider's SDK is given."""
    _conversation_fields: tuple[str, ...]
    _stream_end = b""

    def read_request(self, body: Json, path: str = "") -> ApiRequest:
        with self._checked("request"):
            messages = self._read_messages(body)
            calls = (call for message in messages for call in message.tool_calls)
            names: dict[str | None, str] = {call.id: call.name for call in calls}
            return replace(
                self._read_settings(body, path),
                messages=tuple(replace(m, name=m.name or names.get(m.call_id)) for m in messages),
                native=self._native(without(body, *self._conversation_fields)),
            )

    def write_request(self, request: ApiRequest) -> Json:
        with self._checked("request"):
            given = request.native.get(self.name, {})
            before = self._write_settings(self._read_settings(given, "")) if given else {}
            changed = {k: v for k, v in self._write_settings(request).items() if v != before.get(k)}
            conversation = self._write_messages(with_calls(request.messages))
            return without(merged(given, changed) | conversation)

    def read_reply(self, body: Json) -> Reply:
        """The first choice, if there are several."""
        with self._checked("reply"):
            return self._read_reply(body)

    def write_reply(self, reply: Reply, model: str, reply_id: str) -> Json:
        """A call that has no id is given one, made from `reply_id`."""
        parts = [
            replace(part, id=part.id or f"{reply_id}_{i}") if isinstance(part, ToolCall) else part
            for i, part in enumerate(reply.message.whole)
        ]
        turn = replace(reply.message, parts=tuple(parts))
        called = turn.tool_calls and reply.finish_reason == "stop"
        reply = replace(reply, finish_reason="tool_calls") if called else reply
        with self._checked("reply"):
            return self._write_reply(reply, turn, model, reply_id)

    def read_stream(self, stream: bytes) -> Json:
        """The body of the reply that these server-sent events make up."""
        with self._checked("stream"):
            texts = (
                b"\n".join(line[5:] for line in event.split(b"\n") if line.startswith(b"data:"))
                for event in re.sub(rb"\r\n?", b"\n", stream).split(b"\n\n")
            )
            events = [json.loads(text) for text in texts if text.strip() not in (b"", b"[DONE]")]
            if failed := [e for e in events if e.get("error") or e.get("type") == "error"]:
                raise ValueError(f"it holds the error {json.dumps(failed[0])[:300]}")
            if (body := self._join(events)) is None:
                raise ValueError("it stops before the reply's end")
            return body

    def write_stream(self, body: Json) -> bytes:
        """A reply's body as server-sent events."""
        with self._checked("reply"):
            events = (
                (f"event: {event['type']}\n" if "type" in event else "")
                + f"data: {json.dumps(event)}\n\n"
                for event in self._split(body)
            )
            return "".join(events).encode() + self._stream_end

    @abstractmethod
    def _read_settings(self, body: Json, path: str) -> ApiRequest: ...

    @abstractmethod
    def _write_settings(self, request: ApiRequest) -> Json: ...

    @abstractmethod
    def _read_messages(self, body: Json) -> list[Message]: ...

    @abstractmethod
    def _write_messages(self, messages: Sequence[Message]) -> Json: ...

    @abstractmethod
    def _read_part(self, block: Json) -> Part | ToolCall: ...

    @abstractmethod
    def _write_part(self, part: Part | ToolCall, role: Role) -> Json: ...

    @abstractmethod
    def _read_reply(self, body: Json) -> Reply: ...

    @abstractmethod
    def _write_reply(self, reply: Reply, turn: Message, model: str, reply_id: str) -> Json: ...

    @abstractmethod
    def _split(self, body: Json) -> Iterator[Json]: ...

    @abstractmethod
    def _join(self, events: list[Json]) -> Json | None: ...

    def _parts(self, content: str | Iterable[Json] | None, role: Role) -> list[Part | ToolCall]:
        """Each part keeps in `native` whatever `_write_part` would not give back."""
        if isinstance(content, str):
            return [Part("text", content)]
        parts: list[Part | ToolCall] = []
        for block in content or ():
            part, rest = self._read_part(block), block
            if not _is_opaque(part):
                with suppress(ValueError):  # Broken arguments are read, though never written.
                    rest = self._own(part) | leftover(block, self._write_part(part, role))
            parts.append(replace(part, native=self._native(rest)))
        return parts

    def _blocks(self, message: Message, *, in_reply: bool = False) -> list[Json]:
        """A provider refuses reasoning that it did not sign, so only a reply gets another's."""
        blocks = []
        for part in message.whole:
            if not _is_opaque(part):
                blocks.append(merged(self._write_part(part, message.role), self._own(part)))
            elif self._own(part):
                blocks.append(self._own(part))
            elif in_reply and isinstance(part, Part) and part.kind == "reasoning" and part.text:
                blocks.append(self._write_part(part, message.role))
        return blocks

    def _content(self, message: Message) -> str | list[Json]:
        """Its blocks, or its text if it has nothing else."""
        blocks = self._blocks(message)
        plain = [self._write_part(Part("text", message.content), message.role)]
        return message.content if blocks in ([], plain) else blocks

    def _custom_call(self, name: str, text: str, call_id: str, kind: str) -> ToolCall:
        """A call to one of OpenAI's custom tools, which take free text in place of JSON."""
        return ToolCall(name, text, call_id, self._native({"type": kind}))

    def _native(self, fields: Json) -> Native:
        return {self.name: fields} if fields else {}

    def _own(self, holder: Message | Part | ToolCall) -> Json:
        return holder.native.get(self.name, {})

    @contextmanager
    def _checked(self, what: str) -> Iterator[None]:
        try:
            yield
        except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise WireError(f"The {what} does not fit the {self.name} format: {cause}") from None


def _is_opaque(part: Part | ToolCall) -> bool:
    return isinstance(part, Part) and part.kind in ("reasoning", "other")


def read_tool(declared: Json, schema_field: str = "parameters") -> Tool:
    schema = declared.get(schema_field) or {"type": "object", "properties": {}}
    return Tool(declared["name"], declared.get("description") or "", schema)
