"""Magentic-One's log or history, where a speaker is written `Orchestrator (-> WebSurfer)`."""

import re

from peerscope.traces.content import PEOPLE, chat_messages
from peerscope.traces.trace import ByDesign, Handoff, Records, Trace
from peerscope.traces.values import Json, find, first_text, seconds

_SPEAKERS = ("source", "role")
_ASIDE = re.compile(r"([^()]+) \((?:(?:->|→)([^()]*)|thought|termination condition|final answer)\)")


def is_aside(item: Json) -> bool:
    """Whether it is one of the orchestrator's orders or thoughts."""
    return bool(_ASIDE.fullmatch(first_text(item, _SPEAKERS)))


def is_message(item: Json) -> bool:
    return ("content" in item or "message" in item) and bool(first_text(item, _SPEAKERS))


def read(records: Records) -> Trace:
    """The orchestrator's plans and orders are not among the messages, as they are no answers."""
    if not any(find(records, is_aside)):
        return Trace()
    chats = ([m for m in find(value, is_message) if not is_aside(m)] for _, value in records)
    trace = Trace(messages=chat_messages(chats))
    for number, (path, value) in enumerate(records):
        for message in find(value, is_message):
            speaker = first_text(message, _SPEAKERS)
            aside = _ASIDE.fullmatch(speaker)
            trace.agents.add(aside[1] if aside else speaker.partition(" (")[0])
            if aside is None or aside[2] is None:
                continue
            if (target := aside[2].strip()).lower() in PEOPLE:
                trace.left_out[ByDesign.USER] += 1
            else:
                # A log has a message on each line, and a history has a whole task.
                episode = path if message is value else f"{path} #{number}"
                time = seconds(message.get("timestamp"))
                trace.add(Handoff(aside[1], target, "delegate", time, episode))
    trace.agents = {agent for agent in trace.agents if agent.lower() not in PEOPLE}
    return trace
