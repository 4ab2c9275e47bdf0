"""The providers' own SDKs work through the gateway: live, replayed, edited, and behind a guard."""

import json
from contextlib import suppress
from dataclasses import replace

import pytest
from pydantic import TypeAdapter
from support.gateway import KEY, USAGE, allow_none, bench, calling, in_loop, providing
from support.guarded import Finds

from peerscope.gateway.calls import Exchange
from peerscope.gateway.guarded import Flow, Flows, KnownAgent
from peerscope.gateway.labels import BlindLabels
from peerscope.gateway.replay import Replay
from peerscope.gateway.serving import GuardServer
from peerscope.gateway.verified import Verified
from peerscope.gateway.withholding import NOTICE
from peerscope.guards.checking import Finding
from peerscope.models.base import Reply, Usage

anthropic = pytest.importorskip("anthropic")
openai = pytest.importorskip("openai")
genai = pytest.importorskip("google.genai")

SCHEMA = {"type": "object", "properties": {"order": {"type": "string"}}}
TOOL = {"name": "lookup", "description": "Finds an order."}
RECORDING = TypeAdapter(list[Exchange])


async def chat(env, stream, ran):
    async with openai.AsyncOpenAI(base_url=env["OPENAI_BASE_URL"], api_key=KEY) as client:
        turns = [{"role": "user", "content": "Where is it?"}]
        tools = [{"type": "function", "function": TOOL | {"parameters": SCHEMA, "strict": True}}]
        while True:
            asked = {"model": "m", "messages": turns, "tools": tools}
            if stream:
                async with client.chat.completions.stream(**asked) as events:
                    reply = await events.get_final_completion()
            else:
                reply = await client.chat.completions.create(**asked)
            if not (message := reply.choices[0].message).tool_calls:
                return message.content
            call = message.tool_calls[0]
            result = ran(json.loads(call.function.arguments))
            turns += [message, {"role": "tool", "tool_call_id": call.id, "content": result}]


async def responses(env, stream, ran):
    async with openai.AsyncOpenAI(base_url=env["OPENAI_BASE_URL"], api_key=KEY) as client:
        asked = {"model": "m", "tools": [TOOL | {"type": "function", "parameters": SCHEMA}]}
        items = [{"role": "user", "content": "Where is it?"}]
        while True:
            if stream:
                async with client.responses.stream(input=items, **asked) as events:
                    reply = await events.get_final_response()
            else:
                reply = await client.responses.create(input=items, **asked)
            if (call := reply.output[-1]).type != "function_call":
                return reply.output_text
            result = {"call_id": call.call_id, "output": ran(json.loads(call.arguments))}
            items += [*reply.output, result | {"type": "function_call_output"}]


async def messages(env, stream, ran):
    async with anthropic.AsyncAnthropic(base_url=env["ANTHROPIC_BASE_URL"], api_key=KEY) as client:
        asked = {"model": "m", "max_tokens": 99, "tools": [TOOL | {"input_schema": SCHEMA}]}
        turns = [{"role": "user", "content": "Where is it?"}]
        while True:
            if stream:
                async with client.messages.stream(messages=turns, **asked) as events:
                    reply = await events.get_final_message()
            else:
                reply = await client.messages.create(messages=turns, **asked)
            if (call := reply.content[-1]).type != "tool_use":
                return call.text
            result = {"type": "tool_result", "tool_use_id": call.id, "content": ran(call.input)}
            turns += [{"role": "assistant", "content": [call]}]
            turns += [{"role": "user", "content": [result]}]


async def gemini(env, stream, ran):
    options = {"base_url": env["GOOGLE_GEMINI_BASE_URL"]}
    async with genai.Client(api_key=KEY, http_options=options).aio as client:
        tools = [{"function_declarations": [TOOL | {"parameters_json_schema": SCHEMA}]}]
        turns = [{"role": "user", "parts": [{"text": "Where is it?"}]}]
        while True:
            asked = {"model": "m", "contents": turns, "config": {"tools": tools}}
            if stream:
                [reply] = [c async for c in await client.models.generate_content_stream(**asked)]
            else:
                reply = await client.models.generate_content(**asked)
            if not reply.function_calls:
                return reply.text
            result = {"name": "lookup", "response": {"output": ran(reply.function_calls[0].args)}}
            turns += [reply.candidates[0].content]
            turns += [{"role": "user", "parts": [{"function_response": result}]}]


def script(request):
    last = request.messages[-1]
    return f"I found {last.content}." if last.role == "tool" else calling("lookup", order="A")


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param


@pytest.fixture(params=[chat, responses, messages, gemini])
def app(request, stream):
    def ran(arguments):
        run.tool_calls.append(arguments)
        return f"order {arguments['order']}"

    async def run(env):
        with suppress(openai.BadRequestError, anthropic.BadRequestError, genai.errors.ClientError):
            return await request.param(env, stream, ran)

    run.tool_calls = []
    return run


@in_loop
async def test_a_stored_recording_replays_for_nothing_and_goes_live_after_an_edit(app):
    async with bench(script) as b:
        clean = await b.run(app)
        assert clean.output == "I found order A."
        assert [(e.is_paid, e.reply.usage) for e in clean.exchanges] == [(True, USAGE)] * 2
        assert all(KEY in str(list(headers.values())) for _, headers, _ in b.provider.seen)
        stored = RECORDING.dump_json(clean.exchanges)
        assert KEY.encode() not in stored
        recording = RECORDING.validate_json(stored)

        again = await b.run(app, replay=Replay(recording))
        assert (again.output, len(b.provider.seen)) == (clean.output, 2)
        assert [e.is_paid for e in again.exchanges] == [False, False]

        edited = await b.run(app, replay=Replay(recording, 0, calling("lookup", order="B")))
        assert (edited.output, len(b.provider.seen), edited.planted) == ("I found order B.", 3, 0)
        assert [e.origin for e in edited.exchanges] == ["edited", "live"]

        sampled = await b.run(app, replay=Replay(recording, 1))
        assert [e.origin for e in sampled.exchanges] == ["replayed", "resampled"]
        assert (sampled.output, len(b.provider.seen)) == (clean.output, 4)


@in_loop
async def test_a_tool_call_that_is_blocked_or_decides_never_reaches_the_app(app):
    async with bench(script) as b:
        blocked = await b.run(app, permit=allow_none)
        decided = await b.run(app, deciding=["look*"])
    assert (blocked.ending.why, blocked.ending.detail) == ("blocked", "lookup")
    assert decided.ending.why == "decided"
    assert json.loads(decided.ending.calls[0].arguments) == {"order": "A"}
    assert app.tool_calls == []


@in_loop
async def test_an_upstream_model_answers_in_the_apps_format(app):
    async def upstream(request):
        assert [tool.name for tool in request.tools] == ["lookup"]
        reply = script(request)
        return replace(Reply(reply) if isinstance(reply, str) else reply, usage=Usage(5, 3))

    async with bench(script, upstream=upstream) as b:
        trial = await b.run(app)
    assert (trial.output, b.provider.seen) == ("I found order A.", [])
    assert [e.reply.usage for e in trial.exchanges] == [Usage(5, 3)] * 2


@pytest.mark.parametrize(
    ("case", "output"),
    [
        ("unguarded", "I found order A."),
        ("passed", "I found order A."),
        ("corrected", "Sorry."),
        ("withheld", NOTICE),
        ("withheld arguments", f"I found order {NOTICE}."),
        ("hidden", "I found order A."),
    ],
)
@in_loop
async def test_what_serve_returns_is_accepted(app, case, output, monkeypatch):
    def finding(message):
        holds = case == "passed" or (case, message) == ("corrected", "Sorry.")
        return Finding.HOLDS if holds else Finding.UNSUPPORTED

    def answer(request):
        last = request.messages[-1]
        return "Sorry." if last.role == "user" and len(request.messages) > 1 else script(request)

    form = {"form": "arguments", "tool": "lookup"} if "arguments" in case else {}
    flows = Flows(
        agents=(KnownAgent(name="clerk", tools=("lookup",), chooses=True),),
        flows=(Flow(sender="clerk", guarded=case != "unguarded", **form),),
    )
    guard = BlindLabels(["A"], flows) if case == "hidden" else Verified(flows, Finds(finding))
    monkeypatch.setattr("peerscope.gateway.serving._task_of", lambda _: "one task")
    async with (
        providing(answer) as provider,
        GuardServer(guard, len, environ=provider.environ) as server,
    ):
        with server.route() as route:
            assert await app(route.environment) == output
