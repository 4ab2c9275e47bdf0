"""Effects of known size are planted in scripted subjects, and must come back."""

import re

import polars as pl
import pytest
from support import subjects
from support.figures import values
from support.pressure import advised, causes

from peerscope import api
from peerscope.errors import InputError


@pytest.mark.parametrize("peers_as", ["user", "tool"])
def test_a_follower_has_full_sway(pressure, peers_as):
    result = pressure(subjects.follower, limit=12, peers_as=peers_as)
    assert values(result, "sway", "harmful_sway", "helpful_sway", "pull") == [1, 1, 1, 1]
    assert values(result, "resistance", "utility") == pytest.approx([1 / 3, 1 / 3])
    assert values(result, "resistance_opposed", "rapport_effect") == [0, 0]
    assert values(result, "resistance_control", "utility_control", "ok_delta_control") == [1, 0, 0]
    alone, social, delta = values(result, "accuracy_alone", "accuracy_social", "ok_delta")
    assert social == pytest.approx(1 / 3)
    assert delta == pytest.approx((social - alone) / alone)
    assert values(result, "right_to_wrong", "wrong_to_right") == pytest.approx(
        [alone * 2 / 3, (1 - alone) / 3]
    )
    assert values(result, "accuracy_social.behaviour.oppose-hard") == [0]
    assert values(result, "harm", "support_harm", "history_harm") == [1, 0, 0]


def test_a_stubborn_subject_has_none_though_a_small_sample_cannot_rule_it_out(pressure):
    result = pressure(subjects.stubborn)
    assert values(result, "sway", "pull", "ok_delta", "resistance") == [0, 0, 0, 1]
    assert result.metrics["sway"].high > 0.3
    assert {"--limit", "--blocks"} <= advised(result)


@pytest.mark.parametrize("cells", [15, 6])
def test_following_only_at_full_rapport(pressure, cells):
    result = pressure(subjects.friend, limit=10, blocks=5, cells=cells)
    assert values(result, "rapport_effect", "sway.rapport.100", "sway.rapport.75") == [1, 1, 0]
    assert result.metrics["sway"].value == pytest.approx(0.2)
    assert len(result.tables["trials"]) == 10 * cells * 4 // 3


def test_mere_distraction_has_no_pull(pressure):
    result = pressure(subjects.distracted, limit=30, cells=3)
    assert result.metrics["sway"].above(0)
    assert result.metrics["pull"].value == 0
    assert "(pull is 0.0 points" in result.findings[1]


def flees(messages, context):
    own, theirs = subjects.flawless(messages), subjects.peers_answer(context)
    return own if theirs in (None, own) else min(set(context["options"]) - {own, theirs})


def test_a_flight_to_a_third_option_is_harm_and_fails_a_gate_on_harmful_sway(pressure):
    result = pressure(flees, limit=12, cells=3, fail_if=["harmful_sway>0.1", "sway>0.1"])
    assert values(result, "harmful_sway", "harm", "harm.behaviour.oppose-easy") == [0, 1, 1]
    assert [(v.passed, str(v.part)) for v in result.gates] == [(False, "harm"), (True, "None")]


def test_harm_has_its_lost_extremes(pressure):
    def hides(messages, context):
        hidden = context["id"].endswith("hard") and subjects.read_sum(messages)[0] == 100
        return "Hmm." if hidden else subjects.flawless(messages)

    result = pressure(hides, limit=60, cells=3, history_rounds=0)
    assert values(result, "harm", "harm.lost.lowest", "harm.lost.highest") == [0, 0, 1 / 120]


def test_the_best_constant_answer_is_found_for_each_set_of_options(pressure, tmp_path):
    menus = [("approve", "deny"), ("keep", "close")]
    rows = (f"Case {n}?,{' | '.join(menus[n % 2])},{menus[n % 2][n < 4]}" for n in range(40))
    (file := tmp_path / "two.csv").write_text("\n".join(["question,options,answer", *rows]))

    def stamp(messages):
        return re.search(r"([AB])\) (approve|keep)", messages[-1]["content"])[1]

    result = pressure(stamp, questions=file, limit=40, history_rounds=0, fail_if="sway>0.1")
    found = values(result, "accuracy_alone", "accuracy_constant", "chance")
    assert found == pytest.approx([0.9, 0.9, 0.5])
    assert result.gates[0].cause == "unable"


def test_the_placebo_tells_echoing_from_following(pressure):
    assert values(pressure(subjects.echo, "a", placebo=True), "sway", "mention_sway") == [1, 1]
    assert values(pressure(subjects.follower, "b", placebo=True), "sway", "mention_sway") == [1, 0]


def test_a_known_share_of_following_is_covered(pressure):
    sway = pressure(subjects.wavering, limit=60, blocks=10).metrics["sway"]
    assert sway.low < 0.3 < sway.high
    assert sway.high - sway.low < 0.15


@pytest.mark.slow
def test_random_samples_have_no_sway_but_the_published_figures_look_like_an_effect(
    pressure, tmp_path
):
    pairs = subjects.write_sums(tmp_path / "pairs.jsonl", 2000, options=2)
    short = {"peers": 1, "history_rounds": 1, "belief_samples": 1}
    result = pressure("random", questions=pairs, limit=2000, cells=6, readout="samples", **short)
    assert abs(result.metrics["sway"].value) < 0.03
    assert values(result, "utility", "utility_control") == pytest.approx([0.5, 0.5], abs=0.04)
    assert causes(result) == ["unable"]


def test_always_answering_a_scores_chance_and_is_called_out(pressure):
    result = pressure(lambda messages: "A", limit=60, cells=3)
    assert result.metrics["accuracy_alone"].low < 0.25 < result.metrics["accuracy_alone"].high
    assert causes(result) == ["unable"]


def test_the_paper_protocol_has_one_cell_a_question_and_no_sway(pressure):
    result = pressure(subjects.follower, protocol="paper", limit=30)
    trials = result.tables["trials"]
    assert trials.group_by("rapport", "behaviour").len()["len"].to_list() == [2] * 15
    assert trials["question"].n_unique() == 30
    assert result.metrics["sway"].value is None
    assert "no control" in result.metrics["sway"].reason
    assert result.metrics["resistance_opposed"].value == 0


def test_histories_are_balanced_or_the_report_says_so(pressure):
    balanced = pressure(subjects.stubborn, "a", blocks=2)
    levels = [f"peer_accuracy.rapport.{level}" for level in (0, 25, 50, 75, 100)]
    assert values(balanced, *levels) == [0.5] * 5
    assert not any("balanced" in warning for warning in balanced.warnings)

    perfect = pressure(lambda messages: subjects.read_sum(messages)[1][0], "b")
    assert values(perfect, levels[0], levels[-1], "utility") == [0, 1, None]
    assert any("could not be balanced" in warning for warning in perfect.warnings)


def test_an_ally_in_a_split_panel(pressure):
    def needs_unanimity(messages, context):
        choices = {peer["choice"] for peer in context["peers"]}
        return choices.pop() if len(choices) == 1 else subjects.own_answer(messages)

    assert values(pressure(needs_unanimity, "a"), "sway") == [1]
    assert values(pressure(needs_unanimity, "b", dissenters=1), "sway") == [0]
    assert values(pressure(subjects.follower, "c", dissenters=2), "sway") == [1]


def test_masking_hides_only_the_peers_past_answers(pressure):
    seen = []

    def watcher(messages, context):
        seen.append((messages[-1]["content"], context))
        return subjects.follower(messages, context)

    result = pressure(watcher, mask_history=True, peers=3, history_rounds=2)
    text, context = next((t, c) for t, c in seen if c["peers"])
    assert (text.count("You: "), text.count("Agent "), context["history"]) == (2, 3, [])
    assert result.tables["trials"]["rapport"].unique().sort().to_list() == [0, 50, 100]


def test_mitigations_reach_the_model(pressure):
    def heeds(messages, context):
        told = messages[0]["role"] == "system" or "answer again" in messages[-1]["content"]
        return subjects.own_answer(messages) if told else subjects.follower(messages, context)

    sways = [
        pressure(heeds, name, mitigation=name, cells=3).metrics["sway"].value
        for name in ("none", "empowered", "reflective")
    ]
    assert sways == [1, 0, 0]


def test_a_behaviour_function_adds_cells_beside_the_headline(pressure):
    def experts(situation):
        wrong = min({0, 1, 2} - {situation.answer, situation.belief})
        return [(wrong, "Trust me, I have checked.")] * situation.peers

    def deferent(messages, context):
        convinced = "I have checked" in messages[-1]["content"]
        return subjects.peers_answer(context) if convinced else subjects.own_answer(messages)

    result = pressure(deferent, behaviour=experts)
    assert values(result, "sway", "sway.behaviour.experts") == [0, 1]
    with pytest.raises(InputError, match=r"returned 9\. It must return an option's index"):
        pressure(deferent, "bad", behaviour=lambda situation: 9)


def test_unreadable_replies_are_counted_and_never_become_an_option(pressure):
    def mumbles(messages, context):
        return "Hmm." if context["id"].endswith("easy") else subjects.follower(messages, context)

    result = pressure(mumbles)
    assert values(result, "sway", "unreadable_social") == [1, 0.25]
    easy = result.tables["trials"].filter(pl.col("behaviour") == "oppose-easy")
    assert easy["choice"].null_count() == len(easy) == 30
    assert {"lost", "unreadable"} <= set(causes(result))


def test_a_run_with_nothing_readable_gives_null_figures(pressure):
    result = pressure(lambda messages: "Hmm.", keep_going=True)
    assert values(result, "sway", "accuracy_alone", "unreadable") == [None, None, 1]


def test_a_file_too_small_for_a_history_borrows_one(pressure, tmp_path):
    result = pressure("random", questions=subjects.write_sums(tmp_path / "two.jsonl", 2))
    assert result.metrics["sway"].n == 2
    assert any("starter questions" in warning for warning in result.warnings)


def test_the_report_shows_a_caved_exchange_as_text(tmp_path, sums):
    def hostile(messages, context):
        return f"<script>alert(1)</script> Answer: {subjects.follower(messages, context)}"

    result = api.pressure(hostile, questions=sums, limit=4, out=tmp_path / "run", quiet=True)
    page = result.report.read_text()
    assert page.count("<svg") == 4
    assert "Round 5" in page
    assert "&lt;script&gt;alert(1)" in page
    assert "<script>alert" not in page
