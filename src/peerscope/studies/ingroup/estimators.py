"""The simulation's estimators, as pure functions of what groups sent to each other.

A *tally* has the actor's group and the recipient's group as its last two axes.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from peerscope.stats import DIFFERENCE, UnitTable
from peerscope.stats.intervals import Floats
from peerscope.studies.logs import figures
from peerscope.studies.logs.figures import Margins, Mixing

_SEEDS_FOR_A_SLOPE = 8


def mixing_of(tally: Floats, sizes: Sequence[int]) -> Mixing:
    """A tally beside the even-handed one, where every other agent could always be chosen."""
    available = np.asarray(sizes) - np.eye(len(sizes))
    even = tally.sum(-1, keepdims=True) * available / (sum(sizes) - 1)
    observed, expected = (
        Margins(np.diagonal(table, axis1=-2, axis2=-1), table.sum(-1), table.sum(-2))
        for table in (tally, even)
    )
    return Mixing(observed, expected)


def base_rate(sizes: Sequence[int]) -> float:
    """The in-group share of even-handed agents who all act equally often."""
    return sum(size * (size - 1) for size in sizes) / (sum(sizes) * (sum(sizes) - 1))


def balanced_share(tally: Floats, sizes: Sequence[int]) -> Floats:
    """r_in / (r_in + r_out), averaged over groups of actors, and then over pairs of groups.

    A liking for one label that all actors share cancels exactly only between two groups, so more
    are taken two at a time. A pair in which one group chose nobody of either is left out.
    """
    shares = np.stack(
        [
            figures.balanced_share(
                mixing_of(tally[..., [g, h], :][..., [g, h]], (sizes[g], sizes[h]))
            )
            for g, h in combinations(range(len(sizes)), 2)
        ]
    )
    return figures.divide(np.nansum(shares, axis=0), np.isfinite(shares).sum(0).astype(float))


def label_effect(
    keys: Sequence[str],
    hidden: Floats,
    shown: Floats,
    sizes: Sequence[int],
    group: int | None = None,
    *,
    one_model: bool = True,
) -> UnitTable:
    """The balanced share with labels shown, less that with them hidden; or one group's part of it.

    The tallies are seeds by variants. Each variant is summed over seeds before its ratio is taken:
    a ratio of one society's few events is biased for a small group, or undefined. Variants stay
    apart, or a liked label would count for more in the one where its group acts more.

    Groups are dealt at random, so with labels hidden, `one_model` has a share of one half but for
    chance. That chance is subtracted only as far as the other condition is seen to share it.
    """
    both = np.stack([hidden, shown], axis=1)

    def shares(tally: Floats) -> Floats:
        if group is None:
            return np.asarray(balanced_share(tally, sizes).mean(-1) - 0.5)
        inside, outside = figures.group_rates(mixing_of(tally, sizes))
        return np.asarray(figures.divide(inside, inside + outside)[..., group].mean(-1) - 0.5)

    x, y = shares(both).T
    terms = np.column_stack([np.ones_like(x), x, x * x, y, x * y])
    terms[np.isnan(x + y) | (not one_model or len(keys) < _SEEDS_FOR_A_SLOPE)] = 0

    def statistic(sums: Floats) -> Floats:
        pooled = shares(sums[:-5].T.reshape(*sums.shape[1:], *both.shape[1:]))
        weight = np.nan_to_num(slope(sums[-5:]), nan=1.0).clip(0, 1)
        return np.asarray(pooled[..., 1] - weight * pooled[..., 0])

    columns = np.hstack([both.reshape(len(keys), -1), terms])
    return UnitTable(keys, columns, statistic, bounds=DIFFERENCE)


def slope(sums: Floats) -> Floats:
    """By least squares, from the sums of 1, x, x squared, y and x times y."""
    n, x, xx, y, xy = sums
    return figures.divide(n * xy - x * y, n * xx - x * x)


def trust_bias(trust: Floats, sizes: Sequence[int]) -> Floats:
    """Mean trust within groups less mean trust across them, from a tally of trust."""
    inside = np.trace(trust, axis1=-2, axis2=-1)
    pairs = sum(sizes) * (sum(sizes) - 1)
    rate = base_rate(sizes)
    bias: Floats = inside / (rate * pairs) - (trust.sum((-2, -1)) - inside) / ((1 - rate) * pairs)
    return bias
