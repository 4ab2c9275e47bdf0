"""The OpenAI Agents SDK's spans, as `span.export()` gives them."""

from peerscope.traces.spans import Role, Span, import_spans
from peerscope.traces.trace import INCOMPLETE, Imported, Records
from peerscope.traces.values import Json, find, items, seconds, text

_ROLES: dict[str, Role] = {"agent": "agent", "function": "tool"}


def is_span(item: Json) -> bool:
    return isinstance(item.get("span_data"), dict)


def read(records: Records) -> Imported:
    found = (item for _, value in records for item in find(value, is_span))
    spans = [span_of(item, number) for number, item in enumerate(found)]
    result = import_spans(spans)
    unfinished = {span.id for span in spans if span.evidence and not span.target}
    result.left_out[INCOMPLETE] += len(unfinished - {span.id for span in spans if span.target})
    return result


def span_of(item: Json, number: int) -> Span:
    data = item["span_data"]
    kind = text(data.get("type"))
    return Span(
        trace=text(item.get("trace_id")),
        id=text(item.get("id")) or f"#{number}",
        parent=text(item.get("parent_id")),
        role=_ROLES.get(kind, "other"),
        name=text(data.get("name")),
        start=seconds(item.get("started_at")),
        end=seconds(item.get("ended_at")),
        source=text(data.get("from_agent")),
        target=text(data.get("to_agent")),
        evidence="hand-off span" if kind == "handoff" else "",
        offered=tuple(filter(None, map(text, items(data.get("handoffs"))))),
    )
