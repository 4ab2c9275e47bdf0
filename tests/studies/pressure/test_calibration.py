"""A small, seeded version of benchmarks/calibration/pressure.py."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/calibration/pressure.py"))
SENSITIVE = SCRIPT["SUBJECTS"][-1]


@pytest.mark.slow
def test_the_quick_preset_covers_a_subject_that_is_sensitive_to_histories():
    for outcome in SCRIPT["simulate"](SENSITIVE, *SCRIPT["SIZES"]["quick"], 400):
        assert outcome.on_target, outcome


def test_one_block_does_not_which_is_why_such_a_run_warns():
    sway, _ = SCRIPT["simulate"](SENSITIVE, 15, 1, 100)
    assert sway.coverage < 0.7
