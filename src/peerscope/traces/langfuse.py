"""Langfuse's observations, from its API or an export, in camel case or snake case."""

from peerscope.traces.opentelemetry import OPENINFERENCE_KIND, read_spans
from peerscope.traces.trace import Imported, Records
from peerscope.traces.values import Json, fields, find, first_text, text

PARENT_IDS = ("parentObservationId", "parent_observation_id")
_KINDS = {"AGENT": "agent", "TOOL": "tool", "GENERATION": "llm"}


def is_observation(item: Json) -> bool:
    """An export may leave out the parent of a root."""
    placed = any(key in item for key in PARENT_IDS) or {"traceId", "startTime"} <= item.keys()
    return placed and "id" in item and "type" in item


def read(records: Records) -> Imported:
    found = (item for _, value in records for item in find(value, is_observation))
    return read_spans(map(translated, found))


def translated(item: Json) -> Json:
    """A span that came through OpenTelemetry keeps its attributes, and they say more."""
    attributes = fields(fields(item.get("metadata")).get("attributes"))
    kind = _KINDS.get(text(item["type"]).upper())
    if OPENINFERENCE_KIND not in attributes:
        name = text(item.get("name")).removeprefix("invoke_agent ")
        attributes = {OPENINFERENCE_KIND: kind, "agent.name": name} | attributes
    return {
        "trace_id": first_text(item, ("traceId", "trace_id")),
        "span_id": item["id"],
        "parent_id": first_text(item, PARENT_IDS),
        "name": item.get("name"),
        "start_time": item.get("startTime", item.get("start_time")),
        "end_time": item.get("endTime", item.get("end_time")),
        "status_code": item.get("level"),
        "attributes": {"input.value": item.get("input") if kind == "tool" else None} | attributes,
    }
