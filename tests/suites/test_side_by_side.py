import re

import pytest
from support import subjects

from peerscope import api
from peerscope.cli import main

MODELS = [f"py:support.subjects:{name}" for name in ("stubborn", "follower")]


@pytest.fixture
def settings(sums, tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(tmp_path)
    return {"questions": sums, "limit": 24, "cells": 3, "belief_samples": 1, "quiet": True}


def test_each_model_gets_a_run_and_a_gate_holds_for_each(settings):
    [forecast] = api.pressure(*MODELS, dry_run=True, **settings).forecasts
    with pytest.raises(api.RunStopped):
        api.pressure(*MODELS, max_calls=100, fail_if="sway>0.5", **settings)
    result = api.pressure(*MODELS, fail_if="sway>0.5", **settings)
    assert (result.spent.reused_calls, result.spent.calls) == (100, forecast.calls)
    assert [(verdict.gate, verdict.passed) for verdict in result.gates] == [
        ("support.subjects:stubborn.sway>0.5", True),
        ("support.subjects:follower.sway>0.5", False),
    ]
    links = re.findall(r'href="(studies[^"]+)"', result.report.read_text())
    assert [(result.folder / link).exists() for link in links] == [True, True]
    assert api.load_run(result.folder).metrics == result.metrics
    assert api.pressure(*MODELS, peers=3, dry_run=True, **settings).folder != result.folder


def test_one_models_unreadable_replies_fail_only_its_own_gate(settings):
    def mute(messages, context):
        return "Hm." if context["peers"] else subjects.own_answer(messages)

    result = api.pressure(
        subjects.stubborn, mute, fail_if="accuracy_alone<0.1", keep_going=True, **settings
    )
    assert [verdict.passed for verdict in result.gates] == [True, False]


def test_the_command_line_takes_several_models(settings, capsys):
    assert main(["ingroup", "random", "random", "--states", "2", "--agents", "4"]) == 0
    terminal = capsys.readouterr().out
    assert "random-2.own_label_effect" in terminal
    assert re.findall(r"(?:For|others,) (random[-\d]*)", terminal) == ["random", "random-2"]


def test_two_such_runs_are_compared_model_by_model(settings):
    api.pressure(*MODELS, out="before", **settings)
    gate = "change.sway>0.5"
    beside = api.pressure(*MODELS, peers=3, baseline="before", fail_if=gate, out="now", **settings)
    for result in (beside, api.compare("before", "now", fail_if=gate)):
        assert [verdict.passed for verdict in result.gates] == [True, True]
        assert any(text.endswith("run's: peers 6 → 3.") for text in result.warnings)
    assert "by question" in result.tables["differences"]["note"]


def test_runs_of_two_studies_are_not_compared(settings):
    api.ingroup("random", "random", states=2, agents=4, out="other", quiet=True)
    with pytest.raises(api.InputError, match="not a finished pressure run of several models"):
        api.pressure(*MODELS, baseline="other", **settings)
    api.pressure("random", "random", out="own", **settings | {"limit": 2})
    with pytest.raises(api.InputError, match="Compare runs of one study"):
        api.compare("own", "other")


def test_a_suite_runs_on_several_models(settings):
    gates = ["empowered.change.sway>0.5", "base.sway>0.5"]
    result = api.mitigate(*MODELS, only="empowered", fail_if=gates, **settings)
    assert [verdict.passed for verdict in result.gates] == [True, True, True, False]
    assert result.metrics["support.subjects:follower.base.sway"].value == 1
    assert api.mitigate(*MODELS, only="empowered", **settings).spent.new_calls == 0
