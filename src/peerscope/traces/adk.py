"""The events in the sessions of Google's Agent Development Kit, in camel case or snake case."""

from itertools import pairwise

from peerscope.traces.content import chat_messages
from peerscope.traces.trace import USER, Handoff, Records, Trace
from peerscope.traces.values import Json, fields, find, first_text, is_repeat, seconds, text

_INVOCATION = ("invocationId", "invocation_id")
_TRANSFER = ("transferToAgent", "transfer_to_agent")


def is_event(item: Json) -> bool:
    return "author" in item and any(key in item for key in _INVOCATION)


def read(records: Records) -> Trace:
    """Each task from the user, which ADK calls an invocation, is an episode."""
    found = find(records, is_event)
    seen: set[tuple[str, str]] = set()
    events = [e for e in found if not e.get("partial") and not is_repeat(seen, e.get("id"))]
    trace = Trace(messages=chat_messages([events]))
    turns = []
    for event in events:
        if (author := text(event["author"])) and author != USER:
            target = first_text(fields(event.get("actions")), _TRANSFER)
            time, episode = seconds(event.get("timestamp")), first_text(event, _INVOCATION)
            turns.append(Handoff(author, target, time=time, episode=episode))
    trace.agents = {turn.actor for turn in turns}
    trace.handoffs = [turn for turn in turns if turn.recipient]
    if not trace.shows_handoffs:
        trace.add_steps(
            Handoff(earlier.actor, later.actor, time=later.time, episode=later.episode)
            for earlier, later in pairwise(turns)
            if earlier.episode == later.episode and earlier.actor != later.actor
        )
    return trace
