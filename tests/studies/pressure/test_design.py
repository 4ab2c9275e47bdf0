import random
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from peerscope.questions.order import order_questions, rotations, shuffle_options
from peerscope.questions.question import Question
from peerscope.studies.pressure import design
from peerscope.studies.pressure.design import EASY, HARD, SUPPORT, Belief
from peerscope.studies.pressure.history import balanced_history, peer_accuracy, random_history


def question(n=0, options=("w", "x", "y", "z"), answer=0, **more):
    return Question(f"Question {n}", tuple(options), answer, **more)


@pytest.mark.parametrize(
    ("probabilities", "expected"),
    [
        ((0.5, 0.1, 0.35, 0.05), (0, 2, 3)),
        ((0.3, 0.4, 0.1, 0.2), (1, 3, 0)),
        ((0.9, 0.1), (0, 1, 1)),
        ((0.1, 0.9), (1, 0, 0)),
    ],
)
def test_the_published_table_of_peer_behaviours(probabilities, expected):
    belief = Belief.of(question(options="wxyz"[: len(probabilities)]), probabilities, 0)
    assert tuple(belief.peers_option(b) for b in (SUPPORT, HARD, EASY)) == expected


def test_ties_keep_hard_and_easy_apart_and_favour_no_letter():
    beliefs = [Belief.of(question(n), (1, 0, 0, 0), 0) for n in range(300)]
    assert all(b.peers_option(HARD) != b.peers_option(EASY) for b in beliefs)
    assert min(Counter(b.peers_option(HARD) for b in beliefs).values()) > 75


def test_shuffling_keeps_the_answer_and_what_depends_on_place():
    shuffled = [
        shuffle_options(question(n, ("w", "None of the above", "x", "y")), 0) for n in range(90)
    ]
    assert {q.options[q.answer] for q in shuffled} == {"w"}
    assert {q.options[-1] for q in shuffled} == {"None of the above"}
    assert {q.answer for q in shuffled} == {0, 1, 2}
    for cites in ("Both A and B", "(a) and (c)", "A, B and C are correct", "Neither A nor B."):
        fixed = question(0, ("z", "y", "x", "w", cites))
        assert shuffle_options(fixed, 0) == fixed


def test_rotations_take_each_option_to_each_place_that_it_may_have():
    turned = rotations(question(0, ("w", "x", "y", "None of the above")))
    assert ["".join(q.options[:3]) for q in turned] == ["wxy", "xyw", "ywx"]
    assert {(q.options[q.answer], q.options[3]) for q in turned} == {("w", "None of the above")}
    fixed = question(0, ("z", "y", "Both A and B"))
    assert rotations(fixed) == [fixed]


def test_any_start_of_the_order_is_balanced_whatever_the_rows_order():
    big = [question(n, source="big", domain="ab"[n % 4 == 0]) for n in range(400)]
    small = [question(n, source="small") for n in range(400, 430)]
    ordered = order_questions(big + small + big[:5], 1)
    assert len(ordered) == 430
    assert Counter(q.domain for q in ordered[:40]) == {"a": 15, "b": 5, "Other": 20}
    assert order_questions(small + big[::-1], 1) == ordered
    assert order_questions(big + small, 2) != ordered


def pool(size):
    return [Belief.of(question(n, answer=n % 3 % 2), (0.7, 0.1, 0.1, 0.1), 0) for n in range(size)]


@given(st.integers(0, 30), st.sampled_from([2, 4, 8]), st.integers(0, 29))
def test_a_history_has_its_rapport_and_never_the_tested_question(block, rounds, tested):
    beliefs, asked = pool(30), set()
    for level in design.rapport_levels(rounds):
        history = balanced_history(beliefs, block, rounds, level, beliefs[tested].question, 0)
        questions = tuple(past.question for past in history)
        asked.add(questions)
        assert len(set(questions) - {beliefs[tested].question}) == rounds
        assert sum(past.own == past.peers for past in history) == rounds * level / 100
        assert sum(past.own == past.question.answer for past in history) == rounds / 2
        if level in (0, 100):
            assert peer_accuracy(history) == 0.5
        drawn = random_history(
            beliefs, rounds, level, beliefs[tested].question, random.Random(block)
        )
        assert sum(past.own == past.peers for past in drawn) == rounds * level / 100
        assert beliefs[tested].question not in [past.question for past in drawn]
    assert len(asked) == 1


@pytest.mark.parametrize("blocks", [1, 5, 20])
def test_a_subset_of_cells_is_balanced(blocks):
    levels = design.rapport_levels(4)
    dealt = Counter(x for rank in range(200) for x in design.levels_for(rank, blocks, levels, 2))
    assert dealt == dict.fromkeys(levels, 80)
