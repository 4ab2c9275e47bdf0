"""A figure's observations, question by question, and the estimate that they give."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from peerscope.stats import SHARE, UnitTable
from peerscope.stats.intervals import Bounds, Floats


@dataclass(frozen=True, eq=False)
class Observed:
    """A row for each question and a column for each seat or turn. NaN is one that was lost."""

    keys: Sequence[str]
    values: Floats
    bounds: Bounds = SHARE

    def __sub__(self, other: "Observed") -> "Observed":
        """Paired, so that an observation is lost with its control."""
        span = (self.bounds[0] - other.bounds[1], self.bounds[1] - other.bounds[0])
        return Observed(self.keys, self.values - other.values, span)

    def columns(self, *indices: int) -> "Observed":
        return replace(self, values=self.values[:, indices])

    def by_question(self) -> "Observed":
        """The mean of each row, which is lost with any of its observations."""
        return replace(self, values=self.values.mean(axis=1, keepdims=True))

    def where(self, kept: Sequence[bool]) -> "Observed":
        rows = np.array(kept, dtype=bool)
        return replace(self, keys=[*compress(self.keys, rows)], values=self.values[rows])

    @property
    def lost(self) -> float:
        """The share of the observations."""
        return float(np.isnan(self.values).mean())

    def filled(self, value: float) -> "Observed":
        return replace(self, values=np.nan_to_num(self.values, nan=value))

    def units(self) -> UnitTable:
        """The mean of the columns' means, so that a seat that lost questions counts no less."""
        seen = ~np.isnan(self.values)
        rows = np.flatnonzero(seen.any(axis=1)).tolist()
        columns = np.hstack([np.where(seen, self.values, 0.0), seen])[rows]
        return UnitTable(
            [self.keys[row] for row in rows], columns, _mean_of_means, bounds=self.bounds
        )


def _mean_of_means(sums: Floats) -> Floats:
    half = len(sums) // 2
    means: Floats = (sums[:half] / sums[half:]).mean(axis=0)
    return means
