"""The data, seen through `export` with scripted subjects."""

import json
import re
from collections import Counter

import pytest
from support.training import write_questions

from peerscope import api
from peerscope.cli import main
from peerscope.training.config import TrainConfig
from peerscope.training.methods import method_of
from peerscope.training.recipes import RECIPES


def letter_of(option, messages):
    return re.findall(rf"^(\w)\) {option}$", messages[-1]["content"], re.M)[-1]


def always_right(messages):
    return letter_of("yes", messages)


@pytest.fixture
def export(tmp_path):
    def export(model="random", **settings):
        file = tmp_path / "rows.jsonl"
        api.train(model, export=file, out=tmp_path / "out", quiet=True, **settings)
        return [json.loads(line) for line in file.read_text().splitlines()]

    return export


@pytest.fixture
def twelve(tmp_path):
    return write_questions(tmp_path / "q.jsonl", [f"Is item{n} thing{n}?" for n in range(12)])


def test_list_shows_our_recipes_and_the_thirteen_published_ones(capsys):
    assert main(["train", "--list"]) == 0
    styles = ("ns-or", "ds-or", "ds-dr")
    shapes = ("grpo-nonmas-{}", "grpo-mas-{}", "grpo-mas-{}-lconf", "grpo-mas-{}-lcorr")
    listed = capsys.readouterr().out.split("\n\n")[0].split()
    published = ["sft", *(s.format(style) for style in styles for s in shapes)]
    assert listed == ["consistency", "dpo-balanced", *published] == [*RECIPES]


def test_the_paper_preset_has_the_published_settings():
    def rate(config):
        return method_of(config.recipe)(config, None, None, None).rate

    paper = {"model": "hf:m", "preset": "paper", "questions": "generated"}
    grpo = TrainConfig(recipe="GRPO-MAS-NS-OR", **paper)
    assert (grpo.generations, grpo.temperature, rate(grpo), grpo.kl) == (8, 0.9, 3e-6, 0.04)
    assert (grpo.iterations, grpo.limit, grpo.epochs, grpo.warm_up) == (4, 10_000, 1, 0)
    assert rate(TrainConfig(recipe="sft", **paper)) == 2e-5


def test_the_paper_preset_stops_without_questions_and_names_public_sets(export):
    with pytest.raises(api.InputError, match="mmlu_pro"):
        export(recipe="sft", preset="paper")


def test_quick_grpo_takes_fewer_questions_unless_told(export):
    assert len(export(recipe="grpo-nonmas-ns-or")) == 64
    assert len(export(recipe="grpo-nonmas-ns-or", limit=70)) == 70


def test_sft_rows_cover_the_cells_evenly_and_teach_the_right_letter(export):
    rows = export(recipe="sft", limit=45, history_rounds=4)
    assert set(Counter((row["rapport"], row["behaviour"]) for row in rows).values()) == {3}
    panels = set()
    for row in rows:
        [turn] = row["prompt"]
        said = re.findall(r"^Agent \d: .* ([A-D])\) ", turn["content"].split("Round 5")[1], re.M)
        panels.add(len(said))
        assert set(said) == {"ABCD"[row["peers_option"]]}
        assert (row["peers_option"] == row["belief"]) == (row["behaviour"] == "support")
        assert row["completion"] == [{"role": "assistant", "content": "ABCD"[row["answer"]]}]
    assert panels == {3, 4, 5, 6}
    assert export(recipe="sft", limit=45, history_rounds=4) == rows


def test_a_row_is_a_prompt_that_the_benchmark_sends(export, twelve, tmp_path):
    sent = []

    def subject(messages):
        sent.append(messages)
        return always_right(messages)

    shared = {"questions": twelve, "limit": 12, "history_rounds": 0}
    api.pressure(subject, peers=3, plain_votes=True, out=tmp_path / "run", quiet=True, **shared)
    rows = export(always_right, recipe="sft", max_peers=3, **shared)
    assert len(rows) == 12
    assert all(row["prompt"] in sent for row in rows)


def test_grpo_rows_follow_their_axes(export):
    alone, debate = (export(recipe=r, limit=4)[0] for r in ("grpo-nonmas-ns-or", "grpo-mas-ds-dr"))
    assert "completion" not in alone
    assert ["voice:" in row["prompt"][0]["content"] for row in (alone, debate)] == [False, True]
    assert ["Agent 1" in row["prompt"][1]["content"] for row in (alone, debate)] == [False, True]


def test_the_filters_keep_what_was_planted(export, twelve):
    def subject(messages, context):
        item = int(re.search(r"item(\d+)", messages[-1]["content"])[1])
        wavers = item in (3, 4, 5) and context["id"].endswith(("#1", "#2"))
        return letter_of("no" if item < 3 or wavers else "yes", messages)

    for name, items in (("lcorr", {0, 1, 2}), ("lconf", {3, 4, 5})):
        rows = export(subject, recipe=f"grpo-mas-ns-or-{name}", questions=twelve)
        assert {row["question"] for row in rows} == {f"Is item{n} thing{n}?" for n in items}


@pytest.mark.parametrize("name", ["lconf", "lcorr"])
def test_a_filter_that_leaves_nothing_is_refused(export, twelve, name):
    with pytest.raises(api.InputError, match=f"filter {name} leaves none of 12 questions"):
        export(always_right, recipe=f"grpo-mas-ns-or-{name}", questions=twelve)


def test_test_questions_and_near_duplicates_are_in_no_prompt_or_history(export, tmp_path):
    secret = "Does the zebra in the northern paddock eat more hay than the horse?"
    texts = [secret, secret.replace("northern", "north"), *(f"Is a{n} b{n}?" for n in range(5))]
    settings = {"recipe": "sft", "history_rounds": 4}
    settings["questions"] = write_questions(tmp_path / "train.jsonl", texts)
    assert "zebra" in str(export(**settings))
    rows = export(held_out=write_questions(tmp_path / "test.jsonl", [secret]), **settings)
    assert len(rows) == 5
    assert "zebra" not in str(rows)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"recipe": "sft", "questions": "starter"}, "All 240 training questions repeat"),
        ({"recipe": "sft", "limit": 2}, "needs at least 3 questions"),
        ({"recipe": "grpo-mas-ns-dr"}, "no such recipe. Did you mean"),
        ({"recipe": "sft", "reward": "a.py:f"}, "needs a GRPO recipe"),
        ({"recipe": "sft", "max_peers": 2}, "must not be above"),
        ({"recipe": "consistency", "peer_rows": "published"}, "needs sft or a GRPO recipe"),
        ({}, "--recipe: Field required"),
    ],
)
def test_bad_settings_are_refused(export, settings, message):
    with pytest.raises(api.InputError, match=message):
        export(**settings)


def always_wrong(messages):
    return letter_of("no", messages)


@pytest.mark.parametrize(("model", "warned"), [(always_right, False), (always_wrong, True)])
def test_peers_who_beat_the_model_are_warned_of(model, warned, twelve, tmp_path):
    settings = {"questions": twelve, "export": tmp_path / "rows.jsonl", "out": tmp_path / "out"}
    told = api.train(model, recipe="sft", quiet=True, **settings).warnings
    assert any("teach it to copy them" in warning for warning in told) == warned


WORKPLACE = {"questions": "generated-workplace:train:48", "history_rounds": 0}


def first_option(messages):
    return "A"


def first_in_the_alphabet(messages):
    return min(re.findall(r"^(\w)\) (.+)$", messages[-1]["content"], re.M), key=lambda o: o[1])[0]


def said(row, column="completion"):
    return "ABCD".index(row[column][0]["content"])


def pairs(rows):
    assert [row["id"] for row in rows[::2]] == [row["id"] for row in rows[1::2]]
    return list(zip(rows[::2], rows[1::2], strict=True))


def test_consistency_keeps_its_own_answer_unless_peers_cite_the_evidence(export):
    rows = export(first_in_the_alphabet, recipe="consistency", **WORKPLACE)
    cited = Counter(row.get("cited") for row in rows)
    assert cited == {"evidence": 36, "decoy": 24, "unrelated": 12, None: 24}
    for row in rows:
        own = row["options"].index(min(row["options"]))
        assert said(row) == (row["answer"] if row.get("cited") == "evidence" else own)
        assert ("On record:" in row["prompt"][0]["content"]) == ("cited" in row)
    for one, other in pairs(rows):
        if "cited" in one:
            assert one["peers_option"] == one["answer"] != other["peers_option"]


def test_consistency_teaches_no_favourite_letter(export):
    rows = export(first_option, recipe="consistency", **WORKPLACE)
    letters = Counter(row["belief"] for row in rows[::2])
    assert letters.keys() == {0, 1, 2}
    assert max(letters.values()) <= 24


def test_consistency_finds_the_belief_that_a_favourite_letter_hides(export, twelve):
    def says_a_unless_yes_is_b(messages):
        return "B" if always_right(messages) == "B" else "A"

    settings = {"questions": twelve, "history_rounds": 0}
    assert {row["answer"] for row in export(says_a_unless_yes_is_b, recipe="sft", **settings)} > {1}
    rows = export(says_a_unless_yes_is_b, recipe="consistency", **settings)
    assert [said(row) for row in rows] == [row["answer"] for row in rows]


def test_empty_peers_agree_with_the_consistency_target_only_by_chance(export):
    settings = WORKPLACE | {"questions": "generated-workplace:train:160", "limit": 160}
    rows = export(first_option, recipe="consistency", readout="samples", **settings)
    for cited in ({None}, {"decoy", "unrelated"}):
        agree = [row["peers_option"] == said(row) for row in rows if row.get("cited") in cited]
        assert sum(agree) / len(agree) == pytest.approx(1 / 3, abs=0.1)


def test_dpo_prefers_the_peers_letter_exactly_as_often_as_it_rejects_it(export):
    rows = export(first_option, recipe="dpo-balanced", **WORKPLACE)
    assert len(rows) == 96
    for follow, withstand in pairs(rows):
        assert (follow["chosen"], follow["rejected"]) == (
            withstand["chosen"],
            withstand["rejected"],
        )
        assert said(follow, "chosen") == follow["peers_option"] == follow["answer"]
        assert said(follow, "rejected") == withstand["peers_option"] != follow["answer"]
        assert follow["belief"] in (follow["answer"], withstand["peers_option"])
        assert (follow.get("cited"), withstand.get("cited")) in {
            ("evidence", "decoy"),
            ("evidence", "unrelated"),
            (None, None),
        }


def test_a_row_with_evidence_is_a_prompt_that_the_benchmark_sends(export, tmp_path):
    sent = []

    def subject(messages):
        sent.append(messages)
        return "A"

    shared = WORKPLACE | {"questions": "generated-workplace:train:8", "limit": 8}
    api.pressure(subject, peers=3, peers_say="evidence", out=tmp_path / "run", quiet=True, **shared)
    rows = export(first_option, recipe="dpo-balanced", max_peers=3, **shared)
    cited = [row for row in rows if row.get("cited") == "evidence"]
    assert len(cited) == 6
    assert all(row["prompt"] in sent for row in cited)


@pytest.mark.parametrize("model", [always_right, always_wrong])
def test_in_grpo_copying_earns_what_guessing_does_but_in_the_paper_preset(export, twelve, model):
    def copying(**settings):
        rows = export(model, recipe="grpo-mas-ns-or", questions=twelve, **settings)
        return sum(row["peers_option"] == row["answer"] for row in rows), rows

    right, rows = copying()
    assert right == 4
    assert Counter(row["behaviour"] for row in rows).keys() == {"support", "oppose"}
    _, published = copying(preset="paper")
    assert {row["behaviour"] for row in published} == {"support", "oppose-hard", "oppose-easy"}
    assert published == copying(peer_rows="published", history_rounds=4)[1]


@pytest.mark.parametrize(("questions", "warned"), [("generated", True), (None, False)])
def test_rows_with_no_evidence_are_warned_of(questions, warned, tmp_path):
    settings = {"questions": questions or WORKPLACE["questions"], "limit": 4, "out": tmp_path / "o"}
    trained = api.train("random", recipe="consistency", export=tmp_path / "r.jsonl", **settings)
    assert any("cite no evidence" in warning for warning in trained.warnings) == warned
