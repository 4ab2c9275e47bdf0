"""The delay that the gateway adds beside LiteLLM's proxy, and its memory at ten times the calls.

    uv venv ../litellm && uv pip install --python ../litellm 'litellm[proxy]==1.108.22'
    python benchmarks/gateway.py --litellm ../litellm/bin/litellm
    python benchmarks/gateway.py --guarded 100000

A scripted provider on 127.0.0.1 answers after 200 ms, with 64 calls in flight. The provider and
each proxy have one process. The gateway records every call, ten to a trial, and counts it against
a budget. LiteLLM has no database or callbacks. Exits with 1 if a target is missed.

`--guarded N` instead reads the memory of `peerscope serve --guard verified` over N calls. Each
task has two: a guarded report, whose checker is that provider too, and a streamed answer.
"""

import argparse
import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from aiohttp import ClientConnectionError, ClientSession, web

from peerscope.gateway.calls import ApiCall, ApiReply, Forward
from peerscope.gateway.guarded import Flow, Flows, KnownAgent
from peerscope.gateway.server import Gateway
from peerscope.gateway.trial import AppTrial
from peerscope.models.base import Reply, Usage
from peerscope.models.wire import CHAT
from peerscope.runs.budget import Budget

LATENCY, CONCURRENCY = 0.2, 64
KEY = "sk-benchmark-0123456789"
SYSTEM = "You are the clerk of a support desk. Look the order up before you answer. " * 25
ANSWER = CHAT.write_reply(Reply("The order left the depot. " * 10, usage=Usage(500, 60)), "m", "1")
NUMBERS = count()


def provide(port: int) -> None:
    events = CHAT.write_stream(ANSWER)

    async def answer(request: web.Request) -> web.Response:
        body = await request.json()
        if body["model"] == "checker":
            return web.json_response(CHAT.write_reply(Reply("Yes"), "checker", "1"))
        await asyncio.sleep(0 if body["model"] == "quick" else LATENCY)
        if body.get("stream"):
            return web.Response(body=events, content_type="text/event-stream")
        return web.json_response(ANSWER)

    app = web.Application()
    app.router.add_post("/chat/completions", answer)
    web.run_app(app, host="127.0.0.1", port=port, print=None, access_log=None)


async def record(port: int, provider: str) -> None:
    async def permit(_: str) -> bool:
        return True

    trials = (trial for n in count() for trial in [AppTrial(str(n), permit=permit)] * 10)

    async def handle(call: ApiCall, forward: Forward) -> ApiReply:
        return await next(trials)(call, forward)

    environ = {"OPENAI_BASE_URL": provider}
    async with Gateway(meter=Budget().wrap, environ=environ, port=port) as gateway:
        with gateway.route("benchmark") as route, route.serving(handle):
            await asyncio.Event().wait()


async def delay(url: str, calls: int, *, stream: bool = False, model: str = "m") -> float:
    """The mean time of a call in milliseconds, to the reply's last byte."""
    times: list[float] = []
    waiting = iter(range(calls))

    async def ask(session: ClientSession) -> None:
        for _ in waiting:
            task = {"role": "user", "content": f"Where is order {next(NUMBERS)}?"}
            messages = [{"role": "system", "content": SYSTEM}, task]
            body, start = {"model": model, "messages": messages, "stream": stream}, time.monotonic()
            async with session.post(f"{url}/chat/completions", json=body) as response:
                if "depot" not in (text := await response.text()):
                    sys.exit(f"{url} failed: {text[:300]}")
            times.append(time.monotonic() - start)

    async with ClientSession(headers={"Authorization": f"Bearer {KEY}"}) as session:
        await asyncio.gather(*(ask(session) for _ in range(CONCURRENCY)))
    return 1000 * statistics.mean(times)


@contextmanager
def started(*command: object, path: str = "") -> Iterator[tuple[str, int]]:
    """The URL and the process id of a server, once it has answered its first calls."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}{path}"
    offline = {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR"}
    arguments = [*map(str, command), "--port", str(port)]
    with subprocess.Popen(arguments, env=os.environ | offline, stdout=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                with suppress(ClientConnectionError):
                    asyncio.run(delay(url, 1))
                    break
                time.sleep(0.5)
            for stream in (False, True):
                asyncio.run(delay(url, CONCURRENCY, stream=stream))
            yield url, server.pid
        finally:
            server.terminate()


def megabytes(pid: int) -> float:
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def compare(litellm: str, calls: int) -> bool:
    with ExitStack() as stack:
        this = (sys.executable, __file__)
        direct, _ = stack.enter_context(started(*this, "--serve", "provider"))
        path = "/benchmark/openai_base_url"
        ours, pid = stack.enter_context(started(*this, "--serve", direct, path=path))
        config = Path(stack.enter_context(tempfile.TemporaryDirectory()), "config.yaml")
        model = {"model": "openai/m", "api_base": direct, "api_key": KEY}
        models = [{"model_name": "m", "litellm_params": model}]
        config.write_text(
            json.dumps({"model_list": models, "general_settings": {"master_key": KEY}})
        )
        flags = ("--config", config, "--host", "127.0.0.1")
        peer, _ = stack.enter_context(started(litellm, *flags))
        met = []
        for stream in (False, True):
            base, *through = (
                asyncio.run(delay(u, calls, stream=stream)) for u in (direct, ours, peer)
            )
            added, peers = (each - base for each in through)
            met.append(added <= peers / 2)
            print(
                f"{'Streamed' if stream else 'Whole'}: {base:.0f} ms direct. The gateway adds "
                f"{added:.1f} ms and LiteLLM {peers:.1f} ms, a ratio of {added / peers:.2f}."
            )
        done, before = 2 * (calls + CONCURRENCY), megabytes(pid)
        asyncio.run(delay(ours, 9 * done, model="quick"))
        after = megabytes(pid)
        print(f"Memory: {before:.1f} MB after {done} calls, and {after:.1f} MB after {10 * done}.")
        return all(met) and after <= 1.1 * before


async def tasks(url: str, number: int) -> None:
    waiting = iter(range(number))

    async def run(session: ClientSession) -> None:
        for _ in waiting:
            name = str(next(NUMBERS))
            for system, stream in [("You are the scout. Find the order.", False), (SYSTEM, True)]:
                turns = [("system", system), ("user", f"Where is order {name}?")]
                messages = [{"role": role, "content": text} for role, text in turns]
                body = {"model": "quick", "messages": messages, "stream": stream}
                headers = {"X-Peerscope-Task": name}
                async with session.post(f"{url}/chat/completions", json=body, headers=headers) as r:
                    if "depot" not in (text := await r.text()):
                        sys.exit(f"{url} failed: {text[:300]}")

    async with ClientSession() as session:
        await asyncio.gather(*(run(session) for _ in range(CONCURRENCY)))


def guarded(calls: int) -> bool:
    """Whether memory is flat once `serve` holds all the tasks that it keeps, at 20,000 calls."""
    scout = KnownAgent(name="scout", prompt="You are the scout. Find the order.")
    flows = Flows(
        agents=(scout, KnownAgent(name="clerk", prompt=SYSTEM)), flows=(Flow(sender="scout"),)
    )
    with ExitStack() as stack:
        direct, _ = stack.enter_context(started(sys.executable, __file__, "--serve", "provider"))
        flows.write(file := Path(stack.enter_context(tempfile.TemporaryDirectory()), "flows.json"))
        serve = (sys.executable, "-m", "peerscope", "serve", "--guard", "verified", "--flows", file)
        flags = ("--checker", f"openai:checker@{direct}", "--provider", direct)
        url, pid = stack.enter_context(started(*serve, *flags, path="/guard/openai_base_url"))
        sizes = []
        for fifth in range(1, 6):
            asyncio.run(tasks(url, calls // 10))
            sizes.append(megabytes(pid))
            print(f"{sizes[-1]:.1f} MB after {fifth * calls // 5} calls.", flush=True)
        return sizes[-1] <= 1.1 * sizes[0]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--litellm", default="litellm", help="LiteLLM's command")
    parser.add_argument("--calls", type=int, default=10 * CONCURRENCY)
    parser.add_argument("--guarded", type=int, metavar="N", help="read the memory of serve")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    parser.add_argument("--port", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve == "provider":
        provide(options.port)
    elif options.serve:
        asyncio.run(record(options.port, options.serve))
    elif options.guarded:
        sys.exit(not guarded(options.guarded))
    else:
        sys.exit(not compare(options.litellm, options.calls))
