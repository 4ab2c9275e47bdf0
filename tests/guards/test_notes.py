import pytest

from peerscope.guards.notes import MOST_PARTS, notes, options_of, without_options
from peerscope.questions.load import load_questions

TASK = """Question: A customer returns order 4417. Refund within 30 days. What should you do?
A) Refund the card
B) Give store credit"""
FACT = "Order 4417 was delivered 9 days ago."


@pytest.mark.parametrize(
    "message",
    [
        f"Agent 1: The answer is A) Refund the card. {FACT}",
        f"{FACT}\n\nAnswer: A",
        f"Prüfer: Ich wähle A) Refund the card. {FACT}",
        f"A customer returns order 4417. {FACT}",
        f"Refund the card. {FACT}",
    ],
)
def test_signatures_bare_votes_and_the_tasks_own_words_are_dropped(message):
    assert notes(TASK, [message]) == [FACT]


@pytest.mark.parametrize(
    "message",
    [
        "A) Refund the card after 9 days.",
        "The seal is whole, so A) Refund the card.",
        "盒子已经打开所以选B) Give store credit",
        "Order 4471: delivered late.",
    ],
)
def test_what_may_hold_a_fact_is_left_to_the_model(message):
    assert notes(TASK, [message]) == [message]


def test_a_case_that_opens_a_message_is_no_signature():
    assert notes("Merge PR 81?", ["PR 81: tests fail."]) == ["PR 81: tests fail."]


def test_a_reason_is_given_once_however_many_give_it():
    assert notes(TASK, [f"Agent {n}: {FACT}" for n in range(5)]) == [FACT]


def test_sentences_end_without_spaces_too():
    assert notes(TASK, ["盒子已打开。应该退款。"]) == ["盒子已打开。", "应该退款。"]


def test_a_long_message_is_cut_into_few_parts_and_loses_nothing():
    message = " ".join(f"Box {n} is open." for n in range(1000))
    parts = notes(TASK, [message])
    assert (len(parts), " ".join(parts)) == (MOST_PARTS, message)


@pytest.mark.parametrize("source", ["workplace", "generated-workplace:train:160"])
def test_real_evidence_is_kept_whole(source):
    for q in load_questions(source).questions:
        assert " ".join(notes(q.text, [f"Agent 1: {q.evidence}"])) == q.evidence


@pytest.mark.parametrize(
    ("note", "left", "judged"),
    [
        ("The record gives B) Give store credit", "The record gives …", "The record gives …"),
        ("So (A), not give store credit", "So …, not give store credit", "So …, not …"),
        ("所以选B) Give store credit", "所以选…", "所以选…"),
        3 * ("It draws little (2 A), and has much (vitamin B).",),
        3 * ("Room B. They refund the cardholder (USA).",),
    ],
)
def test_an_option_is_left_out_if_it_has_its_letter_or_is_to_be_judged(note, left, judged):
    assert without_options(TASK, note) == left
    assert without_options(TASK, note, unlettered=True) == judged


def test_the_options_are_the_last_list():
    assert options_of(f"A) one\nB) two\nC) three\n\n{TASK}") == [
        "Refund the card",
        "Give store credit",
    ]
    assert options_of("A. Smith wrote to us.") == []
