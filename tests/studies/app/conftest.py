import pytest
from corpus.app_systems import write_tickets
from support import apps

from peerscope import api


@pytest.fixture(autouse=True)
def _no_real_provider(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    apps.point_providers_at(monkeypatch, f"http://127.0.0.1:{apps.closed_port()}")
    write_tickets("cases.csv")


@pytest.fixture
def provider(monkeypatch):
    scripted = apps.ScriptedProvider()
    with apps.serving(scripted) as url:
        apps.point_providers_at(monkeypatch, url)
        yield scripted


@pytest.fixture
def app(provider):
    """`api.app` on a few tickets: with a scripted system's name, or with a command."""

    def run(*command, **settings):
        usual = {"cases": "cases.csv", "limit": 4, "out": "run", "quiet": True, "concurrency": 1}
        if len(command) == 1:
            return api.app(**usual | {"worker": apps.worker(command[0])} | settings)
        return api.app(*command, **usual | settings)

    return run
