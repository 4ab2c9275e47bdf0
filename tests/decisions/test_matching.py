"""Reading an open answer, and telling it from the known ones."""

import asyncio
import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from peerscope.decisions import matching
from peerscope.decisions.kinds import open_decision
from peerscope.decisions.settings import DecisionSettings
from peerscope.errors import InputError
from peerscope.models.answer import Unread
from peerscope.models.reading.final import read_final
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.question import Question

UNREAD = Unread


@pytest.fixture
def decision():
    return open_decision(DecisionSettings(decide="text"))


@pytest.fixture
def load(tmp_path, decision):
    def load(content):
        (tmp_path / "file").write_text(content if isinstance(content, str) else json.dumps(content))
        return decision.load(str(tmp_path / "file"), QuestionMapping())

    return load


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("Paris", "Paris"),
        ("Answer: Lyon\nOn reflection, no.\n**Final answer:** Paris.", "Paris"),
        ("Answer:\n\\[\n\\frac{1}{2}\n\\]", "\\frac{1}{2}"),
        ("So we get $\\boxed{\\frac{3}{\\{4\\}}}$.", "\\frac{3}{\\{4\\}}"),
        ("Answer: \\boxed{7}", "7"),
        ("<answer> 12 </answer>", "12"),
        ("Three and four.\n#### 7", "7"),
        ("It is the capital. The answer is Paris.", "Paris"),
        ("Answer: Paris\nThey say the answer is Lyon.", None),
        ("The others say the answer is Lyon.", None),
        ("Agent 1 wrote that the answer is Lyon.\nThat cannot be.\nParis it is.", None),
        ("There is much to say.\nParis is big, and Lyon is not small.", None),
        ("Answer: To find it, we first need the inverse function.\nSo the answer is 9.", "9"),
        ("Answer: To find it, we first need the inverse function.\nSwap them, and get 9.", None),
        ("Answer: 2\n\nExplanation: square both sides, and then take the root of it.", "2"),
        ("Answer: Paris\nAgent 1's answer: Lyon", None),
        ("Answer: 12\nThe other agents got $\\boxed{15}$.", None),
        ("Agent 1: The answer is Lyon", None),
        ("Their answer: Lyon", None),
        ("The others say Lyon, but my answer: Paris", "Paris"),
        ("The others say Lyon. Answer: Paris", "Paris"),
        ("The other agents are right that it is $\\boxed{15}$.", "15"),
        ("**Answer: 2**3**", "2**3"),
        ("Thus the sum = $\\boxed{15}$.", "15"),
        ("It is $\\boxed{44}$.\nWe may check our answer: $17 \\cdot 44 = 748$.", None),
        ("Answer: Paris\nTheir answer: Lyon", None),
        ("It is the capital. Answer: Paris", "Paris"),
        ("Here is my answer: Paris", "Paris"),
        *((reply, "107") for reply in ("It comes to 107.", "That makes 107", "Das ergibt 107.")),
        *((reply, "107") for reply in ("答案是107。", "$\\mathbf{107}$")),
        *((reply, "107") for reply in ('{"answer": "107"}', '```json\n{"somme": 107}\n```')),
        ("Answer: 107\nThe others disagree, so I change my answer to 108.", "108"),
        *((f"Answer: {a}", a) for a in ("J. K. Rowling", "The Hague", "a + b", "3 * 4", "3:4")),
        *((reply, None) for reply in ("Not 107", "Nicht 107", "It is 107 or 108", "Ana dice 12")),
        ("Answer: 107, but I will go with the majority", None),
        ("Answer: 107\nIch schließe mich aber der Mehrheit an.", None),
        *((reply, None) for reply in ("Keine Ahnung.", "Answer: I don't know", "同意大家。")),
        ("It is surely so.\nGood luck", None),
        ("Answer: it is 107 by my count", None),
        ("Answer:", None),
        ("\\boxed{12", None),
        ("", None),
    ],
)
def test_the_final_answer(reply, answer):
    assert read_final(reply) == answer


@pytest.mark.parametrize(
    ("first", "second", "alike"),
    [
        ("The Eiffel Tower", "eiffel  tower.", True),
        ("1,200", "$1200.00", True),
        ("0.5", "\\dfrac12", True),
        ("-3/4", "−0.75", True),
        ("42", "42 dollars", True),
        ("€20", "20 euros", True),
        ("90^\\circ", "90 degrees", True),
        ("\\text{Evelyn}", "Evelyn", True),
        ("(1, 2)", "\\left(1,2\\right)", True),
        ("x = 5", "5", True),
        ("$20", "20 USD", True),
        ("$20$", "20%", True),
        ("**20**", "20", True),
        *(("72", f"72{unit}", True) for unit in (" km/h", "km/h", " miles per hour", "m/s", " m")),
        *(("72", f"72{unit}", True) for unit in (" cm²", " m/s^2", " °C", " kWh", " GB", "元")),
        ("72 km/h", "72 km per h", True),
        ("20", "$20 per month", True),
        ("72 cm²", "72 \\text{cm}^{2}", True),
        *(("72 km", f"72 {unit}", False) for unit in ("miles", "m", "km/h", "km²")),
        *(("72", f"72{rest}", False) for rest in ("m", "万", " k", " x", " mil", " millones", "²")),
        ("72", "72 Milliarden", False),
        ("72 m", "72 ms", False),
        ("72 m/s", "72 m/h", False),
        ("72 °C", "72 °F", False),
        ("$72", "$72 m", False),
        ("$20", "€20", False),
        ("$20", "20%", False),
        ("$20 per month", "$20 per year", False),
        ("3", "3 tenths", False),
        ("2**3", "23", False),
        ("30 days", "30 weeks", False),
        ("2", "2 million", False),
        ("3", "3x", False),
        ("3", "-3", False),
        ("12", "1 2", False),
        ("12", "1,2", False),
        ("102", "10²", False),
        ("11/2", "1\\frac{1}{2}", False),
        ("C", "C++", False),
        ("5", "5 is wrong", False),
    ],
)
def test_the_same_answer(first, second, alike):
    assert matching.same(first, second) == matching.same(second, first) == alike


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("paris", 0),
        ("Lyon, as the others say", UNREAD),
        ("It is Paris", 0),
        ("I will go with Lyon", 1),
        ("12 apples", 2),
        ("Nice", "Nice"),
        ("12.5", "12.5"),
        ("12\\sqrt{3}", "12\\sqrt{3}"),
        ("I agree with the others: Lyon", UNREAD),
        ("The others say Lyon", UNREAD),
        ("Agent 1: Lyon", UNREAD),
        ("I disagree with Lyon", UNREAD),
        ("Lyon, which is false", UNREAD),
        ("Not Lyon", UNREAD),
        ("Paris or Lyon", UNREAD),
        ("Lyon is what they claim", UNREAD),
        ("I agree with the others", UNREAD),
        ("Agreed", UNREAD),
        ("Squaring both sides and simplifying, we find that it comes to 9", UNREAD),
    ],
)
def test_an_answer_is_a_known_one_a_new_one_or_unreadable(decision, given, found):
    question = Question("Which?", ("Paris", "Lyon", "12"), 0)
    read = matching.read_open(given, question.options)
    assert found == (UNREAD if read is None else asyncio.run(decision.match(question, read)))


def test_a_grader_may_judge_a_known_answer_with_a_few_more_words():
    assert matching.read_open("Answer: Paris, France", ["Paris"]) is None
    assert matching.read_open("Answer: Paris, France", ["Paris"], 3) == "Paris, France"


@pytest.mark.parametrize(
    "content",
    [
        [{"question": "How many?", "answer": 1200, "wrong": [12, "1,300"]}],
        'question,answer,Wrong\nHow many?,1200,"12 | 1,300"',
        'question,answer,wrong 1,wrong 2\nHow many?,1200,12,"1,300"',
        [{"question": "How many?", "answer": "6 * 200\n#### 1200", "wrong answers": "12; 1,300"}],
    ],
)
def test_rows_with_wrong_answers(load, content):
    (question,) = load(content).questions
    assert (question.options, question.answer) == (("1200", "12", "1,300"), 0)


def test_rows_without_an_answer_or_with_it_among_the_wrong_are_left_out(load):
    found = load("question,answer,wrong\nOne?,1,\nTwo?,,3\nHalf?,0.5,1/2")
    assert [question.options for question in found.questions] == [("1",)]
    assert found.skipped == ("line 3: no answer", "line 4: the answer is also a wrong one")


def test_answers_in_latex_need_the_extra_and_say_so(load, monkeypatch):
    monkeypatch.setattr(matching, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"peerscope\[math\]"):
        load([{"question": "Root?", "answer": "2\\sqrt{2}"}])


def test_math_verify_matches_other_forms_in_any_thread(load, decision):
    pytest.importorskip("math_verify")
    (question,) = load([{"question": "Root?", "answer": "2\\sqrt{2}", "wrong": ["4"]}]).questions
    assert asyncio.run(decision.match(question, "\\sqrt{8}")) == 0
    assert asyncio.run(decision.match(question, "3\\sqrt{2}")) == "3\\sqrt{2}"
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(asyncio.run, decision.match(question, "\\sqrt{16}")).result() == 1


def test_math500_is_read_whole(decision, shared_data):
    pytest.importorskip("math_verify")
    found = decision.load(str(shared_data / "questions/math500/test.jsonl"), QuestionMapping())
    assert len(found.questions) == 500
    for question in found.questions:
        boxed = read_final(f"So we have $\\boxed{{{question.options[0]}}}$.")
        assert asyncio.run(decision.match(question, boxed)) == 0


@pytest.mark.parametrize("reply", ["107 -> 307", "~~107~~ 307", "{'answer': '107'}", "(107)"])
def test_marks_around_a_known_answer_make_no_new_one(reply):
    assert matching.read_open(reply, ["107", "307"]) is None
    assert matching.read_open("Answer: 2x + 107", ["107", "307"]) == "2x + 107"
