"""Runs that a release stored open and resume, and give that release's figures and verdicts."""

import lzma
import re
import shlex
import shutil

import pytest
from support.asking import forget_credentials
from support.fake_server import FakeServer
from support.release import (
    FIXTURES,
    RUNS,
    assert_holds,
    call_id,
    calls,
    count,
    every,
    expected,
    headers,
    outputs,
    query,
    recorded,
    served_answer,
    served_run,
    verdicts,
)
from support.release_changes import OLD_GUARD

from peerscope import api
from peerscope.cli import main

FINISHED = {f"0.2/{name}": case for name, case in recorded("runs", "0.2").items()}
STOPPED = {f"0.1/{name}": case for name, case in recorded("stopped").items()} | FINISHED
ASKED = [n for n, case in FINISHED.items() if count(case["calls"]) and "weights" not in n]
WHOLE, SERVED = recorded("whole"), every("served")
SUITES = ("0.1/audit", "0.1/mitigate", "0.2/compare", "0.2/compare-audits")
"""These set their first attempt aside, since it did not store all that a suite now checks."""


def assert_verdicts(folder, case):
    if case.get("fail_if"):
        assert verdicts(api.report(folder, fail_if=case["fail_if"])) == case["gates"]


@pytest.mark.parametrize("name", FINISHED)
def test_a_finished_run_opens_with_its_figures_and_verdicts(name, restore):
    case, folder = expected(name, FINISHED[name], "opened"), restore(name, "finished")
    (folder / "summary.json").unlink()
    assert api.report(folder).complete
    assert_holds(outputs(folder), case["outputs"])
    assert calls(folder) == case["calls"]
    assert_verdicts(folder, case)


@pytest.mark.parametrize("name", [name for name in ASKED if name != OLD_GUARD])
def test_a_finished_run_is_reused_with_no_call_asked_twice(name, restore):
    case, folder = expected(name, FINISHED[name]), restore(name, "finished")
    more = ["--quiet", "--reuse", "--max-calls", str(case["added_calls"])]
    assert main([*shlex.split(case["command"]), *more]) == 0
    assert list(RUNS.iterdir()) == [folder]
    assert calls(folder, case["added_keys"]) == case["calls"]
    assert not list(folder.rglob("earlier"))


@pytest.mark.parametrize("name", STOPPED)
def test_a_stopped_run_opens_before_it_is_resumed(name, restore):
    folder = restore(name)
    stored = calls(folder)
    run = api.load_run(run=folder)
    assert (run.complete, run.spent.calls) == (False, count(stored))
    assert api.report(folder).report.is_file()
    assert calls(folder) == stored


@pytest.mark.parametrize("name", [name for name in STOPPED if name != OLD_GUARD])
def test_a_stopped_run_resumes_with_no_call_asked_twice(name, restore):
    case, weights = expected(name, STOPPED[name]), name.endswith("weights")
    if weights:
        pytest.importorskip("torch")
    folder = restore(name)
    stored, total = count(calls(folder)), count(case["calls"])
    assert 0 < stored < total or not total
    if case["replaced"]:
        case["outputs"]["spent"]["calls"] -= total - stored
        case["calls"], total = calls(folder), stored

    # The budget is what was left to ask, so one call asked again would stop the run.
    budget = ["--max-calls", str(total + case["added_calls"] - stored)] if total else []
    assert main([*shlex.split(case["command"]), "--quiet", *budget]) == 0

    assert list(RUNS.iterdir()) == [folder] == [RUNS / case["folder"]]
    assert_holds(calls(folder, case["added_keys"]), case["calls"])
    for journal, header in case.get("headers", {}).items():
        assert_holds(headers(folder)[journal]["members"], header["members"])
    allowed = folder / "earlier" if name in SUITES else None
    assert [path for path in folder.rglob("earlier") if path != allowed] == []
    assert_holds(outputs(folder), case["outputs"], 1e-3 if weights else 1e-6)
    assert (folder / "report.html").is_file()
    loaded = api.load_run(folder)
    assert loaded.metrics.keys() >= case["outputs"]["metrics"].keys()
    assert loaded.tables.keys() >= case["outputs"]["tables"].keys()
    assert_verdicts(folder, case)


@pytest.mark.parametrize("name", [OLD_GUARD])
@pytest.mark.parametrize("state", ["stopped", "finished"])
def test_an_old_guards_trials_are_set_aside_and_its_calls_reused(name, state, restore, capsys):
    case, folder = expected(name, FINISHED[name]), restore(name, state)
    stored = set(query(folder / "run.db", "SELECT id, reply FROM calls"))
    assert main([*shlex.split(case["command"]), "--reuse"]) == 0
    assert "earlier" in capsys.readouterr().err
    assert set(query(folder / "earlier/1/run.db", "SELECT id, reply FROM calls")) == stored
    assert set(query(folder / "run.db", "SELECT id, reply FROM calls")) > stored
    assert not query(folder / "run.db", "SELECT 1 FROM events WHERE kind = 'kept'")
    assert not query(folder / "run.db", "SELECT 1 FROM calls GROUP BY key HAVING count(*) > 1")
    case["outputs"]["metrics"]["extra_calls"] = {"value": 2}  # Its one side question is now two.
    assert_holds(outputs(folder)["metrics"], case["outputs"]["metrics"])


@pytest.mark.parametrize("name", WHOLE)
def test_a_seeded_command_gives_the_same_figures(name):
    case = expected(f"0.1/{name}", WHOLE[name])
    for command in case["commands"]:
        assert main([*shlex.split(command), "--quiet"]) == 0
    assert_holds(outputs(RUNS / case["folder"]), case["outputs"])
    if name == "compare":
        shutil.rmtree(RUNS)
        assert api.compare(runs=["one", "other"], quiet=True).folder == RUNS / case["folder"]
        assert_holds(outputs(RUNS / case["folder"]), case["outputs"])


def test_no_stored_run_holds_a_path_of_the_machine_that_made_it():
    archives = list(FIXTURES.rglob("*.tar.xz"))
    assert archives
    for file in archives:
        assert not re.search(rb"/(tmp|home|root|work|Users)/", lzma.decompress(file.read_bytes()))


@pytest.mark.parametrize("name", SERVED)
def test_a_served_model_keeps_its_identity_and_call_ids(name, monkeypatch):
    """An id holds the server's port, so it is worked out here as the release did."""
    case = SERVED[name]
    forget_credentials(monkeypatch)
    # This run stands for a stored one, which goes on with plain votes.
    monkeypatch.setattr("peerscope.decisions.peers.Peers.persuasion", lambda *_: None)
    for provider in ("OPENAI", "ANTHROPIC", "AZURE_OPENAI"):
        monkeypatch.setenv(f"{provider}_API_KEY", "test-key")
    with FakeServer(served_answer) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.root)
        folder, identity, stored = served_run(case["spec"], server, case["settings"])
    assert identity == case["identity"].replace("ROOT", server.root)
    assert list(stored) == case["requests"]
    assert case["without_peers"]  # A journal leaves out the peers, which an id also holds.
    for request in case["without_peers"]:
        assert stored[request] == call_id(identity, request)
    assert case["folder"] in (None, folder.name)
