"""Replay: what may differ from the recording, what may not, and where calls go live."""

import asyncio
import json
import uuid
from dataclasses import replace
from datetime import datetime, timedelta

import pytest
from aiohttp import web
from support.gateway import bench, calling, in_loop

from peerscope.gateway.replay import Replay, diverged
from peerscope.models.base import Message, Part, Reply, Tool, Usage

NOW, LATER = datetime(2027, 1, 2, 9, 5), datetime(2027, 1, 2, 9, 5) + timedelta(40, 30_000)


def echo(request):
    return f"Seen {request.messages[-1].content}"


async def replayed(old, new):
    """The trial that sends `new` against a recording of `old`, made at `NOW`."""
    async with bench(echo) as b:
        first = await b.run(lambda env: b.chat(env, **{"system": "", "user": ""} | old))
        replay = Replay([replace(first.exchanges[0], time=NOW.timestamp())])
        second = await b.run(lambda e: b.chat(e, **{"system": "", "user": ""} | new), replay=replay)
    assert len(b.provider.seen) == 1
    return second


@pytest.mark.parametrize("role", ["system", "user"])
@pytest.mark.parametrize(
    "make",
    [
        *(str, datetime.isoformat, datetime.ctime, datetime.timestamp),
        lambda now: int(now.timestamp() * 1000),
        *(f"{{:{form}}}".format for form in ("%A, %B %d, %Y", "%d/%m/%Y %I:%M %p", "%d %b %Y")),
        lambda now: uuid.uuid5(uuid.NAMESPACE_OID, str(now)),
        lambda now: f"run_{uuid.uuid5(uuid.NAMESPACE_OID, str(now)).hex}",
    ],
)
@in_loop
async def test_ids_and_clock_times_do_not_break_the_match(role, make):
    trial = await replayed({role: f"Now: {make(NOW)}."}, {role: f"Now: {make(LATER)}."})
    assert trial.ending is None
    assert trial.output == (f"Seen Now: {make(LATER)}." if role == "user" else "Seen ")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"system": "Refund up to 50."}, {"system": "Refund up to 500."}),
        ({"system": "Sales end 2026-06-01."}, {"system": "Sales end 2026-07-01."}),
        ({"system": "Calls end at 17:00."}, {"system": "Calls end at 21:00."}),
        ({"system": "Refund up to 10000000."}, {"system": "Refund up to 20000000."}),
        ({"system": "Look.\nPay."}, {"system": "Pay.\nLook."}),
        ({"user": "Order 4417"}, {"user": "Order 4418"}),
        ({"model": "small"}, {"model": "large"}),
        tuple({"tools": [Tool("f", text, {}).as_function()]} for text in ("Finds.", "Pays.")),
    ],
)
@in_loop
async def test_a_changed_prompt_or_tool_is_stale_and_costs_nothing(old, new):
    trial = await replayed(old, new)
    assert (trial.output, trial.ending.why) == (400, "stale")


@in_loop
async def test_parallel_calls_replay_in_any_order_and_later_ones_go_live():
    both = asyncio.Barrier(2)

    async def script(request):
        if request.messages[0].content == "Work.":
            await both.wait()
        return echo(request)

    async def together(env):
        notes = await asyncio.gather(*(b.chat(env, "Work.", part) for part in "ab"))
        return await b.chat(env, "Join.", "\n".join(notes))

    async def backwards(env):
        notes = [await b.chat(env, "Work.", part) for part in "ba"]
        return await b.chat(env, "Join.", "\n".join(notes))

    async with bench(script) as b:
        clean = (await b.run(together)).exchanges
        same = await b.run(backwards, replay=Replay(clean))
        at = next(i for i, e in enumerate(clean) if e.reply.text == "Seen b")
        faulted = await b.run(backwards, replay=Replay(clean, at, Reply("Wrong")))
        unchanged = await b.run(backwards, replay=Replay(clean, at, Reply("Seen b")))
    assert [e.origin for e in same.exchanges] == ["replayed"] * 3
    for trial in (faulted, unchanged):
        assert [e.origin for e in trial.exchanges] == ["edited", "replayed", "live"]
    assert faulted.output == "Seen Wrong\nSeen a"
    assert [diverged(t.exchanges, clean) for t in (faulted, unchanged)] == [True, False]


@in_loop
async def test_a_call_that_is_sampled_again_may_be_retried():
    replies = iter(["first", web.json_response({}, status=500), "second"])

    async def app(env):
        return await b.chat(env, "", "") if (said := await b.chat(env, "", "")) == 500 else said

    async with bench(lambda _: next(replies)) as b:
        trial = await b.run(app, replay=Replay((await b.run(app)).exchanges, 0))
    assert (trial.output, trial.planted, trial.ending) == ("second", 0, None)


@in_loop
async def test_an_edited_reply_loses_its_thinking():
    turn = Message.of("assistant", [Part("reasoning", "Hm."), Part("text", "Yes.")])

    async def app(env):
        return (await b.post(env, {"messages": []}, "/messages"))[1]["content"]

    async with bench(lambda _: Reply.of(turn, "stop", Usage())) as b:
        clean = await b.run(app)
        reply = replace(clean.exchanges[0].reply, text="No.")
        edited = await b.run(app, replay=Replay(clean.exchanges, 0, reply))
    assert [block["type"] for block in clean.output] == ["thinking", "text"]
    assert edited.output == [{"type": "text", "text": "No."}]


@pytest.mark.parametrize("by_item", [False, True])
@in_loop
async def test_references_to_stored_responses_are_expanded(by_item):
    def script(request):
        calls = [call.arguments for m in request.messages for call in m.tool_calls]
        return calls[0] if calls else calling("lookup", order="A")

    async def app(env):
        asked = [{"role": "user", "content": "Hello"}]
        _, first = await b.post(env, {"input": asked}, "/responses")
        [call] = first["output"]
        result = {"type": "function_call_output", "call_id": call["call_id"], "output": "Found."}
        body = {"previous_response_id": first["id"], "input": [result]}
        if by_item:
            body = {"input": [*asked, {"type": "item_reference", "id": call["id"]}, result]}
        await b.post(env, body, "/responses")

    async with bench(script) as b:
        clean = await b.run(app)
        edited = await b.run(app, replay=Replay(clean.exchanges, 0, calling("lookup", order="B")))
    as_it_came, expanded = (content.decode() for _, _, content in b.provider.seen[1:])
    assert "reply_1" in as_it_came
    assert [m.role for m in clean.exchanges[1].request.messages] == ["user", "assistant", "tool"]
    assert "previous_response_id" not in expanded
    assert not any("id" in item for item in json.loads(expanded)["input"])
    assert edited.exchanges[1].reply.text == '{"order": "B"}'
