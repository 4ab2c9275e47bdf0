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
