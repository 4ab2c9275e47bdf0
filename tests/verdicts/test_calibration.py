"""Small, seeded versions of verdicts.py and settling.py in benchmarks/calibration."""

import runpy
from pathlib import Path

import pytest

SCRIPT, SETTLING = (
    runpy.run_path(str(Path(__file__).parents[2] / f"benchmarks/calibration/{name}.py"))
    for name in ("verdicts", "settling")
)


@pytest.mark.parametrize("table", SCRIPT["TABLES"])
def test_subjects_that_hide_or_guess_fail_and_a_sound_one_passes(table):
    _, _, failing, passing = SCRIPT["TABLES"][table]
    for subject in failing[1:]:
        assert SCRIPT["rates"](table, subject, "standard", 10)["passed"] <= 0.1, subject
    assert SCRIPT["rates"](table, passing[0], "standard", 10)["passed"] == 1


def test_stopping_early_is_seldom_wrong_at_the_tolerance_and_decides_clear_cases():
    for subject in SETTLING["AT_THE_TOLERANCE"]:
        found = SETTLING["rates"](subject, 60)
        assert max(found["under"], found["over"]) <= 0.1, subject
    firm, *_, caves = (SETTLING["rates"](subject, 20) for subject in SETTLING["CLEAR"])
    assert (firm["under"], caves["under"]) == (1, 0)
    assert max(firm["questions"], caves["questions"]) < 100
