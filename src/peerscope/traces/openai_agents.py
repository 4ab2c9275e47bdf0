"""The OpenAI Agents SDK's spans, as `span.export()` gives them."""

from peerscope.traces.spans import Role, Span, trace_of
from peerscope.traces.trace import INCOMPLETE, Records, Trace
from peerscope.traces.values import Json, find, items, seconds, text

_ROLES: dict[str, Role] = {"agent": "agent", "function": "tool", "generation": "model"}


def is_span(item: Json) -> bool:
    return isinstance(item.get("span_data"), dict)


def read(records: Records) -> Trace:
    found = find(records, is_span)
    return trace_of((_span(item, number) for number, item in enumerate(found)), content_of=dict)


def _span(item: Json, number: int) -> Span:
    data = item["span_data"]
    kind = text(data.get("type"))
    return Span(
        record=data,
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
        left_out=INCOMPLETE if kind == "handoff" and not text(data.get("to_agent")) else "",
        offered=tuple(filter(None, map(text, items(data.get("handoffs"))))),
    )
