"""Cache breakpoints, which tell a provider where the parts that many calls share end."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from peerscope.models.base import Message, Native, Part

_OPENAI = {"prompt_cache_breakpoint": {"mode": "explicit"}}
_BREAKPOINT: Native = {
    "anthropic": {"cache_control": {"type": "ephemeral"}},
    "chat": _OPENAI,
    "responses": _OPENAI,
}


def with_breakpoints(messages: Sequence[Message], roles: Collection[str]) -> list[Message]:
    """Mark the end of the system text, of the history, and of all but the last message.

    Only a turn in one of `roles` can bear a mark, so the nearest before it may stand in.
    Neighbours of one role are joined as by `merge_turns`, but stay separate parts.
    """
    last = {message.role: i for i, message in enumerate(messages)}
    able = [i for i, message in enumerate(messages) if message.role in roles and message.content]
    ends = (last.get("system", -1), last.get("assistant", -1), len(messages) - 2)
    marked = {max((i for i in able if i <= end), default=-1) for end in ends}
    turns: list[Message] = []
    for i, message in enumerate(messages):
        parts = list(message.whole)
        joins = turns and turns[-1].role == message.role != "tool" and not message.parts
        if joins:
            parts = [Part("text", f"\n\n{message.content}")]
        if i in marked and message.role == "tool":
            message = replace(message, native=_BREAKPOINT | message.native)
        elif i in marked:
            parts[-1] = replace(parts[-1], native=_BREAKPOINT | parts[-1].native)
        parts = [*turns.pop().whole, *parts] if joins else parts
        about = {"name": message.name, "call_id": message.call_id, "native": message.native}
        turns.append(Message.of(message.role, parts, **about))
    return turns
