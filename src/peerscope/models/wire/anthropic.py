"""Anthropic's Messages, where tool results are blocks at the start of the user's turn."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, takewhile

from peerscope.models.base import Message, Part, Reply, Role, ToolCall, Usage
from peerscope.models.values import (
    DATA_URL,
    Json,
    as_object,
    as_text,
    by_index,
    dig,
    gathered,
    without,
)
from peerscope.models.wire.chat import ROLES
from peerscope.models.wire.format import ApiRequest, Format, read_tool

_STOPS = {"stop": "end_turn", "length": "max_tokens", "tool_calls": "tool_use"}
_FINISHES = {stop: finish for finish, stop in _STOPS.items()} | {
    "stop_sequence": "stop",
    "model_context_window_exceeded": "length",
}
_COUNTS = ("input", "output", "cache_read_input", "cache_creation_input")


class Anthropic(Format):
    name, path = "anthropic", "/v1/messages"
    _conversation_fields = ("system", "messages")

    def _read_settings(self, body: Json, path: str) -> ApiRequest:
        functions = (tool for tool in body.get("tools") or () if "input_schema" in tool)
        return ApiRequest(
            model=body.get("model", ""),
            tools=tuple(read_tool(tool, "input_schema") for tool in functions),
            max_tokens=body.get("max_tokens"),
            temperature=body.get("temperature"),
            schema=dig(body, "output_config", "format", "schema"),
            stream=bool(body.get("stream")),
        )

    def _write_settings(self, request: ApiRequest) -> Json:
        shape = {"format": {"type": "json_schema", "schema": request.schema}}
        return {
            "model": request.model,
            "tools": [
                {
                    "name": tool.name,
                    "description": tool.description,
                    "input_schema": tool.parameters,
                }
                for tool in request.tools
            ],
            "max_tokens": request.max_tokens,
            "temperature": request.temperature,
            "output_config": request.schema and shape,
            "stream": request.stream or None,
        }

    def _read_messages(self, body: Json) -> list[Message]:
        system = self._parts(body.get("system") or None, "system")
        messages = [Message.of("system", system)] if system else []
        for turn in body["messages"]:
            role, content = ROLES[turn["role"]], turn["content"]
            native = self._native(without(turn, "role", "content"))
            if isinstance(content, str) or not content:
                content = [{"type": "text", "text": content or ""}]
            for are_results, run in groupby(content, lambda b: b["type"] == "tool_result"):
                if are_results:
                    messages += map(self._result, run)
                else:
                    messages.append(Message.of(role, self._parts(run, role), native=native))
        return messages

    def _result(self, block: Json) -> Message:
        parts = self._parts(block.get("content"), "tool")
        native = self._native(without(block, "type", "tool_use_id", "content"))
        return Message.of("tool", parts, call_id=block["tool_use_id"], native=native)

    def _write_messages(self, messages: Sequence[Message]) -> Json:
        system = list(takewhile(lambda message: message.role == "system", messages))
        turns: list[Json] = []
        for message in messages[len(system) :]:
            role, blocks, rest = message.role, self._blocks(message), self._own(message)
            if role == "tool":
                result = {"tool_use_id": message.call_id, "content": self._content(message)}
                role, blocks, rest = "user", [{"type": "tool_result"} | result | rest], {}
            if role == "user" and dig(turns, -1, "content", -1, "type") == "tool_result":
                turns[-1]["content"] += blocks
                turns[-1] |= rest
            else:
                turns.append({"role": role, "content": blocks} | rest)
        return {"system": [b for m in system for b in self._blocks(m)], "messages": turns}

    def _read_part(self, block: Json) -> Part | ToolCall:
        source = block.get("source")
        url = dig(source, "url")
        if dig(source, "type") == "base64":
            url = "data:{media_type};base64,{data}".format_map(block["source"])
        match block["type"]:
            case "text":
                return Part("text", block["text"])
            case "tool_use":
                return ToolCall(block["name"], as_text(block["input"]), block.get("id") or "")
            case "thinking" | "redacted_thinking":
                return Part("reasoning", block.get("thinking") or "")
            case "image" | "document" if url:
                return Part("image" if block["type"] == "image" else "file", url)
        return Part("other")

    def _write_part(self, part: Part | ToolCall, role: Role) -> Json:
        if isinstance(part, ToolCall):
            called = {"id": part.id, "name": part.name, "input": as_object(part.arguments)}
            return {"type": "tool_use"} | called
        if part.kind == "reasoning":
            return {"type": "thinking", "thinking": part.text, "signature": ""}
        if part.kind not in ("image", "file"):
            return {"type": "text", "text": part.text}
        source = {"type": "url", "url": part.text}
        if inline := DATA_URL.fullmatch(part.text):
            source = {"type": "base64", "media_type": inline["type"], "data": inline["data"]}
        return {"type": "image" if part.kind == "image" else "document", "source": source}

    def _read_reply(self, body: Json) -> Reply:
        turn = Message.of("assistant", self._parts(body["content"], "assistant"))
        stop = body.get("stop_reason") or "end_turn"
        fresh, output, read, written = (
            int(dig(body, "usage", f"{n}_tokens") or 0) for n in _COUNTS
        )
        # Unlike OpenAI's count, input_tokens leaves out what the cache read or wrote.
        usage = Usage(fresh + read + written, output, read, written)
        return Reply.of(turn, _FINISHES.get(stop, stop), usage)

    def _write_reply(self, reply: Reply, turn: Message, model: str, reply_id: str) -> Json:
        used, finish = reply.usage, reply.finish_reason
        cache = (used.cached_tokens, used.cache_write_tokens)
        counts = (used.input_tokens - sum(cache), used.output_tokens, *cache)
        own_word = finish in ("refusal", "pause_turn")
        return {
            "id": reply_id,
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": self._blocks(turn, in_reply=True),
            "stop_reason": finish if own_word else _STOPS.get(finish, "end_turn"),
            "usage": {f"{name}_tokens": n for name, n in zip(_COUNTS, counts, strict=True)},
        }

    def _split(self, body: Json) -> Iterator[Json]:
        end = {name: value for name, value in body.items() if name.startswith("stop_")}
        yield {"type": "message_start", "message": body | dict.fromkeys(end) | {"content": []}}
        for index, block in enumerate(body["content"]):
            fields = [name for name in ("text", "thinking", "signature") if name in block]
            deltas = [{"type": f"{name}_delta", name: block[name]} for name in fields]
            begun = block | dict.fromkeys(fields, "")
            if "input" in block:
                begun["input"] = {}
                deltas.append({"type": "input_json_delta", "partial_json": as_text(block["input"])})
            yield {"type": "content_block_start", "index": index, "content_block": begun}
            for delta in deltas:
                yield {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        yield {"type": "message_delta", "delta": end, "usage": body["usage"]}
        yield {"type": "message_stop"}

    def _join(self, events: list[Json]) -> Json | None:
        last = {event["type"]: event for event in events}
        if "message_stop" not in last:
            return None
        body: Json = last["message_start"]["message"] | last["message_delta"]["delta"]
        body["usage"] |= without(last["message_delta"].get("usage") or {})
        blocks = by_index(event for event in events if event["type"].startswith("content_block"))
        return body | {"content": [_joined_block(*pieces) for pieces in blocks]}


def _joined_block(start: Json, *rest: Json) -> Json:
    deltas = [without(event["delta"], "type") for event in rest if "delta" in event]
    deltas = [{"citations": [d["citation"]]} if "citation" in d else d for d in deltas]
    block = gathered([start["content_block"], *deltas])
    if arguments := block.pop("partial_json", None):
        block["input"] = arguments  # If they were cut off, they must not pass for none.
        with suppress(ValueError):
            block["input"] = as_object(arguments)
    return block
