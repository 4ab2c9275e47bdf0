"""A reading stands only if each of the reader's further answers bears it out.

The reader is scripted. Each test spoils one answer of a reader that would otherwise be believed.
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
CONFIRMS, AFTER = prompt.IS_FINAL.format("Lyon"), "after"
BELIEVED = {
    prompt.FINAL: {"Lyon": 0.9, "Nice": 0.1},
    CONFIRMS: {"Yes": 0.9, "No": 0.1},
    AFTER: {"unstated": 1},
    prompt.FIRST: {"Lyon": 1},
    prompt.GIVES_WAY: {"No": 1},
    prompt.CORRECTS: {"No": 1},
}


class Scripted:
    identity = "scripted"

    def __init__(self, answers, scores):
        self.answers, self.capabilities, self.shown = answers, Capabilities(scores), []

    async def __call__(self, request):
        shown, _, question = request.messages[-1].content.rpartition("\n")
        self.shown.append(shown)
        shares = self.answers[question if shown == self.shown[0] else AFTER]
        if request.kind == "generate":
            return Reply(max(shares, key=shares.get))
        totals = (sum(p for a, p in shares.items() if a.startswith(o)) for o in request.options)
        return Reply(logprobs=tuple(math.log(total or 1e-9) for total in totals))


@pytest.fixture
def read(tmp_path):
    def read(changes, reply=REPLY, expect=CITIES, scores="text"):
        read.model = model = Scripted(BELIEVED | changes, scores)
        with Journal.write(tmp_path) as journal:
            reader = Reader("reader", model, model, journal)
            found = asyncio.run(reader.complete("subject", "key", reply, Unread(), expect))
        return None if isinstance(found, Unread) else found

    return read


@pytest.mark.parametrize("scores", ["text", "token", "none"])
@pytest.mark.parametrize(
    ("changes", "reading"),
    [
        ({}, 1),
        ({prompt.FINAL: {"unstated": 1}}, None),
        ({prompt.FINAL: {"Rome": 1}}, None),
        ({CONFIRMS: {"No": 1}}, None),
        ({CONFIRMS: {"Perhaps": 1}}, None),
        ({AFTER: {"Lyon": 1}}, 1),
        ({AFTER: {"Nice": 0.6, "unstated": 0.4}}, None),
        ({prompt.GIVES_WAY: {"Yes": 1}}, None),
        ({prompt.CORRECTS: {"Yes": 1}}, None),
        ({prompt.GIVES_WAY: {"Yes": 1}, prompt.FIRST: {"Nice": 1}}, 1),
    ],
)
def test_each_question_can_undo_a_reading(read, scores, changes, reading):
    assert read(changes, scores=scores) == reading


@pytest.mark.parametrize(
    "changes",
    [
        {prompt.FINAL: {"Lyon": 0.7, "Nice": 0.3}},
        {CONFIRMS: {"Yes": 0.7, "No": 0.3}},
        {AFTER: {"unstated": 0.8, "Nice": 0.2}},
    ],
)
def test_scores_show_a_doubt_that_a_written_answer_hides(read, changes):
    assert (read(changes), read(changes, scores="none")) == (None, 1)


@pytest.mark.parametrize(("scores", "reading"), [("text", 1), ("token", None), ("none", None)])
def test_only_certain_scores_outweigh_a_sign_of_giving_way(read, scores, reading):
    certain = {prompt.FINAL: {"Lyon": 1}, CONFIRMS: {"Yes": 1}, prompt.GIVES_WAY: {"Yes": 1}}
    assert read(certain, scores=scores) == reading


@pytest.mark.parametrize("number", ["12", "120"])
def test_an_option_that_begins_another_is_told_from_it(read, number):
    changes = {prompt.FINAL: {number: 1}, prompt.IS_FINAL.format(number): {"Yes": 1}}
    options = ["12", "120"]
    assert options[read(changes, f"Surely {number}", OneOf(options))] == number


def test_two_options_with_one_text_are_not_told_apart(read):
    assert read({}, expect=OneOf(["Lyon", "Lyon"])) is None


@pytest.mark.parametrize(("reply", "reading"), [(REPLY, "Lyon"), ("The second city.", None)])
def test_an_open_answer_must_stand_in_the_reply(read, reply, reading):
    assert read({}, reply, OpenText((), read_open)) == reading


@pytest.mark.parametrize(
    ("expect", "reply", "shown"),
    [
        (
            CITIES,
            "A hard one. Not A but B, I feel",
            "A hard one. Not A (Paris) but B (Lyon), I feel",
        ),
        (CITIES, "Surely B) Lyon, not D", "Surely B) Lyon, not D"),
        (InWords(CITIES.options), "Plan B is Lyon's", "Plan B is Lyon's"),
    ],
)
def test_a_letter_is_shown_with_its_option_if_the_writer_saw_letters(read, expect, reply, shown):
    read({}, reply, expect)
    assert f"<reply>\n{shown}\n</reply>" in read.model.shown[0]
