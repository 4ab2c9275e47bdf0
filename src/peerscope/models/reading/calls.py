"""The tool calls in a reply: those that a server parsed, or those that the model wrote out."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from peerscope.models.answer import Unread
from peerscope.models.base import Reply, Tool
from peerscope.models.marks import ARGUMENT, ARGUMENT_END, CALL, CALL_END, CALL_NAME, gemma_as_json
from peerscope.models.wire.values import dig

DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_NAMED = re.compile(r"([\w-]++)\s*+(\{.*\}|\(\s*+\{.*\}\s*+\))", re.S)
_JSON_CALL = r"""\{\s*+["'](?:name|type|function|arguments|parameters)["']\s*+:"""
_EMPTY_TOKENS = 3  # The most that a server counts for a reply in which the model wrote nothing.


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: dict[str, Any]


def read_calls(reply: Reply, tools: Sequence[Tool]) -> tuple[Call, ...] | Unread:
    """No calls is an answer, so whatever may be a call and cannot be read as one is unreadable."""
    if reply.finish_reason in ("length", "refusal"):
        return Unread()
    names = [tool.name for tool in tools]
    written = marked_calls(reply.text, tools)[1]
    calls = [as_call({"name": c.name, "arguments": c.arguments}) for c in reply.tool_calls]
    calls = calls or written or _unmarked(reply.text, names)
    if None in (*calls, *written):
        return Unread(detail="its tool call could not be parsed")
    wrote_unseen = not reply.text and (reply.reasoning or reply.usage.output_tokens > _EMPTY_TOKENS)
    if not calls and (wrote_unseen or reply.finish_reason == "tool_calls"):
        return Unread(detail="it stopped after its reasoning, or its server swallowed a tool call")
    if unknown := [call.name for call in calls if call and call.name not in names]:
        return Unread(detail=f"there is no tool {unknown[0][:64]!r}")
    return tuple(filter(None, calls))


def as_call(value: object) -> Call | None:
    """From `{name, arguments}`, perhaps inside `function`. The arguments may be JSON text."""
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict) or not isinstance(value.get("name"), str):
        return None
    keys = ("arguments", "parameters", "args", "input")
    arguments: object = next((value[key] for key in keys if value.get(key)), {})
    if isinstance(arguments, str):
        arguments = {} if arguments == "null" else _json(arguments)
    return Call(value["name"], arguments) if isinstance(arguments, dict) else None


def whole_call(text: str) -> Call | None:
    """Text that is nothing but `name {"a": 1}` or `name(a=1)`."""
    if named := _NAMED.fullmatch(text):
        return as_call({"name": named[1], "arguments": named[2].strip("()")})
    if re.fullmatch(r"\w+\([^\0]{0,10000}\)", text):
        with suppress(SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            node = ast.parse(text, mode="eval").body
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.args:
                given = {str(k.arg): ast.literal_eval(k.value) for k in node.keywords}
                return Call(node.func.id, json.loads(json.dumps(given)))
    return None


def marked_calls(text: str, tools: Sequence[Tool]) -> tuple[str, list[Call | None]]:
    """The text before a template's first mark for a call, and the calls. None is a broken one."""
    before, *rest = CALL.split(text)
    calls: list[Call | None] = []
    for i, (mark, body) in enumerate(zip(rest[::2], rest[1::2], strict=True), 1):
        if body.strip() and not CALL_END.search(mark):
            calls += _marked(body.strip(), tools, closed=2 * i < len(rest))
    return before.strip(), calls or ([None] if rest else [])


def _marked(body: str, tools: Sequence[Tool], *, closed: bool) -> list[Call | None]:
    if not (head := CALL_NAME.match(body)):
        return _bare(body)
    name, (*tagged, rest) = head["name"], ARGUMENT_END.split(body[head.end() :])
    if closed and not rest.strip() and all(found := [ARGUMENT.match(text) for text in tagged]):
        schema = next((tool.parameters for tool in tools if tool.name == name), None)
        return [
            Call(name, {m[1]: _typed(m[2], dig(schema, "properties", m[1])) for m in found if m})
        ]
    rest = gemma_as_json(rest) if head[0].startswith("call:") else rest
    arguments = None if tagged else _json(rest.removesuffix("```"))
    return [Call(name, arguments) if isinstance(arguments, dict) else None]


def _typed(text: str, schema: object) -> object:
    """An argument between tags is text, such as the version 3.10, unless its schema says not."""
    value = _json({"True": "true", "False": "false", "None": "null"}.get(text.strip(), text), text)
    is_text = "string" in str([dig(schema, key) for key in ("type", "anyOf")])
    return text.strip() if value is text or (is_text and value is not None) else value


def _unmarked(text: str, names: Sequence[str]) -> list[Call | None]:
    """A call may follow a reason on lines of its own. Within a sentence it may quote a peer."""
    text, name = re.sub(r"```\w*", "", text).strip(), f"(?:{'|'.join(map(re.escape, names))})"
    if (last := text.rpartition("\n")[2].strip()) in names:
        text = text.removesuffix(last) + f"{last}()"
    called = rf"""{_JSON_CALL}|(?<![\w-]){name}(?:[\W\d]{{0,9}}\{{|[(<])|[<>=]["']?{name}\b"""
    first = re.search(called, text)
    return _bare(text[text.rfind("\n", 0, first.start()) + 1 :].strip()) if first else []


def _bare(text: str) -> list[Call | None]:
    """The calls of a text that has nothing else, in JSON or as in Python."""
    text = text.removeprefix("[").removesuffix("]").strip()
    if not re.match(_JSON_CALL, text):
        return [whole_call(call) for call in re.split(r"(?<=\))[,\s]++(?=\w++\()", text)]
    values = _json("[" + re.sub(r"(?<=\})[;\s]++(?=\{)", ",", text) + "]")
    return [as_call(value) for value in values or [None]]


def _json(text: str, otherwise: object = None) -> Any:
    with suppress(ValueError, RecursionError):
        return DECODER.decode(text)
    return otherwise
