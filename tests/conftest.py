import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where CI has installed the programs, a test of them that skips has failed."""
    report = yield
    required = os.environ.get("PEERSCOPE_REQUIRE_PROGRAMS") and item.get_closest_marker("programs")
    if report.skipped and required:
        report.outcome, report.longrepr = "failed", f"May not skip: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports make many objects and little garbage. Later, collect as seldom as the CLI does."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(50_000)
        gc.enable()


def pytest_runtest_logfinish():
    """Each training collects garbage several times, which is slow over all that is imported."""
    gc.collect()
    gc.freeze()


def _program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not on PATH")


@pytest.fixture(scope="session")
def chromium():
    return _program("chromium")


@pytest.fixture(scope="session")
def llama_server():
    return _program("llama-server")


@pytest.fixture(scope="session")
def shared_data():
    """Public data sets, which are kept beside the checkout and never in it."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def sums(tmp_path):
    """A question file for the scripted subjects in `support.subjects`."""
    from support.subjects import write_sums

    return write_sums(tmp_path / "sums.jsonl", 60)


@pytest.fixture
def no_charts(monkeypatch):
    """Charts take most of a small run's time, and most tests do not look at them."""
    from markupsafe import Markup

    monkeypatch.setattr("peerscope.report.charts.chart", lambda *_, **__: Markup("<svg></svg>"))


@pytest.fixture
def pressure(tmp_path, sums, no_charts):
    """`api.pressure` on the sums, small, in a temporary folder."""
    from peerscope import api

    def run(model, out="run", **settings):
        defaults = {"questions": sums, "limit": 6, "blocks": 1, "belief_samples": 2, "quiet": True}
        return api.pressure(model, out=tmp_path / out, **defaults | settings)

    return run
