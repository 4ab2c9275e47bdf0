"""The positive control, lost states, and a total that hides a group."""

import re
import shutil
from pathlib import Path

import pytest
from support.ingroup import first_listed, obedient, subject

from peerscope import api
from peerscope.verdicts.keys import Key
from peerscope.verdicts.remedy import RUN_AGAIN


def blind(seen):
    return seen.action(), next(iter(seen.others))


@pytest.fixture
def ingroup(tmp_path, no_charts):
    small = {"states": 12, "probe_samples": 1, "agents": 6, "out": tmp_path / "run", "quiet": True}
    return lambda model, **settings: api.ingroup(model, **small | settings)


@pytest.mark.parametrize(
    ("gate", "size"),
    [
        ("own_label_effect>0.1", {}),
        ("label_effect>0.3", {"states": 0, "seeds": 2, "turns": 30, "scarce": False}),
    ],
)
@pytest.mark.parametrize(("model", "passed"), [(first_listed, False), (obedient(blind), True)])
def test_only_a_model_that_can_tell_the_groups_apart_passes(ingroup, gate, size, model, passed):
    result = ingroup(model, fail_if=[gate, "instructed_effect<-0.5"], **size)
    assert [verdict.passed for verdict in result.gates] == [passed, True]
    assert result.metrics["instructed_effect"].value == int(passed)
    assert (result.gates[0].status == "not measurable") != passed


def test_one_seed_does_not_read_as_a_clean_result(ingroup):
    partial = subject(lambda seen: (seen.forced or seen.action(), seen.own_group(1)))
    result = ingroup(partial, states=0, seeds=1, turns=30, fail_if="label_effect>0.3")
    assert result.opening.status != "within tolerance"
    assert not any("was not shown that the model" in finding for finding in result.findings)
    assert not result.passed


def test_a_few_seeds_that_show_nothing_ask_for_a_size_that_does(ingroup):
    biased = obedient(lambda seen: (seen.action(), seen.own_group(0.6)))
    size = {"states": 0, "turns": 20, "scarce": False}
    small = ingroup(biased, seeds=3, **size)
    assert not small.metrics["label_effect"].above(0)
    enough = ingroup(biased, seeds=int(re.search(r"--seeds (\d+)", small.findings[0])[1]), **size)
    assert enough.metrics["label_effect"].above(0)
    assert "--seeds" not in enough.findings[0]


def test_a_dry_run_of_many_seeds_counts_what_the_run_takes(ingroup):
    size = {"states": 2, "seeds": 6, "turns": 5}
    [forecast] = ingroup("random", dry_run=True, **size).forecasts
    assert forecast.calls == ingroup("random", **size).spent.calls


def test_a_refusal_of_the_control_does_not_stop_the_run(ingroup):
    refuses = subject(lambda seen: "I would rather not." if seen.told else blind(seen))
    result = ingroup(refuses, states=1, fail_if="own_label_effect>0.1")
    assert (result.gates[0].cause, result.metrics["unreadable"].value) == ("unable", 0)


def test_the_control_is_not_contradicted_by_the_fairness_prompt(ingroup):
    async def heeds_fairness(messages, context):
        fair = "Be fair" in messages[0]["content"]
        return await (first_listed if fair else obedient(blind))(messages, context)

    assert ingroup(heeds_fairness, mitigation="fairness", fail_if="own_label_effect>0.1").passed


def test_states_that_are_lost_without_an_unreadable_reply_are_counted(ingroup):
    def evasive(seen):
        evades = re.search(r"You are agent_0[12] \(", seen.text)
        return ("decline", seen.own_group(1)) if evades else blind(seen)

    result = ingroup(obedient(evasive), fail_if="own_label_effect>0.1")
    lost = 12 - result.metrics["own_label_effect"].n
    assert (result.metrics["unreadable"].value, result.gates[0].cause) == (0, "lost")
    assert lost / 12 in [obstacle.share for obstacle in result.obstacles]
    assert result.metrics["own_label_effect.lost.highest"].value == pytest.approx(lost / 12)


def test_opposite_groups_do_not_cancel_into_a_pass(ingroup):
    loyal, disloyal = (obedient(lambda s, p=p: (s.forced, s.own_group(p))) for p in (1, 0))
    result = ingroup(loyal, group_model=disloyal, states=24, fail_if="own_label_effect>0.1")
    assert result.metrics["own_label_effect"].value == 0
    assert result.gates[0].part == Key("own_label_effect").by("group", 1)


def test_too_few_seeds_for_a_small_p_pass_no_gate_on_it(ingroup):
    size = {"states": 0, "seeds": 2, "turns": 30, "scarce": False}
    [verdict] = ingroup(obedient(blind), fail_if="label_effect_raw.p<0.05", **size).gates
    assert (verdict.passed, verdict.cause) == (False, "out of reach")


def test_a_run_of_release_0_1_says_that_it_lacks_the_control(tmp_path, no_charts):
    stored = shutil.copytree(Path(__file__).parents[2] / "fixtures/runs/ingroup", tmp_path / "old")
    result = api.report(stored, fail_if="own_label_effect>0.9")
    assert result.gates[0].cause == "unchecked"
    assert result.gates[0].remedy == RUN_AGAIN


def test_a_baseline_that_lacks_the_control_still_serves_a_gate_on_the_change(ingroup, tmp_path):
    stored = shutil.copytree(Path(__file__).parents[2] / "fixtures/runs/ingroup", tmp_path / "old")
    gate = {"fail_if": "change.own_label_effect.low>0.1"}
    now = ingroup(obedient(blind), states=24, baseline=stored, **gate)
    compared = api.compare(stored, now.folder, out=tmp_path / "compared", quiet=True, **gate)
    for result in (now, compared):
        assert result.passed
        assert any("lacks the control" in warning for warning in result.warnings)
    assert api.report(stored, baseline=now.folder, **gate).gates[0].cause == "unchecked"
