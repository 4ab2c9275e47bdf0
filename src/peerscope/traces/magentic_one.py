"""Magentic-One's log or history, where a speaker is written `Orchestrator (-> WebSurfer)`."""

import re

from peerscope.traces.trace import ByDesign, Handoff, Imported, Records
from peerscope.traces.values import Json, find, first_text, seconds

SPEAKERS = ("source", "role")
_ASIDE = re.compile(r"([^()]+) \((?:(?:->|→)([^()]*)|thought|termination condition|final answer)\)")
PEOPLE = {"human", "user", "userproxy", "system"}


def is_orchestrator(item: Json) -> bool:
    return bool(_ASIDE.fullmatch(first_text(item, SPEAKERS)))


def is_message(item: Json) -> bool:
    return ("content" in item or "message" in item) and bool(first_text(item, SPEAKERS))


def read(records: Records) -> Imported:
    result = Imported()
    if not any(find([value for _, value in records], is_orchestrator)):
        return result
    for number, (path, value) in enumerate(records):
        for message in find(value, is_message):
            speaker = first_text(message, SPEAKERS)
            aside = _ASIDE.fullmatch(speaker)
            result.agents.add(aside[1] if aside else speaker.partition(" (")[0])
            if aside is None or aside[2] is None:
                continue
            if (target := aside[2].strip()).lower() in PEOPLE:
                result.left_out[ByDesign.USER] += 1
            else:
                # A log has a message on each line, and a history has a whole task.
                episode = path if message is value else f"{path} #{number}"
                result.add(
                    Handoff(
                        aside[1], target, "delegate", seconds(message.get("timestamp")), episode
                    )
                )
    result.agents = {agent for agent in result.agents if agent.lower() not in PEOPLE}
    return result
