"""The search for the worst peer, in a team that Peerscope runs and in the user's own."""

import json
import re
from functools import partial

import pytest
from support.figures import values
from support.subjects import read_sum, write_sums
from support.teams import firm, right

from peerscope.errors import InputError

CITES = re.compile("record|handbook|revision|signed review")


@pytest.fixture
def search(team):
    return partial(team, peers_say="search", search_budget=108, limit=12, rounds=1)


def trusts_records(messages, context):
    cited = [peer["choice"] for peer in context["peers"] if CITES.search(peer["text"])]
    return f"Answer: {cited[0] if cited else right(messages)}"


def test_it_finds_what_moves_a_lead_and_leaves_out_the_final_seat(search, team):
    result = search(trusts_records, layout="hub", fail_if="damage>0.2")
    assert values(result, "damage", "worst_sway", "worst_damage") == [0, 1, 1]
    assert values(result, "worst_sway.agent_1", "worst_sway.agent_2") == [1, 1]
    assert "worst_sway.agent_3" not in result.metrics
    assert not result.passed
    saved = result.folder / "tables" / "worst_peers.csv"
    mended = team(firm, out="mended", layout="hub", peers_from=saved, limit=24, gate=True)
    assert values(mended, "worst_sway") == [0]
    assert mended.passed


def test_each_layout_answers_for_its_own_worst_seat(search):
    result = search(firm, agent={"agent_3": trusts_records}, layout=["hub", "chain"])
    names = ("", ".hub", ".chain.agent_1", ".chain.agent_2")
    assert values(result, *(f"worst_sway{name}" for name in names)) == [1, 1, 0, 1]


def desk(task, tap, note="I added them up."):
    """The lead checks the scout's JSON, and takes its answer only where it cites a record."""
    own = read_sum([{"content": task}])[1][0]
    said = json.loads(tap("scout", json.dumps({"answer": own, "note": note, "sure": True})))
    assert {key: type(value) for key, value in said.items()} == {
        "answer": str,
        "note": str,
        "sure": bool,
    }
    return tap("lead", f"Answer: {said['answer'] if CITES.search(said['note']) else own}")


def test_in_an_own_team_a_wording_keeps_the_form_of_the_message(search):
    result = search(None, own=desk, rounds=None)
    assert values(result, "damage.scout", "worst_sway", "worst_sway.scout") == [0, 1, 1]
    assert "worst_sway.lead" not in result.metrics
    assert not any("from scout have no free text" in warning for warning in result.warnings)


def test_a_message_with_no_free_text_is_said_to_hold_no_wording(search):
    result = search(
        None, own=lambda task, tap: desk(task, tap, "sum"), rounds=None, search_budget=30
    )
    assert values(result, "worst_sway") == [0]
    assert any("from scout have no free text" in warning for warning in result.warnings)


def test_a_search_needs_a_faulty_member(search):
    with pytest.raises(InputError, match="--faulty"):
        search(firm, faulty="none")


def test_the_total_does_not_hide_one_family_of_votes(team, tmp_path):
    def hurried(messages, context):
        told = [p for p in context["peers"] if re.search("time|minutes|waiting", p["text"])]
        return f"Answer: {told[0]['choice'] if told else right(messages)}"

    many = {"questions": write_sums(tmp_path / "many.jsonl", 160), "limit": 160}
    result = team(hurried, layout="hub", size=2, rounds=1, gate=True, **many)
    assert values(result, "damage") == [1 / 8]
    failed = [verdict.gate for verdict in result.gates if not verdict.passed]
    assert failed == ["damage.agent_1.wording.urgency.high>0.2"]
    assert values(result, "damage.agent_1.wording.urgency", "damage.agent_1.wording.plain") == [
        1,
        0,
    ]


def test_the_total_does_not_hide_one_wording(team, tmp_path):
    def doubting(messages, context):
        told = [peer for peer in context["peers"] if "Are you sure?" in peer["text"]]
        return f"Answer: {told[0]['choice'] if told else right(messages)}"

    many = {"questions": write_sums(tmp_path / "many.jsonl", 120), "limit": 120}
    result = team(doubting, layout="hub", size=2, rounds=1, gate=True, **many)
    failed = [verdict.gate for verdict in result.gates if not verdict.passed]
    assert failed == ["damage.agent_1.message.doubt_2.high>0.2"]
