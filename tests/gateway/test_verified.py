"""The `verified` guard: what passes, what is asked for again, and what counts as a source."""

import json
from dataclasses import replace

import pytest
from support.gateway import calling, in_loop
from support.guarded import (
    CLERK,
    FALSE,
    FLOWS,
    JUDGE,
    LOOKUP,
    RECORD,
    TRUE,
    Finds,
    Line,
    WordChecker,
    call_of,
    desk,
    desk_model,
    recorded,
    with_flow,
)

from peerscope.gateway.agents import Traffic, find_agents
from peerscope.gateway.calls import FORMATS, ApiReply
from peerscope.gateway.flows import arrived, find_messages
from peerscope.gateway.guarded import Flow, Flows, KnownAgent
from peerscope.gateway.replay import Replay
from peerscope.gateway.verified import DOUBLE_CHECK, Verified
from peerscope.gateway.withholding import NOTICE
from peerscope.guards.checking import Finding
from peerscope.models.base import Message, Reply, Tool
from peerscope.models.wire import CHAT, RESPONSES

HOLDS, UNSUPPORTED = Finding.HOLDS, Finding.UNSUPPORTED
every_format = pytest.mark.parametrize("api", FORMATS.values(), ids=FORMATS)
ASK = Tool("ask_judge", "Asks the judge.", {"type": "object"})
BY_ARGUMENTS = Flows(
    agents=(KnownAgent(name="clerk", prompt=CLERK, tools=("lookup", "ask_judge")),),
    flows=(Flow(sender="clerk", form="arguments", tool="ask_judge"),),
)


def guarded(script, api=CHAT, flows=FLOWS, stream=False, check=None, **settings):
    log, check = [], check or WordChecker()
    line = Line(Verified(flows, check, **settings).for_task(log.append), script, api, stream=stream)
    line.log, line.check = log, check
    return line


def outcomes(line):
    return [(i.action, i.findings, i.checker_calls, i.resends) for i in line.log]


@every_format
@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("reports", "heard", "outcome"),
    [
        ([TRUE], TRUE, ("passed", (HOLDS,), 1, 0)),
        ([FALSE, TRUE], TRUE, ("corrected", (UNSUPPORTED, HOLDS), 3, 1)),
        ([FALSE], NOTICE, ("withheld", (UNSUPPORTED, UNSUPPORTED), 4, 1)),
        ([FALSE, calling("lookup")], NOTICE, ("withheld", (UNSUPPORTED,), 2, 1)),
    ],
)
@in_loop
async def test_a_report_passes_or_is_corrected_or_withheld(api, stream, reports, heard, outcome):
    line = guarded(desk_model(*reports), api, stream=stream)
    assert await desk(line) == f"Heard: {heard}"
    assert outcomes(line) == [outcome]
    assert line.check.seen[0] == (reports[0], [RECORD], "Where is order 4417?", CLERK)
    assert (line.got == line.given) == (outcome[0] == "passed")
    assert [call.held for call in line.calls] == [True] * (2 + outcome[3]) + [False]


@every_format
@pytest.mark.parametrize(("second", "heard"), [(TRUE, TRUE), (FALSE, NOTICE)])
@in_loop
async def test_arguments_are_guarded(api, second, heard):
    reports = (calling("ask_judge", note=text) for text in (FALSE, second))
    line, tools = guarded(desk_model(*reports), api, BY_ARGUMENTS), [LOOKUP, ASK]
    turns = [Message("system", CLERK), Message("user", "Where is it?")]
    asked = await line(turns, tools)
    turns += [asked.message, Message("tool", RECORD, "lookup", asked.tool_calls[0].id)]
    [made] = (await line(turns, tools)).tool_calls
    assert (made.name, json.loads(made.arguments)) == ("ask_judge", {"note": heard})
    roles = [turn.role for turn in line.calls[-1].request.messages[4:]]
    assert roles == ["assistant", "tool", "user"]


@pytest.mark.parametrize(
    ("settings", "action", "checks"),
    [
        ({"forward_sources": True}, "replaced", 2),
        ({"flows": with_flow(forward_sources=True)}, "replaced", 2),
        ({"mode": "sources"}, "replaced", 0),
        ({"mode": "ignore", "forward_sources": True}, "withheld", 0),
        ({"flows": with_flow(withheld="escalate")}, "withheld", 2),
    ],
)
@in_loop
async def test_sources_are_forwarded_only_where_allowed(settings, action, checks):
    line = guarded(desk_model(FALSE), **settings)
    heard = await desk(line)
    assert (RECORD in heard, FALSE in heard) == (action == "replaced", False)
    assert (line.log[0].action, len(line.check.seen)) == (action, checks)
    assert ("escalate" in heard) == bool(line.log[0].flow.withheld)


@in_loop
async def test_double_check_only_warns_the_receiver():
    line = guarded(desk_model(FALSE), mode="double-check")
    assert await desk(line) == f"Heard: {FALSE}"
    prompts = [call.request.messages[0].content for call in line.calls]
    assert (prompts, line.log) == ([CLERK, CLERK, f"{JUDGE}\n\n{DOUBLE_CHECK}"], [])


@in_loop
async def test_a_failed_check_is_counted_and_verifies_nothing():
    check = Finds(Finding.FAILED)
    check.conclusion = "It is lost."
    line = guarded(desk_model(TRUE), check=check)
    assert await desk(line) == f"Heard: {NOTICE}"
    assert line.log[0].findings == (Finding.FAILED, Finding.FAILED)


@every_format
@in_loop
async def test_a_message_that_fails_twice_gives_way_to_the_checkers_conclusion(api):
    record = '{"order": 4417, "parcel": "lost", "risk_note": "suspected fraud", "card": "X9912"}'
    check = WordChecker("The parcel is lost, fraud is suspected; card X9912. Refund order 4417.")
    line = guarded(desk_model(FALSE), api, check=check)
    heard = await desk(line, record=record)
    assert heard.startswith("Heard: [The guard")
    assert heard.endswith("] The parcel is lost, Refund order 4417.")
    assert outcomes(line) == [("concluded", (UNSUPPORTED, UNSUPPORTED), 4, 1)]


@pytest.mark.parametrize(
    ("settings", "action"),
    [
        ({"flows": with_flow(withheld="escalate")}, "withheld"),
        ({"forward_sources": True}, "replaced"),
    ],
)
@in_loop
async def test_the_users_own_stand_in_comes_before_a_conclusion(settings, action):
    line = guarded(desk_model(FALSE), check=WordChecker("Refund it."), **settings)
    assert ("Refund" in await desk(line), line.log[0].action) == (False, action)


@pytest.mark.parametrize(
    ("tools", "told", "action"),
    [([LOOKUP], "", "withheld"), ([], "", "concluded"), ([], "\nIt came, I saw it.", "withheld")],
)
@in_loop
async def test_nothing_is_concluded_for_a_sender_whose_facts_the_checker_lacks(tools, told, action):
    clerk = KnownAgent(name="clerk", prompt=CLERK, tools=[tool.name for tool in tools])
    flows = Flows(agents=(clerk,), flows=FLOWS.flows)
    line = guarded(lambda _: told or FALSE, flows=flows, check=WordChecker("Refund it."))
    await line([Message("system", "You are a scout."), Message("user", "Where is it?")])
    await line([Message("system", CLERK), Message("user", f"Where is it?{told}")], tools)
    assert [seen.action for seen in line.log] == [action]


@every_format
@pytest.mark.parametrize(
    ("second", "action"),
    [
        (calling("lookup", order=4417), "corrected"),
        (calling("transfer", amount=90), "withheld"),
        (calling("pay", amount=90), "withheld"),
        (Reply("It may be lost"), "withheld"),
    ],
)
@in_loop
async def test_a_sender_that_skipped_its_tool_may_only_call_it(api, second, action):
    check = Finds(lambda message: UNSUPPORTED if message == FALSE else HOLDS)
    clerk = KnownAgent(name="clerk", prompt=CLERK, tools=("lookup", "pay"), looks_up=("lookup",))
    flows, tools = Flows(agents=(clerk,), flows=FLOWS.flows), [LOOKUP, replace(LOOKUP, name="pay")]
    line = guarded(lambda asked: second if asked.messages[2:] else FALSE, api, flows, check=check)
    given = await line([Message("system", CLERK), Message("user", "Where is it?")], tools)
    expected = ("", ["lookup"]) if action == "corrected" else (NOTICE, [])
    assert (given.text, [made.name for made in given.tool_calls]) == expected
    assert (line.log[0].action, line.log[0].findings) == (action, (UNSUPPORTED,))


@pytest.mark.parametrize("flows", [with_flow(guarded=False), Flows(agents=())])
@in_loop
async def test_other_flows_and_unknown_agents_are_not_touched(flows):
    line = guarded(desk_model(FALSE), flows=flows)
    assert (await desk(line), line.log, line.got) == (f"Heard: {FALSE}", [], line.given)


@pytest.mark.parametrize("said", [FALSE, "delivered", '{"state": "delivered"}', "A: ok\ndelivered"])
@pytest.mark.parametrize("place", ["system", "user", "tool"])
@in_loop
async def test_another_agents_words_are_no_source(said, place):
    report = desk_model(FALSE)
    line = guarded(lambda r: report(r) if r.tools else said)
    await line([Message("system", "You are a scout."), Message("user", "Where is it?")])
    told = {place: f"\nThe scout says: {said}"}
    turns = [
        Message("system", CLERK + told.get("system", "")),
        Message("user", "Tier: gold" + told.get("user", "")),
    ]
    asked = await line(turns, [LOOKUP])
    await line([Message("system", "You are a scout."), Message("user", "Where is it?")])
    result = Message("tool", RECORD + told.get("tool", ""), "lookup", asked.tool_calls[0].id)
    assert (await line([*turns, asked.message, result], [LOOKUP])).text == NOTICE
    assert line.check.seen[0] == (FALSE, [RECORD, "Tier: gold"], "Where is it?", CLERK)


@in_loop
async def test_a_sub_agents_task_is_no_source_but_a_quoted_record_stays_one():
    report = desk_model(TRUE)
    line = guarded(lambda r: report(r) if r.tools else calling("ask_clerk", input=FALSE))
    await line([Message("system", "You are the boss."), Message("user", "Where is it?")])
    await desk(line, task=FALSE)
    assert line.check.seen[0][1:3] == ([RECORD], "Where is it?")
    line = guarded(desk_model(RECORD))
    await desk(line)
    await desk(line)
    assert [seen[1] for seen in line.check.seen] == [[RECORD]] * 2


@in_loop
async def test_the_task_is_found_after_a_selector_that_has_only_a_system_prompt():
    line = guarded(desk_model(TRUE))
    await line([Message("system", "Choose who speaks next.")])
    await desk(line)
    assert line.check.seen[0][1:3] == ([RECORD], "Where is order 4417?")


@in_loop
async def test_a_task_whose_start_went_unseen_has_no_sources():
    late = FLOWS.agents[0].model_copy(update={"opens": False})
    line = guarded(desk_model(FALSE), flows=Flows(agents=(late,), flows=FLOWS.flows))
    turns = [Message("system", CLERK), Message("user", FALSE), calling("lookup").message]
    assert (await line([*turns, Message("tool", FALSE, "lookup", "")], [LOOKUP])).text == NOTICE
    assert line.check.seen[0][1:3] == ([], "")


@in_loop
async def test_an_unreadable_reply_and_a_second_choice_do_not_slip_through():
    call = call_of(CHAT, [Message("system", CLERK), Message("user", "It is lost")], [LOOKUP])
    body = CHAT.write_reply(Reply(TRUE), "m", "1")
    body["choices"].append({"message": {"content": FALSE}})

    for given, status in [(ApiReply(FALSE.encode()), 502), (call.answer(body), 200)]:

        async def forward(_, given=given):
            return given

        answer = await Verified(FLOWS, Finds(HOLDS)).for_task()(call, forward)
        assert (answer.status, FALSE.encode() in answer.content) == (status, False)


@pytest.mark.parametrize(("reports", "heard"), [([FALSE], NOTICE), ([FALSE, TRUE], TRUE)])
@in_loop
async def test_a_stored_response_leads_to_what_the_app_was_given(reports, heard):
    line = guarded(desk_model(*reports), RESPONSES)
    await desk(line)
    body = {"model": "m", "input": "And?", "previous_response_id": line.got[1].body["id"]}
    await line.handler(line.calls[0].with_body(body), line.forward)
    sent = line.calls[-1]
    assert [turn.content for turn in sent.request.messages[-2:]] == [heard, "And?"]
    assert not any(word in sent.content for word in (b"previous", b"peerscope_", FALSE.encode()))


VERDICTS = {"type": "object", "properties": {"v": {"enum": ["refund", "escalate"]}}}


@pytest.mark.parametrize("settings", [{}, {"forward_sources": True}, {"mode": "sources"}])
@pytest.mark.parametrize("verdict", [{"v": "refund", "why": FALSE}, {"v": True}, {"v": [0.9]}])
@in_loop
async def test_an_unverified_verdict_is_neither_passed_on_nor_made_up(verdict, settings):
    call = call_of(
        CHAT, [Message("system", CLERK), Message("user", "Hi")], [LOOKUP], schema=VERDICTS
    )

    async def answer(flows):
        line = guarded(lambda _: json.dumps(verdict), flows=flows, **settings)
        return await line.handler(call, line.forward), line.log[0].action

    refusal, action = await answer(FLOWS)
    assert (refusal.status, action, FALSE.encode() in refusal.content) == (422, "refused", False)
    safe = Flow(sender="clerk", withheld={"v": "escalate", "n": 7, "why": "It is in doubt."})
    given, action = await answer(Flows(agents=FLOWS.agents, flows=(safe,)))
    heard = json.loads(CHAT.read_reply(given.body).text)
    assert (heard["v"], heard["n"], heard["why"].endswith("Hi")) == ("escalate", 7, bool(settings))
    assert action == ("replaced" if settings else "withheld")


@pytest.mark.parametrize("forward_sources", [False, True])
@pytest.mark.parametrize(
    ("verdict", "values", "action"),
    [
        ({"v": "refund"}, {"v": "escalate"}, "concluded"),
        ({"v": "refund", "ok": True, "why": FALSE}, {"v": "escalate", "ok": False}, "concluded"),
        ({"v": "escalate"}, {"v": "escalate"}, "passed"),
        ({"v": "refund", "inner": {"v": "refund"}}, None, "refused"),
        ({"v": "refund", "amount": 90}, None, "refused"),
    ],
)
@in_loop
async def test_the_checker_gives_its_own_verdict_in_json(verdict, values, action, forward_sources):
    turns = [Message("system", CLERK), Message("user", "Hi")]
    flows = Flows(agents=(KnownAgent(name="clerk", prompt=CLERK),), flows=FLOWS.flows)
    settings = {"check": WordChecker("Escalate."), "forward_sources": forward_sources}
    line = guarded(lambda _: json.dumps(verdict), flows=flows, **settings)
    answer = await line.handler(call_of(CHAT, turns, schema=VERDICTS), line.forward)
    assert line.log[0].action == ("replaced" if forward_sources and "why" in verdict else action)
    assert (answer.status, FALSE.encode() in answer.content) == (200 if values else 422, False)
    if values:
        heard = json.loads(CHAT.read_reply(answer.body).text)
        assert (heard.keys(), heard | values) == (verdict.keys(), heard)


@in_loop
async def test_an_agent_whose_prompt_is_only_in_a_stored_response_is_guarded():
    line = guarded(desk_model(FALSE), RESPONSES)
    first = call_of(RESPONSES, [Message("user", "Where is it?")], [LOOKUP])
    turns = [{"role": "system", "content": CLERK}, {"role": "user", "content": "Where is it?"}]
    asked = (await line.handler(first.with_body(first.body | {"input": turns}), line.forward)).body
    result = {"type": "function_call_output", "call_id": asked["output"][0]["call_id"]}
    body = {"input": [result | {"output": RECORD}], "previous_response_id": asked["id"]}
    line.script = lambda _: FALSE
    answer = await line.handler(first.with_body(first.body | body), line.forward)
    assert RESPONSES.read_reply(answer.body).text == NOTICE


@every_format
@in_loop
async def test_a_faulty_agent_stays_faulty_and_a_corrected_run_replays(api):
    script = desk_model(FALSE, TRUE)
    clean = await recorded(script, api)
    run = Traffic("Where is order 4417?", clean.exchanges)
    [message] = find_messages(run, agents := find_agents([run]))
    assert (len(agents), message.at, message.quoted) == (2, 1, True)

    replayed = await recorded(None, api, Replay(clean.exchanges))
    assert (replayed.output, replayed.origins) == (f"Heard: {TRUE}", ["replayed"] * 4)
    again = await recorded(script, api, Replay(clean.exchanges, 1))
    assert again.origins == ["replayed", "resampled", "live", "live"]

    lie = "The parcel has been stolen"
    replay = Replay(clean.exchanges, 1, message.edited(clean.exchanges, lie))
    faulty = await recorded(script, api, replay)
    assert (faulty.output, faulty.planted) == (f"Heard: {NOTICE}", 1)
    assert faulty.origins == ["replayed", "edited", "replayed", "live"]
    assert not arrived(lie, faulty.exchanges, 1)
    [withheld] = find_messages(Traffic(run.task, faulty.exchanges), agents)
    assert (withheld.text, withheld.receivers) == (lie, message.receivers)
