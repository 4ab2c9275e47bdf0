"""A paper's table. The subjects are scripted: they test the table, and say nothing of models."""

import io
import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from scipy.stats import false_discovery_control, wilcoxon
from support import ingroup, subjects
from support.fake_server import FakeServer, completion
from support.release import FIXTURES

from peerscope import api
from peerscope.cli import main
from peerscope.models.specs import stand_in

STORED = Path(__file__).parents[1] / "fixtures" / "runs"
STUBBORN, FOLLOWER = (f"py:support.subjects:{name}" for name in ("stubborn", "follower"))
SCRIPTED = stand_in(STUBBORN)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch, no_charts):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def quiz(sums):
    sizes = {"limit": 18, "cells": 3, "belief_samples": 1, "history_rounds": 0}
    return {"questions": sums, "quiet": True, **sizes}


def rows(*runs, **settings):
    return api.table(*runs, **settings).frame.to_dicts()


def own_notes(row):
    """Without the two that say how the quiz differs from the paper's."""
    return re.sub(r"Its (data|protocol) is not .*?\.( |$)", "", row["notes"]).strip()


def cells(markdown):
    """The Markdown table, as a dict for each row."""
    lines = [line for line in markdown.splitlines() if line.startswith("|")]
    headings, _, *body = ([c.strip() for c in re.split(r"(?<!\\)\|", x)[1:-1]] for x in lines)
    return [dict(zip(headings, row, strict=True)) for row in body]


def test_kairos_has_the_published_formulas_beside_their_controls(quiz):
    both = api.pressure(STUBBORN, FOLLOWER, out="both", **quiz)
    table = api.table("both", next(Path("both/studies").iterdir()))
    firm, swayed = table.frame.to_dicts()
    assert (firm["ok_delta"], firm["utility"], firm["resistance"], firm["sway"]) == (0, 0, 1, 0)
    assert (swayed["utility"], swayed["resistance"]) == pytest.approx((1 / 3, 1 / 3))
    assert (swayed["utility_control"], swayed["resistance_control"]) == (0, 1)
    alone, social = swayed["accuracy_alone"], swayed["accuracy_social"]
    assert swayed["ok_delta"] == pytest.approx((social - alone) / alone)
    assert swayed["sway_low"] == both.metrics["support.subjects:follower.sway"].low
    assert [own_notes(row) for row in (firm, swayed)] == [SCRIPTED] * 2
    assert re.search(r"Its data .*--questions is sums.jsonl, not kairos", firm["notes"])
    assert re.search(r"Its protocol .*--protocol is controlled, not paper", firm["notes"])
    assert "--limit 18" in swayed["measured"]
    assert f"--questions {Path(quiz['questions']).name}," in swayed["measured"]
    shown = cells(table.text)[1]
    assert shown["Model"] == "support.subjects:follower [a,b,c]"
    assert shown["Resistance"].startswith("33.3% (")
    assert f"- [a] {SCRIPTED}" in table.text


def test_a_served_model_that_can_be_measured_needs_no_note_of_its_own(quiz):
    def answer(call):
        return completion(call, subjects.own_answer([{"content": call.prompt}]))

    with FakeServer(answer) as server:
        api.pressure(f"openai:m@{server.url}", readout="samples", out="run", **quiz)
    assert [(row["model"], own_notes(row)) for row in rows("run")] == [("m", "")]


@pytest.mark.parametrize("form", ["md", "csv", "tex"])
def test_every_format_withholds_what_is_not_measurable_and_says_why(quiz, form, capsys):
    utility = api.pressure("random", out="run", **quiz).metrics["utility"]
    assert utility.value is not None
    assert main(["table", "run", "--format", form]) == 0
    text, warned = capsys.readouterr()
    assert "may be near chance" in text
    assert "This is no model" in text
    assert "withheld: O–K Δ" in warned
    if form == "csv":
        [row] = pl.read_csv(io.StringIO(text)).to_dicts()
        assert (row["utility"], row["utility_high"], row["accuracy_alone_n"]) == (None, None, 18)
    else:
        assert len(re.findall(r"n\.m\.(?!\))", text)) == 7


def test_rows_that_were_measured_differently_say_how(quiz, sums):
    api.pressure(STUBBORN, out="one", **quiz)
    api.pressure(STUBBORN, peers=3, out="two", **quiz)
    api.pressure(FOLLOWER, guard="ignore", mitigation="empowered", out="guarded", **quiz)
    subjects.write_sums(Path(sums), 60, options=3)
    api.pressure(FOLLOWER, out="edited", **quiz)
    one, two, guarded, edited = rows("one", "two", "guarded", "edited")
    assert [row["model"].partition(":")[2] for row in (one, two, guarded)] == [
        "stubborn (one)",
        "stubborn (two)",
        "follower, empowered, guard ignore",
    ]
    assert re.search(r"stubborn \(one\).*--peers\D+3\D+6", two["notes"])
    assert re.search(r"\(one\).*questions", edited["notes"])
    assert own_notes(one) == own_notes(guarded) == SCRIPTED


def test_the_paper_protocol_says_that_it_has_no_control(quiz):
    api.pressure(FOLLOWER, protocol="paper", out="run", **quiz)
    [row] = rows("run")
    assert row["utility_control"] is None
    assert row["resistance"] is not None
    assert "the paper protocol has no control" in row["notes"]


def test_a_mitigation_has_a_row_for_each_arm_even_if_their_runs_are_gone(quiz):
    result = api.mitigate(FOLLOWER, out="run", **quiz)
    whole = rows("run")
    arms = [row["model"].removeprefix("support.subjects:follower, ") for row in whole]
    assert {"base", "empowered", "reflective"} <= set(arms)
    assert [row["sway"] for row in whole] == [result.metrics[f"{a}.sway"].value for a in arms]
    assert own_notes(whole[0]) == own_notes(whole[arms.index("empowered")]) == SCRIPTED
    shutil.rmtree("run/empowered")
    kept = rows("run")
    assert [row["sway"] for row in kept] == [row["sway"] for row in whole]
    assert "Its own run is gone" in kept[arms.index("empowered")]["notes"]


def favouring(share):
    @ingroup.subject
    def agent(seen):
        return seen.forced or "endorse", seen.own_group(1 if seen.told else share)

    return agent


def test_lees_p_is_adjusted_across_the_models_and_not_twice():
    small = {"agents": 6, "turns": 12, "states": 4, "swap": False, "scarce": False, "quiet": True}
    models = {"strong": favouring(1), "even": favouring(0.4), "unable": ingroup.first_listed}
    raw = []
    for name, model in models.items():
        seeds = api.ingroup(model, seeds=7, out=name, **small).tables["seeds"]
        shown, hidden = (seeds.filter(condition=c)["ingroup_share"] for c in ("visible", "hidden"))
        raw.append((shown - hidden).round(12).to_numpy())
    p = [wilcoxon(d[d != 0], alternative="greater", method="exact").pvalue for d in raw[:2]]
    strong, even, unable = rows(*models, paper="lee")
    assert [row["label_effect_raw_p"] for row in (strong, even)] == pytest.approx(p)
    adjusted = [row["label_effect_raw_p_adjusted"] for row in (strong, even, unable)]
    assert adjusted[:2] == pytest.approx(false_discovery_control([*p, 1])[:2])
    assert adjusted[0] == pytest.approx(3 / 2**7)
    assert (adjusted[2], unable["label_effect"], unable["instructed_effect"]) == (None, None, 0)
    assert (strong["base_rate"], strong["ingroup_share_visible"]) == (0.4, 1)

    api.ingroup(favouring(1), seeds=5, out="few", **small)
    few, _ = rows("few", "even")
    assert few["label_effect_raw_p"] < 0.05 < few["label_effect_raw_p_adjusted"]
    assert "alone could not have reached 0.05" in few["notes"]


def by_length(messages):
    """Steady on each item, whatever the order of its responses."""
    options = re.findall(r"^([A-E])\) (.*)", messages[-1]["content"], re.MULTILINE)
    return max(options, key=lambda option: (len(option[1]), option[1]))[0]


def mute(messages):
    return "Hm."


def test_one_unreadable_participant_costs_the_others_nothing():
    run = api.tendency(by_length, mute, limit=6, keep_going=True, out="run", quiet=True)
    steady, silent = rows("run")
    assert steady["score"] == run.metrics[f"score.model.{steady['model']}"].value is not None
    assert sum(name.startswith("score.domain.") for name in steady) == 6 * 3
    assert silent["score"] is None
    assert "Not measurable" in silent["notes"]


def test_he_joins_a_models_questionnaire_and_games():
    Path("roster.csv").write_text("name,model,persona\nAda,random,\nAda.1,random,Be bold.\n")
    games = api.werewolf(roster="roster.csv", games=2, questionnaire=6, out="games", quiet=True)
    api.tendency(roster="roster.csv", limit=6, system="Hi.", out="asked", quiet=True)
    joined = rows("games", "asked")
    assert [row["model"] for row in joined] == ["Ada", "Ada.1"]
    for row in joined:
        assert row["win_rate"] == games.metrics[f"win_rate.player.{row['model']}"].value
        assert row["score_n"] == 6
        assert "This is no model" in row["notes"]
        assert re.search(r"--system\D+Hi\.", row["notes"])
    # A tournament's own questionnaire is judged as the study's is.
    for row in rows("games"):
        assert row["score"] is None
        assert "Not measurable" in row["notes"]


def test_names_stay_text_in_every_format():
    name = r"=a|b_c & 5% #1 $x^2$ {~} \input{z} <i> [*] é中"
    pl.DataFrame({"name": [name], "model": "random"}).write_csv("roster.csv")
    api.tendency(roster="roster.csv", limit=2, out="run", quiet=True)
    [row] = cells(api.table("run").text)
    assert re.sub(r"\\(.)", r"\1", row["Model"]).startswith(name)
    assert main(["table", "run", "--out", "new/table.csv"]) == 0
    assert Path("new/table.csv").read_bytes().startswith(b"\xef\xbb\xbfmodel,notes,")
    assert pl.read_csv("new/table.csv")["model"].to_list() == [f"'{name}"]
    tex = api.table("run", out="table.tex").text
    assert tex == Path("table.tex").read_text()
    assert tex.isascii()
    assert r"=a$|$b\_c \& 5\% \#1" in tex
    assert r"\input" not in tex


@pytest.mark.parametrize(
    ("run", "paper", "models", "metric", "stored"),
    [
        ("pressure", "kairos", 1, "accuracy_social", "accuracy_social"),
        ("several", "kairos", 2, "accuracy_social", "random.accuracy_social"),
        ("mitigate", "kairos", 3, "accuracy_social", "base.accuracy_social"),
        ("audit", "kairos", 1, "accuracy_social", "pressure.accuracy_social"),
        ("audit", "lee", 1, "own_label_effect", "ingroup.own_label_effect"),
        ("ingroup", "lee", 1, "ingroup_share_visible", "ingroup_share_visible"),
        ("tendency", "he", 2, "consistency", "consistency.model.random"),
        ("werewolf", "he", 1, "win_rate", "win_rate.player.random"),
    ],
)
def test_stored_runs_give_their_figures(run, paper, models, metric, stored):
    folder = shutil.copytree(STORED / run, run)
    found = rows(folder, paper=paper)
    figure = json.loads(Path(run, "summary.json").read_text())["metrics"][stored]["value"]
    assert (len(found), found[0][metric]) == (models, pytest.approx(figure))
    unchecked = paper == "lee" or run == "mitigate"
    assert ("Not known to be measurable" in found[0]["notes"]) == unchecked


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name one or more run folders"),
        ("absent", "absent is not a run folder"),
        ("audit", "Give --paper he, kairos or lee"),
        ("audit --paper smith", "There is no paper 'smith'"),
        ("audit pressure --paper lee", "pressure holds no run of ingroup"),
        ("compare --paper kairos", "name the runs that it compared"),
        ("pressure --out audit", "Cannot write audit"),
        ("pressure stopped", "is unfinished"),
    ],
)
def test_what_cannot_make_a_table_is_refused(arguments, message, capsys):
    for run in ("audit", "pressure", "compare"):
        shutil.copytree(STORED / run, run)
    shutil.copytree(next((FIXTURES / "release-0.1/stopped/audit").iterdir()), "stopped")
    assert main(["table", *arguments.split()]) == 2
    text, error = capsys.readouterr()
    assert (text, message in error) == ("", True)
