"""LangGraph's stream updates or saved messages: hand-off tools, or else steps from node to node."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from peerscope.errors import InputError
from peerscope.traces.trace import (
    HANDOFF_TOOL,
    RETURN_TOOL,
    ByDesign,
    Handoff,
    Imported,
    Records,
)
from peerscope.traces.values import Json, fields, find, items, text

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


def read(records: Records) -> Imported:
    steps = list(steps_of(records))
    result = _tool_calls(steps)
    if result.handoffs or +result.left_out:
        return result
    if any(HANDOFF_TOOL in (body := str(step.update)) and "tool_calls=" in body for step in steps):
        raise InputError(
            f"{records[0][0]} has LangGraph messages that were written as text, so their "
            "hand-offs cannot be read. Write them with json.dumps(update, default=dumpd), where "
            "dumpd is from langchain_core.load."
        )
    outer = [step for step in steps if step.node and not step.inner]
    if not outer:
        return result
    result = Imported(agents={step.node for step in outer})
    for before, after in pairwise(outer):
        if before.episode == after.episode:
            result.add(Handoff(before.node, after.node, "transition", episode=after.episode))
    result.notes.append(
        "The log has no hand-off tools, so each step from one node to the next is an event. The "
        "graph's edges may have fixed those steps, and nodes that ran in parallel look like steps."
    )
    return result


def _tool_calls(steps: Sequence[_Step]) -> Imported:
    result = Imported()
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
                result.agents.add(actor)
                for call in map(fields, items(message.get("tool_calls"))):
                    # Every later update may repeat the whole conversation.
                    key = keys[text(call.get("id"))] = _call_key(call, message, step)
                    calls.setdefault(key, (actor, text(call.get("name")), step.episode))
    for key, (actor, tool, episode) in calls.items():
        outcome = outcomes.get(key, {})
        if tool.startswith(RETURN_TOOL):
            result.left_out[ByDesign.RETURN] += 1
        elif tool.startswith(HANDOFF_TOOL) and outcome.get("status") == "error":
            result.left_out[ByDesign.FAILED] += 1
        elif target := _destination(tool, outcome):
            result.add(Handoff(actor, target, episode=episode))
    return result


def _call_key(call: Json, message: Json, step: _Step) -> tuple[str, ...]:
    call_id = text(call.get("id"))
    if len(call_id) >= _UNIQUE_ID_LENGTH:
        return (call_id,)
    return call_id, text(message.get("id")), text(call.get("name")), step.episode


def _destination(tool: str, outcome: Json) -> str:
    """The tool's reply has the agent's name as it is spelled, and the tool's own name may not."""
    if named := text(fields(outcome.get("response_metadata")).get("__handoff_destination")):
        return named
    if (content := text(outcome.get("content"))).startswith(_TRANSFERRED):
        return content.removeprefix(_TRANSFERRED)
    return tool.removeprefix(HANDOFF_TOOL) if tool.startswith(HANDOFF_TOOL) else ""


def steps_of(records: Records) -> Iterator[_Step]:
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
