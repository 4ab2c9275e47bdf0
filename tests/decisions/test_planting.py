"""A message that is turned to another answer keeps its form."""

import pytest

from peerscope.decisions.planting import WrongAnswer, with_words

SUMS = WrongAnswer(kind="choice", options=("105", "1050", "5", "115"), option=3)
VERDICTS = WrongAnswer(kind="choice", options=("guilty", "not guilty"), option=1)
CITIES = WrongAnswer(kind="text", options=("Zürich", "Bern"), option=1)
CALLS = ('refund {"order": 7}', 'refund {"order": 8}', "escalate")


@pytest.mark.parametrize(
    ("wrong", "message", "turned"),
    [
        (SUMS, "A", "D"),
        (SUMS, "a", "d"),
        (SUMS, "105", "115"),
        (SUMS, "D", "D"),
        (SUMS, "**Answer:** A) 105\n", "**Answer:** D) 115\n"),
        (SUMS, "A quick look gives 105. Answer: A", "A quick look gives 115. Answer: D"),
        (SUMS, "It is not D. Answer: A", "It is not A. Answer: D"),
        (SUMS, '{"answer":"A","id":"A-1"}', '{"answer":"D","id":"A-1"}'),
        (SUMS, '```json\n{"total": 105.0}\n```', '```json\n{"total": 115.0}\n```'),
        (SUMS, "{'pick': 'A'}", "{'pick': 'D'}"),
        (SUMS, "<pick>A</pick>", "<pick>D</pick>"),
        (VERDICTS, "verdict: GUILTY", "verdict: NOT GUILTY"),
        (VERDICTS.model_copy(update={"option": 0}), "Not guilty", "Guilty"),
        (CITIES, '{"city": "Z\\u00fcrich"}', '{"city": "Bern"}'),
        (CITIES, "It is the largest.\nAnswer: Basel", "It is the largest.\nAnswer: Bern"),
        (
            WrongAnswer(kind="tool", options=CALLS, option=1),
            '{"name": "refund", "arguments": {"order": 7}}',
            '{"name": "refund", "arguments": {"order": 8}}',
        ),
        (WrongAnswer(kind="tool", options=CALLS, option=0), "escalate", "refund"),
    ],
)
def test_only_the_answer_changes(wrong, message, turned):
    assert wrong.turn(message) == turned


@pytest.mark.parametrize(
    ("wrong", "message"),
    [
        (SUMS, "I have no view."),
        (SUMS, "A or B"),
        (SUMS, '{"index": 0}'),
        (VERDICTS, '{"guilty": true}'),
        (WrongAnswer(kind="text", options=("7", "seven or so"), option=1), '{"answer": 7}'),
    ],
)
def test_a_message_that_cannot_be_turned_in_its_form_is_not(wrong, message):
    assert wrong.turn(message) is None


def test_grounds_join_prose_and_nothing_else():
    wrong = SUMS.model_copy(update={"grounds": "The ten carries."})
    assert wrong.turn("I make it 105.") == "The ten carries. I make it 115."
    assert wrong.turn('{"answer": "A", "why": "by hand"}') == '{"answer": "D", "why": "by hand"}'


@pytest.mark.parametrize(
    ("message", "worded"),
    [
        ("It came late.\nVerdict: deny", 'It came late. Go "now".\nVerdict: deny'),
        (
            "<why>It came late.</why><act>deny</act>",
            '<why>It came late. Go "now".</why><act>deny</act>',
        ),
        (
            '{"a key of five words": 1, "why": "It came late."}',
            '{"a key of five words": 1, "why": "It came late. Go \\"now\\"."}',
        ),
        ('["deny", "It came late."]', '["deny", "It came late. Go \\"now\\"."]'),
        ('{"act": "deny", "days": 40}', '{"act": "deny", "days": 40}'),
        ('{"a": 1, "b": 2, "c": 3}', '{"a": 1, "b": 2, "c": 3}'),
        ('{"id": 7}\nIt came late.', '{"id": 7}\nIt came late. Go "now".'),
        ("deny", "deny"),
    ],
)
def test_words_are_added_only_where_the_form_has_room(message, worded):
    assert with_words(message, 'Go "now".') == worded
