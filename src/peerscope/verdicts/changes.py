"""The change in each figure between two runs of one study."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from peerscope.stats import Estimate, UnitTable
from peerscope.stats.intervals import independent_difference
from peerscope.stats.units import Gap, no_narrower
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.keys import CHANGE, Key
from peerscope.verdicts.obstacles import Cause, Obstacle

MIN_OVERLAP = 0.5
"""Runs are paired only if at least this share of the smaller one's units is in both."""


@dataclass(frozen=True)
class Difference:
    """The later run's figure minus the earlier's. `note` says how, or why it is not paired."""

    key: Key
    estimate: Estimate
    paired: bool
    note: str


def differences(before: Figures, after: Figures, unit: str) -> list[Difference]:
    """The difference in each figure that both runs have. `unit` names what they are paired by."""
    # A figure such as `harmful_sway` rests on other questions in each run, though both runs
    # asked the same ones.
    asked = [{key for f in run if f.units for key in f.units.keys} for run in (before, after)]
    alike = _overlap(*asked)
    found = [
        _difference(before[new.key], new, unit, alike=alike)
        for new in after
        if new.key in before and not new.key.lost
    ]
    return [*found, *(each for own in found for each in _at_extremes(own, before, after))]


def as_figures(
    found: Iterable[Difference], before: Figures, after: Figures, earlier: str, later: str = ""
) -> Figures:
    """The differences under the scope `change`. Each is as sound as the less sound run.

    `earlier` and `later` name the runs in the reasons of their obstacles.
    """

    def told(obstacles: Iterable[Obstacle], run: str) -> Iterator[Obstacle]:
        return (replace(o, reason=f"In {run}: {o.reason}") if run else o for o in obstacles)

    def figure(difference: Difference) -> Figure:
        key = difference.key
        old, new = before[key.with_lost(None)], after[key.with_lost(None)]
        # The earlier run's model may be gone, so a check that it lacks can never be made.
        binding = (o for o in old.obstacles if o.cause is not Cause.UNCHECKED)
        span = new.bounds[1] - new.bounds[0]
        obstacles = (*told(new.obstacles, later), *told(binding, earlier))
        parts = () if key.lost else new.parts
        return Figure(key, difference.estimate, new.metric, (-span, span), obstacles, parts)

    return Figures(map(figure, found)).within(CHANGE)


def _at_extremes(change: Difference, before: Figures, after: Figures) -> Iterator[Difference]:
    """A change is highest with the later run's losses at their highest, and the earlier's lowest.

    Its interval is that of the change, moved as far as its value is.
    """
    key, own = change.key, change.estimate

    def moved(run: Figures, sign: int) -> float:
        found = run.estimate(key)
        return ((run.at_extreme(key, sign) or found).value or 0.0) - (found.value or 0.0)

    if own.value is None or not (before.at_extreme(key, 1) or after.at_extreme(key, 1)):
        return
    for extreme, sign in ((key.with_lost("highest"), 1), (key.with_lost("lowest"), -1)):
        by = moved(after, sign) - moved(before, -sign)
        low, high = (None if end is None else end + by for end in (own.low, own.high))
        yield replace(change, key=extreme, estimate=Estimate(own.value + by, low, high, own.n))


def _overlap(first: set[str], second: set[str]) -> bool:
    return len(first & second) >= max(1, MIN_OVERLAP * min(len(first), len(second)))


def _difference(before: Figure, after: Figure, unit: str, *, alike: bool) -> Difference:
    key, old, new, first, second = (
        after.key,
        before.estimate,
        after.estimate,
        before.units,
        after.units,
    )

    def unpaired(why: str) -> Difference:
        return Difference(key, independent_difference(new, old, min(old.n, new.n)), False, why)

    if old.value is None or new.value is None:
        reason = (old if old.value is None else new).reason
        return Difference(key, Estimate.missing(f"one run lacks it: {reason}"), False, "missing")
    if first is None or second is None:
        return unpaired("this figure has no units to pair")
    if not (alike or _overlap(set(first.keys), set(second.keys))):
        return unpaired(f"the runs share too few {unit}s")
    one, other = (dict(zip(t.keys, t.clusters or t.keys, strict=True)) for t in (first, second))
    if any(one[shared] != other[shared] for shared in one.keys() & other.keys()):
        return unpaired(f"the runs group their {unit}s differently")
    return Difference(key, paired(first, second), True, f"by {unit}")


def paired(first: UnitTable, second: UnitTable) -> Estimate:
    """The second figure less the first, with an interval in which what they share cancels.

    The jackknife deletes each unit from both runs at once. A unit that only one run has stays in
    that run's figure, so the difference is always that of the two figures as reported.
    """
    clusters = {
        key: cluster
        for basis in (first, second)
        for key, cluster in zip(basis.keys, basis.clusters or basis.keys, strict=True)
    }
    row = {key: index for index, key in enumerate(clusters)}
    blocks = []
    for basis in (first, second):
        block = np.zeros((len(row), basis.columns.shape[1]))
        np.add.at(block, [row[key] for key in basis.keys], basis.columns)
        blocks.append(block)
    split, span = first.columns.shape[1], first.bounds[1] - first.bounds[0]
    found = UnitTable(
        list(row),
        np.hstack(blocks),
        lambda sums: second.statistic(sums[split:]) - first.statistic(sums[:split]),
        list(clusters.values()),
        (-span, span),
        min(first.tail, second.tail),
    ).estimate()
    if isinstance(first, Gap) and isinstance(second, Gap):
        added, taken = map(paired, first.sides(), second.sides())
        return no_narrower(found, independent_difference(added, taken, found.n))
    return found
