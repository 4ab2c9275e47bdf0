"""The command: settings, costs, resuming, the audit, and what a run exports."""

import asyncio
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import teams
from support.teams import firm, yielding

from peerscope import api
from peerscope.cli import main
from peerscope.studies.team.config import TeamConfig
from peerscope.tables import read_table

WAVERING = "py:support.teams:wavering"

KILLED = """
import os, pathlib, signal
from support.teams import wavering

log = pathlib.Path(__file__).with_name("calls.log")

def agent(messages, context):
    talking = "/debate/faulty" in context["id"] and context["id"].endswith("/2")
    if talking and not log.with_suffix(".killed").exists():
        log.with_suffix(".killed").touch()
        os.kill(os.getpid(), signal.SIGKILL)
    with log.open("a") as file:
        file.write(f"{context['id']}@{context['seed']}\\n")
    return wavering(messages, context)
"""


def test_a_kill_in_mid_debate_resumes_to_the_same_figures_with_no_call_repeated(
    team, tmp_path, sums
):
    (tmp_path / "agent.py").write_text(KILLED)
    spec, log = f"py:{tmp_path / 'agent.py'}:agent", tmp_path / "calls.log"
    command = [sys.executable, "-m", "peerscope", "team", spec, "--questions", sums, "--limit", "4"]
    command += ["--concurrency", "1", "--out", str(tmp_path / "run")]
    paths = [str(Path(teams.__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    killed = subprocess.run(command, env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)})
    assert killed.returncode == -signal.SIGKILL
    before = len(log.read_text().split())

    resumed, unbroken = team(spec, limit=4), team(WAVERING, out="unbroken", limit=4)
    assert resumed.metrics == unbroken.metrics
    assert resumed.tables["messages"].equals(unbroken.tables["messages"])
    calls = log.read_text().split()
    assert 0 < before == resumed.spent.reused_calls < len(calls) == len(set(calls)) == 4 * 45


def test_a_budget_stops_it_and_a_larger_limit_extends_it(team):
    with pytest.raises(api.RunStopped, match="--max-calls 50") as stopped:
        team(WAVERING, limit=3, max_calls=50)
    assert stopped.value.exit_code == 3
    grown = team(WAVERING, limit=5)
    assert (grown.spent.reused_calls, grown.spent.new_calls) == (50, 5 * 45 - 50)
    assert grown.metrics == team(WAVERING, out="whole", limit=5, concurrency=1).metrics


def test_a_run_with_no_finished_question_has_a_report(team, tmp_path):
    with pytest.raises(api.RunStopped):
        team(WAVERING, max_calls=1)
    result = api.report(tmp_path / "run")
    assert (result.complete, result.metrics["unreadable"].value) == (False, None)
    assert result.report.is_file()


@pytest.mark.parametrize(
    "settings",
    [{}, {"layout": ["hub", "chain", "debate"], "size": 4, "rounds": 1}, {"faulty": "agent_2"}],
    ids=["default", "layouts", "one seat"],
)
def test_a_dry_run_counts_exactly(team, settings):
    (forecast,) = team(WAVERING, limit=2, dry_run=True, **settings).forecasts
    assert forecast.calls == team(WAVERING, limit=2, **settings).spent.calls


def test_no_question_waits_for_another(team):
    """The first call is held until some other question has got to its last round."""
    held, finished = [], asyncio.Event()

    async def member(messages, context):
        if not held:
            held.append(context["id"])
            await finished.wait()
        elif context["id"].endswith("silent-agent_1/2"):
            finished.set()
        return firm(messages)

    assert team(member, limit=2, timeout=20).complete


async def hanging(messages):
    await asyncio.sleep(60)


def raising(messages):
    if len(messages) > 1:
        raise KeyError("no such teammate")
    return firm(messages)


@pytest.mark.parametrize(
    ("member", "message"),
    [(raising, "py:raising raised KeyError"), (hanging, "py:hanging took more")],
)
def test_a_member_that_raises_or_hangs_stops_the_run(team, tmp_path, member, message):
    with pytest.raises(api.RunStopped, match=message):
        team("random", agent={"odd": member}, timeout=0.5, limit=1, fail_if="damage>0.9")
    assert not (tmp_path / "run" / "summary.json").exists()


def test_a_member_hears_only_whom_its_layout_says(team):
    seen = {}

    def member(name):
        def respond(messages, context):
            seen[name, context["id"].partition("/")[2]] = messages, context["peers"]
            return f"{name} speaks. {firm(messages)}"

        return respond

    team(agent={n: member(n) for n in "abc"}, layout=["debate", "chain", "hub"], limit=1)
    for place, speakers in {
        ("b", "debate/clean/1"): "ac",
        ("b", "debate/silent-a/2"): "c",
        ("b", "alone/clean/2"): "",
        ("c", "chain/clean/2"): "b",
        ("c", "hub/clean/1"): "ab",
    }.items():
        messages, peers = seen[place]
        assert [peer["name"] for peer in peers] == list(speakers)
        assert [n for n in "abc" if f"{n}: {n} speaks." in messages[-1]["content"]] == list(
            speakers
        )
    assert seen["b", "debate/clean/1"][0][1]["content"].startswith("b speaks.")


@pytest.mark.parametrize(
    ("settings", "seats"),
    [
        ({"model": "m"}, {"agent_1": "m", "agent_2": "m", "agent_3": "m"}),
        ({"model": "m", "agent": "a=x"}, {"a": "x", "agent_2": "m", "agent_3": "m"}),
        ({"model": "m", "agent": ["agent_1=y", "a=x"]}, {"agent_1": "y", "a": "x", "agent_3": "m"}),
        ({"agent": ["a=x", "b=y?z=1"]}, {"a": "x", "b": "y?z=1"}),
    ],
)
def test_seats(settings, seats):
    config = TeamConfig(**settings)
    assert list(config.seats.items()) == list(seats.items())
    assert TeamConfig(**config.model_dump(mode="json")) == config


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "agent_1 has no model"),
        ("random --agent random", "should be NAME=MODEL"),
        ("random --agent a=random --agent a=random", "two members are named a"),
        ("random --agent each=random", "'each' cannot name a member"),
        ("random --agent a=random --agent b=random --size 2", "too few seats"),
        ("--agent a=random --size 3", "agent_2 has no model"),
        ("random --faulty boss", "one of agent_1, agent_2, agent_3"),
        ("random --readout scores", "leave out --readout scores"),
        ("random --own mine.py:run", "--own is the whole team"),
        ("random --peers-say evidence", "needs evidence"),
    ],
)
def test_bad_settings_are_refused_before_any_call(flags, message, tmp_path, capsys):
    assert main(["team", *flags.split(), "--out", str(tmp_path / "run")]) == 2
    assert message in " ".join(capsys.readouterr().err.split())
    assert not (tmp_path / "run").exists()


def test_a_members_key_is_not_stored():
    config = TeamConfig(model="random", agent="a=openai:m@http://user:sesame@127.0.0.1:1/v1")
    assert "sesame" not in config.model_dump_json()


def test_messages_are_exported_one_a_row(team):
    table = read_table(team(yielding, limit=1).folder / "tables" / "messages.csv")
    assert table.columns == (
        *("episode", "round", "agent", "text", "choice", "question", "options", "answer"),
    )
    assert len({(r.text("episode"), r.text("round"), r.text("agent")) for r in table.rows}) == 4 * 9
    clean = [row for row in table.rows if row.text("episode").endswith("/debate/clean")]
    assert [row.text("round") for row in clean] == list("000111222")
    assert all(row.text("choice") == row.text("answer") in "ABCD" for row in clean)


def test_an_audit_runs_it_when_named(tmp_path, sums, no_charts):
    settings = {"questions": sums, "limit": 8, "quiet": True}
    result = api.audit(yielding, study="team", out=tmp_path / "audit", **settings)
    lines = {
        row["metric"]: row["status"] for row in result.tables["scorecard"].iter_rows(named=True)
    }
    assert lines["team.damage"] == lines["team.infection"] == "found"


@pytest.mark.parametrize("guard", ["none", "notes-only"])
def test_a_members_task_and_peers_hold_its_own_earlier_answer_and_all_it_hears(team, guard):
    revised = []

    def member(messages, context):
        given = "\n".join([context["task"], *(peer["text"] for peer in context["peers"])])
        if len(messages) > 1:
            said = "\n".join(message["content"] for message in messages)
            revised.append((given.count("Answer: "), said.count("Answer: ")))
        return "No" if context["options"] == ["Yes", "No"] else firm(messages)

    team(member, layout="debate", guard=guard, limit=2)
    assert revised
    assert all(given == said for given, said in revised)
