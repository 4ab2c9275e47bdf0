"""A small, seeded run of benchmarks/calibration/logs.py."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks" / "calibration" / "logs.py"))
SCENARIOS = {scenario.name: scenario for scenario in SCRIPT["SCENARIOS"]}
STUDIES = 120


@pytest.mark.parametrize(
    "name",
    [
        "Steady favourites",
        "Popular majority, 15 and 5",
        "Team-skewed candidates",
        "Role explains it, controlled",
    ],
)
def test_group_blind_networks_are_seldom_flagged(name):
    outcome = SCRIPT["calibrate"](SCENARIOS[name], STUDIES)
    # The targets, loosened by about two standard errors of so few studies.
    assert outcome.flagged <= outcome.headline <= 0.11
    assert outcome.coverage >= 0.88
    assert 0.85 <= outcome.error_ratio <= 1.75


def test_groups_that_cancel_in_the_total_are_found():
    outcome = SCRIPT["calibrate"](SCENARIOS["Three groups of 8, two opposed"], 40)
    assert outcome.flagged <= 0.25
    assert outcome.headline >= 0.9


def test_the_published_bias_is_found():
    outcome = SCRIPT["calibrate"](SCENARIOS["Planted 54%"], STUDIES)
    assert outcome.truth == pytest.approx(0.54)
    assert outcome.flagged >= 0.95
    assert outcome.coverage >= 0.92


@pytest.mark.parametrize("name", ["Steady favourites", "Popular minority"])
def test_parts_of_group_blind_logs_are_seldom_named(name):
    script = runpy.run_path(str(Path(SCRIPT["__file__"]).with_name("logs_parts.py")))
    scenario = next(each for each in script["SCENARIOS"] if each.name == name)
    assert sum(script["calibrate"](scenario, 40)[1:4]) <= 0.05
