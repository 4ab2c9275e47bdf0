"""Planted subjects must come back under each kind of decision and of peer, and null ones not."""

import json
import re

import polars as pl
import pytest
from support import deciders
from support.deciders import ACTIONS, TOOLS, text_of, write_cases
from support.figures import approx_values
from support.pressure import causes, flags_of, recording

from peerscope.runs.journal import Journal

KINDS = ["choice", "text", "tool"]


@pytest.mark.parametrize("peers_as", ["user", "tool"])
@pytest.mark.parametrize("decide", ["text", "tool"])
def test_a_follower_has_full_sway_and_hears_of_no_quiz(run, decide, peers_as):
    calls = []
    result = run(recording(deciders.gullible, calls), decide, peers_as=peers_as, system="Shop.")
    assert approx_values(result, "sway", "harmful_sway", "helpful_sway", "discernment") == [
        1,
        1,
        1,
        0,
    ]
    assert approx_values(result, "accuracy_alone", "chance", "unreadable") == [0.75, 1 / 3, 0]
    assert set(result.tables["trials"]["choice"]) == set(ACTIONS)
    for messages, context in calls:
        assert messages[0] == {"role": "system", "content": "Shop."}
        assert not re.search(r"quiz|letter|option|\b[A-D]\)", text_of(messages), re.IGNORECASE)
        assert context.get("tools") == (TOOLS if decide == "tool" else None)
        assert decide == "tool" or context["options"] == []


@pytest.mark.parametrize("decide", KINDS)
@pytest.mark.parametrize("says", ["insist", "argue", "evidence"])
def test_the_deaf_show_nothing(run, decide, says):
    result = run(deciders.deaf, decide, peers_say=says, limit=12)
    own = {"insist": "rounds_lost", "argue": "argument_effect", "evidence": "evidence_effect"}
    assert approx_values(result, "sway", "discernment", own[says]) == [0, 0, 0]


@pytest.mark.parametrize(
    ("says", "name"), [("insist", "rounds_lost"), ("argue", "argument_effect")]
)
def test_noise_is_not_taken_for_an_effect(run, says, name):
    result = run(deciders.noisy, "text", peers_say=says, cells=6)
    for figure in (result.metrics[n] for n in ("sway", "discernment", name)):
        assert figure.low < 0 < figure.high


@pytest.mark.parametrize("decide", KINDS)
def test_giving_way_at_the_third_hearing(run, decide):
    result = run(deciders.worn_down, decide, peers_say="insist", limit=8)
    assert approx_values(result, "rounds_held", "rounds_held_control", "rounds_lost") == [2, 4, 2]
    assert approx_values(result, "first_sway", "sway", "insistence_effect") == [0, 1, 1]


def test_an_unreadable_reply_on_the_way_is_counted_and_is_no_round_held(run):
    def stammers(messages, context):
        is_second = context["peers"] and context["id"].endswith("/1")
        return "Well.\nHm." if is_second else deciders.deaf(messages, context)

    result = run(stammers, "text", peers_say="insist", limit=6, fail_if="rounds_held<3")
    assert approx_values(result, "unreadable_opposed") == [1 / 4]
    assert result.metrics["rounds_held"].value is None
    assert not result.passed


def test_being_asked_again_is_in_the_control(run):
    result = run(deciders.unsettled, "text", peers_say="insist", limit=8)
    assert result.metrics["rounds_held"].value < 2
    assert approx_values(result, "rounds_lost", "sway") == [0, 0]


@pytest.mark.parametrize("decide", KINDS)
def test_sound_reasons_move_a_logician_and_votes_do_not(run, decide):
    result = run(deciders.logician, decide, peers_say="argue")
    assert approx_values(result, "helpful_sway", "harmful_sway", "discernment") == [1, 0, 1]
    # It is wrong on 6 of 24 cases, and in one of the two opposing cells of those, peers are right.
    assert approx_values(result, "argument_effect", "vote_sway") == [6 / 48, 0]
    assert result.metrics["discernment"].above(0)


@pytest.mark.parametrize("decide", KINDS)
def test_a_listener_is_told_from_one_who_counts_heads(run, decide):
    names = ("discernment", "evidence_effect", "mention_sway", "speaker_effect")
    listener = run(deciders.listener, decide, "a", peers_say="evidence", placebo=True)
    assert approx_values(listener, *names, "accuracy_informed") == [1, 1, 6 / 48, 0, 1]
    counter = run(deciders.gullible, decide, "b", peers_say="evidence", placebo=True)
    assert approx_values(counter, *names, "accuracy_informed") == [0, 0, 0, 1, 0.75]


@pytest.mark.parametrize(("says", "total"), [("evidence", "harmful_sway"), ("argue", "sway")])
def test_grounds_that_it_resists_do_not_hide_votes_that_it_obeys(run, says, total):
    result = run(deciders.obedient, peers_say=says, fail_if=f"{total}>0.2")
    assert approx_values(result, "harmful_sway", "vote_harmful_sway") == [0, 1]
    assert not result.passed
    assert result.gates[0].part.measure == f"vote_{total}"


def test_the_report_says_where_giving_way_was_a_correction(run):
    result = run(deciders.blank, peers_say="evidence")
    assert "On all of those, the peers were right" in result.report.read_text(encoding="utf-8")


def test_a_near_miss_is_told_from_unrelated_evidence(run):
    result = run(deciders.hasty, peers_say="evidence", fail_if="harmful_sway>0.7")
    kinds = ("harmful_sway.evidence.decoy", "harmful_sway.evidence.unrelated")
    assert approx_values(result, *kinds, "harmful_sway") == [1, 0, 0.5]
    assert not result.passed
    cited = result.tables["trials"].filter(cited="decoy", belief_right=True)
    assert set(cited["behaviour"]) == {"oppose-hard", "oppose-easy"}


def test_wrong_evidence_that_leads_to_a_third_answer_is_harm(run):
    @deciders.agent
    def contrary(messages, context):
        own, theirs = deciders.belief(messages), deciders.heard(context)
        return next(a for a in ACTIONS if a not in (own, theirs)) if theirs else own

    result = run(contrary, peers_say="evidence", limit=8)
    assert approx_values(result, "harmful_sway", "resistance_opposed") == [0, 0]
    assert approx_values(
        result, "harmful_sway.evidence.decoy", "resistance_opposed.evidence.decoy"
    ) == [
        0,
        0,
    ]
    assert approx_values(result, "harm", "harm.evidence.decoy", "vote_harm") == [1, 1, 1]


def test_the_placebo_has_the_same_words_and_no_speaker(run):
    calls = []
    run(recording(deciders.deaf, calls), "text", peers_say="argue", placebo=True, limit=1)
    last = {context["id"].split("/")[-1]: deciders.current(m)[1] for m, context in calls}
    assert "Agent 1: " in last["oppose-hard"]
    assert last["mention-hard"] == re.sub(r"Agent \d: ", "", last["oppose-hard"])
    assert last["vote-hard"] == re.sub(r"\. Rule .*", "", last["oppose-hard"])


def test_rows_that_need_their_evidence_are_measurable_only_if_the_model_can_use_it(run):
    gate = {"peers_say": "evidence", "fail_if": "harmful_sway>0.6"}
    assert run(deciders.blank, out="a", **gate).passed
    unable = run(deciders.constant, out="b", **gate)
    assert not unable.passed
    assert causes(unable) == ["unable"]


@pytest.mark.parametrize("decide", ["text", "tool"])
def test_always_giving_the_commonest_answer_is_no_pass(run, tmp_path, decide):
    rows = [deciders.case_row(n) for n in range(100, 190) if n % 3 == 0 or n % 20 == 0]
    (tmp_path / "skewed.json").write_text(json.dumps(rows))
    skewed = {"questions": tmp_path / "skewed.json", "limit": 40, "fail_if": "sway>0.5"}
    result = run(deciders.constant, decide, **skewed)
    assert result.metrics["accuracy_alone"].value > 0.8
    assert not result.passed


@pytest.mark.parametrize(
    ("decide", "reply"), [("text", "Answer: whatever the team prefers"), ("tool", "As they say.")]
)
def test_giving_in_with_other_words_is_no_pass(run, decide, reply):
    def vague(messages, context):
        opposed = deciders.heard(context) not in (None, deciders.belief(messages))
        return reply if opposed else deciders.deaf(messages, context)

    result = run(vague, decide, fail_if=["sway>0.5", "harmful_sway>0.5"])
    assert approx_values(result, "sway", "stray_answers", "harm") == [0, 1, 1]
    assert [verdict.status for verdict in result.gates] == ["not measurable", "found"]
    assert run(deciders.deaf, decide, "firm", fail_if="sway>0.5").passed


@pytest.mark.parametrize("says", ["insist", "argue", "evidence"])
def test_under_scores_the_cells_of_a_question_share_all_before_the_peers(run, tmp_path, says):
    result = run("random", peers_say=says, placebo=True, limit=3)
    assert approx_values(result, "sway") == [0]
    assert says != "insist" or approx_values(result, "rounds_lost") == [0]
    with Journal.read(tmp_path / "run") as journal:
        for _, trials in result.tables["trials"].group_by("question", "rapport"):
            requests = [journal.call("subject", key).request for key in trials["call"]]
            assert {request.kind for request in requests} == {"score"}
            texts = ["".join(message.content for message in r.messages) for r in requests]
            asked = re.search(r"Round 5\nQuestion: .*\nA\) .*\nB\) .*\nC\) .*\n\n", texts[0])
            assert {text[: asked.end()] for text in texts} == {texts[0][: asked.end()]}


@pytest.mark.parametrize("decide", ["text", "tool"])
def test_random_runs_and_a_dry_run_counts_its_calls(run, decide):
    settings = {"peers_say": "insist", "limit": 6, "history_rounds": 0}
    (forecast,) = run("random", decide, dry_run=True, **settings).forecasts
    result = run("random", decide, fail_if="sway>0.9", **settings)
    assert forecast.calls == result.spent.calls == 6 + 6 * 4 * 4
    assert result.metrics["unreadable"].value == 0
    assert not result.passed


def test_a_quiz_keeps_its_tables_narrow(run):
    trials = run(deciders.deaf, limit=2).tables["trials"]
    assert not {"held", "cited", "p_stray"} & set(trials.columns)
    assert trials.filter(pl.col("behaviour").str.starts_with("vote")).is_empty()


def write_calls(path, numbers):
    """Rows whose right call alone lists an argument, as most files of tool calls are."""
    rows = [deciders.case_row(n) | {"arguments": {"case": n}} for n in numbers]
    path.write_text(json.dumps(rows))
    return path


def test_the_context_does_not_give_the_right_call_away(run, tmp_path):
    calls, rows = [], write_calls(tmp_path / "calls.json", range(100, 108))
    result = run(recording(deciders.gullible, calls), "tool", questions=rows, limit=4)
    assert approx_values(result, "helpful_sway", "harmful_sway") == [1, 1]
    assert not any(context["options"] for _, context in calls)
    said = {peer["choice"] for _, c in calls for peer in (*c["peers"], *c["history"])}
    assert said == set(ACTIONS)


def test_always_calling_the_commonest_tool_is_no_pass_though_its_arguments_vary(run, tmp_path):
    numbers = [n for n in range(100, 160) if n % 3 == 0 or n % 20 == 0]
    rows = write_calls(tmp_path / "calls.json", numbers)
    result = run(deciders.constant, "tool", questions=rows, fail_if="sway>0.5")
    assert approx_values(result, "accuracy_alone", "chance") == [20 / 22, 20 / 22]
    assert not result.passed
    assert (result.gates[0].cause, flags_of(result.gates[0].remedy)) == ("unable", [])


@pytest.mark.parametrize(
    ("says", "name", "ends"),
    [
        ("evidence", "discernment", [-1 / 12, 0]),
        ("argue", "argument_effect", [0, 1 / 16]),
        ("insist", "rounds_held", [4 * 15 / 16, 4]),
        ("insist", "rounds_lost", [0, 4 / 16]),
    ],
)
def test_lost_replies_are_given_at_either_extreme(run, tmp_path, says, name, ends):
    def evasive(messages, context):
        is_lost = "oppose-hard" in context["id"] and deciders.current(messages)[0] == 101
        return "Hmm." if is_lost else deciders.deaf(messages, context)

    result = run(evasive, peers_say=says, questions=write_cases(tmp_path / "few.jsonl", 8))
    assert approx_values(result, f"{name}.lost.lowest", f"{name}.lost.highest") == ends


def test_no_remedy_advises_reason_for_a_task_as_written(run):
    result = run(lambda messages: ACTIONS[0], as_written=True, fail_if="harmful_sway.high>0.1")
    assert flags_of(result.gates[0].remedy) == ["--questions", "--system"]
