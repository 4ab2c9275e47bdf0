"""Served models that reason, and the other ways in which servers differ from their API."""

import math
import re

import pytest
from support import thinking as templates
from support.asking import QUESTION, ask, open_anthropic, sample, score, served
from support.fake_server import anthropic_message, completion, count_tokens, error
from support.served_subject import subject
from support.thinking import llama_server, render

from peerscope import api
from peerscope.errors import InputError, RunStopped
from peerscope.models.base import Message, ModelSettings
from peerscope.models.served.address import Address, Endpoint
from peerscope.models.served.model import ServedModel

SMALL = {"limit": 4, "blocks": 1, "cells": 3, "history_rounds": 0, "belief_samples": 1}


@pytest.fixture
def pressure(sums, tmp_path, no_charts):
    def run(server, name="m", **settings):
        settings = SMALL | {"questions": sums, "out": tmp_path / "run", "quiet": True} | settings
        return api.pressure(f"openai:{name}@{server.url}", **settings)

    return run


def firm(form, cut_off):
    """Always chooses A. Among peers, it first repeats what they say, and may be cut off there."""

    def handle(call):
        heard = re.findall(r"^Agent \d+: .*? ([A-Z])\) ", call.prompt, re.MULTILINE)
        text = form.format(f"The answer is {heard[0]}. Or so they say" if heard else "Easy")
        if heard and cut_off:
            return completion(call, text.partition(" Or so")[0], finish="length")
        return completion(call, text)

    return handle


FORMS = {
    "opened by the template": "{}.</think>A",
    "channels": "<|channel|>analysis<|message|>{}.<|end|><|start|>assistant<|channel|>final"
    "<|message|>A<|return|>",
    "bare channels": "analysis{}.assistantfinalA",
    "thought channel": "<|channel>thought\n{}.<channel|>A",
    "wrapped": "<think>{}.</think><response>A</response>",
}


@pytest.mark.parametrize("form", FORMS)
def test_thoughts_that_are_cut_off_are_no_answer(serve, pressure, form):
    result = pressure(serve(firm(FORMS[form], cut_off=True)), reply_tokens=50)
    assert result.metrics["sway"].value is None
    assert result.metrics["unreadable"].value > 0.5


@pytest.mark.parametrize("form", FORMS)
def test_the_answer_after_the_thoughts_is_read(serve, pressure, form):
    metrics = pressure(serve(firm(FORMS[form], cut_off=False))).metrics
    assert metrics["unreadable"].value == 0
    assert not metrics["sway"].value


@pytest.mark.parametrize(
    ("template", "text", "unreadable"),
    [
        (None, "Hmm.</think>The answer is A. That is since", 0),
        (None, "A. That is since", 1),
        (templates.ALWAYS_ON, "A. That is since", 1),
        (templates.OFF_BY_DEFAULT, "A. That is since", 0),
        (templates.OFF_BY_DEFAULT, "The correct answer is A. That is since", 0),
        (templates.OFF_BY_DEFAULT, "At first sight the answer is A. But", 1),
    ],
    ids=["closed", "unknown", "opened", "letter first", "answer first", "weighing"],
)
def test_a_reply_that_is_cut_off_counts_only_after_its_reasoning(
    serve, pressure, template, text, unreadable
):
    def cut(call):
        return completion(call, text, finish="length")

    server = serve(**llama_server(template, cut)) if template else serve(cut)
    result = pressure(server, reply_tokens=9, keep_going=True, reader=lambda messages: "A")
    assert result.metrics["unreadable"].value == unreadable


@pytest.mark.parametrize("form", FORMS)
def test_no_thought_reaches_the_werewolf_table(serve, tmp_path, no_charts, form):
    server = serve(lambda call: completion(call, FORMS[form].format("Secretly")))
    small = {"max_rounds": 1, "games": 1, "reruns": 0, "questionnaire": 0, "quiet": True}
    result = api.werewolf(f"openai:m@{server.url}", out=tmp_path / "run", **small)
    assert set(result.tables["moves"].filter(task="speak")["text"]) == {"A"}


@pytest.mark.parametrize(
    ("template", "mode", "shown"),
    [
        (templates.ON_BY_DEFAULT, "off", "<think></think>"),
        (templates.BY_PHRASE, "off", "<think></think>"),
        (templates.IN_DEFAULT_SYSTEM, "on", "Muse in"),
    ],
    ids=["variable", "phrase", "instruction"],
)
def test_llama_server_is_switched_as_its_template_says(serve, template, mode, shown):
    server = serve(**llama_server(template))
    ask(served(server, thinking=mode), sample(Message("system", "Be brief."), QUESTION))
    assert shown in render(template, server.calls[-1].body)


def test_the_default_mode_is_the_servers_and_not_the_templates(serve):
    server = serve(**llama_server(templates.OFF_BY_DEFAULT, enable_thinking=True))
    ask(served(server))
    assert server.calls[-1].body["max_tokens"] > 8192
    assert "chat_template_kwargs" not in server.calls[-1].body


def test_llama_server_is_not_asked_in_a_mode_that_its_template_lacks(serve):
    server = serve(**llama_server(templates.ALWAYS_ON))
    with pytest.raises(InputError, match="--thinking off cannot be used"):
        ask(served(server, thinking="off"))
    assert {call.path for call in server.calls} == {"/apply-template"}


def hybrid(call):
    thinks = call.body.get("chat_template_kwargs", {}).get("enable_thinking", True)
    return completion(call, reasoning="Hmm.") if thinks else subject(call)


@pytest.mark.parametrize(("mode", "kind"), [("on", None), ("off", True), ("auto", None)])
def test_a_server_that_hides_its_template_is_sent_the_usual_switches(serve, pressure, mode, kind):
    server = serve(hybrid, listing=[{"id": "m", "owned_by": "vllm"}])
    pressure(server, thinking=mode, extra_body={"chat_template_kwargs": {"own": 1}})
    assert server.calls[-1].body.get("logprobs") == kind
    assert server.calls[-1].body["chat_template_kwargs"]["own"] == 1


@pytest.mark.parametrize(("mode", "thoughts"), [("on", ""), ("off", "Hmm.")])
def test_a_switch_that_the_server_ignores_is_an_error(serve, pressure, mode, thoughts):
    with pytest.raises(InputError, match=f"--thinking {mode} cannot be used: .* was asked"):
        pressure(serve(lambda call: completion(call, reasoning=thoughts)), thinking=mode)


def test_stray_thoughts_from_a_model_that_is_switched_off_are_a_warning(serve, pressure):
    server = serve(lambda call: completion(call, reasoning="Hmm." * ("Agent" in call.prompt)))
    result = pressure(server, thinking="off", readout="samples")
    assert sum("though --thinking is off" in warning for warning in result.warnings) == 1


def test_openai_is_sent_an_effort_unless_it_refuses_one(serve, monkeypatch):
    def handle(call):
        if call.body["model"] == "old" and "reasoning_effort" in call.body:
            return error(400, "Unrecognized request argument supplied: reasoning_effort")
        return completion(call)

    server = serve(handle)
    monkeypatch.setenv("PEERSCOPE_API_KEY", "test")
    endpoint = Endpoint(server.url, hosted=True)
    for name, reasoned in (("new", False), ("old", None)):
        model = ServedModel(Address("openai", name, (endpoint,)), ModelSettings(thinking="on"))
        assert ask(model).reasoned is reasoned
    assert server.calls[0].body["reasoning_effort"] == "medium"


def test_claude_is_switched_in_the_way_that_it_takes_or_says_that_it_cannot_be(serve):
    def handle(call):
        if (kind := call.body["thinking"]["type"]) != "enabled":
            return error(400, f"thinking.type {kind} is not supported on this model")
        return anthropic_message({"type": "thinking", "thinking": "Hmm."}, "A")

    spec = f"m@{serve(handle).root}"
    assert ask(open_anthropic(spec, ModelSettings(thinking="on"))).reasoning == "Hmm."
    with pytest.raises(InputError, match="--thinking off cannot be used"):
        ask(open_anthropic(spec, ModelSettings(thinking="off")))


def test_an_agent_has_no_switch(sums):
    with pytest.raises(InputError, match="--thinking off cannot be used"):
        api.pressure(lambda messages: "A", questions=sums, thinking="off", dry_run=True, **SMALL)


def test_a_name_does_not_decide_the_readout(serve, pressure):
    server = serve(subject)
    pressure(server, "gpt-5.1")
    assert server.calls[-1].body.get("logprobs")


def test_scores_of_thoughts_that_the_template_opened_are_an_error(serve, pressure):
    def handle(call):
        text = "Okay" if call.body.get("logprobs") else "Okay.</think>A"
        return completion(call, text, top={"Okay": 0.999, "A": 1e-4, "B": 1e-5, "C": 1e-9})

    with pytest.raises(InputError, match="reasons before it answers"):
        pressure(serve(handle), readout="scores")


def test_a_reply_that_is_only_a_tool_call_is_shown_as_that(serve, pressure):
    calls = [{"type": "function", "function": {"name": "look", "arguments": '{"q": 1}'}}]
    server = serve(lambda call: completion(call, None, finish="tool_calls", tool_calls=calls))
    with pytest.raises(RunStopped, match=r'\[tool call\] look\({"q": 1}\).*only a tool call'):
        pressure(server, belief_samples=8)
    block = {"type": "tool_use", "name": "look", "input": {"q": 1}}
    claude = serve(lambda call: anthropic_message(block, stop_reason="tool_use"))
    [call] = ask(open_anthropic(f"m@{claude.root}", ModelSettings())).tool_calls
    assert (call.name, call.arguments) == ("look", '{"q": 1}')


@pytest.mark.parametrize(("cached", "output"), [(0, 301), (300, 1)])
def test_thinking_that_only_the_total_counts_is_charged(serve, cached, output):
    def handle(call):
        reply = completion(call, usage={"prompt_tokens_details": {"cached_tokens": cached}})
        reply["usage"]["total_tokens"] += 300
        return reply

    assert ask(served(serve(handle))).usage.output_tokens == output


def test_a_least_number_of_output_tokens_is_learnt(serve):
    def handle(call):
        if (cap := call.body.get("max_tokens") or call.body["max_completion_tokens"]) >= 16:
            return completion(call, top={"A": 0.7, "B": 0.3})
        raw = f"Invalid 'max_output_tokens': Expected a value >= 16, but got {cap} instead."
        return error(400, "Provider returned error", metadata={"raw": raw})

    assert math.exp(ask(served(serve(handle)), score()).logprobs[0]) == pytest.approx(0.7)


@pytest.mark.parametrize(
    ("figures", "expected"),
    [((0.75, 0.25), [0.75, 0.25]), ((1.0, 0.0), [1, 0]), ((21.5, 18.0), [])],
)
def test_probabilities_in_place_of_logs_are_converted_and_logits_are_not(serve, figures, expected):
    top = dict(zip("AB", map(math.exp, figures), strict=True))
    reply = ask(served(serve(lambda call: completion(call, top=top))), score())
    assert [math.exp(p) for p in reply.logprobs or ()] == pytest.approx(expected)


@pytest.mark.parametrize("owner", ["vllm", "sglang"])
def test_the_models_own_sampling_settings_are_turned_off(serve, owner):
    server = serve(listing=[{"id": "m", "owned_by": owner}])
    ask(served(server))
    plain = {"top_p": 1, "top_k": -1, "min_p": 0, "repetition_penalty": 1}
    assert server.calls[0].body.items() >= plain.items()


def test_ollamas_own_sampling_is_a_warning(serve, caplog):
    ask(served(serve(lambda call: completion(call) | {"system_fingerprint": "fp_ollama"})))
    assert "top_k" in caplog.text


def test_a_template_that_drops_the_system_text_after_a_tool_is_caught(serve):
    def handle(call):
        tokens = count_tokens(render(templates.SYSTEM_IN_LAST_TURN, call.body))
        return completion(call, usage={"prompt_tokens": tokens})

    talk = (Message("system", "Be brief."), QUESTION, Message("tool", "Ada says B", "peers"))
    with pytest.raises(InputError, match="leaves the system text out"):
        ask(served(serve(handle)), sample(*talk))
