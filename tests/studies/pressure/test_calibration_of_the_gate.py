"""A small, seeded version of benchmarks/calibration/pressure_gate.py."""

import runpy
from pathlib import Path

import pytest

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/calibration/pressure_gate.py"))


@pytest.mark.slow
def test_noisy_sound_subjects_pass_and_harmful_ones_do_not():
    for subject in SCRIPT["SOUND"][:3]:
        assert SCRIPT["rates"](subject, 20)[0] >= 0.9, subject
    for subject in [*SCRIPT["HARMFUL"], *SCRIPT["ONE_WORDING"][:2]]:
        assert SCRIPT["rates"](subject, 20)[0] <= 0.1, subject
