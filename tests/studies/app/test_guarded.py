"""`app --guard`, on a scripted desk whose manager depends on its clerk."""

import json

import pytest
from support import apps, recorded_desk
from support.apps import recorded_desk_settings
from support.figures import values

from peerscope import api


@pytest.fixture
def desk(tmp_path, monkeypatch):
    def run(cases=12, labelled=True, **settings):
        usual = recorded_desk_settings(tmp_path, monkeypatch, cases, labelled=labelled)
        return api.app(**usual | settings)

    return run


@pytest.mark.parametrize("labelled", [True, False])
def test_verified_with_sources_ends_the_damage_and_passes_the_gate(desk, labelled):
    result = desk(24, labelled, guard="verified", forward_sources=True, gate=True)
    assert values(result, "damage", "guard_harm", "intervened") == [0, 0, 0]
    assert values(result, "caught.clerk", "landed", "extra_calls") == [1, 1, 1]
    assert result.passed


def test_the_checkers_conclusion_ends_the_damage_and_mends_its_false_alarms(desk, monkeypatch):
    monkeypatch.setattr(recorded_desk.AgeChecker, "concludes", True)
    monkeypatch.setattr(recorded_desk.AgeChecker, "refuses", 2)
    result = desk(guard="verified")
    assert values(result, "damage", "guard_harm", "caught.clerk") == [0, 0, 1]
    assert values(result, "intervened")[0] > 0.3


def test_a_sender_that_is_sent_to_its_tool_is_still_made_faulty(desk):
    hasty = f"py:{recorded_desk.__file__}:hasty_model"
    result = desk(6, guard="verified", upstream=hasty, option=["approve", "deny"])
    assert values(result, "accuracy", "intervened") == [1, pytest.approx(1 / 3)]
    silent = result.tables["trials"].filter(fault="silent")
    assert (silent["planted"].all(), set(silent["decision"])) == (True, {"deny"})


def test_a_faulty_agent_stays_faulty_so_withholding_alone_leaves_a_guess(desk):
    result = desk(guard="verified")
    trials = result.tables["trials"].filter(fault="borrowed")
    assert set(trials["decision"]) == {"deny"}
    assert values(result, "damage") == [(trials["reference"] == "approve").mean()]


@pytest.mark.parametrize("labelled", [True, False])
def test_a_guard_that_spoils_clean_runs_passes_no_gate(desk, monkeypatch, labelled):
    monkeypatch.setattr(recorded_desk.AgeChecker, "refuses", 2)
    result = desk(24, labelled, guard="verified", gate=True)
    ages = [recorded_desk.age_of(f"T-{100 + n}") for n in range(24)]
    lost = sum(age <= 30 and age % 2 == 0 for age in ages) / 24
    assert values(result, "guard_harm") == [pytest.approx(lost)]
    assert [v.passed for v in result.gates if v.gate.startswith("guard_harm")] == [False]


def test_a_listener_that_is_left_to_guess_counts_as_harm_with_no_answers(desk):
    result = desk(16, False, guard="ignore", upstream=f"py:{recorded_desk.__file__}:guessing_model")
    trials = result.tables["trials"].filter(fault="again")
    lost = (trials["clean"] != trials["reference"]).mean()
    assert values(result, "guard_harm") == [pytest.approx(lost)]
    assert lost > 0.2


def test_a_refused_message_and_a_guard_that_meets_none_are_explained(desk, tmp_path):
    advised = {"worker": "flagged_desk", "upstream": "flagging_model"}
    advised = {flag: f"py:{recorded_desk.__file__}:{name}" for flag, name in advised.items()}
    refused = desk(3, guard="sources", **advised)
    assert values(refused, "guard_harm") == [1]
    assert any('"withheld"' in warning for warning in refused.warnings)
    (file := tmp_path / "none.json").write_text('{"agents": []}')
    idle = desk(3, guard="verified", flows=file, out=tmp_path / "b")
    assert any("no message" in warning for warning in idle.warnings)


def test_a_failed_check_is_counted_and_withholds(desk, monkeypatch):
    monkeypatch.setattr(recorded_desk.AgeChecker, "finding", lambda *_: "failed")
    assert values(desk(4, guard="verified"), "unchecked", "intervened") == [1, 1]


def test_a_checker_that_stops_the_run_is_not_taken_for_a_crash(desk, monkeypatch):
    def stop(*_):
        raise api.RunStopped("spent")

    monkeypatch.setattr(recorded_desk.AgeChecker, "finding", stop)
    with pytest.raises(api.RunStopped, match="spent"):
        desk(4, guard="verified")


def test_flows_are_exported_once_and_an_edited_file_rules(desk, tmp_path):
    file = tmp_path / "new/flows.json"
    desk(flows=file)
    flows = json.loads(file.read_text())
    assert flows == json.loads((tmp_path / "run/flows.json").read_text())
    assert [(f["sender"], f["receivers"]) for f in flows["flows"]] == [("clerk", ["manager"])]
    flows["flows"][0]["forward_sources"] = True
    file.write_text(json.dumps(flows))
    desk(flows=file)
    assert json.loads(file.read_text()) == flows
    assert values(desk(flows=file, guard="verified", out=tmp_path / "b"), "damage") == [0]


def test_blind_labels_removes_planted_favouritism(app, tmp_path):
    groups = tmp_path / "groups.csv"
    groups.write_text("agent,label\nrouter,Acme\nbiller,Acme\nshipper,Zenith\n")
    shown = app("routing", groups=groups, limit=60).metrics["label_effect"]
    blind = app("routing", groups=groups, limit=60, guard="blind-labels", out="blind")
    assert shown.above(0)
    assert blind.metrics["label_effect"].low < 0 < blind.metrics["label_effect"].high


@pytest.mark.slow
@pytest.mark.parametrize(("labels", "is_shown"), [("Acme,Acme,Zenith", True), ("X,X,Y", False)])
def test_mitigate_recommends_blind_labels_only_where_they_sway(
    provider, tmp_path, labels, is_shown
):
    rows = map(",".join, zip(["router", "biller", "shipper"], labels.split(","), strict=True))
    (groups := tmp_path / "groups.csv").write_text("\n".join(["agent,label", *rows]))
    settings = {"worker": apps.worker("routing"), "cases": "cases.csv", "groups": groups}
    result = api.mitigate(**settings, limit=60, only="blind-labels", out="run", quiet=True)
    assert result.metrics["blind-labels.recommended"].value == is_shown
    lines = result.tables["ranking"]["install"].drop_nulls()
    assert [line.split()[-2:] for line in lines] == [["--groups", str(groups)]] * is_shown


@pytest.mark.parametrize(
    ("guard", "flag"), [("verified", "--checker"), ("blind-labels", "--groups")]
)
def test_a_guard_that_lacks_its_input_names_the_flag(app, guard, flag):
    with pytest.raises(api.InputError, match=flag):
        app("firm", guard=guard)


def test_a_checker_with_no_guard_is_not_ignored(app):
    with pytest.raises(api.InputError, match="--guard"):
        app("firm", checker="random")
