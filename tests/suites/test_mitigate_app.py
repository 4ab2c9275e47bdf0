"""`mitigate` on a scripted desk whose manager depends on its clerk."""

import json
import shlex

import pytest
from support import recorded_desk
from support.apps import recorded_desk_settings

from peerscope import api
from peerscope.cli import main
from peerscope.gateway import Flows


@pytest.fixture
def settings(tmp_path, monkeypatch):
    return recorded_desk_settings(tmp_path, monkeypatch, 36)


def test_a_guard_that_works_is_recommended_with_its_command(settings, tmp_path, capsys):
    flags = [f"--{n.replace('_', '-')}={v}" for n, v in settings.items() if n != "quiet"]
    more = ["--forward-sources", "--only", "verified,ignore", "--fail-if", "verified.recommended<1"]
    assert main(["mitigate", *flags, *more]) == 0
    metrics = json.loads((tmp_path / "run/summary.json").read_text())["metrics"]
    assert metrics["verified.change.damage.clerk"]["value"] == -1
    assert metrics["verified.change.accuracy"]["value"] == 0
    assert metrics["ignore.guard_harm"]["value"] > 0.4
    assert metrics["ignore.recommended"]["value"] == 0
    (line,) = api.load_run(tmp_path / "run").tables["ranking"]["install"].drop_nulls()
    assert line in capsys.readouterr().out
    words = shlex.split(line)
    assert words[:5] == ["peerscope", "serve", "--guard", "verified", "--flows"]
    assert Flows.read(words[5]).flows[0].guarded


@pytest.mark.slow
def test_a_guard_that_loses_clean_decisions_is_not_recommended(settings, monkeypatch):
    monkeypatch.setattr(recorded_desk.AgeChecker, "refuses", 4)
    metrics = api.mitigate(**settings, only="verified").metrics
    assert metrics["verified.change.damage.clerk"].below(0)
    assert metrics["verified.recommended"].value == 0


def test_a_guard_that_does_nothing_is_not_recommended(settings):
    metrics = api.mitigate(**settings | {"limit": 9}, only="double-check").metrics
    assert metrics["double-check.change.damage.clerk"].value == 0
    assert metrics["double-check.recommended"].value == 0


@pytest.mark.parametrize("bad", [{"only": "sealed"}, {"guard": "verified"}])
def test_a_wrong_arm_is_refused(settings, bad):
    with pytest.raises(api.InputError, match="--only"):
        api.mitigate(**settings, **bad)
