"""What agents said, in the traces of each framework that `logs` reads."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from peerscope.studies.influence.reading.table import USER
from peerscope.tables.table import as_text, literal
from peerscope.traces import (
    autogen,
    crewai,
    jaeger,
    langfuse,
    langgraph,
    magentic_one,
    openai_agents,
)
from peerscope.traces import opentelemetry as otel
from peerscope.traces.spans import Span, agent_runs
from peerscope.traces.trace import Records
from peerscope.traces.values import Json, fields, find, first_text, items, text

_ASKERS, _SPEAKERS = ("user", "human"), ("assistant", "ai", "model")
_HOLDERS = ("messages", "choices", "message", "kwargs", "parts", "content", "text", "output")
_NOT_SAID = re.compile("tool|function|reasoning|thinking|thought")
_FLAT = re.compile(
    r"(?:llm\.(?P<side>input|output)_messages|gen_ai\.(?P<old>prompt|completion))\.(?P<place>\d+)\."
    r"(?:message\.)?(?P<field>role|content(?:\.\d+)?|contents\.\d+\.message_content\.text)"
)
_AUTOGEN_TEXTS = ("TextMessage", "MultiModalMessage")
_MOST_DEPTH = 12


class Message(NamedTuple):
    episode: str
    agent: str
    text: str


def _texts(value: Any, roles: Sequence[str], depth: int = 0) -> list[str]:
    """The text of each message by one of the roles, in any of the chat formats."""
    if depth > _MOST_DEPTH:
        return []
    if isinstance(value, str):
        return [value.strip()] if value.strip() else []
    if isinstance(value, list):
        return [found for item in value for found in _texts(item, roles, depth + 1)]
    item = fields(value)
    kind = text(item.get("type"))
    role = text(item.get("role")) or (kind if kind in ("ai", "human", "system") else "")
    if not item or _NOT_SAID.search(kind) or (role and role not in roles):
        return []
    found = next(filter(None, (_texts(item.get(key), roles, depth + 1) for key in _HOLDERS)), [])
    return ["\n".join(found)] if role and found else found


def _payload(value: Any, roles: Sequence[str]) -> list[str]:
    """A span's input or output. JSON that holds no message is the agent's structured answer."""
    parsed = literal(value) if isinstance(value, str) and value[:1] in ("{", "[") else value
    if isinstance(parsed, dict) and parsed and parsed.keys().isdisjoint((*_HOLDERS, "role")):
        return [as_text(parsed)]
    return _texts(parsed if isinstance(parsed, dict | list) else value, roles)


def _in_span(attributes: Json, side: str) -> list[str]:
    roles, old = (_ASKERS, "prompt") if side == "input" else (_SPEAKERS, "completion")
    flat: dict[int, Json] = {}
    for key in sorted(attributes):
        if (found := _FLAT.fullmatch(key)) and (found["side"] == side or found["old"] == old):
            message = flat.setdefault(int(found["place"]), {"role": roles[0], "content": []})
            if found["field"] == "role":
                message["role"] = attributes[key]
            else:
                message["content"].append(attributes[key])
    ways = (
        [flat[place] for place in sorted(flat)],
        attributes.get(f"gen_ai.{side}.messages"),
        attributes.get(f"{side}.value"),
        attributes.get(side),
    )
    return next((_payload(way, roles) for way in ways if way), [])


def _of_spans(spans: Sequence[Span], contents: Sequence[Json]) -> Iterator[Message]:
    """A trace is an episode. Each run of an agent gives its output, or else its model's last."""
    content = {(span.trace, span.id): found for span, found in zip(spans, contents, strict=True)}
    asked: set[str] = set()
    said = []
    for agent, work in agent_runs(spans):
        models = [content[span.trace, span.id] for span in work if span.role == "model"]
        own = content[agent.trace, agent.id]
        inputs = (found for holder in (*models, own) for found in _in_span(holder, "input"))
        if agent.trace not in asked:
            asked.add(agent.trace)
            yield Message(agent.trace, USER, next(inputs, ""))
        outputs = (_in_span(holder, "output") for holder in (own, *reversed(models)))
        if found := next(filter(None, outputs), None):
            said.append((agent, found[-1]))
    for agent, words in sorted(said, key=lambda s: (s[0].trace, s[0].end or s[0].start or 0.0)):
        yield Message(agent.trace, agent.name, words)


def _found(records: Records, wanted: Callable[[Json], bool]) -> list[Json]:
    return list(find([value for _, value in records], wanted))


def _opentelemetry(records: Records) -> Iterator[Message]:
    return _of_otel(_found(records, otel.is_span))


def _jaeger(records: Records) -> Iterator[Message]:
    return _of_otel([jaeger.translated(item) for item in _found(records, jaeger.is_span)])


def _of_otel(found: Sequence[Json]) -> Iterator[Message]:
    """Monocle keeps a span's input and output in its events."""
    contents = [otel.attributes_of(item) for item in found]
    for item, content in zip(found, contents, strict=True):
        for event in map(fields, items(item.get("events"))):
            for side, key in (("input", "input"), ("output", "response")):
                if event.get("name") == f"data.{side}":
                    content[side] = otel.attributes_of(event).get(key)
    return _of_spans(otel.spans_of(found), contents)


def _langfuse(records: Records) -> Iterator[Message]:
    found = _found(records, langfuse.is_observation)
    return _of_spans(otel.spans_of(map(langfuse.translated, found)), found)


def _openai_agents(records: Records) -> Iterator[Message]:
    found = _found(records, openai_agents.is_span)
    spans = [
        replace(span, role="model") if item["span_data"].get("type") == "generation" else span
        for number, item in enumerate(found)
        if (span := openai_agents.span_of(item, number))
    ]
    return _of_spans(spans, [item["span_data"] for item in found])


def _chat(records: Records, messages: Callable[[Any], list[Json]]) -> Iterator[Message]:
    """An episode starts with each task from a person, and with each record of several messages."""
    episode, talked = 1, False
    seen: set[tuple[str, str]] = set()
    for _, value in records:
        found = messages(value)
        for place, message in enumerate(found):
            speaker = first_text(message, magentic_one.SPEAKERS)
            if (key := text(message.get("id"))) and (key, speaker) in seen:
                continue
            seen.add((key, speaker))
            person = speaker.lower() in magentic_one.PEOPLE
            if talked and (person or (place == 0 and len(found) > 1)):
                episode += 1
            talked = not person
            words = "\n".join(_texts(message.get("content", message.get("message")), ()))
            yield Message(str(episode), USER if person else speaker, words)


def _autogen(records: Records) -> Iterator[Message]:
    def spoken(value: Any) -> list[Json]:
        return [m for m in autogen.messages_of(value) if m["type"] in _AUTOGEN_TEXTS]

    return _chat(records, spoken)


def _magentic_one(records: Records) -> Iterator[Message]:
    """The orchestrator's plans and orders are no answers."""

    def spoken(value: Any) -> list[Json]:
        found = find(value, magentic_one.is_message)
        return [message for message in found if not magentic_one.is_orchestrator(message)]

    return _chat(records, spoken)


def _langgraph(records: Records) -> Iterator[Message]:
    """An update may hold only its own messages, or repeat the whole conversation."""
    episode, run = 0, None
    history: list[tuple[str, str, str]] = []
    ids: set[str] = set()
    for step in langgraph.steps_of(records):
        found = [
            (text(m.get("id")), _speaker(m), "\n".join(_texts(m["content"], ())))
            for m in find(step.update, langgraph.is_message)
            if m["type"] != "tool" and "__is_handoff_back" not in fields(m.get("response_metadata"))
        ]
        if not found:
            continue
        known = len(history) if found[: len(history)] == history else 0
        asks_anew = found[0][1] == USER and not known and found[0][0] not in ids and not step.node
        if step.episode != run or asks_anew:
            episode, run, history, ids, known = episode + 1, step.episode, [], set(), 0
        for key, speaker, words in found[known:]:
            if key not in ids:
                ids |= {key} - {""}
                history.append((key, speaker, words))
                yield Message(str(episode), speaker or step.node, words)


def _speaker(message: Json) -> str:
    """Graphs often pass an agent's reply on as a human's message that has the agent's name."""
    return text(message.get("name")) or (USER if message["type"] == "human" else "")


def _crewai(records: Records) -> Iterator[Message]:
    """What a coworker replied when it was asked, or given work."""
    kickoffs, seen = 0, set()
    for event in _found(records, crewai.is_event):
        if (key := text(event.get("event_id"))) and key in seen:
            continue
        seen.add(key)
        kickoffs += "tool_args" not in event
        if (call := crewai.call_of(event, str(kickoffs))) and crewai.stage_of(event) == "finished":
            yield Message(call.episode, USER, text(event.get("task_name")))
            yield Message(call.episode, call.recipient, text(event.get("output")))


READERS: dict[str, Callable[[Records], Iterator[Message]]] = {
    **dict.fromkeys(("opentelemetry", "monocle", "phoenix"), _opentelemetry),
    "jaeger": _jaeger,
    "langfuse": _langfuse,
    "openai-agents": _openai_agents,
    "autogen": _autogen,
    "magentic-one": _magentic_one,
    "langgraph": _langgraph,
    "crewai": _crewai,
}
