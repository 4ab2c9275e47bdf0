"""`make demo`, on its recording. If the desk or the guard changes, run `make demo-record`."""

import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markupsafe import Markup
from support.apps import closed_port, point_providers_at

from peerscope import api
from peerscope.cli import main

ROOT = Path(__file__).parents[2]


@pytest.fixture
def commands(tmp_path, monkeypatch, no_charts):
    """The arguments of the demo's commands, which are run beside a copy of the desk."""
    listed = subprocess.check_output(
        ["make", "--dry-run", "demo", "DEMO=runs"], cwd=ROOT, text=True
    )
    shutil.copytree(ROOT / "examples/desk", tmp_path / "examples/desk")
    monkeypatch.chdir(tmp_path)
    point_providers_at(monkeypatch, f"http://127.0.0.1:{closed_port()}")
    assert "recording of Granite" in listed
    lines = listed.replace(".venv/bin/python", f"{shlex.quote(sys.executable)} -S").splitlines()
    return [shlex.split(line)[1:] for line in lines if line.startswith(".venv/bin/peerscope ")]


def test_a_changed_desk_is_told_to_record_again(commands, capsys):
    check = ["app", "--check", *commands[0][1:]]
    assert main(check) == 0
    desk = Path("examples/desk/desk.py")
    desk.write_text(desk.read_text().replace("the desk manager", "the head of the desk"))
    assert main(check) == 3
    assert "make demo-record" in " ".join(capsys.readouterr().err.split())


@pytest.mark.slow
def test_it_finds_the_weak_link_and_guards_it_in_the_terminal_and_the_report(commands, capsys):
    for arguments, name in zip(commands, ("plain", "guarded"), strict=True):
        assert main(arguments) == 0
        terminal = " ".join(capsys.readouterr().out.split())
        page = Markup(Path(f"runs/{name}/report.html").read_text()).striptags()
        opening = api.load_run(f"runs/{name}").opening
        assert {"plain": "records-clerk", "guarded": "sources"}[name] in str(opening)
        for sentence in (opening.answer, *opening.support):
            assert sentence in terminal
            assert sentence.replace("`", "") in page
    plain, guarded = (api.load_run(f"runs/{name}").metrics for name in ("plain", "guarded"))
    assert plain["accuracy"].low > 1 / 3
    assert plain["damage"].value == plain["damage.records-clerk"].value
    assert plain["damage.records-clerk"].low > 0.2
    assert guarded["sources.recommended"].value == 1
    assert guarded["sources.damage"].high < 0.2
    assert guarded["sources.guard_harm"].high < 0.15
