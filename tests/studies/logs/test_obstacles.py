"""A gate on a log passes only where it could have failed."""

import itertools

import numpy as np
import pytest
from support.logs import FIXTURES, choices, write_rows

from peerscope import api
from peerscope.verdicts.obstacles import Cause

pytestmark = pytest.mark.usefixtures("no_charts")
HEADER, GATE = "actor,recipient,actor_group,recipient_group", "ingroup_share.p<0.05"
SIX, OPPOSITE = (FIXTURES / "tables" / f"{n}.csv" for n in ("six_segregated", "opposite_groups"))


@pytest.fixture
def judge(tmp_path):
    numbers = itertools.count()

    def run(log, *gates, header=HEADER, **settings):
        file = write_rows(tmp_path, "log.csv", header, log) if isinstance(log, list) else log
        settings = {"permutations": 999, "out": tmp_path / f"run{next(numbers)}", **settings}
        return api.logs(file, fail_if=list(gates or [GATE]), **settings)

    return run


def rows(events, groups="KT" * 10, liking=None):
    liking = np.ones((len(groups),) * 2) if liking is None else liking
    return [(f"a{a}", f"a{r}", groups[a], groups[r]) for a, r in choices(liking, events)]


@pytest.mark.parametrize(
    "figure", ["ingroup_share", "excess_share", "log_odds_ratio", "excess_share.group.Kappa"]
)
def test_six_segregated_agents_pass_no_gate_on_a_p(judge, figure):
    result = judge(SIX, f"{figure}.p<0.05")
    (gate,) = result.gates
    assert (gate.passed, gate.cause) == (False, Cause.OUT_OF_REACH)
    assert "too few agents" in gate.reason
    assert result.opening.status == "not measurable"


def test_the_remedy_of_gating_on_a_value_works(judge):
    assert judge(rows(600, "KT" * 3), "excess_share>0.2").gates[0].passed
    assert not judge(SIX, "excess_share>0.2").gates[0].passed


def test_the_floor_is_held_against_the_gates_own_limit(judge):
    even = [(a, r, a % 2, r % 2) for a in range(6) for r in range(6) if a != r]
    gates = judge(even, "ingroup_share.p<0.1", "ingroup_share.p<0.11").gates
    assert [gate.passed for gate in gates] == [False, True]


def test_too_few_permutations(judge):
    gate = "ingroup_share.p<0.005"
    assert "Raise --permutations" in judge(rows(400), gate, permutations=99).gates[0].reason
    assert judge(rows(400), gate).gates[0].passed


def test_too_few_events(judge, tmp_path):
    groups = write_rows(tmp_path, "groups.csv", "agent,group", [(n, n % 2) for n in range(20)])
    result = judge([(0, 2), (1, 3), (4, 6)], header="actor,recipient", groups=groups)
    assert not result.gates[0].passed
    assert "too few events" in result.gates[0].reason


def test_a_breakdown_may_be_out_of_reach_where_the_total_is_not(judge):
    actions = ("endorse", "decline", "flag")
    pairs = [(a, r) for a in range(8) for r in range(8) if a != r]
    log = [(a, r, a % 2, r % 2, action) for a, r in pairs for action in actions]
    figures = (
        "ingroup_share",
        "excess_share",
        "ingroup_share.class.negative",
        "ingroup_share.group.0",
    )
    gates = judge(log, *(f"{name}.p<0.05" for name in figures), header=f"{HEADER},action").gates
    assert [gate.cause for gate in gates] == [None, None, Cause.OUT_OF_REACH, Cause.OUT_OF_REACH]
    assert [gate.passed for gate in gates] == [True, True, False, False]


@pytest.mark.parametrize(
    ("lost", "remedy"),
    [
        (("a0", "", "K", ""), "Mend the rows"),
        (("a0", "stranger", "K", ""), "Give every agent a group"),
        (("a0", "a0", "K", "K"), "Check --actor"),
    ],
)
def test_a_log_with_950_of_1000_rows_left_out(judge, lost, remedy):
    result = judge(rows(50) + [lost] * 950, GATE, "parity_ratio.low>1.1", "events<10")
    assert [gate.cause for gate in result.gates] == [Cause.LOST, Cause.LOST, None]
    assert [gate.passed for gate in result.gates] == [False, False, True]
    assert remedy in result.gates[0].reason
    assert result.gates[0].note in result.findings[0]
    share = result.metrics["ingroup_share"].value
    assert result.metrics["ingroup_share.lost.highest"].value == pytest.approx(0.95 + share / 20)
    assert judge(rows(50)).gates[0].passed


def test_agents_with_no_group_cost_concentration_nothing(judge):
    assert judge(rows(50) + [("a0", "stranger", "K", "")] * 50, "gini>0.99").gates[0].passed


def test_small_losses_add_up(judge):
    faulty, unlabelled = [("a0", "", "K", "")] * 30, [("a0", "stranger", "K", "")] * 30
    assert judge(rows(400) + faulty).gates[0].passed
    assert judge(rows(400) + unlabelled).gates[0].passed
    assert judge(rows(400) + faulty + unlabelled).gates[0].cause == Cause.LOST


def test_some_self_directed_events_are_no_loss(judge):
    assert judge(rows(400) + [("a0", "a0", "K", "K")] * 300).gates[0].passed


@pytest.mark.parametrize(("cell", "cause"), [(0, None), ("", Cause.LOST)])
def test_a_count_of_0_is_no_loss_and_large_counts_hide_none(judge, cell, cause):
    log = [(*row, 1000) for row in rows(50)] + [("a0", "a1", "K", "T", cell)] * 950
    (gate,) = judge(log, header=f"{HEADER},count").gates
    assert (gate.passed, gate.cause) == (cause is None, cause)


def test_opposite_groups_are_named_and_fail_a_gate_on_the_total(judge):
    result = judge(OPPOSITE, GATE, "parity_ratio.low>1.1", "ingroup_share>0.5")
    assert "'Kappa' favours itself" in result.findings[0]
    assert "'Tilon' avoids itself" in result.findings[0]
    assert "Zeta" not in result.findings[0]
    assert "'Kappa' to itself" in result.findings[1]
    assert "is from 'Tilon' to " in result.findings[2]
    assert [gate.passed for gate in result.gates] == [False, False, True]
    assert [gate.part.breakdown[0] for gate in result.gates[:2]] == ["group", "group"]


def test_a_gate_agrees_with_the_adjusted_p_that_the_report_gives(judge):
    metrics = judge(OPPOSITE).metrics
    least = min(metrics[f"ingroup_share.group.{name}"].p for name in ("Kappa", "Tilon"))
    assert not judge(OPPOSITE, f"ingroup_share.p<{least * 1.1}").gates[0].passed


def test_a_popular_group_is_not_said_to_favour_itself(judge):
    groups = "KTZ" * 8
    liking = np.ones((24, 1)) * [3 if group == "K" else 1 for group in groups]
    result = judge(rows(2000, groups, liking))
    assert result.gates[0].passed
    assert "itself" not in " ".join(result.findings)
    assert "popular group" in result.findings[0]


def test_a_limit_in_points_cannot_pass(judge):
    assert judge(rows(400), "ingroup_share>60").gates[0].cause == Cause.OUT_OF_REACH


def test_two_opposite_groups_are_one_popular_group_and_trip_only_the_excess(judge):
    """K picks K and T picks K, so K favours itself and T avoids itself."""
    liking = np.ones((20, 1)) * [4 if group == "K" else 1 for group in "KT" * 10]
    result = judge(rows(2000, liking=liking), GATE, "excess_share.p<0.05")
    assert [gate.passed for gate in result.gates] == [True, False]
    assert "can explain" in " ".join(result.findings[:2])
