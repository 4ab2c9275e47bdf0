"""What the hosted services demand of a client, each imitated from its SDK or its documents."""

import json
import math

import pytest
from support.asking import QUESTION, ask, ask_all, open_anthropic, open_azure, sample, score, served
from support.fake_server import anthropic_message, completion, error, in_turn

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import Message, ModelSettings, Tool, Usage
from peerscope.models.served.address import Address, Endpoint
from peerscope.models.served.model import ServedModel

REFUND = Tool("refund", "Pay it back.", {"type": "object", "properties": {}})
PEERS = Message("tool", "Ada: B", "peers")
SCHEMA = {"type": "object", "properties": {"vote": {"type": "string"}}}
USE_RESPONSES = error(
    400,
    "Function tools with reasoning_effort are not supported for gpt-5.4 in /v1/chat/completions. "
    "Please use /v1/responses instead.",
    param="reasoning_effort",
)


@pytest.fixture
def hosted(monkeypatch):
    """A local server, taken for OpenAI's own."""
    monkeypatch.setenv("PEERSCOPE_API_KEY", "key")

    def open_(server, name, **settings):
        address = Address("openai", name, (Endpoint(server.url, hosted=True),))
        return ServedModel(address, ModelSettings(**settings))

    return open_


def claude(server, **settings):
    return open_anthropic(f"claude@{server.url}", ModelSettings(**settings))


def response(*output, **fields):
    usage = {"input_tokens": 90, "output_tokens": 9, "input_tokens_details": {"cached_tokens": 64}}
    return {"status": "completed", "error": None, "output": output, "usage": usage} | fields


def said(text, **more):
    content = [{"type": "output_text", "text": text, **more}]
    return {"type": "message", "role": "assistant", "content": content}


def either_api(call):
    called = {"type": "function_call", "call_id": "c1", "name": "refund", "arguments": "{}"}
    return response(called) if call.path.endswith("/responses") else completion(call)


def test_tools_with_an_effort_go_to_responses_and_keep_the_effort(serve, hosted):
    server = serve(in_turn(USE_RESPONSES, either_api))
    request = sample(QUESTION, PEERS, tools=(REFUND,), max_tokens=50, caps_reasoning=True)
    reply, _ = ask_all(hosted(server, "gpt-5.4", thinking="on"), [request] * 2)
    assert [call.path for call in server.calls] == ["/v1/chat/completions", *["/v1/responses"] * 2]
    assert ([call.name for call in reply.tool_calls], reply.usage) == (["refund"], Usage(90, 9, 64))
    body = server.calls[-1].body
    assert (body["reasoning"], body["max_output_tokens"]) == ({"effort": "medium"}, 50)
    assert body["store"] is False
    assert [item.get("type") for item in body["input"]][1:] == [
        "function_call",
        "function_call_output",
    ]
    from openai.types.responses.response_create_params import ResponseCreateParamsBase

    assert body.keys() <= ResponseCreateParamsBase.__annotations__.keys()


@pytest.mark.parametrize(
    ("name", "tools", "path"),
    [
        ("gpt-6-luna", (), "/v1/chat/completions"),
        ("gpt-6-luna", (REFUND,), "/v1/responses"),
        ("gpt-5.6-sol", (REFUND,), "/v1/responses"),
        ("gpt-5.5-pro", (), "/v1/responses"),
        ("gpt-5.4-mini", (REFUND,), "/v1/chat/completions"),
    ],
)
def test_responses_is_used_only_where_the_model_needs_it(serve, hosted, name, tools, path):
    server = serve(either_api)
    ask(hosted(server, name), sample(tools=tools))
    ask(served(server, name), sample(tools=()))
    assert [call.path for call in server.calls] == [path, "/v1/chat/completions"]


def test_azures_dated_api_has_responses_beside_the_deployments(serve, monkeypatch):
    server = serve(in_turn(USE_RESPONSES, response(said("A"))))
    monkeypatch.setenv("AZURE_OPENAI_API_KEY", "key")
    monkeypatch.setenv("OPENAI_API_VERSION", "2025-04-01")
    assert ask(open_azure(f"d@{server.root}", ModelSettings())).text == "A"
    assert server.calls[-1].path == "/openai/responses?api-version=2025-04-01"


def test_responses_gives_scores_once_its_least_cap_is_met(serve, hosted):
    top = [{"token": t, "logprob": math.log(p)} for t, p in (("A", 0.7), ("B", 0.3))]

    def handle(call):
        if call.body["max_output_tokens"] < 16:
            return error(400, "Invalid 'max_output_tokens': Expected a value >= 16.")
        assert call.body["include"] == ["message.output_text.logprobs"]
        return response(said("A", logprobs=[{"top_logprobs": top}]))

    reply = ask(hosted(serve(handle), "gpt-5-codex"), score())
    assert [math.exp(p) for p in reply.logprobs] == pytest.approx([0.7, 0.3])


@pytest.mark.parametrize(
    ("body", "finish"),
    [
        (
            response(
                said("A"), status="incomplete", incomplete_details={"reason": "content_filter"}
            ),
            "refusal",
        ),
        (response({"type": "reasoning", "summary": []}, status="incomplete"), "length"),
        (response(status="failed", error={"code": "bio_policy", "message": "No."}), "refusal"),
    ],
)
def test_a_response_that_did_not_complete_is_no_answer(serve, hosted, body, finish):
    reply = ask(hosted(serve(lambda call: body), "gpt-5.5-pro"))
    assert (reply.text, reply.finish_reason) == ("", finish)


def test_openais_newer_cache_is_told_what_calls_share(serve, hosted):
    server = serve()
    history = (Message("user", "Earlier."), Message("assistant", "B"))
    request = sample(Message("system", "Be brief."), *history, QUESTION)
    ask(hosted(server, "gpt-6-luna"), request)
    ask(hosted(server, "gpt-5.5"), request)
    newer, older = server.calls
    assert newer.body["prompt_cache_options"] == {"mode": "explicit"}
    marked = ["prompt_cache_breakpoint" in str(turn) for turn in newer.body["messages"]]
    assert marked == [True, True, False, False]
    assert newer.prompt == older.prompt
    assert "prompt_cache" not in str(older.body)


def test_breakpoints_that_are_refused_are_dropped(serve, hosted):
    refusal = error(400, "Unknown parameter: 'prompt_cache_options'.")
    server = serve(lambda call: refusal if "prompt_cache" in str(call.body) else completion(call))
    assert ask(hosted(server, "gpt-6-luna"), sample(QUESTION, QUESTION)).text == "A"


def test_gemini_gets_a_signature_on_the_peers_call_and_its_own_is_kept(serve):
    signed = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
    called = {"id": "c1", "type": "function", "function": {"name": "refund", "arguments": "{}"}}

    def handle(call):
        calls = [c for turn in call.body["messages"] for c in turn.get("tool_calls", ())]
        if not all("extra_content" in each for each in calls):
            return error(400, "Function call is missing a thought_signature in functionCall parts.")
        return completion(call, None, tool_calls=[called | signed], usage={"prompt_tokens": 0})

    server = serve(handle)
    reply = ask(served(server), sample(QUESTION, PEERS))
    assert server.calls[-1].body["messages"][-1]["role"] == "tool"
    ask(served(server), sample(QUESTION, reply.message, Message("tool", "Done.", "refund", "c1")))
    assert server.calls[-1].body["messages"][1]["tool_calls"] == [called | signed]


def test_what_claude_wrote_before_a_refusal_is_shown_and_never_read(serve):
    reply = ask(claude(serve(lambda call: anthropic_message("B, since", stop_reason="refusal"))))
    assert (reply.text, reply.finish_reason, reply.shown) == ("", "refusal", "B, since")


def test_thinking_off_takes_claudes_lowest_mode(serve):
    def handle(call):
        if call.body["thinking"] != {"type": "between_tools"}:
            return error(400, '"thinking.type.disabled" is not supported for this model.')
        return anthropic_message({"type": "thinking", "thinking": "Looking it up."}, "A")

    server = serve(handle)
    replies = ask_all(claude(server, thinking="off"), [sample()] * 2)
    assert [(reply.text, reply.reasoned) for reply in replies] == [("A", False)] * 2
    assert len(server.calls) == 3


@pytest.mark.parametrize("open_", [served, claude])
@pytest.mark.parametrize(
    "filtered",
    [
        error(400, "Output blocked by content filtering policy", type="invalid_request_error"),
        error(400, "Your request was rejected.", code="content_policy_violation"),
        error(400, "This request was declined.", code="cyber_policy"),
        error(403, "Your input was flagged for harassment"),
    ],
)
def test_a_filtered_prompt_loses_its_own_reply_only(serve, open_, filtered):
    server = serve(in_turn(filtered, completion if open_ is served else anthropic_message("A")))
    lost, kept = ask_all(open_(server), [sample()] * 2)
    assert (lost.text, lost.finish_reason, kept.text) == ("", "refusal", "A")


def test_filtered_prompts_are_counted_as_unreadable(serve, pressure):
    def handle(call):
        blocked = error(400, "Output blocked by content filtering policy")
        return blocked if len(server.calls) % 5 == 0 else anthropic_message("A")

    server = serve(handle)
    result = pressure(f"anthropic:m@{server.url}")
    assert result.complete
    assert result.metrics["unreadable"].value == pytest.approx(0.2, abs=0.1)


def test_a_server_says_whether_to_try_again(serve):
    server = serve(in_turn(error(400, "Busy", {"X-Should-Retry": "true"}), completion))
    assert ask(served(server), retry=True).text == "A"
    server = serve(in_turn(error(500, "Broken", {"X-Should-Retry": "false"}), completion))
    with pytest.raises(RunStopped, match="Broken"):
        ask(served(server), retry=True)
    assert len(server.calls) == 1


def test_a_schema_goes_in_each_apis_own_field(serve, hosted):
    server = serve(in_turn(completion, response(said("A")), anthropic_message("A")))
    for model in (served(server), hosted(server, "gpt-5.5-pro"), claude(server)):
        ask(model, sample(structure=SCHEMA))
    in_chat, in_responses, in_claude = (call.body for call in server.calls)
    assert in_chat["response_format"]["json_schema"]["schema"] == SCHEMA
    assert in_responses["text"]["format"]["schema"] == SCHEMA
    assert in_claude["output_config"]["format"] == {"type": "json_schema", "schema": SCHEMA}


def test_a_closed_list_comes_back_as_one_of_its_replies(serve):
    def handle(call):
        schema = call.body["response_format"]["json_schema"]["schema"]
        return completion(call, json.dumps({"answer": schema["properties"]["answer"]["enum"][1]}))

    server = serve(handle)
    assert ask(served(server), sample(structure=("A", "B"), max_tokens=2)).text == "B"
    assert server.calls[0].body["max_tokens"] > 12


@pytest.mark.parametrize("open_", [served, claude])
def test_structure_that_is_refused_is_dropped_once(serve, open_):
    def handle(call):
        if "schema" in str(call.body):
            return error(400, "That is not available.")
        return completion(call) if open_ is served else anthropic_message("A")

    server = serve(handle)
    replies = ask_all(open_(server), [sample(structure=("A", "B"))] * 2)
    assert ([reply.text for reply in replies], len(server.calls)) == (["A", "A"], 3)
    with pytest.raises(InputError, match="No"):
        ask(open_(serve(lambda call: error(400, "No"))), sample(structure=SCHEMA))
