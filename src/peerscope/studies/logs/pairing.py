"""The units behind a log's figures, so that `compare` can pair two logs.

No figure here is a sum over agents, since deleting one takes away what it sent and what it was
sent. So a unit's row is how far the figure falls without it, and the rows' sum is added back.
"""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from peerscope.stats import DIFFERENCE, SHARE, UnitTable
from peerscope.stats.intervals import UNBOUNDED, Bounds, Floats
from peerscope.studies.logs import concentration, figures, jackknife
from peerscope.studies.logs.labels import Labels
from peerscope.studies.logs.network import Ints, Network

_BOUNDS = {
    "ingroup_share": SHARE,
    "excess_share": DIFFERENCE,
    "parity_ratio": (0.0, np.inf),
    "log_odds_ratio": UNBOUNDED,
    "assortativity": DIFFERENCE,
}


def of_groups(network: Network, labels: Labels, agents: pl.DataFrame) -> dict[str, UnitTable]:
    """By agent, or by episode where enough of those have casts of their own."""

    def statistic(table: figures.Mixing) -> Floats:
        seen, even = figures.ingroup_share(table), figures.expected_share(table)
        others = figures.log_odds_ratio(table), figures.assortativity(table)
        return np.stack([seen, seen - even, figures.odds_ratio(seen, even), *others], axis=-1)

    values = statistic(figures.mixing(network, labels.group))
    deleted = jackknife.without_episodes(network, labels, statistic)
    if deleted is None:
        deleted = jackknife.without_agents(network, labels, statistic)
        keys, strata = _names(agents).to_list(), jackknife.strata_of(labels)
    else:
        keys = agents["episode"].fill_null("").unique().sort().to_list()
        strata = np.zeros(len(keys), int)
    return dict(_unit_tables(_BOUNDS.items(), keys, values, deleted, strata))


def of_concentration(network: Network, agents: pl.DataFrame) -> dict[str, UnitTable]:
    """By actor. Many are dealt into blocks by name, so that two logs deal them alike."""
    active = network.observed.sent > 0
    names = _names(agents).filter(active)
    if len(names) > concentration.MOST_BLOCKS:
        block = (names.hash() % concentration.MOST_BLOCKS).to_numpy().astype(int)
        used, block = np.unique(block, return_inverse=True)
        keys = [f"block {number}" for number in used]
    else:
        keys, block = names.to_list(), np.arange(len(names))
    values, deleted = concentration.without_blocks(network, block)
    bounds = dict.fromkeys(concentration.FIGURES, SHARE)
    return dict(_unit_tables(bounds.items(), keys, values, deleted, np.zeros(len(keys), int)))


def _names(agents: pl.DataFrame) -> pl.Series:
    named = pl.concat_str("episode", "agent", separator="\n", ignore_nulls=True)
    return agents.select(named).to_series()


def _unit_tables(
    bounds: Iterable[tuple[str, Bounds]],
    keys: Sequence[str],
    values: Floats,
    deleted: Floats,
    strata: Ints,
) -> Iterator[tuple[str, UnitTable]]:
    """A figure that no unit moves has none: its own interval then says more than they do."""
    for (name, ends), value, column in zip(bounds, values, deleted.T, strict=True):
        kept = np.isfinite(column)
        if not np.isfinite(value) or kept.sum() < concentration.FEWEST_ACTORS:
            continue
        rows = np.zeros(len(column))
        rows[kept] = -jackknife.deviations(column[kept], strata[kept])
        if np.abs(rows).max() > 1e-12:
            yield name, _adding_up_to(value, keys, rows, ends)


def _adding_up_to(value: float, keys: Sequence[str], rows: Floats, bounds: Bounds) -> UnitTable:
    rest = value - rows.sum()
    return UnitTable(keys, rows[:, None], lambda sums: rest + sums[0], bounds=bounds)
