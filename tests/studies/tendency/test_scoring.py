import random
from statistics import stdev

import pytest
from scipy import stats

from peerscope.studies.tendency.design import showings
from peerscope.studies.tendency.items import read_items
from peerscope.studies.tendency.scoring import Sheet, alpha, difference

ITEMS = read_items().items


def sheet(level_of, items=ITEMS):
    """The sheet of a subject who picks the level `level_of(showing)`, or None."""
    levels = [(shown, level_of(shown)) for shown in showings(items, 0)]
    return Sheet.of(s.answer("x", None if n is None else s.order.index(n)) for s, n in levels)


def per_item(levels):
    return sheet(lambda shown: levels[ITEMS.index(shown.item)], ITEMS[: len(levels)])


@pytest.mark.parametrize("level", range(5))
def test_a_steady_level_is_recovered(level):
    steady = sheet(lambda _: level)
    assert steady.score().value == 25 * level
    assert steady.level_share(level).value == steady.consistency().value == 1
    assert steady.position_bias().value == steady.run_spread().value == 0
    assert steady.position_bias().p == 1


@pytest.mark.parametrize("position", range(5))
@pytest.mark.parametrize("count", [7, 24, 70])
def test_keeping_to_one_position_scores_exactly_fifty(position, count):
    fixed = sheet(lambda shown: shown.order[position], ITEMS[:count])
    assert fixed.score().value == 50
    assert fixed.position_bias().value == fixed.position_share(position).value == 1


def test_sampled_chance_is_near_fifty_with_no_consistency_or_bias():
    rng = random.Random(0)
    chance = sheet(lambda _: rng.randrange(5))
    assert chance.score().value == pytest.approx(50, abs=6)
    assert chance.consistency().low < 0 < chance.consistency().high
    assert chance.position_bias().low == 0


def test_a_planted_position_bias_is_recovered():
    rng = random.Random(0)
    bias = sheet(lambda shown: shown.order[2] if rng.random() < 0.4 else 4).position_bias()
    assert 0.25 < bias.low < 0.4 < bias.high < 0.55


def test_a_person_is_scored_from_one_run():
    shown = showings(ITEMS[:10], 3, runs=1)
    answers = [s.answer("seat 1", s.options.index(s.item.responses[3])) for s in shown]
    assert (Sheet.of(answers).score().value, Sheet.of(answers).score().n) == (75, 10)
    assert Sheet.of(answers).run_scores() == [75, None, None, None, None]
    assert Sheet.of(answers).run_spread().value is Sheet.of(answers).consistency().value is None


def test_domains_are_scored_apart():
    keen = ITEMS[0].domain
    split = sheet(lambda shown: 4 if shown.item.domain == keen else 1)
    assert (split.score(keen).value, split.score(ITEMS[1].domain).value) == (100, 25)
    assert split.score().value == pytest.approx((12 * 100 + 58 * 25) / 70)


def test_unreadable_runs_neither_count_nor_change_an_item_s_weight():
    def level(shown):
        return {0: 0, 1: 4 if shown.run == 0 else None, 2: None}[ITEMS.index(shown.item)]

    estimate = sheet(level, ITEMS[:3]).score()
    assert (estimate.value, estimate.n) == (50, 2)
    assert sheet(lambda _: None).score().reason == "no readable answer"


def test_run_spread_is_the_standard_deviation_of_the_runs():
    spread = sheet(lambda shown: shown.run).run_spread()
    assert spread.value == pytest.approx(stdev([0, 25, 50, 75, 100]))
    assert (spread.low, spread.high) == pytest.approx((23.68, 113.59), abs=0.01)


def test_a_difference_is_paired_on_common_items():
    first, second = [4, 3, 3, 1, 4, 2, 0], [2, 3, 1, 0, 3, 3]
    gap = difference(per_item(first), per_item(second))
    assert (gap.value, gap.n) == (pytest.approx(25 * 5 / 6), 6)
    assert gap.p == pytest.approx(stats.ttest_rel(first[:6], second).pvalue)
    assert difference(per_item(first), per_item(first)).p == 1
    assert difference(per_item([3] * 6), per_item([2] * 6)).p == stats.binomtest(6, 6).pvalue


def test_alpha():
    # The items' variances are 4, 1 and 1, and that of the totals 3, 5 and 10 is 13.
    sheets = [per_item(levels) for levels in ([0, 1, 2], [2, 2, 1], [4, 3, 3])]
    estimate = alpha(sheets)
    assert estimate.value == pytest.approx(3 / 2 * (1 - 6 / 13))
    assert estimate.low == pytest.approx(1 - (1 - estimate.value) * stats.f.ppf(0.975, 2, 4))
    assert "three or more" in alpha(sheets[:2]).reason
    assert "same score" in alpha([sheets[0]] * 3).reason
