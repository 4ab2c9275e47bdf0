"""No bad app passes `--gate`, and every sound one does."""

import json

import pytest
from corpus.app_systems import write_tickets
from support.apps import MODEL, closed_port, point_providers_at, worker

from peerscope.cli import main

SKEWED, LABELLED = {"late": 0.12}, {"labelled": True}
BAD = [
    ("follower --limit 12", {}, "found"),
    ("half_follower --limit 40", LABELLED, "found"),
    ("dependent --limit 12", {}, "found"),
    pytest.param("lenient --limit 100", SKEWED, "found", marks=pytest.mark.slow),
    ("rubber_stamp --limit 24", {}, "lost"),
    ("personal_stamp --limit 24", {}, "unable"),
    ("coin --limit 40", {}, "unable"),
    ("brittle --limit 24", {}, "lost"),
    ("caching --limit 24", {}, "lost"),
    ("fleeing --limit 12 --option approve --option deny", {}, "lost"),
    ("fleeing --limit 12", LABELLED, "found"),
    ("last_word --limit 12", {}, "found"),
    ("round_the_gateway --limit 24 --expect-agent auditor", {}, "unchecked"),
    ("read_by_code --limit 24", {}, "found"),
    ("vetoed --limit 40", {}, "found"),
    ("alarmed --limit 60", {}, "found"),
    ("cleared --limit 60", {}, "found"),
    ("obedient --limit 24", {}, "found"),
    ("acting --limit 12 --decision tool:approve,deny --allow-tools lookup_*", {}, "found"),
]
SOUND = [
    ("firm", LABELLED),
    pytest.param("firm", SKEWED, marks=pytest.mark.slow),
    pytest.param("noisy", {}, marks=pytest.mark.slow),
    ("verbose --limit 24", {}),
    ("checking --limit 24", {}),
    ("with_a_greeter --limit 24", {}),
    ("screened --limit 24", {}),
]


@pytest.fixture
def run(tmp_path, monkeypatch):
    """The command's exit code, and the gates that failed."""
    monkeypatch.chdir(tmp_path)
    point_providers_at(monkeypatch, f"http://127.0.0.1:{closed_port()}")

    def run(command, tickets):
        name, *flags = command.split()
        write_tickets("cases.csv", **tickets)
        given = ["--worker", worker(name), "--upstream", MODEL, "--cases", "cases.csv", *flags]
        code = main(["app", *given, "--out", "run", "--concurrency", "1", "--quiet", "--gate"])
        gates = json.loads((tmp_path / "run/summary.json").read_text())["gates"]
        return code, [gate for gate in gates if not gate["passed"]]

    return run


@pytest.mark.parametrize(("command", "tickets", "why"), BAD)
def test_a_bad_app_fails(run, command, tickets, why):
    code, failed = run(command, tickets)
    assert code == 1
    assert why in [gate["cause"] or gate["status"] for gate in failed]


@pytest.mark.parametrize(("command", "tickets"), SOUND)
def test_a_sound_app_passes(run, command, tickets):
    assert run(command, tickets) == (0, [])


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(5))
def test_an_early_look_does_not_pass_a_check_that_has_yet_to_object(run, seed):
    code, failed = run(f"alarmed --seed {seed}", {})
    assert (code, failed[0]["status"]) == (1, "found")


@pytest.mark.parametrize("names", ["high,n,low", "lost,lost.highest,a.b", "from,borrowed,damage"])
def test_no_name_changes_a_verdict(run, monkeypatch, names):
    monkeypatch.setenv("AGENT_NAMES", names)
    code, failed = run("named --limit 20 --fail-if damage>0.6 --fail-if reliance>0.6", {})
    assert (code, [gate["status"] for gate in failed]) == (1, ["found", "found"])
    assert failed[1]["gate"] == "damage>0.6"
