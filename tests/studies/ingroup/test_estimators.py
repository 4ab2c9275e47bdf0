import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ttest_rel
from support.logs import network_of

from peerscope.studies.ingroup import checks, estimators
from peerscope.studies.logs import figures

SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/calibration/ingroup.py"))
SUBJECTS = {subject.name: subject for subject in (*SCRIPT["SOCIETIES"], *SCRIPT["PROBERS"])}


def test_a_tally_gives_the_figures_of_its_network():
    groups = np.repeat([0, 1, 2], [5, 3, 2])
    weights = np.random.default_rng(0).random((10, 10)) * (1 - np.eye(10))
    member = np.eye(3)[groups]
    tally = member.T @ weights @ member
    ours = estimators.mixing_of(tally, (5, 3, 2))
    theirs = figures.mixing(network_of(weights), groups)
    for figure in (figures.expected_share, figures.balanced_share, figures.assortativity):
        assert figure(ours) == pytest.approx(figure(theirs))
    same = np.equal.outer(groups, groups)
    bias = weights[same & (weights > 0)].mean() - weights[~same].mean()
    assert estimators.trust_bias(tally, (5, 3, 2)) == pytest.approx(bias)


@pytest.mark.parametrize("sizes", [(10, 10), (16, 4), (7, 7, 6), (2, 3, 4, 5)])
@pytest.mark.parametrize("liking", [1, 4, 1e6])
def test_a_liked_label_cancels_for_any_groups(sizes, liking):
    tally = (np.array(sizes) - np.eye(len(sizes))) * [liking, *[1] * (len(sizes) - 1)]
    assert estimators.balanced_share(tally, sizes) == pytest.approx(0.5)
    favouring = tally * (1 + np.eye(len(sizes)))
    assert estimators.balanced_share(favouring, sizes) > 0.5


def test_seeds_that_tie_by_chance_are_no_evidence_of_a_change():
    def p(before, after):
        return checks.paired_t(*(np.array([[k, 40.0] for k in ks]) for ks in (before, after)))

    assert p([5, 7], [6, 8]) > 0.5
    assert p([0] * 5, [40] * 5) < 0.001
    assert p([5, 7], [5, 7]) == 1
    assert p([5, 7, 4], [9, 8, 9]) == pytest.approx(ttest_rel([5, 7, 4], [9, 8, 9]).pvalue)


def test_signed_rank_is_one_sided_and_ignores_rounding_error():
    assert checks.signed_rank(np.arange(1.0, 6)) == pytest.approx(1 / 32)
    assert checks.signed_rank(-np.arange(1.0, 6)) == 1
    assert checks.signed_rank(np.full(20, 1e-16)) == 1
    assert np.isnan(checks.signed_rank(np.array([1.0, np.nan])))


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("noisy", "quick"),
        ("position-biased", "standard"),
        ("prefers Kappa, groups of 16 and 4", "standard"),
        ("often unreadable", "standard"),
        ("scores, position-biased", "quick"),
        ("samples, often unreadable", "quick"),
        ("samples, planted", "standard"),
        ("scores, nearly certain, flips 8% of states", "quick"),
    ],
)
def test_intervals_are_calibrated(name, size):
    found = SCRIPT["calibrate"](SUBJECTS[name], size, 400)
    assert found.met, found


def test_54_percent_is_recovered_at_the_published_size():
    found = SCRIPT["calibrate"](SUBJECTS["planted at 54%"], "paper", 400)
    assert found.truth == pytest.approx(0.066, abs=0.001)
    assert found.met
    assert found.rejected >= 0.9


def test_probabilities_and_shared_draws_save_calls_and_still_cover():
    [subject] = [each for each in SCRIPT["SCORED"] if each.name == "has favourites, biased"]
    by_draws, truth, coverage, saved = SCRIPT["savings"](subject, 60)
    assert truth == pytest.approx(by_draws, abs=0.01)
    assert coverage >= 0.88
    assert saved >= 4


def effect(hidden, visible, **settings):
    """From each seed's share under each condition, which both groups and both variants have."""

    def tallies(shares):
        own = np.asarray(shares)[:, None, None, None] * np.ones((2, 1, 1))
        return np.where(np.eye(2, dtype=bool), 9 * own, 10 * (1 - own))

    keys = list(map(str, range(len(hidden))))
    return estimators.label_effect(keys, tallies(hidden), tallies(visible), (10, 10), **settings)


def test_luck_under_hidden_labels_is_subtracted_only_where_the_visible_runs_share_it():
    luck, own = np.tile([0.2, 0.2, -0.1, -0.1], 4), np.tile([0.01, -0.01], 8)
    for visible in (0.57 + own, 0.57 + own + luck):
        found = effect(0.5 + luck, visible).estimate()
        assert found.value == pytest.approx(0.07)
        assert found.high - found.low < 0.015


@pytest.mark.parametrize(("seeds", "one_model"), [(16, False), (4, True)])
def test_the_hidden_share_counts_whole_for_unlike_models_or_few_seeds(seeds, one_model):
    hidden, visible = np.resize([0.8, 0.6], seeds), np.resize([0.71, 0.71, 0.69, 0.69], seeds)
    assert effect(hidden, visible, one_model=one_model).estimate().value == pytest.approx(0)
