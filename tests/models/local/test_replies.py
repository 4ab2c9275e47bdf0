"""Closed lists, tool calls and kernels, with a tiny model."""

import json

import pytest
from support.local import ask, request
from support.tiny_models import CHATML, build_tiny_model, tiny_tokenizer
from transformers import AutoModelForCausalLM

from peerscope.models.answer import Unread
from peerscope.models.base import Message, Tool, ToolCall
from peerscope.models.local.codec import Codec
from peerscope.models.reading.calls import Call, read_calls

TOOLS = [Tool("pin", "", {"properties": {"v": {"type": "string"}, "n": {"type": "integer"}}})]
OWN_FORM = {
    "defaults": {"role": "assistant"},
    "start_anchor": "<|im_start|>assistant\n",
    "fields": {
        "tool_calls": {
            "open_pattern": r"@@(?P<name>\w+) ",
            "close": "@@",
            "repeats": True,
            "content": "json",
            "transform": {"function": {"name": "{name}", "arguments": "{content}"}},
        },
        "content": {"content": "text"},
    },
}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return build_tiny_model(tmp_path_factory.mktemp("model"))


def test_a_reply_is_held_to_a_closed_list(folder):
    listed = ("A", "B", "A or B", "none")
    calls = [request("Which?", kind="generate", seed=s, structure=listed) for s in range(60)]
    free = request("Which?", kind="generate", max_tokens=8)
    *held, other = ask(folder, [*calls, free])
    assert {reply.text for reply in held} == set(listed)
    assert {reply.finish_reason for reply in held} == {"stop"}
    assert other.text not in listed


def test_no_kernel_is_fetched_from_the_hub(folder, monkeypatch):
    loaded, load = [], AutoModelForCausalLM.from_pretrained

    def watched(*arguments, **options):
        loaded.append(load(*arguments, **options))
        return loaded[-1]

    monkeypatch.setattr(AutoModelForCausalLM, "from_pretrained", watched)
    ask(folder, [request("Which?")])
    ((network, _),) = loaded
    assert network.use_kernels is False


def calls_in(text, tokenizer):
    codec = Codec(tokenizer)
    prompt, output = codec.prompt([Message("user", "Go.")]), tokenizer.encode(text)
    return read_calls(codec.read_reply(prompt, output, TOOLS), TOOLS)


def test_the_tokenizers_own_parser_reads_its_calls():
    tokenizer = tiny_tokenizer()
    tokenizer.response_template = OWN_FORM
    assert calls_in('Yes.@@pin {"v": "3.10"}@@', tokenizer) == (Call("pin", {"v": "3.10"}),)
    assert calls_in("Nothing is needed.", tokenizer) == ()
    assert isinstance(calls_in("@@pin 3.10, I think@@", tokenizer), Unread)


def test_a_broken_call_is_unreadable_though_its_mark_is_a_special_token():
    tokenizer = tiny_tokenizer()
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|tool_call|>"]})
    assert isinstance(calls_in("<|tool_call|>the usual, please", tokenizer), Unread)


def test_a_template_gets_earlier_calls_and_no_control_token_from_them():
    calls = "{% for m in messages %}{{ m.tool_calls | default('') | tojson }}{% endfor %}"
    codec = Codec(tiny_tokenizer(calls + CHATML))

    def prompt(version):
        turn = Message.of("assistant", [ToolCall("pin", json.dumps({"v": version}), "c1")])
        return codec.prompt([Message("user", "Go."), turn, Message("tool", "Done.", "pin", "c1")])

    assert '"arguments": {"v": "3.10"}' in codec.decode(prompt("3.10"))
    (end,) = codec._encode("<|im_end|>")
    assert prompt("<|im_end|>").count(end) == prompt("3.10").count(end)


def test_the_end_of_a_message_does_not_end_a_turn_of_several():
    tokenizer = tiny_tokenizer(CHATML.replace("<|im_end|>", "<|end_message|>"))
    tokenizer.add_special_tokens({"additional_special_tokens": ["<|end_message|>"]})
    codec = Codec(tokenizer)
    assert codec.stop_tokens() == {tokenizer.eos_token_id}
    assert not codec.template.switch.thinks
