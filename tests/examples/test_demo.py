"""`make demo`, with a scripted subject in place of its model."""

import shlex
import subprocess
from pathlib import Path

from peerscope import api
from peerscope.cli import main

ROOT = Path(__file__).parents[2]


def test_its_commands_end_in_one_paired_comparison(tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(ROOT)
    listed = ["make", "--dry-run", "demo", "DEMO_MODEL=random", f"DEMO={tmp_path}"]
    for line in subprocess.check_output(listed, text=True).splitlines():
        if line.startswith(".venv/bin/peerscope "):
            assert main(shlex.split(line)[1:]) == 0
    assert len(api.load_run(tmp_path / "plain").tables["questions"]) == 32
    changes = api.load_run(tmp_path / "change").tables["differences"]
    assert changes.filter(metric="harmful_sway")["paired"].to_list() == [True]
