"""Jaeger, Langfuse and LangSmith, whose records are spans under other names."""

from collections.abc import Iterator
from typing import Any

from peerscope.traces.opentelemetry import OPENINFERENCE_KIND, read_spans
from peerscope.traces.spans import NEXT_AGENT
from peerscope.traces.trace import Records, Trace
from peerscope.traces.values import Json, fields, find, first_text, items, seconds, text

_LANGFUSE_PARENTS = ("parentObservationId", "parent_observation_id")
_LANGFUSE_KINDS = {"AGENT": "agent", "TOOL": "tool", "GENERATION": "llm"}


def is_jaeger(item: Json) -> bool:
    return "spanID" in item and "operationName" in item


def is_langfuse(item: Json) -> bool:
    """An export may leave out the parent of a root."""
    has_parent = any(key in item for key in _LANGFUSE_PARENTS)
    return (has_parent or {"traceId", "startTime"} <= item.keys()) and {"id", "type"} <= item.keys()


def is_langsmith(item: Json) -> bool:
    return "run_type" in item and "id" in item and "name" in item


def read_jaeger(records: Records) -> Trace:
    return read_spans(find(records, is_jaeger), _from_jaeger)


def read_langfuse(records: Records) -> Trace:
    return read_spans(find(records, is_langfuse), _from_langfuse)


def read_langsmith(records: Records) -> Trace:
    return read_spans(_runs(records), _from_langsmith)


def _runs(value: Any) -> Iterator[Json]:
    for run in find(value, is_langsmith):
        yield run
        yield from _runs(run.get("child_runs"))


def _from_jaeger(item: Json) -> Json:
    tags = {text(tag.get("key")): tag.get("value") for tag in map(fields, items(item.get("tags")))}
    # A link is a FOLLOWS_FROM reference, and does not say that one span ran inside the other.
    references = map(fields, items(item.get("references")))
    parents = [r.get("spanID") for r in references if r.get("refType") == "CHILD_OF"]
    start, microseconds = seconds(item.get("startTime")), seconds(item.get("duration"))
    return {
        "trace_id": item.get("traceID"),
        "span_id": item["spanID"],
        "parent_id": parents[0] if parents else item.get("parentSpanID"),
        "name": item["operationName"],
        "start_time": start,
        "end_time": start and start + (microseconds or 0) / 1e6,
        "status_code": "ERROR" if tags.get("error") in (True, "true") else "",
        "attributes": tags,
    }


def _from_langfuse(item: Json) -> Json:
    """A span that came through OpenTelemetry keeps its attributes, and they say more."""
    metadata = fields(item.get("metadata"))
    given = fields(metadata.get("attributes"))
    attributes = {"input.value": item.get("input"), "output.value": item.get("output")}
    attributes[OPENINFERENCE_KIND] = _LANGFUSE_KINDS.get(text(item["type"]).upper())
    if "langgraph_node" in metadata:
        attributes["metadata"] = metadata
    elif OPENINFERENCE_KIND not in given:
        attributes["agent.name"] = text(item.get("name")).removeprefix("invoke_agent ")
    return {
        "trace_id": first_text(item, ("traceId", "trace_id")),
        "span_id": item["id"],
        "parent_id": first_text(item, _LANGFUSE_PARENTS),
        "name": item.get("name"),
        "start_time": item.get("startTime", item.get("start_time")),
        "end_time": item.get("endTime", item.get("end_time")),
        "status_code": item.get("level"),
        "attributes": attributes | given,
    }


def _from_langsmith(run: Json) -> Json:
    """No run is marked as an agent. Outside LangGraph, a chain with its own name is a node."""
    extra, inputs = fields(run.get("extra")), fields(run.get("inputs"))
    name, kind = text(run["name"]), text(run["run_type"])
    node = name if kind == "chain" and not name.startswith("Runnable") else None
    attributes = {
        OPENINFERENCE_KIND: "llm" if kind == "chat_model" else kind,
        "metadata": {"langgraph_node": node} | fields(extra.get("metadata")),
        "input.value": inputs,
        "output.value": run.get("outputs"),
    }
    # Only the OpenAI Agents SDK's runs say more.
    if "handoffs" in fields(extra.get("invocation_params")):
        attributes |= {OPENINFERENCE_KIND: "agent", "agent.name": name}
    elif name == "Handoff":  # It may be uploaded before its recipient is known.
        attributes["gen_ai.handoff"] = inputs | {"to_agent": inputs.get("to_agent") or NEXT_AGENT}
    return {
        **{key: run.get(key) for key in ("trace_id", "name", "start_time", "end_time")},
        "span_id": run["id"],
        "parent_id": run.get("parent_run_id"),
        "status_code": "ERROR" if run.get("error") else "",
        "attributes": attributes,
    }
