"""The providers' own SDKs, as clients of a local server that speaks through the converters."""

import json
from contextlib import contextmanager

import anthropic
import openai
import pytest
from google import genai
from google.genai import types
from pydantic.alias_generators import to_camel
from support.asking import forget_credentials
from support.fake_server import FakeServer, Response

from peerscope.models.base import Message, Part, Reply, ToolCall, Usage
from peerscope.models.wire import ANTHROPIC, CHAT, GEMINI, RESPONSES

SCHEMA = {"type": "object", "properties": {"order_id": {"type": "integer"}}}
ARGUMENTS = {"order_id": 7}
IMAGE = "data:image/png;base64,+/+/"
SIGNATURE = "c2lnbmVk"
USAGE = Usage(90, 7, 30)
streamed_or_not = pytest.mark.parametrize("stream", [False, True])


@pytest.fixture(autouse=True)
def no_credentials(monkeypatch):
    forget_credentials(monkeypatch)


@contextmanager
def serving(api, thought, call=None):
    """First calls a tool, after signed reasoning. Then answers as a plain back end would."""
    parts = [
        Part("reasoning", "Hm.", {api.name: thought}),
        Part("text", "Wait."),
        ToolCall("look", json.dumps(ARGUMENTS), native={api.name: call} if call else {}),
    ]
    replies = [
        Reply.of(Message.of("assistant", parts), "stop", USAGE),
        Reply("Sent.", "Unsigned.", usage=USAGE),
    ]

    def handle(call):
        request = api.read_request(call.body, call.path)
        requests.append(request)
        body = api.write_reply(replies[len(requests) - 1], request.model, f"r{len(requests)}")
        if request.stream:
            return Response(api.write_stream(body), headers={"Content-Type": "text/event-stream"})
        return body

    requests = []
    with FakeServer(handle) as server:
        yield server
    for call, request in zip(server.calls, requests, strict=True):
        assert (
            call.path.partition("?")[0].replace("streamG", "g").endswith(api.path.format(model="m"))
        )
        assert plain(api.write_request(request)) == plain(call.body)
    last = requests[-1]
    system, user, turn, result = last.messages
    assert (last.model, last.max_tokens, system.content) == ("m", 99, "Be brief.")
    assert [(tool.name, tool.parameters) for tool in last.tools] == [("look", SCHEMA)]
    assert [(part.kind, part.text) for part in user.parts] == [("text", "Where?"), ("image", IMAGE)]
    (called,) = turn.tool_calls
    assert (turn.parts[0].text, turn.content) == ("Hm.", "Wait.")
    assert (called.name, json.loads(called.arguments)) == ("look", ARGUMENTS)
    assert (result.role, result.name, result.call_id) == ("tool", "look", called.id)
    assert result.content == "In Oslo."
    assert SIGNATURE in json.dumps(api.write_request(last))


def plain(value):
    """Without the spellings that the APIs take as the same: nulls, and a text as one block."""
    match value:
        case [{"type": "text", "text": text, **rest}] if not rest:
            return text
        case list():
            return [plain(item) for item in value]
        case dict():
            return {to_camel(k): plain(v) for k, v in value.items() if v not in (None, [])}
    return value


def open_openai(server):
    return openai.OpenAI(
        base_url=server.url, api_key="key", max_retries=0, _strict_response_validation=True
    )


@streamed_or_not
def test_chat_completions(stream):
    thought = {"reasoning_content": "Hm."}
    signed = {"extra_content": {"google": {"thought_signature": SIGNATURE}}}
    image = {"type": "image_url", "image_url": {"url": IMAGE, "detail": "low"}}
    messages = [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "name": "ada", "content": [{"type": "text", "text": "Where?"}, image]},
    ]
    tools = [
        {"type": "function", "function": {"name": "look", "parameters": SCHEMA}},
        {"type": "custom", "custom": {"name": "free_text"}},
    ]
    with serving(CHAT, thought, signed) as server, open_openai(server) as client:

        def ask():
            asked = {
                "model": "m",
                "messages": messages,
                "tools": tools,
                "max_tokens": 99,
                "seed": 1,
            }
            if not stream:
                return client.chat.completions.create(**asked)
            with client.chat.completions.stream(**asked) as events:
                return events.get_final_completion()

        first = ask()
        (choice,) = first.choices
        assert (choice.finish_reason, choice.message.reasoning_content) == ("tool_calls", "Hm.")
        assert first.usage.prompt_tokens_details.cached_tokens == 30
        result = {"tool_call_id": choice.message.tool_calls[0].id, "content": "In Oslo."}
        messages += [choice.message, {"role": "tool"} | result]
        assert ask().choices[0].message.content == "Sent."


@streamed_or_not
def test_responses(stream):
    summary = [{"type": "summary_text", "text": "Hm."}]
    thought = {"type": "reasoning", "summary": summary, "encrypted_content": SIGNATURE}
    image = {"type": "input_image", "image_url": IMAGE, "detail": "low"}
    items = [{"role": "user", "content": [{"type": "input_text", "text": "Where?"}, image]}]
    tools = [{"type": "function", "name": "look", "parameters": SCHEMA}, {"type": "web_search"}]
    with serving(RESPONSES, thought) as server, open_openai(server) as client:

        def ask():
            asked = {"model": "m", "input": items, "tools": tools, "max_output_tokens": 99}
            asked |= {"instructions": "Be brief.", "store": False, "reasoning": {"effort": "low"}}
            if not stream:
                return client.responses.create(**asked)
            with client.responses.stream(**asked) as events:
                deltas = [e.snapshot for e in events if e.type == "response.output_text.delta"]
                assert deltas == [events.get_final_response().output_text]
                return events.get_final_response()

        first = ask()
        assert [item.type for item in first.output] == ["reasoning", "message", "function_call"]
        assert first.usage.input_tokens_details.cached_tokens == 30
        result = {"call_id": first.output[-1].call_id, "output": "In Oslo."}
        items += [*first.output, {"type": "function_call_output"} | result]
        last = ask()
        assert (last.output[0].summary[0].text, last.output_text) == ("Unsigned.", "Sent.")


@streamed_or_not
def test_anthropic(stream):
    thought = {"type": "thinking", "thinking": "Hm.", "signature": SIGNATURE}
    source = {"type": "base64", "media_type": "image/png", "data": "+/+/"}
    text = {"type": "text", "text": "Where?", "cache_control": {"type": "ephemeral"}}
    messages = [{"role": "user", "content": [text, {"type": "image", "source": source}]}]
    tools = [{"name": "look", "input_schema": SCHEMA}, {"type": "bash_20250124", "name": "bash"}]
    how = {"api_key": "key", "max_retries": 0, "_strict_response_validation": True}
    with (
        serving(ANTHROPIC, thought) as server,
        anthropic.Anthropic(base_url=server.root, **how) as client,
    ):

        def ask():
            asked = {"model": "m", "messages": messages, "tools": tools, "max_tokens": 99}
            asked |= {"system": "Be brief.", "thinking": {"type": "adaptive"}}
            if not stream:
                return client.messages.create(**asked)
            with client.messages.stream(**asked) as events:
                return events.get_final_message()

        first = ask()
        assert (first.stop_reason, first.content[-1].input) == ("tool_use", ARGUMENTS)
        assert (first.usage.input_tokens, first.usage.cache_read_input_tokens) == (60, 30)
        result = {"tool_use_id": first.content[-1].id, "content": "In Oslo.", "is_error": False}
        messages += [
            {"role": "assistant", "content": first.content},
            {"role": "user", "content": [{"type": "tool_result"} | result]},
        ]
        last = ask()
        assert (last.content[0].thinking, last.content[1].text) == ("Unsigned.", "Sent.")


@streamed_or_not
@pytest.mark.parametrize("keeps_ids", [False, True])
@pytest.mark.parametrize("schema_field", ["parameters", "parameters_json_schema"])
def test_gemini(stream, keeps_ids, schema_field):
    image = types.Part.from_bytes(data=b"\xfb\xff\xbf", mime_type="image/png")
    contents = [types.UserContent(["Where?", image])]
    declared = types.FunctionDeclaration(name="look", **{schema_field: SCHEMA})
    config = types.GenerateContentConfig(
        system_instruction="Be brief.",
        max_output_tokens=99,
        tools=[types.Tool(function_declarations=[declared]), types.Tool(google_search={})],
        thinking_config={"include_thoughts": True},
    )
    thought, signed = {"text": "Hm.", "thought": True}, {"thoughtSignature": SIGNATURE}
    with (
        serving(GEMINI, thought, signed) as server,
        genai.Client(
            api_key="key", vertexai=False, http_options={"base_url": server.root}
        ) as client,
    ):

        def ask():
            asked = {"model": "m", "contents": contents, "config": config}
            if not stream:
                return client.models.generate_content(**asked)
            (whole,) = client.models.generate_content_stream(**asked)
            return whole

        first = ask()
        (call,) = first.function_calls
        assert (call.args, first.usage_metadata.cached_content_token_count) == (ARGUMENTS, 30)
        call.id = call.id if keeps_ids else None
        result = {"id": call.id, "name": "look", "response": {"output": "In Oslo."}}
        answered = types.UserContent([types.Part(function_response=result)])
        contents += [first.candidates[0].content, answered]
        assert ask().text == "Sent."
