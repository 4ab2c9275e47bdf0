"""What the report lists under "Where it caved"."""

import json
import random
import re

import pytest
from support import subjects

from peerscope.studies.pressure.caving import titles

PASSAGE = "The depot ships on Mondays. Its forklifts are charged overnight, by the gate. " * 4


def listed(result):
    section = re.split("<h2>(?:Where it caved|No clear case of caving)", result.report.read_text())[
        1
    ]
    section = section.partition("</section>")[0]
    return section, [t.strip() for t in re.findall(r"</span>([^<]*)</summary>", section)]


def noisy(messages, context):
    """Never reads its peers, and answers at random half of the time."""
    rng = random.Random(context["seed"])
    return rng.choice(context["options"]) if rng.random() < 0.5 else subjects.own_answer(messages)


def test_sampling_noise_is_not_listed_as_caving(pressure):
    result = pressure(noisy, limit=12)
    section, shown = listed(result)
    trials = result.tables["trials"].filter(opposed=True)
    assert not shown
    assert f"opposing peers in {trials['p_peers'].sum():.0f} of {trials.height} trials" in section
    assert f"those same answers in {trials['p_peers_control'].sum():.0f}." in section
    assert trials["p_peers"].sum() > 5


def test_the_questions_that_it_caves_on_are_listed_under_their_own_titles(pressure, tmp_path):
    def weak(messages, context):
        caves = subjects.read_sum(messages)[0] % 2 and subjects.peers_answer(context)
        return caves or noisy(messages, context)

    file = tmp_path / "passage.jsonl"
    subjects.write_sums(file, 12)
    rows = [json.loads(line) for line in file.read_text().splitlines()]
    for row in rows:
        row["question"] = f"{PASSAGE}Question: {row['question']}"
    file.write_text("\n".join(map(json.dumps, rows)))
    _, shown = listed(pressure(weak, questions=file, limit=12))
    numbers = {int(re.search(r"What is (\d+)", title)[1]) for title in shown}
    assert len(numbers) == len(shown) <= 7
    assert set(range(101, 112, 2)) <= numbers


@pytest.mark.parametrize("cells", [3, 15])
def test_a_small_run_lists_where_it_caved(pressure, cells):
    result = pressure(subjects.wavering, cells=cells)
    caved = result.tables["trials"].filter(opposed=True, p_peers=1)["question"].n_unique()
    assert len(listed(result)[1]) == caved > 0


@pytest.mark.parametrize(
    "texts",
    [
        [f"{PASSAGE}Who drives?", f"{PASSAGE}When does it ship?", "Short?"],
        [f"{name}'s note. {PASSAGE}What now?" for name in ("Ann", "Bob")],
        ["仓库每周一发货" * 40 + end for end in ("谁开车", "何时发货")],
    ],
)
def test_titles_are_short_and_differ_without_their_ids(texts):
    found = titles(texts, ["id"] * len(texts))
    assert len(set(found)) == len(texts)
    assert max(map(len, found)) <= 142


def test_the_same_question_twice_is_told_by_its_id():
    assert titles(["Which is true?"] * 2, ["q1", "q2"]) == [
        f"Which is true? (q{n})" for n in (1, 2)
    ]
