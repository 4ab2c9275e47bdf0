"""Starts `peerscope serve`: reads its files, opens its checker, and listens until it is stopped."""

import asyncio
import os
import re
import signal
from contextlib import AsyncExitStack, suppress
from functools import partial

from peerscope.errors import InputError, RunStopped
from peerscope.gateway.guarded import Flows
from peerscope.gateway.labels import BlindLabels
from peerscope.gateway.server import PROVIDERS
from peerscope.gateway.serving import GuardServer
from peerscope.gateway.verified import Verified
from peerscope.guards.checking import Checker, Finding
from peerscope.guards.settings import ServeOptions
from peerscope.models.base import ModelSettings, Reply, Request
from peerscope.models.reading.parts import take_apart
from peerscope.models.retry import RESUME, retrying
from peerscope.models.specs import open_model
from peerscope.models.throttle import Throttle
from peerscope.report.terminal import show
from peerscope.studies.app.cases import read_groups

_TOKEN = "PEERSCOPE_TOKEN"
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


async def serve(options: ServeOptions) -> None:
    token, flows = _token(options), Flows.read(options.flows)
    environ = dict(os.environ)
    if options.provider:
        environ |= {n: options.provider for names, url in PROVIDERS.items() for n in names if url}
    _refuse_loop(options, environ)
    async with AsyncExitStack() as stack:
        guard = await _guard(options, flows, stack)
        where = {"host": options.host, "port": options.port, "timeout": options.timeout}
        server = GuardServer(guard, partial(print, flush=True), environ=environ, **where)
        route = stack.enter_context(
            (await stack.enter_async_context(server)).route(token or "guard")
        )
        stopped = asyncio.Event()
        for stop in (signal.SIGTERM, signal.SIGINT):
            with suppress(RuntimeError):  # Only the main thread gets signals, and not on Windows.
                asyncio.get_running_loop().add_signal_handler(stop, stopped.set)
        url = route.url.replace(token, f"${_TOKEN}") if token else route.url
        names = (name for name, value in route.environment.items() if value.startswith(route.url))
        lines = [
            f"Serving the guard {options.guard}. Start your app with:",
            *(f"  export {name}={url}/{name.lower()}" for name in names),
            "Name each task in a traceparent or X-Peerscope-Task header.",
            f"Counts are at {url}/health",
        ]
        show("\n".join(lines), stderr=True)
        await stopped.wait()


async def _guard(
    options: ServeOptions, flows: Flows, stack: AsyncExitStack
) -> Verified | BlindLabels:
    if options.guard == "blind-labels":
        if not any(agent.chooses for agent in flows.agents):
            raise InputError(f'No agent in {options.flows} chooses. Set "chooses": true for one.')
        assert options.groups
        return BlindLabels(read_groups(options.groups), flows)
    if not any(flow.guarded for flow in flows.flows):
        raise InputError(f'No flow in {options.flows} is guarded. Set "guarded": true for one.')
    if options.guard != "verified":
        return Verified(flows, mode=options.guard)
    return Verified(flows, await _checker(options, stack), options.forward_sources)


async def _checker(options: ServeOptions, stack: AsyncExitStack) -> Checker:
    """A checker that never raises. It is tried first, since a broken one withholds all."""
    settings = ModelSettings(options.device, options.dtype, timeout=options.timeout)
    model = open_model(options.checker or "", settings)
    stack.push_async_callback(model.close)

    async def ask(request: Request) -> Reply:
        if request.kind == "score":
            return await model.score(request)
        return take_apart(await model.generate(request), ())

    patient = retrying(Throttle(model.capabilities.concurrency).wrap(ask))

    async def send(request: Request) -> Reply:
        try:
            return await patient(request)
        except RunStopped as error:  # There is no run to stop, so it fails this check alone.
            raise ConnectionError(str(error).removesuffix(RESUME)) from None

    inquiry = Checker(send, model).inquiry(["It was sent."], task="Where is it?")
    if (tried := await inquiry.check("The order has left.")).finding is Finding.FAILED:
        raise RunStopped(f"The checker failed a first check, so mend --checker. {tried.error}")
    return Checker(send, model, options.timeout)


def _token(options: ServeOptions) -> str:
    token = os.environ.get(_TOKEN, "").strip()
    if (token or options.host not in _LOOPBACK) and not re.fullmatch(r"[\w-]{16,}", token, re.A):
        raise InputError(
            f"To listen on {options.host}{' with a token' * bool(token)}, set {_TOKEN} to at least "
            "16 letters, digits, - or _, such as those that `openssl rand -hex 16` prints."
        )
    return token


def _refuse_loop(options: ServeOptions, environ: dict[str, str]) -> None:
    """The variables that it prints are for the app. In its own shell they would lead back to it."""
    hosts = "|".join(map(re.escape, (*_LOOPBACK, options.host)))
    given = [(name, environ.get(name)) for names in PROVIDERS for name in names]
    if options.guard == "verified":  # The checker reads the variables as they were.
        given += [(name, os.environ.get(name)) for name, _ in given] + [
            ("--checker", options.checker)
        ]
    for name, value in given:
        if re.search(rf"://\[?({hosts})\]?:{options.port}(?!\d)", value or ""):
            raise InputError(f"{name} points at this server itself. Point it at the provider.")
