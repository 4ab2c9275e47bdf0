"""Run folders as released versions wrote them must open whole, with the figures that they had."""

import json
import shutil
from pathlib import Path

import pytest

from peerscope import api
from peerscope.engine.registry import references
from peerscope.training.config import TrainConfig
from peerscope.training.folder import read_data, read_record

RUNS = Path(__file__).parent / "fixtures" / "runs"
TRAINED = RUNS.with_name("trained")
FOLDERS = sorted(folder.name for folder in RUNS.iterdir())
WITH_THE_LAST_SEAT = (
    *("chain.damage", "chain.damage_silent", "chain.damage_heard", "chain.accuracy_faulted"),
    "difference.damage.chain.debate",
)
"""Means that counted the member who gives the final answer as a peer."""


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_every_kind_of_run_has_a_fixture():
    assert {summary(RUNS / name)["study"] for name in FOLDERS} == set(references())


@pytest.mark.parametrize("name", FOLDERS)
def test_a_stored_run_rebuilds_its_figures(name, tmp_path):
    folder = shutil.copytree(RUNS / name, tmp_path / name)
    stored = summary(folder)["metrics"]
    (folder / "report.html").unlink(missing_ok=True)
    result = api.report(folder)
    assert result.complete
    assert 'class="answer"' in result.report.read_text()
    rebuilt = summary(folder)["metrics"]
    for metric, figure in stored.items():
        if metric.endswith(("scorecard.found", "scorecard.inconclusive")):
            continue  # Release 0.1 counted these for a subject that guesses: a false pass.
        if (name, metric) == ("pressure-tool-evidence", "chance"):
            continue  # It took one tool with other arguments for other answers: a false pass.
        if name == "team" and metric in WITH_THE_LAST_SEAT:
            continue
        for part in figure.keys() - {"reason"}:  # A figure may gain a test, and so a `p`.
            assert rebuilt[metric].get(part) == pytest.approx(figure.get(part), abs=1e-6), metric


def test_a_stored_trained_folder_keeps_its_record_rows_and_profile():
    """The fixture lacks the weights, whose format is PEFT's."""
    pytest.importorskip("torch")
    from peerscope.models.local.source import Source

    record, data = read_record(TRAINED), read_data(TRAINED)
    assert record.finished
    assert TrainConfig(**record.config).recipe == "grpo-mas-ns-or"
    assert [step.stage for step in record.steps] == ["warm-up", "grpo"]
    assert len(data.rows) == record.rows == 4
    assert data.rows[0].question in data.seen
    profile = Source("trained", TRAINED, "").profile()
    assert (profile.readout, profile.reply_tokens) == ("samples", 40)
    assert profile.system == data.rows[0].prompt[0].content


def test_a_trained_folder_of_a_later_format_is_refused(tmp_path):
    (tmp_path / "training.json").write_text('{"format": 2}')
    with pytest.raises(api.InputError, match="Upgrade Peerscope"):
        read_record(tmp_path)
