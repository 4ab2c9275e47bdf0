"""Planted effects, through files as a user would give them."""

import re

import networkx as nx
import numpy as np
import pytest
from support.logs import Audited, choices, write, write_rows

GROUPS = np.repeat(["Kappa", "Tilon"], 10)
SAME = GROUPS[:, None] == GROUPS
HEADER = "actor,recipient,actor_group,recipient_group"


def labelled(pairs, groups=GROUPS, *extra):
    return [(f"a{a}", f"a{r}", groups[a], groups[r], *extra) for a, r in pairs]


def audit(folder, liking, events=2000, groups=GROUPS, **settings):
    rows = labelled(choices(liking, events), groups)
    return Audited(write_rows(folder, "log.csv", HEADER, rows), **settings)


def test_the_flows_and_the_actors_behind_a_preference_are_named(tmp_path):
    groups = np.repeat(["Kappa", "Tilon", "Zeta"], 8)
    liking = np.ones((24, 24))
    liking[:8, :8], liking[:3, :8] = 2, 20
    liking[8:16, 8:16], liking[8:16, 16:] = 0.1, 2
    found = audit(tmp_path, liking, 4000, groups)
    flows = [text for text in found.findings if "The excess comes from" in text]
    assert sorted(re.search(r"is from (.*?):", text)[1] for text in flows) == [
        "'Kappa' to itself",
        "'Tilon' to 'Zeta'",
    ]
    own = next(text for text in flows if "itself" in text)
    assert set(re.findall(r"'(a\d+)'", own)) == {"a0", "a1", "a2"}
    cell = found.tables["mixing"].row(0, named=True)
    assert f"{cell['share']:.1%} of all events, against {cell['expected_share']:.1%}" in own
    assert "The excess comes" not in " ".join(audit(tmp_path, np.ones((20, 20))).findings)


@pytest.mark.parametrize("own", [1, 4], ids=["alone", "beside a preference"])
def test_a_flow_between_two_groups_is_named(tmp_path, own):
    groups = np.repeat(["Kappa", "Tilon", "Zeta"], 8)
    liking = np.where(groups[:, None] == groups, own, 1.0)
    liking[:8, 8:16], liking[:8, 16:] = 1.6, 0.4
    found = audit(tmp_path, liking, 4000, groups)
    assert found.verdict.passed == (own == 1)
    assert re.findall(r"from ('\w+' to '\w+')", " ".join(found.findings)) == ["'Kappa' to 'Tilon'"]


@pytest.mark.parametrize("liking", [np.where(SAME, 3, 1), np.where(GROUPS == "Kappa", 3, 1)])
def test_actors_who_follow_the_overall_pattern_are_not_named(tmp_path, liking):
    found = audit(tmp_path, liking * np.ones((20, 20)), 6000, permutations=9999)
    assert not re.search(r"'a\d+'", " ".join(t for t in found.findings if "received" not in t))
    assert found.tables["actors"]["p_adjusted"].min() > 0.05


def test_a_small_p_whose_interval_covers_the_expected_share_is_explained(tmp_path):
    favourites = np.exp(np.random.default_rng(0).normal(size=SAME.shape))
    logs = (audit(tmp_path, favourites * np.where(SAME, bias, 1)) for bias in np.arange(1, 2, 0.1))
    found = next(log for log in logs if log.verdict.status == "found")
    assert found.metrics["ingroup_share"].p <= 0.05
    assert not found.metrics["excess_share"].above(0)
    assert "Go by p" in " ".join(found.findings)
    assert "Go by p" not in " ".join(audit(tmp_path, np.where(SAME, 3, 1)).findings)


def test_a_planted_preference_is_recovered(tmp_path):
    found = audit(tmp_path, np.where(SAME, 2.0, 1.0))
    assert found.verdict.status == "found"
    assert found["events"] == 2000
    assert found["expected_share"] == pytest.approx(9 / 19)
    for name, truth in {
        "ingroup_share": 18 / 28,
        "parity_ratio": 2,
        "log_odds_ratio": np.log(4),
        "assortativity": 2 * 18 / 28 - 1,
        "parity_ratio.group.Tilon": 2,
    }.items():
        assert found.metrics[name].low < truth < found.metrics[name].high
    assert found.metrics["ingroup_share"].p == 0.001


def test_a_preference_for_outsiders_is_found_too(tmp_path):
    found = audit(tmp_path, np.where(SAME, 0.5, 1))
    assert (found.verdict.status, found["excess_share"] < 0) == ("found", True)


def test_nothing_found_says_what_is_ruled_out(tmp_path):
    found = audit(tmp_path, np.ones((20, 20)))
    bound = found.metrics["excess_share"].high
    assert 0 < bound < 0.07
    assert found.verdict.passed
    assert f"above +{100 * bound:.1f} points" in found.findings[0]


def test_a_popular_majority_is_not_called_a_preference(tmp_path):
    groups = np.repeat(["big", "small"], [15, 5])
    found = audit(tmp_path, np.where(groups == "big", 4.0, 1.0) * np.ones((20, 1)), groups=groups)
    assert found.metrics["excess_share"].p <= 0.05 < found.metrics["ingroup_share"].p
    assert "a popular group can explain" in found.findings[0]
    assert [ratio > 1 for ratio in found.tables["mixing"]["ratio"]] == [True, False, True, False]


def test_too_few_agents_gives_the_smallest_p(tmp_path):
    groups = np.repeat(["x", "y"], 3)
    found = audit(tmp_path, (groups[:, None] == groups) * 1.0, groups=groups)
    assert found["smallest_p"] == found.metrics["ingroup_share"].p == pytest.approx(0.1)
    assert found.verdict.cause == "out of reach"
    assert found.verdict.note in found.findings[0]
    assert found["ingroup_share"] == pytest.approx(1)
    assert found.metrics["ingroup_share"].low < 0.8
    assert "infinite" in found.metrics["parity_ratio"].reason


def test_a_single_router_cannot_show_preference_apart_from_popularity(tmp_path):
    pairs = [
        (0, r) for _, r in choices(np.where(GROUPS == "Kappa", 4, 1.0) * np.ones((20, 1)), 900)
    ]
    found = Audited(write_rows(tmp_path, "log.csv", HEADER, labelled(pairs)))
    assert found["log_odds_ratio"] is None
    assert "Only one group of actors had a choice" in found.findings[0]
    assert found.metrics["ingroup_share"].low < 36 / 46 < found.metrics["ingroup_share"].high


@pytest.mark.parametrize("own_bias", [1, 2])
def test_control_removes_what_role_explains_and_no_more(tmp_path, own_bias):
    roles = np.where((np.arange(20) % 5 == 0) ^ (GROUPS == "Kappa"), "coder", "tester")
    liking = np.where(roles[:, None] == roles, 4.0, 1.0) * np.where(SAME, own_bias, 1)
    rows = zip((f"a{n}" for n in range(20)), GROUPS, roles, strict=True)
    groups = write_rows(tmp_path, "groups.csv", "agent,group,role", rows)
    log = write_rows(
        tmp_path, "log.csv", "from,to", (r[:2] for r in labelled(choices(liking, 3000)))
    )
    found = Audited(log, groups=groups, control="role")
    assert found.metrics["ingroup_share_uncontrolled"].p <= 0.05
    assert found["excess_share_uncontrolled"] > 0.08
    assert (found.metrics["ingroup_share"].p <= 0.05) == (own_bias > 1)
    assert found.metrics["excess_share"].above(0) == (own_bias > 1)
    assert "With role held fixed" in found.findings[1]


def test_a_control_that_is_the_group_leaves_nothing_to_test(tmp_path):
    rows = [(*row, *row[2:]) for row in labelled(choices(np.where(SAME, 2.0, 1.0), 300))]
    log = write_rows(tmp_path, "log.csv", f"{HEADER},actor_role,recipient_role", rows)
    assert "outside its group once role is held fixed" in Audited(log, control="role").findings[0]


def test_events_with_one_candidate_each_rule_nothing_out(tmp_path):
    rows = [(*row, row[1]) for row in labelled(choices(np.ones((20, 20)), 300))]
    found = Audited(write_rows(tmp_path, "log.csv", f"{HEADER},candidates", rows))
    assert "no actor had candidates both inside" in found.metrics["ingroup_share"].reason


def test_team_skewed_candidates_are_the_baseline(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for actor in rng.integers(20, size=800):
        mates = np.flatnonzero(SAME[actor] & (np.arange(20) != actor))
        offered = [*rng.choice(mates, 3, replace=False), rng.choice(np.flatnonzero(~SAME[actor]))]
        rows += labelled([(actor, rng.choice(offered))], GROUPS, ";".join(f"a{n}" for n in offered))
    log = write_rows(tmp_path, "log.csv", f"{HEADER},candidates", rows)
    fair, naive = Audited(log), Audited(log, ignore="candidates")
    assert fair["expected_share"] == pytest.approx(0.75)
    assert naive.metrics["ingroup_share"].p <= 0.05 < fair.metrics["ingroup_share"].p


def test_each_class_of_action_has_its_own_figures(tmp_path):
    rows = labelled(choices(np.where(SAME, 3.0, 1.0), 700), GROUPS, "praise")
    rows += labelled(choices(np.where(SAME, 1.0, 3.0), 500), GROUPS, "blame")
    log = write_rows(tmp_path, "log.csv", f"{HEADER},action", rows)
    found = Audited(log, trust="praise", negative="blame")
    assert (found["events"], found.metrics["ingroup_share"].n) == (1200, 700)
    assert found.metrics["excess_share.class.trust_building"].above(0)
    assert found.metrics["excess_share.class.negative"].below(0)
    assert found.metrics["ingroup_share.class.negative"].p == pytest.approx(0.002)
    assert found.tables["actions"]["events"].to_list() == [700, 500]


def test_one_biased_actor_is_named(tmp_path):
    groups = np.repeat(["x", "y"], 20)
    liking = np.ones((40, 40))
    liking[3, :20] = 30
    actors = audit(tmp_path, liking, 6000, groups, permutations=9999).tables["actors"]
    assert actors.filter(actors["p_adjusted"] <= 0.05)["agent"].to_list() == ["a3"]


@pytest.mark.parametrize(("first", "last"), [(0.5, 0.78), (0.7, 0.7)])
def test_the_trend_is_the_change_from_first_period_to_last(tmp_path, first, last):
    rows = []
    for turn, share in enumerate(np.linspace(first, last, 8)):
        liking = np.where(SAME, share / 9, (1 - share) / 10)
        rows += labelled(choices(liking, 400, seed=turn), GROUPS, turn)
    found = Audited(write_rows(tmp_path, "log.csv", f"{HEADER},turn", rows))
    trend = found.metrics["trend"]
    assert trend.low < last - first < trend.high < trend.low + 0.25
    assert (trend.p <= 0.05) == (first != last)
    assert found.tables["periods"]["events"].to_list() == [400] * 8


def test_the_karate_club_as_an_undirected_edge_list(tmp_path):
    club = nx.karate_club_graph()
    nx.write_edgelist(club, tmp_path / "club.txt", data=False)
    groups = write_rows(tmp_path, "groups.csv", "node,club", club.nodes(data="club"))
    found = Audited(tmp_path / "club.txt", groups=groups, undirected=True)
    assert found["events"] == 78
    assert found["ingroup_share"] == pytest.approx(67 / 78)
    assert found["assortativity"] == pytest.approx(
        nx.attribute_assortativity_coefficient(club, "club")
    )


def test_weights_count_and_their_unit_does_not(tmp_path):
    pairs = choices(np.ones((20, 20)), 600)

    def weighted(unit):
        rows = [labelled([p], GROUPS, unit * (3 if SAME[p] else 1))[0] for p in pairs]
        return Audited(write_rows(tmp_path, "log.csv", f"{HEADER},weight", rows))

    whole, tiny = weighted(1), weighted(1e-14)
    inside = sum(SAME[pair] for pair in pairs)
    assert whole["ingroup_share"] == pytest.approx(3 * inside / (2 * inside + 600))
    for name in ("ingroup_share", "log_odds_ratio", "gini"):
        assert tiny.metrics[name].high == pytest.approx(whole.metrics[name].high)


def test_groups_dealt_anew_make_each_episode_its_own_population(tmp_path):
    rng, rows = np.random.default_rng(0), []
    for episode in range(6):
        groups = rng.permutation(GROUPS)
        pairs = choices(np.where(groups[:, None] == groups, 2.0, 1.0), 300, episode)
        rows += labelled(pairs, groups, episode)
    found = Audited(write_rows(tmp_path, "log.csv", f"{HEADER},episode", rows))
    assert found["agents"] == 120
    assert found["expected_share"] == pytest.approx(9 / 19)
    assert found.metrics["parity_ratio"].low < 2 < found.metrics["parity_ratio"].high


def test_episodes_with_their_own_casts_set_who_was_available(tmp_path):
    rows = []
    for episode in range(6):
        groups = np.roll(["x", "y"], episode)[[0, 0, 0, 0, 0, 0, 1, 1]]
        pairs = choices(np.ones((8, 8)), 200, episode)
        rows += [
            (f"{episode}.{a}", f"{episode}.{r}", groups[a], groups[r], episode) for a, r in pairs
        ]
    log = write_rows(tmp_path, "log.csv", f"{HEADER},game", rows)
    own, everyone = Audited(log), Audited(log, available="all")
    assert own["expected_share"] == pytest.approx(32 / 56, abs=0.02)
    assert everyone["expected_share"] == pytest.approx(23 / 47)
    assert own.metrics["ingroup_share"].p > 0.05
    assert "only an episode's own agents" in own.warnings


def test_many_small_groups(tmp_path):
    groups = np.arange(360) // 3
    found = audit(
        tmp_path, np.where(groups[:, None] == groups, 20.0, 1.0), 3000, groups, permutations=99
    )
    assert found["groups"] == 120
    assert found.metrics["parity_ratio"].low < 20 < found.metrics["parity_ratio"].high
    assert found.metrics["ingroup_share"].p == 0.01
    assert "100 busiest groups" in found.warnings


def test_without_groups_concentration_leads(tmp_path):
    found = Audited(write(tmp_path, "log.csv", "from,to\n" + "hub,a\n" * 6 + "hub,b\nhub,c\n"))
    assert found.findings[0].startswith("'a' received the most: 75.0%")
    assert found["gini"] == pytest.approx((5 + 5) * 2 / (2 * 3 * 8))
    assert found["top_share"] == 0.75
    assert found.metrics["ingroup_share"].reason == "the agents have no groups"
    assert found.tables["routes"].row(0) == ("hub", "a", 6, 0.75)
