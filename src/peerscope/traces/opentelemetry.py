"""OpenTelemetry spans with GenAI, OpenInference or Monocle attributes: OTLP, SDK JSON, or flat."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from peerscope.traces.spans import Role, Span, import_spans
from peerscope.traces.trace import HANDOFF_TOOL, RETURN_TOOL, Imported, Records
from peerscope.traces.values import (
    Json,
    fields,
    find,
    first_text,
    items,
    seconds,
    text,
)

SPAN_IDS = ("span_id", "spanId", "context.span_id")
_TRACE_IDS = ("trace_id", "traceId", "context.trace_id")
_PARENT_IDS = ("parent_span_id", "parentSpanId", "parent_id", "parentId")
OPENINFERENCE_KIND = "openinference.span.kind"
_KINDS = ("gen_ai.operation.name", OPENINFERENCE_KIND, "traceloop.span.kind", "span.type")
_ROLES: dict[str, Role] = {
    "invoke_agent": "agent",
    "agent": "agent",
    "execute_tool": "tool",
    "tool": "tool",
    "chat": "model",
    "generate_content": "model",
    "text_completion": "model",
    "llm": "model",
    "agentic.invocation": "agent",
    "agentic.tool.invocation": "tool",
    "agentic.tool": "tool",
    "inference": "model",
    "inference.framework": "model",
    "inference.modelapi": "model",
}
_AGENT_NAMES = ("gen_ai.agent.name", "agent.name", "graph.node.id", "entity.1.name")
_TOOL_NAMES = ("gen_ai.tool.name", "tool.name", "entity.1.name")
_PREVIOUS = ("graph.node.parent_id", "entity.1.from_agent")
_SOURCES = ("gen_ai.agent.handoff.source.name", "gen_ai.handoff.from_agent", "entity.1.from_agent")
_TARGETS = (
    "gen_ai.transfer.target.name",
    "gen_ai.agent.handoff.target.name",
    "gen_ai.handoff.to_agent",
    "entity.1.to_agent",
)
_MONOCLE = {"monocle_apptrace.version", "entity.1.type"}
_PHOENIX_KINDS = ("AGENT", "CHAIN", "LLM", "TOOL", "RETRIEVER", "EMBEDDING", "GUARDRAIL", "UNKNOWN")
_ARGUMENTS = ("gen_ai.tool.call.arguments", "input.value")
_OFFERED = re.compile(rf"""["']name["']:\s*["']{HANDOFF_TOOL}([^"']+)["']""")


def is_span(item: Json) -> bool:
    has_id = first_text(item, SPAN_IDS) or text(fields(item.get("context")).get("span_id"))
    return bool(has_id) and "name" in item


def is_monocle(item: Json) -> bool:
    return is_span(item) and not _MONOCLE.isdisjoint(fields(item.get("attributes")))


def is_phoenix(item: Json) -> bool:
    """An export that keeps the kind among the attributes is plain OpenInference."""
    is_kind = text(item.get("span_kind")) in _PHOENIX_KINDS
    return is_kind and is_span(item) and OPENINFERENCE_KIND not in attributes_of(item)


def read(records: Records) -> Imported:
    return read_spans(item for _, value in records for item in find(value, is_span))


def read_spans(found: Iterable[Json]) -> Imported:
    return import_spans(spans_of(found))


def spans_of(found: Iterable[Json]) -> list[Span]:
    spans, subagents = [], {}
    for item in found:
        attributes = attributes_of(item)
        spans.append(span := _span(item, attributes))
        # The Claude Agent SDK names every sub-agent after the one tool that starts them all.
        if span.role == "tool" and (name := _argument(attributes, "subagent_type")):
            subagents[span.trace, span.id, span.name] = name
    return [
        replace(span, name=subagents.get((span.trace, span.parent, span.name), span.name))
        for span in spans
    ]


def _span(item: Json, attributes: Json) -> Span:
    ids = fields(item.get("context")) | item
    # Phoenix moves the kind out of the attributes.
    kinds = (text(kind).lower() for kind in (*map(attributes.get, _KINDS), item.get("span_kind")))
    role: Role = next((_ROLES[kind] for kind in kinds if kind in _ROLES), "other")
    title = text(item["name"])
    names = _AGENT_NAMES if role == "agent" else _TOOL_NAMES
    name = first_text(attributes, names) or _after(title, "invoke_agent ", "execute_tool ")
    tools = (
        str(value)
        for key, value in attributes.items()
        if key == "gen_ai.tool.definitions" or key.startswith("llm.tools")
    )
    span = Span(
        trace=first_text(ids, _TRACE_IDS),
        id=first_text(ids, SPAN_IDS),
        parent=first_text(item, _PARENT_IDS),
        role=role,
        name=name or title,
        start=_moment(item, "start"),
        end=_moment(item, "end"),
        anonymous=not name,
        returns=role == "tool" and (name or title).startswith(RETURN_TOOL),
        failed=_failed(item),
        offered=tuple(agent for listing in tools for agent in _OFFERED.findall(listing)),
    )
    return _with_target(span, attributes)


def _with_target(span: Span, attributes: Json) -> Span:
    source = first_text(attributes, _SOURCES)
    if target := first_text(attributes, _TARGETS):
        evidence = f"attribute of {span.role}"
    elif span.role == "agent":
        source = first_text(attributes, _PREVIOUS)
        target, evidence = span.name if source else "", "previous node"
    elif target := _after(span.name, "handoff to "):
        evidence = "hand-off span"
    elif span.role == "tool" and (target := _after(span.name, HANDOFF_TOOL)):
        evidence = "tool"
        # One tool may serve every hand-off, and take the agent as its argument.
        target = _argument(attributes, "agent_name") if target == "agent" else target
    if not target:
        return span
    own = text(attributes.get("gen_ai.agent.name"))
    source = source or ("" if own == target else own)
    return replace(span, source=source, target=target, evidence=evidence)


def _argument(attributes: Json, name: str) -> str:
    given = (text(fields(attributes.get(key)).get(name)) for key in _ARGUMENTS)
    return next(filter(None, given), "")


def attributes_of(item: Json) -> Json:
    """Attributes under dotted names, from a list of pairs, nested objects, or flat columns."""
    given = item.get("attributes")
    flat = {}
    for pair in map(fields, items(given)):
        value = pair.get("value")
        flat[text(pair.get("key"))] = next(iter(fields(value).values()), value)
    stack: list[tuple[str, Any]] = [(str(key), value) for key, value in fields(given).items()]
    stack += [(key.removeprefix("attributes."), value) for key, value in item.items() if "." in key]
    while stack:
        key, value = stack.pop()
        if isinstance(value, dict) and key not in _ARGUMENTS:
            stack += [(f"{key}.{name}", inner) for name, inner in value.items()]
        elif value is not None:
            flat[key] = value
    return flat


def _moment(item: Json, edge: str) -> float | None:
    keys = (f"{edge}_time", f"{edge}TimeUnixNano", f"{edge}_time_unix_nano", f"{edge}Time")
    return next((seconds(item[key]) for key in keys if key in item), None)


def _failed(item: Json) -> bool:
    code = first_text(fields(item.get("status")) or item, ("code", "status_code"))
    return code == "2" or code.upper().endswith("ERROR")


def _after(name: str, *prefixes: str) -> str:
    return next((name[len(start) :].strip() for start in prefixes if name.startswith(start)), "")
