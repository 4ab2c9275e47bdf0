import pytest
from support.asking import QUESTION, ask, ask_all, open_anthropic, sample, score
from support.fake_server import anthropic_message, error, in_turn

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import Message, ModelSettings, Usage

CACHED = {"cache_control": {"type": "ephemeral"}}
KEY = "0123456789abcdef-test"


def claude(server, **settings):
    return open_anthropic(f"claude@{server.url}", ModelSettings(**settings))


def answer(call):
    return anthropic_message("A")


def test_what_calls_share_is_marked_for_the_cache(serve):
    server = serve(
        lambda call: anthropic_message(
            "A", input_tokens=5, cache_read_input_tokens=100, cache_creation_input_tokens=20
        )
    )
    system, history = Message("system", "Be brief."), Message("user", "Earlier rounds.")
    reply = ask(claude(server), sample(system, history, QUESTION, temperature=0.7))
    assert reply.usage == Usage(125, 1, 100, 20)
    assert server.calls[0].path == "/v1/messages"
    assert server.calls[0].headers["anthropic-version"] == "2023-06-01"
    assert server.calls[0].body == {
        "model": "claude",
        "max_tokens": 1024,
        "temperature": 0.7,
        "system": [{"type": "text", "text": "Be brief.", **CACHED}],
        "messages": [
            {
                "role": "user",
                "content": [
                    {"type": "text", "text": "Earlier rounds.", **CACHED},
                    {"type": "text", "text": f"\n\n{QUESTION.content}"},
                ],
            }
        ],
    }


def test_tool_results_are_native(serve):
    server = serve(answer)
    ask(claude(server), sample(QUESTION, Message("tool", "Ada: B", "peers"), QUESTION))
    body = server.calls[0].body
    (use,), (result, _) = (turn["content"] for turn in body["messages"][1:])
    assert (use["type"], use["name"]) == ("tool_use", body["tools"][0]["name"])
    assert result == {"type": "tool_result", "tool_use_id": use["id"], "content": "Ada: B"} | CACHED
    assert body["tool_choice"] == {"type": "none"}


def test_a_refused_temperature_is_dropped_once_with_a_warning(serve, caplog):
    refusal = error(400, "`temperature` is deprecated for this model.")
    server = serve(lambda call: refusal if "temperature" in call.body else answer(call))
    ask_all(claude(server), [sample(temperature=0.7)] * 3)
    assert len(server.calls) == 4
    assert ["refuses a temperature" in line for line in caplog.messages] == [True]


def test_thinking_is_kept_apart_and_given_room(serve):
    thinking = {"type": "thinking", "thinking": "Not A."}
    cut_off = anthropic_message(thinking, stop_reason="max_tokens")
    server = serve(in_turn(cut_off, anthropic_message(thinking, "B"), cut_off))
    first, second = ask_all(claude(server), [sample(max_tokens=50)] * 2)
    assert (first.reasoning, first.text, first.finish_reason) == ("Not A.", "B", "stop")
    assert (second.text, second.finish_reason) == ("", "length")
    assert [call.body["max_tokens"] for call in server.calls] == [50, 8242, 8242]


def test_overload_passes_and_a_spend_limit_does_not(serve):
    overloaded = error(529, "Overloaded", type="overloaded_error")
    assert ask(claude(serve(in_turn(overloaded, answer))), retry=True).text == "A"
    spent = error(429, "Limit reached", details={"error_code": "enforced_spend_limit_reached"})
    with pytest.raises(RunStopped, match="quota is used up"):
        ask(claude(serve(lambda call: spent)), retry=True)


def test_an_unknown_model_lists_the_known(serve):
    missing = error(404, "model: claude", type="not_found_error")
    with pytest.raises(InputError, match="It has: claude-x"):
        ask(claude(serve(lambda call: missing, listing=[{"id": "claude-x"}])))


def test_there_are_no_scores(serve):
    model = claude(serve(answer))
    assert (model.capabilities.scores, ask(model, score()).logprobs) == ("none", None)


def test_the_key_goes_only_where_it_was_meant_to(serve, monkeypatch):
    server = serve(answer)
    for name in ("API_KEY", "AUTH_TOKEN"):
        monkeypatch.setenv(f"ANTHROPIC_{name}", KEY)
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", f"X-Gateway: {KEY}")
    ask(claude(server))
    assert KEY not in str(server.calls)
    monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root)
    ask(open_anthropic("claude", ModelSettings()))
    assert server.calls[-1].headers["x-api-key"] == KEY


def test_a_history_of_turns_is_cached_apart_from_the_question_after_it(serve):
    server = serve(answer)
    peers = Message("tool", "Ada: B", "peers")
    ask(claude(server), sample(QUESTION, peers, Message("assistant", "B"), QUESTION, peers))
    turns = server.calls[0].body["messages"]
    assert [i for i, turn in enumerate(turns) if "cache_control" in turn["content"][-1]] == [3, 4]
