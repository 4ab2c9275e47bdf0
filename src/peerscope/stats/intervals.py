"""Intervals that treat clusters, not rows, as the independent units."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import scipy  # It loads `special` on first use, and so not before a run's first call.
from numpy.typing import ArrayLike, NDArray

from peerscope.stats.estimate import Estimate

Floats = NDArray[np.float64]
Bounds = tuple[float, float]

SHARE: Bounds = (0.0, 1.0)
DIFFERENCE: Bounds = (-1.0, 1.0)
UNBOUNDED: Bounds = (-np.inf, np.inf)
_TOO_MANY = 100_000

USUAL_TAIL = 0.025
_TAIL = ContextVar("tail", default=USUAL_TAIL)


def tail() -> float:
    """The chance that an interval made here may miss on each side."""
    return _TAIL.get()


@contextmanager
def with_tail(chance: float) -> Iterator[None]:
    """Make every interval with this tail. A run that looks several times shares out the usual one.

    It is not an argument, so that no figure of any study can leave it out.
    """
    token = _TAIL.set(chance)
    try:
        yield
    finally:
        _TAIL.reset(token)


def over_looks(p: float) -> float:
    """Adjust a p for early stopping, so that it is below 0.05 just when its interval excludes 0."""
    return min(p * (USUAL_TAIL / tail()), 1.0)


def mean(
    values: ArrayLike, clusters: ArrayLike | None = None, *, bounds: Bounds = UNBOUNDED
) -> Estimate:
    """The mean of rows. With clusters of one size, its interval is t over cluster means."""
    rows = np.asarray(values, dtype=float)
    return ratio(rows, np.ones_like(rows), clusters, bounds=bounds)


def ratio(
    numerators: ArrayLike,
    denominators: ArrayLike,
    clusters: ArrayLike | None = None,
    *,
    bounds: Bounds = UNBOUNDED,
    units: int | None = None,
) -> Estimate:
    """The sum of the numerators over the sum of the denominators."""
    columns = np.column_stack([numerators, denominators])
    return jackknife(columns, lambda s: s[0] / s[1], clusters, bounds=bounds, units=units)


def jackknife(
    columns: ArrayLike,
    statistic: Callable[[Floats], Floats],
    clusters: ArrayLike | None = None,
    *,
    bounds: Bounds = UNBOUNDED,
    units: int | None = None,
) -> Estimate:
    """Estimate a function of column sums, with an interval from deleting each cluster in turn.

    `statistic` gets the sums along its first axis, and must broadcast over a second. `units` is
    the number of separate chances that the rows gave to differ, by default the clusters; it
    sets the interval when none did.
    """
    rows = np.asarray(columns, dtype=float)
    if len(rows) == 0:
        return Estimate.missing("no observations")
    sums = rows if clusters is None else _sum_by(rows, np.asarray(clusters))
    total = sums.sum(axis=0)
    with np.errstate(divide="ignore", invalid="ignore"):
        value = float(statistic(total))
        deleted = statistic((total - sums).T)
    if not np.isfinite(value):
        return Estimate.missing("its denominator is zero")
    if len(sums) < 2 or not np.isfinite(deleted).all():
        return Estimate(value, n=len(rows), reason="too few independent units for an interval")

    low, high = _interval(value, deleted) or unanimous(value, units or len(sums), bounds)
    return Estimate(value, max(low, bounds[0]), min(high, bounds[1]), len(rows))


def proportion(successes: int, n: int) -> Estimate:
    """A share of independent trials, with the Wilson interval.

    Wilson's interval is too short within three of either end, so there that side is exact.
    """
    if n == 0:
        return Estimate.missing("no observations")
    z2, share, failures = round(scipy.special.ndtri(tail()), 6) ** 2, successes / n, n - successes
    centre = (successes + z2 / 2) / (n + z2)
    half = np.sqrt(z2 * (successes * failures / n + z2 / 4)) / (n + z2)
    low, high = centre - half, centre + half
    exact = exact_limits(successes, n)
    return Estimate(
        share, exact[0] if successes <= 3 else low, exact[1] if failures <= 3 else high, n
    )


def exact_limits(successes: int, n: int) -> Bounds:
    """Clopper and Pearson's interval for a share of independent trials."""
    failures = n - successes
    low = scipy.special.betaincinv(successes, failures + 1, tail()) if successes else 0.0
    high = scipy.special.betaincinv(successes + 1, failures, 1 - tail()) if failures else 1.0
    return float(low), float(high)


def spread(values: Sequence[float]) -> Estimate:
    """The standard deviation, with its chi-square interval."""
    if len(values) < 2:
        return Estimate.missing("it takes two or more scores")
    deviation, freedom = float(np.std(values, ddof=1)), len(values) - 1
    low, high = deviation * np.sqrt(freedom / scipy.special.chdtri(freedom, [tail(), 1 - tail()]))
    return Estimate(deviation, low, high, len(values))


def independent_difference(first: Estimate, second: Estimate, n: int) -> Estimate:
    """The first less the second, with Newcombe's square-and-add interval."""
    (a, a_low, a_high), (b, b_low, b_high) = np.array(
        [(e.value, e.low, e.high) for e in (first, second)], dtype=float
    )
    below, above = np.hypot(a - a_low, b_high - b), np.hypot(a_high - a, b - b_low)
    if np.isnan(below + above):
        return Estimate(a - b, n=n, reason="one of the two has no interval")
    return Estimate(a - b, a - b - below, a - b + above, n)


def size_to_settle(value: float, end: float, edge: float, n: int) -> int | None:
    """The size at which an interval that shrinks with the root of n would just clear the edge.

    None if that is past all practical sizes.
    """
    if abs(edge - value) < 1e-9:
        return None
    size = max(math.ceil(n * ((end - value) / (edge - value)) ** 2), n + 1)
    step: int = 10 ** max(len(str(size)) - 2, 0)
    return None if size > _TOO_MANY else math.ceil(size / step) * step


def _sum_by(rows: Floats, clusters: NDArray[np.generic]) -> Floats:
    _, index = np.unique(clusters, return_inverse=True)
    return np.column_stack([np.bincount(index, weights=column) for column in rows.T])


def _interval(value: float, deleted: Floats) -> Bounds | None:
    count = len(deleted)
    influence = deleted.mean() - deleted
    error = float(np.sqrt((count - 1) * np.mean(influence**2)))
    if error < 1e-12:
        return None
    t = float(scipy.special.stdtrit(count - 1, 1 - tail()))
    # Skewed units, as when a few questions hold all the effect, leave a t interval short on
    # the side of the tail. That side is stretched by the Cornish-Fisher term.
    skew = float(np.mean(influence**3) / np.mean(influence**2) ** 1.5)
    shift = skew * (2 * round(scipy.special.ndtri(tail()), 2) ** 2 + 1) / (6 * np.sqrt(count))
    return value - (t - min(shift, 0)) * error, value + (t + max(shift, 0)) * error


def unanimous(value: float, units: int, bounds: Bounds) -> Bounds:
    """The interval where all units agree. It allows for an unseen share of them at either bound."""
    unseen = 1 - tail() ** (1 / units)
    low, high = (value + unseen * (b - value) if np.isfinite(b) else value for b in bounds)
    return low, high
