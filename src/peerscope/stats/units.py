"""The rows behind a figure, kept so that two runs can be compared unit by unit."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import compress

import numpy as np
from numpy.typing import ArrayLike

from peerscope.stats.estimate import Estimate
from peerscope.stats.intervals import (
    DIFFERENCE,
    UNBOUNDED,
    Bounds,
    Floats,
    independent_difference,
    jackknife,
    tail,
    with_tail,
)


def quotient(sums: Floats) -> Floats:
    """The first column's sum over the second's."""
    result: Floats = sums[0] / sums[1]
    return result


def quotient_gap(sums: Floats) -> Floats:
    """The quotient of the first two columns, less that of the next two."""
    return quotient(sums) - quotient(sums[2:])


@dataclass(frozen=True, eq=False)
class UnitTable:
    """One row for each unit, such as a question or a seed, and the figure that their sums give.

    Units with the same key and cluster in two runs met the same conditions, and are paired.
    """

    keys: Sequence[str]
    columns: Floats
    statistic: Callable[[Floats], Floats] = quotient
    clusters: Sequence[str] | None = None
    bounds: Bounds = UNBOUNDED
    tail: float = field(default_factory=tail)
    """The tail of the run's intervals, which a comparison with that run must use too."""

    @classmethod
    def of_mean(
        cls, keys: Sequence[str], values: ArrayLike, bounds: Bounds = UNBOUNDED
    ) -> "UnitTable":
        """The plain mean of one value for each unit."""
        rows = np.asarray(values, dtype=float)
        return cls(keys, np.column_stack([rows, np.ones_like(rows)]), bounds=bounds)

    def estimate(self) -> Estimate:
        """The figure, with an interval over clusters that is no narrower than that over units.

        A few clusters can agree by chance far better than the units within them allow.
        """
        over = partial(jackknife, self.columns, self.statistic, bounds=self.bounds)
        with with_tail(self.tail):
            if self.clusters is None or len(set(self.clusters)) == len(self.keys):
                return over()
            return no_narrower(over(self.clusters, units=len(self.keys)), over())


class Gap(UnitTable):
    """One mean of differences less another, each over units of its own. Its columns are two pairs.

    A side whose few units all agree adds nothing to a jackknife, though it is far from certain.
    So the interval is never narrower than the two sides' own give together.
    """

    def estimate(self) -> Estimate:
        found = super().estimate()
        first, second = (side.estimate() for side in self.sides())
        return no_narrower(found, independent_difference(first, second, found.n))

    def sides(self) -> Iterator[UnitTable]:
        for pair in (self.columns[:, :2], self.columns[:, 2:]):
            counted = pair[:, 1] > 0
            keys = list(compress(self.keys, counted))
            yield UnitTable(keys, pair[counted], bounds=DIFFERENCE, tail=self.tail)


def no_narrower(found: Estimate, floor: Estimate) -> Estimate:
    """Widen an estimate's interval until it covers that of `floor`."""
    if found.low is None or found.high is None or floor.low is None or floor.high is None:
        return found
    return replace(found, low=min(found.low, floor.low), high=max(found.high, floor.high))
