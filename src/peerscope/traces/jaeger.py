"""Jaeger's JSON, from its UI or its query API: OpenTelemetry spans under other names."""

from peerscope.traces.opentelemetry import read_spans
from peerscope.traces.trace import Imported, Records
from peerscope.traces.values import (
    Json,
    fields,
    find,
    items,
    seconds,
    text,
)


def is_span(item: Json) -> bool:
    return "spanID" in item and "operationName" in item


def read(records: Records) -> Imported:
    return read_spans(translated(item) for _, value in records for item in find(value, is_span))


def translated(item: Json) -> Json:
    tags = {text(tag.get("key")): tag.get("value") for tag in map(fields, items(item.get("tags")))}
    # A link is a FOLLOWS_FROM reference, and does not say that one span ran inside the other.
    parents = [
        r for r in map(fields, items(item.get("references"))) if r.get("refType") == "CHILD_OF"
    ]
    start, microseconds = seconds(item.get("startTime")), seconds(item.get("duration"))
    return {
        "trace_id": item.get("traceID"),
        "span_id": item["spanID"],
        "parent_id": parents[0].get("spanID") if parents else item.get("parentSpanID"),
        "name": item["operationName"],
        "start_time": start,
        "end_time": start and start + (microseconds or 0) / 1e6,
        "status_code": "ERROR" if tags.get("error") in (True, "true") else "",
        "attributes": tags,
    }
