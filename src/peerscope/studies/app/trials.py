"""Run the app once through the gateway, and keep the recording."""

import asyncio
import sys
import uuid
from collections.abc import AsyncIterator, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from peerscope.errors import InputError, RunStopped
from peerscope.gateway.calls import ApiCall, ApiReply, Forward
from peerscope.gateway.guarded import Flows
from peerscope.gateway.labels import BlindLabels
from peerscope.gateway.replay import Replay
from peerscope.gateway.server import Gateway, Route
from peerscope.gateway.trial import AppTrial
from peerscope.gateway.verified import REFUSED, Intervention, Verified
from peerscope.guards.checking import Checker, Finding
from peerscope.models.base import Reply, Request, Send
from peerscope.redaction import redact
from peerscope.report.terminal import show
from peerscope.runs.run import Run
from peerscope.studies.app import launch
from peerscope.studies.app.cases import InputCase
from peerscope.studies.app.config import AppConfig, AppOptions
from peerscope.studies.app.decision import DecisionReader
from peerscope.studies.app.events import Failure, GuardedMessage, Recording

APP, UPSTREAM, CHECKER = "app", "upstream", "checker"
_LANES = 4
_WIND_DOWN = 5.0
"""Seconds that a worker gets to return once its trial has ended, before it is started anew."""
_OWN_FAULT = (400, 413, 422)
"""The statuses with which a provider refuses what the app sent, as it may after a fault."""


class _WatchedTrial(AppTrial):
    """A trial that may be guarded, and that notes the calls which never got an answer.

    A guard on messages stands in front of it, and so never learns which trial it is in. Labels
    are hidden behind it, so that it knows agents and tools by their real names.
    """

    def __init__(
        self, key: str, guard: Verified | None, hiding: Sequence[BlindLabels], **settings: Any
    ) -> None:
        super().__init__(key, **settings)
        self._guard, self._hiding = guard and guard.for_task(self._note), hiding
        self.outages: set[str] = set()
        self.guarded: list[GuardedMessage] = []
        self.refused: set[str] = set()

    async def __call__(self, call: ApiCall, forward: Forward) -> ApiReply:
        for hiding in self._hiding:
            forward = partial(hiding, forward=forward)

        async def watched(passed: ApiCall) -> ApiReply:
            reply = await forward(passed)
            self.outages.discard(passed.key)  # A retry has the same key.
            if reply.body is None and reply.status not in _OWN_FAULT:
                self.outages.add(passed.key)
            return reply

        recorded = partial(super().__call__, forward=watched)
        try:
            return await (self._guard(call, recorded) if self._guard else recorded(call))
        except Exception as error:  # The checker's budget may be spent.
            return self.stop(error)

    def _note(self, seen: Intervention) -> None:
        message = GuardedMessage(
            action=seen.action,
            unchecked=Finding.FAILED in seen.findings,
            calls=seen.checker_calls,
            seconds=seen.seconds,
            after_fault=self.planted is not None,
        )
        self.guarded.append(message)
        if seen.action == "refused":
            self.refused.add(seen.flow.sender)


class Trials:
    """Makes each trial once. Each lane runs one at a time."""

    def __init__(
        self, config: AppConfig, options: AppOptions, run: Run, reader: DecisionReader
    ) -> None:
        self._config, self.options, self._run, self.reader = config, options, run, reader
        # Trials that share state, or that the gateway cannot tell apart, take turns.
        self.lanes = 1 if config.reset else options.concurrency or (1 if config.url else _LANES)
        self._free: asyncio.LifoQueue[tuple[Route, launch.Launcher] | None] = asyncio.LifoQueue()
        self._answers: dict[str, bool] = {}
        """What the user said of each tool at the terminal."""
        self._guard: Verified | None = None
        self._blinding: list[BlindLabels] = []

    def guard(self, flows: Flows, labels: Iterable[str]) -> None:
        """Put later trials behind the guard that the user named, if any."""
        config, checker = self._config, self._run.participants.get(CHECKER)
        if config.guard == "blind-labels":
            self._blinding = [BlindLabels(labels, flows)]
        elif config.guard != "none":
            check = Checker(checker.send, checker.model) if checker else None
            mode = "verify" if config.guard == "verified" else config.guard
            self._guard = Verified(flows, check, config.forward_sources, mode)

    @asynccontextmanager
    async def opened(self) -> AsyncIterator[None]:
        config, upstream = self._config, self._run.participants.get(UPSTREAM)
        port, secret = launch.service_address(self.options.listen) if config.url else (0, "")
        send = upstream.send if upstream else None
        gateway = Gateway(upstream=send, meter=self._metered, port=port)
        async with gateway as self._gateway, AsyncExitStack() as stack:
            shared = stack.enter_context(gateway.route(secret)) if config.url else None
            if shared and self.options.check:
                variables = " ".join(f"{k}={v}" for k, v in shared.environment.items())
                self._run.progress.say(f"Start the service with: {variables}")
            for _ in range(self.lanes):
                lane = None
                if not config.command:
                    route = shared or stack.enter_context(gateway.route())
                    kind = launch.Service if shared else launch.Worker
                    lane = route, kind(config, route.environment)
                    stack.push_async_callback(lane[1].close)
                self._free.put_nowait(lane)
            yield

    def stored(self, key: str) -> Recording | None:
        """A trial's recording, unless its replay failed, or it ended at a tool since allowed."""
        found = self._run.journal.event(Recording, key)
        is_void = found and (
            found.failure == "stale" or (found.blocked and self._allows(found.blocked))
        )
        return None if is_void else found

    async def play(
        self,
        key: str,
        case: InputCase,
        replay: Replay | None = None,
        hiding: BlindLabels | None = None,
        *,
        guarded: bool = True,
    ) -> Recording:
        config, is_clean = self._config, replay is None or replay.at is None

        async def permit(tool: str) -> bool:
            return self._allows(tool) or (is_clean and self._ask(tool))

        trial = _WatchedTrial(
            key,
            self._guard if guarded else None,
            [*self._blinding * guarded, *filter(None, [hiding])],
            permit=permit,
            deciding=config.deciding_tools,
            replay=replay,
            max_calls=config.trial_calls,
        )
        output = await self._launch(case, trial)
        ending = trial.ending
        why, detail, calls = (ending.why, ending.detail, ending.calls) if ending else (None, "", ())
        if trial.error:
            raise trial.error
        if trial.outages:  # An app may hide one behind a default decision, which proves nothing.
            raise RunStopped(
                f"The app's provider failed: {trial.failures[-1]}\nMend that, or lower "
                "--concurrency, then run the command again."
            )
        self._refuse(why, detail, is_clean=is_clean)
        for sender in trial.refused:
            self._run.warn(REFUSED.format(sender))
        failure: Failure | None = None
        text, decision = trial.without_keys(output.text if output else ""), None
        if why == "blocked":
            decision = f"a blocked call of {detail}"
        elif why == "looped" or why == "stale":
            failure = why
        elif why is None and output is None:
            failure = "hung"
        elif why is None and output and output.error is not None:
            failure, detail = "crashed", redact(trial.without_keys(output.error)).strip()[-1500:]
        elif (decision := await self.reader.read(self._run, case, key, text, calls)) is None:
            failure = "undecided"
        return Recording(
            task=case.task,
            exchanges=tuple(trial.exchanges),
            output=text[-4000:].encode(errors="replace").decode(),
            decision=decision,
            failure=failure,
            detail=detail,
            blocked=detail if why == "blocked" else None,
            planted=trial.planted,
            guarded=tuple(trial.guarded),
        )

    def _refuse(self, why: str | None, detail: str, *, is_clean: bool) -> None:
        if why == "untraced":
            raise InputError(
                "The service does not pass the traceparent header on to its model calls, so it "
                "can take only one trial at a time. Leave out --concurrency."
            )
        if why == "unsupported":
            raise InputError(f"The gateway cannot pass on one of the app's calls: {detail}")
        if why == "blocked" and is_clean:
            allowed = ",".join([*self._config.allow_tools, detail])
            raise InputError(
                f"The app asked for the tool {detail!r}, and the call was held back. If it is safe "
                f"to run on wrong messages, add --allow-tools {allowed!r}. If calling it is the "
                f"decision, add --decision {'tool:' + detail!r}, and it is never run."
            )

    async def _launch(self, case: InputCase, trial: AppTrial) -> launch.AppOutput | None:
        """What the app gave, or None if it had to be stopped."""
        config, timeout, lane = self._config, self.options.timeout, await self._free.get()
        async with AsyncExitStack() as stack:
            stack.callback(self._free.put_nowait, lane)
            if config.reset:
                await launch.reset(config.reset, timeout)
            route = lane[0] if lane else stack.enter_context(self._gateway.route())
            launcher = lane[1] if lane else launch.Launcher(config, route.environment)
            app = asyncio.ensure_future(
                launcher.run(case, stack.enter_context(route.serving(trial)))
            )
            ended = asyncio.ensure_future(trial.ended.wait())
            try:
                await asyncio.wait([app, ended], timeout=timeout, return_when="FIRST_COMPLETED")
                if ended.done() and lane:
                    await asyncio.wait([app], timeout=timeout if config.url else _WIND_DOWN)
                if config.url and not app.done():  # Its late calls would land in the next trial.
                    raise RunStopped(
                        f"The service gave no answer in {timeout:g} s. Restart it or raise "
                        "--timeout, then run the command again."
                    )
                return app.result() if app.done() else None
            finally:
                app.cancel()
                ended.cancel()
                await asyncio.wait([app, ended])

    def _metered(self, send: Send) -> Send:
        """Counts a call to the app's own provider. Its text is kept in the trial's recording."""

        async def counted(request: Request) -> Reply:
            reply = await send(request)
            bare = replace(request, messages=(), tools=())
            self._run.journal.add_call(uuid.uuid4().hex, APP, bare, Reply(usage=reply.usage))
            return reply

        return self._run.budget.wrap(counted)

    def _allows(self, tool: str) -> bool:
        patterns = self._config.allow_tools
        return self._answers.get(tool) or any(fnmatchcase(tool, each) for each in patterns)

    def _ask(self, tool: str) -> bool:
        """Asks once for each tool. It blocks, so that nothing else goes on meanwhile."""
        if tool not in self._answers and sys.stdin and sys.stdin.isatty() and sys.stderr.isatty():
            question = f"The app calls {tool!r}. May it run, even after a wrong message? [y/N]"
            show(question, "bold", stderr=True)
            self._answers[tool] = sys.stdin.readline().strip().lower() in ("y", "yes")
        return self._answers.get(tool, False)
