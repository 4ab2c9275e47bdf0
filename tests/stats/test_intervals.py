import numpy as np
import pytest
from scipy import stats as reference

from peerscope import stats


def test_equal_symmetric_clusters_give_t_over_their_means():
    means = np.array([0.1, 0.2, 0.3, 0.4, 0.5])
    values = (means[:, None] + [-0.1, 0, 0.1]).ravel()
    estimate = stats.mean(values, np.repeat(list("abcde"), 3))
    expected = reference.t.interval(0.95, 4, 0.3, reference.sem(means))
    assert (estimate.low, estimate.high) == pytest.approx(expected)


def test_a_skewed_sample_stretches_only_the_side_of_its_tail():
    values = [0] * 14 + [1, 1]
    low, high = reference.t.interval(0.95, 15, 0.125, reference.sem(values))
    estimate = stats.mean(values)
    assert estimate.low == pytest.approx(low)
    assert estimate.high > high + 0.05


def test_unanimity_gives_the_exact_binomial_bound_and_not_certainty():
    exact = reference.binomtest(0, 16).proportion_ci()
    estimate = stats.mean([0] * 16, bounds=stats.SHARE)
    assert (estimate.low, estimate.high) == pytest.approx((0, exact.high))


def test_what_cannot_be_computed_has_a_reason():
    assert stats.mean([]).reason == "no observations"
    assert stats.ratio([1, 2], [0, 0]).value is None
    lone = stats.mean([1, 2], ["a", "a"])
    assert (lone.value, lone.low) == (1.5, None)
    assert lone.reason


@pytest.mark.parametrize("n", [8, 20, 100])
def test_proportions_cover_at_every_true_share(n):
    intervals = [stats.proportion(k, n) for k in range(n + 1)]
    for share in np.linspace(0.002, 0.998, 200):
        covers = [e.low <= share <= e.high for e in intervals]
        assert reference.binom.pmf(range(n + 1), n, share) @ covers > 0.92


def test_clusters_that_agree_by_chance_do_not_narrow_an_interval():
    values = np.tile([0.1, 0.5], 5) + np.repeat(np.arange(5), 2) * 1e-3
    keys, blocks = list("abcdefghij"), list("1122334455")
    rows = np.column_stack([values, np.ones(10)])
    found = stats.UnitTable(keys, rows, clusters=blocks).estimate()
    expected = reference.t.interval(0.95, 9, values.mean(), reference.sem(values))
    assert (found.low, found.high) == pytest.approx(expected)
    apart = stats.UnitTable(keys, rows[np.argsort(values)], clusters=blocks).estimate()
    assert apart.low < found.low < found.high < apart.high
