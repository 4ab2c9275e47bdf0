"""From a tree of spans to hand-offs, whichever tracer wrote it."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from peerscope.tables.table import name_key, some
from peerscope.traces.trace import ByDesign, Handoff, Imported

Role = Literal["agent", "tool", "model", "other"]
_TOOLS_SEARCHED = 50


@dataclass(frozen=True, slots=True)
class Span:
    trace: str
    id: str
    parent: str
    role: Role
    name: str
    """Of the agent or the tool, or else of the span."""
    start: float | None = None
    end: float | None = None
    anonymous: bool = False
    """It is marked as an agent but names none, as the wrapper of a whole workflow is."""
    source: str = ""
    target: str = ""
    """The agent to which it hands off."""
    evidence: str = ""
    """How it shows that. One hand-off may be shown in several ways, but once in each."""
    returns: bool = False
    failed: bool = False
    offered: tuple[str, ...] = ()
    """The agents to which its own agent could have handed off."""


def agent_runs(spans: Iterable[Span]) -> Iterator[tuple[Span, list[Span]]]:
    """Each span in which an agent ran, with the spans that are its own work, the first first."""
    for tree in _trees(spans):
        yield from tree.runs()


def _trees(spans: Iterable[Span]) -> list["_Tree"]:
    traces: dict[str, dict[str, Span]] = defaultdict(dict)
    for span in spans:
        traces[span.trace][span.id] = span  # An exporter that retries writes a span twice.
    return [_Tree(trace) for trace in traces.values()]


def import_spans(spans: Iterable[Span]) -> Imported:
    trees = _trees(spans)
    result = Imported(agents={span.name for tree in trees for span in tree.agents})
    ran = set(map(name_key, result.agents))
    for tree in trees:
        result.left_out[ByDesign.RETURN] += sum(span.returns for span in tree.ordered)
        for span, handoff in tree.handoffs():
            # A hand-off that worked may still be marked as an error, if others were asked too.
            if span.failed and span.target and name_key(span.target) not in ran:
                result.left_out[ByDesign.FAILED] += 1
            else:
                result.add(handoff)
    if shared := sorted({name for tree in trees for name in tree.shared_names()}):
        result.notes.append(
            f"Agents that ran at the same time share a name ({', '.join(shared[:5])}), and count "
            "as one. To tell them apart, give each a name of its own in the trace."
        )
    if doubtful := sorted({name for tree in trees for name in tree.doubtful}):
        result.notes.append(
            f"Spans that only hold other agents were taken for workflows ({some(doubtful)}), so "
            "their calls are no events. If one is an agent, give it an agent.name attribute."
        )
    return result


class _Tree:
    """One trace."""

    def __init__(self, spans: dict[str, Span]) -> None:
        self._spans = spans
        self.ordered = sorted(spans.values(), key=lambda span: span.start or 0.0)
        marked = {span.id for span in self.ordered if span.role == "agent"}
        above = self._nearest(marked)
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
        self._owner = self._nearest(agent_ids)
        steps = {span.id for span in self.ordered if span.role == "tool" or span.target}
        self._step = self._nearest(agent_ids | steps)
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

    def runs(self) -> list[tuple[Span, list[Span]]]:
        work: dict[str | None, list[Span]] = defaultdict(list)
        for span in self.ordered:
            work[self._owner[span.id]].append(span)
        return [(agent, work[agent.id]) for agent in self.agents]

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

    def _nearest(self, wanted: set[str]) -> dict[str, str | None]:
        """Each span's nearest ancestor among those wanted. A loop of parents has none."""
        found: dict[str, str | None] = {}
        for key in self._spans:
            path = []
            while key in self._spans and key not in found:
                found[key] = None
                path.append(key)
                key = self._spans[key].parent
                if key in wanted:
                    break
            ancestor = key if key in wanted else found.get(key)
            found.update(dict.fromkeys(path, ancestor))
        return found
