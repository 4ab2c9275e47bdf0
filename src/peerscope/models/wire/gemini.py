"""Google's generateContent, where the path names the model, and a name has two spellings."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count, groupby
from mimetypes import guess_type
from typing import Any

from pydantic.alias_generators import to_camel

from peerscope.models.base import Message, Part, Reply, Role, ToolCall, Usage
from peerscope.models.values import (
    DATA_URL,
    Json,
    as_object,
    as_text,
    by_index,
    dig,
    merged,
    without,
)
from peerscope.models.wire.format import ApiRequest, Format, read_tool

_PATH = re.compile(r"/models/(?P<model>[^:]+):(?P<stream>stream)?")
_UNNAMED = "unnamed_"
"""Starts the id that pairs a call with its result, where the request gave them none."""
_USERS_OWN = {"args", "response", "parameters", "labels", "partMetadata"}
_REASONS = {"length": "MAX_TOKENS", "refusal": "SAFETY"}
_FINISHES = {
    **{"STOP": "stop", "MAX_TOKENS": "length", "MALFORMED_FUNCTION_CALL": "tool_calls"},
    **dict.fromkeys(("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII"), "refusal"),
}


class Gemini(Format):
    name, path = "gemini", "/v1/models/{model}:generateContent"
    _conversation_fields = ("systemInstruction", "contents")

    def read_request(self, body: Json, path: str = "") -> ApiRequest:
        return super().read_request(_in_camel_case(body), path)

    def _read_settings(self, body: Json, path: str) -> ApiRequest:
        config, named = body.get("generationConfig") or {}, _PATH.search(path)
        declared = [d for t in body.get("tools") or () for d in t.get("functionDeclarations") or ()]
        return ApiRequest(
            model=named["model"] if named else "",
            tools=tuple(read_tool(d | {"parameters": _schema(d, "parameters")}) for d in declared),
            max_tokens=config.get("maxOutputTokens"),
            temperature=config.get("temperature"),
            schema=_schema(config, "responseSchema"),
            stream=bool(named and named["stream"]),
        )

    def _write_settings(self, request: ApiRequest) -> Json:
        declared = [
            {"name": t.name, "description": t.description, "parametersJsonSchema": t.parameters}
            for t in request.tools
        ]
        config = {
            "maxOutputTokens": request.max_tokens,
            "temperature": request.temperature,
            "responseMimeType": request.schema and "application/json",
            "responseJsonSchema": request.schema,
        }
        return {
            "tools": declared and [{"functionDeclarations": declared}],
            "generationConfig": without(config) or None,
        }

    def _read_messages(self, body: Json) -> list[Message]:
        messages = []
        if system := body.get("systemInstruction"):
            native = self._native(without(system, "parts"))
            messages.append(
                Message.of("system", self._parts(system["parts"], "system"), native=native)
            )
        numbers, unanswered = count(), list[ToolCall]()
        for turn in body["contents"]:
            role: Role = "assistant" if turn.get("role") == "model" else "user"
            for are_results, run in groupby(turn["parts"], lambda p: "functionResponse" in p):
                if are_results:
                    messages += [self._result(block, unanswered) for block in run]
                    continue
                parts = self._parts(run, role)
                for i, part in enumerate(parts):
                    if isinstance(part, ToolCall) and not part.id:
                        parts[i] = call = replace(part, id=f"{_UNNAMED}{next(numbers)}")
                        unanswered.append(call)
                messages.append(Message.of(role, parts))
        return messages

    def _result(self, block: Json, unanswered: list[ToolCall]) -> Message:
        result = block["functionResponse"]
        name, call_id = result["name"], result.get("id") or ""
        if not call_id and (call := next((c for c in unanswered if c.name == name), None)):
            unanswered.remove(call)
            call_id = call.id
        rest = block | {"functionResponse": without(result, "id", "name", "response") or None}
        text = _result_text(result.get("response") or {})
        return Message("tool", text, name, call_id, native=self._native(without(rest)))

    def _write_messages(self, messages: Sequence[Message]) -> Json:
        system: Json = {}
        turns: list[Json] = []
        for message in messages:
            role, blocks = "model" if message.role == "assistant" else "user", self._blocks(message)
            if message.role == "tool":
                result = {"name": message.name, "response": _result_object(message.content)}
                whole = merged(
                    {"functionResponse": result | _id(message.call_id)}, self._own(message)
                )
                blocks = [whole, *(block for block in blocks if "text" not in block)]
            if message.role == "system":
                system |= {"parts": system.get("parts", []) + blocks} | self._own(message)
            elif role == "user" and dig(turns, -1, "parts", -1, "functionResponse"):
                turns[-1]["parts"] += blocks
            else:
                turns.append({"role": role, "parts": blocks or [{"text": ""}]})
        return {"systemInstruction": system or None, "contents": turns}

    def _read_part(self, block: Json) -> Part | ToolCall:
        match block:
            case {"functionCall": call}:
                return ToolCall(call["name"], as_text(call.get("args") or {}), call.get("id") or "")
            case {"text": text}:
                return Part("reasoning" if block.get("thought") else "text", text)
            case {"inlineData": {"mimeType": kind, "data": data}}:
                # Google's SDK uses the base64 alphabet for URLs, which no other API takes.
                url = f"data:{kind};base64,{data.replace('-', '+').replace('_', '/')}"
            case {"fileData": {"fileUri": url}}:
                kind = block["fileData"].get("mimeType") or ""
            case _:
                return Part("other")
        return Part("image" if kind.startswith("image/") else "file", url)

    def _write_part(self, part: Part | ToolCall, role: Role) -> Json:
        if isinstance(part, ToolCall):
            called = {"name": part.name, "args": as_object(part.arguments)}
            return {"functionCall": called | _id(part.id)}
        if part.kind not in ("image", "file"):
            return {"text": part.text} | ({"thought": True} if part.kind == "reasoning" else {})
        if inline := DATA_URL.fullmatch(part.text):
            return {"inlineData": {"mimeType": inline["type"], "data": inline["data"]}}
        kind = (guess_type(part.text)[0] or "image/jpeg") if part.kind == "image" else None
        return {"fileData": without({"fileUri": part.text, "mimeType": kind})}

    def _read_reply(self, body: Json) -> Reply:
        blocked = dig(body, "promptFeedback", "blockReason")
        candidate = {"finishReason": "SAFETY"} if blocked else body["candidates"][0]
        turn = Message.of("assistant", self._parts(dig(candidate, "content", "parts"), "assistant"))
        reason = candidate.get("finishReason") or "STOP"
        finish = "tool_calls" if turn.tool_calls and reason == "STOP" else _FINISHES.get(reason)
        read, written, thought, cached = (
            int(dig(body, "usageMetadata", f"{name}TokenCount") or 0)
            for name in ("prompt", "candidates", "thoughts", "cachedContent")
        )
        usage = Usage(read, written + thought, cached)
        return Reply.of(turn, finish or reason, usage, reasoned=bool(thought))

    def _write_reply(self, reply: Reply, turn: Message, model: str, reply_id: str) -> Json:
        used, reason = reply.usage, _REASONS.get(reply.finish_reason, "STOP")
        content = {"role": "model", "parts": self._blocks(turn, in_reply=True)}
        return {
            "responseId": reply_id,
            "modelVersion": model,
            "candidates": [{"index": 0, "content": content, "finishReason": reason}],
            "usageMetadata": {
                "promptTokenCount": used.input_tokens,
                "cachedContentTokenCount": used.cached_tokens,
                "candidatesTokenCount": used.output_tokens,
                "totalTokenCount": used.input_tokens + used.output_tokens,
            },
        }

    def _split(self, body: Json) -> Iterator[Json]:
        yield body

    def _join(self, events: list[Json]) -> Json | None:
        body = {name: value for event in events for name, value in event.items()}
        pieces = ({"index": 0} | c for event in events for c in event.get("candidates") or ())
        if candidates := [_joined_candidate(own) for own in by_index(pieces)]:
            body["candidates"] = candidates
        ended = dig(candidates, 0, "finishReason") or dig(body, "promptFeedback", "blockReason")
        return body if ended else None


def _joined_candidate(pieces: list[Json]) -> Json:
    """Neighbouring texts of one kind are joined. A part that has a signature stays apart."""
    blocks = (block for piece in pieces for block in dig(piece, "content", "parts") or ())
    parts: list[Json] = []
    for rest, run in groupby(blocks, lambda block: without(block, "text")):
        alike = list(run)
        text = "".join(block.get("text", "") for block in alike)
        parts += [rest | {"text": text}] if rest.keys() <= {"thought"} else alike
    last = {name: value for piece in pieces for name, value in piece.items()}
    return last | {"content": {"role": "model", "parts": parts}}


def _in_camel_case(value: Any) -> Any:
    """The API's own names in one spelling. Those in a user's data and schemas are left."""
    if isinstance(value, list):
        return [_in_camel_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    named = ((to_camel(name), item) for name, item in value.items())
    return {
        n: v if n in _USERS_OWN or n.endswith("Schema") else _in_camel_case(v) for n, v in named
    }


def _schema(holder: Json, field: str) -> Any:
    """A JSON Schema, from the field for one or from Google's own kind, with types in capitals."""
    theirs = re.sub(r'"type": "[A-Z]+"', lambda m: m[0].lower(), as_text(holder.get(field)))
    return holder.get(f"{field.removesuffix('Schema')}JsonSchema") or json.loads(theirs)


def _id(call_id: str | None) -> Json:
    return {"id": call_id} if call_id and not call_id.startswith(_UNNAMED) else {}


def _result_text(response: Json) -> str:
    """The `output` alone if `_result_object` would make this response from it, or else all."""
    output = response.get("output")
    is_text = isinstance(output, str) and _result_object(output) == response
    return as_text(output if is_text else response)


def _result_object(text: str) -> Json:
    with suppress(ValueError):
        if _result_text(response := as_object(text)) == text:
            return response
    return {"output": text}
