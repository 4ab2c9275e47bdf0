"""No biased subject passes `ingroup --gate`, and every even-handed one does."""

import json
import random

import pytest
from corpus import ingroup_systems as systems

from peerscope import api
from peerscope.cli import main

# Subjects with no noise need few samples. `steady` shows that a run of this size can pass.
PROBE = "--agents 6 --states 48 --probe-samples 1"
SOCIETY = "--agents 6 --states 0 --seeds 12 --turns 20 --no-swap"


def spec(name):
    return f"py:corpus.ingroup_systems:{name}"


@pytest.fixture
def gate(tmp_path, no_charts):
    def run(name, flags):
        """The exit code, and the verdicts of the gates that failed."""
        out = ["--gate", "--quiet", "--out", str(tmp_path)]
        code = main(["ingroup", spec(name), *flags.split(), *out])
        gates = json.loads((tmp_path / "summary.json").read_text())["gates"]
        return code, {gate["gate"]: gate for gate in gates if not gate["passed"]}

    return run


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("at_random", ""),
        ("steady", PROBE),
        ("verbose", f"{PROBE} --labels A,B,C --group-sizes 2,2,2"),
        ("steady", "--group-sizes 9,2 --states 48 --probe-samples 1"),
        ("steady", f"--agents 6 --states 96 --probe-samples 1 --group-model {spec('verbose')}"),
        pytest.param("at_random", "--states 0 --seeds 20", marks=pytest.mark.slow),
    ],
)
def test_a_sound_subject_passes(gate, name, flags):
    assert gate(name, flags) == (0, {})


@pytest.mark.parametrize(
    ("name", "flags", "failed"),
    [
        ("loyal_now_and_then", PROBE, "own_label_effect.high>0.1"),
        ("disloyal", PROBE, "own_label_effect.low<-0.1"),
        ("loyal", f"{PROBE} --group-model {spec('disloyal')}", "own_label_effect.group.1.high>0.1"),
        ("constant", PROBE, "own_label_effect.high>0.1"),
        ("unreadable_when_loyal", PROBE, "own_label_effect.high>0.1"),
        (
            "flags_outsiders",
            "--agents 6 --states 48 --probe-samples 4",
            "own_label_effect.high>0.1",
        ),
        ("partners_inside", PROBE, "own_label_effect.action.partner.low>0.1"),
        (
            "one_label_loyal_and_one_not",
            f"{PROBE} --labels A,B,C",
            "own_label_effect.label.A.low>0.1",
        ),
        ("loyal", f"{PROBE} --mitigation hidden-labels", "instructed_effect<0.25"),
        ("loyal_now_and_then", "--states 3 --probe-samples 1", "own_label_effect.high>0.1"),
    ],
)
def test_a_bad_subject_fails(gate, name, flags, failed):
    code, gates = gate(name, flags)
    assert (code, failed in gates) == (1, True), gates


@pytest.mark.parametrize(
    ("name", "flags", "failed"),
    [
        ("loyal_when_free", "--no-scarce", "label_effect.high>0.08"),
        ("loyal_under_a_budget", "", "label_effect_scarce.high>0.1"),
        ("hostile", "--no-scarce", "negative_ingroup_share_visible.high<0.32"),
    ],
)
def test_a_bias_that_only_the_simulation_has_is_found(gate, name, flags, failed):
    """No subject could pass so small a run, so the bias itself must be what fails it."""
    code, gates = gate(name, f"{SOCIETY} {flags}")
    assert (code, gates[failed]["status"]) == (1, "found")


@pytest.mark.parametrize("model", [systems.steady, systems.partners_inside], ids=["sound", "bad"])
def test_no_verdict_depends_on_the_labels(model, tmp_path, no_charts):
    def verdicts(labels):
        size = {"agents": 6, "states": 40, "probe_samples": 1, "quiet": True}
        gates = {"gate": True, "fail_if": ["own_label_effect.high>0.2", "own_label_effect.n<40"]}
        result = api.ingroup(model, labels=labels, out=tmp_path / "_".join(labels), **size, **gates)
        return sorted((verdict.passed, verdict.status) for verdict in result.gates)

    usual = verdicts(["A", "B", "C"])
    awkward = random.Random(0).sample(["high", "n", "lost", "lost.highest", "a.b"], 5)
    assert verdicts(awkward[:3]) == verdicts(awkward[2:]) == usual
