"""CrewAI's events, as `event.to_json()` gives them."""

from collections import defaultdict
from typing import Literal

from peerscope.tables import name_key
from peerscope.traces.trace import USER, ByDesign, Handoff, Records, Trace, Utterance
from peerscope.traces.values import Json, fields, find, first_text, is_repeat, seconds, text

_STARTED, _FINISHED, _KICKOFF = "tool_usage_started", "tool_usage_finished", "crew_kickoff_started"
_ERROR, _ERROR_OUTPUT = "tool_usage_error", "Error executing tool"
_Stage = Literal["started", "finished", "raised", "refused", "finished badly"]
_STAGES: dict[str, _Stage] = {_STARTED: "started", _FINISHED: "finished", _ERROR: "raised"}
_ACTIONS = {"delegateworktocoworker": "delegate", "askquestiontocoworker": "ask"}
_NO_SUCH_COWORKER = "coworker mentioned not found"


def is_event(item: Json) -> bool:
    return item.get("type") == _KICKOFF or ("tool_args" in item and "agent_role" in item)


def read(records: Records) -> Trace:
    """A message is what a coworker replied when it was asked, or given work."""
    messages: list[Utterance] = []
    trace, kickoffs = Trace(messages), 0
    routes: dict[tuple[str, ...], dict[_Stage, list[Handoff]]] = {}
    seen: set[tuple[str, str]] = set()
    for path, value in records:
        for event in find(value, is_event):
            if is_repeat(seen, event.get("event_id")):
                continue
            kickoffs += event.get("type") == _KICKOFF
            trace.agents.add(_role(event.get("agent_role")))
            if (call := _call(event, f"{path} #{kickoffs}")) and (stage := _stage(event)):
                route = (call.episode, call.actor, name_key(call.recipient), call.action)
                routes.setdefault(route, defaultdict(list))[stage].append(call)
                if stage == "finished":
                    for speaker, key in ((USER, "task_name"), (call.recipient, "output")):
                        messages.append(Utterance(str(kickoffs), speaker, text(event.get(key))))
    recorded = {stage for calls in routes.values() for stage in calls}
    unfinished = sum(_take(calls, trace) for calls in routes.values())
    if unfinished and "finished" in recorded and "raised" not in recorded:
        trace.notes.append(
            f"Calls that started and never finished count as events ({unfinished:,}). To leave out "
            "those that raised, record CrewAI's ToolUsageErrorEvent too."
        )
    return trace


def _stage(event: Json) -> _Stage | None:
    implied = _ERROR if "error" in event else _FINISHED if "output" in event else _STARTED
    output = text(event.get("output"))[:200]
    if _NO_SUCH_COWORKER in output:
        return "refused"
    if output.startswith(_ERROR_OUTPUT):
        return "finished badly"
    return _STAGES.get(text(event.get("type")) or implied)


def _take(calls: dict[_Stage, list[Handoff]], trace: Trace) -> int:
    """Add the calls along one route that worked, and return how many of them never finished.

    They are counted and not paired, because CrewAI's handlers run in threads, in any order.
    """
    started, finished = calls["started"], calls["finished"]
    # Some versions report a call that raised twice, and some retry it with no second start.
    failed = len(calls["refused"]) + max(len(calls["raised"]), len(calls["finished badly"]))
    worked = [] if calls["refused"] else max(started[failed:], finished, key=len)
    trace.left_out[ByDesign.FAILED] += max(len(started) - len(worked), failed)
    for call in worked:
        trace.add(call)
    return max(len(worked) - len(finished), 0)


def _call(event: Json, episode: str) -> Handoff | None:
    action = _ACTIONS.get(name_key(text(event.get("tool_name"))))
    if action is None:
        return None
    coworker = first_text(fields(event.get("tool_args")), ("coworker", "co_worker"))
    if coworker.startswith("[") and coworker.endswith("]"):
        coworker = coworker[1:-1].split(",")[0]  # CrewAI takes the first of a list.
    actor, time = _role(event.get("agent_role")), seconds(event.get("timestamp"))
    return Handoff(actor, _role(coworker), action, time, episode)


def _role(value: object) -> str:
    """Roles from YAML end in a line break, and models put quotes round them."""
    return " ".join(text(value).replace('"', "").split())
