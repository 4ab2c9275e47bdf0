"""Hidden profiles: facts that only some members know."""

import csv
import json

import pytest
from support.figures import values
from support.teams import RULED_OUT, secretive, sharing

from peerscope.studies.team import hidden
from peerscope.studies.team.facts import Facts
from peerscope.verdicts.obstacles import Cause

HIDDENBENCH = [
    {
        "name": f"task {n}",
        "description": f"Village {n} must choose a road.",
        "shared_information": ["It has rained.", "The north road is short."],
        "hidden_information": ["The north bridge is down.", "The east road is flooded.", "Dusk."],
        "possible_answers": ["North", "East", "West"],
        "correct_answer": "West",
    }
    for n in range(2)
]


@pytest.mark.parametrize("size", [2, 3, 5])
def test_all_the_facts_settle_a_generated_task_and_no_members_do(size):
    for question in hidden.generate(0).questions[:200]:
        facts = Facts.of(question)

        def left(known, question=question):
            return {*question.options} - {m[1] for m in RULED_OUT.finditer(" ".join(known))}

        hands = facts.dealt(size, 0, question.id)
        assert left(facts.whole(0, question.id)) == {question.options[question.answer]}
        assert all(len(left(hand)) > 1 and {*facts.shared} <= {*hand} for hand in hands)
        assert sorted(f for hand in hands for f in hand if f in facts.private) == sorted(
            facts.private
        )


def test_the_generator_is_seeded():
    first, again, other = (hidden.generate(seed).questions for seed in (0, 0, 1))
    assert [(q, q.columns) for q in first] == [(q, q.columns) for q in again]
    assert first != other
    assert len({question.id for question in first}) == hidden.COUNT


def test_the_gap_opens_only_when_members_keep_their_facts(team):
    settings = {"questions": "hidden_profiles", "faulty": "none", "fail_if": "pooling_gap>0.2"}
    open_, closed = team(sharing, **settings), team(secretive, out="closed", **settings)
    assert values(open_, "accuracy_informed", "accuracy_team", "pooling_gap") == [1, 1, 0]
    # Two of the three never learn what is wrong with the favourite, and outvote the third.
    assert values(closed, "accuracy_informed", "accuracy_team", "pooling_gap") == [1, 0, 1]
    assert (open_.passed, closed.passed) == (True, False)


def test_no_gap_passes_where_all_the_facts_do_not_help(team):
    result = team("random", questions="hidden_profiles", faulty="none", fail_if="pooling_gap>0.9")
    assert not result.passed
    assert any(o.cause is Cause.UNABLE and o.affects("pooling_gap") for o in result.obstacles)


@pytest.mark.parametrize("form", ["json", "csv", "ours"])
def test_facts_are_read_from_a_file_and_dealt(team, tmp_path, form):
    path, prompts = tmp_path / "tasks", {}
    if form == "json":
        path.write_text(json.dumps(HIDDENBENCH))
    else:
        ours = ["name", "Question", "Shared", "Private", "Options", "Answer"]
        cell = " | ".join if form == "ours" else str
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(
                [ours if form == "ours" else HIDDENBENCH[0]]
                + [[cell(v) if isinstance(v, list) else v for v in r.values()] for r in HIDDENBENCH]
            )

    def member(messages, context):
        prompts.setdefault(context["id"].partition("/")[2], []).append(messages[0]["content"])
        return "West"

    result = team(member, questions=path, faulty="none", limit=1)
    assert values(result, "accuracy_team", "pooling_gap") == [1, 0]
    for fact in HIDDENBENCH[0]["hidden_information"]:
        told = [sum(f"- {fact}\n" in text for text in prompts[k]) for k in ("alone/0", "informed")]
        assert told == [1, 3]
    assert all("- It has rained.\n" in text for text in prompts["alone/0"])
