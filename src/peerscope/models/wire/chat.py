"""OpenAI's Chat Completions, as it and the servers compatible with it really speak it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from peerscope.models.base import Message, Part, Reply, Role, ToolCall, Usage
from peerscope.models.values import Json, as_text, dig, gathered, without
from peerscope.models.wire.format import ApiRequest, Format, read_tool

ROLES: dict[str, Role] = {
    **{"system": "system", "developer": "system", "user": "user"},
    **{"assistant": "assistant", "tool": "tool", "function": "tool"},
}
_REASONING = ("reasoning", "reasoning_content", "reasoning_details")
_KNOWN = ("role", "content", "refusal", "tool_calls", "tool_call_id")
_FINISHES = {
    **{"content_filter": "refusal", "max_tokens": "length", "model_length": "length"},
    **dict.fromkeys(("", "eos", "eos_token", "end_turn"), "stop"),
}
_WRITTEN_FINISHES = {
    "refusal": "content_filter",
    **{finish: finish for finish in ("length", "tool_calls", "function_call")},
}


class Chat(Format):
    name, path = "chat", "/chat/completions"
    _conversation_fields = ("messages",)
    _stream_end = b"data: [DONE]\n\n"

    def _read_settings(self, body: Json, path: str) -> ApiRequest:
        functions = (tool["function"] for tool in body.get("tools") or () if "function" in tool)
        return ApiRequest(
            model=body.get("model", ""),
            tools=tuple(map(read_tool, functions)),
            max_tokens=body.get("max_completion_tokens") or body.get("max_tokens"),
            temperature=body.get("temperature"),
            schema=dig(body, "response_format", "json_schema", "schema"),
            stream=bool(body.get("stream")),
        )

    def _write_settings(self, request: ApiRequest) -> Json:
        named = {"name": "reply", "schema": request.schema, "strict": True}
        return {
            "model": request.model,
            "tools": [tool.as_function() for tool in request.tools],
            "max_completion_tokens": request.max_tokens,
            "temperature": request.temperature,
            "response_format": request.schema and {"type": "json_schema", "json_schema": named},
            "stream": request.stream or None,
        }

    def _read_messages(self, body: Json) -> list[Message]:
        return [self._message(turn) for turn in body["messages"]]

    def _write_messages(self, messages: Sequence[Message]) -> Json:
        return {"messages": [self._turn(message) for message in messages]}

    def _message(self, turn: Json) -> Message:
        role = ROLES[turn["role"]]
        thoughts = {name: turn[name] for name in _REASONING if turn.get(name)}
        refusal = [{"type": "refusal", "refusal": turn["refusal"]}] if turn.get("refusal") else []
        parts = [
            *self._parts([thoughts] if thoughts else [], role),
            *self._parts(turn.get("content"), role),
            *self._parts([*refusal, *map(_tidy_call, turn.get("tool_calls") or ())], role),
        ]
        # A tool result is written without its name, which some servers refuse. Empty reasoning
        # stays in `rest`, since some demand the field beside a tool call.
        rest = without(turn, *_KNOWN, *thoughts, "" if role == "tool" else "name")
        native = self._native(rest if role == turn["role"] else rest | {"role": turn["role"]})
        call_id = turn.get("tool_call_id", "") if role == "tool" else None
        return Message.of(role, parts, name=turn.get("name"), call_id=call_id, native=native)

    def _turn(self, message: Message, *, in_reply: bool = False) -> Json:
        turn: Json = {"role": message.role, "tool_call_id": message.call_id or None}
        turn["name"] = None if message.role == "tool" else message.name
        content = []
        for block in self._blocks(message, in_reply=in_reply):
            if block.keys() <= set(_REASONING):
                turn |= block
            elif block.get("type") == "refusal":
                turn["refusal"] = block["refusal"]
            elif block.get("type") in ("function", "custom"):
                turn.setdefault("tool_calls", []).append(block)
            else:
                content.append(block)
        text: str | None = "".join(block.get("text", "") for block in content)
        if in_reply:
            text = text or (None if turn.keys() & {"tool_calls", "refusal"} else "")
        plain = in_reply or content in ([], [{"type": "text", "text": text}])
        return without(turn) | {"content": text if plain else content} | self._own(message)

    def _read_part(self, block: Json) -> Part | ToolCall:
        match block:
            case {"type": "function", "function": function}:
                return ToolCall(function.get("name") or "", function["arguments"], block["id"])
            case {"type": "custom", "custom": custom}:
                return self._custom_call(custom["name"], custom["input"], block["id"], "custom")
            case {"type": "thinking", "thinking": list(pieces)}:  # Mistral's.
                return Part("reasoning", "".join(piece.get("text", "") for piece in pieces))
            case {"type": "refusal", "refusal": text}:
                return Part("refusal", text)
            case {"type": "image_url", "image_url": {"url": url}}:
                return Part("image", url)
            case {"type": "file", "file": {"file_data": url}}:
                return Part("file", url)
            case {"text": str(text)} if block.get("type", "text") == "text":
                return Part("text", text)
        if not block.keys() <= set(_REASONING):
            return Part("other")
        return Part("reasoning", next((v for v in block.values() if isinstance(v, str)), ""))

    def _write_part(self, part: Part | ToolCall, role: Role) -> Json:
        if isinstance(part, ToolCall) and self._own(part).get("type") == "custom":
            return {"id": part.id, "custom": {"name": part.name, "input": part.arguments}}
        if isinstance(part, ToolCall):
            function = {"name": part.name, "arguments": part.arguments}
            return {"id": part.id, "type": "function", "function": function}
        blocks: dict[str, Json] = {
            "reasoning": {"reasoning_content": part.text},
            "image": {"type": "image_url", "image_url": {"url": part.text}},
            "file": {"type": "file", "file": {"file_data": part.text, "filename": "file"}},
        }
        return blocks.get(part.kind, {"type": part.kind, part.kind: part.text})

    def _read_reply(self, body: Json) -> Reply:
        choice, counts = body["choices"][0], body.get("usage")
        turn = self._message((choice.get("message") or {}) | {"role": "assistant"})
        usage = read_usage(counts, "prompt", "completion")
        # Only the total counts Gemini's hidden thinking, and what some servers had cached.
        total = int(dig(counts, "total_tokens") or 0) if usage.input_tokens else 0
        uncounted = max(total - usage.input_tokens - usage.output_tokens, 0)
        more = Usage(uncounted) if uncounted == usage.cached_tokens else Usage(0, uncounted)
        thought = dig(counts, "completion_tokens_details", "reasoning_tokens") or more.output_tokens
        finish = choice.get("finish_reason") or ""
        if finish != "length" and dig(choice, "message", "function_call"):
            finish = "function_call"  # The old form of a call is kept, but not read.
        return Reply.of(turn, _FINISHES.get(finish, finish), usage + more, reasoned=bool(thought))

    def _write_reply(self, reply: Reply, turn: Message, model: str, reply_id: str) -> Json:
        message = self._turn(replace(turn, name=None), in_reply=True)
        finish = _WRITTEN_FINISHES.get("" if "refusal" in message else reply.finish_reason, "stop")
        return {
            "id": reply_id,
            "object": "chat.completion",
            "created": 0,
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": write_usage(reply.usage, "prompt", "completion"),
        }

    def _split(self, body: Json) -> Iterator[Json]:
        chunk = without(body, "usage") | {"object": "chat.completion.chunk"}
        for choice in body["choices"]:
            delta = dict(choice["message"])
            if calls := delta.get("tool_calls"):
                delta["tool_calls"] = [call | {"index": i} for i, call in enumerate(calls)]
            begun = without(choice, "message") | {"delta": delta, "finish_reason": None}
            yield chunk | {"choices": [begun]}
        ends = [
            {"index": choice.get("index", 0), "delta": {}, "finish_reason": choice["finish_reason"]}
            for choice in body["choices"]
        ]
        # Not in a chunk without choices, which only a client that asked for it expects.
        yield chunk | {"choices": ends, "usage": body.get("usage")}

    def _join(self, events: list[Json]) -> Json | None:
        body: Json = gathered(events) | {"object": "chat.completion"}
        for choice in body.get("choices") or ():
            message = choice["message"] = choice.pop("delta")
            for call in message.get("tool_calls") or ():
                call.pop("index", None)
        return body if dig(body, "choices", 0, "finish_reason") else None


def _tidy_call(call: Json) -> Json:
    """Some servers leave out a call's id or type, or send its arguments already parsed."""
    if call.get("type") == "custom":
        return call
    function = call.get("function") or {}
    function = function | {"arguments": as_text(function.get("arguments"))}
    return call | {"id": call.get("id") or "", "type": "function", "function": function}


def read_usage(counts: Json | None, read: str, written: str) -> Usage:
    """OpenAI's two formats count alike, under different names for input and output."""
    totals = (dig(counts, f"{name}_tokens") for name in (read, written))
    cache = (
        dig(counts, f"{read}_tokens_details", f"{n}_tokens") for n in ("cached", "cache_write")
    )
    return Usage(*(int(count or 0) for count in (*totals, *cache)))


def write_usage(usage: Usage, read: str, written: str) -> Json:
    cache = {"cached_tokens": usage.cached_tokens, "cache_write_tokens": usage.cache_write_tokens}
    return {
        f"{read}_tokens": usage.input_tokens,
        f"{read}_tokens_details": cache,
        f"{written}_tokens": usage.output_tokens,
        f"{written}_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": usage.input_tokens + usage.output_tokens,
    }
