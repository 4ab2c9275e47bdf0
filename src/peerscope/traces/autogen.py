"""AutoGen AgentChat's messages, as `message.dump()` gives them."""

from collections.abc import Iterator
from typing import Any

from peerscope.traces.trace import ByDesign, Handoff, Imported, Records
from peerscope.traces.values import Json, find, items, seconds, text

_USER = "user"
_THREAD = "message_thread"
_BROADCASTS = ("TextMessage", "MultiModalMessage", "StopMessage", "ToolCallSummaryMessage")
_TYPES = (*_BROADCASTS, "HandoffMessage", "SelectSpeakerEvent", "ToolCallRequestEvent")


def is_message(item: Json) -> bool:
    return "source" in item and item.get("type") in _TYPES


def read(records: Records) -> Imported:
    result, seen = Imported(), set()
    for path, value in records:
        for message in messages_of(value):
            if (key := text(message.get("id"))) and (key, text(message["source"])) in seen:
                continue
            seen.add((key, text(message["source"])))
            _take(message, path, result)
    result.agents -= {_USER}
    return result


def messages_of(value: Any) -> Iterator[Json]:
    """A saved team holds a message in its manager's thread, and again for each agent yet to see it.

    Where messages have no ids, only their place tells the copies from a hand-off that recurs.
    """
    threads = [state[_THREAD] for state in find(value, lambda item: _THREAD in item)]
    threaded = set(map(id, find(threads, is_message)))
    for message in find(value, is_message):
        if not threaded or id(message) in threaded or text(message.get("id")):
            yield message


def _take(message: Json, path: str, result: Imported) -> None:
    source, kind = text(message["source"]), message["type"]
    time = seconds(message.get("created_at"))
    result.agents.add(source)
    if kind == "HandoffMessage":
        target = text(message.get("target"))
        if _USER in (source, target):
            result.left_out[ByDesign.USER] += 1
        else:
            result.add(Handoff(source, target, "handoff", time, path))
    elif kind == "SelectSpeakerEvent":
        for speaker in items(message.get("content")):
            result.add(Handoff(source, text(speaker), "select speaker", time, path))
    elif kind in _BROADCASTS and source != _USER:
        result.left_out[ByDesign.BROADCAST] += 1
