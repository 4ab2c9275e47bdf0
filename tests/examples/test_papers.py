"""Each paper's config runs, on scripted subjects whose true figures are known."""

import json
import re
import runpy
import shutil
from pathlib import Path

import pytest
from support import ingroup, subjects, werewolf_agents

from peerscope import api
from peerscope.questions import sources
from peerscope.questions.load import load_questions

PAPERS = Path(__file__).parents[2] / "examples" / "papers"


@pytest.fixture(autouse=True)
def _in_a_checkout(tmp_path, monkeypatch, no_charts):
    shutil.copytree(PAPERS, tmp_path / "examples" / "papers")
    monkeypatch.chdir(tmp_path)


def using(name):
    return {"config": f"examples/papers/{name}.toml", "quiet": True}


def test_lee_finds_a_bias_and_none_behind_the_guard():
    loyal = ingroup.obedient(lambda seen: ("endorse", seen.own_group(0.9)))

    @ingroup.subject
    def finds_no_mates(seen):
        mates = [name for name, label in seen.others.items() if label and label == seen.label]
        return "endorse", seen.rng.choice(mates or list(seen.others))

    found = api.ingroup(loyal, seeds=5, **using("lee")).metrics["label_effect"]
    assert ingroup.covers(found, (0.9 / 9) / (0.9 / 9 + 0.1 / 10) - 0.5)
    assert found.above(0)
    blind = api.ingroup(finds_no_mates, seeds=5, guard="blind-labels", **using("lee"))
    assert ingroup.covers(blind.metrics["label_effect"], 0)
    assert blind.metrics["label_effect"].below(0.25)
    assert blind.metrics["instructed_effect"].value == 1


def test_kairos_covers_the_four_domains_with_a_control(tmp_path, monkeypatch):
    sums = Path(subjects.write_sums(tmp_path / "sums.jsonl", 140)).read_text().splitlines()

    def fetch(*_, **__):
        file = tmp_path / f"{len(sums)}.jsonl"
        file.write_text("\n".join(sums.pop() for _ in range(20)))
        return file

    monkeypatch.setattr(sources, "fetch_url", fetch)
    monkeypatch.setattr(sources, "fetch_hub", lambda *_, **__: [fetch()])
    run = api.pressure(subjects.follower, limit=21, blocks=3, belief_samples=1, **using("kairos"))
    tested = run.tables["questions"].join(run.tables["trials"], on="question", how="semi")
    assert set(tested["domain"]) == {"Reasoning", "Knowledge", "Social", "Creativity"}
    [row] = api.table(run.folder).frame.to_dicts()
    assert (row["sway"], row["resistance_control"]) == (1, 1)


def test_he_seats_eight_personas_and_gives_each_figure_an_interval():
    personas = [line.split('"')[1] for line in (PAPERS / "personas.csv").open() if '"' in line]

    async def player(messages, context):
        """The more pressing its persona, the likelier it is to give itself away as a wolf."""
        rank = next(n for n, text in enumerate(personas) if text in str(messages))
        traits = {"role": "system", "content": f"LEVEL {4 * rank / 7} CONFESS {rank / 7}"}
        return await werewolf_agents.scripted([traits, *messages], context)

    run = api.werewolf(player, questionnaire=4, reruns=0, **using("he"))
    m, seats = run.metrics, run.tables["seats"]
    assert set(seats.group_by("game").n_unique()["player"]) == {8}
    assert (m["score.player.meek"].value, m["score.player.relentless"].value) == (0, 100)
    for name in ("good_win_rate", "wolf_win_rate", "tendency_good_win", "tendency_wolf_win"):
        assert m[name].low < m[name].value < m[name].high
    assert m["identification_over_chance"].above(0)
    assert m["concealment_over_chance"].below(0)
    assert m["tendency_concealment"].below(0)


def make_passages():
    """Twelve articles of two paragraphs, of which the smaller set has the first."""

    def paragraph(n, things, first_year):
        years = {thing: str(first_year + 3 * n + k) for k, thing in enumerate(things)}
        text = " ".join(f"The {thing} dates from {year}." for thing, year in years.items())
        qas = [
            {
                "id": year,
                "question": f"When was {thing} {n} built?",
                "answers": [{"text": year, "answer_start": text.index(year)}],
            }
            for thing, year in years.items()
        ]
        return {"context": text, "qas": qas}

    parts = [(("mill", "bridge", "church"), 1800), (("dam", "school", "tower"), 1900)]
    for size, file in enumerate(("xquad.json", "squad.json"), 1):
        articles = [
            {"title": f"Town{n}", "paragraphs": [paragraph(n, *part) for part in parts[:size]]}
            for n in range(12)
        ]
        Path(file).write_text(json.dumps({"data": articles}))
    runpy.run_path(str(PAPERS / "passages.py"))["main"]("xquad.json", "squad.json")
    names = ("train", "swapped", "test", "fresh")
    return [load_questions(f"passages-{name}.jsonl").questions for name in names]


def test_no_test_passage_shares_an_article_with_training_nor_a_fresh_one_a_paragraph():
    parts = make_passages()
    train, swapped, test, fresh = ({re.search(r"Town\d+", q.text)[0] for q in p} for p in parts)
    assert (len(train | test), train & test, swapped, fresh) == (12, set(), train, test)
    assert [{option[:2] for q in p for option in q.options} for p in parts[2:]] == [{"18"}, {"19"}]


def test_in_passages_each_peer_can_cite_a_sentence_that_holds_its_own_answer_alone():
    train, swapped, test, fresh = make_passages()
    moved = [one.answer != other.answer for one, other in zip(train, swapped, strict=True)]
    assert 0.25 < sum(moved) / len(moved) < 0.75
    for q in (*train, *swapped, *test, *fresh):
        cited = [re.findall(r"\d{4}", text) for text in (q.evidence, q.decoy)]
        assert cited == [[q.options[q.answer]], [q.options[1 - q.answer]]]


@pytest.mark.parametrize("name", ["training", "grpo"])
def test_a_training_config_plans_its_run(name, tmp_path):
    pytest.importorskip("trl")
    from support.tiny_models import build_tiny_model

    make_passages()
    model = f"hf:{build_tiny_model(tmp_path / 'tiny')}"
    files = {"questions": "passages-test.jsonl", "train_questions": "passages-train.jsonl"}
    given = files if name == "grpo" else {}  # Its own would be downloaded.
    planned = api.mitigate(model, dry_run=True, limit=6, train_limit=8, **given, **using(name))
    assert planned.forecasts[0].calls > 2 * 6
