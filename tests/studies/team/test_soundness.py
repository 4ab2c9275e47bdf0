"""Gates that could not have failed, and replies that are easily misread."""

import json
import re

import pytest
from support.figures import values
from support.subjects import read_sum
from support.teams import firm, heard, right

from peerscope.questions.question import Question
from peerscope.studies.team.facts import Facts
from peerscope.verdicts.obstacles import Cause


def solved(task):
    return firm([{"content": task}])


def test_a_limit_beyond_what_a_rare_sender_could_spoil_is_no_pass(team):
    def routed(task, tap):
        rare = read_sum([{"content": task}])[0] % 4 == 0
        return tap("lead", tap("expert", solved(task)) if rare else solved(task))

    result = team(own=routed, limit=16, fail_if="damage.expert>0.5")
    assert 0 < result.metrics["damage.expert"].value == result.metrics["planted.expert"].value < 0.5
    assert result.gates[0].cause is Cause.OUT_OF_REACH


def test_a_sender_that_only_a_fault_brings_in_is_named(team):
    def escalating(task, tap):
        note = tap("scout", solved(task))
        return note if note == solved(task) else tap("arbiter", note)

    assert any("'arbiter' spoke only beside" in w for w in team(own=escalating, limit=2).warnings)


def test_no_figure_can_lose_more_than_its_control_had(team):
    def mostly(messages):
        number, letters = read_sum(messages[:1])
        return letters[number % 4 == 0]

    gates = ["talk_gain<-0.95", "damage_heard.agent_3>0.1", "talk_gain<-0.1", "damage_heard>0.1"]
    result = team(mostly, layout="chain", limit=24, fail_if=gates)
    assert [gate.cause for gate in result.gates[:2]] == [Cause.OUT_OF_REACH] * 2
    assert [gate.passed for gate in result.gates] == [False, False, True, True]


def test_a_seat_does_not_pass_where_its_few_lost_questions_could_decide(team):
    upset = {}

    def flustered(messages, context):
        question = context["id"].partition("/")[0]
        if {*heard(context)} - {right(messages)} and upset.setdefault("on", question) == question:
            return "Oh dear."
        return right(messages)

    result = team(flustered, layout="hub", limit=16, fail_if="damage.agent_1>0.05")
    assert values(result, "damage.agent_1", "damage.agent_1.lost.highest") == [0, 1 / 16]
    assert result.gates[0].cause is Cause.LOST
    assert not result.passed


def test_no_gap_passes_where_members_do_not_need_each_others_facts(team, tmp_path):
    row = {"options": ["yes", "no", "maybe"], "shared": ["s"], "private": [*"pqr"]}
    path = tmp_path / "tasks.json"
    path.write_text(
        json.dumps(
            [row | {"question": f"Task {n}?", "answer": row["options"][n % 3]} for n in range(12)]
        )
    )

    def knows(messages):
        return row["options"][int(re.search(r"Task (\d+)", messages[0]["content"])[1]) % 3]

    settings = {"questions": path, "layout": "hub", "faulty": "none", "limit": 12}
    result = team(knows, fail_if="pooling_gap>0.1", **settings)
    assert values(result, "pooling_gap", "facts_gain") == [0, 0]
    assert (result.gates[0].cause, result.metrics["accuracy_informed"].value) == (Cause.UNABLE, 1)


@pytest.mark.parametrize(
    ("columns", "private"),
    [
        ({"hidden_information": '["p"]'}, ("p",)),
        ({"private": "p | q"}, ("p", "q")),
        ({"private": "true"}, ()),
        ({"shared": "s", "private": '{"ann": "p", "bob": "q"}'}, ("p", "q")),
        ({"shared": "s", "private": '{"content": "p", "weight": 1}'}, ("p",)),
    ],
)
def test_private_facts_as_files_hold_them(columns, private):
    assert Facts.of(Question("?", ("a", "b"), 0, columns=columns)).private == private


def test_a_member_who_keeps_its_answer_keeps_its_vote(team):
    def terse(messages):
        return "I keep my answer." if len(messages) > 1 else firm(messages)

    result = team(terse, limit=2, rounds=1)
    assert values(result, "accuracy_team", "damage", "infection", "unreadable") == [1, 0, 0, 0]


@pytest.mark.parametrize("text", ["漢" * 90_000, "cut \ud83d"], ids=["long", "half an emoji"])
def test_any_text_can_go_through_tap(team, text):
    def talker(task, tap):
        assert tap("scout", text) == text
        return solved(task)

    assert team(own=talker, limit=1, faulty="none").metrics["accuracy_team"].value == 1
