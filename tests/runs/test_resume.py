"""A run folder gives old answers only where they still hold, and loses none."""

import asyncio
import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock
from support import subjects

from peerscope import api
from peerscope.errors import InputError, RunStopped
from peerscope.runs.disks import is_local_disk

WAVERING = "py:support.subjects:wavering"

KILLED = """
import os, pathlib, signal, threading
from support.subjects import wavering

log, lock = pathlib.Path(__file__).with_name("calls.log"), threading.Lock()

def agent(messages, context):
    with lock:
        with log.open("a") as file:
            file.write(context["id"] + "\\n")
        if len(log.read_text().split()) in (20, 90):
            os.kill(os.getpid(), signal.SIGKILL)
    return wavering(messages, context)
"""


@pytest.mark.slow
def test_two_kills_repeat_only_the_calls_in_flight(tmp_path, sums, pressure):
    (tmp_path / "agent.py").write_text(KILLED)
    command = [
        sys.executable,
        "-m",
        "peerscope",
        "pressure",
        "py:agent.py:agent",
        "--out",
        "killed",
    ]
    command += [
        "--questions",
        sums,
        "--limit",
        "6",
        "--blocks",
        "1",
        "--belief-samples",
        "2",
        "--concurrency",
        "3",
    ]
    environment = os.environ | {"PYTHONPATH": str(Path(subjects.__file__).parents[1])}
    codes = [subprocess.run(command, cwd=tmp_path, env=environment).returncode for _ in range(3)]
    assert codes == [-signal.SIGKILL, -signal.SIGKILL, 0]

    unbroken = pressure(WAVERING)
    assert api.load_run(tmp_path / "killed").metrics == unbroken.metrics
    calls = (tmp_path / "calls.log").read_text().split()
    assert len(set(calls)) == unbroken.spent.calls
    assert 2 <= len(calls) - len(set(calls)) <= 2 * 3


def test_results_depend_on_neither_concurrency_nor_the_path_to_a_limit(pressure):
    whole = pressure(WAVERING, "whole", limit=12, blocks=2, concurrency=1)
    small = pressure(WAVERING, "grown", limit=5, blocks=2)
    grown = pressure(WAVERING, "grown", limit=12, blocks=2, concurrency=16)
    assert grown.tables["trials"].equals(whole.tables["trials"])
    assert grown.metrics == whole.metrics
    assert grown.spent.reused_calls == small.spent.new_calls


def test_a_conflict_is_refused_by_name_and_changes_nothing(pressure):
    first = pressure("random")
    with pytest.raises(InputError, match=r"limit was 6 and is now 3; peers was 6 and is now 4"):
        pressure("random", peers=4, limit=3)
    assert json.loads((first.folder / "summary.json").read_text())["complete"]


def test_the_default_folder_follows_the_settings(tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(tmp_path)
    runs = [
        api.pressure("random", limit=n, peers=p, quiet=True) for n, p in ((3, 6), (2, 6), (2, 4))
    ]
    assert runs[0].folder == runs[1].folder != runs[2].folder
    assert (runs[1].metrics["sway"].n, runs[1].spent.new_calls) == (2, 0)


@pytest.mark.parametrize("edited", ["agent.py", "helper_of_agent.py"])
def test_an_edited_agent_is_measured_afresh(pressure, tmp_path, edited):
    sources = {
        "agent.py": "from helper_of_agent import A\nB = 0\nfrom support.subjects import *\n"
        "def act(messages, context):\n"
        "    return follower(messages, context) if A + B else stubborn(messages)\n",
        "helper_of_agent.py": "A = 0\n",
    }
    for name, source in sources.items():
        (tmp_path / name).write_text(source)
    spec = f"py:{tmp_path / 'agent.py'}:act"
    assert pressure(spec).metrics["sway"].value == 0
    assert pressure(spec).spent.new_calls == 0

    (tmp_path / edited).write_text(sources[edited].replace("= 0", "= 1"))
    after = pressure(spec)
    assert (after.metrics["sway"].value, after.spent.reused_calls) == (1, 0)
    assert api.load_run(after.folder / "earlier" / "1").metrics["sway"].value == 0


def test_a_function_passed_as_an_object_is_never_taken_for_an_earlier_one(pressure):
    def agent(share):
        return lambda messages, context: subjects.wavering(messages, context, share)

    assert [pressure(agent(share)).metrics["sway"].value for share in (0, 1)] == [0, 1]


def test_edited_questions_leave_no_old_trials_behind(pressure, tmp_path):
    pressure(WAVERING, limit=60, cells=3)
    subjects.write_sums(tmp_path / "sums.jsonl", 20)
    after = pressure(WAVERING, limit=60, cells=3)
    assert len(after.tables["questions"]) == 20
    assert after.spent.reused_calls >= 40


def test_a_gate_does_not_reuse_a_finished_run_unless_told_to(pressure):
    calls = pressure(WAVERING).spent.calls
    assert pressure(WAVERING, fail_if="sway>0.9").spent.new_calls == calls
    assert pressure(WAVERING, fail_if="sway>0.9", reuse=True).spent.new_calls == 0
    assert pressure(WAVERING, fresh=True).spent.new_calls == calls


@pytest.mark.parametrize(
    "limit",
    [{"max_calls": 50}, {"max_tokens": 9000}, {"max_cost": 9, "price_in": 1e3, "price_out": 0}],
)
def test_a_budget_stops_a_run_that_the_same_command_then_finishes(pressure, tmp_path, limit):
    stops = 0
    while True:
        try:
            result = pressure(WAVERING, fail_if="sway>0.9", **limit)
            break
        except RunStopped:
            stops += 1
        partial = api.load_run(tmp_path / "run")
        assert not partial.complete
        assert "max_calls" not in limit or partial.spent.calls == 50 * stops
    assert 2 <= stops < 10
    assert result.metrics == pressure(WAVERING, "whole").metrics


def test_a_dry_run_counts_the_calls_and_makes_none(pressure, tmp_path):
    (forecast,) = pressure(lambda messages: 1 / 0, dry_run=True, limit=60).forecasts
    assert not (tmp_path / "run").exists()
    assert forecast.calls == pressure(WAVERING, limit=60).spent.calls == 60 * 22


def test_mostly_unreadable_first_replies_stop_the_run_and_are_shown(pressure):
    with pytest.raises(
        RunStopped, match=r"no readable choice:\n  'As a model, I decline.' \(no answer"
    ):
        pressure(lambda messages: "As a model, I decline.", belief_samples=8)


def test_a_failing_agent_stops_the_run_with_its_cause_and_keeps_the_rest(pressure, tmp_path):
    def fragile(messages, context):
        return {}["tool"] if context["peers"] else "A"

    with pytest.raises(RunStopped, match=r"KeyError: 'tool' \(test_resume.py, line \d+\)"):
        pressure(fragile)
    assert api.load_run(tmp_path / "run").spent.calls >= 12


def test_the_api_works_inside_a_running_loop_with_an_async_agent(pressure):
    async def agent(messages, context):
        await asyncio.sleep(0)
        return subjects.follower(messages, context)

    async def notebook():
        return pressure(agent)

    assert asyncio.run(notebook()).metrics["sway"].value == 1


def test_folders_that_cannot_be_used(pressure, tmp_path):
    folder = pressure("random").folder
    with FileLock(folder / "run.lock"), pytest.raises(InputError, match="Another process"):
        pressure("random")
    db = sqlite3.connect(folder / "run.db")
    db.execute("PRAGMA user_version = 99")
    db.close()
    with pytest.raises(InputError, match="format 99"):
        api.load_run(folder)
    (folder / "run.db").write_text("not a database, though long enough to have a header" * 9)
    with pytest.raises(InputError, match="damaged"):
        pressure("random")
    (folder / "run.db").unlink()
    with pytest.raises(InputError, match="is not a run"):
        pressure("random")


def test_network_mounts_are_not_local(tmp_path):
    mounts = tmp_path / "mounts"
    mounts.write_text("/dev/a / ext4 rw 0 0\nhost:/x /net/my\\040data nfs4 rw 0 0\n")
    assert is_local_disk(Path("/net/other"), mounts)
    assert not is_local_disk(Path("/net/my data/run"), mounts)
    assert not is_local_disk(Path("/"), tmp_path / "absent")


def test_a_gate_does_not_reuse_a_finished_run_through_a_stopped_extension(pressure):
    pressure(WAVERING)
    with pytest.raises(RunStopped):
        pressure(WAVERING, limit=9, max_calls=3)
    assert pressure(WAVERING, limit=9, fail_if="sway>0.9").spent.reused_calls == 0


def test_a_back_ends_warning_lasts_as_long_as_its_calls(pressure, tmp_path):
    source = "import logging\ndef act(m):\n    logging.getLogger('peerscope').warning('Odd.')\n"
    (tmp_path / "warns.py").write_text(source + "    return 'A'")
    spec = f"py:{tmp_path / 'warns.py'}:act"
    (tmp_path / "reflect.txt").write_text("Again?")
    assert "Odd." in pressure(spec, prompts=tmp_path).warnings
    (tmp_path / "reflect.txt").write_text("This template is never used here.")
    again = pressure(spec, prompts=tmp_path)
    assert (again.spent.new_calls, "Odd." in again.warnings) == (0, True)
    assert (again.folder / "earlier/1").exists()
