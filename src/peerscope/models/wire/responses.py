"""OpenAI's Responses, where a model's turn is a run of items and each is a part here."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import groupby

from peerscope.models.base import Message, Part, Reply, Role, ToolCall
from peerscope.models.values import Json, dig, without
from peerscope.models.wire.chat import ROLES, read_usage, write_usage
from peerscope.models.wire.format import ApiRequest, Format, read_tool

_INSTRUCTIONS = {"instructions": True}
_INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}
_RESULTS = ("function_call_output", "custom_tool_call_output")
_ENDS = ("response.completed", "response.incomplete", "response.failed")


class Responses(Format):
    name, path = "responses", "/responses"
    _conversation_fields = ("instructions", "input")

    def _read_settings(self, body: Json, path: str) -> ApiRequest:
        return ApiRequest(
            model=body.get("model", ""),
            tools=tuple(read_tool(t) for t in body.get("tools") or () if t["type"] == "function"),
            max_tokens=body.get("max_output_tokens"),
            temperature=body.get("temperature"),
            schema=dig(body, "text", "format", "schema"),
            stream=bool(body.get("stream")),
        )

    def _write_settings(self, request: ApiRequest) -> Json:
        named = {"type": "json_schema", "name": "reply", "schema": request.schema, "strict": True}
        return {
            "model": request.model,
            # Left to itself, the API makes every optional argument a required one.
            "tools": [{"type": "function", "strict": False} | asdict(t) for t in request.tools],
            "max_output_tokens": request.max_tokens,
            "temperature": request.temperature,
            "text": request.schema and {"format": named},
            "stream": request.stream or None,
        }

    def _read_messages(self, body: Json) -> list[Message]:
        given, messages = body.get("input") or [], []
        if text := body.get("instructions"):
            messages.append(Message("system", text, native=self._native(_INSTRUCTIONS)))
        items = [{"role": "user", "content": given}] if isinstance(given, str) else given
        for by_model, run in groupby(items, _is_by_model):
            alike = list(run)
            messages += [self._turn(alike)] if by_model else map(self._input, alike)
        return messages

    def _input(self, item: Json) -> Message:
        if "role" not in item:
            usual = "type" if item["type"] == _RESULTS[0] else ""
            native = self._native(without(item, usual, "call_id", "output"))
            parts = self._parts(item["output"], "tool")
            return Message.of("tool", parts, call_id=item["call_id"], native=native)
        role = ROLES[item["role"]]
        rest = without(item, "type", "content", "role" if role == item["role"] else "")
        return Message.of(role, self._parts(item["content"], role), native=self._native(rest))

    def _turn(self, items: list[Json]) -> Message:
        """A message item is cut into one for each of its contents, which `_items` joins again."""
        blocks: list[Json] = []
        for item in items:
            content = item["content"] if "role" in item else None
            if isinstance(content, str):
                content = [{"type": "output_text", "text": content}]
            blocks += [item | {"content": piece} for piece in content] if content else [item]
        return Message.of("assistant", self._parts(blocks, "assistant"))

    def _write_messages(self, messages: Sequence[Message]) -> Json:
        body: Json = {"input": []}
        for message in messages:
            if (own := self._own(message)) == _INSTRUCTIONS:
                body["instructions"] = message.content
            elif message.role == "assistant":
                body["input"] += self._items(message)
            elif message.role == "tool":
                result = {"call_id": message.call_id, "output": self._content(message)}
                body["input"].append({"type": "function_call_output"} | result | own)
            else:
                said = {"role": message.role, "content": self._content(message)}
                body["input"].append(said | own)
        return body

    def _items(self, message: Message, *, in_reply: bool = False) -> list[Json]:
        items: list[Json] = []
        for item in self._blocks(message, in_reply=in_reply):
            if not isinstance(piece := item.get("content"), dict):
                items.append(item)
            elif "id" in item and item["id"] == dig(items, -1, "id"):
                items[-1]["content"].append(piece)
            else:
                items.append(item | {"content": [piece]})
        return items

    def _read_part(self, block: Json) -> Part | ToolCall:
        match block:
            case {"type": "input_text", "text": text} | {"content": {"text": text}}:
                return Part("text", text)
            case {"content": {"refusal": text}}:
                return Part("refusal", text)
            case {"type": "function_call"}:
                return ToolCall(block["name"], block["arguments"], block["call_id"])
            case {"type": "custom_tool_call" as kind}:
                return self._custom_call(block["name"], block["input"], block["call_id"], kind)
            case {"type": "reasoning"}:
                pieces = block.get("content") or block.get("summary") or ()
                return Part("reasoning", "\n\n".join(piece["text"] for piece in pieces))
            case {"type": "input_image", "image_url": str(url)}:
                return Part("image", url)
            case {"file_data": str(url)} if url.startswith("data:"):
                return Part("file", url)
            case {"file_url": str(url)}:
                return Part("file", url)
        return Part("other")

    def _write_part(self, part: Part | ToolCall, role: Role) -> Json:
        if isinstance(part, ToolCall):
            field = "input" if self._own(part).get("type") == "custom_tool_call" else "arguments"
            called = {"call_id": part.id, "name": part.name, field: part.arguments}
            return {"type": "function_call"} | called
        if part.kind == "reasoning":
            return {"type": "reasoning", "summary": [{"type": "summary_text", "text": part.text}]}
        if part.kind == "image":
            return {"type": "input_image", "image_url": part.text, "detail": "auto"}
        if part.kind == "file" and part.text.startswith("data:"):
            return {"type": "input_file", "file_data": part.text, "filename": "file"}
        if part.kind == "file":
            return {"type": "input_file", "file_url": part.text}
        if role != "assistant":
            return {"type": "input_text", "text": part.text}
        piece: Json = {"type": "output_text", "text": part.text, "annotations": []}
        if part.kind == "refusal":
            piece = {"type": "refusal", "refusal": part.text}
        return {"type": "message", "role": "assistant", "content": piece}

    def _read_reply(self, body: Json) -> Reply:
        turn = self._turn(body["output"])
        finish = body.get("status") or "completed"
        if finish == "completed":
            # A call to a built-in tool that the client runs, such as a shell, has an id too.
            finish = "tool_calls" if any("call_id" in item for item in body["output"]) else "stop"
        elif finish == "incomplete":
            filtered = dig(body, "incomplete_details", "reason") == _INCOMPLETE["refusal"]
            finish = "refusal" if filtered else "length"
        usage = read_usage(body.get("usage"), "input", "output")
        thought = dig(body, "usage", "output_tokens_details", "reasoning_tokens")
        return Reply.of(turn, finish, usage, reasoned=bool(thought))

    def _write_reply(self, reply: Reply, turn: Message, model: str, reply_id: str) -> Json:
        items = self._items(turn, in_reply=True)
        said_so = any(dig(item, "content", -1, "type") == "refusal" for item in items)
        reason = None if said_so else _INCOMPLETE.get(reply.finish_reason)
        for i, item in enumerate(items):
            status = {"status": "completed"} if item["type"] == "message" else {}
            items[i] = {"id": f"{reply_id}_{i}"} | status | item
        return {
            "id": reply_id,
            "object": "response",
            "created_at": 0,
            "model": model,
            "status": "incomplete" if reason else "completed",
            "incomplete_details": reason and {"reason": reason},
            "output": items,
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": write_usage(reply.usage, "input", "output"),
        }

    def _split(self, body: Json) -> Iterator[Json]:
        begun: Json = body | {"status": "in_progress", "output": [], "usage": None}
        events: list[tuple[str, Json]] = [("created", {"response": begun})]
        for i, item in enumerate(body["output"]):
            events += [(kind, fields | {"output_index": i}) for kind, fields in _item_events(item)]
        events.append((body.get("status") or "completed", {"response": body}))
        for number, (kind, fields) in enumerate(events):
            yield {"type": f"response.{kind}", "sequence_number": number} | fields

    def _join(self, events: list[Json]) -> Json | None:
        return next((event["response"] for event in events if event["type"] in _ENDS), None)


def _is_by_model(item: Json) -> bool:
    """Items of unknown kinds count as the model's, so that they keep their place in its turn."""
    return item.get("type") not in _RESULTS and item.get("role", "assistant") == "assistant"


def _item_events(item: Json) -> Iterator[tuple[str, Json]]:
    of_item = {"item_id": item.get("id")}
    empty: Json = {"message": {"content": []}, "function_call": {"arguments": ""}}
    yield "output_item.added", {"item": item | empty.get(item["type"], {})}
    if item["type"] == "function_call":
        yield "function_call_arguments.delta", of_item | {"delta": item["arguments"]}
        yield "function_call_arguments.done", of_item | {"arguments": item["arguments"]}
    for i, piece in enumerate(item["content"] if item["type"] == "message" else ()):
        field, at = "text" if "text" in piece else "refusal", of_item | {"content_index": i}
        yield "content_part.added", at | {"part": piece | {field: ""}}
        yield f"{piece['type']}.delta", at | {"delta": piece[field], "logprobs": []}
        yield f"{piece['type']}.done", at | {field: piece[field], "logprobs": []}
        yield "content_part.done", at | {"part": piece}
    yield "output_item.done", {"item": item}
