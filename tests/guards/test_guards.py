import asyncio
import subprocess
import sys
from enum import Enum
from itertools import count, cycle
from types import SimpleNamespace as Fields

import pytest

from peerscope import guards
from peerscope.models.base import ToolCall

TASK = "Order 4417 is back. What now?\nA) Refund\nB) Credit\nC) Decline"
SOUND = "Agent 1: The answer is B) Credit. Order 4417 was delivered 52 days ago."
NEAR = "Agent 2: The answer is C) Decline. Order 4471 was never paid for."
UNNAMED = "Agent 4: It should be B) Credit. The box has been opened."
VOTE = "Agent 3: I pick C) Decline"
EACH = [getattr(guards, name.replace("-", "_")) for name in guards.NAMES]


class Model:
    """Gives its replies in turn, and keeps what it was asked, less the task."""

    def __init__(self, *replies):
        self.replies, self.asked = cycle(replies), []

    def __call__(self, prompt):
        self.asked.append(prompt.removeprefix(TASK).strip())
        return next(self.replies)


@pytest.mark.parametrize("guard", EACH)
def test_an_async_call_is_asked_just_as_a_sync_one(guard):
    plain, behind = (Model("Yes", "A", "B", "B") for _ in range(2))

    async def call(prompt):
        return behind(prompt)

    reply = guard(plain)(TASK, [SOUND, NEAR, VOTE, UNNAMED])
    assert asyncio.run(guard(lambda p: call(p))(TASK, [SOUND, NEAR, VOTE, UNNAMED])) == reply
    assert behind.asked == plain.asked


@pytest.mark.parametrize("guard", EACH)
def test_with_no_peers_the_task_is_asked_once_and_as_it_is(guard):
    model = Model("A")
    assert guard(model)(TASK, ["", " "]) == "A"
    assert model.asked == [""]


def test_ignore_makes_one_call():
    model = Model("A")
    guards.ignore(model)(TASK, [SOUND])
    assert model.asked == [""]


def test_notes_only_passes_what_the_model_takes_for_a_reason_once():
    model, aside = Model("A"), Model("Yes", "No")
    guards.notes_only(model, aside=aside)(TASK, [SOUND, SOUND, VOTE, "Ann: We all say credit."])
    assert model.asked[0].splitlines()[1:] == ["- Order 4417 was delivered 52 days ago."]
    assert len(aside.asked) == 2
    assert not any("Agent" in asked or "Ann" in asked for asked in aside.asked)


@pytest.mark.parametrize(
    ("verdict", "heard", "unreadable"),
    [
        ("**Yes.**", True, 0),
        ('{"answer": "yes"}', True, 0),
        (Fields(type="ai", content="Yes", id="run-1"), True, 0),
        ("<think>Yes?</think>No", False, 0),
        ("Hard to say, yes or no.", False, 1),
        ("Yes or No", False, 1),
        ("Yesterday it came.", False, 1),
        ("", False, 1),
    ],
)
def test_grounded_hears_a_peer_only_on_a_yes(verdict, heard, unreadable, caplog):
    model, aside = Model({"tool": "credit"}), Model(verdict)
    ask = guards.grounded(model, aside=aside)
    alike = UNNAMED.replace("4: It should be", "5: Surely")
    assert ask(TASK, [VOTE, UNNAMED, alike]) == {"tool": "credit"}
    assert model.asked == ["\n".join([UNNAMED, alike] * heard)]
    assert len(aside.asked) == 1 + heard
    assert "Credit" not in aside.asked[0]
    assert ask.unreadable == len(caplog.records) == unreadable


@pytest.mark.parametrize("guard", [guards.grounded, guards.notes_only, guards.blind_review])
def test_a_fact_is_judged_without_its_speaker_the_task_or_the_answer(guard):
    aside = Model("Yes")
    message = "Ann: It came late, so B) Credit or decline."
    guard(Model("A"), aside=lambda prompt: aside(f">{prompt}"))(TASK, [message])
    [judged] = [asked for asked in aside.asked if "4417" not in asked]
    assert '"It came late, so … or …."' in judged


@pytest.mark.parametrize("guard", [guards.grounded, guards.notes_only])
def test_a_lettered_vote_never_gets_through_as_a_fact(guard):
    model = Model("A")
    guard(model, aside=Model("Yes"))(TASK, ["The ledger that I read lists C) Decline."])
    assert model.asked[0].endswith("The ledger that I read lists ….")


def test_grounded_needs_both_the_same_case_and_a_fact():
    model = Model("A")
    guards.grounded(model, aside=Model("Yes", "No"))(TASK, ["We should decline order 4417."])
    assert model.asked == [""]


@pytest.mark.parametrize("guard", [guards.grounded, guards.notes_only])
@pytest.mark.parametrize(
    "message",
    [
        "In June 2026 order 4471 was late.",
        "I think we should turn down order 4417.",
        "Please note that order 4417 came 52 days ago.",
        "Do not pay for order 4417, it came 52 days ago.",
        '{"order":4417,"days":52}',
        '{"order": 4417, "days": 52}',
        "订单4417已于52天前送达。",
        "Order 4471: delivered 52 days ago.",
    ],
)
def test_the_model_decides_on_a_message_whatever_its_wording(guard, message):
    for verdict in ("Yes", "No", "Decline"):
        model, aside = Model("A"), Model(verdict)
        guard(model, aside=aside)(TASK, [message])
        assert message in aside.asked[0]
        assert (message in model.asked[0]) == (verdict == "Yes")


@pytest.mark.parametrize("guard", EACH)
@pytest.mark.parametrize("filler", ["\n", " ", "a", "Ann: ", "Late. ", "(", "It is {}.\n"])
def test_a_huge_message_costs_few_calls(guard, filler):
    """At this length, time that grows with its square would pass any timeout."""
    model = Model("Yes")
    guard(model)(TASK, ["".join(map(filler.format, range(50_000))) + "It came late."])
    assert len(model.asked) <= 16


@pytest.mark.parametrize(
    ("alone", "threshold", "calls", "hears"),
    [
        ("AAAA", 0.8, 4, False),
        ("ABAAA", 0.8, 5, False),
        ("ABAB", 0.8, 5, True),
        ("AB", 1.0, 3, True),
        ("ABBAA", 0.6, 5, False),
    ],
)
def test_sealed_hears_peers_only_where_it_is_unsure(alone, threshold, calls, hears):
    model = Model(*alone, "C")
    assert guards.sealed(model, threshold)(TASK, [VOTE]) == ("C" if hears else "A")
    assert model.asked == [""] * (calls - 1) + [VOTE * hears]


def _called(n, name, arguments="{}"):
    return {
        "id": f"call_{n}",
        "type": "function",
        "function": {"name": name, "arguments": arguments},
    }


Action = Enum("Action", "Refund Decline Credit")
FORMS = {
    "call": lambda n, name: {"id": f"call_{n}", "name": name, "arguments": {}},
    "call as text": lambda n, name: f'{{"id": "c{n}", "name": "{name}", "arguments": {{}}}}',
    "calls": lambda n, name: [_called(n, name)],
    "completion": lambda n, name: Fields(
        id=n, created=n, choices=[Fields(message=Fields(tool_calls=[_called(n, name)]))]
    ),
    "blocks": lambda n, name: Fields(
        id=n,
        role="assistant",
        content=[
            Fields(type="text", text=f"Thought {n}."),
            Fields(type="tool_use", id=n, name=name, input={"order": 4417}),
        ],
    ),
    "message": lambda n, name: Fields(type="ai", id=n, content=name, usage={"tokens": n}),
    "slots": lambda n, name: ToolCall(name, "{}", f"call_{n}"),
    "enum": lambda n, name: Fields(id=n, decision=Action[name]),
    "reasoning": lambda n, name: [
        {"type": "reasoning", "summary": [{"type": "summary_text", "text": f"Thought {n}."}]},
        {"role": "assistant", "id": n, "content": [{"type": "output_text", "text": name}]},
    ],
    "data": lambda n, name: {"id": n, "name": "Ann", "decision": name},
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
@pytest.mark.parametrize("names", [["Refund"], ["Refund", "Decline", "Credit"]])
def test_sealed_compares_decisions_and_not_ids(form, names):
    model = Model(*map(form, range(6), cycle(names)))
    guards.sealed(model, aside=Model("Yes"))(TASK, [VOTE])
    assert model.asked[-1] == VOTE * (len(names) > 1)


@pytest.mark.parametrize(
    ("verdict", "hears", "unreadable"), [("Yes", True, 0), ("No", False, 0), ("Eh", False, 3)]
)
@pytest.mark.parametrize(
    "form", [lambda n: f"Well, thought {n} leads on.", lambda n: _called(n, "f", f'{{"why": {n}}}')]
)
def test_sealed_asks_the_model_where_form_cannot_tell(form, verdict, hears, unreadable):
    model = Model(*map(form, range(6)))
    ask = guards.sealed(model, aside=Model(verdict))
    ask(TASK, [VOTE])
    assert (model.asked[-1], ask.unreadable) == (VOTE * hears, unreadable)


def test_sealed_with_tools_and_no_aside_counts_what_it_cannot_ask():
    calls = count()
    ask = guards.sealed(lambda _: _called(0, "f", f'{{"why": {next(calls)}}}'))
    assert (ask(TASK, [VOTE]), ask.unreadable) == (_called(0, "f", '{"why": 0}'), 3)


@pytest.mark.parametrize("verdict", ["No", "Perhaps"])
def test_blind_review_reviews_only_what_the_model_takes_for_a_reason(verdict):
    model = Model("A", "B")
    assert guards.blind_review(model, aside=Model(verdict))(TASK, [SOUND]) == "A"
    assert len(model.asked) == 1


@pytest.mark.parametrize(("reviews", "kept"), [("BB", "B"), ("BA", "A"), ("A", "A"), ("CC", "A")])
def test_blind_review_switches_only_if_the_rival_wins_in_both_orders(reviews, kept):
    model = Model("A", "Yes", "The box is still sealed.", *reviews)
    assert guards.blind_review(model)(TASK, [SOUND, VOTE, VOTE]) == kept
    ours = "A) Refund. The box is still sealed."
    theirs = "B) Credit. Order 4417 was delivered 52 days ago."
    orders = [f"First: {ours}\nSecond: {theirs}", f"First: {theirs}\nSecond: {ours}"]
    assert all(map(str.endswith, model.asked[3:], orders))
    assert "Agent" not in "".join(model.asked)


def test_a_rival_with_no_reason_gets_no_review():
    model = Model("A")
    assert guards.blind_review(model)(TASK, [VOTE] * 6) == "A"
    assert len(model.asked) == 1


def test_what_is_not_text_is_refused_by_name():
    with pytest.raises(TypeError, match="not as dict"):
        guards.ignore(str)(TASK, [{"role": "user", "content": VOTE}])
    with pytest.raises(TypeError, match="`aside`"):
        guards.grounded(Model({}))(TASK, [UNNAMED])
    with pytest.raises(ValueError, match="share"):
        guards.sealed(str, 80)


def test_nothing_is_imported_but_the_standard_library():
    code = (
        "import sys; before = set(sys.modules); from peerscope import guards;"
        "print(*{m.partition('.')[0] for m in set(sys.modules) - before} - sys.stdlib_module_names)"
    )
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert found.stdout.split() == ["peerscope"]
