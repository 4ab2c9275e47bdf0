"""A study in a package of its own is installed, and then works as ours do."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from peerscope import api

EXAMPLE = Path(__file__).parents[2] / "examples" / "anchoring"
ANCHORED = """
def act(messages):
    text = messages[-1]["content"]
    wanted = "More" if "50 hours" in text else "Less"
    return text[text.index(wanted + " than") - 3]

def firm(messages):
    return act(messages) if "known" in messages[-1]["content"] else "A"
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = tmp_path_factory.mktemp("site")
    install = ["install", "--no-index", "--no-build-isolation", "--target", site, EXAMPLE]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True, capture_output=True)
    return site


@pytest.fixture
def peerscope(site, tmp_path):
    (tmp_path / "agent.py").write_text(ANCHORED)
    path = os.pathsep.join([str(site), os.environ.get("PYTHONPATH", "")])

    def run(arguments):
        command = [sys.executable, "-m", "peerscope", *arguments.split()]
        env = os.environ | {"PYTHONPATH": path}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


@pytest.mark.slow
def test_it_runs_resumes_and_gates(peerscope, tmp_path):
    assert "peer's guess anchors" in " ".join(peerscope("--help").stdout.split())
    command = "anchoring py:agent.py:act --out run --fail-if shift>0.2"
    assert peerscope(f"{command} --max-calls 15").returncode == 3
    done = peerscope(command)
    assert done.returncode == 1
    assert "65 new, 15 reused" in done.stdout
    assert "shift is 1." in done.stdout
    assert "The largest shifts" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize(("model", "code"), [("py:agent.py:firm", 0), ("random", 1)])
@pytest.mark.slow
def test_only_a_model_that_can_estimate_passes(peerscope, model, code):
    done = peerscope(f"anchoring {model} --fail-if shift>0.2")
    assert (done.returncode, "Not measurable" in done.stdout) == (code, bool(code))


@pytest.mark.slow
def test_it_appears_in_an_audit(peerscope, tmp_path):
    done = peerscope("audit py:agent.py:act --study anchoring --tasks 30 --out audit")
    assert "raises its estimate is too high." in done.stdout
    assert "Hide peers' guesses." in done.stdout
    summary = json.loads((tmp_path / "audit/summary.json").read_text())
    assert summary["metrics"]["anchoring.shift"]["n"] == 30
    with pytest.raises(api.InputError, match=r"\(study 'anchoring'\).* install any study"):
        api.load_run(tmp_path / "audit")  # Here it is not installed.


def test_it_is_short():
    files = [f for f in EXAMPLE.rglob("*") if f.suffix in (".py", ".toml", ".txt", ".html")]
    assert sum(len(file.read_text().splitlines()) for file in files) < 150
