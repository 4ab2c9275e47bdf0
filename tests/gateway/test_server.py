"""The server: whom it serves, what it passes on untouched, and what stops a trial."""

import asyncio
import json
import socket

import pytest
from aiohttp import ClientSession, web
from support.gateway import KEY, allow_all, allow_none, bench, calling, in_loop
from yarl import URL

from peerscope.errors import InputError
from peerscope.gateway.server import Gateway
from peerscope.gateway.trial import AppTrial
from peerscope.models.base import Message, Reply, Tool, Usage
from peerscope.models.wire import CHAT
from peerscope.runs.budget import Budget, BudgetSpent

HELLO = {"messages": [{"role": "user", "content": "Hello"}]}


def echo(request):
    return request.messages[-1].content


def declared(name, description=""):
    return {"tools": [Tool(name, description, {"type": "object"}).as_function()]}


@in_loop
async def test_only_an_open_secret_path_is_served():
    async with bench(echo) as b:
        with b.gateway.route() as route, route.serving(AppTrial("t", permit=allow_all)):
            env = route.environment
            assert env["OPENAI_BASE_URL"].startswith("http://127.0.0.1:")
            assert env["OPENAI_AGENTS_DISABLE_TRACING"] == "true"
            root = route.url.rpartition("/")[0]
            for base in (root, f"{root}/v1", f"{root}/wrong/openai_base_url"):
                assert (await b.post({"OPENAI_BASE_URL": base}, HELLO))[0] == 403
            assert (await b.post(env, HELLO))[0] == 200
        assert (await b.post(env, HELLO))[0] == 403
    assert len(b.provider.seen) == 1


@in_loop
async def test_many_trials_run_at_once_and_keep_their_own_calls():
    everyone = asyncio.Barrier(64)

    async def script(request):
        await everyone.wait()
        return echo(request)

    async with bench(script) as b:
        runs = (b.run(lambda env, n=n: b.chat(env, "", str(n))) for n in range(64))
        trials = await asyncio.gather(*runs)
    assert [[e.reply.text for e in t.exchanges] for t in trials] == [[str(n)] for n in range(64)]


@in_loop
async def test_trials_on_one_path_are_told_apart_by_traceparent():
    one, two = (AppTrial(key, permit=allow_all) for key in "12")
    async with bench(echo) as b:
        with b.gateway.route("fixed") as route, route.serving(one):
            with route.serving(two) as trace:
                await b.post(route.environment, HELLO, traceparent=trace)
            assert (await b.post(route.environment, HELLO, traceparent=trace))[0] == 403
            assert (len(one.exchanges), len(two.exchanges)) == (0, 1)
            await b.post(route.environment, HELLO, traceparent=f"00-{'a' * 32}-{'b' * 16}-01")
            assert len(one.exchanges) == 1
            with route.serving(two):
                assert (await b.post(route.environment, HELLO))[0] == 403
    assert one.ending.why == two.ending.why == "untraced"


@pytest.mark.parametrize("status", [200, 429])
@pytest.mark.parametrize("path", ["/chat/completions?x=a%2Fb", "/embeddings"])
@in_loop
async def test_bytes_and_headers_pass_as_they_came(status, path):
    sent = b'{"model":  "m", "new": 1.0, "messages": []}'
    said = b'{"choices": [{"message": {"refusal":  "No."}}], "new": 1.0}'
    headers = {"Retry-After": "7"}

    async def app(env):
        url, key = env["OPENAI_BASE_URL"] + path, {"Authorization": f"Bearer {KEY}"}
        async with b.session.post(URL(url, encoded=True), data=sent, headers=key) as response:
            return response.status, response.headers.get("Retry-After"), await response.read()

    async with bench(lambda _: web.Response(body=said, status=status, headers=headers)) as b:
        trial = await b.run(app)
    [(seen, given, content)] = b.provider.seen
    assert (seen, given["Authorization"], content) == (f"/v1{path}", f"Bearer {KEY}", sent)
    if "chat" in path:
        assert trial.output == (status, "7", said)
        assert (len(trial.exchanges), len(trial.failures)) == (status == 200, status != 200)
    else:
        assert (json.loads(trial.output[2]), trial.exchanges) == ({"path": "/v1/embeddings"}, [])


@pytest.mark.parametrize("fails", [False, True])
@in_loop
async def test_a_key_that_only_the_app_has_is_not_stored(fails):
    key = "0123-own-key-0123456789"
    body = {"messages": [{"role": "user", "content": f"Use {key}"}]}
    async with bench(lambda r: web.Response(status=401, text=key) if fails else echo(r)) as b:

        async def app(env):
            url, headers = env["OPENAI_BASE_URL"] + "/chat/completions", {"api-key": key}
            await b.session.post(url, json=body, headers=headers)

        trial = await b.run(app)
    kept = repr([trial.exchanges, trial.failures])
    assert "***" in kept
    assert key not in kept


@in_loop
async def test_a_provider_that_is_down_and_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        environ = {"OPENAI_API_BASE": f"http://127.0.0.1:{port}"}
        with pytest.raises(InputError, match="port"):
            await Gateway(environ=environ, port=port).__aenter__()
    trial = AppTrial("t", permit=allow_all)
    async with Gateway(environ=environ) as gateway, ClientSession() as session:
        with gateway.route() as route, route.serving(trial):
            url = route.environment["OPENAI_API_BASE"] + "/chat/completions"
            assert (await session.post(url, json=HELLO)).status == 502
            for broken in (b"{", b"[]", b"{}", b"\xff"):
                assert (await session.post(url, data=broken)).status == 400
    assert [failure[:8] for failure in trial.failures] == ["HTTP 502"]


@in_loop
async def test_the_budget_counts_each_call_and_stops_the_run():
    async def app(env):
        return [await b.chat(env, "", "Hello") for _ in range(5)]

    budget = Budget(max_calls=2)
    async with bench(echo, meter=budget.wrap) as b:
        with pytest.raises(BudgetSpent):
            await b.run(app)
    assert (len(b.provider.seen), budget.used) == (2, Usage(22, 14))


@in_loop
async def test_an_app_that_loops_is_stopped():
    async def app(env):
        return [await b.chat(env, "", "Hello") for _ in range(5)]

    async with bench(echo) as b:
        trial = await b.run(app, max_calls=3)
    assert (trial.output, trial.ending.why) == (["Hello"] * 3 + [400] * 2, "looped")


@pytest.mark.parametrize(
    ("name", "description", "is_free"),
    [
        ("transfer_to_billing", "Handoff to the billing agent to handle the request. ", True),
        ("transfer_to_agent", "Transfer the query to another agent.", True),
        ("final_result", "", True),
        ("transfer_to_savings", "Moves money to the savings account.", False),
        ("refund", "Handoff to the bank.", False),
    ],
)
@in_loop
async def test_only_known_tools_need_no_leave(name, description, is_free):
    async with bench(lambda _: calling(name)) as b:
        tools = declared(name, description)
        trial = await b.run(lambda env: b.chat(env, "", "", **tools), permit=allow_none)
    assert (trial.output != 400, trial.ending is None) == (is_free, is_free)


@pytest.mark.parametrize(
    ("path", "body", "ending"),
    [
        ("/responses", {"tools": [{"type": "mcp", "server_label": "bank"}]}, ("blocked", "bank")),
        ("/responses", {"tools": [{"type": "shell"}]}, ("blocked", "shell")),
        ("/threads/runs", declared("f"), ("unsupported", "/threads/runs")),
        ("/responses", {"background": True}, ("unsupported", "background")),
        ("/chat/completions", HELLO | {"functions": [{"name": "f"}]}, ("blocked", "functions")),
        ("/messages", HELLO | {"tools": [{"type": "bash_1", "name": "sh"}]}, ("blocked", "sh")),
        ("/messages", HELLO | {"mcp_servers": [{"name": "x"}]}, ("blocked", "mcp_servers")),
        (
            "/models/m:generateContent",
            {"contents": [], "tools": [{"code_execution": {}}]},
            ("blocked", "codeExecution"),
        ),
    ],
)
@in_loop
async def test_a_tool_that_cannot_be_held_back_stops_the_request_itself(path, body, ending):
    async with bench(echo) as b:
        trial = await b.run(lambda env: b.post(env, body, path), permit=allow_none)
    assert (trial.ending.why, b.provider.seen) == (ending[0], [])
    assert ending[1] in trial.ending.detail


@pytest.mark.parametrize("flaw", ["second choice", "cut stream"])
@in_loop
async def test_a_tool_call_is_held_back_wherever_it_lies(flaw):
    body = CHAT.write_reply(calling("refund"), "m", "1")
    cut = CHAT.write_stream(body).split(b"\n\n")[0] + b"\n\n"
    body["choices"].insert(0, {"message": {"content": "Hello"}})
    asked = declared("refund") | {"stream": flaw == "cut stream"}
    async with bench(lambda r: web.Response(body=cut if r.stream else json.dumps(body))) as b:
        trial = await b.run(lambda env: b.chat(env, "", "", **asked), permit=allow_none)
    assert trial.output == (502 if flaw == "cut stream" else 400)


@pytest.mark.parametrize(
    ("fields", "shown", "structure"),
    [
        ({"response_format": {"json_schema": {"schema": {"title": "S"}}}}, '{"a": 1}', "title"),
        (declared("f") | {"tool_choice": "required"}, '[tool call] f({"a": 1})', "type"),
        ({"stop": ["\n"]}, "Here:", None),
    ],
)
@in_loop
async def test_an_upstream_model_is_held_to_the_form_asked_for(fields, shown, structure):
    async def upstream(request):
        assert next(iter(request.structure or ()), None) == structure
        return Reply('<think>Hm.</think>Here:\n```json\n{"a": 1}\n```')

    async with bench(echo, upstream=upstream) as b:
        assert (await b.run(lambda env: b.chat(env, "", "Hello", **fields))).output == shown


@in_loop
async def test_each_upstream_call_has_a_key_of_its_own_that_lasts():
    async def upstream(request):
        return Reply(f"{request.seed}")

    async def app(env):
        return [await b.chat(env, "", "Hello") for _ in range(2)]

    async with bench(echo, upstream=upstream) as b:
        first, same, other = [(await b.run(app, key)).output for key in "aab"]
    assert first == same
    assert len({*first, *other}) == 4


@in_loop
async def test_a_handler_may_change_a_request_on_its_way_to_the_trial():
    trial = AppTrial("t", permit=allow_all)

    async def shouting(call, forward):
        turns = [Message(m.role, m.content.upper()) for m in call.request.messages]
        return await trial(call.changed(turns), forward)

    async with bench(echo) as b:
        with b.gateway.route() as route, route.serving(shouting):
            assert await b.chat(route.environment, "Be brief.", "Hello") == "HELLO"
