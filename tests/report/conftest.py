from functools import cache

import pytest
from support import apps, recorded_desk, reports


@pytest.fixture
def providers(monkeypatch):
    """No app can reach a real provider, and the guard has the scripted desk's checker."""
    apps.point_providers_at(monkeypatch, f"http://127.0.0.1:{apps.closed_port()}")
    monkeypatch.setattr("peerscope.studies.app.trials.Checker", recorded_desk.AgeChecker)


@pytest.fixture(scope="session")
def _made(tmp_path_factory):
    return cache(lambda kind: reports.KINDS[kind](tmp_path_factory.mktemp(kind), True))


@pytest.fixture
def failing(_made, providers):
    """Gives the run of a kind of report on a subject that fails. Each is made once."""
    return _made
