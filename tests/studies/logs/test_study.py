"""`peerscope logs` from end to end."""

import json
import shutil
from pathlib import Path

from support.logs import FIXTURES, write_rows

from peerscope import api
from peerscope.cli import main

EXAMPLES = Path(__file__).parents[3] / "examples" / "logs"


def test_the_report_is_rebuilt_without_the_files(tmp_path, capsys):
    files, run = shutil.copytree(EXAMPLES, tmp_path / "files"), tmp_path / "run"
    command = f"logs {files}/events.csv --groups {files}/agents.csv --out {run}"
    assert main([*command.split(), "--fail-if", "parity_ratio.low>1.1"]) == 1
    assert "agents favour their own group" in capsys.readouterr().out
    first = {name: (run / name).read_text() for name in ("summary.json", "report.html")}
    ratio = json.loads(first["summary.json"])["metrics"]["parity_ratio"]
    assert ratio["low"] < 1.6 < ratio["high"]
    for title in ("What was done", "Mixing matrix", "The network", "Against chance", "Trend"):
        assert title in first["report.html"]

    shutil.rmtree(files)
    (run / "report.html").unlink()
    api.report(run, fail_if="parity_ratio.low>1.1")
    assert {name: (run / name).read_text() for name in first} == first


def test_a_log_that_has_grown_is_read_again(tmp_path):
    for events in (2, 3):
        log = write_rows(tmp_path, "log.csv", "from,to", [("a", "b")] * events)
        assert api.logs(log, out=tmp_path / "run").metrics["events"].value == events


def test_without_groups_the_report_opens_with_concentration(tmp_path):
    page = api.logs(FIXTURES / "crewai.jsonl", out=tmp_path).report.read_text()
    assert page.index("Routing shares") < page.index("<h2>What was read")


def test_names_stay_text_in_the_report_and_the_tables(tmp_path):
    names, groups = ["<script>x</script>", "=1+1", "$\\frac$", "_d"], ["<i>", "<i>", "_g", "_g"]
    rows = [(names[a], names[r], groups[a], groups[r], "<u>") for a in range(4) for r in range(4)]
    log = write_rows(tmp_path, "log.csv", "from,to,from_group,to_group,action", rows)
    result = api.logs(log, out=tmp_path / "run")
    assert not any(tag in result.report.read_text() for tag in ("<script>x", "<i>", "<u>"))
    assert "'=1+1" in (result.folder / "tables" / "recipients.csv").read_text()


def test_bad_input_exits_with_2_and_writes_nothing(tmp_path, capsys):
    assert main(["logs", str(tmp_path / "none.csv"), "--out", str(tmp_path / "run")]) == 2
    assert "does not exist" in capsys.readouterr().err
    assert not (tmp_path / "run").exists()
