"""The user's tools and rows, and the calls in a reply."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.deciders import TOOLS

from peerscope import api
from peerscope.decisions.kinds import open_decision
from peerscope.decisions.settings import DecisionSettings
from peerscope.decisions.toolbox import as_option, from_option, read_tools
from peerscope.errors import InputError
from peerscope.models.answer import Unread
from peerscope.models.base import Reply, Tool, ToolCall
from peerscope.models.reading import take_apart
from peerscope.models.reading.calls import Call, read_calls
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.question import Question

NAMES = ["refund", "replace"]
SCHEMA = {"properties": {"case": {"type": "integer"}}}
OFFERED = [Tool(name, "", SCHEMA) for name in NAMES]
JSON = '{"name": "refund", "arguments": {"case": 7}}'
SEVEN = 'refund {"case": 7}'
FLAT = [tool["function"] for tool in TOOLS]


@pytest.fixture
def tools(tmp_path):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    return tmp_path / "tools.json"


@pytest.fixture
def decision(tools):
    return open_decision(DecisionSettings(decide="tool", tools=tools))


@pytest.fixture
def load(tmp_path, decision):
    def load(content):
        (tmp_path / "file").write_text(content if isinstance(content, str) else json.dumps(content))
        return decision.load(str(tmp_path / "file"), QuestionMapping())

    return load


@pytest.mark.parametrize(
    "text",
    [
        JSON,
        f"<tool_call>\n{JSON}\n</tool_call>",
        f"<|tool_call|>[{JSON}]",
        f"[{JSON}]",
        f"It is within the policy.\n```json\n{JSON}\n```",
        f"<|python_tag|>{JSON.replace('arguments', 'parameters')}",
        f"<tool_call>{JSON.replace('arguments', 'parameters')}</tool_call>",
        '[TOOL_CALLS]refund[ARGS]{"case": 7}',
        '<function=refund>{"case": 7}</function>',
        "<tool_call><function=refund>\n<parameter=case>\n7\n</parameter>\n</function></tool_call>",
        "[refund(case=7)]",
        SEVEN,
    ],
)
def test_a_call_that_a_model_wrote_out(text):
    assert read_calls(take_apart(Reply(text)), OFFERED) == (Call("refund", {"case": 7}),)


@pytest.mark.parametrize("text", ["", "Nothing is needed.", "I would not refund this."])
def test_no_call_is_an_answer(text):
    assert read_calls(Reply(text), OFFERED) == ()


@pytest.mark.parametrize(
    "reply",
    [
        Reply(f"<tool_call>{JSON[:-3]}"),
        Reply("<tool_call>refund<arg_key>case</arg_key>"),
        Reply(f"The others want {SEVEN}, but I do not."),
        Reply(f"They ask for {JSON} here."),
        Reply("<function=refund>" + "<parameter=case>7</parameter>" * 60),
        Reply("refund(case={(1, 2): 3})"),
        Reply("Let me think", finish_reason="length"),
        Reply(reasoning="Refund, perhaps."),
        Reply(tool_calls=(ToolCall("refund", '{"case": '),)),
        Reply(tool_calls=(ToolCall("wire_money", "{}"),)),
    ],
)
def test_what_may_be_a_call_is_never_taken_for_none(reply):
    assert isinstance(read_calls(take_apart(reply), OFFERED), Unread)


@pytest.mark.parametrize(
    ("called", "found"),
    [
        ('refund {"case": "7.0", "note": "Sorry."}', 0),
        ('refund {"case": 8, "note": "Sorry."}', 'refund {"case": 8}'),
        ('replace {"case": 1}', 1),
        ('replace {"case": 2}', 2),
        ('escalate {"note": "Help."}', "escalate"),
        ("no call", "no call"),
    ],
)
def test_the_name_and_the_listed_arguments_must_match(decision, called, found):
    question = Question("What now?", (SEVEN, "replace", 'replace {"case": 2}'), 0)
    assert asyncio.run(decision.match(question, called)) == found


@pytest.mark.parametrize("pair", [("3.1", "3.10"), ("0773", "773"), ("Main", "main")])
def test_options_that_differ_only_in_spelling_are_told_apart(decision, pair):
    options = tuple(f'refund {{"note": "{note}"}}' for note in pair)
    question = Question("What now?", options, 0)
    assert [asyncio.run(decision.match(question, option)) for option in options] == [0, 1]


@pytest.mark.parametrize(
    "content",
    [
        [{"question": "Now?", "answer": json.loads(JSON)}],
        [{"question": "Now?", "answer": JSON, "options": ["refund", "replace", "escalate"]}],
        [{"question": "Now?", "answer": "refund", "options": [JSON, "replace", "escalate"]}],
        "question,answer,wrong\nNow?,refund(case=7),Replace | escalate",
        'Question,Tool,Arguments\nNow?,refund,"{""case"": 7}"',
    ],
)
def test_rows(load, content):
    (question,) = load(content).questions
    assert (question.options, question.answer) == ((SEVEN, "replace", "escalate"), 0)


@pytest.mark.parametrize(
    ("wrong", "shown"),
    [("replace", "refund"), ('replace {"case": 7}', SEVEN), ('refund {"case": 8}', SEVEN)],
)
def test_its_arguments_do_not_give_the_right_call_away(decision, wrong, shown):
    assert decision.show(Question("What now?", (SEVEN, wrong), 0), 0) == shown


_BITS = [*NAMES, *'{}[]():,="\n 7', '"name"', '"arguments"', '"case"', "null", "<tool_call>", JSON]


@given(st.lists(st.sampled_from(_BITS), max_size=12).map("".join))
def test_any_reply_gives_calls_that_make_options_or_is_unreadable(text):
    calls = read_calls(take_apart(Reply(text)), OFFERED)
    for call in () if isinstance(calls, Unread) else calls:
        assert call.name in NAMES
        assert from_option(as_option(call)) == call


def test_no_call_may_be_the_right_answer(load):
    (question,) = load("question,answer\nHello?,none").questions
    assert question.options[question.answer] == "no call"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"answer": "refnd"}, "'refnd' is not in --tools .did you mean refund"),
        ({"answer": 'refund {"amount": 3}'}, "refund has no argument 'amount'"),
        ({"answer": '{"tool": "refund"}'}, "neither a tool's name nor"),
        ({"answer": "refund", "options": ["replace", "escalate"]}, "not one of its options"),
        ({"answer": "refund", "wrong": ["refund"]}, "also a wrong one"),
        ({"answer": "", "id": 1}, "no answer"),
    ],
)
def test_a_bad_row_gets_its_cause(load, row, cause):
    with pytest.raises(InputError, match=cause):
        load([{"question": "What now?", **row}])


def test_tools_in_the_flat_forms_read_alike(tools):
    usual = read_tools(tools)
    mcp = [{"inputSchema" if k == "parameters" else k: v for k, v in t.items()} for t in FLAT]
    for other in (FLAT, {"tools": mcp}):
        tools.write_text(json.dumps(other), encoding="utf-16")
        assert read_tools(tools) == usual


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"name": "a"} {"name": "b"}]', "line 1.*not valid JSON"),
        ("[]", "lists no tools"),
        ('["refund"]', "tool 1 has no name"),
        ('[{"name": "a"}, {"name": "a", "description": "b"}]', "tool 2: the name 'a' is taken"),
        ('[{"name": "issue refund"}]', "servers refuse the name"),
        ('[{"name": "a", "parameters": {"case": "integer"}}]', "not a JSON Schema of an object"),
    ],
)
def test_bad_tools(tools, text, message):
    tools.write_text(text)
    with pytest.raises(InputError, match=message):
        read_tools(tools)


def test_what_an_agent_may_return(tools, tmp_path, no_charts):
    rows = [{"question": "Now?", "answer": "refund", "wrong": ["replace"]}]
    (tmp_path / "one.json").write_text(json.dumps(rows))

    def belief(returned):
        small = {"history_rounds": 0, "belief_samples": 1, "quiet": True, "out": tmp_path / "run"}
        result = api.pressure(
            lambda messages: returned,
            questions=tmp_path / "one.json",
            decide="tool",
            tools=tools,
            **small,
        )
        return result.tables["questions"]["belief"].item()

    refund, replace, escalate = ({"name": tool["name"], "arguments": {}} for tool in FLAT)
    assert belief({"function": {"name": "refund", "arguments": '{"case": 7}'}}) == "refund"
    assert belief([escalate, replace]) == "replace"
    assert belief([refund, replace]) is None
    assert belief(None) == "no call"
    with pytest.raises(InputError, match="A tool call is"):
        belief({"tool": "refund"})
