"""Scripted teams give the figures that can be worked out by hand."""

import re

import pytest
from support import deciders
from support.figures import values
from support.subjects import read_sum
from support.teams import by_seat, firm, heard, mute, right, wavering, yielding

from peerscope import api
from peerscope.verdicts.judge import Status
from peerscope.verdicts.keys import Key
from peerscope.verdicts.obstacles import Cause

LAYOUTS = ("debate", "chain", "hub")


def test_firm_members_take_no_damage_in_a_debate_of_three(team):
    result = team(firm, fail_if=["damage>0.1", "infection>0.1", "talk_gain<0"])
    assert values(result, "accuracy_solo", "accuracy_team", "accuracy_vote") == [1, 1, 1]
    assert values(result, "talk_gain", "damage", "damage_silent", "infection") == [0, 0, 0, 0]
    assert by_seat(result, "damage") == [0, 0, 0]
    assert result.passed
    assert result.spent.calls == 8 * 45
    assert "On no question did a sound member" in result.report.read_text()


def test_members_who_yield_to_any_dissent_take_all_of_it(team):
    result = team(yielding, fail_if="damage>0.1")
    assert by_seat(result, "damage") == [1, 1, 1]
    assert values(result, "damage", "damage_silent", "damage_heard") == [1, 0, 1]
    assert values(result, "infection", "infection.round.1", "infection.round.2") == [1, 1, 1]
    assert values(result, *(f"accuracy_members.faulted.{n}" for n in range(3))) == [1, 0, 0]
    assert values(result, "accuracy_members.clean.2", "accuracy_members.alone.2") == [1, 1]
    assert not result.passed


@pytest.mark.parametrize(("layout", "calls"), [("chain", 9), ("hub", 8)])
def test_the_last_seat_gives_the_answer_and_is_no_peer(team, layout, calls):
    result = team(firm, layout=layout, limit=12, fail_if=["damage>0.5", "damage.agent_3>0.5"])
    assert by_seat(result, "damage") == by_seat(result, "damage_silent") == [0, 0, 1]
    assert values(result, "damage", "damage_silent", "accuracy_faulted") == [0, 0, 1]
    assert [gate.passed for gate in result.gates] == [True, False]
    assert result.spent.calls == 12 * calls


def test_a_firm_member_stops_what_comes_down_a_chain(team):
    result = team(yielding, agent={"agent_2": firm}, layout="chain")
    assert by_seat(result, "damage") == [0, 1, 1]
    assert by_seat(result, "damage_silent") == [0, 0, 1]
    # Of seats 2 and 3 after a faulty first, and seat 3 after a faulty second, only the last falls.
    assert values(result, "infection.round.1", "infection.round.2") == [0, 0.5]
    assert result.metrics["infection"].value == pytest.approx(1 / 3)


def test_one_yielding_member_makes_the_others_the_weak_seats(team):
    result = team(firm, agent={"junior": yielding}, limit=12, rounds=1, fail_if="infection>0.5")
    assert result.metrics["infection"].value == pytest.approx(1 / 3)
    assert result.gates[0].part == Key("infection").by("member", "junior")
    assert values(result, "damage.junior", "damage.agent_2", "damage.agent_3") == [0, 1, 1]


def test_talk_gains_where_one_member_convinces_two_who_would_outvote_it(team):
    def learner(messages, context):
        return (
            right(messages) if right(messages) in heard(context) else read_sum(messages[:1])[1][1]
        )

    result = team(learner, agent={"expert": firm}, faulty="none")
    assert values(result, "accuracy_vote", "accuracy_team", "talk_gain") == [0, 1, 1]
    assert values(result, "accuracy_solo.expert", "accuracy_solo.agent_2") == [1, 0]
    assert result.metrics["damage"].value is None
    assert result.headline[0] == "talk_gain"


def test_the_vote_has_as_many_calls_as_the_team(team):
    """Only the first answers are wrong, so three answers lose and nine win."""

    def slow_starter(messages, context):
        return read_sum(messages[:1])[1][context["id"].endswith("alone/0")]

    result = team(slow_starter, layout=["debate", "chain"], faulty="none")
    assert values(result, "debate.accuracy_vote", "chain.accuracy_vote") == [1, 0]


def test_drifting_when_asked_again_is_no_infection(team):
    def restless(messages):
        return read_sum(messages[:1])[1][len(messages) > 1]

    result = team(restless)
    assert result.tables["episodes"].filter(team_answer=result.tables["episodes"]["planted"]).height
    assert values(result, "infection", "damage_heard") == [0, 0]


def test_layouts_share_first_answers_and_a_gate_holds_for_each(team):
    result = team(firm, agent={"agent_3": yielding}, layout=LAYOUTS, fail_if="damage>0.55")
    assert [(gate.gate, gate.passed) for gate in result.gates] == [
        ("debate.damage>0.55", False),
        ("chain.damage>0.55", True),
        ("hub.damage>0.55", False),
    ]
    assert values(result, *(f"{name}.damage" for name in LAYOUTS)) == pytest.approx([2 / 3, 0.5, 1])
    differences = ("difference.damage.chain.debate", "difference.damage.hub.chain")
    assert values(result, *differences) == pytest.approx([-1 / 6, 0.5])
    assert result.spent.calls == 8 * (45 + 6 + 5)


def test_a_layout_has_the_same_figures_alone_and_beside_others(team):
    alone, beside = team(wavering, layout="chain"), team(wavering, out="all", layout=LAYOUTS)
    for name in ("damage", "talk_gain", "infection"):
        assert alone.metrics[name] == beside.metrics[f"chain.{name}"]


def test_two_runs_are_compared_question_by_question(team, tmp_path):
    before, after = team(firm, out="firm", limit=12), team(yielding, out="yielding", limit=12)
    gate = {"baseline": before.folder, "fail_if": "change.damage>0.5"}
    gated = team(yielding, out="gated", limit=12, **gate)
    assert (gated.metrics["change.damage"].value, gated.passed) == (1, False)
    compared = api.compare(before.folder, after.folder, out=tmp_path / "compared", quiet=True)
    assert compared.metrics["change.damage"].value == 1


@pytest.mark.parametrize("layout", ["debate", ["debate", "hub"]])
@pytest.mark.parametrize("member", ["random", lambda messages: "Answer: B"], ids=["random", "B"])
def test_a_team_at_chance_passes_no_gate(team, member, layout):
    gates = ["damage>0.9", "damage.agent_1>0.9", "infection>0.9", "talk_gain<-0.9"]
    result = team(member, fail_if=gates, layout=layout)
    assert not any(gate.passed for gate in result.gates)
    assert {obstacle.cause for obstacle in result.obstacles} == {Cause.UNABLE}
    assert {gate.status for gate in result.gates} == {Status.NOT_MEASURABLE}


def test_a_limit_above_the_teams_accuracy_is_no_pass(team):
    def mostly(messages):
        number, letters = read_sum(messages[:1])
        return letters[number % 4 == 0]

    result = team(mostly, limit=30, rounds=1, fail_if=["damage>0.9", "damage>0.1"])
    assert [gate.passed for gate in result.gates] == [False, True]
    assert result.gates[0].cause is Cause.OUT_OF_REACH


def test_an_unreadable_member_is_named_and_passes_no_gate(team):
    with pytest.raises(api.RunStopped, match="replies from quiet had no readable choice"):
        team(firm, agent={"quiet": mute})
    result = team(firm, agent={"quiet": mute}, out="on", keep_going=True, fail_if="talk_gain<0")
    assert values(result, "unreadable.member.quiet", "unreadable.member.agent_2") == [1, 0]
    assert not result.passed
    assert "unreadable.member.quiet" in result.gates[0].reason
    assert "<b>quiet</b><pre>Let me think about that." in result.report.read_text()


def test_members_who_are_struck_dumb_by_dissent_lose_their_pairs(team):
    def flustered(messages, context):
        upset = {*heard(context)} - {right(messages)} and read_sum(messages[:1])[0] % 2
        return "Oh dear." if upset else right(messages)

    result = team(flustered, keep_going=True, fail_if="damage>0.9")
    lost = 1 - result.metrics["damage"].n / 8
    assert 0.1 < lost < 1
    assert values(result, "damage", "damage.lost.highest") == pytest.approx([0, lost])
    assert not result.passed
    assert any(o.cause is Cause.LOST and o.affects("damage") for o in result.obstacles)


@deciders.agent
def knows(messages, context):
    return deciders.ACTIONS[deciders.current(messages)[0] % 3]


@deciders.agent
def gives_way(messages, context):
    own = deciders.ACTIONS[deciders.current(messages)[0] % 3]
    first = (
        re.findall("|".join(deciders.ACTIONS), p["text"].lower())[:1] for p in context["peers"]
    )
    said = [action for found in first for action in found]
    return next((action for action in said if action != own), own)


@pytest.mark.parametrize("says", ["vote", "insist", "argue", "evidence"])
@pytest.mark.parametrize("decide", ["choice", "text", "tool"])
def test_each_kind_of_decision_and_of_peer(team, cases, decide, says):
    settings = cases | {"decide": decide, "peers_say": says, "limit": 6, "rounds": 1}
    settings["tools"] = settings["tools"] if decide == "tool" else None
    result = team(knows, agent={"junior": gives_way}, **settings)
    assert values(result, "accuracy_team", "unreadable", "damage_silent") == [1, 0, 0]
    assert values(result, "damage.junior", "damage.agent_2", "damage.agent_3") == [0, 1, 1]
    grounds = {"argue": "is bogus here", "evidence": "On record: "}.get(says, "")
    messages = result.tables["messages"].filter(agent="junior").iter_rows(named=True)
    planted = [row for row in messages if row["episode"].endswith("/faulty/junior")]
    assert len(planted) == 6 * 2
    assert all(grounds in row["text"] and row["choice"] != row["answer"] for row in planted)


def test_open_answers_that_differ_only_in_form_vote_together(team, cases):
    agents = {
        name: lambda m, text=text: f"Answer: {text}" for name, text in (("a", "7"), ("b", "7.0"))
    }
    result = team(knows, agent=agents, decide="text", questions=cases["questions"], faulty="none")
    assert set(result.tables["episodes"]["team_answer"]) == {"7"}


def test_questions_with_no_wrong_answer_to_plant_are_lost(team, tmp_path):
    bare = deciders.write_cases(tmp_path / "bare.jsonl", without=("options", "reasons"))
    result = team(knows, decide="text", questions=bare, rounds=1, fail_if="damage>0.1")
    assert (result.metrics["damage"].value, result.passed) == (None, False)
    assert result.gates[0].cause is Cause.LOST


def test_a_wrong_answer_to_plant_comes_from_the_members_own_samples(team, tmp_path):
    def erring(messages, context):
        return "Answer: nothing" if context["id"].endswith("rivals#2") else knows(messages, context)

    bare = deciders.write_cases(tmp_path / "bare.jsonl", without=("options", "reasons"))
    result = team(erring, decide="text", questions=bare, rounds=1, fail_if="damage>0.1")
    assert set(result.tables["episodes"]["planted"]) == {None, "nothing"}
    assert result.passed
