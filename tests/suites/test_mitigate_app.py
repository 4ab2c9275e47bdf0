"""`mitigate` on a scripted desk whose manager depends on its clerk."""

import json
import re
import shlex

import pytest
from support import recorded_desk
from support.apps import recorded_desk_settings

from peerscope import api
from peerscope.cli import main
from peerscope.gateway.guarded import Flows
from peerscope.stats import Estimate
from peerscope.studies.app.trials import Trials
from peerscope.suites.mitigate.section import terminal_table
from peerscope.suites.mitigate_app.analysis import _lost_or_gained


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


@pytest.mark.slow
def test_a_guard_that_leaves_the_worst_agent_as_it_was_is_not_recommended(settings, tmp_path):
    settings |= {"worker": f"py:{recorded_desk.__file__}:relayed_desk"}
    settings |= {"upstream": f"py:{recorded_desk.__file__}:relayed_model"}
    clerk = {"name": "clerk", "tools": ["lookup_parcel"]}
    flows = {"agents": [clerk], "flows": [{"sender": "clerk", "forward_sources": True}]}
    (file := tmp_path / "flows.json").write_text(json.dumps(flows))
    metrics = api.mitigate(**settings, only="verified", flows=file).metrics
    names = ("damage.clerk", "damage.manager", "guard_harm", "recommended")
    assert [metrics[f"verified.{name}"].value for name in names] == [0, 1, 0, 0]


def test_a_dry_run_from_a_config_file_runs_one_case_an_arm(settings, tmp_path, monkeypatch, capsys):
    played, play = [], Trials.play

    async def noted(self, key, *arguments, **keywords):
        played.append(key)
        return await play(self, key, *arguments, **keywords)

    monkeypatch.setattr(Trials, "play", noted)
    names = ("worker", "upstream", "cases", "allow_tools")
    (file := tmp_path / "a.toml").write_text("\n".join(f"{n} = '{settings[n]}'" for n in names))
    assert main(["mitigate", "--config", str(file), "--only", "verified", "--dry-run"]) == 0
    assert len(played) == 2
    assert capsys.readouterr().out.count("clerk writes to") == 1


def test_an_app_without_cases_is_told_so(capsys):
    assert main(["mitigate", "--worker", "py:app.py:run"]) == 2
    assert "--cases" in capsys.readouterr().err


def test_a_guard_that_does_nothing_is_not_recommended(settings):
    metrics = api.mitigate(**settings | {"limit": 9}, only="double-check").metrics
    assert metrics["double-check.change.damage.clerk"].value == 0
    assert metrics["double-check.recommended"].value == 0


@pytest.mark.parametrize("bad", [{"only": "sealed"}, {"guard": "verified"}])
def test_a_wrong_arm_is_refused(settings, bad):
    with pytest.raises(api.InputError, match="--only"):
        api.mitigate(**settings, **bad)


def test_a_guard_that_mends_clean_runs_is_said_to_gain(settings):
    hasty = f"py:{recorded_desk.__file__}:hasty_model"
    recorded_desk.write_cases(settings["cases"], 6)
    more = {"upstream": hasty, "only": "verified", "option": ["approve", "deny"]}
    result = api.mitigate(**settings | more)
    assert result.metrics["verified.guard_harm"].value < 0
    gain = -result.metrics["verified.guard_harm"].value
    assert f"+{100 * gain:.1f}" in terminal_table(result)[2]


def test_a_loss_below_zero_reads_as_a_gain():
    assert re.findall(r"gained|lost|-?[\d.]+%", _lost_or_gained(Estimate(-0.03, -0.09, 0.01))) == [
        *("gained", "3.0%", "95%", "-1.0%", "9.0%")
    ]
