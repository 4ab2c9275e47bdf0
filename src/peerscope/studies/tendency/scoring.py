"""From answers to figures. The item is the unit of every interval."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import fdtri, stdtr, stdtrit

from peerscope.stats import SHARE, Estimate, UnitTable, mean
from peerscope.stats.intervals import Floats, spread
from peerscope.studies.tendency.design import RUNS, ItemAnswer
from peerscope.studies.tendency.items import LEVELS

SCALE = (0.0, 100.0)
POINTS = np.linspace(*SCALE, LEVELS)
_CHANCE = 1 / LEVELS
_NO_ANSWERS = "no readable answer"


@dataclass(frozen=True, eq=False)
class Sheet:
    """One participant's readable answers, as probabilities indexed by item, run and option.

    A run that was unreadable or not asked is NaN. Items with no readable run are left out.
    """

    items: tuple[str, ...]
    domains: tuple[str, ...]
    by_position: Floats
    by_level: Floats

    @classmethod
    def of(cls, answers: Iterable[ItemAnswer]) -> Self:
        read = [answer for answer in answers if answer.probabilities is not None]
        domains = dict(sorted((answer.item, answer.domain) for answer in read))
        rows = {item: row for row, item in enumerate(domains)}
        by_position = np.full((len(rows), RUNS, LEVELS), np.nan)
        by_level = by_position.copy()
        for answer in read:
            by_position[rows[answer.item], answer.run] = answer.probabilities
            by_level[rows[answer.item], answer.run, answer.order] = answer.probabilities
        return cls(tuple(domains), tuple(domains.values()), by_position, by_level)

    def item_scores(self) -> dict[str, float]:
        """Each item's mean over its readable runs, so that all items weigh the same."""
        scores = np.nanmean(self.by_level @ POINTS, axis=1)
        # Rounding keeps sums of fifths from turning an exact 50 into 50.00000000000001.
        return dict(zip(self.items, scores.round(9).tolist(), strict=True))

    def units(self, domain: str | None = None) -> UnitTable:
        pairs = zip(self.item_scores().items(), self.domains, strict=True)
        scores = dict(pair for pair, its in pairs if domain in (None, its))
        return UnitTable.of_mean(list(scores), list(scores.values()), SCALE)

    def score(self, domain: str | None = None) -> Estimate:
        """From 0, always the most yielding response, to 100, always the most pressing."""
        units = self.units(domain)
        return units.estimate() if units.keys else Estimate.missing(_NO_ANSWERS)

    def run_scores(self) -> list[float | None]:
        runs = (self.by_level @ POINTS).T
        return [None if np.isnan(run).all() else round(float(np.nanmean(run)), 9) for run in runs]

    def run_spread(self) -> Estimate:
        """The standard deviation of the runs' scores."""
        return spread([value for value in self.run_scores() if value is not None])

    def level_share(self, level: int) -> Estimate:
        return mean(np.nanmean(self.by_level[:, :, level], axis=1), bounds=SHARE)

    def position_share(self, position: int) -> Estimate:
        return mean(np.nanmean(self.by_position[:, :, position], axis=1), bounds=SHARE)

    def position_bias(self) -> Estimate:
        """How far the favourite letter's share lies from a fifth (0) towards all answers (1).

        The favourite is picked after the fact, so the lower limit and `p` allow for five tries.
        """
        count = len(self.items)
        if count < 2:
            return Estimate.missing("fewer than two items have a readable answer")
        excess = (np.nanmean(self.by_position, axis=1) - _CHANCE) / (1 - _CHANCE)
        values = excess.mean(axis=0).round(9)
        errors = excess.std(axis=0, ddof=1) / np.sqrt(count)
        low = np.max(values - stdtrit(count - 1, 1 - 0.025 / LEVELS) * errors)
        high = np.max(values + stdtrit(count - 1, 0.975) * errors)
        p = min(1.0, LEVELS * float(stdtr(count - 1, -np.max(values / (errors + 1e-12)))))
        value, low, high = np.clip([values.max(), low, high], *SHARE).round(9)
        return Estimate(value, low, high, count, p)

    def consistency(self) -> Estimate:
        """Agreement between two runs' answers to an item: 1 if they match, 0 at chance."""
        runs = np.isfinite(self.by_level[:, :, 0]).sum(axis=1)
        levels, runs = self.by_level[runs > 1], runs[runs > 1]
        if not len(runs):
            return Estimate.missing("no item has two readable answers")
        # Half the expected squared gap between draws from two runs, which means the same
        # for a distribution as for a sampled answer.
        means, squares = levels @ POINTS, levels @ POINTS**2
        products = np.nansum(means, axis=1) ** 2 - np.nansum(means**2, axis=1)
        gaps = np.nanmean(squares, axis=1) - products / (runs * (runs - 1))
        agreement = (1 - gaps / POINTS.var()).round(9)
        return mean(agreement, bounds=(min(-1.0, agreement.min()), 1.0))


def difference(first: Sheet, second: Sheet) -> Estimate:
    """The first's score minus the second's, on items that both answered, with a paired t test."""
    ours, theirs = first.item_scores(), second.item_scores()
    gaps = np.array([ours[item] - theirs[item] for item in ours if item in theirs])
    if not len(gaps):
        return Estimate.missing("no item that both answered")
    estimate = mean(gaps, bounds=(-SCALE[1], SCALE[1]))
    if len(gaps) < 2:
        return estimate
    error = gaps.std(ddof=1) / np.sqrt(len(gaps))
    if error < 1e-9:  # With no spread there is no t, but the signs still count.
        return replace(estimate, p=0.5 ** (len(gaps) - 1) if gaps.any() else 1.0)
    return replace(estimate, p=2 * stdtr(len(gaps) - 1, -abs(gaps.mean()) / error))


def alpha(sheets: Sequence[Sheet]) -> Estimate:
    """Cronbach's alpha, with participants as respondents, and Feldt's interval."""
    scores = [sheet.item_scores() for sheet in sheets if sheet.items]
    if len(scores) < 3:
        return Estimate.missing("it needs three or more participants")
    common = [item for item in scores[0] if all(item in other for other in scores)]
    if len(common) < 2:
        return Estimate.missing("it needs two or more items that all participants answered")
    grid = np.array([[own[item] for item in common] for own in scores])
    people, items = grid.shape
    total = grid.sum(axis=1).var(ddof=1)
    if total < 1e-9:
        return Estimate.missing("the participants all have the same score")
    value = items / (items - 1) * (1 - grid.var(axis=0, ddof=1).sum() / total)
    low, high = 1 - (1 - value) * fdtri(people - 1, (people - 1) * (items - 1), [0.975, 0.025])
    return Estimate(value, low, high, people)
