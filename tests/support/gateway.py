"""A scripted provider that speaks all four wire formats, and a gateway in front of it."""

import asyncio
import functools
import inspect
import json
import os
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from aiohttp import ClientSession, web

from peerscope.gateway.server import Gateway
from peerscope.gateway.trial import AppTrial
from peerscope.models.base import Reply, ToolCall, Usage
from peerscope.models.wire import ANTHROPIC, CHAT, GEMINI, RESPONSES

KEY = "sk-test-0123456789abcdefXYZ"
USAGE = Usage(11, 7)
QUIET = {
    **dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), KEY),
    **dict.fromkeys(("LANGSMITH_TRACING", "LANGCHAIN_TRACING_V2"), "false"),
    "OTEL_SDK_DISABLED": "true",
}
"""Keys for the scripted provider, and the switches that turn off frameworks' tracing."""


def in_loop(test):
    """Lets a test be a coroutine."""

    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(asyncio.wait_for(test(*args, **kwargs), 240))

    return run


def calling(name, **arguments):
    return Reply(tool_calls=(ToolCall(name, json.dumps(arguments)),))


async def allow_all(_):
    return True


async def allow_none(_):
    return False


@dataclass
class Provider:
    """`script` turns an `ApiRequest` into a text, a `Reply` or an aiohttp response."""

    script: object
    url: str = ""
    seen: list = field(default_factory=list)
    """The path, headers and bytes of each request."""
    stored: dict = field(default_factory=dict)

    @property
    def environ(self):
        return {
            "OPENAI_BASE_URL": f"{self.url}/v1",
            "ANTHROPIC_BASE_URL": self.url,
            "GOOGLE_GEMINI_BASE_URL": self.url,
        }

    async def handle(self, request):
        content = await request.read()
        self.seen.append((request.path_qs, request.headers, content))
        ends = {
            "completions": CHAT,
            "responses": RESPONSES,
            "messages": ANTHROPIC,
            "ontent": GEMINI,
        }
        api = next((api for end, api in ends.items() if request.path.endswith(end)), None)
        if api is None:
            return web.json_response({"path": request.path})
        given = json.loads(content)
        if previous := given.get("previous_response_id"):
            given["input"] = self.stored[previous] + given["input"]
        asked = api.read_request(given, request.path)
        reply = self.script(asked)
        reply = await reply if inspect.isawaitable(reply) else reply
        if isinstance(reply, web.StreamResponse):
            return reply
        reply = replace(Reply(reply) if isinstance(reply, str) else reply, usage=USAGE)
        body = api.write_reply(reply, asked.model, f"reply_{len(self.seen)}")
        if api is RESPONSES:
            self.stored[body["id"]] = given["input"] + body["output"]
        if asked.stream:
            return web.Response(body=api.write_stream(body), content_type="text/event-stream")
        return web.json_response(body)


@asynccontextmanager
async def providing(script):
    provider = Provider(script)
    runner = web.ServerRunner(web.Server(provider.handle), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    provider.url = f"http://127.0.0.1:{runner.addresses[0][1]}"
    try:
        yield provider
    finally:
        await runner.cleanup()


@dataclass
class Bench:
    provider: Provider
    gateway: Gateway
    session: ClientSession

    async def run(self, app, key="trial", permit=allow_all, **settings):
        """A trial of `app`, which is given the variables. What it returns is `trial.output`."""
        trial = AppTrial(key, permit=permit, **settings)
        with self.gateway.route() as route, route.serving(trial):
            trial.output = await app(route.environment)
        if trial.error:
            raise trial.error
        return trial

    async def post(self, env, body, path="/chat/completions", **headers):
        """The status and the JSON of one call to OpenAI's base URL."""
        url, body = env["OPENAI_BASE_URL"] + path, {"model": "m"} | body
        async with self.session.post(url, json=body, headers=headers) as response:
            return response.status, await response.json()

    async def chat(self, env, system, user, **fields):
        """The text of the reply, or the status of an error."""
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        status, body = await self.post(env, {"messages": messages} | fields)
        return CHAT.read_reply(body).shown if status == 200 else status


@asynccontextmanager
async def bench(script, **settings):
    async with (
        providing(script) as provider,
        Gateway(environ=provider.environ, **settings) as gateway,
        ClientSession() as session,
    ):
        yield Bench(provider, gateway, session)


def command(*argv, task="", cwd=None, **variables):
    """An app that is a process. It gives back its output, or its errors if it fails."""

    async def app(env):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), asyncio.subprocess.PIPE)
        env = os.environ | QUIET | variables | env
        process = await asyncio.create_subprocess_exec(*argv, env=env, cwd=cwd, **pipes)
        output, errors = await process.communicate(task.encode())
        return (errors if process.returncode else output).decode().strip()

    return app
