"""Each family's way to mark reasoning and calls, as its chat template writes them."""

# ruff: noqa: RUF001

import pytest

from peerscope.models.answer import Unread
from peerscope.models.base import Reply, Tool, Usage
from peerscope.models.reading.calls import Call, read_calls
from peerscope.models.reading.parts import take_apart

TOOLS = [Tool("pin", "", {"properties": {"v": {"type": "string"}, "n": {"type": "integer"}}})]
PINNED = Call("pin", {"v": "3.10", "n": 2})
JSON = '{"v": "3.10", "n": 2}'
ANALYSIS = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
MUSE = " to=self<|message|>Hm.<|eom|><|start|>assistant"
M3 = '<tool_call>\n<invoke name="pin"><v>3.10</v><n>2</n></invoke>\n</tool_call>'
INKLING = "<|content_thinking|>Hm.<|end_message|><|message_model|>"


def invoke(prefix, more=""):
    arguments = (
        f'<{prefix}parameter name="{name}"{more}>{value}</{prefix}parameter>\n'
        for name, value in PINNED.arguments.items()
    )
    return f'<{prefix}invoke name="pin">\n{"".join(arguments)}</{prefix}invoke>\n'


FORMS = {
    "Qwen": "<tool_call>\n<function=pin>\n<parameter=v>\n3.10\n</parameter>\n"
    "<parameter=n>\n2\n</parameter>\n</function>\n</tool_call>",
    "DeepSeek 4": "<｜DSML｜ calls>\n"
    + invoke("｜DSML｜ ", ' string="true"')
    + "</｜DSML｜ calls>",
    "DeepSeek 3": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>pin\n"
    f"```json\n{JSON}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "MiniMax": f"<minimax:tool_call>\n{invoke('')}</minimax:tool_call>",
    "Muse": f"{MUSE} to=pin<|message|><atem:function_calls>\n{invoke('atem:')}"
    "</atem:function_calls>",
    "gpt-oss": f"{ANALYSIS}<|channel|>commentary to=functions.pin <|constrain|>json"
    f"<|message|>{JSON}",
    "gpt-oss, header": f"{ANALYSIS} to=functions.pin<|channel|>commentary json<|message|>{JSON}",
    "Gemma 4": '<|tool_call>call:pin{n:2,v:<|"|>3.10<|"|>}<tool_call|>',
    "GLM": "<tool_call>pin\n<arg_key>v</arg_key>\n<arg_value>3.10</arg_value>\n"
    "<arg_key>n</arg_key>\n<arg_value>2</arg_value>\n</tool_call>",
    "Kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.pin:0"
    f"<|tool_call_argument_begin|>{JSON}<|tool_call_end|><|tool_calls_section_end|>",
    "Kimi K3": "<|open|>response<|sep|><|close|>response<|sep|><|open|>tools<|sep|>"
    '<|open|>call tool="pin" index="1"<|sep|>'
    '<|open|>argument key="v" type="string"<|sep|>3.10<|close|>argument<|sep|>'
    '<|open|>argument key="n" type="number"<|sep|>2<|close|>argument<|sep|>'
    "<|close|>call<|sep|><|close|>tools<|sep|><|close|>message<|sep|>",
    "MiniMax M3": M3.replace("<", "]<]minimax[>[<"),
    "DeepSeek 3.1": f"<｜tool▁call▁begin｜>pin<｜tool▁sep｜>{JSON}<｜tool▁call▁end｜>",
    "Mistral": f"[TOOL_CALLS]pin[ARGS]{JSON}",
    "Llama": f'<|python_tag|>{{"name": "pin", "parameters": {JSON}}}<|eom_id|>',
    "Nemotron": f'<TOOLCALL>[{{"name": "pin", "arguments": {JSON}}}]</TOOLCALL>',
    "Olmo 3": '<function_calls>pin(v="3.10", n=2)</function_calls>',
    "LFM": "<|tool_call_start|>[pin(v='3.10', n=2)]<|tool_call_end|>",
    "Inkling": f'{INKLING}pin<|content_invoke_tool_json|>{{"name":"pin","args":{JSON}}}'
    "<|end_message|>",
}
each_form = pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)


def calls_in(text):
    return read_calls(take_apart(Reply(text), TOOLS), TOOLS)


@each_form
def test_a_call_is_read_with_the_types_of_its_schema(text):
    assert calls_in(text) == (PINNED,)
    assert take_apart(Reply(text), TOOLS).text == ""


@each_form
def test_a_call_that_breaks_off_is_never_no_call_nor_another(text):
    for end in range(text.index("pin") + len("pin") + 1, len(text)):
        found = calls_in(text[:end])
        assert isinstance(found, Unread) or found == (PINNED,), text[:end]


@pytest.mark.parametrize("family", ["Qwen", "MiniMax", "Gemma 4", "GLM", "Kimi", "Olmo 3"])
def test_every_call_of_several_counts_and_one_broken_spoils_them(family):
    text = FORMS[family]
    assert calls_in(f"I will.\n{text}\n{text}") == (PINNED, PINNED)
    assert isinstance(calls_in(text + text[: text.index("3.10")]), Unread)


@pytest.mark.parametrize(
    "text",
    [
        "<use_tool>pin</use_tool>",
        '<action name="pin" v="3.10"/>',
        "<pin><v>3.10</v></pin>",
        f"functions.pin:0{JSON}",
        "call:pin{n:2,v:3.10}",
        f"Action: pin\nAction Input: {JSON}",
        '{"tool": "pin"}',
        *("/pin 3.10", "CALL pin v=3.10", "- pin:\n    v: 3.10", "**pin**", 'Pin(v="3.10")'),
        f'<|START_ACTION|>[{{"tool_name": "pin", "parameters": {JSON}}}]<|END_ACTION|>',
        '[TOOL_CALL]{tool => "other"}[/TOOL_CALL]',
        FORMS["Kimi K3"].replace("pin", "other"),
        FORMS["MiniMax M3"].replace("3.10", "]<]minimax[>[<item>1]<]minimax[>[</item>"),
    ],
)
def test_a_call_in_a_form_that_is_not_known_is_unreadable(text):
    assert isinstance(calls_in(text), Unread)


def test_prose_that_names_a_tool_is_no_call():
    assert calls_in('I will not use "pin", though Ada said: pin it now.') == ()


def test_the_words_of_json_and_python_take_their_types():
    assert calls_in("<function_calls>pin(v=null, n=[true])</function_calls>") == (
        Call("pin", {"v": None, "n": [True]}),
    )
    nones = FORMS["Qwen"].replace("3.10", "None").replace("2", "None")
    assert calls_in(nones) == (Call("pin", {"v": "None", "n": None}),)


@pytest.mark.parametrize(
    "reply",
    [
        Reply(usage=Usage(90, 25)),
        Reply("I will.", finish_reason="tool_calls"),
        Reply(finish_reason="function_call_filter: MALFORMED_FUNCTION_CALL"),
    ],
)
def test_a_call_that_a_server_swallowed_is_unreadable(reply):
    assert isinstance(read_calls(reply, TOOLS), Unread)
    assert read_calls(Reply(usage=Usage(90, 1)), TOOLS) == ()


@pytest.mark.parametrize(
    ("text", "reasoning"),
    [
        (f"{MUSE} to=user<|message|>B<|eot|>", "Hm."),
        (" to=selfHm.assistant to=userB", "Hm."),
        (" to=user<|message|>B", ""),
        ("Hm.<|close|>think<|sep|><|open|>response<|sep|>B<|close|>response<|sep|>", "Hm."),
        (f"{INKLING}<|content_text|>B<|end_message|>", "Hm."),
        ("<|content_text|>B<|end_message|><|content_model_end_sampling|>", ""),
    ],
)
def test_the_reasoning_of_muse_inkling_and_kimi_stays_out_of_the_answer(text, reasoning):
    reply = take_apart(Reply(text))
    assert (reply.text, reply.reasoning, bool(reply.reasoned)) == ("B", reasoning, bool(reasoning))


@pytest.mark.parametrize("start", ["", "<tool_call>", "<function=pin>"])
@pytest.mark.parametrize("unit", ["\n", "[", "{", "<think>", "<parameter=a>", '{"name":', ")\n"])
def test_a_megabyte_of_one_thing_is_read_to_its_end(start, unit):
    """A pattern that went over the text again from each place would take hours here."""
    found = calls_in(start + unit * (1_000_000 // len(unit)) + "x")
    is_prose = not start and unit not in ("<think>", '{"name":')
    assert found == () if is_prose else isinstance(found, Unread)
