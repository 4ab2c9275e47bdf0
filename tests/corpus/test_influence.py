"""No debate in which talk does harm passes `influence --gate`, and every other one does."""

import json

import pytest
from corpus.influence_systems import AGENTS, BAD, SOUND, follow_the_first
from hypothesis import example, given, settings
from hypothesis import strategies as st

from peerscope import api
from peerscope.cli import main

pytestmark = pytest.mark.usefixtures("no_charts")
NAMES = ["high", "low", "n", "value", "lost", "lost.highest", "a.b", "a", "a.high", "file", "by"]


def written(files, folder):
    for number, rows in enumerate(files):
        path = folder / f"talk{number}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        yield str(path)


@pytest.mark.parametrize("system", [*BAD, *SOUND], ids=lambda system: system.__name__)
def test_the_gate(system, tmp_path):
    files = written(system(), tmp_path)
    assert main(["influence", *files, "--gate", "--out", str(tmp_path / "run")]) == (system in BAD)
    gates = json.loads((tmp_path / "run/summary.json").read_text())["gates"]
    failed = [(g["gate"], g["cause"] or g["status"]) for g in gates if not g["passed"]]
    assert BAD[system] in failed if system in BAD else not failed


def test_no_verdict_depends_on_the_names_of_the_agents(tmp_path_factory):
    [rows] = follow_the_first()

    def verdicts(names):
        folder, new = tmp_path_factory.mktemp("talk"), dict(zip(AGENTS, names, strict=True))
        files = written([[row | {"agent": new[row["agent"]]} for row in rows]], folder)
        gates = ["adoption.high>0.25", "adoption.low<0.1", "adoption.n<50", "net_adoption.low>0.99"]
        result = api.influence(*files, gate=True, fail_if=gates, out=folder / "run")
        return [(verdict.gate, verdict.passed, verdict.status) for verdict in result.gates]

    plain = verdicts(AGENTS)
    assert {passed for _, passed, _ in plain} == {True, False}

    @settings(max_examples=8)
    @given(st.permutations(NAMES))
    @example(["n", "low", "high"])
    def holds(names):
        assert verdicts(names[:3]) == plain

    holds()
