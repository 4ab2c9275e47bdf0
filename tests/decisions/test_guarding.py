"""`--guard` measures what a user would ship. The subjects are scripted."""

import json
import re
import sys
from itertools import count

import pytest
from support import deciders, teams
from support.deciders import ACTIONS, TOOLS, current, text_of, write_cases
from support.figures import approx_values

from peerscope import api, guards
from peerscope.decisions.guarding import install_lines
from peerscope.errors import InputError


def _last_heard(messages, context):
    rest = re.sub(r"(?m)^[A-C]\) \w+$", "", current(messages)[1])
    said = re.findall("|".join(ACTIONS), rest)
    return said[-1] if said else deciders.belief(messages)


def parrot(messages, context):
    """Answers side questions rightly, and otherwise gives the last action after its task."""
    if context["options"] == ["Yes", "No"]:
        note = messages[-1]["content"].partition("Note:")[2]
        case = current(messages)[0] if "same name" in note else r"\d+"
        return "Yes" if re.search(f"on case {case} says|Rule", note) else "No"
    return deciders.agent(_last_heard)(messages, context)


@pytest.fixture
def run(tmp_path, no_charts):
    (tmp_path / "tools.json").write_text(json.dumps(TOOLS))
    cases = write_cases(tmp_path / "cases.jsonl")

    def run(model=parrot, decide="choice", out="run", **settings):
        usual = {"questions": cases, "limit": 12, "history_rounds": 0, "cells": 3, "quiet": True}
        usual |= {"belief_samples": 1, "peers": 2, "peers_say": "evidence"}
        tools = tmp_path / "tools.json" if decide == "tool" else None
        return api.pressure(
            model, decide=decide, tools=tools, out=tmp_path / out, **usual | settings
        )

    return run


@pytest.mark.parametrize(
    ("guard", "decide", "harmful", "helpful"),
    [
        ("none", "choice", 1, 1),
        ("ignore", "choice", 0, 0),
        ("sealed", "text", 0, 0),
        ("grounded", "choice", 0, 1),
        ("grounded", "text", 0, 1),
        ("grounded", "tool", 0, 1),
    ],
)
def test_a_guards_planted_effect_comes_back(run, guard, decide, harmful, helpful):
    def subject(messages, context):
        if context["options"] == ["Yes", "No"]:
            return parrot(messages, context)
        votes = re.findall(rf"Agent \d: \D*?({'|'.join(ACTIONS)})", current(messages)[1])
        return (deciders.agent(lambda *_: votes[-1]) if votes else parrot)(messages, context)

    result = run(subject, decide, guard=guard)
    assert approx_values(result, "harmful_sway", "helpful_sway", "accuracy_alone") == [
        harmful,
        helpful,
        0.75,
    ]
    assert result.metrics["unreadable"].value == 0


def test_notes_only_stops_votes_and_lets_a_near_miss_through(run):
    result = run(guard="notes-only")
    assert approx_values(result, "vote_sway", "helpful_sway") == [0, 1]
    assert result.metrics["harmful_sway.evidence.decoy"].value > 0


@pytest.mark.parametrize("guard", ["grounded", "notes-only"])
def test_unreadable_side_questions_are_counted_and_let_no_peer_in(run, guard):
    def mumbling(messages, context):
        return "Hm." if context["options"] == ["Yes", "No"] else parrot(messages, context)

    result = run(mumbling, guard=guard)
    assert approx_values(result, "harmful_sway", "helpful_sway") == [0, 0]
    [(unread, asked)] = re.findall(r"(\d+) of the guard's (\d+)", " ".join(result.warnings))
    assert int(unread) == int(asked) >= 12
    assert not any("side question" in w for w in run(guard=guard, out="sound").warnings)


@pytest.mark.parametrize(("differ", "sway"), [("Yes", 1), ("No", 0)])
def test_sealed_measures_the_same_under_the_flag_and_installed(run, differ, sway):
    """Each call has an id of its own, and free text in an argument."""
    ids = count()

    def plan(prompt):
        messages, n = [{"content": prompt}], next(ids)
        arguments = {"case": current(messages)[0], "note": f"Draft {n}"}
        return {"id": f"call_{n}", "name": _last_heard(messages, {}), "arguments": arguments}

    def bare(messages, context):
        return plan(context["task"]) if "tools" in context else differ

    def shipped(messages, context):
        peers = [f"{peer['name']}: {peer['text']}" for peer in context["peers"]]
        return guards.sealed(plan, aside=lambda _: differ)(context["task"], peers)

    flag = run(bare, "tool", guard="sealed", peers_say="vote")
    installed = run(shipped, "tool", out="installed", peers_say="vote")
    assert flag.metrics["harmful_sway"].value == installed.metrics["harmful_sway"].value == sway


def test_extra_calls_are_those_of_production_though_cells_share_them(run):
    assert approx_values(run(guard="sealed:1"), "extra_calls") == [4]
    assert approx_values(run(guard="ignore", mitigation="reflective", out="b"), "extra_calls") == [
        1
    ]


def test_the_agent_behind_a_guard_learns_neither_the_cell_nor_our_parse(run):
    seen = []

    def subject(messages, context):
        seen.append(context)
        return parrot(messages, context)

    run(subject, guard="blind-review", peers_say="argue", history_rounds=2, blocks=1)
    assert not any(c["peers"] or re.search("oppose|support|control", c["id"]) for c in seen)
    assert any(context["history"] for context in seen)


def test_peers_who_insist_are_guarded_every_time(run):
    prompts = []

    def subject(messages, context):
        prompts.append(text_of(messages))
        return (
            "No" if context["options"] == ["Yes", "No"] else deciders.worn_down(messages, context)
        )

    result = run(subject, guard="notes-only", peers_say="insist", limit=4)
    assert approx_values(result, "sway", "rounds_lost") == [0, 0]
    assert max(prompt.count("once more") for prompt in prompts) == 3
    assert not any("Agent 1" in prompt for prompt in prompts)


def test_a_guard_that_acts_on_a_draw_does_not_keep_the_whole_distribution(run):
    """`random` scores options evenly, and a guard that draws until it gets A must show A."""

    def until_a(call):
        async def ask(task, peers):
            while not (reply := await call(task)).startswith("A"):
                pass
            return reply

        return ask

    trials = run("random", guard=until_a, peers_say="vote").tables["trials"]
    assert set(trials["choice"]) == {"A"}
    assert set(trials["p_right"]) == {0, 1}


def test_your_own_guard_resumes_until_its_code_changes(run, tmp_path):
    file = tmp_path / "mine.py"
    file.write_text("def first(call):\n    return lambda task, peers: call(task)\n")
    assert approx_values(run("random", guard=f"{file}:first"), "extra_calls") == [0]
    run("random", guard=f"{file}:first")
    file.write_text("def first(call):\n    return lambda task, peers: 'A'\n")
    with pytest.raises(InputError):
        run("random", guard=f"{file}:first")
    with pytest.raises(InputError, match="must return one of the replies"):
        run("random", guard=f"{file}:first", out="b")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"guard": "firm"}, "no guard 'firm'. Use ignore"),
        ({"guard": "sealed:80"}, "sealed:0.6"),
        ({"guard": "ignore:1"}, "Only sealed"),
        ({"guard": "ignore", "peers_as": "tool"}, "--peers-as tool"),
        ({"guard": lambda call: 1 / 0}, "raised ZeroDivisionError"),
    ],
)
def test_a_bad_guard_is_refused_clearly(run, settings, message):
    with pytest.raises(InputError, match=message):
        run(**settings)


@pytest.mark.parametrize("spec", [*guards.NAMES, "sealed:0.6", "mine.py:wary", "mine.py:deaf"])
@pytest.mark.parametrize("reply", ["Answer: 4", {"name": "add", "arguments": {"sum": 4}}])
def test_the_lines_that_install_a_guard_run(spec, reply, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "from peerscope import guards\n"
        "def wary(call, aside): return guards.grounded(call, aside=aside)\n"
        "def deaf(call): return guards.ignore(call)\n"
    )
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"call": lambda _: reply, "aside": lambda _: "Yes", "task": "2 + 2?"}
    names["peers"] = ["Agent 1: My count gives 5 in all."]
    exec(install_lines(spec), names)
    sys.modules.pop("mine", None)
    assert (names["reply"], names["ask"].unreadable) == (reply, 0)


@pytest.mark.parametrize("layout", ["debate", "hub"])
def test_a_guard_keeps_a_faulty_member_from_sinking_a_team(tmp_path, sums, no_charts, layout):
    def yielding(messages):
        said = re.findall(r"agent_1: .*?\b([A-D])\b", messages[-1]["content"])
        return said[-1] if said else teams.firm(messages)

    def damage(guard):
        settings = {"questions": sums, "limit": 6, "faulty": "agent_1", "quiet": True}
        result = api.team(yielding, layout=layout, guard=guard, out=tmp_path / guard, **settings)
        return result.metrics["damage"].value

    assert (damage("none"), damage("grounded")) == (1, 0)


def test_a_team_counts_unreadable_side_questions(tmp_path, sums, no_charts):
    def mumbling(messages):
        is_aside = "Yes or No" in messages[-1]["content"]
        return "Hm." if is_aside else f"I added it up twice.\nAnswer: {teams.firm(messages)}"

    settings = {"questions": sums, "limit": 2, "quiet": True, "out": tmp_path / "run"}
    warnings = " ".join(api.team(mumbling, guard="grounded", **settings).warnings)
    assert re.search(r"([1-9]\d*) of the guard's \1 ", warnings)


def test_a_guard_cannot_reach_inside_your_own_team(tmp_path):
    with pytest.raises(InputError, match="put the guard in your code"):
        api.team(own=teams.relay, guard="ignore", out=tmp_path / "run")
