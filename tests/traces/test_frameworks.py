"""The fixtures were written by the real frameworks, through the scripts in fixtures/logs/make."""

import json
from collections import Counter

import polars as pl
import pytest
from support.logs import FIXTURES, read, routes, write

from peerscope.errors import InputError
from peerscope.tables import read_documents

ROUTES = {
    ("Triage", "Billing"): 2,
    ("Billing", "Refunds"): 1,
    ("Triage", "Tech Support"): 1,
    ("Tech Support", "Triage"): 1,
}
WITH_TOOL = ROUTES | {("Refunds", "Billing"): 1}
IDENTIFIERS = {tuple(name.replace(" ", "_") for name in pair): n for pair, n in ROUTES.items()}


def lines(name):
    return [item.value for item in read_documents(FIXTURES / name).items]


def save(folder, values, name="log.jsonl"):
    return write(folder, name, "".join(json.dumps(value) + "\n" for value in values))


def span(key, parent, name, start=None, end=None, **attributes):
    dotted = {key.replace("__", "."): value for key, value in attributes.items()}
    ids = {"trace_id": "t", "span_id": key, "parent_span_id": parent}
    return {**ids, "name": name, "start_time": start, "end_time": end, "attributes": dotted}


def agent(key, parent, name, start=None, end=None, **more):
    marks = {"gen_ai__operation__name": "invoke_agent", "gen_ai__agent__name": name}
    return span(key, parent, f"invoke_agent {name}", start, end, **marks, **more)


def tool(key, parent, name, start=None, end=None, **more):
    marks = {"gen_ai__operation__name": "execute_tool", "gen_ai__tool__name": name}
    return span(key, parent, f"execute_tool {name}", start, end, **marks, **more)


@pytest.mark.parametrize(
    ("name", "title", "wanted"),
    [
        ("openai_agents.jsonl", "OpenAI Agents SDK", WITH_TOOL),
        ("openinference_otlp.json", "OpenTelemetry", WITH_TOOL),
        ("openinference_sdk.json", "OpenTelemetry", WITH_TOOL),
        ("autogen.jsonl", "AutoGen", IDENTIFIERS),
        ("autogen_genai.jsonl.gz", "OpenTelemetry", IDENTIFIERS),
        ("langgraph_swarm.jsonl", "LangGraph", ROUTES),
        ("langgraph_nodes.jsonl", "LangGraph", ROUTES),
        ("openinference_langgraph.jsonl.gz", "OpenTelemetry", ROUTES),
        ("langsmith.jsonl.gz", "LangSmith", ROUTES),
        ("langsmith_openai_agents.jsonl.gz", "LangSmith", ROUTES),
        ("agent_framework.jsonl.gz", "OpenTelemetry", ROUTES),
        ("strands.jsonl.gz", "OpenTelemetry", ROUTES),
        ("adk.jsonl.gz", "OpenTelemetry", IDENTIFIERS | {("Refunds", "Ledger"): 1}),
        ("adk_schema_1.jsonl.gz", "OpenTelemetry", IDENTIFIERS | {("Refunds", "Ledger"): 1}),
        ("adk_sessions.jsonl.gz", "ADK", IDENTIFIERS),
        (
            "langgraph_supervisor.jsonl",
            "LangGraph",
            {("Triage", "Billing"): 2, ("Triage", "Tech Support"): 1},
        ),
        (
            "crewai.jsonl",
            "CrewAI",
            {
                ("Triage", "Billing"): 1,
                ("Triage", "tech support"): 1,
                ("Billing", "Refunds"): 1,
                ("Billing", "Triage"): 1,
            },
        ),
    ],
)
def test_each_framework_is_detected_and_gives_the_scripted_route(name, title, wanted):
    log = read(FIXTURES / name)
    assert title in log.facts.sources[0]
    assert routes(log) == wanted
    assert ("transition" in log.actions["action"]) == (name == "langgraph_nodes.jsonl")


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        ("openai_agents_openinference_adot_spans", {("coordinator", "math_specialist"): 1}),
        ("openai_agents_openinference_live_spans", {("coordinator", "math_specialist"): 1}),
        (
            "openai_agents_genai_live_spans",
            {("coordinator", "math_specialist"): 1, ("coordinator", "research_specialist"): 1},
        ),
        (
            "claude_live_spans",
            {
                ("ClaudeAgentSDK.query", "research-specialist"): 2,
                ("ClaudeAgentSDK.query", "math-specialist"): 1,
            },
        ),
    ],
)
def test_public_traces(shared_data, name, wanted):
    assert routes(read(shared_data / "traces" / f"{name}.json")) == wanted


@pytest.mark.parametrize(
    ("name", "left_out"),
    [
        ("langgraph_supervisor.jsonl", {"automatic returns to the caller": 3}),
        ("autogen.jsonl", {"broadcasts, which have no one recipient": 2}),
        ("crewai.jsonl", {"hand-offs that failed": 1}),
        ("strands.jsonl.gz", {"hand-offs that failed": 2}),
    ],
)
def test_what_is_not_a_choice_of_recipient_is_counted(name, left_out):
    assert read(FIXTURES / name).facts.left_out == left_out


def test_an_agents_handoffs_are_its_candidates():
    log = read(FIXTURES / "openai_agents.jsonl")
    names = log.agents["agent"]
    edge = log.edges.filter(pl.col("actor") == names.index_of("Billing"))
    pool = log.pools.filter(pl.col("pool") == edge["pool"].item())
    assert names.gather(pool["agent"]).to_list() == ["Refunds", "Triage"]


def test_a_trace_may_be_split_over_files_and_repeated(tmp_path):
    spans = lines("openai_agents.jsonl")
    halves = (
        save(tmp_path, spans[::2], "a.jsonl"),
        save(tmp_path, spans[1::2] + spans[:9], "b.jsonl"),
    )
    assert routes(read(*halves)) == WITH_TOOL


def test_a_torn_trace_keeps_its_whole_lines(tmp_path):
    log = read(write(tmp_path, "log.jsonl", (FIXTURES / "autogen.jsonl").read_text()[:-40]))
    assert routes(log) == IDENTIFIERS
    assert any("cut short" in cause for cause in log.facts.left_out)


def test_an_autogen_task_result(tmp_path):
    result = {"messages": lines("autogen.jsonl"), "stop_reason": None}
    assert routes(read(write(tmp_path, "result.json", json.dumps(result, indent=1)))) == IDENTIFIERS


def test_crewai_with_only_finished_events(tmp_path):
    finished = [event for event in lines("crewai.jsonl") if event["type"] != "tool_usage_started"]
    assert routes(read(save(tmp_path, finished))) == routes(read(FIXTURES / "crewai.jsonl"))


def test_a_langgraph_state_without_tool_replies(tmp_path):
    state = lines("langgraph_swarm.jsonl")[-1]["Billing"]
    state["messages"] = [message for message in state["messages"] if message["type"] != "tool"]
    assert set(routes(read(save(tmp_path, [state])))) == set(ROUTES) - {("Billing", "Refunds")}


def test_langgraph_messages_written_as_text_are_refused_not_read_as_steps(tmp_path):
    text = "content='' tool_calls=[{'name': 'transfer_to_b'}]"
    with pytest.raises(InputError, match="default=dumpd"):
        read(save(tmp_path, [{"a": {"messages": [text]}}, {"b": {"messages": [text]}}]))


@pytest.mark.parametrize(
    "spans",
    [
        [tool("2", "1", "route", gen_ai__transfer__target__name="B"), agent("3", None, "B")],
        [tool("2", "1", "transfer_to_b"), span("3", "1", "handoff to B"), agent("4", None, "B")],
        [tool("2", "1", "transfer_to_b"), span("3", "2", "handoff to B"), agent("4", "3", "B")],
        [tool("2", "1", "transfer_to_b"), agent("3", "1", "B", gen_ai__transfer__target__name="B")],
        [
            tool("2", "1", "transfer_to_agent", input__value='{"agent_name": "B"}'),
            agent("3", "1", "B"),
        ],
        [tool("2", "1", "handoff_to_b"), agent("3", None, "B")],
        [tool("2", "1", "handoff_to_agent"), agent("3", None, "B")],
        [tool("2", "1", "handoff_to_user"), tool("3", "1", "handoff_to_B")],
        [span("2", "1", "x", openinference__span__kind="AGENT", tool__name="transfer_to_B")],
        [agent("2", "1", "A"), agent("3", "2", "B"), tool("4", "3", "transfer_back_to_a")],
        [tool("2", "1", "ask_b", 2, 5), agent("3", None, "B", 3, 4)],
    ],
)
def test_one_handoff_counts_once_however_it_is_shown(tmp_path, spans):
    assert routes(read(save(tmp_path, [agent("1", None, "A"), *spans]))) == {("A", "B"): 1}


def test_an_agent_that_a_sibling_handed_off_to_was_not_called_by_the_parent(tmp_path):
    spans = [
        agent("1", None, "A", 1),
        tool("2", "1", "ask", 2),
        agent("3", "2", "B", 3),
        tool("4", "3", "transfer_to_c", 4),
        agent("5", "2", "C", 5),
    ]
    assert routes(read(save(tmp_path, spans))) == {("A", "B"): 1, ("B", "C"): 1}


def test_agents_that_merely_overlap_in_time_exchange_nothing(tmp_path):
    spans = [
        agent("1", None, "A", 1, 9),
        tool("2", "1", "search", 2, 8),
        agent("3", None, "B", 3, 4),
    ]
    with pytest.raises(InputError, match="no hand-off between agents"):
        read(save(tmp_path, spans))


@pytest.mark.parametrize(
    ("runs", "steps"),
    [
        ("A12 B34 A56 C78", "AB BA AC"),
        ("A12 B35 C46 A78", "AB AC CA"),
        ("A12 A34 B44 C55", "AB BC"),
    ],
    ids=["in turn", "side by side", "twice, and in no time"],
)
def test_with_no_handoffs_each_step_from_agent_to_agent_is_an_event(tmp_path, runs, steps):
    spans = [agent(run, None, run[0], int(run[1]), int(run[2])) for run in runs.split()]
    log = read(save(tmp_path, spans))
    assert routes(log) == {tuple(step): 1 for step in steps.split()}
    assert log.actions["action"].to_list() == ["transition"]


@pytest.mark.parametrize("name", ["adk_sessions", "agent_framework", "langsmith", "strands"])
def test_the_turns_of_a_debate_are_steps(name):
    log = read(FIXTURES / f"{name}_debate.jsonl.gz")
    assert routes(log) == {("ann", "bob"): 2, ("bob", "ann"): 1}


def test_a_handoff_to_nobody_known_is_left_out(tmp_path):
    spans = [agent("1", None, "A"), tool("2", "1", "transfer_to_agent"), agent("3", None, "B")]
    log = read(save(tmp_path, [*spans, tool("4", "3", "transfer_to_agent")]))
    assert (routes(log), sum(log.facts.left_out.values())) == ({("A", "B"): 1}, 1)


def test_langsmith_runs_as_trees_and_as_a_table(tmp_path):
    runs = lines("langsmith.jsonl.gz")
    kept = ("id", "name", "run_type", "trace_id", "parent_run_id", "start_time", "end_time")
    rows = [{k: run.get(k) for k in kept} | {"extra": json.dumps(run["extra"])} for run in runs]
    pl.DataFrame(rows).write_parquet(tmp_path / "runs.parquet")
    assert routes(read(tmp_path / "runs.parquet")) == ROUTES
    for run in runs:
        run["child_runs"] = [child for child in runs if child.get("parent_run_id") == run["id"]]
    assert routes(read(save(tmp_path, [r for r in runs if "parent_run_id" not in r]))) == ROUTES


def test_outside_langgraph_a_langsmith_agent_is_a_named_chain_that_calls_a_model(tmp_path):
    tree = "app:- lead:app RunnableSequence:lead llm1:RunnableSequence scout:lead llm2:scout"
    runs = [
        {"id": name, "name": name, "parent_run_id": parent}
        | {"run_type": "llm" if name.startswith("llm") else "chain"}
        for name, parent in (run.split(":") for run in tree.split())
    ]
    assert routes(read(save(tmp_path, runs))) == {("lead", "scout"): 1}


def test_a_session_that_is_saved_twice_counts_once(tmp_path):
    assert routes(read(save(tmp_path, lines("adk_sessions.jsonl.gz") * 2))) == IDENTIFIERS


def test_flat_spans_in_a_table(tmp_path):
    text = (
        "name,context.span_id,parent_id,attributes.openinference.span.kind,attributes.agent.name\n"
        "run,1,,AGENT,A\nrun,2,1,AGENT,B\n"
    )
    assert routes(read(write(tmp_path, "spans.csv", text))) == {("A", "B"): 1}


def test_events_that_carry_span_ids_are_still_events(tmp_path):
    event = {"span_id": "1", "name": "send", "actor": "A", "recipient": "B"}
    assert routes(read(save(tmp_path, [event, event]))) == {("A", "B"): 2}


def test_traces_and_tables_add_up(tmp_path):
    table = write(tmp_path, "more.csv", "from,to\ntriage,billing\n")
    found = routes(read(FIXTURES / "langgraph_swarm.jsonl", table))
    assert found == Counter(ROUTES) + Counter([("Triage", "Billing")])
