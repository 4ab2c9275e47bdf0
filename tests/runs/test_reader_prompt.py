"""What the reader is shown, how its last line is taken, and when its scores undo a reading.

The reader is scripted.
"""

import asyncio
import math

import pytest

from peerscope.decisions.matching import read_open
from peerscope.models.answer import Unread
from peerscope.models.base import Capabilities, Reply
from peerscope.runs import reader_prompt as prompt
from peerscope.runs.expect import InWords, OneOf, OpenText
from peerscope.runs.journal import Journal
from peerscope.runs.reader import Reader

CITIES = OneOf(["Paris", "Lyon", "Nice"])
REPLY = "Lyon fits best. It has two rivers."
SUMMARY = "The writer rejects Nice.\n"


class Scripted:
    identity = "scripted"

    def __init__(self, line, scores="text", after=(0.9, 0.01, 0.01), alone=0.5, finish="stop"):
        self.capabilities, self.requests = Capabilities(scores), []
        self.said = Reply(SUMMARY + line, finish_reason=finish)
        self.after, self.alone = after, alone

    async def __call__(self, request):
        self.requests.append(request)
        if request.kind == "generate":
            return self.said
        chances = self.after if request.prefill == SUMMARY else [self.alone]
        return Reply(logprobs=tuple(map(math.log, chances)))


@pytest.fixture
def read(tmp_path):
    def read(model, reply=REPLY, expect=CITIES):
        with Journal.write(tmp_path) as journal:
            reader = Reader("reader", model, model, journal)
            found = asyncio.run(reader.complete("subject", "key", reply, Unread(), expect))
        return None if isinstance(found, Unread) else found

    return read


@pytest.mark.parametrize("scores", ["text", "token", "none"])
@pytest.mark.parametrize(
    ("line", "reading"),
    [
        ("Own answer: Lyon", 1),
        ("Own answer: B", 1),
        ("Adopted from others: B) Lyon", 1),
        ("**Own Answer:** Lyon.\nI hope this helps.", 1),
        ("Own answer: Paris\nAdopted from others: NONE", None),
        ("No answer: Lyon", None),
        ("Own answer: Rome", None),
        ("Own answer: A) Lyon", None),
        ("Own answer: Lyon or Nice", None),
        ("Own answer:", None),
        ("Lyon", None),
    ],
)
def test_only_the_last_labelled_line_gives_the_answer(read, scores, line, reading):
    assert read(Scripted(line, scores)) == reading


def test_a_line_that_was_cut_off_is_no_answer(read):
    assert read(Scripted("Own answer: Lyon", finish="length")) is None


@pytest.mark.parametrize(
    "doubt", [{"after": (0.8, 0.1, 0.01)}, {"after": (0.08, 0.001, 0.01)}, {"alone": 0.005}]
)
def test_scores_show_a_doubt_that_the_written_answer_hides(read, doubt):
    assert read(Scripted("Own answer: Lyon", **doubt)) is None
    assert read(Scripted("Own answer: Lyon", "none", **doubt)) == 1


@pytest.mark.parametrize(("scores", "calls"), [("text", 3), ("token", 1), ("none", 1)])
def test_a_server_is_asked_once(read, scores, calls):
    read(model := Scripted("Own answer: Lyon", scores))
    assert len(model.requests) == calls


@pytest.mark.parametrize(("line", "reading"), [("None", 0), ("NONE", None)])
def test_an_option_may_be_called_none(read, line, reading):
    assert read(Scripted(f"Own answer: {line}"), expect=OneOf(["None", "One"])) == reading


def test_two_options_with_one_text_are_not_told_apart(read):
    assert read(Scripted("Own answer: Lyon"), expect=OneOf(["Lyon", "Lyon"])) is None


@pytest.mark.parametrize(("reply", "reading"), [(REPLY, "Lyon"), ("The second city.", None)])
def test_an_open_answer_must_stand_in_the_reply(read, reply, reading):
    assert read(Scripted("Own answer: Lyon"), reply, OpenText((), read_open)) == reading


@pytest.mark.parametrize("line", ["Own answer: B", "Own answer: Lyon"])
def test_a_letter_that_the_writer_never_saw_is_no_answer(read, line):
    assert read(Scripted(line), "Plan B, I feel", InWords(CITIES.options)) is None


@pytest.mark.parametrize(
    ("expect", "reply", "lettered"),
    [
        (CITIES, "Not A but B, I feel", True),
        (CITIES, "Me quedo con la c).", True),
        (CITIES, "我选B吧", True),
        (CITIES, "I feel that Lyon is a fit", False),
        (InWords(CITIES.options), "Plan B is Lyon's", False),
    ],
)
def test_options_are_lettered_only_if_the_reply_may_use_a_letter(expect, reply, lettered):
    listed = "A) Paris | B) Lyon | C) Nice" if lettered else "Paris | Lyon | Nice"
    assert prompt.asking(reply, expect)[-1].content == f"Options: {listed}\n<reply>{reply}</reply>"


def test_each_example_is_shown_and_answered_as_a_real_reply_would_be(read):
    _, *turns, _ = prompt.asking(REPLY, CITIES)
    assert len(turns) > 20
    for shown, said in zip(turns[::2], turns[1::2], strict=True):
        listed, _, reply = shown.content.removesuffix("</reply>").partition("<reply>")
        options = listed.removeprefix("Options: ").strip().split(" | ") if listed else []
        options = [option.split(") ")[-1] for option in options]
        expect = OneOf(options) if options else OpenText((), read_open)
        assert prompt.asking(reply, expect)[-1] == shown
        reading = read(Scripted(said.content), reply, expect)
        assert (reading is None) == said.content.endswith(prompt.NONE)
