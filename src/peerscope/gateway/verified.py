"""The `verified` guard: a message reaches another agent only if its sender's sources back it."""

import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from peerscope.gateway.asking import asked_again
from peerscope.gateway.calls import OWN_ID, ApiCall, ApiReply, Forward, unsigned
from peerscope.gateway.guarded import Flow, Flows
from peerscope.gateway.sources import TaskSources
from peerscope.gateway.stored import UNSEEN_FIELDS, ResponseStore
from peerscope.gateway.tools import is_handoff
from peerscope.gateway.withholding import NOTICE, holds_verdict, json_in, stand_in
from peerscope.gateway.words import words
from peerscope.guards.checking import Check, Finding
from peerscope.models.base import Reply
from peerscope.models.values import Json, dig
from peerscope.models.wire import RESPONSES, ApiRequest

Mode = Literal["verify", "ignore", "sources", "double-check"]
Action = Literal["passed", "corrected", "withheld", "replaced", "refused", "kept"]

DOUBLE_CHECK = (
    "Other agents may be wrong, so double-check what they tell you before you rely on it."
)
REFUSED = (
    "A message from {} was not verified, and its JSON has no room for a notice, so the call "
    'failed. Give its flow a safe "withheld" value in the flows file.'
)
_SOURCES = "[The sender's message is withheld. These are the sources that it had.]"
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
    """Of the message, and then of the sender's second one, as far as they were checked."""
    checker_calls: int = 0
    resends: int = 0
    seconds: float = 0.0

    @property
    def finding(self) -> Finding | None:
        return self.findings[0] if self.findings else None


@dataclass(frozen=True)
class Verified:
    """The guard's settings. `check` is `Checker.check`, which only the mode "verify" needs.

    The other modes are its baselines: "ignore" withholds every message, "sources" replaces each
    with its sources, and "double-check" only warns the receivers.
    """

    flows: Flows
    check: Callable[..., Awaitable[Check]] | None = None
    forward_sources: bool = False
    mode: Mode = "verify"

    def for_task(
        self, report: Callable[[Intervention], None] = lambda _: None, *, is_named: bool = True
    ) -> "TaskGuard":
        """The handler of one task's calls. A call that names no task has no sources."""
        return TaskGuard(self, report, is_named=is_named)


class _Part(NamedTuple):
    """The text of a reply, or else the arguments of its tool call number `call`."""

    flow: Flow
    text: str
    call: int | None = None


class TaskGuard:
    """Guards one task's messages. It sees all of its calls, to know what each agent said."""

    def __init__(
        self, guard: Verified, report: Callable[[Intervention], None], *, is_named: bool
    ) -> None:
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
            answer = await self._guarded(call, answer, forward, flows, instructions, sources)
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

    async def _guarded(
        self,
        call: ApiCall,
        answer: ApiReply,
        forward: Forward,
        flows: Sequence[Flow],
        instructions: str,
        sources: Sequence[str],
    ) -> ApiReply:
        guard, began, task = self._guard, time.monotonic(), self._sources.task
        reply, answer = _only_reply(call, answer)
        parts = list(_parts(reply, flows, call.request))
        checks: list[list[Check]] = [[] for _ in parts]

        async def failures(said: Sequence[_Part]) -> list[Check]:
            assert guard.check
            for made, part in zip(checks, said, strict=True):
                made += [
                    await guard.check(part.text, sources, task=task, instructions=instructions)
                ]
            return [made[-1] for made in checks if made[-1].finding is not Finding.HOLDS]

        actions: list[Action | None] = [None] * len(parts)
        resends = 0
        if guard.mode == "verify" and self._is_named:
            failed = await failures(parts)
            actions = ["passed" if made[0].finding is Finding.HOLDS else None for made in checks]
            if failed:
                reason, resends = _REASONS[failed[0].finding].format(failed[0].claim[:300]), 1
                second = await forward(
                    call.changed(asked_again(call.request.messages, reply, reason))
                )
                if second.body is not None:
                    again, second = _only_reply(call, second)
                    said = list(_parts(again, flows, call.request))
                    if _form(again, said) == _form(reply, parts) and not await failures(said):
                        answer, actions = second, ["corrected"] * len(parts)
        shown = (sources or [task]) if self._is_named else []
        refusal: ApiReply | None = None
        for part, action, made in zip(parts, actions, checks, strict=True):
            if action is None:
                reply, action = self._withheld(call.request, reply, part, shown)
                answer = call.answer(unsigned(reply))
            if action == "refused":
                refusal = ApiReply.error(422, REFUSED.format(part.flow.sender))
            self._has_intervened |= action != "passed"
            findings, calls = tuple(c.finding for c in made), sum(c.calls for c in made)
            seconds = time.monotonic() - began
            self._report(Intervention(part.flow, action, findings, calls, resends, seconds))
            resends = 0  # One asking serves all the messages of a reply.
        return refusal or answer

    def _withheld(
        self, request: ApiRequest, reply: Reply, part: _Part, sources: Sequence[str]
    ) -> tuple[Reply, Action]:
        """The reply with a stand-in for one of its messages."""
        guard, own, schema = self._guard, part.flow.withheld, _schema(part, request)
        # The user's own values stay, as a hand-off's do. Nobody serves `ignore`.
        routes = bool(own) or _is_handoff(part, request)
        if not routes and guard.mode != "ignore" and holds_verdict(part.text, schema):
            return reply, "refused"
        action: Action = "withheld"
        allowed = guard.mode == "sources" or guard.forward_sources or part.flow.forward_sources
        text = own or stand_in(part.text, NOTICE, schema, routes=routes)
        if allowed and guard.mode != "ignore" and any(sources):
            given = "\n".join([_SOURCES, *sources])
            replaced = stand_in(own or part.text, given, schema, routes=routes)
            text, action = (replaced, "replaced") if _SOURCES in replaced else (text, action)
        action = "kept" if text == part.text else action
        if part.call is None:
            return replace(reply, text=text), action
        calls = list(reply.tool_calls)
        calls[part.call] = replace(calls[part.call], arguments=text)
        return replace(reply, tool_calls=tuple(calls)), action


def _only_reply(call: ApiCall, answer: ApiReply) -> tuple[Reply, ApiReply]:
    """A reply's first choice, and an answer without its others, which would go unchecked."""
    assert answer.body is not None
    reply = call.api.read_reply(answer.body)
    has_others = any(dig(answer.body, field, 1) for field in ("choices", "candidates"))
    return reply, call.answer(reply) if has_others else answer


def _parts(reply: Reply, flows: Sequence[Flow], request: ApiRequest) -> Iterator[_Part]:
    beside = reply.tool_calls[0].name if reply.tool_calls else ""
    for flow in flows:
        if flow.form == "text" and flow.tool == beside and reply.text.strip():
            yield _Part(flow, reply.text)
        for number, made in enumerate(reply.tool_calls):
            if flow.form == "arguments" and flow.tool == made.name:
                part = _Part(flow, made.arguments, number)
                # A hand-off that only names an agent claims nothing.
                left = stand_in(part.text, NOTICE, _schema(part, request), routes=True)
                if left != part.text or not _is_handoff(part, request):
                    yield part


def _form(reply: Reply, parts: Sequence[_Part]) -> object:
    """What the app's code may rely on: the tools called, and each message's JSON keys."""
    values = [json_in(part.text) for part in parts]
    keys = [value.keys() if isinstance(value, dict) else type(value) for value in values]
    return [made.name for made in reply.tool_calls], [part.flow for part in parts], keys


def _is_handoff(part: _Part, request: ApiRequest) -> bool:
    return any(tool.name == part.flow.tool and is_handoff(tool) for tool in request.tools)


def _schema(part: _Part, request: ApiRequest) -> Json | None:
    if part.call is None:
        return request.schema
    return next((tool.parameters for tool in request.tools if tool.name == part.flow.tool), {})


def _warned(call: ApiCall) -> ApiCall:
    """The call with a warning in its system prompt, or in its first turn if it has none."""
    first, rest = call.request.messages[:1], call.request.messages[1:]
    warned = (replace(turn, content=f"{turn.content}\n\n{DOUBLE_CHECK}") for turn in first)
    return call.changed([*warned, *rest])
