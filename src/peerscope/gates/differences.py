"""The difference in each figure between two runs of one study. Pure."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from peerscope.engine.analysis import Analysis
from peerscope.engine.identity import changes
from peerscope.engine.outputs import Reading
from peerscope.stats import Estimate, UnitTable
from peerscope.stats.intervals import Bounds, independent_difference
from peerscope.stats.units import Gap, no_narrower
from peerscope.verdicts.obstacles import HIGHEST, LOWEST

_MODELS = ("model", "models")
MIN_OVERLAP = 0.5
"""Runs are paired only if at least this share of the smaller one's units is in both."""


@dataclass(frozen=True)
class Difference:
    """The later run's figure minus the earlier's. `note` says how, or why it is not paired."""

    estimate: Estimate
    paired: bool
    note: str


def differences(before: Analysis, after: Analysis, unit: str) -> dict[str, Difference]:
    found = {
        name: _difference(name, before, after, unit)
        for name in after.metrics
        if name in before.metrics and not name.endswith((HIGHEST, LOWEST))
    }
    return found | dict(_at_extremes(found, before.metrics, after.metrics))


def _at_extremes(
    found: Mapping[str, Difference], old: Mapping[str, Estimate], new: Mapping[str, Estimate]
) -> Iterator[tuple[str, Difference]]:
    """A change is highest with the later run's losses at their highest, and the earlier's lowest.

    Its interval is that of the change, moved as far as its value is.
    """

    def moved(metrics: Mapping[str, Estimate], name: str, ending: str) -> float:
        return (metrics.get(name + ending, metrics[name]).value or 0.0) - (metrics[name].value or 0)

    for name, change in found.items():
        own = change.estimate
        if own.value is None or not (name + HIGHEST in new or name + HIGHEST in old):
            continue
        for ending, opposite in ((HIGHEST, LOWEST), (LOWEST, HIGHEST)):
            by = moved(new, name, ending) - moved(old, name, opposite)
            low, high = (None if end is None else end + by for end in (own.low, own.high))
            extreme = Estimate(own.value + by, low, high, own.n)
            yield name + ending, replace(change, estimate=extreme)


def mismatches(first: Reading, other: Reading) -> Iterator[str]:
    """What differs between two runs besides the model, and so is part of any change."""
    found = changes(first.study.config, first.header.config, other.header.config)
    if changed := list(_changed(found)):
        yield f"Its settings differ from the earlier run's: {'; '.join(changed)}."
    read = [" and ".join(sorted({r.readout for r in run.readouts})) for run in (first, other)]
    if all(read) and read[0] != read[1]:
        yield f"It was read by {read[1]}, and the earlier run by {read[0]}."
    if "samples" in read[0] and first.header.version != other.header.version:
        yield (
            f"Peerscope {other.header.version} read its replies, and {first.header.version} the "
            "earlier run's. Their rules may differ."
        )


def _changed(found: Mapping[str, tuple[Any, Any]]) -> Iterator[str]:
    for name, (was, now) in found.items():
        if isinstance(was, dict) and isinstance(now, dict):  # A suite's table for its child runs.
            yield from _changed({n: (was.get(n), now.get(n)) for n in was | now})
        elif was != now and name not in _MODELS:
            yield f"{name} {was!r} → {now!r}"


def _difference(name: str, before: Analysis, after: Analysis, unit: str) -> Difference:
    old, new = before.metrics[name], after.metrics[name]
    if old.value is None or new.value is None:
        reason = (old if old.value is None else new).reason
        return Difference(Estimate.missing(f"one run lacks it: {reason}"), False, "missing")
    if name not in before.bases or name not in after.bases:
        return Difference(_unpaired(old, new), False, "this figure has no units to pair")
    first, second = before.bases[name], after.bases[name]
    shared = set(first.keys) & set(second.keys)
    if not shared or len(shared) < MIN_OVERLAP * min(len(first.keys), len(second.keys)):
        # A figure such as `harmful_sway` rests on other questions in each run, though both
        # runs asked the same ones.
        asked = [
            {key for basis in run.bases.values() for key in basis.keys} for run in (before, after)
        ]
        if len(asked[0] & asked[1]) < max(1, MIN_OVERLAP * min(map(len, asked))):
            return Difference(_unpaired(old, new), False, f"the runs share too few {unit}s")
    clusters = [dict(zip(b.keys, b.clusters or b.keys, strict=True)) for b in (first, second)]
    if any(clusters[0][key] != clusters[1][key] for key in shared):
        return Difference(_unpaired(old, new), False, f"the runs group their {unit}s differently")
    return Difference(paired(first, second), True, f"by {unit}")


def paired(first: UnitTable, second: UnitTable) -> Estimate:
    """Each unit is deleted from both runs at once, so what they share cancels.

    A unit that only one run has stays in that run's figure. The difference is then always that
    of the two figures as reported.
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


def _unpaired(old: Estimate, new: Estimate) -> Estimate:
    return independent_difference(new, old, min(old.n, new.n))


def change_bounds(prefix: str, bounds: Mapping[str, Bounds]) -> dict[str, Bounds]:
    """All that the change in each figure can be."""
    return {prefix + name: (low - high, high - low) for name, (low, high) in bounds.items()}
