"""The text of messages, in any of the chat formats, without reasoning or tool calls."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from peerscope.tables.table import as_text, literal
from peerscope.traces.trace import USER, Utterance
from peerscope.traces.values import Json, fields, first_text, is_repeat, text

PEOPLE = {"human", "user", "userproxy", "system"}
ASKERS, SPEAKERS = ("user", "human"), ("assistant", "ai", "model")
_HOLDERS = (
    *("messages", "choices", "generations", "message", "kwargs"),
    *("contents", "parts", "content", "text", "output"),
)
_NOT_SAID = re.compile("tool|function|reasoning|thinking|thought")
_FLAT = re.compile(
    r"(?:llm\.(?P<side>input|output)_messages|gen_ai\.(?P<old>prompt|completion))\.(?P<place>\d+)\."
    r"(?:message\.)?(?P<field>role|content(?:\.\d+)?|contents\.\d+\.message_content\.text)"
)
_MOST_DEPTH = 12


def text_of(content: Any) -> str:
    """The text of one message's content."""
    return "\n".join(_texts(content, SPEAKERS + ASKERS))


def chat_messages(chats: Iterable[list[Json]]) -> Iterator[Utterance]:
    """An episode starts with each task from a person, and with each chat of several messages."""
    episode, talked = 1, False
    seen: set[tuple[str, str]] = set()
    for chat in chats:
        for place, message in enumerate(chat):
            speaker = first_text(message, ("source", "role", "author"))
            if is_repeat(seen, message.get("id"), speaker):
                continue
            person = speaker.lower() in PEOPLE
            if talked and (person or (place == 0 and len(chat) > 1)):
                episode += 1
            talked = not person
            words = text_of(message.get("content", message.get("message")))
            yield Utterance(str(episode), USER if person else speaker, words)


def span_texts(attributes: Json, side: str) -> list[str]:
    """The user's messages in a span's `input`, or the agent's in its `output`."""
    roles, old = (ASKERS, "prompt") if side == "input" else (SPEAKERS, "completion")
    flat: dict[int, Json] = {}
    for key in sorted(attributes):
        if (found := _FLAT.fullmatch(key)) and (found["side"] == side or found["old"] == old):
            message = flat.setdefault(int(found["place"]), {"role": roles[0], "content": []})
            if found["field"] == "role":
                message["role"] = attributes[key]
            else:
                message["content"].append(attributes[key])
    adk = "gcp.vertex.agent.llm_" + ("request" if side == "input" else "response")
    keys = (f"gen_ai.{side}.messages", f"{side}.value", side, adk)
    ways = ([flat[place] for place in sorted(flat)], *map(attributes.get, keys))
    return next((_payload(way, roles) for way in ways if way), [])


def _payload(value: Any, roles: Sequence[str]) -> list[str]:
    """A span's input or output. JSON that holds no message is the agent's structured answer."""
    parsed = literal(value) if isinstance(value, str) and value[:1] in ("{", "[") else value
    if isinstance(parsed, dict) and parsed and parsed.keys().isdisjoint((*_HOLDERS, "role")):
        return [as_text(parsed)]
    return _texts(parsed if isinstance(parsed, dict | list) else value, roles)


def _texts(value: Any, roles: Sequence[str], depth: int = 0) -> list[str]:
    """The text of each message by one of the roles."""
    if depth > _MOST_DEPTH:
        return []
    if isinstance(value, str):
        return [value.strip()] if value.strip() else []
    if isinstance(value, list):
        return [found for item in value for found in _texts(item, roles, depth + 1)]
    item = fields(value)
    kind = "thought" if item.get("thought") is True else text(item.get("type"))
    role = text(item.get("role")) or (kind if kind in ("ai", "human", "system") else "")
    if not item or _NOT_SAID.search(kind) or (role and role not in roles):
        return []
    found = next(filter(None, (_texts(item.get(key), roles, depth + 1) for key in _HOLDERS)), [])
    return ["\n".join(found)] if role and found else found
