"""Messages go to each format and come back unchanged, whole or as a stream."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peerscope.models.base import Message, Part, Reply, Tool, ToolCall, Usage
from peerscope.models.wire import ANTHROPIC, CHAT, GEMINI, RESPONSES, ApiRequest, WireError

FORMATS = [CHAT, RESPONSES, ANTHROPIC, GEMINI]
each_format = pytest.mark.parametrize("api", FORMATS, ids=lambda api: api.name)
seeded = settings(max_examples=40, derandomize=True, deadline=None)

WORDS = st.text('ab é\n\r\u2028"{}:\\', min_size=1, max_size=8)
TEXT = WORDS.map(lambda text: Part("text", text))
MEDIA = st.sampled_from(
    [
        Part("image", "data:image/png;base64,+/+/"),
        Part("image", "https://example.org/a.png"),
        Part("file", "data:application/pdf;base64,AAAA"),
        Part("file", "https://example.org/a.pdf"),
    ]
)
ARGUMENTS = st.dictionaries(
    st.sampled_from(["snake_case", "type", "text", "index"]),
    st.none() | st.integers() | WORDS | st.lists(st.booleans(), max_size=2),
).map(lambda value: json.dumps(value, ensure_ascii=False))
SIGNED = {
    "chat": lambda t: {"reasoning": t, "reasoning_details": [{"data": "sig"}]},
    "responses": lambda t: {
        "type": "reasoning",
        "id": "rs",
        "summary": [{"type": "summary_text", "text": t}],
        "encrypted_content": "sig",
    },
    "anthropic": lambda t: {"type": "thinking", "thinking": t, "signature": "sig"},
    "gemini": lambda t: {"text": t, "thought": True, "thoughtSignature": "sig"},
}
SCHEMA = {"type": "object", "properties": {"snake_case": {"type": "string"}}, "required": []}


def thought(api, text="Hm."):
    return Part("reasoning", text, {api.name: SIGNED[api.name](text)})


@st.composite
def model_turns(draw, api, round=0):
    own = st.sampled_from([{}, {api.name: {"novel": {"field": 1}}}])
    calls = [
        ToolCall(f"tool_{i}", draw(ARGUMENTS), f"id_{round}_{i}", draw(own))
        for i in range(draw(st.integers(0, 2)))
    ]
    thoughts = [thought(api, text) for text in draw(st.lists(WORDS, max_size=1))]
    texts = draw(st.lists(TEXT, min_size=0 if calls else 1, max_size=1))
    return Message.of("assistant", [*thoughts, *texts, *calls])


@st.composite
def conversations(draw, api):
    unknown = st.just(Part("other", native={api.name: {"type": "hologram", "size": [1]}}))
    asks = st.lists(TEXT | MEDIA | unknown, min_size=1, max_size=3)
    messages = [Message("system", text) for text in draw(st.lists(WORDS, max_size=1))]
    for round in range(draw(st.integers(1, 3))):
        turn = draw(model_turns(api, round))
        results = [Message("tool", draw(WORDS | ARGUMENTS), c.name, c.id) for c in turn.tool_calls]
        messages += [Message.of("user", draw(asks)), turn, *results]
    return tuple(messages)


def sent(body):
    return json.loads(json.dumps(body))


@each_format
@seeded
@given(st.data())
def test_a_request_comes_back_unchanged(api, data):
    messages = data.draw(conversations(api))
    request = ApiRequest("m", messages, (Tool("look", "Looks.", SCHEMA),), 50, 0.0, SCHEMA)
    body = sent(api.write_request(request))
    back = api.read_request(body, api.path.format(model="m"))
    assert replace(back, native={}) == request
    assert api.write_request(back) == body


@each_format
@seeded
@given(st.data())
def test_a_reply_comes_back_unchanged_and_so_does_its_stream(api, data):
    turn = data.draw(model_turns(api))
    finish = data.draw(st.sampled_from(["length", "refusal", "stop"]))
    finish = "tool_calls" if turn.tool_calls and finish == "stop" else finish
    usage = Usage(90, 7, 30, 0 if api is GEMINI else 20)
    body = sent(api.write_reply(Reply.of(turn, finish, usage), "m", "r1"))
    assert api.read_stream(api.write_stream(body)) == body
    back = api.read_reply(body)
    assert (back.finish_reason, back.usage) == (finish, usage)
    if api is RESPONSES:  # Each item of a reply is given an id, and a message a status.
        for part in back.turn.parts:
            if not (own := part.native.get(api.name, {})).get("encrypted_content"):
                own.pop("id", None), own.pop("status", None)
                part.native.clear() if not own else None
        back = replace(back, turn=Message.of("assistant", back.turn.parts))
    assert back.turn == turn


@each_format
@pytest.mark.parametrize("origin", FORMATS, ids=lambda api: api.name)
def test_a_signature_goes_only_to_the_format_that_it_came_from(api, origin):
    call = ToolCall("look", '{"q": 1}', "c1")
    turn = Message.of("assistant", [thought(origin), Part("text", "Wait."), call])
    messages = (Message("user", "Hi"), turn, Message("tool", "Found.", "look", "c1"))
    body = api.write_request(ApiRequest("m", messages))
    assert ('"sig"' in json.dumps(body)) == ("Hm." in json.dumps(body)) == (api is origin)
    back = api.read_request(body).messages
    assert (back[1].content, back[1].tool_calls, back[2]) == ("Wait.", (call,), messages[2])


@each_format
def test_an_edited_reply_loses_its_signed_reasoning_and_keeps_its_calls(api):
    call = ToolCall("look", "{}", "c1")
    reply = Reply.of(
        Message.of("assistant", [thought(api), Part("text", "A"), call]), "stop", Usage()
    )
    assert '"sig"' in json.dumps(api.write_reply(reply, "m", "r"))
    back = api.read_reply(api.write_reply(replace(reply, text="B"), "m", "r"))
    assert (back.text, back.reasoning, [c.id for c in back.tool_calls]) == ("B", "", ["c1"])


@each_format
def test_an_edit_to_a_request_changes_nothing_else(api):
    image = Part("image", "https://example.org/a.png")
    asked = ApiRequest("m", (Message.of("user", [image, Part("text", "Old")]),), max_tokens=9)
    request = api.read_request(api.write_request(asked) | {"novel": {"a": 1}})
    edited = replace(
        request, messages=(replace(request.messages[0], content="New"),), temperature=0
    )
    body = api.write_request(edited)
    back = api.read_request(body)
    assert back.messages[0].parts == (image, Part("text", "New"))
    assert (body["novel"], back.max_tokens, back.temperature) == ({"a": 1}, 9, 0)


@each_format
def test_a_stream_that_is_cut_short_or_fails_is_no_reply(api):
    stream = api.write_stream(api.write_reply(Reply("Hello"), "m", "r"))
    assert api.read_reply(api.read_stream(stream.replace(b"\n", b"\r\n"))).text == "Hello"
    events = stream.replace(b"data: [DONE]\n\n", b"").split(b"\n\n")
    for broken in (b"\n\n".join(events[:-2]), stream + b'data: {"error": {"code": 500}}\n\n'):
        with pytest.raises(WireError):
            api.read_stream(broken)


KEYS = (
    "messages input contents parts role content type text choices message output candidates tools"
)
JUNK = st.recursive(
    st.none() | st.integers() | st.sampled_from(["user", "text", "function", "tool_use"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS.split()), inner)
    ),
    max_leaves=8,
)


@each_format
@seeded
@given(JUNK)
def test_anything_else_is_read_or_refused_with_one_kind_of_error(api, body):
    stream = f"data: {json.dumps(body)}\n\n".encode()
    for read, given_, kind in (
        (api.read_request, body, ApiRequest),
        (api.read_reply, body, Reply),
        (api.read_stream, stream, dict),
    ):
        try:
            found = read(given_)
        except WireError:
            continue
        assert isinstance(found, kind)


def events(*values):
    return "".join(f": ping\n\ndata: {json.dumps(value)}\n\n" for value in values).encode()


def chunk(finish=None, **delta):
    return {"id": "r", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def piece(index, arguments, **first):
    function = {"arguments": arguments, "name": first.get("name")}
    return [{"index": index, "id": first.get("id"), "function": function}]


def delta(index, **fields):
    return {"type": "content_block_delta", "index": index, "delta": {"type": "delta", **fields}}


def start(index, **block):
    return {"type": "content_block_start", "index": index, "content_block": block}


def parts(*blocks, **more):
    return {"candidates": [{"content": {"role": "model", "parts": list(blocks)}, **more}]}


IN_PIECES = {
    CHAT: events(
        *(chunk(role="assistant", reasoning_content=text) for text in ("H", "m.")),
        *(chunk(content=text) for text in ("Wa", "it.")),
        chunk(tool_calls=piece(0, '{"q"', id="c1", name="look")),
        chunk(tool_calls=piece(1, "{}", id="c2", name="stop")),
        chunk(tool_calls=piece(0, ": 1}")),
        chunk("tool_calls"),
        {"choices": [], "usage": {"prompt_tokens": 9, "completion_tokens": 4}},
    ),
    ANTHROPIC: events(
        {"type": "message_start", "message": {"usage": {"input_tokens": 9, "output_tokens": 1}}},
        start(0, type="thinking", thinking="", signature=""),
        *(delta(0, thinking="H"), delta(0, thinking="m."), delta(0, signature="sig")),
        {"type": "ping"},
        *(start(1, type="text", text=""), delta(1, text="Wa"), delta(1, text="it.")),
        start(2, type="tool_use", id="c1", name="look", input={}),
        *(delta(2, partial_json='{"q"'), delta(2, partial_json=": 1}")),
        *(start(3, type="tool_use", id="c2", name="stop", input={}), delta(3, partial_json="")),
        {
            "type": "message_delta",
            "delta": {"stop_reason": "tool_use"},
            "usage": {"output_tokens": 4},
        },
        {"type": "message_stop"},
    ),
    GEMINI: events(
        *(parts({"text": text, "thought": True}) for text in ("H", "m.")),
        *(parts({"text": text}) for text in ("Wa", "it.")),
        parts({"functionCall": {"id": "c1", "name": "look", "args": {"q": 1}}}),
        parts({"functionCall": {"id": "c2", "name": "stop"}}, finishReason="STOP")
        | {"usageMetadata": {"promptTokenCount": 9, "candidatesTokenCount": 4}},
    ),
}


@pytest.mark.parametrize("api", IN_PIECES, ids=lambda api: api.name)
def test_a_stream_in_small_pieces_is_assembled(api):
    reply = api.read_reply(api.read_stream(IN_PIECES[api]))
    assert (reply.reasoning, reply.text, reply.usage) == ("Hm.", "Wait.", Usage(9, 4))
    assert reply.tool_calls == (ToolCall("look", '{"q": 1}', "c1"), ToolCall("stop", "{}", "c2"))
    assert reply.finish_reason == "tool_calls"


def test_arguments_that_were_cut_off_do_not_become_none():
    stream = IN_PIECES[ANTHROPIC].replace(b'": 1}"', b'": "')
    reply = ANTHROPIC.read_reply(ANTHROPIC.read_stream(stream))
    assert reply.tool_calls[0].arguments == '{"q": '
    with pytest.raises(WireError):
        GEMINI.write_reply(reply, "m", "r")


def test_calls_that_share_an_index_stay_apart():
    first, second = piece(0, "{}", id="c1", name="look"), piece(0, "{", id="c2", name="stop")
    pieces = (chunk(tool_calls=calls) for calls in (first, second, piece(0, "}")))
    reply = CHAT.read_reply(CHAT.read_stream(events(*pieces, chunk("tool_calls"))))
    assert reply.tool_calls == (ToolCall("look", "{}", "c1"), ToolCall("stop", "{}", "c2"))


SQL = {"name": "sql", "input": "DROP TABLE t"}
CUSTOM = {
    CHAT: {
        "messages": [
            {
                "role": "assistant",
                "content": "",
                "tool_calls": [{"id": "c", "type": "custom", "custom": SQL}],
            },
            {"role": "tool", "tool_call_id": "c", "content": "Done."},
        ]
    },
    RESPONSES: {
        "input": [
            {"type": "custom_tool_call", "call_id": "c", **SQL},
            {"type": "custom_tool_call_output", "call_id": "c", "output": "Done."},
        ]
    },
}


@pytest.mark.parametrize("api", CUSTOM, ids=lambda api: api.name)
def test_a_custom_tools_call_is_a_call_and_is_written_back_whole(api):
    request = api.read_request(CUSTOM[api] | {"model": "m"})
    turn, result = request.messages
    assert [(call.name, call.arguments) for call in turn.tool_calls] == [tuple(SQL.values())]
    assert (result.role, result.name, result.content) == ("tool", "sql", "Done.")
    assert api.write_request(request) == CUSTOM[api] | {"model": "m"}


def test_a_call_of_a_kind_that_is_not_read_still_shows_in_the_finish():
    old = {"content": "I will.", "function_call": {"name": "look", "arguments": "{}"}}
    chat = CHAT.read_reply({"choices": [{"message": old, "finish_reason": "stop"}]})
    shell = RESPONSES.read_reply({"output": [{"type": "shell_call", "call_id": "c"}]})
    assert (chat.finish_reason, shell.finish_reason) == ("function_call", "tool_calls")


def test_mistrals_thinking_is_reasoning():
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Not A."}]}
    content = [thinking, {"type": "text", "text": "B"}]
    reply = CHAT.read_reply({"choices": [{"message": {"content": content}}]})
    assert (reply.text, reply.reasoning, reply.reasoned) == ("B", "Not A.", True)


def test_empty_reasoning_beside_a_call_is_kept():
    called = {"id": "c", "type": "function", "function": {"name": "look", "arguments": "{}"}}
    turn = {"role": "assistant", "content": "", "reasoning_content": "", "tool_calls": [called]}
    body = {"model": "m", "messages": [turn]}
    assert CHAT.write_request(CHAT.read_request(body)) == body


@pytest.mark.parametrize("output", ["Done.", "", '{"rows": 1}', '{"output": "x"}', {"rows": 1}])
def test_a_gemini_result_keeps_its_shape(output):
    result = {"functionResponse": {"id": "c", "name": "look", "response": {"output": output}}}
    body = {"contents": [{"role": "user", "parts": [result]}]}
    assert GEMINI.write_request(GEMINI.read_request(body)) == body
