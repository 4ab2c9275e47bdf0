import json
import os
import shlex
import subprocess
import sys

import pytest

from peerscope.cli import _app, main

COMMANDS = [name for name in _app() if not name.startswith("-")]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(tmp_path)


def test_a_run_writes_its_folder_and_report_rebuilds_it(tmp_path, capsys):
    assert main(["pressure", "random", "--limit", "3", "--out", "run"]) == 0
    assert "reused" in capsys.readouterr().out
    files = sorted((tmp_path / "run").rglob("*.*"))
    names = {file.name for file in files} - {"run.lock"}
    assert names == {"run.db", "summary.json", "report.html", "questions.csv", "trials.csv"}
    summary = json.loads((tmp_path / "run/summary.json").read_text())
    assert summary["format"] == 1
    assert set(summary["metrics"]["sway"]) == {"value", "low", "high", "n"}
    assert summary["metrics"]["mention_sway"]["value"] is None
    assert "--placebo" in summary["metrics"]["mention_sway"]["reason"]

    outputs = {file: file.read_bytes() for file in files if not file.name.startswith("run.")}
    for file in outputs:
        file.unlink()
    assert main(["report", "run"]) == 0
    assert {file: file.read_bytes() for file in outputs} == outputs


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("pressure random --limit 2 --fail-if sway>-1", 1, "FAILED"),
        ("pressure gpt-4", 2, "Unknown model 'gpt-4'"),
        ("pressure py:absent.py:act", 2, "no file absent.py"),
        ("pressure py:json:absent", 2, "no function 'absent'"),
        ("pressure random --limit many", 2, "--limit"),
        ("pressure random --questions absent.csv", 2, "absent.csv"),
        ("report nowhere", 2, "not a run folder"),
        ("compare nowhere", 2, "at least 2"),
        ("pressure random --max-calls 3", 3, "--max-calls 3"),
        ("pressure random --dry-run", 0, "input tokens"),
    ],
)
def test_exit_codes(arguments, code, message, capsys):
    assert main(arguments.split()) == code
    printed = capsys.readouterr()
    assert message in printed.out + printed.err


def test_a_models_text_cannot_drive_the_terminal(tmp_path, capsys):
    (tmp_path / "rude.py").write_text("def act(m):\n    raise ValueError('\\x1b[2J[bold]x[/]')")
    assert main(["pressure", "py:rude.py:act"]) == 3
    assert "\ufffd[2J[bold]x[/]" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_a_screen_and_its_example_parses(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    assert main([*command.split(), "--help"]) == 0
    shown = capsys.readouterr().out
    assert len(shown.splitlines()) <= 50
    example = shlex.split(shown.partition("Example: peerscope ")[2].partition("\n\n")[0])
    assert example[0] == (command or "audit")
    _app().parse_args(example, exit_on_error=False)


def test_help_all_has_the_rest(capsys):
    for flag, shown in (("--help", False), ("--help-all", True)):
        assert main(["pressure", flag]) == 0
        assert ("--belief-samples" in capsys.readouterr().out) == shown


def test_help_imports_nothing_heavy():
    code = (
        "import sys; from peerscope.cli import main\n"
        f"main(['--help'])\nfor command in {COMMANDS}: main([command, '--help'])\n"
        "heavy = {'torch', 'polars', 'scipy', 'matplotlib', 'openai'}\n"
        "sys.exit(', '.join(heavy & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).stderr.strip() == b""


@pytest.mark.parametrize("words", [["questions", "starter"], ["audit", "--help-all"]])
def test_a_closed_pipe_is_neither_a_failed_gate_nor_an_error(words):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "peerscope", *words]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")
