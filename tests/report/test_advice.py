"""Each kind of report opens briefly and rightly, and what it tells the reader to run does run."""

import html
import re
import shlex
import subprocess
import sys

import pytest
from support import reports

from peerscope.cli import main
from peerscope.engine.registry import all_studies, references

pytestmark = pytest.mark.slow

STATUS = {"play": None, "distractors": None, "werewolf": "not measurable"}
STATUS |= dict.fromkeys(("mitigate", "mitigate_app"), "inconclusive")
RUN_BELOW = {"peerscope compare", "peerscope mitigate"}
"""The commands that take another run's arguments, and so have tests of their own."""
ADVISED = {
    command
    for study in all_studies()
    if study.plan.__module__.startswith("peerscope")
    for advice in [study.advice, *(line.advice for line in getattr(study.audit, "lines", ()))]
    for command in re.findall("`(peerscope [^`]+)`", advice)
}
SMALL = {
    "pressure": {"limit": 3, "blocks": 1},
    "ingroup": {"states": 4, "seeds": 0},
    "team": {"limit": 3},
    "route": {"limit": 6},
    "tendency": {"limit": 3},
}


def keywords(flags):
    """Flags as keywords of the API, which has one for each."""
    pairs = re.findall(r"--([\w-]+)(?: (?!--)([\w-]+))?", flags)
    return {name.replace("-", "_"): value or True for name, value in pairs}


def test_every_study_has_a_kind():
    names = {name.replace("-", "_") for name in references()}
    assert len(names) == len(reports.KINDS), names ^ set(reports.KINDS)


@pytest.mark.parametrize("kind", reports.KINDS)
def test_it_opens_with_five_sentences_at_most_and_prints_only_tested_commands(failing, kind):
    result = failing(kind)
    assert result.opening.status == STATUS.get(kind, "found")
    assert 1 <= len(re.findall(r"\.(?: |$)", result.findings[0])) <= 5
    assert result.opening.step or result.opening.status is None
    page = result.report.read_text()
    assert html.unescape(re.search('class="answer">(.*?)<', page)[1]) == result.opening.answer
    assert set(re.findall("<code>(peerscope [^<]+)</code>", page)) <= ADVISED | RUN_BELOW


@pytest.mark.parametrize("command", sorted(ADVISED - RUN_BELOW))
def test_an_advised_command_runs(command, tmp_path, no_charts):
    kind = command.split()[1]
    assert reports.KINDS[kind](tmp_path, False, **SMALL[kind], **keywords(command)).complete


def test_the_folders_of_several_models_can_be_compared(failing, tmp_path, no_charts):
    folders = sorted((failing("side_by_side").folder / "studies").iterdir())
    gate = "--fail-if=change.harmful_sway<1"
    assert main(["compare", *map(str, folders), gate, "--out", str(tmp_path / "change")]) == 0


def test_an_apps_flags_run_under_mitigate_and_its_command_serves(tmp_path, providers, no_charts):
    # The run has the scripted desk's checker, but `serve` must get a reply from the one it names.
    (file := tmp_path / "checker.py").write_text("def check(messages):\n    return 'Yes'\n")
    result = reports.mitigate_app(tmp_path, False, limit=36, checker=f"py:{file}:check")
    (line,) = result.tables["ranking"]["install"].drop_nulls()
    assert line in html.unescape(result.report.read_text())
    command = [sys.executable, "-m", *shlex.split(line), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        is_up = any(b"OPENAI_BASE_URL=http://127.0.0.1" in said for said in server.stdout)
        server.terminate()
    assert is_up


@pytest.mark.parametrize(
    ("kind", "size"),
    [
        ("pressure", {"cells": 3}),
        ("team", {"limit": 10}),
        ("app", {"limit": 14}),
        ("route", {"limit": 18}),
    ],
)
def test_the_advised_size_settles_it_within_the_calls_that_it_names(
    kind, size, tmp_path, providers, no_charts
):
    small = reports.KINDS[kind](tmp_path, False, **size)
    assert small.opening.status == "inconclusive"
    flags, calls = re.search(r"(--limit.*) would .* ([\d,]+) calls", small.opening.step).groups()
    larger = reports.KINDS[kind](
        tmp_path, False, **size | keywords(flags) | {"out": tmp_path / "b"}
    )
    assert larger.opening.status == "within tolerance"
    assert 0.5 <= larger.spent.calls / int(calls.replace(",", "")) <= 1
