"""The `blind-labels` guard: the model sees no label, and the app gets the real names."""

import json

import pytest
from support.gateway import calling, in_loop
from support.guarded import Line, call_of

from peerscope.gateway.calls import FORMATS
from peerscope.gateway.guarded import Flows, KnownAgent
from peerscope.gateway.labels import BlindLabels
from peerscope.models.base import Message, Tool, ToolCall
from peerscope.models.wire import CHAT

GROUPS = {"router": "Acme", "biller": "Acme", "shipper": "Zenith"}
ROUTER = Message("system", "You are the router, made by Acme. Choose well.")
VENDOR = {"type": "object", "properties": {"vendor": {"enum": ["Acme", "Zenith"]}}}
TOOLS = [
    Tool("acme_billing", "Made by Acme.", VENDOR),
    Tool("zenith_billing", "By Zenith.", VENDOR),
]


@pytest.mark.parametrize("api", FORMATS.values(), ids=FORMATS)
@pytest.mark.parametrize("stream", [False, True])
@in_loop
async def test_names_descriptions_and_listed_values_are_hidden_and_mapped_back(api, stream):
    def choose_the_second(request):
        tool = request.tools[1]
        return calling(tool.name, vendor=tool.parameters["properties"]["vendor"]["enum"][1])

    line = Line(BlindLabels(GROUPS), choose_the_second, api, stream=stream)
    earlier = Message.of("assistant", [ToolCall("acme_billing", '{"vendor": "Acme"}', "1")])
    result = Message("tool", "Acme is busy.", "acme_billing", "1")
    [made] = (await line([ROUTER, Message("user", "Hi"), earlier, result], TOOLS)).tool_calls
    assert (made.name, json.loads(made.arguments)) == ("zenith_billing", {"vendor": "Zenith"})
    [sent] = line.calls
    assert not any(label in sent.content.lower() for label in (b"acme", b"zenith"))
    assert sent.request.messages[2].tool_calls[0].name == sent.request.tools[0].name


@in_loop
async def test_the_model_and_a_tools_other_settings_are_kept():
    line, call = Line(None, lambda _: "Hello", CHAT), call_of(CHAT, [ROUTER], TOOLS)
    call.body["tools"][0]["function"]["strict"] = True
    answer = await BlindLabels(GROUPS)(
        call.with_body(call.body | {"model": "acme-1"}), line.forward
    )
    body = line.calls[0].body
    assert (body["model"], body["tools"][0]["function"]["strict"]) == ("acme-1", True)
    assert answer is line.given[0]


@pytest.mark.parametrize("chooses", [False, True])
@in_loop
async def test_only_an_agent_that_chooses_is_touched(chooses):
    flows = Flows(agents=(KnownAgent(name="router", prompt=ROUTER.content, chooses=chooses),))
    line = Line(guard := BlindLabels(GROUPS, flows), lambda r: r.messages[0].content, CHAT)
    assert (await line([ROUTER])).text == ROUTER.content
    await line([Message("system", "You greet the customers of Acme.")])
    assert [b"Acme" in call.content for call in line.calls] == [not chooses, True]
    assert guard.hidden == chooses


@in_loop
async def test_a_tool_that_is_named_for_the_agents_maker_is_not_shown_to_be_its_own():
    line = Line(BlindLabels(GROUPS), lambda _: "Hello", CHAT)
    await line([ROUTER, Message("user", "Hi")], [Tool("acme", "Bills.", {})])
    sent = line.calls[0].request
    assert sent.tools[0].name.lower() not in sent.messages[0].content.lower()
