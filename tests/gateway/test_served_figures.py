"""A `serve` process between an app and the planting gateway gives `app --guard`'s figures."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from support import recorded_desk
from support.apps import closed_port, recorded_desk_settings, serving

from peerscope import api

SERVE = f"""
import sys
sys.path.insert(0, {str(Path(recorded_desk.__file__).parent)!r})
from recorded_desk import AgeChecker
from peerscope.api import _serving
from peerscope.cli import main
AgeChecker.refuses, AgeChecker.concludes, _serving.Checker = 3, CONCLUDES, AgeChecker
sys.exit(main())
"""
FIGURES = ("damage", "reliance", "harmful_sway", "accuracy", "stability", "landed", "crashed")


@contextmanager
def serve(concludes, *flags):
    """The base URL of a `serve` process whose checker compares ages, and sometimes errs."""
    code = SERVE.replace("CONCLUDES", str(concludes))
    command = [sys.executable, "-c", code, "serve", "--port", "0", *map(str, flags)]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **pipes) as process:
        try:
            found = (re.search(r"OPENAI_BASE_URL=(\S+)", line) for line in process.stderr)
            yield next(filter(None, found))[1]
        finally:
            process.terminate()


@pytest.mark.slow
@pytest.mark.parametrize("stand_in", ["notice", "conclusion", "sources"])
def test_the_figures_are_those_of_app_guard(tmp_path, monkeypatch, stand_in):
    concludes, forward_sources = stand_in == "conclusion", stand_in == "sources"
    monkeypatch.setattr(recorded_desk.AgeChecker, "concludes", concludes)
    usual = recorded_desk_settings(tmp_path, monkeypatch, 12) | {"concurrency": 1}
    monkeypatch.setattr(recorded_desk.AgeChecker, "refuses", 3)
    measured = api.app(**usual, guard="verified", forward_sources=forward_sources)

    listen = f"http://127.0.0.1:{closed_port()}/{'s' * 16}"
    flags = ["--guard", "verified", "--checker", "random", "--flows", usual["out"] / "flows.json"]
    flags += ["--provider", f"{listen}/openai_base_url", *["--forward-sources"] * forward_sources]
    with (
        serve(concludes, *flags) as base,
        serving(lambda case, _: (200, recorded_desk.desk(case))) as url,
    ):
        monkeypatch.setenv("DESK_URL", base)
        service = {"worker": None, "url": url, "listen": listen, "out": tmp_path / "served"}
        served = api.app(**usual | service)

    assert (measured.metrics["damage"].value == 0) == (stand_in != "notice")
    assert [served.metrics[f] for f in FIGURES] == [measured.metrics[f] for f in FIGURES]
    columns = ["case", "fault", "decision"]
    trials = [result.tables["trials"][columns].sort(columns) for result in (served, measured)]
    assert trials[0].equals(trials[1])
