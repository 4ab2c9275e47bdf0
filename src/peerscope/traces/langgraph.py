"""LangGraph's stream updates or saved messages: hand-off tools, or else steps from node to node."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from peerscope.errors import InputError
from peerscope.traces.content import text_of
from peerscope.traces.trace import (
    HANDOFF_TOOLS,
    RETURN_TOOL,
    USER,
    ByDesign,
    Handoff,
    Records,
    Trace,
    Utterance,
)
from peerscope.traces.values import Json, after, fields, find, items, text

_BOUNDARIES = ("__start__", "__end__")
_TRANSFERRED = "Successfully transferred to "
# Real models give each call a long random id. Short ones, such as call_0, repeat.
_UNIQUE_ID_LENGTH = 12


class _Step(NamedTuple):
    episode: str
    node: str
    update: Any
    inner: bool = False
    """It is a step inside the node's own graph."""


def is_message(item: Json) -> bool:
    return item.get("type") in ("ai", "human", "tool") and "content" in item


def is_stream(values: Sequence[Any]) -> bool:
    """Whether these are updates that name a node each, and more than one node in all."""
    chunks = [_unwrap(chunk) for value in values for chunk in _chunks(value)]
    updates = [update for _, update in chunks if update is not None]
    if not all(map(_is_update, updates)) or any(len(update) > 1 for update in updates):
        return False
    return len({node for update in updates for node in update}) > 1


def read(records: Records) -> Trace:
    steps = list(_steps(records))
    trace = _tool_calls(steps)
    if trace.shows_handoffs:
        return trace
    bodies = (str(step.update) for step in steps)
    if any("tool_calls=" in body and tool in body for body in bodies for tool in HANDOFF_TOOLS):
        raise InputError(
            f"{records[0][0]} has LangGraph messages that were written as text, so their "
            "hand-offs cannot be read. Write them with json.dumps(update, default=dumpd), where "
            "dumpd is from langchain_core.load."
        )
    outer = [step for step in steps if step.node and not step.inner]
    trace.agents = {step.node for step in outer} or trace.agents
    trace.add_steps(
        Handoff(earlier.node, later.node, episode=later.episode)
        for earlier, later in pairwise(outer)
        if earlier.episode == later.episode
    )
    return trace


def _messages(steps: Sequence[_Step]) -> Iterator[Utterance]:
    """An update may hold only its own messages, or repeat the whole conversation."""
    episode, run = 0, None
    history: list[tuple[str, str, str]] = []
    ids: set[str] = set()
    for step in steps:
        found = [
            (text(m.get("id")), _speaker(m), text_of(m["content"]))
            for m in find(step.update, is_message)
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
                yield Utterance(str(episode), speaker or step.node, words)


def _speaker(message: Json) -> str:
    """Graphs often pass an agent's reply on as a human's message that has the agent's name."""
    return text(message.get("name")) or (USER if message["type"] == "human" else "")


def _tool_calls(steps: Sequence[_Step]) -> Trace:
    trace = Trace(messages=_messages(steps))
    calls: dict[tuple[str, ...], tuple[str, str, str]] = {}
    outcomes: dict[tuple[str, ...], Json] = {}
    for step in steps:
        keys: dict[str, tuple[str, ...]] = {}
        for message in find(step.update, is_message):
            if message["type"] == "tool":
                call_id = text(message.get("tool_call_id"))
                outcomes[keys.get(call_id, (call_id,))] = message
            elif message["type"] == "ai":
                actor = text(message.get("name")) or step.node
                trace.agents.add(actor)
                for call in map(fields, items(message.get("tool_calls"))):
                    # Every later update may repeat the whole conversation.
                    key = keys[text(call.get("id"))] = _call_key(call, message, step)
                    calls.setdefault(key, (actor, text(call.get("name")), step.episode))
    for key, (actor, tool, episode) in calls.items():
        outcome = outcomes.get(key, {})
        if tool.startswith(RETURN_TOOL):
            trace.left_out[ByDesign.RETURN] += 1
        elif tool.startswith(HANDOFF_TOOLS) and outcome.get("status") == "error":
            trace.left_out[ByDesign.FAILED] += 1
        elif target := _destination(tool, outcome):
            trace.add(Handoff(actor, target, episode=episode))
    return trace


def _call_key(call: Json, message: Json, step: _Step) -> tuple[str, ...]:
    call_id = text(call.get("id"))
    if len(call_id) >= _UNIQUE_ID_LENGTH:
        return (call_id,)
    return call_id, text(message.get("id")), text(call.get("name")), step.episode


def _destination(tool: str, outcome: Json) -> str:
    """The tool's reply has the agent's name as it is spelled, and the tool's own name may not."""
    named = text(fields(outcome.get("response_metadata")).get("__handoff_destination"))
    return named or after(text(outcome.get("content")), _TRANSFERRED) or after(tool, *HANDOFF_TOOLS)


def _steps(records: Records) -> Iterator[_Step]:
    """A run ends with its file, with a list that holds it, or at a `__start__` or `__end__`."""
    run = 0
    for path, value in records:
        chunks = _chunks(value)
        run += len(chunks) > 1
        for namespace, update in map(_unwrap, chunks):
            if not _is_update(update) or is_message(fields(update.get("data"))):
                yield _Step(f"{path} #{run}", "", update)
                continue
            for node, change in update.items():
                run += node in _BOUNDARIES
                if not node.startswith("__"):
                    owner = namespace.partition(":")[0] or node
                    yield _Step(f"{path} #{run}", owner, change, inner=bool(namespace))


def _is_update(value: Any) -> bool:
    """Nodes with what each changed. A whole state has its messages at the top instead."""
    if not isinstance(value, dict) or not value or "messages" in value:
        return False
    return all(change is None or isinstance(change, dict | list) for change in value.values())


def _chunks(value: Any) -> list[Any]:
    return value if isinstance(value, list) and not _is_tuple(value) else [value]


def _is_tuple(value: list[Any]) -> bool:
    """Streaming subgraphs or several modes puts a namespace or a mode before each update."""
    return len(value) in (2, 3) and all(
        isinstance(part, str) or (isinstance(part, list) and all(isinstance(p, str) for p in part))
        for part in value[:-1]
    )


def _unwrap(chunk: Any) -> tuple[str, Any]:
    """The outermost node that a chunk is from, if any, and its update. Other modes have none."""
    if isinstance(chunk, dict) and {"type", "ns", "data"} <= chunk.keys():
        chunk = [items(chunk["ns"]), text(chunk["type"]), chunk["data"]]
    if not isinstance(chunk, list) or not _is_tuple(chunk):
        return "", chunk
    namespace = next((part[0] for part in chunk[:-1] if isinstance(part, list) and part), "")
    mode = next((part for part in chunk[:-1] if isinstance(part, str)), "updates")
    return namespace, chunk[-1] if mode in ("updates", "values") else None
