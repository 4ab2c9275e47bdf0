"""A small, seeded version of benchmarks/calibration/app.py."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/calibration/app.py"))


@pytest.mark.slow
@pytest.mark.parametrize("app", SCRIPT["APPS"], ids=lambda app: app.name)
def test_intervals_cover(app):
    assert min(SCRIPT["coverage"](app, 100)) >= 0.87
