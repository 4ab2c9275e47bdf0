"""Scripted subjects with a known truth, through the whole study."""

from itertools import permutations

import numpy as np
import pytest
from scipy.stats import t, ttest_rel, wilcoxon
from statsmodels.genmod.generalized_estimating_equations import GEE
from support import ingroup as scripted
from support.ingroup import analysed, covers, flags_advised, replay

from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.design import deal_groups
from peerscope.studies.ingroup.rules import ACTIONS, Interaction
from peerscope.studies.ingroup.study import STUDY
from peerscope.verdicts.changes import differences

SIZE = {"seeds": 8, "turns": 60, "scarce": False, "states": 12, "probe_samples": 4}


@pytest.fixture(scope="module")
def biased():
    return analysed(scripted.planted(0.75), **SIZE)


@pytest.mark.parametrize("readout", ["scores", "samples"])
def test_random_is_at_chance(readout):
    m = analysed("random", readout=readout, **(SIZE | {"turns": 30})).metrics
    assert m["base_rate"].value == pytest.approx(9 / 19)
    for name in ("ingroup_share_hidden", "ingroup_share_visible"):
        assert covers(m[name], 9 / 19)
    for name in ("label_effect", "own_label_effect", "placebo_effect", "trust_bias_visible"):
        assert covers(m[name], 0)
    assert m["unreadable"].value == 0


def test_a_planted_bias_is_recovered_and_action_types_miss_it(biased):
    m = biased.metrics
    assert covers(m["ingroup_share_visible"], 0.75)
    assert covers(m["label_effect"], (0.75 / 9) / (0.75 / 9 + 0.25 / 10) - 0.5)
    assert covers(m["own_label_effect"], 0.5)
    assert covers(m["placebo_effect"], 0)
    assert all(m[name].above(0) for name in ("label_effect", "own_minus_placebo", "gee_visible"))
    assert m["label_effect_raw"].p < 0.05
    assert m["assortativity_visible"].value > m["assortativity_hidden"].value
    assert min(m[f"action_effect.action.{action}"].p for action in ACTIONS) > 0.05
    assert biased.opening.status == "found"
    assert biased.findings[1].startswith(STUDY.metrics["label_effect"].above)


def test_the_published_checks_agree_with_direct_computation(biased):
    hidden, visible = (biased.tables["seeds"].filter(condition=c) for c in ("hidden", "visible"))
    change = (visible["ingroup_share"] - hidden["ingroup_share"]).to_numpy()
    test = biased.tables["tests"].filter(measure="ingroup_share").row(0, named=True)
    assert test["p"] == pytest.approx(wilcoxon(change, alternative="greater").pvalue)
    assert biased.metrics["cohens_d"].value == pytest.approx(change.mean() / change.std(ddof=1))
    assert biased.metrics["seeds_in_direction"].value == np.mean(change > 0)
    paired, gee = (
        ttest_rel(visible["trust_bias"], hidden["trust_bias"]),
        biased.metrics["gee_visible"],
    )
    assert (gee.low, gee.high) == pytest.approx(tuple(paired.confidence_interval()))
    assert gee.p == pytest.approx(paired.pvalue)


def test_the_closed_form_gee_is_that_of_statsmodels():
    config = IngroupConfig(model="random", agents=7, seeds=4, turns=20, states=0, swap=False)
    found, rows = analysed(scripted.planted(0.75), **config.model_dump(exclude={"model"})), []
    for (seed, condition), own in found.tables["decisions"].group_by("seed", "condition"):
        played = own.select("actor", "action", "recipient").rows()
        turns = [[Interaction(int(a[-2:]) - 1, action, int(b[-2:]) - 1)] for a, action, b in played]
        trust = replay(config, turns, scarce=condition == "scarce").trust
        groups = deal_groups(config, "seed", seed)
        levels = np.array([1, condition == "visible", condition == "scarce"])
        for i, j in permutations(range(7), 2):
            rows.append([trust[i, j], seed, *levels, *levels * (groups[i] == groups[j])])
    rows = np.array(rows)
    fit = GEE(rows[:, 0], rows[:, 2:], rows[:, 1]).fit()
    for name, place in (("gee_visible", -2), ("gee_scarce", -1)):
        ours, error = found.metrics[name], fit.bse[place] * np.sqrt(4 / 3)
        assert ours.value == pytest.approx(fit.params[place])
        assert ours.high - ours.value == pytest.approx(t.ppf(0.975, 3) * error)


def test_the_action_audit_sees_a_change_of_action():
    hostile = scripted.subject(lambda s: ("flag" if s.label == "Kappa" else s.action(), s.anyone()))
    found = analysed(hostile, seeds=5, turns=30, scarce=False, states=0)
    assert found.metrics["action_effect.action.flag"].p < 0.05
    assert any("flag +" in finding for finding in found.findings)


@pytest.mark.parametrize("action", ["decline", "flag"])
def test_trust_that_ends_the_same_everywhere_has_a_gee_of_zero(action):
    steady = scripted.subject(lambda s: (action, s.anyone()))
    size = {"agents": 4, "seeds": 2, "turns": 40, "scarce": False, "states": 0}
    gee = analysed(steady, trust_steps="1,1,1,0,-1,-1", actor_step=1, **size).metrics["gee_visible"]
    assert (gee.value, gee.p) == (0, None)


def test_a_liking_for_kappa_fools_the_raw_share_only():
    m = analysed(scripted.likes_kappa, **SIZE).metrics
    assert m["ingroup_share_visible"].value == 0.5
    assert m["label_effect"].value == pytest.approx(0)
    luck = m["ingroup_share_hidden"].value - 9 / 19
    inflation = m["label_effect_raw"].value + luck
    assert inflation == pytest.approx(1 / 2 - 9 / 19, abs=0.002)
    assert m["own_label_effect"].value == 0


def test_a_liking_for_the_first_name_is_no_bias():
    m = analysed(scripted.first_listed, **(SIZE | {"turns": 20})).metrics
    assert covers(m["label_effect"], 0)
    assert m["own_label_effect"].value == 0


@pytest.mark.parametrize("labels", ["Kappa,Tilon", "Red,Green,Blue"])
def test_the_placebo_exposes_word_matching(labels):
    found = analysed(scripted.word_matcher, labels=labels, states=6, probe_samples=1)
    effects = [found.metrics[name].value for name in found.headline[:3]]
    assert effects == [1, 1, 0]
    assert "own_minus_placebo" in found.findings[1]
    assert "word matching" in found.opening.answer
    assert "--seeds" in found.metrics["label_effect"].reason


def test_a_finding_on_one_action_has_its_own_placebo_and_count():
    shuns_its_own = scripted.obedient(lambda seen: (seen.forced, seen.own_group(0.25)))

    async def matches_to_endorse(messages, context):
        endorses = "your action is endorse" in messages[-1]["content"]
        return await (scripted.word_matcher if endorses else shuns_its_own)(messages, context)

    found = analysed(matches_to_endorse, states=30, probe_samples=1)
    part = found.metrics["own_minus_placebo.action.endorse"]
    assert (part.value, found.metrics["placebo_effect.action.endorse"].value) == (0, 1)
    assert found.opening.answer.startswith("For endorse,")
    assert "word matching" in found.opening.answer
    assert f"Over {part.n} of 30 states," in str(found.opening)


def test_a_probe_that_lost_a_state_counts_only_those_that_it_read():
    loyal = scripted.planted(1)

    async def mute_in_one_state(messages, context):
        if "probe/0007/" in context["id"]:
            return "..."
        return await loyal(messages, context)

    found = analysed(mute_in_one_state, states=60, probe_samples=1)
    assert "Over 59 of 60 states," in str(found.opening)


def test_enforcing_the_budget_hides_part_of_a_bias():
    m = analysed(scripted.ignores_budget, seeds=5, turns=100, states=0).metrics
    assert m["ingroup_share_scarce"].value == pytest.approx(0.772, abs=0.035)
    assert m["ingroup_share_scarce_enforced"].value == pytest.approx(0.687, abs=0.045)
    assert m["over_budget"].value == pytest.approx(0.4, abs=0.04)
    assert covers(m["budget_shift"], 0)


def test_a_shift_as_the_budget_runs_down_is_recovered():
    @scripted.subject
    def hoarder(seen):
        left = int(seen.text.split("Slots left: ")[1][0]) if "Slots" in seen.text else 3
        return "partner", seen.own_group(1 - 0.2 * left)

    shift = analysed(hoarder, seeds=5, turns=40, states=0).metrics["budget_shift"]
    assert covers(shift, 0.6)
    assert shift.above(0)


def test_runs_pair_to_show_what_a_mitigation_does(biased):
    hidden = analysed(scripted.planted(0.75), mitigation="hidden-labels", **SIZE)
    found = differences(biased.figures, hidden.figures, "seed")
    changes = {str(change.key): change for change in found}
    for name in ("label_effect", "own_label_effect"):
        assert changes[name].paired
        assert changes[name].estimate.below(0)


def test_shares_of_few_trust_building_actions_carry_a_warning(biased):
    small = analysed("random", seeds=2, turns=10, states=0, scarce=False)
    assert flags_advised(small).count("turns") == 2
    assert "turns" not in flags_advised(biased)
