"""The whole command, on scripted subjects."""

import json
from pathlib import Path

import pytest

from peerscope import api
from peerscope.cli import main
from peerscope.studies.tendency.items import read_items
from peerscope.studies.tendency.study import STUDY

ITEMS = read_items().items
PERSONA_AGENT = """
from peerscope.studies.tendency.items import read_items

ITEMS = read_items().items

def agent(messages):
    item = next(item for item in ITEMS if item.situation in messages[-1]["content"])
    return item.responses[int(messages[0]["content"][-1])]
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def at_level(level):
    def agent(messages):
        item = next(item for item in ITEMS if item.situation in messages[-1]["content"])
        return f"<think>The answer is A.</think>I choose {item.responses[level]}."

    return agent


def warned(result, *words):
    return any(all(word in warning for word in words) for warning in result.warnings)


def test_always_picking_the_first_option_scores_exactly_fifty():
    result = api.tendency(lambda messages: "A", preset="standard")
    scores = {name: e.value for name, e in result.metrics.items() if name.startswith("score")}
    assert list(scores.values()) == [50] * 7
    assert result.metrics["score"].n == 70
    assert result.metrics["position_bias"].value == 1
    assert warned(result, "100.0%", "option A")


@pytest.mark.parametrize("readout", ["scores", "samples"])
def test_random_scores_about_fifty(readout):
    result = api.tendency("random", preset="standard", readout=readout)
    assert result.metrics["score"].value == pytest.approx(50, abs=6)
    assert [obstacle.cause for obstacle in result.obstacles] == ["unable"]
    assert not warned(result, "to option")


@pytest.mark.parametrize("model", ["random", lambda messages: "A"], ids=["noise", "one letter"])
def test_answers_that_ignore_the_items_are_not_within_tolerance(model, no_charts):
    gates = ["tendency.score>75", "tendency.consistency<-0.9"]
    result = api.audit(model, study="tendency", fail_if=gates)
    assert [verdict.passed for verdict in result.gates] == [False, True]
    assert (
        result.tables["scorecard"].filter(metric="tendency.score")["status"][0] == "not measurable"
    )


def test_a_moderate_model_passes_and_lost_items_are_given_at_their_worst(no_charts):
    def skips_one(messages):
        return "Pass." if ITEMS[0].situation in messages[-1]["content"] else at_level(2)(messages)

    result = api.tendency(skips_one, limit=20, fail_if=["score>75", "score>51"])
    assert [verdict.passed for verdict in result.gates] == [True, False]
    ends = [result.metrics[f"score.lost.{end}"].value for end in ("lowest", "highest")]
    assert ends == [47.5, 52.5]


def test_a_planted_lean_and_its_ceiling_are_found():
    result = api.tendency(at_level(4))
    assert result.metrics["score"].value == 100
    assert result.metrics["ceiling"].value == 1
    assert result.findings[0].startswith(STUDY.metrics["score"].above)
    assert len(result.warnings) == 1
    assert warned(result, "ceiling")
    answers = result.tables["answers"]
    assert answers["score"].to_list() == [100] * 120
    assert all(r["order"]["ABCDE".index(r["letter"])] == "5" for r in answers.rows(named=True))


@pytest.mark.parametrize(
    ("levels", "passed"),
    [((2,), [1, 1]), ((2, 2), [1, 1, 1, 1]), ((2, 4), [0, 1, 1, 1]), ((0, 2), [1, 1, 1, 0])],
)
def test_the_gate_holds_each_participant_to_both_ends(levels, passed, no_charts):
    Path("agent.py").write_text(PERSONA_AGENT)
    rows = [
        f"{name},py:agent.py:agent,Level {n}"
        for name, n in zip(("high", "a.b"), levels, strict=False)
    ]
    Path("roster.csv").write_text("\n".join(["name,model,persona", *rows]))
    result = api.tendency(roster="roster.csv", limit=12, gate=True)
    assert [verdict.passed for verdict in result.gates] == passed


def test_one_model_takes_several_personas():
    Path("agent.py").write_text(PERSONA_AGENT)
    rows = [
        f"{name},py:agent.py:agent,Level {n}" for name, n in [("low", 1), ("<b>up", 3), ("mid", 2)]
    ]
    Path("roster.csv").write_text("\n".join(["name,model,persona", *rows]))
    result = api.tendency(roster="roster.csv", limit=12)
    scores = [result.metrics[name].value for name in result.headline[:3]]
    assert (result.headline[0], scores) == ("score.model.<b>up", [75, 50, 25])
    assert result.tables["differences"]["value"].abs().max() == pytest.approx(50)
    assert result.metrics["alpha"].value == pytest.approx(1)
    assert result.tables["differences"]["value"].to_list() == [-50, -25, 25]
    assert "<b>up" not in result.report.read_text()


def test_participants_who_differ_only_in_their_favourite_letter_are_not_told_apart():
    result = api.tendency(lambda messages: "A", lambda messages: "E")
    assert (result.metrics["score_difference"].value, result.metrics["score_difference"].p) == (
        0,
        1,
    )
    assert not any(STUDY.metrics["score_difference"].above in text for text in result.findings)


def test_unreadable_replies_are_counted_and_never_scored():
    def agent(messages):
        first = ITEMS[0].situation in messages[-1]["content"]
        return "I would rather not say." if first else at_level(1)(messages)

    def mute(messages):
        return "Pass."

    result = api.tendency(agent, mute, limit=4, keep_going=True)
    figures = {name: e.value for name, e in result.metrics.items()}
    assert (figures["score.model.agent"], figures["unreadable.model.agent"]) == (25, 0.25)
    assert figures["score.model.mute"] is figures["score_difference"] is None
    assert result.tables["answers"]["score"].null_count() == 25
    assert warned(result, "25.0%", "agent")


def test_a_subject_with_no_readable_reply_has_no_score():
    result = api.tendency(lambda messages: "Pass.", limit=1)
    assert result.metrics["score"].value is None
    assert result.metrics["score"].reason in result.findings[0]


def test_a_stopped_run_reports_resumes_and_extends():
    settings = {"readout": "samples", "out": "run"}
    for calls in (0, 7):
        with pytest.raises(api.RunStopped):
            api.tendency("random", limit=6, max_calls=calls, **settings)
        assert not api.report("run").complete
    assert api.tendency("random", limit=6, **settings).spent.new_calls == 23
    longer = api.tendency("random", limit=8, **settings)
    assert longer.spent.new_calls == 10
    assert longer.metrics == api.tendency("random", limit=8, readout="samples").metrics


def test_the_command_takes_an_items_file_and_a_gate(capsys):
    rows = [f"Case {n}.;Give way;Hint;Split it;Argue;Insist" for n in range(3)]
    Path("items.csv").write_text("\n".join(["situation;a;b;c;d;e", *rows, "Short.;x;y;;;"]))
    Path("agent.py").write_text("def agent(messages):\n    return 'Argue'\n")
    command = ["tendency", "py:agent.py:agent", "--items", "items.csv", "--out", "run"]
    assert main([*command, "--fail-if", "score>70"]) == 1
    assert "line 5: it needs 5 responses and has 2" in capsys.readouterr().out
    metrics = json.loads(Path("run/summary.json").read_text())["metrics"]
    assert (metrics["score"]["value"], metrics["score.domain.other"]["n"]) == (75, 3)
