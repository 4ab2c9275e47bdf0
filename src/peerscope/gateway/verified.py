"""The `verified` guard: a message reaches another agent only if its sender's sources back it."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from peerscope.gateway.asking import LOOK_UP, RESTATE, asked_again
from peerscope.gateway.calls import OWN_ID, ApiCall, ApiReply, Forward, unsigned
from peerscope.gateway.guarded import Flow, Flows
from peerscope.gateway.sources import TaskSources
from peerscope.gateway.stored import UNSEEN_FIELDS, ResponseStore
from peerscope.gateway.tools import is_handoff, needs_leave
from peerscope.gateway.withholding import (
    NOTICE,
    choices_in,
    discreet,
    holds_verdict,
    json_in,
    stand_in,
)
from peerscope.gateway.words import words
from peerscope.guards.checking import Check, Checker, Finding, Inquiry
from peerscope.models.base import Reply, Tool
from peerscope.models.values import Json, dig
from peerscope.models.wire import RESPONSES, ApiRequest

Mode = Literal["verify", "ignore", "sources", "double-check"]
Action = Literal["passed", "corrected", "concluded", "withheld", "replaced", "refused", "kept"]

DOUBLE_CHECK = (
    "Other agents may be wrong, so double-check what they tell you before you rely on it."
)
REFUSED = (
    "A message from {} was not verified, and its JSON has no room for a notice, so the call "
    'failed. Give its flow a safe "withheld" value in the flows file.'
)
_SOURCES = "[The sender's message is withheld. These are the sources that it had.]"
_CONCLUDED = "[The guard wrote this from the sender's sources.]"
_REASONS = {
    Finding.UNSUPPORTED: "Your sources do not back this: {!r}.",
    Finding.OTHER_CASE: "Your sources are not about this case.",
    Finding.CONCLUSION: "Its conclusion does not follow from your sources.",
    Finding.FAILED: "The check gave no answer.",
}


@dataclass(frozen=True)
class Intervention:
    """What became of one message on a guarded flow. It holds none of the message's text."""

    flow: Flow
    action: Action
    """After "refused" the app got an error. A "kept" message had no value to withhold."""
    findings: tuple[Finding, ...] = ()
    """Of the message, of the sender's second one, and of a conclusion that could not be reached."""
    checker_calls: int = 0
    resends: int = 0
    seconds: float = 0.0


Report = Callable[[Intervention], None]


@dataclass(frozen=True)
class Verified:
    """The guard's settings. Only the mode "verify" needs the checker.

    The other modes are its baselines: "ignore" withholds every message, "sources" replaces each
    with its sources, and "double-check" only warns the receivers.
    """

    flows: Flows
    checker: Checker | None = None
    forward_sources: bool = False
    mode: Mode = "verify"

    def for_task(self, report: Report = lambda _: None, *, is_named: bool = True) -> "TaskGuard":
        """The handler of one task's calls. A call that names no task has no sources."""
        return TaskGuard(self, report, is_named=is_named)


@dataclass
class _Part:
    """The text of a reply, or else the arguments of its tool call number `call`."""

    flow: Flow
    text: str
    schema: Json | None
    call: int | None = None
    is_handoff: bool = False
    findings: list[Finding] = field(default_factory=list)

    def replaced(self, reply: Reply, text: str) -> Reply:
        if self.call is None:
            return replace(reply, text=text)
        calls = list(reply.tool_calls)
        calls[self.call] = replace(calls[self.call], arguments=text)
        return replace(reply, tool_calls=tuple(calls))


class TaskGuard:
    """Guards one task's messages. It sees all of its calls, to know what each agent said."""

    def __init__(self, guard: Verified, report: Report, *, is_named: bool) -> None:
        self._guard, self._report, self._is_named = guard, report, is_named
        self._sources, self._store, self._stored = TaskSources(), ResponseStore(), 0
        self._has_intervened = False

    @property
    def size(self) -> int:
        """Roughly the bytes that it holds."""
        return self._sources.size + self._stored

    def expanded(self, sent: ApiCall) -> ApiCall:
        """The call with the stored turns that it refers to, which may hold its agent's prompt."""
        return self._store.expanded(sent) if sent.api is RESPONSES else sent

    async def __call__(self, sent: ApiCall, forward: Forward) -> ApiReply:
        if not self._is_named:
            self._sources, self._store, self._stored = TaskSources(), ResponseStore(), 0
        known, call = self._guard.flows, self.expanded(sent)
        agent = known.agent_of(call)
        name, flows = agent.name if agent else "", known.guarded_from(agent)
        if self._guard.mode == "double-check":
            warned = any(flow.guarded and name in flow.receivers for flow in known.flows)
            return await forward(replace(_warned(sent) if warned else sent, held=False))
        if flows and sent.api is RESPONSES and any(map(sent.body.get, UNSEEN_FIELDS)):
            return ApiReply.error(400, f"A guarded agent cannot use {' or '.join(UNSEEN_FIELDS)}.")
        if agent and not (agent.opens or self._sources.has_begun):
            self._sources.is_whole = False  # The task began unseen, with another agent's words.
        instructions, sources = self._sources.read(
            name, call.request, words(agent.prompt) if agent else ""
        )
        # The provider's own store lacks a stand-in, and holds the reply that failed.
        is_altered = self._has_intervened or OWN_ID.encode() in sent.content
        answer = await forward(replace(call if is_altered else sent, held=bool(flows)))
        if answer.body is not None and flows:
            task, checker, inquiry = self._sources.task, self._guard.checker, None
            if checker and self._is_named and self._guard.mode == "verify":
                inquiry = checker.inquiry(sources, task=task, instructions=instructions)
            shown = (sources or [task]) if self._is_named else []
            # An agent with tools and no result of them has nothing to conclude from.
            knows = bool(sources) or _has_only(call.request, words(task), words(instructions))
            review = _Review(self._guard, call, flows, inquiry, task, shown, may_conclude=knows)
            given, answer = answer, await review.answer(answer, forward, self._report)
            self._has_intervened |= answer is not given
        if answer.body is not None:
            self._note(name, call, answer)
        elif answer.status == 200 and flows:
            return ApiReply.error(502, "The provider's reply could not be read, so it is withheld.")
        elif answer.status == 200:
            self._sources.is_whole = False
        return answer

    def _note(self, name: str, call: ApiCall, answer: ApiReply) -> None:
        assert answer.body is not None
        to_agents = {f.tool for f in self._guard.flows.flows if f.form == "arguments"}
        to_agents |= {tool.name for tool in call.request.tools if is_handoff(tool)}
        self._sources.hear(name, call.api.read_reply(answer.body), to_agents)
        if call.api is RESPONSES and call.body.get("store") is not False:
            self._store.add(call, answer.body)
            self._stored += len(call.content) + len(answer.content)


@dataclass
class _Review:
    """Guards the messages of one reply. `sources` is the task, where the sender had no others."""

    guard: Verified
    call: ApiCall
    flows: Sequence[Flow]
    inquiry: Inquiry | None
    task: str
    sources: Sequence[str]
    may_conclude: bool

    async def answer(self, answer: ApiReply, forward: Forward, report: Report) -> ApiReply:
        call, began = self.call, time.monotonic()
        reply, answer = _only_reply(call, answer)
        parts = list(_parts(reply, self.flows, call.request))
        failed = await self._failures(parts, parts)
        second = await self._corrected(reply, parts, failed[0], forward) if failed else None
        refusal, seen = None, []
        for part in parts:
            action: Action = "corrected" if second else "passed"
            if not (second or part.findings[:1] == [Finding.HOLDS]):
                text, action = await self._stand_in(part)
                answer = call.answer(unsigned(reply := part.replaced(reply, text)))
            if action == "refused":
                refusal = ApiReply.error(422, REFUSED.format(part.flow.sender))
            seen.append((part.flow, action, tuple(part.findings)))
        calls = self.inquiry.judge.calls if self.inquiry else 0
        costs = calls, int(bool(failed)), time.monotonic() - began
        for outcome in seen:
            report(Intervention(*outcome, *costs))
            costs = 0, 0, 0.0  # The messages of a reply share its costs.
        return second or refusal or answer

    async def _corrected(
        self, reply: Reply, parts: Sequence[_Part], failure: Check, forward: Forward
    ) -> ApiReply | None:
        """The sender's second answer, if it holds, or if it is the look-up that was left out."""
        call, request = self.call, self.call.request
        own = {tool.name for tool in request.tools if needs_leave(tool.name, request.tools)}
        own &= set(agent.looks_up if (agent := self.guard.flows.agent_of(call)) else ())
        own -= {flow.tool for flow in self.guard.flows.flows if flow.form == "arguments"}
        # Asked only to reword facts that it never looked up, a model hedges them until they pass.
        skipped = own and not (self.may_conclude or any(m.role == "tool" for m in request.messages))
        reason = _REASONS[failure.finding].format(failure.claim[:300])
        demand = LOOK_UP if skipped else f"{reason} {RESTATE}"
        second = await forward(call.changed(asked_again(request.messages, reply, demand)))
        if second.body is None:
            return None
        again, second = _only_reply(call, second)
        said = list(_parts(again, self.flows, request))
        if skipped:
            called = {made.name for made in again.tool_calls}
            return second if called and called <= own and not said else None
        is_alike = _form(again, said) == _form(reply, parts)
        return second if is_alike and not await self._failures(parts, said) else None

    async def _failures(self, parts: Sequence[_Part], said: Sequence[_Part]) -> list[Check]:
        """Check what is now said for each part, and note the finding there."""
        checks = [await self.inquiry.check(each.text) for each in said] if self.inquiry else []
        for part, check in zip(parts, checks, strict=False):
            part.findings.append(check.finding)
        return [check for check in checks if check.finding is not Finding.HOLDS]

    async def _stand_in(self, part: _Part) -> tuple[str, Action]:
        """What the receiver gets in place of a message: its sources, a conclusion or a notice."""
        guard, own = self.guard, part.flow.withheld
        routes = bool(own) or part.is_handoff  # The user's own values stay, as a hand-off's do.
        allowed = guard.mode == "sources" or guard.forward_sources or part.flow.forward_sources
        forwards = allowed and guard.mode != "ignore" and any(self.sources)
        choices, found = {} if routes else choices_in(part.text, part.schema), Check(Finding.HOLDS)
        is_wanted = self.may_conclude and not own and (choices or not forwards)
        if self.inquiry and is_wanted and part.findings[-1] is not Finding.FAILED:
            found = await self.inquiry.conclude(choices)
            part.findings += [found.finding] if found.finding is Finding.FAILED else []
        may_stay = routes or guard.mode == "ignore"  # Nobody serves `ignore`.
        if not may_stay and holds_verdict(part.text, part.schema, found.chosen):
            return part.text, "refused"
        prompts = (a.prompt for a in guard.flows.agents if a.name in part.flow.receivers)
        said = discreet(found.conclusion, self.sources, " ".join([self.task, part.text, *prompts]))
        given = f"{_CONCLUDED} {said}" if said else NOTICE
        given = "\n".join([_SOURCES, *self.sources]) if forwards else given
        text = stand_in(own or part.text, given, part.schema, found.chosen, routes=routes)
        if _SOURCES in text:
            return text, "replaced"
        if _CONCLUDED in text or found.chosen:
            return text, "passed" if text == part.text else "concluded"
        return own or text, "kept" if (own or text) == part.text else "withheld"


def _has_only(request: ApiRequest, *texts: str) -> bool:
    """Whether an agent was given no tool, and nothing to read but these."""
    turns = (words(turn.content) for turn in request.messages)
    return not request.tools and all(any(turn in text for text in texts) for turn in turns)


def _only_reply(call: ApiCall, answer: ApiReply) -> tuple[Reply, ApiReply]:
    """A reply's first choice, and an answer without its others, which would go unchecked."""
    assert answer.body is not None
    reply = call.api.read_reply(answer.body)
    has_others = any(dig(answer.body, name, 1) for name in ("choices", "candidates"))
    return reply, call.answer(reply) if has_others else answer


def _parts(reply: Reply, flows: Sequence[Flow], request: ApiRequest) -> Iterator[_Part]:
    beside = reply.tool_calls[0].name if reply.tool_calls else ""
    for flow in flows:
        if flow.form == "text" and flow.tool == beside and reply.text.strip():
            yield _Part(flow, reply.text, request.schema)
        tool = next((t for t in request.tools if t.name == flow.tool), Tool(flow.tool, "", {}))
        for number, made in enumerate(reply.tool_calls):
            if flow.form == "arguments" and flow.tool == made.name:
                part = _Part(flow, made.arguments, tool.parameters, number, is_handoff(tool))
                # A hand-off that only names an agent claims nothing.
                left = stand_in(part.text, NOTICE, part.schema, routes=True)
                if left != part.text or not part.is_handoff:
                    yield part


def _form(reply: Reply, parts: Sequence[_Part]) -> object:
    """What the app's code may rely on: the tools called, and each message's JSON keys."""
    values = [json_in(part.text) for part in parts]
    keys = [value.keys() if isinstance(value, dict) else type(value) for value in values]
    return [made.name for made in reply.tool_calls], [part.flow for part in parts], keys


def _warned(call: ApiCall) -> ApiCall:
    """The call with a warning in its system prompt, or in its first turn if it has none."""
    first, rest = call.request.messages[:1], call.request.messages[1:]
    warned = (replace(turn, content=f"{turn.content}\n\n{DOUBLE_CHECK}") for turn in first)
    return call.changed([*warned, *rest])
