"""The user's tools, and calls of them as options: `refund {"amount": 20}`, or `no call`."""

import difflib
import json
import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import Any

from peerscope.decisions.matching import same
from peerscope.errors import InputError
from peerscope.models.base import Tool
from peerscope.models.reading.calls import Call, as_call, whole_call
from peerscope.questions.answers import brief
from peerscope.tables import as_text, name_key, read_documents
from peerscope.tables.table import literal, some

NO_CALL = "no call"
PEERS_TOOL = "ask_other_agents"
"""The tool whose result carries the peers' messages, where they arrive as one."""
ARGUMENTS = (
    *("arguments", "expected arguments", "args", "kwargs", "parameters", "params"),
    *("tool arguments", "tool args", "tool input"),
)
"""Headings for the right call's arguments."""
_NONE = ("none", "nocall", "notool", "notoolcall", "nothing")
_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_HOLDERS = ("tools", "functions", "function", "functionDeclarations", "function_declarations")
_TYPES = {"dict": "object", "list": "array", "tuple": "array", "float": "number"}
_TYPES |= {"int": "integer", "str": "string", "bool": "boolean"}
_FORM = '[{"type": "function", "function": {"name": ..., "description": ..., "parameters": ...}}]'


def read_tools(path: Path) -> tuple[Tool, ...]:
    """Tools in the form of OpenAI, Anthropic, Gemini or MCP: a list, or one on each line."""
    documents = read_documents(path)
    if documents is None or documents.skipped:
        where = f" ({documents.skipped[0]})" if documents else ""
        raise InputError(f"{path} is not valid JSON{where}. Write {_FORM}.")
    tools: dict[str, Tool] = {}
    for place, entry in enumerate(_entries([item.value for item in documents.items]), 1):
        tool = _tool(entry, f"{path}, tool {place}")
        # Each row for fine-tuning lists its tools again.
        if tool.name == PEERS_TOOL or tools.setdefault(tool.name, tool) != tool:
            raise InputError(f"{path}, tool {place}: the name {tool.name!r} is taken. Rename it.")
    if not tools:
        raise InputError(f"{path} lists no tools. Write {_FORM}.")
    return tuple(tools.values())


def _entries(value: object) -> list[object]:
    """Each tool, out of whatever lists and objects hold it, such as a JSON-RPC reply."""
    if isinstance(value, list):
        return [entry for item in value for entry in _entries(item)]
    if isinstance(value, dict):
        for key in _HOLDERS if "name" in value else (*_HOLDERS, "result"):
            if key in value:
                return _entries(value[key])
    return [value]


def _tool(entry: object, where: str) -> Tool:
    if not isinstance(entry, dict) or not isinstance(name := entry.get("name"), str):
        raise InputError(f"{where} has no name. Write {_FORM}.")
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{where}: servers refuse the name {brief(name)}. Use up to 64 letters, digits, _ or -."
        )
    schema = entry.get("parameters") or entry.get("input_schema") or entry.get("inputSchema")
    schema = schema or {"type": "object", "properties": {}}
    if isinstance(schema, dict) and schema.get("type") != "object":
        schema = _with_json_types(schema)
    is_object = isinstance(schema, dict) and schema.get("type") == "object"
    if not is_object or not isinstance(schema.get("properties", {}), dict):
        raise InputError(
            f"{where}: the parameters of {name} are not a JSON Schema of an object. Write "
            '{"type": "object", "properties": {...}}.'
        )
    return Tool(name, as_text(entry.get("description")), schema)


def _with_json_types(schema: Any) -> Any:
    """Benchmarks give types Python's names, and Gemini capitals. Servers refuse both."""
    if not isinstance(schema, dict):
        return schema
    converted = {key: _with_json_types(value) for key, value in schema.items()}
    if isinstance(kind := schema.get("type"), str):
        converted["type"] = _TYPES.get(kind.lower(), kind.lower())
    return {key: value for key, value in converted.items() if (key, value) != ("type", "any")}


def as_option(call: Call | None) -> str:
    if call is None:
        return NO_CALL
    arguments = json.dumps(call.arguments, ensure_ascii=False, sort_keys=True, default=str)
    return f"{call.name} {arguments}" if call.arguments else call.name


def from_option(option: str) -> Call | None:
    if option == NO_CALL:
        return None
    name, _, arguments = option.partition(" ")
    return Call(name, json.loads(arguments or "{}"))


def read_option(cell: object, tools: Sequence[Tool]) -> str:
    """A cell that names a tool or gives a call, as an option. Raises `ValueError` with a cause."""
    by_key = {name_key(tool.name): tool for tool in tools} | {tool.name: tool for tool in tools}
    text = as_text(cell)
    written = cell if isinstance(cell, dict) else literal(text)
    call = as_call(written) or whole_call(text)
    if call is None and text[:1] in "{[":
        raise ValueError(f"{brief(text)} is neither a tool's name nor a {{name, arguments}}")
    call = call or Call(text, {})
    tool = by_key.get(call.name) or by_key.get(name_key(call.name))
    if tool is None and name_key(text) in _NONE:
        return NO_CALL
    if tool is None:
        names = [tool.name for tool in tools]
        close = difflib.get_close_matches(call.name, names, 1)
        hint = f"did you mean {close[0]}?" if close else f"it has {some(names)}"
        raise ValueError(f"{brief(call.name)} is not in --tools ({hint})")
    known = tool.parameters.get("properties", {})
    given = call.arguments or _arguments_elsewhere(written, known)
    # Parquet gives each call every other call's arguments, as nulls.
    arguments = {name: value for name, value in given.items() if value is not None}
    if not tool.parameters.get("additionalProperties") and (odd := arguments.keys() - known.keys()):
        raise ValueError(f"{tool.name} has no argument {brief(min(map(str, odd)))} in --tools")
    return as_option(Call(tool.name, arguments))


def _arguments_elsewhere(call: object, known: Container[str]) -> dict[str, Any]:
    """Arguments under an unusual key, or beside the name. Dropped, they would let any call pass."""
    call = call.get("function", call) if isinstance(call, dict) else None
    found: dict[str, Any] = {}
    for key, value in call.items() if isinstance(call, dict) else ():
        inner = literal(value) if isinstance(value, str) else value
        if key in known and key != "name":
            found[key] = value
        elif isinstance(inner, dict) and "metadata" not in key:
            found |= inner
    return found


def fits(call: Call, option: Call) -> bool:
    """Whether a call has an option's name, and each argument that the option lists."""
    return call.name == option.name and all(
        name in call.arguments and _equal(call.arguments[name], value)
        for name, value in option.arguments.items()
    )


def _equal(given: Any, listed: Any) -> bool:
    if isinstance(given, dict) and isinstance(listed, dict):
        return given.keys() == listed.keys() and all(_equal(given[k], listed[k]) for k in listed)
    if isinstance(given, list) and isinstance(listed, list):
        return len(given) == len(listed) and all(map(_equal, given, listed))
    return same(as_text(given), as_text(listed))
