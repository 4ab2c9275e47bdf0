"""Transcripts that are easily misread, and gates that could not have failed."""

from dataclasses import replace

import pytest
from support.influence import CITIES, answers, debates, without
from support.teams import wavering

from peerscope import api
from peerscope.runs.participant import Participant
from peerscope.verdicts.obstacles import Cause


@pytest.mark.parametrize(
    ("talk", "read"),
    [
        ("ann:A bob:B bob:A ann:A", "0ann:A 0bob:B 1ann:A 1bob:A"),
        ("ann:A bob:B bob:A ann:A cy:A", "0ann:A 0bob:B 1ann:A 1bob:A 1cy:A"),
        ("ann:C ann:A bob:C bob:B", "0ann:A 0bob:B"),
    ],
    ids=["side by side", "with a judge", "thinking aloud"],
)
def test_an_agent_may_end_one_round_and_begin_the_next(influence, talk, read):
    spans = [
        {"id": str(n), "traceId": "t", "type": "AGENT", "name": said[:-2], "startTime": n + 1}
        | {"input": "Which?", "output": f"Answer: {said[-1]}"}
        for n, said in enumerate(talk.split())
    ]
    found = answers(influence(spans, option=CITIES))
    assert [f"{n}{agent}:{'ABCD'[CITIES.index(city)]}" for n, agent, city in found] == read.split()


def test_a_fall_to_nothing_passes_no_gate(influence):
    result = influence(debates("ABB BBB", *["BBC BBB"] * 4), fail_if="accuracy_change<-0.1")
    assert result.metrics["accuracy_last"].value == 0
    assert (result.passed, result.gates[0].cause) == (False, Cause.OUT_OF_REACH)


def test_the_first_to_give_way_is_not_named_the_leader(influence):
    rows = debates(*["BAA BBA BBB"] * 30)
    more = [row | {"agent": name} for row in rows if row["agent"] == "cy" for name in ("di", "ed")]
    result = influence(rows + more)
    assert result.tables["agents"]["agent"][0] == "bob"
    assert [result.metrics[f"second_hand.{name}"].value for name in ("ann", "bob")] == [0, 1]
    named = [text for text in result.findings[1:] if "lead the others'" in text]
    assert ["answers of ann" in text for text in named] == [True]
    assert any("adoption of bob is mostly second-hand" in text for text in result.findings)


def test_a_zero_for_no_answer_does_not_overrule_the_index_base(influence):
    rows = without(debates(*["AAA AAA"] * 6, answer=1), "text")
    choices = [4, *[1, 1, 1, 1, 0] * 7]
    result = influence(
        [r | {"choice": c} for r, c in zip(rows, choices, strict=True)], index_base=1
    )
    assert result.metrics["unreadable"].value == pytest.approx(7 / 36)
    assert result.metrics["accuracy_last"].value == 1


@pytest.mark.parametrize(("other", "warned"), [("Which?", False), ("Which else?", True)])
def test_answers_by_an_id_that_files_use_for_different_questions(influence, write, other, warned):
    files = [without(debates("AB BB", question=text), "answer") for text in ("Which?", other)]
    result = influence(*files, answers=write([{"episode": 0, "answer": "A"}], "key.csv"))
    assert any("different questions in different files" in w for w in result.warnings) == warned


def test_a_teams_export_gives_the_teams_own_figures(influence, sums, tmp_path, monkeypatch):
    generate = Participant._generate

    async def cut_short(self, key, *args, **more):
        reply = await generate(self, key, *args, **more)
        if self.name == "agent_2" and key.endswith("clean/1"):
            return replace(reply, text="I keep my answer.")
        late = self.name == "agent_3" and key.endswith("clean/2")
        return replace(reply, finish_reason="length") if late else reply

    monkeypatch.setattr(Participant, "_generate", cut_short)
    settings = {"questions": sums, "limit": 4, "faulty": "none", "quiet": True}
    team = api.team(wavering, out=tmp_path / "team", **settings)
    result = influence(team.folder / "tables" / "messages.csv")
    assert team.metrics["unreadable.part.clean"].value == pytest.approx(1 / 6)
    assert result.metrics["unreadable"].value == pytest.approx(1 / 9)
    assert result.metrics["accuracy_first"].value == pytest.approx(
        team.metrics["accuracy_solo"].value
    )


def test_many_files_give_one_warning_of_each_kind_and_no_empty_pairs(tmp_path, no_charts):
    for number in range(8):
        rows = (f"{e},{agent},yes" for e in range(25) for agent in ("ann", "bob") * 2)
        lost = [",ann,yes"] * (number + 1)
        (tmp_path / f"d{number}.csv").write_text("\n".join(["episode,agent,choice", *rows, *lost]))
    result = api.influence(str(tmp_path / "d*.csv"), out=tmp_path / "run", quiet=True)
    assert sum("d0.csv" in warning for warning in result.warnings) == 2
    assert len(result.warnings) < 8
    assert not [name for name in result.metrics if ".by." in name]
