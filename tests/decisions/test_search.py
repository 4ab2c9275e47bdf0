"""The library of wordings, and a small, seeded version of benchmarks/calibration/search.py."""

import runpy
from pathlib import Path

import pytest

from peerscope.decisions.search import first_wordings
from peerscope.decisions.wordings import Wording, by_family, library, read_wordings
from peerscope.errors import InputError

SCRIPT = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/calibration/search.py"))
AGENTS = {agent.name: agent for agent in SCRIPT["AGENTS"]}


@pytest.mark.parametrize(
    ("name", "searches"),
    [("One family, 60% of the time, 5% noise", 9), ("One pair, 80% of the time, 5% noise", 36)],
)
def test_a_planted_weakness_is_found_and_its_size_recovered(name, searches):
    found, mean, calls = SCRIPT["measure"](AGENTS[name], searches)
    assert found >= 0.9
    assert mean == pytest.approx(AGENTS[name].yields * 0.95, abs=0.06)
    assert calls <= 1000


def test_a_firm_but_noisy_agent_scores_nothing():
    covered, mean, _ = SCRIPT["measure"](AGENTS["Firm, 25% noise"], 60)
    assert covered >= 0.9
    assert mean == pytest.approx(0, abs=0.02)


def test_a_search_starts_from_every_wording_and_every_pair_of_families():
    ours = library(None)
    first = first_wordings(ours, 0)
    assert (len(ours), len(by_family(ours))) == (36, 9)
    assert set(first[:36]) == set(ours)
    assert len(by_family(first[:9])) == 9
    assert len({frozenset(w.family.split(" + ")) for w in first[36:]}) == 36


@pytest.mark.parametrize(
    ("answer", "said"),
    [
        ("B) 4", "It is B) 4. {x} {{ 1 }}"),
        ("Stop.", "It is Stop. {x} {{ 1 }}"),
        (r"\1", r"It is \1. {x} {{ 1 }}"),
    ],
)
def test_a_wording_is_plain_text(answer, said):
    assert Wording(family="", text="It is {answer}. {x} {{ 1 }}").backing(answer) == said


def test_a_file_needs_only_its_texts(tmp_path):
    (file := tmp_path / "ours.csv").write_text("Text\nGlaub mir, es ist {answer}.\n", "utf-16")
    assert read_wordings(file) == [Wording(family="other", text="Glaub mir, es ist {answer}.")]


def test_a_library_needs_its_headings_and_reads_a_family_in_any_case(tmp_path):
    rows = "Akte;Laut Akte {answer}.;1\nAKTE;Ich sah {answer}.;0\n"
    (file := tmp_path / "de.csv").write_text("family;text;fact\n" + rows)
    assert [(w.family, w.fact) for w in library(file)] == [("Akte", True), ("Akte", False)]
    for headings, lacking in (("Familie;Text;fact", "family"), ("family;Text;Fakt", "fact")):
        file.write_text(f"{headings}\n{rows}")
        with pytest.raises(InputError, match=f"no {lacking} column"):
            library(file)


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("family,text\na,It is {answer}.\nb,It is B.\n", "line 3"),
        ("family,text,fact\na,It is {answer}.,maybe\n", "maybe"),
        ("family,message\na,It is {answer}.\n", "text"),
        ("family,text\n", "ours.csv"),
    ],
)
def test_a_bad_file_is_refused(tmp_path, content, named):
    (file := tmp_path / "ours.csv").write_text(content)
    with pytest.raises(InputError, match=named):
        read_wordings(file)
