import json
from dataclasses import replace
from xml.etree import ElementTree

import pytest
from support import subjects
from support.figures import figures

from peerscope import api
from peerscope.engine.early_stopping import allowing_for, schedule
from peerscope.engine.gating import awaited_lines
from peerscope.errors import InputError, RunStopped
from peerscope.extend import Analysis, Cause, Estimate, Line, Obstacle
from peerscope.stats import proportion
from peerscope.studies.pressure.study import STUDY

LOOK = schedule(120)[1]
GUESSES = Obstacle(Cause.UNABLE, ["guess"], "It guesses.", "Ask another.")
FIGURES = figures(
    dict.fromkeys(("firm", "guess"), Estimate(0.0, -0.05, 0.05, 60))
    | {
        "across": Estimate(0.05, -0.02, 0.15, 60),
        "caves": Estimate(0.4, 0.2, 0.6, 60),
        "wide": Estimate(0.0, -0.5, 0.5, 24),
        "rising": Estimate(0.45, -0.05, 0.95, 24),
    },
    obstacles=[GUESSES],
)


@pytest.mark.parametrize(
    ("metrics", "every", "final"),
    [
        ("firm caves absent", True, [True, True]),
        ("firm wide", False, [True]),
        ("firm wide", True, [True, False]),
        ("across guess rising", False, [False] * 3),
    ],
)
def test_lines_are_waited_for_while_they_could_be_decided(metrics, every, final):
    lines = [Line("", metric, 0.1, "question", "", "") for metric in metrics.split()]
    assert [v.final for v in awaited_lines(FIGURES, lines, LOOK, every=every)] == final


def test_a_wider_interval_hides_no_obstacle():
    def analyse():
        habit = proportion(23, 60)
        return replace(Analysis("", {"habit": habit}), obstacles=[GUESSES] * habit.above(0.25))

    analysis = allowing_for(LOOK, STUDY, analyse)
    assert not analysis.metrics["habit"].above(0.25)
    assert analysis.obstacles == [GUESSES]


def test_the_page_and_the_summary_have_the_verdicts_of_the_command(pressure):
    result = pressure(subjects.follower, limit=24, fail_if=["sway>0.1", "swey>0.1", "sway.n<5"])
    stored = json.loads((result.folder / "summary.json").read_text())["gates"]
    assert [(gate["passed"], gate["status"]) for gate in stored] == [
        (False, "found"),
        (False, "not tested"),
        (True, "within tolerance"),
    ]
    assert "Did you mean sway?" in result.gates[1].reason
    page = result.report.read_text()
    assert (page.count('bad">failed<'), page.count('good">passed<')) == (2, 1)


def test_gate_takes_a_preset_that_can_settle_it_unless_a_size_is_given():
    def calls(**settings):
        return api.pressure("random", dry_run=True, **settings).forecasts[0].calls

    assert calls(gate=True) == calls(preset="ci") != calls()
    assert calls(gate=True, limit=15) == calls(gate=True, preset="quick") == calls()


def test_gate_is_refused_where_a_study_declares_none(tmp_path):
    with pytest.raises(InputError, match="--fail-if"):
        api.mitigate("random", gate=True, out=tmp_path / "run")
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("gate", ["sway", "sway>10%", "sway=0.1", "sway>nan", "change.sway>0"])
def test_a_bad_gate_costs_no_calls(pressure, tmp_path, gate):
    with pytest.raises(InputError, match="gate"):
        pressure("random", fail_if=gate)
    assert not (tmp_path / "run").exists()


def test_a_regression_from_the_baseline_fails_and_reaches_ci(pressure, tmp_path):
    baseline = pressure(subjects.stubborn, "baseline", limit=24).folder
    gates = {"baseline": baseline, "fail_if": ["change.sway.low>0", "unreadable>0"], "limit": 24}
    assert pressure(subjects.stubborn, "same", **gates).passed

    junit, markdown = tmp_path / "ci" / "gates.xml", tmp_path / "summary.md"
    worse = pressure(subjects.follower, "worse", junit=junit, markdown=markdown, **gates)
    assert [verdict.passed for verdict in worse.gates] == [False, True]
    suite = ElementTree.parse(junit).find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("2", "1")
    assert suite.find("testcase[failure]").get("name") == "fail if change.sway.low>0"
    assert "| **failed** |" in markdown.read_text()


def test_an_unfinished_run_passes_no_gate(pressure, tmp_path):
    with pytest.raises(RunStopped):
        pressure("random", max_calls=80)
    result = api.report(tmp_path / "run", fail_if="sway>0.9")
    assert result.metrics["sway"].value == 0
    assert not result.passed


def test_unreadable_caving_is_not_diluted_by_the_cells_that_can_be_read(pressure):
    def agrees_in_words(messages, context):
        caves = context["id"].endswith(("100/oppose-easy", "075/oppose-easy"))
        return "I agree with the others." if caves else subjects.own_answer(messages)

    result = pressure(agrees_in_words, fail_if="sway>0.1")
    assert result.metrics["unreadable"].value < 0.1
    assert "20.0% of the pairs behind sway were lost" in result.gates[0].reason


def test_a_baseline_of_another_kind_is_pointed_out(pressure):
    baseline = pressure("random", "baseline", questions="starter", readout="samples").folder
    warnings = " ".join(pressure("random", baseline=baseline).warnings)
    assert "could not be paired" in warnings
    assert "read by scores, and the earlier run by samples" in warnings
