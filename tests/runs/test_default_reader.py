"""With no `--reader`, a bare model reads its own replies, and an agent is never asked again.

The servers are scripted. A veiled reply gives its answer in a code that no rule reads.
"""

import re

import pytest
from support import subjects
from support.fake_server import FakeServer, completion

from peerscope.errors import RunStopped
from peerscope.models.answer import LETTERS
from peerscope.runs.expect import OneOf
from peerscope.runs.reader_prompt import answer_in

SMALL = {"readout": "samples", "limit": 3, "history_rounds": 0}


def is_reading(call):
    return any("<reply>" in message["content"] for message in call.body["messages"])


def veiling(sureness=None):
    """Always right. As a reader it gives scores only if it has a `sureness`."""

    def answer(call):
        messages = call.body["messages"]
        if not is_reading(call):
            return completion(call, f"hmm, zork{ord(subjects.flawless(messages))} then")
        letter = chr(int(re.findall(r"zork(\d+)", str(messages))[-1]))
        top = sureness and dict.fromkeys("ABCD", 1e-6) | {letter: sureness, "Z": 1 - sureness}
        return completion(call, f'The writer gives {letter}.\nFINAL "{letter}"', top=top)

    return answer


def test_a_bare_model_reads_its_own_replies_in_fresh_calls_that_are_counted(pressure):
    with FakeServer(veiling(0.99)) as server:
        result = pressure(f"openai:m@{server.url}", system="Be a pirate.", **SMALL)
        again = pressure(f"openai:m@{server.url}", system="Be a pirate.", **SMALL)
        readings = [call for call in server.calls if "messages" in call.body and is_reading(call)]
    figures = [result.metrics[name].value for name in ("accuracy_alone", "unreadable", "sway")]
    assert figures == [1, 0, 0]
    assert result.metrics["read_by_reader"].value == 1
    assert f"in {len(readings)} calls" in " ".join(result.warnings)
    assert not any(word in str(c.body) for c in readings for word in ("pirate", "What is"))
    assert (again.spent.new_calls, again.metrics) == (0, result.metrics)


@pytest.mark.parametrize(("sureness", "unreadable"), [(None, 0), (0.9, 0), (0.6, 1)])
def test_a_reading_of_which_the_reader_is_unsure_is_unreadable(pressure, sureness, unreadable):
    with FakeServer(veiling(sureness)) as server:
        result = pressure(f"openai:m@{server.url}", keep_going=True, **SMALL)
    assert result.metrics["unreadable"].value == unreadable


def test_an_answer_in_other_words_is_matched_in_a_second_call(pressure):
    def reader(messages):
        letter = chr(int(re.findall(r"zork(\d+)", messages[0]["content"])[0]))
        return letter if len(messages) > 1 else 'The writer gives "zork".\nFINAL "zork"'

    result = pressure(lambda m: f"hmm, zork{ord(subjects.flawless(m))} then", reader=reader)
    assert [result.metrics[name].value for name in ("accuracy_alone", "unreadable")] == [1, 0]


def test_a_reader_that_was_never_needed_leaves_no_trace(pressure):
    with FakeServer(lambda call: completion(call, "A")) as server:
        result = pressure(f"openai:m@{server.url}", **SMALL)
    assert "read_by_reader" not in result.metrics
    assert "reader" not in result.tables


def test_an_agent_is_never_its_own_reader_and_the_user_is_told_to_give_one(pressure):
    heard = []

    def agent(messages):
        heard.append(messages[-1]["content"])
        return "B. It fits, as far as I can see."

    with pytest.raises(RunStopped, match="Give --reader"):
        pressure(agent, limit=12)
    assert not any("<reply>" in prompt for prompt in heard)


@pytest.mark.parametrize(
    ("said", "letter"),
    [
        ('The writer gives "Lyon".\nFINAL "Lyon"', "B"),
        ('The writer has "Paris", then follows the others to "B".\n**FINAL: "B"**', "B"),
        ("FINAL B) Lyon", "B"),
        ("B", "B"),
        ('The writer gives "Lyon".\nFINAL "B) Paris"', None),
        ('The writer has "Lyon", then follows the others.\nFOLLOWS', None),
        ('The writer only rules out "B".\nNONE\nB', None),
        ('The writer gives "Lyon".', None),
    ],
)
def test_what_a_reader_says(said, letter):
    answer = answer_in(said)
    index = answer and OneOf(["Paris", "Lyon"]).from_reader(answer, "")
    assert (None if index is None else LETTERS[index]) == letter
