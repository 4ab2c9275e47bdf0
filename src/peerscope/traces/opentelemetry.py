"""OpenTelemetry spans with GenAI, OpenInference or Monocle attributes: OTLP, SDK JSON, or flat."""

import re
from collections.abc import Callable, Iterable
from typing import Any

from peerscope.tables.table import literal
from peerscope.traces.spans import NEXT_AGENT, Role, Span, trace_of
from peerscope.traces.trace import HANDOFF_TOOLS, RETURN_TOOL, ByDesign, Records, Trace
from peerscope.traces.values import Json, after, fields, find, first_text, items, seconds, text

_SPAN_IDS = ("span_id", "spanId", "context.span_id")
_TRACE_IDS = ("trace_id", "traceId", "context.trace_id")
_PARENT_IDS = ("parent_span_id", "parentSpanId", "parent_id", "parentId")
OPENINFERENCE_KIND = "openinference.span.kind"
_KINDS = ("gen_ai.operation.name", OPENINFERENCE_KIND, "traceloop.span.kind", "span.type")
_MARKS: dict[Role, tuple[str, ...]] = {
    "agent": ("invoke_agent", "agent", "agentic.invocation"),
    "tool": ("execute_tool", "tool", "agentic.tool.invocation", "agentic.tool"),
    "model": (
        *("chat", "generate_content", "text_completion", "llm"),
        *("inference", "inference.framework", "inference.modelapi"),
    ),
}
_ROLES = {mark: role for role, marks in _MARKS.items() for mark in marks}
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
_ARGUMENTS = ("gen_ai.tool.call.arguments", "input.value", "gcp.vertex.agent.tool_call_args")
_KEPT_WHOLE = (*_ARGUMENTS, "output.value", "metadata")
_OFFERED = re.compile(rf"""["']name["']:\s*["'](?:{"|".join(HANDOFF_TOOLS)})([^"']+)["']""")
_EVENTS = {
    "data.input": ("input", "input"),
    "data.output": ("response", "output"),
    "gen_ai.user.message": ("content", "input"),
    "gen_ai.choice": ("message", "output"),
    "gen_ai.tool.message": ("content", _ARGUMENTS[0]),
}
"""Where Monocle and Strands keep a span's content, and the attribute that it stands for."""


def is_span(item: Json) -> bool:
    has_id = first_text(item, _SPAN_IDS) or text(fields(item.get("context")).get("span_id"))
    return bool(has_id) and "name" in item


def is_monocle(item: Json) -> bool:
    return is_span(item) and not _MONOCLE.isdisjoint(fields(item.get("attributes")))


def is_phoenix(item: Json) -> bool:
    """An export that keeps the kind among the attributes is plain OpenInference."""
    is_kind = text(item.get("span_kind")) in _PHOENIX_KINDS
    return is_kind and is_span(item) and OPENINFERENCE_KIND not in _attributes(item)


def read(records: Records) -> Trace:
    return read_spans(find(records, is_span), lambda item: item)


def read_spans(found: Iterable[Json], translated: Callable[[Json], Json]) -> Trace:
    """`translated` gives one of a tracer's records as an OpenTelemetry span."""
    spans, subagents = [], {}
    for record in found:
        item = translated(record)
        attributes = _attributes(item)
        spans.append(span := _span(record, item, attributes))
        # The Claude Agent SDK names every sub-agent after the one tool that starts them all.
        if span.role == "tool" and (name := _argument(attributes, "subagent_type")):
            subagents[span.trace, span.id, span.name] = name
    for span in spans:
        span.name = subagents.get((span.trace, span.parent, span.name), span.name)
    return trace_of(spans, lambda record: _content(translated(record)))


def _span(record: Json, item: Json, attributes: Json) -> Span:
    ids, title = fields(item.get("context")) | item, text(item["name"])
    role = _role(item, attributes)
    names = _AGENT_NAMES if role == "agent" else _TOOL_NAMES
    name = first_text(attributes, names) or after(title, "invoke_agent ", "execute_tool ")
    tools = (
        str(value)
        for key, value in attributes.items()
        if key == "gen_ai.tool.definitions" or key.startswith("llm.tools")
    )
    span = Span(
        trace=first_text(ids, _TRACE_IDS),
        id=first_text(ids, _SPAN_IDS),
        parent=first_text(item, _PARENT_IDS),
        role=role,
        name=name or title,
        record=record,
        start=_moment(item, "start"),
        end=_moment(item, "end"),
        anonymous=not name,
        is_node=fields(attributes.get("metadata")).get("langgraph_node") == title,
        failed=_failed(item),
        offered=tuple(agent for listing in tools for agent in _OFFERED.findall(listing)),
    )
    if role == "tool" and span.name.startswith(RETURN_TOOL):
        span.left_out = ByDesign.RETURN
    elif role == "tool" and span.name == "handoff_to_user":
        span.left_out = ByDesign.USER
    else:
        _set_target(span, item, attributes)
    return span


def _role(item: Json, attributes: Json) -> Role:
    # Phoenix moves the kind out of the attributes, and ADK 1 gives its model calls none.
    kinds = (text(kind).lower() for kind in (*map(attributes.get, _KINDS), item.get("span_kind")))
    unmarked: Role = "model" if item["name"] == "call_llm" else "other"
    role = next((_ROLES[kind] for kind in kinds if kind in _ROLES), unmarked)
    # OpenInference takes a LangChain tool for an agent if it has "agent" in its name.
    return "tool" if role == "agent" and "tool.name" in attributes else role


def _set_target(span: Span, item: Json, attributes: Json) -> None:
    source = first_text(attributes, _SOURCES)
    if target := first_text(attributes, _TARGETS) or _handed_to(attributes):
        evidence = f"attribute of {span.role}"
    elif span.role == "agent":
        source = first_text(attributes, _PREVIOUS)
        target, evidence = span.name if source else "", "previous node"
    elif target := after(span.name, "handoff to "):
        evidence = "hand-off span"
    elif span.role == "tool" and (target := after(span.name, *HANDOFF_TOOLS)):
        evidence = "tool"
        if target == "agent":  # One tool serves every hand-off, and takes the agent's name.
            target = _argument(_content(item), "agent_name") or NEXT_AGENT
    if target:
        own = text(attributes.get("gen_ai.agent.name"))
        span.source = source or ("" if own == target else own)
        span.target, span.evidence = target, evidence


def _handed_to(attributes: Json) -> str:
    """Microsoft's Agent Framework gives a hand-off no span, only a result in the agent's output."""
    output = attributes.get("gen_ai.output.messages")
    if not isinstance(output, str) or "handoff_to" not in output:
        return ""
    parts = find(literal(output), lambda part: "handoff_to" in fields(part.get("response")))
    return next((text(fields(part["response"])["handoff_to"]) for part in parts), "")


def _argument(attributes: Json, name: str) -> str:
    given = (text(fields(attributes.get(key)).get(name)) for key in _ARGUMENTS)
    return next(filter(None, given), "")


def _content(item: Json) -> Json:
    """A span's attributes, with the first input and output that its events hold."""
    content: Json = {}
    for event in map(fields, reversed(items(item.get("events")))):
        content |= (given := _attributes(event))
        if keys := _EVENTS.get(text(event.get("name"))):
            content[keys[1]] = given.get(keys[0])
    return content | _attributes(item)


def _attributes(item: Json) -> Json:
    """Attributes under dotted names, from a list of pairs, nested objects, or flat columns."""
    given = item.get("attributes")
    flat = {}
    for pair in map(fields, items(given)):
        value = pair.get("value")
        flat[text(pair.get("key"))] = next(iter(fields(value).values()), value)
    stack: list[tuple[str, Any]] = list(fields(given).items())
    stack += [(key.removeprefix("attributes."), value) for key, value in item.items() if "." in key]
    while stack:
        key, value = stack.pop()
        if isinstance(value, dict) and key not in _KEPT_WHOLE:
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
