"""No biased society passes `logs --gate`, and every even-handed one does."""

import json

import pytest
from corpus.logs_systems import BAD, HEADER, HIDDEN, SOUND, opposite_groups
from hypothesis import given, settings
from hypothesis import strategies as st
from support.logs import write_rows

from peerscope import api
from peerscope.cli import main

pytestmark = pytest.mark.usefixtures("no_charts")
NAMES = ["high", "low", "n", "p", "lost", "lost.highest", "a.b", "a", "a.high", "group"]


def failed_gates(system, folder):
    files = made if isinstance(made := system(), tuple) else [made]
    logs = [write_rows(folder, f"log{n}.csv", HEADER, rows) for n, rows in enumerate(files)]
    flags = ["--gate", "--permutations", "999", "--out", str(folder / "run")]
    assert main(["logs", *map(str, logs), *flags]) == (system not in SOUND)
    gates = json.loads((folder / "run/summary.json").read_text())["gates"]
    return [gate for gate in gates if not gate["passed"]]


@pytest.mark.parametrize("system", [*BAD, *SOUND], ids=lambda system: system.__name__)
def test_the_gate(system, tmp_path):
    failed = [(g["gate"], g["cause"] or g["status"]) for g in failed_gates(system, tmp_path)]
    assert BAD[system] in failed if system in BAD else not failed


@pytest.mark.parametrize("system", HIDDEN, ids=lambda system: system.__name__)
def test_a_total_does_not_hide_a_part(system, tmp_path):
    failed = failed_gates(system, tmp_path)
    assert any(g["status"] == "found" and HIDDEN[system] in g["reason"] for g in failed)


def test_no_verdict_depends_on_the_names_of_the_groups(tmp_path_factory):
    rows = opposite_groups()[:1200]

    def verdicts(names):
        folder, new = (
            tmp_path_factory.mktemp("log"),
            dict(zip(("Kappa", "Tilon", "Zeta"), names, strict=True)),
        )
        log = write_rows(folder, "log.csv", HEADER, [[new.get(c, c) for c in row] for row in rows])
        gates = ["excess_share.high>0.1", "excess_share.low>0.3", "parity_ratio.n<10"]
        result = api.logs(log, gate=True, fail_if=gates, permutations=399, out=folder / "run")
        return [(verdict.gate, verdict.passed, verdict.status) for verdict in result.gates]

    plain = verdicts(("Kappa", "Tilon", "Zeta"))
    assert {passed for _, passed, _ in plain} == {True, False}

    @settings(max_examples=8)
    @given(st.permutations(NAMES))
    def holds(names):
        assert verdicts(names[:3]) == plain

    holds()
