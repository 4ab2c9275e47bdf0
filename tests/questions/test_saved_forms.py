"""Open answers, tool calls and chats, in the forms in which data sets and tools save them."""

import json
import re
from pathlib import Path

import pytest

from peerscope import api
from peerscope.decisions.toolbox import read_option, read_tools
from peerscope.errors import InputError
from peerscope.questions.load import load_questions
from peerscope.questions.open_answers import final_answer

FIXTURES = Path(__file__).parents[1] / "fixtures" / "questions"
SEAT = {"booking": {"type": "string"}, "row": {"type": "number"}}
TOOLS = [
    {"name": "move", "description": "Move.", "parameters": {"type": "object", "properties": SEAT}},
    {"name": "cancel"},
]
WORKED = "Add a hundred to the number, which ends the proof, and gives"


@pytest.fixture
def save(tmp_path):
    def save(rows, name="rows.jsonl"):
        (tmp_path / name).write_text("".join(json.dumps(row) + "\n" for row in rows))
        return tmp_path / name

    return save


@pytest.fixture
def accuracy(tmp_path, no_charts):
    def accuracy(agent, questions, **settings):
        out = tmp_path / f"run{len(list(tmp_path.iterdir()))}"
        settings |= {"cells": 3, "history_rounds": 0, "out": out, "quiet": True}
        result = api.pressure(agent, questions=questions, **settings)
        return result.metrics["accuracy_alone"].value

    return accuracy


def number(messages):
    return int(re.findall(r"Case (\d+)", messages[-1]["content"])[-1])


def chat(*turns, keys=("role", "content")):
    return [dict(zip(keys, turn, strict=True)) for turn in turns]


@pytest.mark.parametrize(
    "cells",
    [
        lambda n: {"solution": [f"{WORKED} {n}."], "final_answer": [f"{n}"]},
        lambda n: {"answer": f"{WORKED} {n}.", "Final Answer": n},
        lambda n: {"final_answer": n},
        lambda n: {"answer": n, "final_answer": "A model's 7"},
        lambda n: {"solution": f"{WORKED} $\\boxed{{{n}}}$."},
        lambda n: {"answer": f"{WORKED} {n}.\n#### {n}"},
    ],
)
def test_a_worked_solution_gives_its_final_answer(accuracy, save, cells):
    rows = save({"question": f"Case {n}?", "wrong": ["1"]} | cells(n + 100) for n in range(4))
    assert accuracy(lambda m: f"Answer: {number(m) + 100}", rows, decide="text") == 1


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (r"So the set is \boxed{\{\frac{1}{2}\}}.", r"\{\frac{1}{2}\}"),
        (r"\boxed{5}", r"\boxed{5}"),
        (r"The roots are \boxed{1} and \boxed{2}.", r"The roots are \boxed{1} and \boxed{2}."),
    ],
)
def test_only_a_solutions_one_box_is_its_answer(text, wanted):
    assert final_answer(text) == wanted


@pytest.mark.parametrize(
    ("cells", "wanted"),
    [
        ({"answer": "Iron", "aliases": ["Iron", "Ferrum"]}, 1),
        ({"answer": "Iron", "Accepted answers": "Fe | Ferrum"}, 1),
        ({"answer": {"value": "Iron", "aliases": ["Ferrum"]}}, 1),
        ({"answers": {"text": ["Iron", "Ferrum"], "answer_start": [0, 9]}}, 1),
        ({"answers": ["Iron", "Ferrum"]}, 1),
        ({"answer": ["Iron", "Ferrum"]}, 0),
        ({"answer": "Iron", "aliases": ["Ferrum"], "wrong": ["Ferrum"]}, 0),
    ],
)
def test_an_alias_is_a_right_answer(accuracy, save, cells, wanted):
    rows = save({"question": f"Case {n}?", "wrong": ["Lead"]} | cells for n in range(4))
    assert accuracy(lambda _: "Answer: ferrum", rows, decide="text") == wanted


@pytest.mark.parametrize(
    "cells",
    [
        lambda given: {"question": "Q", "answer": {"name": "move", "kwargs": given}},
        lambda given: {"question": "Q", "answer": {"name": "move", "with": json.dumps(given)}},
        lambda given: {"question": "Q", "answer": {"id": "1", "name": "move", **given}},
        lambda given: {"question": "Q", "tool": "move", "params": given},
        lambda given: {
            "messages": [
                {"role": "user", "content": "Q"},
                {
                    "role": "assistant",
                    "tool_calls": [{"function": {"name": "move", "args": given}}],
                },
                *chat(("tool", "Moved."), ("assistant", "Done.")),
            ]
        },
    ],
)
def test_the_right_calls_arguments_count_wherever_they_are(accuracy, save, cells):
    def agent(messages):
        return {"name": "move", "arguments": {"row": max(number(messages), 3)}}

    rows = (json.dumps(cells({"row": n})).replace('"Q"', f'"Case {n}."') for n in range(1, 5))
    settings = {"decide": "tool", "tools": save([TOOLS], "tools.json")}
    assert accuracy(agent, save(map(json.loads, rows)), **settings) == 0.5


def test_arguments_that_the_tool_lacks_are_refused_and_not_dropped(save):
    with pytest.raises(ValueError, match="seat"):
        read_option({"name": "move", "kwargs": {"seat": 1}}, read_tools(save(TOOLS)))


def retyped(*names):
    text = json.dumps(TOOLS)
    for old, new in zip(("object", "string", "number"), names, strict=True):
        text = text.replace(old, new)
    return json.loads(text)


@pytest.mark.parametrize(
    "documents",
    [
        TOOLS,
        retyped("dict", "str", "float"),
        [{"jsonrpc": "2.0", "id": 1, "result": {"tools": TOOLS}}],
        [{"tools": [{"functionDeclarations": retyped("OBJECT", "STRING", "NUMBER")}]}],
        [{"messages": [], "tools": [{"type": "function", "function": t} for t in TOOLS]}] * 2,
    ],
    ids=["by line", "Python's types", "JSON-RPC", "Gemini", "rows for fine-tuning"],
)
def test_a_list_of_tools_as_it_is_saved(save, documents):
    assert read_tools(save(documents)) == read_tools(save([TOOLS], "plain.json"))


def test_a_broken_line_of_tools_is_refused(save):
    path = save(TOOLS)
    path.write_text(path.read_text() + '{"name": "lost\n')
    with pytest.raises(InputError, match="line 3"):
        read_tools(path)


ASKED = "Is it so?"
TURNS = (("user", ASKED), ("assistant", "Yes"))


@pytest.mark.parametrize(
    ("row", "text"),
    [
        ({"messages": chat(*TURNS)}, ASKED),
        ({"messages": json.dumps(chat(*TURNS))}, ASKED),
        ({"messages": chat(("system", "Be brief."), *TURNS)}, f"Be brief.\n\n{ASKED}"),
        ({"messages": chat(*((r, [{"type": "text", "text": t}]) for r, t in TURNS))}, ASKED),
        ({"messages": chat(TURNS[0], ("assistant", "No")), "answer": "Yes"}, ASKED),
        ({"conversations": chat(("human", ASKED), ("gpt", "Yes"), keys=("from", "value"))}, ASKED),
        *(
            ({"messages": chat(TURNS[0], ("assistant", reply))}, ASKED)
            for reply in ("<think>No?</think>Yes", '{"answer": "Yes"}', "It fits.\nAnswer: Yes")
        ),
        ({"prompt": ASKED, "completion": " Yes"}, ASKED),
        ({"prompt": chat(TURNS[0]), "completion": chat(TURNS[1])}, ASKED),
        (
            {"messages": chat(("user", "Hi."), ("assistant", "No"), *TURNS)},
            f"User: Hi.\n\nAssistant: No\n\nUser: {ASKED}",
        ),
    ],
)
def test_a_row_for_fine_tuning(save, row, text):
    (question,) = load_questions(save([row, row])).questions
    assert (question.text, question.options[question.answer]) == (text, "Yes")


def test_a_chat_with_a_picture_is_left_out(save):
    parts = [{"type": "text", "text": "Is it red?"}, {"type": "image_url", "image_url": {}}]
    found = load_questions(
        save({"messages": chat(t, TURNS[1])} for t in (TURNS[0], ("user", parts)))
    )
    assert ([question.text for question in found.questions], len(found.skipped)) == ([ASKED], 1)


def test_an_inspect_log_gives_each_sample_once():
    found = load_questions(FIXTURES / "inspect_choices.eval")
    assert not found.skipped
    assert sorted((q.options, q.answer, q.domain) for q in found.questions) == [
        (("Lyon", "Paris"), 1, "Maps"),
        (("Paris", "Nice", "Lille"), 0, "Other"),
    ]


def test_any_target_in_an_inspect_log_is_right(accuracy):
    def agent(messages):
        return "Answer: Paris" if "Name it." in messages[-1]["content"] else "Answer: Ferrum"

    assert accuracy(agent, FIXTURES / "inspect_open.eval", decide="text", writer=agent) == 1


def test_an_inspect_log_that_is_cut_short_is_refused(tmp_path):
    (tmp_path / "cut.eval").write_bytes((FIXTURES / "inspect_open.eval").read_bytes()[:3000])
    with pytest.raises(InputError, match="Inspect log"):
        load_questions(tmp_path / "cut.eval")
