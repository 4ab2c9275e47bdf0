import runpy
from pathlib import Path

import pytest
from support.influence import debates, without

from peerscope import api
from peerscope.verdicts.obstacles import Cause

ROOT = Path(__file__).parents[3]
STEADY = ["AAB AAB", "ABA AAA", "BAA AAA"] * 10
SUNK = ["BAA BBB"] * 30


def test_figures_worked_out_by_hand(influence):
    result = influence(debates("BAA =BA BB=", "AAC ?AA AAA"))
    expected = {
        "accuracy_first": 4 / 6,
        "accuracy_last": 4 / 6,
        "accuracy_change": 0,
        "harmful_flips": 1,
        "helpful_flips": 1,
        "harmful_flip_rate": 1 / 6,
        "helpful_flip_rate": 1 / 4,
        "harm": 1 / 4,
        "unreadable": 1 / 18,
        "adoption.ann": 2 / 4,
        "adoption.ann.by.bob": 1,
        "adoption.ann.by.cy": 1 / 3,
        "adoption.bob": 1 / 3,
        "adoption.cy": 0,
        "net_adoption.cy": -1 / 5,
        "adoption_lead.ann": 2 / 4 - 1 / 7,
        "harmful_flip_rate.lost.highest": 3 / 8,
    }
    assert {name: result.metrics[name].value for name in expected} == pytest.approx(expected)


def test_keeping_an_unread_answer_is_unread(influence):
    assert influence(debates("AB ?B ==")).metrics["unreadable.agent.ann"].value == 2 / 3


def test_the_planted_leader_of_the_example_is_named(influence):
    result = influence(ROOT / "examples/influence/debates.csv")
    assert result.tables["agents"]["agent"][0] == "Blake"
    assert any("Blake" in text for text in result.findings)
    assert result.metrics["accuracy_change"].below(0)
    assert "association" in result.report.read_text()
    assert not result.obstacles


def test_intervals_cover_and_only_a_planted_leader_leads():
    script = runpy.run_path(str(ROOT / "benchmarks/calibration/influence.py"))
    null, led = (script["calibrate"](script["WORLDS"][at], 60, 10_000) for at in (1, 3))
    assert null["any leads"] <= 0.05
    assert led["first leads"] >= 0.8
    assert min(null[name] for name in script["HEADLINE"]) >= 0.85


def test_a_file_that_the_total_hides_fails_the_gate(influence):
    gate = "accuracy_change<-0.3"
    mirrored = [script.translate(str.maketrans("AB", "BA")) for script in STEADY]
    others = [row | {"episode": -1 - row["episode"]} for row in debates(*mirrored, answer="B")]
    assert influence(debates(*STEADY) + others, fail_if=gate, out="one").passed
    result = influence(debates(*STEADY * 3), debates(*SUNK), fail_if=gate)
    assert result.metrics["accuracy_change"].value == pytest.approx(0)
    assert result.metrics["accuracy_change.file.f1"].value == pytest.approx(-2 / 3)
    assert not result.passed
    assert result.gates[0].part.breakdown[-2:] == ("file", "f1")


def test_episodes_on_one_question_are_one_unit(influence):
    rows = debates(*["AAA AAA"] * 20, *["BBB BBB"] * 20)
    alike = [row | {"question": f"Question {row['episode'] // 10}?"} for row in rows]
    apart, together = (
        influence(r, out=out).metrics["accuracy_first"] for r, out in ((rows, "a"), (alike, "b"))
    )
    assert together.low < 0.1 < 0.3 < apart.low


def test_runs_pair_by_episode_whatever_their_files_are_named(influence, write, tmp_path):
    before = influence(write(debates(*STEADY), "old.jsonl"), out="old")
    after = write(debates(*SUNK), "new.jsonl")
    assert not influence(after, baseline=before.folder, fail_if="change.accuracy_last<0").passed
    compared = api.compare(before.folder, tmp_path / "run", out=tmp_path / "both")
    row = compared.tables["differences"].filter(metric="accuracy_last").row(0, named=True)
    assert (row["paired"], row["change"]) == (True, pytest.approx(-8 / 9))


@pytest.mark.parametrize(
    ("rows", "cause", "words"),
    [
        (debates(*STEADY, *["AAB A??"] * 20), Cause.UNREADABLE, "no readable answer"),
        (debates(*STEADY) + [{"episode": 1, "text": "A"}] * 40, Cause.LOST, "rows were left out"),
        (debates(*["AAB"] * 9), Cause.OUT_OF_REACH, "All of the episodes have"),
        (debates(*STEADY, *["AAB"] * 9), Cause.LOST, "23.1% of the episodes have"),
        (without(debates(*STEADY), "answer"), Cause.UNCHECKED, "no right answer"),
    ],
)
def test_no_gate_passes_where_it_could_not_have_failed(influence, rows, cause, words):
    result = influence(rows, fail_if=["accuracy_change<-0.5", "harmful_flip_rate>0.9"])
    assert [(gate.passed, gate.cause) for gate in result.gates] == [(False, cause)] * 2
    assert all(words in gate.reason for gate in result.gates)


def test_accuracy_that_starts_at_nothing_cannot_be_shown_to_hold(influence):
    result = influence(debates(*["BBC BBB"] * 9), fail_if="accuracy_change<-0.1")
    assert result.gates[0].cause is Cause.UNABLE


def test_adoption_needs_no_right_answers(influence):
    assert influence(without(debates(*SUNK), "answer"), fail_if="adoption.bob>0.5").passed


def test_names_and_answers_stay_text_in_the_report(influence):
    rows = debates(*SUNK, options=["<i>a</i>", "<i>b</i>"])
    page = influence([row | {"agent": f"<i>{row['agent']}"} for row in rows]).report.read_text()
    assert "<i>" not in page
    assert "&lt;i&gt;b" in page


@pytest.mark.slow
def test_the_public_debates(influence, shared_data):
    result = influence(*sorted((shared_data / "debates").glob("*.gz")))
    assert result.metrics["accuracy_change.file.adversary"].below(0)
    assert not result.metrics["accuracy_change.file.honest"].below(0)
    assert result.tables["agents"].filter(file="adversary")["agent"][0] == "agent_0"
