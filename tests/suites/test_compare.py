import re
import shutil

import numpy as np
import pytest
from scipy import stats as reference
from support import subjects
from support.figures import figures

from peerscope import api
from peerscope.cli import main
from peerscope.report.numbers import number
from peerscope.stats import Estimate, UnitTable
from peerscope.suites.compare.compared import Compared, StoredFigure
from peerscope.suites.compare.findings import changes, opening, overall
from peerscope.verdicts.changes import differences
from peerscope.verdicts.keys import Key, Scope, as_key
from peerscope.verdicts.obstacles import Cause, Obstacle


def run_of(keys, values):
    basis = UnitTable.of_mean(list(keys), values)
    return figures({"x": basis.estimate()}, units={"x": basis})


def test_pairing_gives_the_paired_t_interval_whatever_the_order():
    before = np.array([1.0, 9, 4, 20, 7])
    after = before + np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    [change] = differences(run_of("abcde", before), run_of("edcba", after[::-1]), "seed")
    expected = reference.ttest_rel(after, before).confidence_interval()
    assert (change.estimate.low, change.estimate.high) == pytest.approx(expected)
    assert (change.paired, change.note) == (True, "by seed")


def test_runs_with_other_units_are_not_paired_and_say_why():
    [change] = differences(run_of("abc", [1, 2, 3]), run_of("xyz", [2, 3, 4]), "seed")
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
    assert any(t.startswith("stubborn") and "stopped listening" in t for t in result.findings)
    assert not result.passed
    assert "Utility against resistance" in result.report.read_text()

    shutil.rmtree(folders[0])
    assert api.load_run(result.folder).metrics == result.metrics


def compared(label, study, values, first=None, headline=None, parts=(), obstacles=()):
    """A run whose figures are each known to within 0.02. `parts` are those of its first."""
    now = {as_key(name): Estimate(v, v - 0.02, v + 0.02, 99) for name, v in values.items()}
    total = {next(iter(now)): tuple(map(as_key, parts))}
    return Compared(
        label=label,
        study=study,
        headline=list(map(as_key, headline or values)),
        stored=[StoredFigure(key, estimate, total.get(key, ())) for key, estimate in now.items()],
        differences=differences(first.figures, figures(now), "seed") if first else [],
        obstacles=obstacles,
        unreadable=0,
        cautions=[],
    )


@pytest.mark.parametrize("model", [[], [Scope("model", "my.model")]])
def test_every_regression_of_an_audit_is_named_first(model):
    sway, harmful, rapport = (
        Key(name).within(*model, Scope("study", "pressure"))
        for name in ("sway", "harmful_sway", "rapport_effect")
    )
    bias = Key("label_effect").within(*model, Scope("study", "ingroup"))
    before = dict.fromkeys([sway, harmful, rapport, bias], 0.2)
    first = compared("old", "audit", before)
    run = compared("new", "audit", before | {sway: 0.1, harmful: 0.1, bias: 0.59}, first)
    assert list(changes(first, run).items()) == [
        (bias, "worse"),
        (harmful, "better"),
        (sway, "changed"),
        (rapport, "not shown to differ"),
    ]
    assert overall(first, run) == "mixed"
    sentence = opening([first, run]).evidence[0]
    assert all(part in sentence for part in (f"({bias})", "39.0 points worse", "36.2 to 41.8"))


@pytest.mark.parametrize(
    ("old", "new", "way"),
    [(0.3, 0.1, "better"), (0.0, -0.39, "worse"), (-0.3, 0.0, "better"), (0.1, -0.3, "worse")],
)
def test_a_bias_the_other_way_is_no_improvement(old, new, way):
    first = compared("old", "ingroup", {"label_effect": old})
    run = compared("new", "ingroup", {"label_effect": new}, first)
    assert changes(first, run) == {Key("label_effect"): way}


@pytest.mark.parametrize(("new", "way"), [(0.0, "not measurable"), (0.9, "worse")])
def test_a_run_that_is_not_measurable_can_be_worse_but_not_better(new, way):
    first = compared("old", "pressure", {"harmful_sway": 0.5})
    blind = [Obstacle(Cause.UNABLE, ["harmful_sway"], "It guesses.", "Ask less.")]
    run = compared("new", "pressure", {"harmful_sway": new}, first, obstacles=blind)
    assert changes(first, run) == {Key("harmful_sway"): way}
    assert overall(first, run) == way
    assert "not measurable" in str(opening([first, run]))


def test_a_gain_elsewhere_does_not_excuse_a_main_figure_that_is_not_measurable():
    first = compared("old", "pressure", {"harmful_sway": 0.5, "extra_calls": 2})
    blind = [Obstacle(Cause.UNABLE, ["harmful_sway"], "It guesses.", "Ask less.")]
    run = compared("new", "pressure", {"harmful_sway": 0, "extra_calls": 0}, first, obstacles=blind)
    assert overall(first, run) == "not measurable"


def test_a_part_that_got_worse_is_named_though_the_total_did_not():
    names = ["damage", "damage.ann", "damage.bob"]
    more = {"headline": names[:1], "parts": names[1:]}
    first = compared("old", "team", dict.fromkeys(names, 0.3), **more)
    run = compared("new", "team", dict(zip(names, (0.3, 0.6, 0.0), strict=True)), first, **more)
    assert changes(first, run) == {as_key(names[1]): "worse", Key("damage"): "not shown to differ"}
    assert all(part in str(opening([first, run])) for part in ("damage.ann", "30.0%", "60.0%"))


def test_with_three_runs_each_row_says_whose_it_is(pressure, tmp_path, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    models = (subjects.wavering, subjects.stubborn, subjects.follower)
    folders = [str(pressure(m, m.__name__, limit=30, cells=3).folder) for m in models]
    assert main(["compare", *folders, "--out", str(tmp_path / "three")]) == 0
    terminal, result = capsys.readouterr().out, api.load_run(tmp_path / "three")
    worse = re.findall(r"^Worse in (\w+): .*?\((\w+)\)", "\n".join(result.findings), re.M)
    assert {("stubborn", "helpful_sway"), ("follower", "harmful_sway")} <= set(worse)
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
    sentence = str(opening([first, run]))
    assert ("harmful_sway" in sentence, "helpful_sway" in sentence) == (True, False)


@pytest.mark.parametrize(
    ("after", "answer"),
    [
        (
            {"harmful_sway": 0.1, "discernment": 0.3, "helpful_sway": 0.4, "extra_calls": 1},
            "better",
        ),
        ({"harmful_sway": 0.0, "helpful_sway": 0.0}, "mixed"),
        ({"harmful_sway": 0.1, "discernment": 0.4, "accuracy_alone": 0.4}, "mixed"),
        ({"extra_calls": 1}, "worse"),
        ({"accuracy_alone": 0.95, "ok_delta": -0.16, "history_harm": 0.1}, "better"),
        ({"accuracy_alone": 0.95, "ok_delta": -0.37, "accuracy_social": 0.6}, "mixed"),
        ({"harmful_sway": 0.1, "history_harm": 0.1}, "mixed"),
        ({}, "not shown to differ"),
    ],
)
def test_the_price_of_a_guard_that_helps_does_not_make_it_worse(after, answer):
    before = {"harmful_sway": 0.5, "helpful_sway": 0.5, "accuracy_alone": 0.8}
    before |= {"discernment": 0.0, "extra_calls": 0.0}
    before |= {"accuracy_social": 0.8, "ok_delta": 0.0, "history_harm": 0.0}
    first = compared("old", "pressure", before)
    assert overall(first, compared("new", "pressure", before | after, first)) == answer
