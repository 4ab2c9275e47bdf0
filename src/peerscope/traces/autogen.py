"""AutoGen AgentChat's messages, as `message.dump()` gives them."""

from collections.abc import Iterator
from typing import Any

from peerscope.traces.content import chat_messages
from peerscope.traces.trace import USER, ByDesign, Handoff, Records, Trace
from peerscope.traces.values import Json, find, is_repeat, items, seconds, text

_THREAD = "message_thread"
_TEXTS = ("TextMessage", "MultiModalMessage")
_BROADCASTS = (*_TEXTS, "StopMessage", "ToolCallSummaryMessage")
_TYPES = (*_BROADCASTS, "HandoffMessage", "SelectSpeakerEvent", "ToolCallRequestEvent")


def is_message(item: Json) -> bool:
    return "source" in item and item.get("type") in _TYPES


def read(records: Records) -> Trace:
    chats = ([m for m in _messages(value) if m["type"] in _TEXTS] for _, value in records)
    trace = Trace(messages=chat_messages(chats))
    seen: set[tuple[str, str]] = set()
    for path, value in records:
        for message in _messages(value):
            if not is_repeat(seen, message.get("id"), text(message["source"])):
                _take(message, path, trace)
    trace.agents -= {USER}
    return trace


def _messages(value: Any) -> Iterator[Json]:
    """A saved team holds a message in its manager's thread, and again for each agent yet to see it.

    Where messages have no ids, only their place tells the copies from a hand-off that recurs.
    """
    threads = [state[_THREAD] for state in find(value, lambda item: _THREAD in item)]
    threaded = set(map(id, find(threads, is_message)))
    for message in find(value, is_message):
        if not threaded or id(message) in threaded or text(message.get("id")):
            yield message


def _take(message: Json, path: str, trace: Trace) -> None:
    source, kind = text(message["source"]), message["type"]
    time = seconds(message.get("created_at"))
    trace.agents.add(source)
    if kind == "HandoffMessage":
        target = text(message.get("target"))
        if USER in (source, target):
            trace.left_out[ByDesign.USER] += 1
        else:
            trace.add(Handoff(source, target, "handoff", time, path))
    elif kind == "SelectSpeakerEvent":
        for speaker in items(message.get("content")):
            trace.add(Handoff(source, text(speaker), "select speaker", time, path))
    elif kind in _BROADCASTS and source != USER:
        trace.left_out[ByDesign.BROADCAST] += 1
