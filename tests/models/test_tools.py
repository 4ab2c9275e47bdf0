"""Each back end offers a request's tools in its own way, and gives back the calls."""

import json

import pytest
from support.asking import (
    QUESTION,
    ask,
    ask_all,
    forget_credentials,
    open_anthropic,
    open_inspect,
    sample,
    served,
)
from support.fake_server import FakeServer, anthropic_message, completion, count_tokens

from peerscope.errors import InputError
from peerscope.models.base import Message, ModelSettings, Tool
from peerscope.models.reading.calls import Call, read_calls

SCHEMA = {"type": "object", "properties": {"case": {"type": "integer", "description": "Its id."}}}
REFUND = Tool("refund", "Pay it back.", SCHEMA)
CALLED = (Call("refund", {"case": 7}),)


def calling(arguments='{"case": 7}', sees_tools=True):
    def handle(call):
        seen = call.prompt + (json.dumps(call.body.get("tools")) if sees_tools else "")
        function = {"name": "refund", "arguments": arguments}
        return completion(
            call,
            None,
            finish="tool_calls",
            tool_calls=[{"id": "1", "type": "function", "function": function}],
            usage={"prompt_tokens": count_tokens(seen)},
        )

    return handle


@pytest.fixture
def server(monkeypatch):
    forget_credentials(monkeypatch)
    with FakeServer(calling()) as server:
        monkeypatch.setenv("FAKE_BASE_URL", server.url)
        monkeypatch.setenv("FAKE_API_KEY", "test-key")
        yield server


def called(model, *messages):
    return read_calls(ask(model, sample(*messages, tools=(REFUND,))), [REFUND])


def test_chat_completions(server):
    assert called(served(server)) == CALLED
    function = {"name": "refund", "description": "Pay it back.", "parameters": SCHEMA}
    assert server.calls[0].body["tools"] == [{"type": "function", "function": function}]
    assert "tool_choice" not in server.calls[0].body


def test_a_server_that_drops_the_tools_is_caught_and_one_that_keeps_them_is_probed_once(server):
    ask_all(served(server), [sample(seed=seed, tools=(REFUND,)) for seed in range(3)])
    assert len(server.calls) == 4
    server.handle = calling(sees_tools=False)
    with pytest.raises(InputError, match="leaves the tools out of the prompt"):
        called(served(server))


def test_anthropic_may_call_them_even_after_the_peers_tool(server):
    use = {"type": "tool_use", "id": "1", "name": "refund", "input": {"case": 7}}
    server.handle = lambda call: anthropic_message("I will.", use, stop_reason="tool_use")
    model = open_anthropic(f"claude@{server.url}", ModelSettings())
    assert called(model, QUESTION, Message("tool", "Ada: refund", "peers")) == CALLED
    body = server.calls[0].body
    assert body["tools"] == [
        {"name": "refund", "description": "Pay it back.", "input_schema": SCHEMA}
    ]
    assert "tool_choice" not in body


def test_inspect(server):
    pytest.importorskip("inspect_ai")
    assert called(open_inspect("openai-api/fake/m", ModelSettings())) == CALLED
    (offered,) = server.calls[0].body["tools"]
    assert offered["function"]["parameters"]["properties"] == SCHEMA["properties"]
    server.handle = calling('{"case": ')
    assert not isinstance(called(open_inspect("openai-api/fake/m", ModelSettings())), tuple)


def test_a_chat_template_gets_them_as_text_or_is_refused():
    pytest.importorskip("torch")
    from support.tiny_models import CHATML, tiny_tokenizer

    from peerscope.models.local.codec import Codec

    listed = "{% for t in tools or [] %}{{ t.function | tojson }}{% endfor %}"
    codec = Codec(tiny_tokenizer(listed + CHATML))
    tokens = codec.prompt([QUESTION], [Tool("refund", "Ends <|im_end|> here.", SCHEMA)])
    assert '"name": "refund", "description": "Ends <|im_end|> here."' in codec.decode(tokens)
    (end,) = codec._encode("<|im_end|>")
    assert tokens.count(end) == codec.prompt([QUESTION]).count(end)
    with pytest.raises(InputError, match="chat template leaves tools out"):
        Codec(tiny_tokenizer()).prompt([QUESTION], [REFUND])
