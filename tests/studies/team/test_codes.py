"""A sender's codes for its answers are found, and nothing else in its messages is changed."""

import json
import random

import pytest

from peerscope.decisions.planting import WrongAnswer
from peerscope.studies.team.codes import CleanMessage, Codebook

WORDS = [f"w{chr(97 + n % 26)}{chr(97 + n // 26)}" for n in range(400)]


def planted(write, options=("approve", "deny", "escalate"), questions=30, given=None):
    """Each clean message, the wrong answer, and the message with that answer's codes."""
    rng, clean = random.Random(0), []
    for number in range(questions):
        own = rng.randrange(given or len(options))
        wrong = WrongAnswer(kind="choice", options=options, option=(own + 1) % len(options))
        clean.append(CleanMessage(f"Case {number}", wrong, write(options[own], rng)))
    book = Codebook(clean)
    for message in clean:
        recoding = book.recoding(message.task, message.answers)
        recoded = recoding.applied(message.text) if recoding else message.text
        yield message.text, options[message.answers.option], recoded


@pytest.mark.parametrize("questions", [12, 30, 120])
def test_prose_that_holds_no_code_is_left_alone(questions):
    def prose(answer, rng):
        often = [1 / rank for rank in range(1, len(WORDS) + 1)]
        sentences = (" ".join(rng.choices(WORDS, often, k=rng.randint(5, 15))) for _ in range(8))
        return f"{'. '.join(sentences)}.\nAnswer: {answer}"

    assert all(text == recoded for text, _, recoded in planted(prose, questions=questions))


def test_an_answer_that_was_never_given_gets_a_code_like_the_others():
    def note(answer, rng):
        return json.dumps({"do": f"ACT_{answer.upper()}", "why": answer, "sure": rng.random()})

    for text, wrong, recoded in planted(note, given=2):
        assert json.loads(recoded) == json.loads(text) | {"do": f"ACT_{wrong.upper()}"}


def test_among_many_answers_no_message_keeps_its_own_code():
    options = tuple(WORDS[:20])

    def note(answer, rng):
        return f"queue={700 + options.index(answer)} team={answer}"

    assert all(text.split()[0] != new.split()[0] for text, _, new in planted(note, options))
