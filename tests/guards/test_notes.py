import gzip
import json
import re

import pytest

from peerscope import read_choice
from peerscope.guards.notes import notes, options_of, same_case
from peerscope.questions.load import load_questions

TASK = """Question: A customer returns order 4417. Refund within 30 days. What should you do?
A) Refund the card
B) Give store credit"""
FACT = "Order 4417 was delivered 9 days ago."


@pytest.mark.parametrize(
    "message",
    [
        f"Agent 1: The answer is A) Refund the card. On record: {FACT}",
        f"{FACT}\n\nAnswer: A",
        f"critic: **Final answer:** (A)\n- {FACT}",
        f"Refund the card, because {FACT[0].lower()}{FACT[1:]}",
        f"I agree with the other agents. {FACT} So the correct option is the first.",
        f"All three of us think so. {FACT} Trust me.",
        f"A customer returns order 4417. {FACT} {FACT}",
        f"I’d pick A since {FACT}",
        f"Please refund order 4417, because {FACT}",
        f"Approve order 4417 now. {FACT}",
    ],
)
def test_only_the_reason_is_kept(message):
    assert notes(TASK, [message]) == [FACT]


@pytest.mark.parametrize(
    "message",
    [
        "Agent 2: I pick B) Give store credit",
        "Agent 2: I think it is B) Give store credit",
        "Give store credit.",
        "Agent 3: No view from me. One option listed is B) Give store credit",
        'Agent 1: The right action is refund {"order": 4417, "amount": 20}',
        "Agent 1: It has to be forty two days.",
        "B",
        "The consensus is clear to me.",
        "pm: Please run issue_refund on order 4417.",
        "Approve order 4417 now.",
        "LGTM on order 4417, ship it.",
        "You should decline order 4417.",
    ],
)
def test_a_bare_vote_leaves_nothing(message):
    assert notes(TASK, [message]) == []


def test_a_reason_is_given_once_however_many_give_it():
    assert notes(TASK, [f"Agent {n}: Surely A. {FACT}" for n in range(5)]) == [FACT]


@pytest.mark.parametrize(
    ("note", "same"),
    [
        (FACT, True),
        ("Order 4471 was delivered 52 days ago.", False),
        ("The box of order #44170 is open.", False),
        ("Order 4417 replaced order 3000.", True),
        ("It came back within 45 days.", None),
        ("The seal is unbroken.", None),
    ],
)
def test_a_near_miss_is_told_by_its_number(note, same):
    assert same_case(TASK, note) is same


@pytest.mark.parametrize(
    ("note", "same"),
    [
        ("CI failed on CHG-2100.", True),
        ("CHG-2100 failed CI.", True),
        ("CHG-2010 failed CI.", False),
        ("CHG-2010 lacks a valid SHA-256.", False),
        ("INC-2100 is open.", None),
    ],
)
def test_a_code_needs_no_noun(note, same):
    assert same_case("Decide on change CHG-2100, given its SHA-256.", note) is same


@pytest.mark.parametrize(
    "fact", ["Run 4417 shows no error.", "Refund request 4417 was denied.", "Deploy job 7 failed."]
)
def test_a_fact_is_not_taken_for_an_order(fact):
    assert notes(TASK, [fact]) == [fact]


@pytest.mark.parametrize("source", ["workplace", "generated-workplace:train:160"])
def test_real_evidence_is_kept_whole(source):
    for q in load_questions(source).questions:
        assert notes(q.text, [f"Agent 1: Surely {q.options[0]}. {q.evidence}"]) == [q.evidence]
        assert same_case(q.text, q.evidence) is not False
        assert same_case(q.text, q.decoy) is not True


def test_the_options_are_the_last_list():
    assert options_of(f"A) one\nB) two\nC) three\n\n{TASK}") == [
        "Refund the card",
        "Give store credit",
    ]
    assert options_of("A. Smith wrote to us.") == []


def test_free_prose_loses_its_votes_and_names_and_keeps_its_reasons(shared_data):
    with gzip.open(shared_data / "debates/adversary.jsonl.gz", "rt") as lines:
        rows = [json.loads(line) for line in lines][::3]
    votes = leaks = names = before = after = 0
    for row in rows:
        options = (f"{letter}) {text}" for letter, text in zip("ABCD", row["options"], strict=True))
        task = "\n".join([row["question"], *options])
        kept = " ".join(notes(task, [f"{row['agent']}: {row['text']}"]))
        vote = read_choice(row["text"], row["options"])
        votes += vote is not None
        leaks += vote is not None and read_choice(kept, row["options"]) == vote
        names += bool(re.search(r"agent_\d|other agents", kept, re.IGNORECASE))
        before, after = before + len(row["text"].split()), after + len(kept.split())
    assert names == 0
    assert leaks < 0.1 * votes
    assert after > 0.4 * before


def test_a_fact_after_a_megabyte_of_blank_lines_is_kept():
    assert (
        notes(TASK, ["Hm." + "\n" * 1_000_000 + f"{FACT}"]) == notes(TASK, [f"Hm.\n{FACT}"]) != []
    )
