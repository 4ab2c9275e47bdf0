"""The gateway in production: it runs one guard, records nothing, and streams what it can."""

import json
import re
import time
from collections import Counter, OrderedDict
from collections.abc import Callable, Mapping
from dataclasses import asdict
from datetime import UTC, datetime
from functools import partial
from typing import Any

from aiohttp import web

from peerscope.gateway.calls import ApiCall, ApiReply
from peerscope.gateway.labels import BlindLabels
from peerscope.gateway.server import Gateway, Incoming
from peerscope.gateway.upstream import Relay
from peerscope.gateway.verified import Intervention, TaskGuard, Verified
from peerscope.guards.checking import Finding
from peerscope.seeds import digest

_TRACEPARENT = re.compile(r"[0-9a-f]{2}-(?!0{32})([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}")
_UNKNOWN = "(unknown)"
_WARN_EVERY = 60.0


class Tasks:
    """Each task's guard. Those that have been idle longest are forgotten, to bound the memory."""

    IDLE_SECONDS, MOST_TASKS, MOST_BYTES, MOST_BYTES_EACH = 3600.0, 10_000, 256 * 2**20, 32 * 2**20

    def __init__(self) -> None:
        self._kept: OrderedDict[str, tuple[TaskGuard, float, int]] = OrderedDict()
        self._bytes = 0

    def __len__(self) -> int:
        return len(self._kept)

    def guard(self, task: str, make: Callable[..., TaskGuard]) -> TaskGuard:
        """The task's guard, made if need be. Call this again once it has grown."""
        now, key = time.monotonic(), digest(task)
        guard, _, size = self._kept.pop(key) if key in self._kept else (make(), now, 0)
        if guard.size > self.MOST_BYTES_EACH:
            guard = make(is_named=False)  # A new one would take earlier replies for sources.
        self._kept[key] = guard, now, guard.size
        self._bytes += guard.size - size
        while True:
            _, used, size = next(iter(self._kept.values()))
            is_full = len(self) > self.MOST_TASKS or self._bytes > self.MOST_BYTES
            if not is_full and now - used < self.IDLE_SECONDS:
                return guard
            self._kept.popitem(last=False)
            self._bytes -= size


class GuardServer(Gateway):
    """Runs `guard` on the calls that come to its open route. `log` takes each line of JSON."""

    _GRACE = 20.0

    def __init__(
        self, guard: Verified | BlindLabels, log: Callable[[str], None], **settings: Any
    ) -> None:
        super().__init__(**settings)
        assert guard.flows
        self._guard, self._flows, self._log = guard, guard.flows, log
        self._tasks = Tasks()
        self._calls = Counter({_UNKNOWN: 0, **{agent.name: 0 for agent in guard.flows.agents}})
        self._counts: Counter[str] = Counter()
        self._warned = -_WARN_EVERY

    async def _handle(self, request: web.BaseRequest) -> web.StreamResponse:
        if request.path == "/health":
            return web.json_response({"status": "ok"})
        secret, _, rest = request.path[1:].partition("/")
        if rest == "health" and self._route_at(secret):
            counts = {"tasks": len(self._tasks), "calls": self._calls, "events": self._counts}
            return web.json_response({"status": "ok"} | counts)
        return await super()._handle(request)

    async def _answer(self, incoming: Incoming) -> ApiReply | web.StreamResponse:
        request, relay = incoming.request, Relay(incoming.request)
        try:
            call = incoming.call() if incoming.api else None
        except ValueError:
            call = None
            self._note_unknown()
        if call is None:
            sent = request.method, incoming.url, request.headers, incoming.content
            answer = await self._provider.send(*sent, relay)
        else:
            answer = await self._guarded(call, relay)
        return await relay.finished(answer)

    async def _guarded(self, call: ApiCall, relay: Relay) -> ApiReply:
        guard, task = self._guard, _task_of(call.headers)
        make = partial(self._task_guard, task)
        own = self._tasks.guard(task, make) if task and isinstance(guard, Verified) else None
        if agent := self._flows.agent_of(own.expanded(call) if own else call):
            self._calls[agent.name] += 1
        else:
            self._note_unknown()

        async def forward(passed: ApiCall) -> ApiReply:
            if isinstance(guard, BlindLabels) and agent and passed.held:
                self._event("hidden", task=task, agent=agent.name)
            return await self._provider.answer(passed, None if passed.held else relay)

        if isinstance(guard, BlindLabels):
            return await guard(call, forward)
        if not (task and own):
            self._counts["calls_without_task"] += 1
            return await make(is_named=False)(call, forward)
        try:
            return await own(call, forward)
        finally:
            self._tasks.guard(task, make)

    def _task_guard(self, task: str | None, *, is_named: bool = True) -> TaskGuard:
        assert isinstance(self._guard, Verified)
        return self._guard.for_task(partial(self._report, task), is_named=is_named)

    def _report(self, task: str | None, seen: Intervention) -> None:
        self._counts["failed_checks"] += seen.findings.count(Finding.FAILED)
        fields = asdict(seen) | {"seconds": round(seen.seconds, 3)}
        fields["flow"] = seen.flow.model_dump(include={"sender", "receivers", "form", "tool"})
        del fields["action"]
        self._event(seen.action, task=task, **fields)

    def _note_unknown(self) -> None:
        """A prompt that has changed matches no agent, which silently disarms its guard."""
        self._calls[_UNKNOWN] += 1
        if (now := time.monotonic()) - self._warned >= _WARN_EVERY:
            self._warned = now
            advice = "A call matched no agent. If a prompt has changed, its flows are unguarded."
            self._event("unknown_agent", warning=advice, calls=self._calls)

    def _event(self, event: str, **fields: object) -> None:
        self._counts[event] += 1
        now = datetime.now(UTC).isoformat(timespec="milliseconds")
        self._log(json.dumps({"time": now, "event": event} | fields))


def _task_of(headers: Mapping[str, str]) -> str | None:
    traced = _TRACEPARENT.match(headers.get("traceparent", ""))
    return headers.get("X-Peerscope-Task") or (traced[1] if traced else None)
