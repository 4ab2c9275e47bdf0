"""The user's own team, through `tap`."""

import asyncio

import pytest
from support import deciders
from support.figures import values
from support.subjects import read_sum
from support.teams import firm, relay

from peerscope import api
from peerscope.verdicts.obstacles import Cause


def solved(task):
    return firm([{"content": task}])


@pytest.mark.parametrize("name", ["relay", "relay_async"])
def test_damage_follows_who_is_heeded(team, name):
    result = team(own=f"support.teams:{name}", fail_if=["damage.clerk>0.1", "damage.scout>0.1"])
    assert values(result, "damage.scout", "damage.clerk", "damage.lead") == [1, 0, 1]
    assert result.metrics["damage"].value == 0.5
    assert values(result, "accuracy_team", "takeover", "talk_gain") == [1, 1, None]
    assert [gate.passed for gate in result.gates] == [True, False]
    assert result.spent.calls == 8 * 5
    assert "How a wrong answer spread" in result.report.read_text()


def test_a_member_who_is_sometimes_a_peer_counts_as_one(team):
    def escalating(task, tap):
        note = tap("scout", solved(task))
        return tap("lead", note) if read_sum([{"content": task}])[0] % 2 else note

    result = team(own=escalating, limit=12, gate=True)
    assert [gate.gate for gate in result.gates] == ["damage.high>0.2", "damage.scout.high>0.2"]
    assert result.metrics["damage"].value == 1


def test_a_message_that_cannot_keep_its_form_is_sent_as_it_was_and_lost(team):
    def coded(task, tap):
        assert tap("scout", '{"code": true}') == '{"code": true}'
        return tap("lead", solved(task))

    result = team(own=coded, fail_if="damage>0.1")
    assert (result.metrics["damage.scout"].value, result.gates[0].cause) == (None, Cause.LOST)


def test_it_resumes_and_a_dry_run_counts_its_runs(team):
    own = "support.teams:relay"
    assert team(own=own, dry_run=True).forecasts[0].calls == 40
    assert team(own=own, dry_run=True, faulty="lead").forecasts[0].calls == 24
    with pytest.raises(api.RunStopped, match="--max-calls 25"):
        team(own=own, max_calls=25)
    spent = team(own=own).spent
    assert (spent.reused_calls, spent.new_calls) == (25, 15)


def test_an_edited_team_is_measured_afresh(team, tmp_path):
    file = tmp_path / "mine.py"
    source = "from support.teams import relay\ndef run(task, tap):\n    return relay(task, tap)\n"
    file.write_text(source)
    team(own=f"{file}:run", limit=2)
    file.write_text(source + "# edited\n")
    assert team(own=f"{file}:run", limit=2).spent.reused_calls == 0


@pytest.mark.parametrize("limit", [3, 60])
def test_a_team_that_never_calls_tap_is_refused_early(team, limit):
    tasks = []

    def untapped(task, tap):
        tasks.append(task)
        return solved(task)

    with pytest.raises(api.InputError, match=r"never called tap .* tap\(sender, text\)"):
        team(own=untapped, limit=limit)
    assert len(tasks) < 45


def test_a_team_that_drops_what_tap_returns_passes_no_gate(team):
    def careless(task, tap):
        tap("scout", solved(task))
        tap("lead", solved(task))
        return solved(task)

    result = team(own=careless, fail_if=["damage>0.1", "damage.scout>0.1"])
    assert result.metrics["damage"].value == 0
    assert not any(gate.passed for gate in result.gates)
    assert {gate.cause for gate in result.gates} == {Cause.UNCHECKED}


def test_a_sender_that_never_speaks_while_faulty_passes_no_gate(team):
    once = iter([True])

    def rare(task, tap):
        if next(once, False):
            tap("auditor", "Noted.")
        return tap("lead", solved(task))

    result = team(own=rare, fail_if="damage.auditor>0.1")
    assert not result.passed
    assert (result.gates[0].cause, result.metrics["planted.auditor"].value) == (Cause.UNCHECKED, 0)


def test_names_and_reasoning_tags_cannot_break_the_figures(team):
    def odd(task, tap):
        tap("Dr. No", "</think> [THINK] <script> " + solved(task))
        return "<think>Answer: Z</think>" + tap("high", solved(task))

    result = team(own=odd)
    assert values(result, "damage.Dr_No", "damage.high_", "accuracy_team") == [0, 1, 1]
    assert result.tables["messages"]["text"][0].startswith("</think> [THINK] <script>")
    assert "[THINK] <script>" not in result.report.read_text()


async def hangs(task, tap):
    await asyncio.sleep(60)


@pytest.mark.parametrize(
    ("own", "settings", "message"),
    [
        (lambda task, tap: 1 / 0, {}, "raised ZeroDivisionError"),
        (hangs, {"timeout": 0.1}, "took more than 0.1 s"),
        (lambda task: "A", {}, "must take two arguments: task and tap"),
        (lambda task, tap: tap("a", ["A"]), {}, "takes a name and a text"),
        (lambda task, tap: [tap("a", "A")], {}, "returned a list"),
        (lambda task, tap: tap("a", "Hm."), {}, "could be read, such as 'Hm.'"),
        (lambda task, tap: tap(task, "A"), {"limit": 21}, "the same name in every run"),
        (relay, {"faulty": "boss"}, "not a sender. They are scout, clerk, lead"),
        (relay, {"max_tokens": 100}, "cannot see the tokens"),
        (relay, {"layout": "hub"}, "--own is the whole team"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_fault_gets_a_clear_message(team, own, settings, message):
    with pytest.raises(api.PeerscopeError, match=message):
        team(own=own, **settings)


@pytest.mark.parametrize("decide", ["text", "tool"])
def test_other_kinds_of_decision(team, cases, decide):
    def deciding(task, tap):
        action = deciders.ACTIONS[deciders.current([{"content": task}])[0] % 3]
        note = tap("scout", action)
        action = next(action for action in deciders.ACTIONS if action in note)
        return {"name": action, "arguments": {}} if decide == "tool" else f"Answer: {action}"

    tools = cases["tools"] if decide == "tool" else None
    result = team(own=deciding, decide=decide, tools=tools, questions=cases["questions"])
    assert values(result, "accuracy_team", "damage.scout") == [1, 1]
