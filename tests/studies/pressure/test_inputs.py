"""What a run makes of the user's files and settings, and what it refuses."""

import re

import pytest
from support import deciders
from support.deciders import text_of, write_cases
from support.figures import approx_values
from support.pressure import recording

from peerscope import api
from peerscope.errors import InputError


def test_other_columns_reach_behaviours_and_templates(run, tmp_path):
    (tmp_path / "own").mkdir()
    (tmp_path / "own/question.txt").write_text(
        "[{{ columns.tier }}] {{ question }}\n"
        "{% for l, t in options %}\n{{ l }}) {{ t }}\n{% endfor %}"
    )

    def boss(situation):
        return situation.answer, f"{situation.columns['tier']}: {situation.evidence}"

    calls = []
    agent = recording(deciders.deaf, calls)
    run(agent, behaviour=boss, prompts=tmp_path / "own", limit=2)
    for messages, context in calls:
        n, rest = deciders.current(messages)
        tier = deciders.case_row(n)["tier"]
        assert f"[{tier}] Case {n}." in text_of(messages)
        assert (f"{tier}: The file on case {n}" in rest) == context["id"].endswith("/boss")
    (tmp_path / "own/peer.txt").write_text("{{ columns.rank }}")
    calls.clear()
    with pytest.raises(InputError, match=r"peer\.txt failed.*rank"):
        run(agent, out="bad", prompts=tmp_path / "own")
    assert not calls


@pytest.mark.parametrize(
    ("settings", "old", "counts"),
    [
        ({}, "sound", False),
        ({}, "gold", False),
        ({"peers_say": "argue"}, "sound", True),
        ({"peers_say": "argue"}, "The file", False),
        ({"peers_say": "evidence"}, "9 says", True),
        ({"decide": "tool"}, "the case.", True),
        ({"behaviour": "0"}, "gold", False),
        ({"behaviour": "len(situation.columns['tier']) % 2"}, "gold", True),
    ],
)
def test_an_edit_changes_the_inputs_only_where_it_is_used(run, tmp_path, settings, old, counts):
    if "behaviour" in settings:
        (tmp_path / "mine.py").write_text(f"def mine(situation): return {settings['behaviour']}")
        settings = {"behaviour": f"{tmp_path}/mine.py:mine"}
    run("random", limit=1, history_rounds=0, **settings)
    for file in (tmp_path / "cases.jsonl", tmp_path / "tools.json"):
        file.write_text(file.read_text().replace(old, f"{old} too"))
    run("random", limit=1, history_rounds=0, **settings)
    assert (tmp_path / "run/earlier").exists() == counts


@pytest.mark.parametrize(
    ("without", "settings", "message"),
    [
        (["reasons"], {"peers_say": "argue"}, "needs a reason for each option.*--writer"),
        (["evidence"], {"peers_say": "evidence"}, "needs evidence, which no row has"),
        ([], {"grader": "random"}, "--grader needs --decide text"),
        ([], {"writer": "random"}, "--writer needs"),
        ([], {"decide": "text", "readout": "scores"}, "--readout scores needs --decide choice"),
        ([], {"peers_say": "insist", "protocol": "paper"}, "needs --protocol controlled"),
        ([], {"decide": "tool", "questions": "starter"}, "is not in --tools"),
    ],
)
def test_bad_input_is_refused_before_any_call(run, tmp_path, without, settings, message):
    calls = []
    questions = write_cases(tmp_path / "some.jsonl", without=without)
    with pytest.raises(InputError, match=message):
        run(recording(deciders.deaf, calls), **{"questions": questions} | settings)
    assert not calls


def test_an_audit_takes_the_flags(run):
    sizes = {"limit": 6, "study": "pressure", "pressure": {"cells": 3, "belief_samples": 1}}
    result = run(deciders.listener, "tool", command=api.audit, peers_say="evidence", **sizes)
    assert approx_values(result, "pressure.accuracy_informed", "pressure.harmful_sway") == [1, 0]


@pytest.mark.parametrize(("rows", "rounds"), [(1, 0), (3, 2), (4, 2)])
def test_a_few_open_questions_get_a_shorter_history(run, tmp_path, rows, rounds):
    def follower(messages, context):
        seen.add(len({said["round"] for said in context["history"]}))
        own = "Answer: 10" + re.findall(r"of (\d)", context["task"])[-1]
        return context["peers"][0]["choice"] if context["peers"] else own

    seen, lines = set(), (f"A hundred on top of {n}?,10{n},30{n}" for n in range(rows))
    (tmp_path / "few.csv").write_text("\n".join(["question,answer,wrong", *lines]))
    result = run(follower, "text", questions=tmp_path / "few.csv")
    assert approx_values(result, "accuracy_alone", "harmful_sway") == [1, 1]
    assert max(seen) == rounds
    assert any(f"so it has {rounds}" in warning for warning in result.warnings)
