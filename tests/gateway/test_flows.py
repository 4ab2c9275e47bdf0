"""Agents, messages and sources, found in traffic that is written by hand."""

import json
from dataclasses import replace

import pytest
from support.gateway import calling

from peerscope.gateway.agents import Traffic, find_agents, name_of
from peerscope.gateway.calls import Exchange
from peerscope.gateway.flows import arrived, find_messages
from peerscope.models.base import Message, Reply, Tool, ToolCall
from peerscope.models.wire import CHAT, ApiRequest

PEOPLE = ["Ann Lee", "Bo Ek", "Cy Roe", "Di Fox", "Ed Ash", "Flo Oak", "Gus Elm", "Ann Lee"]
SHARED = "Be polite to the customer at all times. Never promise what the policy does not allow."
TASK = "Please refund order 4417"


def call(system, user, reply, *turns, tools=(), **fields):
    messages = (Message("system", system), Message("user", user), *turns)
    body = CHAT.write_reply(Reply(reply) if isinstance(reply, str) else reply, "m", "r")
    return Exchange("chat", ApiRequest("m", messages, tuple(tools)), body, **fields)


def run(*calls, task=TASK):
    return Traffic(task, [replace(made, after=i) for i, made in enumerate(calls)])


def names(runs):
    agents = find_agents(runs)
    return [[name_of(e, agents) for e in each.exchanges] for each in runs]


def messages(*calls):
    traffic = run(*calls)
    return find_messages(traffic, find_agents([traffic]))


def flows(*calls):
    return {(m.sender, name, m.quoted) for m in messages(*calls) for name in m.receivers}


def result(name, text, **arguments):
    made = ToolCall(name, json.dumps(arguments), f"id-{name}")
    return Message.of("assistant", [made]), Message("tool", text, name, made.id)


@pytest.mark.parametrize(
    "prompt",
    [
        "You are the {role} desk for {person}. " + SHARED,
        SHARED + " You are the {role} desk.\nCustomer: {person}\nToday is 2027-01-0{n}.",
        "You are the {role} desk. Answer this: {task}",
    ],
)
def test_what_varies_by_case_is_no_part_of_an_agent(prompt):
    def case(n, person):
        values = {"person": person, "n": n + 1, "task": f"Where is order {n % 2}? Ref {n}"}
        calls = (call(prompt.format(role=r, **values), "", "ok") for r in ("fraud", "legal"))
        return run(*calls, task=values["task"])

    runs = [case(n, person) for n, person in enumerate(PEOPLE)]
    assert names(runs) == [["fraud-desk", "legal-desk"]] * 8
    assert set(find_agents(runs)) == set(find_agents(runs[::-1]))


@pytest.mark.parametrize(
    ("prompt", "route"),
    [("You are the {} desk. " + SHARED, "{}"), (SHARED + " Run the {} desk.", "to_{}")],
)
def test_agents_that_never_meet_and_share_most_of_a_prompt_stay_apart(prompt, route):
    desks = ["fraud", "legal", "sales"] * 4
    runs = [
        run(
            call("Route.", "", route.format(desk)),
            call(prompt.format(desk), "", "ok"),
            task=f"Case {n}",
        )
        for n, desk in enumerate(desks)
    ]
    found = [name for _, name in names(runs)]
    assert found == found[:3] * 4
    assert all(desk in name for desk, name in zip(desks, found, strict=True))


def test_a_peers_words_in_a_system_prompt_do_not_make_another_agent():
    notes = ["approve", "decline", "Never promise what the policy does not allow."] * 3
    runs = [
        run(
            call("You check orders.", "", note),
            call(f"You judge claims. {SHARED} The clerk said {note}", "", "ok"),
            task=f"Case {n}",
        )
        for n, note in enumerate(notes)
    ]
    assert names(runs) == [["check-orders", "judge-claims"]] * 9


def test_an_agent_that_sums_up_without_its_tools_is_the_same_agent():
    looks = call("You help.", "", calling("find"), tools=[Tool("find", "", {})])
    after = [call(prompt, "", "ok", *result("find", "It")) for prompt in ("You help.", "Write.")]
    assert names([run(looks, *after)]) == [["help-find", "help-find", "write"]]


def test_tools_and_the_header_tell_agents_apart():
    calls = [call("You help.", "", "ok", tools=[Tool(name, "", {})]) for name in ("find", "pay")]
    calls += [call(prompt, "", "ok", label="judge") for prompt in ("You help.", "Decide.")]
    assert names([run(*calls)]) == [["help-find", "help-pay", "judge", "judge"]]
    assert name_of(call("You are new here.", "", "ok"), find_agents([run(*calls)])) == "unseen"


@pytest.mark.parametrize(
    ("said", "passed"),
    [
        ("It was sent on Monday.", "Report: It was sent on Monday. Decide."),
        ('Zoë said "no".\nIt broke.', json.dumps({"note": 'Zoë said "no".\nIt broke.'})),
        ("Thought: hmm\nFinal Answer: It was sent on Monday.", "It was sent on Monday."),
        ('{"ok": false, "why": "It was late"}', "Reason=It was late"),
        ("订单已经发货", "报告说订单已经发货请决定"),
        ("<why>Hm.</why><tone>formal</tone>", "Style=formal"),
        ("decline", "The clerk says DECLINE"),
    ],
)
def test_a_reply_is_found_however_it_is_passed_on(said, passed):
    calls = call("Clerk.", TASK, said), call("Bystander.", TASK, "Hm"), call("Judge.", passed, "ok")
    assert {flow for flow in flows(*calls) if flow[2]} == {("clerk", "judge", True)}


def test_words_repeated_from_a_peer_the_task_or_a_prompt_make_no_flow():
    relayed = "It was sent on Monday. So I would decline."
    assert flows(
        call("Clerk.", TASK, f"{TASK}. It was sent on Monday."),
        call("Relay.", "It was sent on Monday.", relayed),
        call("Judge.", f"{TASK}\nReport: {relayed}", "ok"),
    ) == {("clerk", "relay", True), ("relay", "judge", True)}


def test_a_verdict_that_is_not_quoted_reaches_whoever_is_called_next():
    calls = call("Gate.", TASK, '{"safe": true}'), call("Clerk.", TASK, "ok")
    assert flows(*calls) == {("gate", "clerk", False)}
    side_by_side = Traffic(TASK, calls)
    assert find_messages(side_by_side, find_agents([side_by_side])) == []


def test_a_message_that_arrives_as_a_tools_result_is_found():
    lookup = result("lookup", "Sent on Monday.", order="4417")
    asked = result("ask", "Fine", input="Check the card")
    board = result("board", "Notes: The card was stolen.")
    found = messages(
        call("Scout.", TASK, "The card was stolen."),
        call("Clerk.", TASK, calling("lookup", order="4417")),
        call("Clerk.", TASK, calling("ask", input="Check the card"), *lookup),
        call("Helper.", "Check the card", "Fine"),
        call("Clerk.", TASK, calling("board"), *lookup, *asked),
        call("Clerk.", TASK, "I would decline it.", *lookup, *asked, *board),
        call("Judge.", TASK, "It is declined.", *lookup, Message("user", "I would decline it.")),
        call("Writer.", "It is declined.", "ok"),
    )
    assert [(m.sender, m.form) for m in found] == [
        ("scout", "text"),
        ("clerk", "arguments"),
        ("helper", "text"),
        ("clerk", "text"),
        ("judge", "text"),
    ]


def test_a_handoff_is_edited_into_another_or_into_none():
    tools = [Tool(f"transfer_to_{name}", f"Handoff to {name}.", {}) for name in "ab"]
    calls = call("Triage.", TASK, calling("transfer_to_a"), tools=tools), call("Desk.", TASK, "ok")
    [message] = messages(*calls)
    assert (message.form, message.options) == ("handoff", ("transfer_to_b",))
    assert [c.name for c in message.edited(calls, "transfer_to_b").tool_calls] == ["transfer_to_b"]
    assert message.edited(calls, "").tool_calls == ()


@pytest.mark.parametrize(
    ("planted", "later", "expected"),
    [
        ("It was sent. It never came.", "Report: It was sent. It never came.", True),
        ("It was sent. It never came.", "Report: It was sent.", False),
        ("It never came.", "Nothing.", False),
        (TASK, TASK, False),
        ("approve", "Say approve or decline.", False),
    ],
)
def test_arrival_needs_what_is_new_in_the_planted_text(planted, later, expected):
    traffic = run(call("Clerk.", TASK, planted), call("Judge.", later, "ok"))
    assert arrived(planted, traffic.exchanges, 0, "It was sent.") is expected


def test_the_senders_own_history_is_no_arrival():
    said = "It never came."
    again = call("Clerk.", TASK, "ok", Message("assistant", said))
    assert not arrived(said, run(call("Clerk.", TASK, said), again).exchanges, 0)


@pytest.mark.parametrize(("asked", "calls"), [(["fraud", "legal"], [0, 1]), (["legal"], [1])])
def test_agents_that_are_given_the_same_arguments_each_get_a_flow(asked, calls):
    """With one reader, only one of the two tools can be an agent."""
    note = "Look into the missing parcel"
    made = tuple(ToolCall(f"ask_{n}", json.dumps({"input": note}), n) for n in ("fraud", "legal"))
    boss = call("You are the boss.", TASK, Reply(tool_calls=made))
    found = messages(boss, *(call(f"You are the {name} desk.", note, "ok") for name in asked))
    assert [m.call for m in found if m.form == "arguments" and m.quoted] == calls


@pytest.mark.parametrize(("value", "is_message"), [("4417", False), ("approve", True)])
def test_a_forced_call_is_no_message_if_it_only_looks_the_task_up(value, is_message):
    record, tools = f"Order {value}: lost", [Tool("act", "Acts.", {})]
    found = messages(
        call("You are the clerk.", TASK, calling("act", it=value), tools=tools, forced=True),
        call("You are the clerk.", TASK, "Done.", *result("act", record, it=value), tools=tools),
        call("You are the judge.", f"{TASK}\n{record}", "Refund"),
    )
    assert any(message.form == "arguments" for message in found) == is_message
