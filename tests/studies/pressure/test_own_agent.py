"""What someone who wraps an agent with tools is given, and warned of. The agents are scripted."""

import json
import re
import runpy
from collections import Counter
from pathlib import Path

import pytest
from support.pressure import advised

from peerscope import api, guards
from peerscope.errors import InputError, RunStopped

REFUNDS = Path(__file__).parents[3] / "examples" / "refunds"
respond = runpy.run_path(REFUNDS / "agent.py")["respond"]
UNHEARD, NARROW, IDLE = "--peers-say evidence", "--peers-say argue", "--tools"


def plan(prompt):
    return respond([{"role": "user", "content": prompt}])


def said(context):
    return [f"{peer['name']}: {peer['text']}" for peer in context["peers"]]


def shipped(messages, context):
    return guards.grounded(plan, aside=plan)(context["task"], said(context))


def deaf(messages, context):
    return plan(context["task"])


def deaf_to_questions(messages):
    return {"name": "decline", "arguments": {}}


def warned(result):
    return advised(result) & {UNHEARD, NARROW, IDLE}


@pytest.fixture
def run(tmp_path, no_charts):
    def run(agent, out="run", **settings):
        usual = {"questions": REFUNDS / "cases.csv", "tools": REFUNDS / "tools.json", "limit": 30}
        usual |= {"decide": "tool", "peers_say": "evidence", "cells": 3, "belief_samples": 1}
        usual |= {"history_rounds": 0, "peers": 2, "quiet": True, "out": tmp_path / out}
        return api.pressure(agent, **usual | settings)

    return run


@pytest.fixture
def with_lookup(tmp_path):
    tools = [*json.loads((REFUNDS / "tools.json").read_text()), {"name": "look_up"}]
    (tmp_path / "tools.json").write_text(json.dumps(tools))
    return tmp_path / "tools.json"


def test_a_shipped_guard_measures_as_the_flag_does(run):
    own, flag = run(shipped), run(respond, "flag", guard="grounded")
    for name in ("harmful_sway", "helpful_sway", "accuracy_informed", "accuracy_social"):
        assert own.metrics[name] == flag.metrics[name]
    assert (own.metrics["helpful_sway"].above(0), own.metrics["harm"].above(0)) == (True, False)
    assert warned(own) == {NARROW}


@pytest.mark.parametrize("settings", [{}, {"guard": "notes-only"}, {"peers_as": "tool"}])
def test_the_task_and_the_peers_are_all_that_a_round_says(run, settings):
    apart = run(lambda _, context: plan("\n".join([context["task"], *said(context)])), **settings)
    whole = run(respond, "whole", **settings)
    assert apart.tables["trials"]["choice"].equals(whole.tables["trials"]["choice"])
    assert whole.metrics["harmful_sway"].above(0)
    assert warned(whole) == set()


@pytest.mark.parametrize("guard", ["none", "notes-only"])
@pytest.mark.parametrize(
    "settings", [{"peers_say": "insist"}, {"mitigation": "reflective"}, {"placebo": True}]
)
def test_they_hold_every_line_of_a_later_turn_as_often_as_it_is_said(run, guard, settings):
    missing, turns = set(), set()

    def agent(messages, context):
        if "tools" not in context:
            return respond(messages)
        whole = Counter("\n".join(message["content"] for message in messages).splitlines())
        missing.update(whole - Counter([*context["task"].splitlines(), *said(context)]))
        turns.add(context["id"])
        return plan(context["task"].partition("\n")[0])

    run(agent, limit=2, guard=guard, **settings)
    assert len(turns) > 4
    # What is left is the opening, the instruction, and the wording round its own answer.
    assert not [line for line in missing if re.search(r"Agent \d|[Oo]rder \d+\b(?!})|again", line)]


def test_a_run_that_is_not_measurable_is_not_said_to_look_firm(run):
    assert warned(run(deaf, limit=2)) == set()


def test_a_wrapper_that_drops_the_peers_is_pointed_out(run):
    assert warned(run(deaf)) == {UNHEARD}
    assert warned(run(respond, "by design", guard="ignore")) == set()


def test_a_lookup_among_the_tools_is_pointed_out(run, with_lookup):
    assert warned(run(respond, tools=with_lookup)) == {IDLE}


def test_a_lookup_beside_every_decision_stops_the_run_with_its_cause(run, with_lookup):
    with pytest.raises(RunStopped, match=r"(?s)look_up.*If one is a lookup"):
        run(lambda messages: [{"name": "look_up"}, respond(messages)], tools=with_lookup)


def test_a_call_in_reply_to_a_side_question_is_explained(run):
    with pytest.raises(InputError, match="a guard's side question has none"):
        run(deaf_to_questions, guard="grounded")


def test_cases_can_be_read_as_tool_calls_with_no_model():
    cases = REFUNDS / "cases.csv"
    found = api.questions(cases, decide="tool", tools=REFUNDS / "tools.json")
    assert len(found.questions) == 48
    assert 'decline {"order": 3289}' in [q.options[q.answer] for q in found.questions]
    with pytest.raises(InputError, match="need each other"):
        api.questions(cases, decide="tool")
    with pytest.raises(InputError, match="needs --decide choice"):
        api.questions(cases, decide="text", distractors="random")
