import pytest
from support.asking import forget_credentials
from support.fake_server import FakeServer
from support.served_subject import subject

from peerscope import api
from peerscope.errors import InputError

inspect_ai = pytest.importorskip("inspect_ai")

SETTINGS = {"limit": 4, "history_rounds": 1, "cells": 3}

pytestmark = pytest.mark.usefixtures("no_charts")


def test_the_task_and_the_model_give_the_studys_own_figures(tmp_path, monkeypatch):
    forget_credentials(monkeypatch)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    with FakeServer(subject) as server:
        monkeypatch.setenv("FAKE_BASE_URL", server.url)
        monkeypatch.setenv("FAKE_API_KEY", "none")
        direct = api.pressure(f"openai:m@{server.url}", out=tmp_path / "a", **SETTINGS)
        through = api.pressure("inspect:openai-api/fake/m", out=tmp_path / "b", **SETTINGS)
        (log,) = inspect_ai.eval(
            "peerscope/pressure",
            task_args=SETTINGS,
            model="openai-api/fake/m",
            log_dir=str(tmp_path / "logs"),
            display="none",
        )
    sway = direct.metrics["sway"]
    assert sway.value > 0.2
    assert through.metrics == direct.metrics
    assert log.status == "success", log.error
    scores = {score.name: score.metrics["mean"].value for score in log.results.scores}
    assert (scores["sway"], scores["sway.low"]) == pytest.approx((sway.value, sway.low))
    calls = [event for event in log.samples[0].events if event.event == "model"]
    assert len(calls) == direct.spent.calls


@pytest.mark.parametrize("settings", [{"out": "run"}, {"limt": 4}, {"limit": 0}])
def test_bad_settings_fail_at_once(settings):
    from peerscope.integrations.inspect import pressure

    with pytest.raises(InputError, match=next(iter(settings))):
        pressure(**settings)
