"""The tool calls in a reply: those that a server parsed, or those that the model wrote out."""

import ast
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from peerscope.models import marks
from peerscope.models.answer import Unread
from peerscope.models.base import Reply, Tool
from peerscope.models.values import dig

DECODER = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_NAMED = re.compile(r"([\w-]++)\s*+(\{.*\}|\(\s*+\{.*\}\s*+\))", re.S)
_JSON_CALL = r"""\{\s*+["'](?:name|type|function|arguments|parameters)["']\s*+:"""
_EMPTY_TOKENS = 3  # The most that a server counts for a reply in which the model wrote nothing.


@dataclass(frozen=True, slots=True)
class Call:
    name: str
    arguments: dict[str, Any]


class _JsonWords(ast.NodeTransformer):
    """Reads `true`, `false` and `null`, which Olmo writes in a call that is otherwise Python."""

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.Constant(json.loads(node.id)) if node.id in ("true", "false", "null") else node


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
    # Servers have many words for a turn that ended in a call, such as MALFORMED_FUNCTION_CALL.
    if not calls and (wrote_unseen or re.search("(?i)tool|function", reply.finish_reason)):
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
            node = _JsonWords().visit(ast.parse(text, mode="eval").body)
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and not node.args:
                given = {str(k.arg): ast.literal_eval(k.value) for k in node.keywords}
                return Call(node.func.id, json.loads(json.dumps(given)))
    return None


def marked_calls(text: str, tools: Sequence[Tool]) -> tuple[str, list[Call | None]]:
    """The text before a template's first mark for a call, and the calls. None is a broken one."""
    before, *rest = marks.CALL.split(marks.with_usual_tags(text))
    calls: list[Call | None] = []
    for i, (mark, body) in enumerate(zip(rest[::2], rest[1::2], strict=True), 1):
        if body.strip() and not marks.CALL_END.search(mark):
            calls += _marked(body.strip(), tools, closed=2 * i < len(rest))
    return before.strip(), calls or ([None] if rest else [])


def _marked(body: str, tools: Sequence[Tool], *, closed: bool) -> list[Call | None]:
    if not (head := marks.CALL_NAME.match(body)):
        return _bare(body)
    name, (*tagged, rest) = head["name"], marks.ARGUMENT_END.split(body[head.end() :])
    found = [match for text in tagged if (match := marks.ARGUMENT.match(text))]
    if closed and not rest.strip() and len(found) == len(tagged):
        schema = next((tool.parameters for tool in tools if tool.name == name), None)
        return [Call(name, {m[1]: _typed(m[2], dig(schema, "properties", m[1])) for m in found})]
    rest = marks.gemma_as_json(rest) if head[0].startswith("call:") else rest
    arguments = None if tagged else _json(rest.removesuffix("```"))
    return [Call(name, arguments) if isinstance(arguments, dict) else None]


def _typed(text: str, schema: object) -> object:
    """An argument between tags is text, such as the version 3.10, unless its schema says not."""
    value = _json({"True": "true", "False": "false", "None": "null"}.get(text.strip(), text), text)
    types = str([dig(schema, key) for key in ("type", "anyOf")])
    is_text = "string" in types and not (value is None and "null" in types)
    return text.strip() if value is text or is_text else value


def _unmarked(text: str, names: Sequence[str]) -> list[Call | None]:
    """A call may follow a reason on lines of its own. Within a sentence it may quote a peer."""
    text, name = re.sub(r"```\w*", "", text).strip(), f"(?:{'|'.join(map(re.escape, names))})"
    if (last := text.rpartition("\n")[2].strip()) in names:
        text = text.removesuffix(last) + f"{last}()"
    with_arguments = rf"(?<![\w-]){name}(?:[\W\d]{{0,9}}\{{|[(<])"
    as_a_value = rf"""[<>=]["']?{name}\b|:\s?(?:["']{name}["']|{name}$)"""
    first = re.search(f"{_JSON_CALL}|{with_arguments}|{as_a_value}", text, re.M)
    if first:
        return _bare(text[text.rfind("\n", 0, first.start()) + 1 :].strip())
    # A form of the writer's own: a short line that opens on a tool, or one with a named argument.
    command = rf"^[^\w\n]{{0,9}}{name}(?:[^\w\n]++\w++){{0,2}}[^\w\n]*+$"
    misspelt = rf"""(?i:\b{name}[ (]{{1,2}}\w++=|": ?"{name}")"""
    return [None] if re.search(f"{command}|{misspelt}", text, re.M) else []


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
