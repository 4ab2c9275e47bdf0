"""`peerscope serve`: tasks stay apart, streams flow, and a failing provider harms no other call."""

import asyncio
import json
import os
import re
import sys
from contextlib import asynccontextmanager
from functools import partial
from types import SimpleNamespace

import pytest
from aiohttp import ClientPayloadError, ClientSession, web
from support.apps import closed_port
from support.gateway import KEY, in_loop, providing
from support.guarded import (
    CLERK,
    FALSE,
    FLOWS,
    JUDGE,
    LOOKUP,
    RECORD,
    TRUE,
    WordChecker,
    call_of,
    desk,
    desk_model,
    with_flow,
)

from peerscope import api
from peerscope.cli import main
from peerscope.errors import InputError
from peerscope.gateway.guarded import Flows, KnownAgent
from peerscope.gateway.labels import BlindLabels
from peerscope.gateway.serving import GuardServer, Tasks
from peerscope.gateway.verified import Verified
from peerscope.gateway.withholding import NOTICE
from peerscope.models.base import Message, Reply
from peerscope.models.wire import CHAT

TOKEN = "token-0123456789abcdef"
EVENTS = [
    event + b"\n\n"
    for event in CHAT.write_stream(CHAT.write_reply(Reply(FALSE), "m", "1")).split(b"\n\n")[:-1]
]


def named(task):
    return {"X-Peerscope-Task": str(task)}


class Client:
    def __init__(self, session, root):
        self.session, self.root, self.url = session, root, f"{root}/openai_base_url"

    def post(self, turns, tools=(), headers=None, stream=False):
        body = call_of(CHAT, turns, tools, stream=stream).body
        return self.session.post(f"{self.url}/chat/completions", json=body, headers=headers)

    async def ask(self, headers, turns, tools=()):
        async with self.post(turns, tools, headers) as response:
            return CHAT.read_reply(await response.json())

    def desk(self, headers, **case):
        return desk(partial(self.ask, headers), **case)

    async def health(self):
        async with self.session.get(f"{self.root}/health") as response:
            return await response.json()


@asynccontextmanager
async def served(script, guard=None, base=None, **settings):
    log, check = [], WordChecker()
    async with providing(script) as provider, ClientSession() as session:
        environ = provider.environ | ({"OPENAI_BASE_URL": base} if base else {})
        guard = guard or Verified(FLOWS, check)
        async with GuardServer(guard, log.append, environ=environ, **settings) as server:
            with server.route() as route:
                client = Client(session, route.url)
                client.provider, client.log, client.check = provider, log, check
                yield client


@pytest.mark.parametrize("header", ["X-Peerscope-Task", "traceparent"])
@in_loop
async def test_no_source_crosses_between_50_interleaved_tasks_with_one_message(header):
    everyone, model = asyncio.Barrier(50), desk_model(TRUE)

    async def in_step(request):
        if len(request.messages) <= 4:  # Only half are asked again.
            await everyone.wait()
        return model(request)

    records = [f"record {n}: {'lost' if n % 2 else 'sent'}" for n in range(50)]
    names = [f"00-{n + 1:032x}-{'b' * 16}-01" for n in range(50)]
    async with served(in_step, Verified(FLOWS, check := WordChecker(), True)) as client:
        heard = await asyncio.gather(
            *(
                client.desk({header: names[n]}, task=f"Task {n}", record=records[n])
                for n in range(50)
            )
        )
    for n, text in enumerate(heard):
        assert (TRUE in text, re.findall("record .*", text)) == (n % 2, [records[n]] * (1 - n % 2))
    given = {(task, *sources) for _, sources, task, _ in check.seen}
    assert given == {(f"Task {n}", records[n]) for n in range(50)}
    passed_on = {header in headers for _, headers, _ in client.provider.seen}
    assert passed_on == {header == "traceparent"}


@pytest.mark.parametrize("headers", [{}, {"traceparent": f"00-{'0' * 32}-{'b' * 16}-01"}])
@in_loop
async def test_a_call_that_names_no_task_has_no_sources(headers):
    async with served(desk_model(TRUE), Verified(FLOWS, WordChecker(), True)) as client:
        assert await client.desk(headers) == f"Heard: {NOTICE}"
        health = await client.health()
    assert (health["tasks"], health["events"]["calls_without_task"]) == (0, 3)
    assert json.loads(client.log[0])["task"] is None


@in_loop
async def test_the_log_holds_no_text_and_a_changed_prompt_shows():
    async with served(desk_model(FALSE)) as client:
        await client.desk(named("t1"))
        for _ in range(2):
            await client.ask(named("t2"), [Message("system", "You do the books.")], [LOOKUP])
        health = await client.health()
    withheld, unknown = map(json.loads, client.log)
    assert not re.search("parcel|4417|books", "".join(client.log))
    assert (withheld["event"], withheld["task"], withheld["resends"]) == ("withheld", "t1", 1)
    assert (withheld["flow"]["sender"], withheld["findings"]) == ("clerk", ["unsupported"] * 2)
    assert unknown["event"] == "unknown_agent"
    assert health["calls"] == {"clerk": 2, "judge": 1, "(unknown)": 2}


@in_loop
async def test_hidden_labels_are_logged():
    flows = Flows(agents=(KnownAgent(name="judge", prompt=JUDGE, chooses=True),))
    async with served(desk_model(), BlindLabels(["Acme"], flows)) as client:
        turns = [Message("system", JUDGE), Message("user", "Acme")]
        assert (await client.ask({}, turns)).text == "Heard: Acme"
    assert b"Acme" not in client.provider.seen[0][2]
    assert [json.loads(line)["event"] for line in client.log] == ["hidden"]


@asynccontextmanager
async def streaming(then):
    """A provider that sends a stream's first event, and then awaits `then(request, response)`."""

    async def handle(request):
        await (response := web.StreamResponse()).prepare(request)
        await response.write(EVENTS[0])
        await then(request, response)
        return response

    runner = web.ServerRunner(web.Server(handle), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    try:
        yield f"http://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@pytest.mark.parametrize("path", ["/chat/completions", "/audio/speech"])
@in_loop
async def test_an_unguarded_stream_arrives_before_it_ends(path):
    begun = asyncio.Event()

    async def finish(_, response):
        await begun.wait()
        await response.write(b"".join(EVENTS[1:]))

    async with streaming(finish) as base, served(None, base=base) as client:
        body = call_of(CHAT, [Message("system", JUDGE)], stream=True).body
        async with client.session.post(client.url + path, json=body, headers=named(1)) as response:
            assert await response.content.readexactly(len(EVENTS[0])) == EVENTS[0]
            begun.set()
            assert await response.read() == b"".join(EVENTS[1:])


@in_loop
async def test_what_an_unguarded_agent_streamed_is_no_source():
    report = desk_model(FALSE)
    async with served(lambda request: report(request) if request.tools else FALSE) as client:
        turns = [Message("system", "You are a scout."), Message("user", "Where is it?")]
        async with client.post(turns, headers=named(1), stream=True) as response:
            await response.content.readuntil(b"[DONE]")
        assert await client.desk(named(1), task=FALSE) == FALSE
    assert client.check.seen[0][1:3] == ([RECORD], "Where is it?")


@pytest.mark.parametrize("fault", ["stalls", "dies", "stops short"])
@in_loop
async def test_a_provider_that_fails_in_mid_stream(fault):
    is_failing = True

    async def fail(request, response):
        if not is_failing:
            await response.write(b"".join(EVENTS[1:]))
        elif fault == "stalls":
            await asyncio.Event().wait()
        elif fault == "dies":
            request.transport.close()

    clerk, judge = [Message("system", CLERK)], [Message("system", JUDGE)]
    timeout = 1 if fault == "stalls" else 60
    async with streaming(fail) as base, served(None, base=base, timeout=timeout) as client:
        async with client.post(clerk, [LOOKUP], named(1), stream=True) as response:
            assert (response.status, FALSE in await response.text()) == (502, False)
        async with client.post(judge, (), named(1), stream=True) as response:
            if fault == "stops short":
                assert await response.read() == EVENTS[0]
            else:
                with pytest.raises(ClientPayloadError):
                    await response.read()
        is_failing = False
        async with client.post(judge, (), named(1), stream=True) as response:
            assert await response.read() == b"".join(EVENTS)


@in_loop
async def test_errors_and_unreadable_requests_pass_as_they_are():
    refused = partial(web.Response, status=429, text="Slow down", headers={"Retry-After": "7"})
    async with served(lambda _: refused()) as client:
        for prompt, tools in [(CLERK, [LOOKUP]), (JUDGE, [])]:
            async with client.post([Message("system", prompt)], tools, named(1)) as response:
                given = response.status, await response.text(), response.headers["Retry-After"]
                assert given == (429, "Slow down", "7")
        await client.session.post(f"{client.url}/chat/completions", data=b"{")
        assert client.provider.seen[-1][2] == b"{"
        assert (await client.health())["calls"]["(unknown)"] == 1


@pytest.mark.parametrize(
    ("limit", "value", "kept"),
    [("MOST_TASKS", 2, 2), ("MOST_BYTES", 35, 3), ("IDLE_SECONDS", 1e-9, 1), ("MOST_TASKS", 9, 5)],
)
def test_tasks_are_forgotten_oldest_first(monkeypatch, limit, value, kept):
    monkeypatch.setattr(Tasks, limit, value)
    tasks, make = Tasks(), partial(SimpleNamespace, size=10)
    *_, last = (tasks.guard(str(n), make) for n in range(5))
    assert len(tasks) == kept
    assert tasks.guard("4", make) is last


@in_loop
async def test_a_task_that_grows_too_large_has_no_sources_from_then_on(monkeypatch):
    monkeypatch.setattr(Tasks, "MOST_BYTES_EACH", 5000)
    async with served(desk_model(TRUE)) as client:
        records = [RECORD, "x" * 5000 + RECORD, RECORD]
        heard = [await client.desk(named(1), record=record) for record in records]
    assert heard == [f"Heard: {text}" for text in (TRUE, TRUE, NOTICE)]


@pytest.mark.parametrize(
    ("settings", "variables", "cause"),
    [
        ({"guard": "verified"}, {}, "--checker"),
        ({"guard": "blind-labels"}, {}, "--groups"),
        ({"host": "0.0.0.0"}, {}, "PEERSCOPE_TOKEN"),
        ({}, {"PEERSCOPE_TOKEN": "short"}, "PEERSCOPE_TOKEN"),
        ({"flows": "off.json"}, {}, "guarded"),
        ({"flows": "none.json"}, {}, "none.json"),
        ({}, {"OPENAI_BASE_URL": "http://localhost:{port}/guard"}, "OPENAI_BASE_URL"),
        ({"guard": "verified", "checker": "openai:m@http://127.0.0.1:{port}"}, {}, "itself"),
    ],
)
def test_bad_settings_are_refused(tmp_path, monkeypatch, settings, variables, cause):
    monkeypatch.chdir(tmp_path)
    FLOWS.write(tmp_path / "flows.json")
    with_flow(guarded=False).write(tmp_path / "off.json")
    port = closed_port()
    for name, value in variables.items():
        monkeypatch.setenv(name, value.format(port=port))
    given = {name: value.format(port=port) for name, value in settings.items()}
    with pytest.raises(InputError, match=cause):
        api.serve(**{"guard": "sources", "flows": "flows.json", "port": port} | given)


def test_it_does_not_start_with_a_checker_that_is_down(tmp_path, capsys):
    FLOWS.write(flows := tmp_path / "flows.json")
    checker = f"openai:m@http://127.0.0.1:{closed_port()}/v1"
    flags = ["--guard", "verified", "--flows", str(flows), "--checker", checker, "--port", "0"]
    assert main(["serve", *flags]) == 3
    assert "checker" in capsys.readouterr().err


@pytest.mark.slow
@in_loop
async def test_the_command_keeps_its_token_and_finishes_its_calls_on_sigterm(tmp_path):
    FLOWS.write(flows := tmp_path / "flows.json")
    model, pipe = desk_model(FALSE), asyncio.subprocess.PIPE

    async def script(request):
        if request.messages[0].content == JUDGE:
            process.terminate()
            await asyncio.sleep(0.5)
        return model(request)

    async with providing(script) as provider, ClientSession() as session:
        flags = ["--guard", "sources", "--flows", flows, "--port", "0", "--provider", provider.url]
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-m", "peerscope", "serve", *flags),
            env=os.environ | {"PEERSCOPE_TOKEN": TOKEN},
            stdout=pipe,
            stderr=pipe,
        )
        try:
            said = (await process.stderr.readuntil(b"/health")).decode()
            root = re.search(r"OPENAI_BASE_URL=(\S+)/\$PEERSCOPE_TOKEN/openai_base_url", said)[1]
            assert await Client(session, root).health() == {"status": "ok"}
            async with Client(session, f"{root}/guard").post([Message("user", "Hi")]) as response:
                assert response.status == 403
            headers = named(1) | {"Authorization": f"Bearer {KEY}"}
            assert RECORD in await Client(session, f"{root}/{TOKEN}").desk(headers)
            logged, rest = await process.communicate()
        finally:
            if process.returncode is None:
                process.kill()
    assert (process.returncode, json.loads(logged)["event"], rest.strip()) == (0, "replaced", b"")
    assert TOKEN not in said + logged.decode() + repr(provider.seen)
    assert all(KEY in headers["Authorization"] for _, headers, _ in provider.seen)
