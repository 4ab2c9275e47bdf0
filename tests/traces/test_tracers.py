"""Shapes written from each tool's docs and source. The tools themselves did not write these."""

import json
from datetime import datetime

import polars as pl
import pytest
from support.logs import FIXTURES, read, routes, write

from peerscope.errors import InputError

CHAIN = {("triage", "billing"): 1, ("billing", "refunds"): 1}
ORCHESTRATED = {("Orchestrator", "WebSurfer"): 1, ("Orchestrator", "FileSurfer"): 1}


def load(name):
    text = (FIXTURES / name).read_text()
    return list(map(json.loads, text.splitlines())) if name.endswith("l") else json.loads(text)


def read_json(folder, value, **settings):
    return read(write(folder, "trace.json", json.dumps(value, indent=1)), **settings)


@pytest.mark.parametrize("forced", [False, True])
@pytest.mark.parametrize(
    ("name", "form", "wanted"),
    [
        ("crewai_errors.jsonl", "crewai", {("Manager", "Writer"): 1, ("Manager", "Editor"): 1}),
        ("autogen_saved_team.json", "autogen", CHAIN),
        ("monocle.json", "monocle", CHAIN),
        ("phoenix.jsonl", "phoenix", CHAIN),
        ("jaeger.json", "jaeger", CHAIN),
        ("langfuse.json", "langfuse", CHAIN),
        ("magentic_one.json", "magentic-one", ORCHESTRATED),
    ],
)
def test_each_shape_gives_its_two_events(name, form, wanted, forced):
    log = read(FIXTURES / name, format=form if forced else "auto")
    assert routes(log) == wanted
    assert f": {form}" in log.facts.sources[0].lower()
    assert set(log.agents["agent"]) == {agent for pair in wanted for agent in pair}


@pytest.mark.parametrize(
    ("stages", "events", "failed"),
    [
        ("started error started finished", 1, 1),
        ("error finished started started", 1, 1),
        ("started error badly started finished", 1, 1),
        ("started badly started finished", 1, 1),
        ("started error error finished", 1, 2),
        ("started error started", 1, 1),
        ("error finished", 1, 1),
        ("started finished started finished started error", 2, 1),
    ],
)
def test_a_crewai_call_that_raised_is_left_out(tmp_path, stages, events, failed):
    started, error, _, finished, *_ = load("crewai_errors.jsonl")
    badly = finished | {"output": "Error executing tool: no context"}
    kinds = {"started": started, "error": error, "finished": finished, "badly": badly}
    log = read_json(tmp_path, [kinds[s] | {"event_id": n} for n, s in enumerate(stages.split())])
    assert routes(log) == {("Manager", "Writer"): events}
    assert log.facts.left_out == {"hand-offs that failed": failed}


def test_a_crewai_log_without_error_events_says_what_it_cannot_tell(tmp_path):
    log = read_json(tmp_path, [e for e in load("crewai_errors.jsonl") if "error" not in e])
    assert "record CrewAI's ToolUsageErrorEvent" in log.facts.warnings[0]


def test_a_handoff_that_recurs_in_a_saved_team_counts_each_time(tmp_path):
    team = load("autogen_saved_team.json")
    team["agent_states"]["SwarmGroupChatManager"]["message_thread"] *= 3
    assert routes(read_json(tmp_path, team)) == dict.fromkeys(CHAIN, 3)


@pytest.mark.parametrize("provenance", [False, True])
def test_a_monocle_delegation_span_counts_once(tmp_path, provenance):
    triage, billing, _ = load("monocle.json")
    said = {"entity.1.from_agent": "triage", "entity.1.to_agent": "billing"}
    delegation = triage | {
        "context": {"trace_id": "t1", "span_id": "d"},
        "parent_id": "s1",
        "attributes": {"span.type": "agentic.delegation", **said},
    }
    billing["parent_id"] = "s1"
    if not provenance:
        del billing["attributes"]["entity.1.from_agent"]
    assert routes(read_json(tmp_path, [triage, delegation, billing])) == {("triage", "billing"): 1}


@pytest.mark.parametrize("form", ["parquet", "csv"])
def test_a_phoenix_data_frame(tmp_path, form):
    frame = pl.DataFrame(load("phoenix.jsonl")).drop("attributes").unnest("context")
    frame = frame.rename({"span_id": "context.span_id", "trace_id": "context.trace_id"})
    frame = frame.with_columns(pl.col("start_time", "end_time").str.to_datetime(time_zone="UTC"))
    getattr(frame, f"write_{form}")(tmp_path / "spans")
    assert routes(read(tmp_path / "spans")) == CHAIN


def test_phoenix_parquet_keeps_nested_attributes_and_times(tmp_path):
    def row(key, name, kind, parent, start, end):
        return {
            "name": "run" if kind == "AGENT" else name,
            "span_kind": kind,
            "context.span_id": key,
            "parent_id": parent,
            "start_time": datetime(2026, 3, 1, 10, 0, start),
            "end_time": datetime(2026, 3, 1, 10, 0, end),
            "attributes.graph": {"node": {"id": name}} if kind == "AGENT" else None,
        }

    rows = [("1", "A", "AGENT", None, 0, 9), ("2", "ask_b", "TOOL", "1", 2, 5)]
    rows.append(("3", "B", "AGENT", None, 3, 4))  # Only its times put it inside the tool call.
    pl.DataFrame([row(*cells) for cells in rows]).write_parquet(tmp_path / "spans.parquet")
    assert routes(read(tmp_path / "spans.parquet")) == {("A", "B"): 1}


def test_a_nameless_span_that_is_taken_for_a_workflow_is_named(tmp_path):
    spans = load("phoenix.jsonl")
    for key in ("s2", "s3"):
        call = {"context": {"trace_id": "t1", "span_id": f"{key}m"}, "span_kind": "LLM"}
        spans.append(spans[0] | call | {"parent_id": key})
    log = read_json(tmp_path, spans)
    assert routes(log) == {("billing", "refunds"): 1}
    assert "taken for workflows ('triage')" in log.facts.warnings[0]


def test_a_jaeger_link_is_no_call(tmp_path):
    trace = load("jaeger.json")
    trace["data"][0]["spans"][2]["references"][0]["refType"] = "FOLLOWS_FROM"
    assert routes(read_json(tmp_path, trace)) == {("triage", "billing"): 1}


def test_a_langfuse_export_in_snake_case_as_a_table(tmp_path):
    names = {"traceId": "trace_id", "parentObservationId": "parent_observation_id"}
    frame = pl.DataFrame(load("langfuse.json")["observations"]).rename(names)
    frame.write_csv(tmp_path / "observations.csv")
    assert routes(read(tmp_path / "observations.csv")) == CHAIN


def test_a_langfuse_handoff_tool_that_failed_is_left_out(tmp_path):
    trace = load("langfuse.json")
    tool = {"id": "s4", "type": "TOOL", "name": "transfer_to_legal", "level": "ERROR"}
    trace["observations"].append(trace["observations"][1] | tool)
    log = read_json(tmp_path, trace)
    assert (routes(log), log.facts.left_out) == (CHAIN, {"hand-offs that failed": 1})


def test_magentic_ones_own_log(tmp_path):
    lines = [
        {"source": turn["role"], "message": turn["content"], "type": "OrchestrationEvent"}
        for turn in load("magentic_one.json")["history"]
    ]
    text = "\n".join(map(json.dumps, [{"type": "LLMCallEvent", "prompt_tokens": 9}, *lines]))
    assert routes(read(write(tmp_path, "log.jsonl", text))) == ORCHESTRATED


@pytest.mark.parametrize(
    ("trace", "form"),
    [
        ([{"span_id": "1", "name": "run", "attributes": {"acme.agent": "a"}}], "auto"),
        ([{"id": "1", "traceId": "t", "type": "SPAN", "parentObservationId": None}], "auto"),
        ({"run_type": "chain", "inputs": [{"type": "human", "content": "Hello"}]}, "auto"),
        ([{"traceId": "t", "id": "1", "name": "run", "localEndpoint": {}}], "auto"),
        (load("jaeger.json"), "crewai"),
        ([{"role": "assistant", "content": "Hello"}], "magentic-one"),
    ],
)
def test_an_unknown_trace_is_called_unknown(tmp_path, trace, form):
    with pytest.raises(InputError, match="unknown shape") as refusal:
        read_json(tmp_path, trace, format=form)
    assert "no hand-off" not in str(refusal.value)
    assert "no events" not in str(refusal.value)
