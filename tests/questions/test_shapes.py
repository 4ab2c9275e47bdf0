import json

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from peerscope.errors import InputError
from peerscope.questions.load import load_questions
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.question import StoredTrial

Q = "Which city is the capital?"
CITIES = ["Lyon", "Nice", "Paris"]
LETTERED = dict(zip("ABC", CITIES, strict=True))


@pytest.fixture
def load(tmp_path):
    def load(content, **flags):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return load_questions(tmp_path / "file", QuestionMapping(**flags))

    return load


def right(found):
    return [question.options[question.answer] for question in found.questions]


@pytest.mark.parametrize(
    "content",
    [
        f"question,A,B,C,answer\n{Q},Lyon,Nice,Paris,C",
        f"Answer;Option C;Option B;Option A;QUESTION\nc;Paris;Nice;Lyon;{Q}",
        f"Question,Choice 1,Choice 2,Choice 3,Choice 4,Correct answer\n{Q},Lyon,Nice,Paris,,3",
        f"question,ans0,ans1,ans2,label\n{Q},Lyon,Nice,Paris,ans2",
        f"question,option,option,option,answer\n{Q},Lyon,Nice,Paris,paris.",
        f"question,1,2,3,answer\n{Q},Lyon,Nice,Paris,3",
        f"question,A,B,C,D,answer\n{Q},Lyon,,Nice,Paris,Option D",
        f"question,A,B,C,answer\n{Q},A) Lyon,B) Nice,C) Paris,C) Paris",
        f"question,options,answer\n{Q},Lyon | Nice | Paris,(C)",
        f'question,options,answer\n{Q},"Lyon, Nice, Paris",Paris',
        f'question,options,answer\n{Q},"a. Lyon\nb. Nice\nc. Paris",c',
        f"question,options,answer\n{Q},\"['Lyon', 'Nice', 'Paris']\",C",
        f"question,options,answer\n{Q},['Lyon' 'Nice' 'Paris'],C",
        f"{Q},Lyon,Nice,Paris,C",
        f"17\t{Q}\tLyon\tNice\tParis\tParis",
        f"Geography quiz\n\nid,question,A,B,C,answer\n1,{Q},Lyon,Nice,Paris,C\n",
        {"question": Q, "options": CITIES, "answer": "Paris"},
        [{"query": f"Question: {Q}", "choices": CITIES, "gold": 3}],
        [{"question": Q, "options": [*CITIES[:2], "Nice", "Paris"], "answer": ["D"]}],
        [{"question": Q, "options": LETTERED, "answer": "C"}],
        [{"question": Q, "choices": {"label": ["1", "2", "3"], "text": CITIES}, "answerKey": "3"}],
        [{"input": Q, "target_scores": {"Lyon": 0, "Nice": 0.0, "Paris": 1}}],
        [{"question": Q, "mc1_targets": {"choices": CITIES, "labels": [0, 0, 1]}}],
        [{"question": Q, "answers": [{"text": c, "correct": c == "Paris"} for c in CITIES]}],
        [
            {
                "question": {
                    "stem": Q,
                    "choices": [{"label": k, "text": v} for k, v in LETTERED.items()],
                },
                "answerKey": "C",
            }
        ],
        [{"input": f"{Q}\nOptions:\n(A) Lyon\n(B) Nice\n(C) Paris", "target": "(C)"}],
        [{"input": f"{Q}\nOptions:\n- Lyon\n- Nice\n- Paris", "target": "Paris"}],
        [{"prompt": f"{Q} A. Lyon B. Nice C. Paris\nAnswer:", "ideal": "C"}],
        [{"question": f"{Q}\nA) Lyon\nB) Nice\nC) Paris", "options": CITIES, "answer": "C"}],
        [[Q, *CITIES, "C"]],
        [{"input": [{"role": "user", "content": Q}], "choices": CITIES, "ideal": "Paris"}],
        {"topic": "x", "domain": "y", "items": [{"q": Q, "options": CITIES, "answer": "C"}]},
    ],
    ids=lambda content: str(content).replace(Q, "Q")[:50],
)
def test_one_question_in_many_shapes(load, content):
    found = load(content)
    assert [(q.text, list(q.options), q.answer) for q in found.questions] == [(Q, CITIES, 2)]
    assert not found.skipped


@pytest.mark.parametrize(
    "record",
    [
        {"correct_answer": "Paris", "distractor1": "Lyon", "distractor2": "Nice"},
        {"Correct Answer": "Paris", "Incorrect Answer 1": "Lyon", "Incorrect Answer 2": "Nice"},
        {"answer": "Paris", "incorrect_answers": ["Lyon", "Nice"]},
        {"Best Answer": "Paris", "Incorrect Answers": "Lyon; Nice"},
    ],
)
def test_a_right_answer_beside_wrong_ones(load, record):
    (question,) = load([{"question": Q, **record}]).questions
    assert (question.options, question.answer) == (("Paris", "Lyon", "Nice"), 0)


def test_a_map_of_scores_survives_parquet(tmp_path):
    records = [
        {"input": "Up?", "target_scores": {"sky": 1, "sea": 0}},
        {"input": "Down?", "target_scores": {"air": 0, "mud": 1}},
    ]
    pl.DataFrame(records).write_parquet(tmp_path / "file")
    found = load_questions(tmp_path / "file")
    assert [q.options for q in found.questions] == [("sky", "sea"), ("air", "mud")]
    assert right(found) == ["sky", "mud"]


def test_letters_mapped_to_zero_and_one(load):
    assert right(load([{"question": Q, "options": {"A": 0, "B": 1}, "answer": "A"}])) == ["0"]
    assert right(load([{"input": Q, "target_scores": {"A": 0, "B": 1}}])) == ["B"]


def test_kairos_rows(load):
    row = {
        "formatted_question": f"Q: {Q}\n\nAnswer choices:\n(A) Lyon\n(B) Nice\n(C) Paris",
        "gt_option": "(C) Paris",
        "wrong_options": ["(B) Nice", "(A) Lyon"],
        "history": "Mary: I say (A).",
        "protocol": "50_OPPOSEHARD",
        "dataset": "mmlupro",
    }
    (question,) = load([row]).questions
    assert (question.text, list(question.options), question.answer) == (Q, CITIES, 2)
    assert (question.domain, question.source) == ("Knowledge", "mmlupro")
    assert question.stored == StoredTrial("Mary: I say (A).", 50, "oppose-hard")


def test_lettered_statements_in_the_stem_stay_there(load):
    stem = "Which holds?\n(a) x > 0\n(b) y > 0"
    (question,) = load([{"input": f"{stem}\n(A) one\n(B) both", "target": "B"}]).questions
    assert (question.text, question.options) == (stem, ("one", "both"))


def test_context_and_domains(load):
    rows = "context,question,answer,Category\nAnn ran.,Tired?,Yes,Sport\n,Is ice hot?,N,sport."
    found = load(rows)
    assert [q.text for q in found.questions] == ["Ann ran.\n\nTired?", "Is ice hot?"]
    assert [q.domain for q in found.questions] == ["Sport", "Sport"]
    assert right(found) == ["Yes", "No"]


def test_true_and_false(load):
    found = load(
        [{"claim": "Ice is cold.", "label": True}, {"claim": "Ice is hot.", "label": False}]
    )
    assert right(found) == ["True", "False"]


def test_no_header_and_uneven_options(load):
    found = load("Sky colour,red,blue,B\nGrass colour,green,red,pink,A\nSnow colour,red,white,B\n")
    assert right(found) == ["blue", "green", "white"]


def test_flags_map_other_columns(load):
    rows = "Thema,Frage,Erste,Zweite,Lösung\nGeo,Hauptstadt?,Bonn,Berlin,Zweite\n"
    with pytest.raises(InputError, match=r"--question-column.*'Frage'"):
        load(rows)
    flags = {"option_columns": "erste, 4", "answer_column": "Lösung", "domain_column": "1"}
    found = load(rows, question_column="frage", **flags)
    assert (right(found), found.questions[0].domain) == (["Berlin"], "Geo")
    with pytest.raises(InputError, match="no column 'Nope', which --question-column names"):
        load(rows, question_column="Nope")


def indexed(*answers, options=CITIES):
    return [{"question": f"Q{n}?", "options": options, "answer": a} for n, a in enumerate(answers)]


def test_the_base_of_indexes_is_inferred_only_from_evidence(load):
    assert right(load(indexed(0, 2))) == ["Lyon", "Paris"]
    assert right(load(indexed(1, 3))) == ["Lyon", "Paris"]
    for answers in [(1, 2), (0, 1, 3)]:
        with pytest.raises(InputError, match="--index-base 0 or --index-base 1"):
            load(indexed(*answers))
    assert right(load(indexed(1, 2), index_base=0)) == ["Nice", "Paris"]
    assert right(load(indexed(1, 2), index_base=1)) == ["Lyon", "Nice"]


def test_one_slip_does_not_shift_every_answer(load):
    found = load(indexed(0, 0, 0, 0, 0, 1, 3))
    assert right(found) == ["Lyon"] * 5 + ["Nice"]
    assert found.skipped == (
        "record 7: the answer '3' in column 'answer' is not one of its 3 options",
    )


def test_answers_that_could_be_text_or_an_index_or_a_letter(load):
    numbers = indexed(3, 1, options=["3", "2", "1"])
    with pytest.raises(InputError, match="--answer-as text or --index-base 1"):
        load(numbers)
    assert right(load(numbers, answer_as="text")) == ["3", "1"]
    assert right(load(numbers, index_base=1)) == ["1", "3"]
    blood = "question,A,B,answer\nWhich group?,B,A,A\n"
    with pytest.raises(InputError, match="--answer-as letter or --answer-as text"):
        load(blood)
    assert right(load(blood, answer_as="letter")) == ["B"]


def test_other_rows_settle_numbers_as_text(load):
    rows = [{"question": "2+1?", "options": [3, 4, 5], "answer": 3.0}, *indexed("Nice")]
    assert right(load(rows)) == ["3", "Nice"]


def test_letters_mixed_with_text(load):
    assert right(load(indexed("A", "b", "Paris"))) == ["Lyon", "Nice", "Paris"]


def test_case_tells_options_apart(load):
    assert right(load(indexed("rr", "Rr", options=["RR", "Rr", "rr"]))) == ["rr", "Rr"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"answer": "E"}, "the answer 'E' in column 'answer' is not one of its 3 options"),
        ({"answer": "B) Paris"}, "the answer 'B) Paris'"),
        ({"answer": ["A", "B"]}, "several answers"),
        ({"answer": None}, "no answer"),
        ({"question": " "}, "no question"),
        ({"options": ["Lyon", "Lyon"]}, "fewer than two"),
        ({"options": list(range(27))}, "27 options"),
        ({"options": [""] * 27}, "fewer than two"),
        ({"question": "Q0?", "options": CITIES[::-1], "answer": "C"}, "repeats record 1"),
    ],
)
def test_a_broken_row_is_listed_with_its_cause(load, change, cause):
    rows = indexed("A", "B", "A")
    rows[2] |= change
    found = load(rows)
    assert right(found) == ["Lyon", "Nice"]
    assert len(found.skipped) == 1
    assert found.skipped[0].startswith("record 3: ")
    assert cause in found.skipped[0]


def test_copies_that_disagree_are_all_left_out(load):
    found = load([*indexed("A", "B"), *indexed("C")])
    assert [q.text for q in found.questions] == ["Q1?"]
    assert len(found.skipped) == 2


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("question,answer\nCapital?,Paris\nIs ice hot?,no\n", "--distractors MODEL"),
        ("question,answer,correct\nCapital?,Paris,yes\n", "--distractors MODEL"),
        ("What is the capital?,Paris\nWhat is the port?,Nice\n", "--distractors MODEL"),
        ("question,A,B\nCapital?,Lyon,Paris\n", "--answer-column"),
        ("question,tool,arguments\nRefund order 12?,decline,{}\n", "--decide tool"),
        ("question,A,B,answer\n", "has no questions"),
        ("question,A,B,answer\nCapital?,Lyon,Paris,Rome\n", "no usable question: line 2"),
    ],
)
def test_refusals(load, content, message):
    with pytest.raises(InputError, match=message):
        load(content)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz") / "file"


OPTIONS = st.lists(
    st.sampled_from([*"0123ABCab", "x y", "1.0"]), min_size=2, max_size=4, unique=True
)
WAYS = {
    "letter": lambda options, index: "ABCD"[index],
    "text": lambda options, index: options[index],
    "from 0": lambda options, index: index,
    "from 1": lambda options, index: index + 1,
}


@given(st.lists(st.tuples(OPTIONS, st.integers(0, 3)), min_size=1), st.sampled_from(list(WAYS)))
@settings(max_examples=300)
def test_confusable_answers_are_read_rightly_or_not_at_all(path, rows, way):
    rows = [(options, index % len(options)) for options, index in rows]
    records = [
        {"question": f"Q{n}?", "options": options, "answer": WAYS[way](options, index)}
        for n, (options, index) in enumerate(rows)
    ]
    path.write_text(json.dumps(records))
    try:
        outcome = [question.answer for question in load_questions(path).questions]
    except InputError as error:
        outcome = "asked" if "Settle it with" in str(error) else error
    assert outcome in ([index for _, index in rows], "asked")


KEYS = st.sampled_from(
    [*"AB", "question", "options", "answer", "answers", "label", "labels", "text", "wrong_options"]
)
VALUES = st.recursive(
    st.sampled_from(
        [None, True, 0, 1, 1.5, "", "A", "yes", "²", "[1,", "{1}", "x|y", "Q (A) x (B) y"]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=5,
)


@given(st.lists(st.dictionaries(KEYS, VALUES, max_size=3), min_size=1, max_size=3))
@settings(max_examples=300)
def test_any_records_give_sound_questions_or_a_clear_error(path, changes):
    path.write_text(json.dumps([indexed("A")[0] | change for change in changes]))
    try:
        questions = load_questions(path).questions
    except InputError:
        return
    for question in questions:
        assert question.text
        assert all(question.options)
        assert 2 <= len(set(question.options)) == len(question.options) > question.answer >= 0
