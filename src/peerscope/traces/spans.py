"""From a tree of spans to hand-offs and messages, whichever tracer wrote it."""

import bisect
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from peerscope.tables.table import name_key, some
from peerscope.traces.content import span_texts
from peerscope.traces.trace import INCOMPLETE, USER, ByDesign, Handoff, Trace, Utterance
from peerscope.traces.values import Json

Role = Literal["agent", "tool", "model", "other"]
NEXT_AGENT = "the next agent to run"
"""The target of a hand-off whose recipient was not recorded."""
_TOOLS_SEARCHED = 50
_STEP_OF_AGENT = re.compile(
    r"agent|(call_)?(model|llm)|chatbot|tools|\w+_model_hook|generate_structured_response"
    r"|.*\.(before|after)_(agent|model)"
)
"""The names of LangGraph's nodes inside one agent, middleware included."""


@dataclass(slots=True)
class Span:
    """One span of any tracer. Its role and its target may be corrected from the tree around it."""

    trace: str
    id: str
    parent: str
    role: Role
    name: str
    """Of the agent or the tool, or else of the span."""
    record: Json
    """The span as it was exported, which may hold its text."""
    start: float | None = None
    end: float | None = None
    anonymous: bool = False
    """It is marked as an agent but names none, as the wrapper of a whole workflow is."""
    source: str = ""
    target: str = ""
    """The agent to which it hands off."""
    evidence: str = ""
    """How it shows that. One hand-off may be shown in several ways, but once in each."""
    left_out: str = ""
    """Why it is no event, though it is like a hand-off."""
    is_node: bool = False
    """It is a step of a graph that does not mark its agents."""
    failed: bool = False
    offered: tuple[str, ...] = ()
    """The agents to which its own agent could have handed off."""


def trace_of(spans: Iterable[Span], content_of: Callable[[Json], Json]) -> Trace:
    """Each tree is an episode. `content_of` gives the attributes of a record that hold text."""
    by_trace: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in spans:
        by_trace[span.trace][span.id] = span  # An exporter that retries writes a span twice.
    trees = [_Tree(found) for found in by_trace.values()]
    trace = Trace(
        messages=(message for tree in trees for message in tree.messages(content_of)),
        agents={span.name for tree in trees for span in tree.agents},
        left_out=Counter(span.left_out for tree in trees for span in tree.ordered if span.left_out),
    )
    ran = set(map(name_key, trace.agents))
    for span, handoff in (found for tree in trees for found in tree.handoffs()):
        # A hand-off that worked may still be marked as an error, if others were asked too.
        if span.failed and span.target and name_key(span.target) not in ran:
            trace.left_out[ByDesign.FAILED] += 1
        elif span.target == NEXT_AGENT:
            trace.left_out[INCOMPLETE] += 1
        else:
            trace.add(handoff)
    if not trace.shows_handoffs:
        trace.add_steps(step for tree in trees for step in tree.steps())
    if shared := sorted({name for tree in trees for name in tree.shared_names()}):
        trace.notes.append(
            f"Agents that ran at the same time share a name ({', '.join(shared[:5])}), and count "
            "as one. To tell them apart, give each a name of its own in the trace."
        )
    if doubtful := sorted({name for tree in trees for name in tree.doubtful}):
        trace.notes.append(
            f"Spans that only hold other agents were taken for workflows ({some(doubtful)}), so "
            "their calls are no events. If one is an agent, give it an agent.name attribute."
        )
    return trace


def _mark_graph_agents(spans: dict[str, Span]) -> None:
    """Mark the nodes that call a model as agents, in a graph that names none.

    Where those nodes are the steps of one agent, such as `model`, their graph is the agent.
    """
    nodes = {key for key, span in spans.items() if span.is_node}
    if not nodes or any(span.role == "agent" and not span.anonymous for span in spans.values()):
        return
    node_above = _nearest(spans, nodes)
    caller = _nearest(spans, nodes | {key for key, span in spans.items() if span.role == "tool"})
    graphs: dict[str, dict[str, str]] = defaultdict(dict)
    for span in spans.values():
        if span.role == "model" and (key := node_above[span.id]):
            graphs[spans[key].parent][key] = spans[key].name
    names: dict[str, str] = {}
    for graph, found in graphs.items():
        if graph in spans and all(map(_STEP_OF_AGENT.fullmatch, found.values())):
            is_named = spans[graph].name != "LangGraph"
            names[graph] = spans[graph if is_named else caller[graph] or graph].name
        else:
            names |= found
    for key, span in spans.items():
        if key in names:
            span.role, span.name, span.anonymous = "agent", names[key], False
            span.record = {}  # Its output is the graph's state, which may end in another's message.
        elif names and span.role == "agent":
            span.role = "other"  # OpenInference marks whatever has "agent" in its name.


def _name_targets(ordered: list[Span]) -> None:
    waiting = None
    for span in ordered:
        if span.target == NEXT_AGENT and not span.failed:
            waiting = span
        elif span.role == "agent" and waiting:
            waiting.target, waiting = span.name, None


class _Tree:
    """One trace."""

    def __init__(self, spans: dict[str, Span]) -> None:
        self._spans = spans
        self.ordered = sorted(spans.values(), key=lambda span: span.start or 0.0)
        _mark_graph_agents(spans)
        _name_targets(self.ordered)
        marked = {span.id for span in self.ordered if span.role == "agent"}
        above = _nearest(spans, marked)
        working = {above[span.id] for span in self.ordered if span.role in ("tool", "model")}
        named = any(not spans[key].anonymous for key in marked)
        # With neither names nor work to go by, nothing sets a wrapper apart from an agent.
        wrappers = {above[key] for key in marked} - working if named or working else set()
        self.doubtful = set() if named else {spans[key].name for key in wrappers if key}
        """Wrappers that may be agents which only route."""
        self.agents = [
            span
            for span in self.ordered
            if span.id in marked and span.name and not (span.anonymous and span.id in wrappers)
        ]
        agent_ids = {span.id for span in self.agents}
        self._owner = _nearest(spans, agent_ids)
        steps = {span.id for span in self.ordered if span.role == "tool" or span.target}
        self._step = _nearest(spans, agent_ids | steps)
        self._tools = [s for s in self.ordered if s.role == "tool" and s.start and not s.target]
        self._offered: dict[str | None, dict[str, None]] = defaultdict(dict)
        for span in self.ordered:
            agent = span.id if span.id in agent_ids else self._owner[span.id]
            self._offered[agent].update(dict.fromkeys(span.offered))
        self._offered.pop(None, None)

    def handoffs(self) -> Iterator[tuple[Span, Handoff]]:
        """Each pair of agents has as many hand-offs as the evidence that shows the most."""
        shown: dict[tuple[str, str], dict[str, list[tuple[Span, Handoff]]]] = {}
        for span, evidence, handoff in [*self._declared(), *self._nested()]:
            if evidence == "called":
                yield span, handoff
            else:
                pair = (name_key(handoff.actor), name_key(handoff.recipient))
                shown.setdefault(pair, {}).setdefault(evidence, []).append((span, handoff))
        for ways in shown.values():
            yield from max(ways.values(), key=len)

    def steps(self) -> Iterator[Handoff]:
        """A step to each agent from the one that had finished last when it started."""
        ended = sorted((a.end, place) for place, a in enumerate(self.agents) if a.end is not None)
        for place, agent in enumerate(self.agents):
            if agent.start is not None and (done := bisect.bisect(ended, (agent.start, place - 1))):
                earlier = self.agents[ended[done - 1][1]]
                if earlier.name != agent.name:
                    yield Handoff(earlier.name, agent.name, time=agent.start, episode=agent.trace)

    def messages(self, content_of: Callable[[Json], Json]) -> Iterator[Utterance]:
        """The task, and then what each run of an agent gave, in the order in which they ended.

        That is its own output, or its model's last, or the result of the tool that called it.
        """

        def first_found(side: str, *spans: Span) -> list[str]:
            found = (span_texts(content_of(span.record), side) for span in spans if span.record)
            return next(filter(None, found), [""])

        calls = [span for span in self.ordered if span.role == "model"]
        models: dict[str | None, list[Span]] = defaultdict(list)
        for span in calls:
            models[self._owner[span.id]].append(span)
        for first in self.agents[:1]:
            inputs = first_found("input", *models[first.id], *self.agents, *calls)
            yield Utterance(first.trace, USER, inputs[0])
        last_called = {self._step[agent.id]: agent for agent in self.agents}
        for agent, name in sorted(self._speakers(), key=lambda r: r[0].end or r[0].start or 0):
            step = self._get(self._step[agent.id])
            is_call = step and step.role == "tool" and not (step.target or step.failed)
            tool = [step] if step and is_call and last_called[step.id] is agent else []
            outputs = first_found("output", agent, *reversed(models[agent.id]), *tool)
            yield Utterance(agent.trace, name, outputs[-1])

    def _speakers(self) -> Iterator[tuple[Span, str]]:
        """Workers that run side by side under one name are numbered, in the order they start."""
        running: dict[str, tuple[int, float]] = {}
        for agent in self.agents:
            number, until = running.get(agent.name, (0, 0.0))
            owner = self._get(self._owner[agent.id])
            if not owner or owner.name != agent.name:
                number = number + 1 if (agent.start or 0.0) < until else 1
                running[agent.name] = number, max(until, agent.end or 0.0)
            yield agent, agent.name if number < 2 else f"{agent.name} ({number})"

    def shared_names(self) -> Iterator[str]:
        by_name = sorted(self.agents, key=lambda span: span.name)
        for earlier, later in pairwise(by_name):
            overlap = earlier.end and later.start and later.start < earlier.end
            if overlap and earlier.name == later.name and self._owner[later.id] != earlier.id:
                yield later.name

    def _declared(self) -> Iterator[tuple[Span, str, Handoff]]:
        for span in self.ordered:
            if not span.target:
                continue
            step, owner = self._get(self._step[span.id]), self._get(self._owner[span.id])
            if step and step.role != "agent" and name_key(step.target) == name_key(span.target):
                continue
            actor = span.source or (owner.name if owner else "")
            chooser = span if span.role == "agent" and span.name == actor else owner
            offered = self._offered[chooser.id] if chooser and chooser.name == actor else {}
            if name_key(span.target) not in map(name_key, offered):
                offered = {}
            handoff = Handoff(actor, span.target, "handoff", span.start, span.trace, tuple(offered))
            yield span, span.evidence, handoff

    def _nested(self) -> Iterator[tuple[Span, str, Handoff]]:
        """Agents that run inside another. One that a sibling handed off to was not called."""
        handed: Counter[tuple[str | None, str]] = Counter()
        agent_ids = {span.id for span in self.agents}
        for span in self.ordered:
            if span.id not in agent_ids:
                if span.target and (owner := self._owner[span.id]):
                    handed[self._owner[owner], name_key(span.target)] = 1
                continue
            if handed.pop((self._owner[span.id], name_key(span.name)), 0):
                continue
            if span.source and span.target == span.name:
                continue
            step = self._get(self._step[span.id]) or self._enclosing_tool(span)
            if step is None:
                continue
            caller = step if step.id in agent_ids else self._get(self._owner[step.id])
            if caller and caller.name != span.name:
                as_tool = step.role == "tool" and not step.target
                handoff = Handoff(caller.name, span.name, "delegate", span.start, span.trace)
                yield span, "called" if as_tool else "nested", handoff

    def _enclosing_tool(self, agent: Span) -> Span | None:
        """Some tracers put an agent that runs as a tool beside its caller, so only time tells."""
        if agent.start is None or agent.end is None:
            return None
        started = bisect.bisect_right(self._tools, agent.start, key=lambda tool: tool.start or 0.0)
        around = [
            (name_key(agent.name) in name_key(tool.name), agent.end - agent.start, tool)
            for tool in reversed(self._tools[max(0, started - _TOOLS_SEARCHED) : started])
            if tool.end and tool.end >= agent.end
        ]
        named = (tool for same_name, _, tool in around if same_name)
        snug = (t for _, length, t in around if length > 0.95 * ((t.end or 0) - (t.start or 0)))
        return next(named, None) or next(snug, None)

    def _get(self, key: str | None) -> Span | None:
        return None if key is None else self._spans[key]


def _nearest(spans: dict[str, Span], wanted: set[str]) -> dict[str, str | None]:
    """Each span's nearest ancestor among those wanted. A loop of parents has none."""
    found: dict[str, str | None] = {}
    for key in spans:
        path = []
        while key in spans and key not in found:
            found[key] = None
            path.append(key)
            key = spans[key].parent
            if key in wanted:
                break
        ancestor = key if key in wanted else found.get(key)
        found.update(dict.fromkeys(path, ancestor))
    return found
