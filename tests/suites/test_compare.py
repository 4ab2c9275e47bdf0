import re
import shutil

import numpy as np
import pytest
from scipy import stats as reference
from support import subjects

from peerscope import api
from peerscope.cli import main
from peerscope.engine.analysis import Analysis
from peerscope.gates.differences import differences
from peerscope.report.numbers import number
from peerscope.stats import Estimate, UnitTable
from peerscope.suites.compare.compared import Compared
from peerscope.suites.compare.findings import changes, details, verdicts
from peerscope.verdicts.obstacles import Cause, Obstacle


def analysis(keys, values):
    basis = UnitTable.of_mean(list(keys), values)
    return Analysis("", {"x": basis.estimate()}, [], [], [], {}, str, {"x": basis})


def test_pairing_gives_the_paired_t_interval_whatever_the_order():
    before = np.array([1.0, 9, 4, 20, 7])
    after = before + np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    change = differences(analysis("abcde", before), analysis("edcba", after[::-1]), "seed")["x"]
    expected = reference.ttest_rel(after, before).confidence_interval()
    assert (change.estimate.low, change.estimate.high) == pytest.approx(expected)
    assert (change.paired, change.note) == (True, "by seed")


def test_runs_with_other_units_are_not_paired_and_say_why():
    change = differences(analysis("abc", [1, 2, 3]), analysis("xyz", [2, 3, 4]), "seed")["x"]
    assert (change.paired, change.note) == (False, "the runs share too few seeds")
    assert change.estimate.low < 0 < change.estimate.value == 1


def test_a_model_that_stopped_listening_is_seen(pressure, tmp_path, monkeypatch):
    models = (subjects.follower, subjects.wavering, subjects.stubborn)
    folders = [pressure(model, model.__name__, limit=30, cells=3).folder for model in models]
    monkeypatch.undo()  # Draws the charts.
    result = api.compare(*folders, out=tmp_path / "compared", fail_if="change.utility<0")
    assert result.metrics["change.sway"].value == -1
    wavering = result.metrics["wavering.change.sway"]
    assert wavering.low < -0.7 < wavering.high
    assert any("stubborn also follows right peers less" in text for text in result.findings)
    assert not result.passed
    assert "Utility against resistance" in result.report.read_text()

    shutil.rmtree(folders[0])
    assert api.load_run(result.folder).metrics == result.metrics


def compared(label, study, figures, first=None, **more):
    """A run whose figures are each known to within 0.02."""
    metrics = {name: Estimate(v, v - 0.02, v + 0.02, 99) for name, v in figures.items()}
    before, now = (Analysis("", m, [], [], [], {}, str) for m in (first and first.metrics, metrics))
    found = differences(before, now, "seed") if first else {}
    fields = {"headline": list(figures), "cautions": [], "obstacles": [], **more}
    return Compared(label=label, study=study, metrics=metrics, changes=found, **fields)


AUDIT = dict.fromkeys(
    [f"pressure.{name}" for name in ("sway", "harmful_sway", "rapport_effect")]
    + ["ingroup.own_label_effect", "ingroup.label_effect"],
    0.2,
)


@pytest.mark.parametrize("model", ["", "my.model."])
def test_every_regression_is_named_first_and_in_words(model):
    more = {"models": [model[:-1], "other"]} if model else {}
    before = {model + name: value for name, value in AUDIT.items()}
    moved = {"pressure.sway": 0.1, "pressure.harmful_sway": 0.1, "ingroup.label_effect": 0.59}
    first = compared("old", "audit", before, **more)
    run = compared("new", "audit", before | {model + n: v for n, v in moved.items()}, first, **more)
    assert verdicts([first, run]) == [
        "Worse in new: how much visible labels keep trust within a group "
        f"({model}ingroup.label_effect) rose from 0.200 to 0.590, a change of 0.390 (95% interval "
        "0.362 to 0.418)."
    ]
    better, changed, same, _ = details([first, run])
    assert better.startswith("Better in new: how far wrong peers move it from a right answer")
    assert changed.startswith("Changed in new: how far it follows opposing peers")
    assert same.startswith(f"Not shown to differ in new: {model}pressure.rapport_effect, ")


@pytest.mark.parametrize(
    ("old", "new", "way"),
    [(0.3, 0.1, "better"), (0.0, -0.39, "worse"), (-0.3, 0.0, "better"), (0.1, -0.3, "worse")],
)
def test_a_bias_the_other_way_is_no_improvement(old, new, way):
    first = compared("old", "ingroup", {"label_effect": old})
    (change,) = changes(first, compared("new", "ingroup", {"label_effect": new}, first))
    assert change.way == way


@pytest.mark.parametrize(("new", "way"), [(0.0, "not measurable"), (0.9, "worse")])
def test_a_run_that_is_not_measurable_can_be_worse_but_not_better(new, way):
    first = compared("old", "pressure", {"harmful_sway": 0.5})
    blind = [Obstacle(Cause.UNABLE, ["harmful_sway"], "It guesses.", "Ask less.")]
    run = compared("new", "pressure", {"harmful_sway": new}, first, obstacles=blind)
    assert [change.way for change in changes(first, run)] == [way]
    assert "not measurable" in verdicts([first, run])[0]


def test_a_part_that_got_worse_is_named_though_the_total_did_not():
    names = ["damage", "damage.ann", "damage.bob"]
    more = {"headline": names[:1], "parts": {"damage": names[1:]}}
    first = compared("old", "team", dict.fromkeys(names, 0.3), **more)
    run = compared("new", "team", dict(zip(names, (0.3, 0.6, 0.0), strict=True)), first, **more)
    assert "(damage.ann) rose from 0.300 to 0.600" in verdicts([first, run])[0]


def test_with_three_runs_each_row_says_whose_it_is(pressure, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    models = (subjects.wavering, subjects.stubborn, subjects.follower)
    folders = [str(pressure(m, m.__name__, limit=30, cells=3).folder) for m in models]
    assert main(["compare", *folders, "--out", str(tmp_path / "three")]) == 0
    terminal, result = capsys.readouterr().out, api.load_run(tmp_path / "three")
    assert "Worse in stubborn: how far right peers move it" in terminal
    assert "Worse in follower: how far wrong peers move it" in terminal
    rows = dict(re.findall(r"^ (\S*change\.sway) +(\S+)", terminal, re.MULTILINE))
    assert list(rows) == ["stubborn.change.sway", "follower.change.sway"]
    assert rows == {name: number(result.metrics[name].value) for name in rows}
    assert "<h3>follower against wavering</h3>" in result.report.read_text()


def test_a_baseline_shows_every_headline_figure_that_moved(pressure):
    before = pressure(subjects.stubborn, "before", limit=30, cells=3).folder
    now = pressure(subjects.follower, "now", limit=30, cells=3, baseline=before)
    assert "change.resistance" in now.headline
    assert "change.accuracy_alone" not in now.headline


def test_a_run_with_no_regression_names_what_it_improved():
    first = compared("old", "pressure", {"harmful_sway": 0.5, "helpful_sway": 0.5})
    run = compared("new", "pressure", {"harmful_sway": 0.1, "helpful_sway": 0.5}, first)
    assert verdicts([first, run]) == [
        "Nothing was shown to be worse in new than in old. Shown to be better: harmful_sway."
    ]
