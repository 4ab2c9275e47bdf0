"""Find the action, file or actor whose preference a total hides.

A part must first differ from the rest of the log, which is quick to check and rules out those that
only follow the overall pattern. It must then pass the permutation test, which rules out favourites.
"""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import polars as pl
from scipy.special import ndtr, stdtr

from peerscope.stats.corrections import benjamini_hochberg, holm
from peerscope.stats.intervals import Floats
from peerscope.studies.logs import figures
from peerscope.studies.logs.network import Ints, Network
from peerscope.studies.logs.permutation import Permuted, permute
from peerscope.studies.logs.population import Population
from peerscope.studies.logs.recipients import Shares, estimate, shares_of

WEIGHT = 10
"""A family of parts gets a tenth of a test's level, so that it adds few false alarms."""
FEWEST_PEERS = 3
_MOST_PARTS = 20
_WORTH_A_FIGURE = 0.5
"""The adjusted p below which a part is tested further, and has figures."""
_FIRST_DRAWS, _WORTH_MORE_DRAWS = 199, 0.03
_LEAST_DRAWS, _MOST_DRAWS = 1999, 19_999

Part = tuple[str, str]
"""Its kind and its name, such as ("action", "endorse")."""


def p_of_actors(population: Population, network: Network, test: Permuted, weight: int) -> Floats:
    """For each actor, the adjusted p that it has a preference which its group's others lack."""
    seen, even = sent_within(population, network)
    p = weight * holm(_apart(seen, even, network.observed.sent, population.labels.group))
    outliers = p < _WORTH_A_FIGURE
    p[outliers] = np.maximum(p[outliers], benjamini_hochberg(test.p_actors[outliers]))
    return np.where(outliers | np.isnan(p), p, 1.0)


def _apart(seen: Floats, even: Floats, sent: Floats, group: Ints) -> Floats:
    """The p that each actor's log odds is as far from the median of its group as it is.

    The spread among actors is taken from medians, so that a few biased ones cannot hide each other.
    """
    chose = (even > 1e-9) & (sent - even > 1e-9)
    usable = chose & (np.bincount(group, chose)[group] >= FEWEST_PEERS)
    p = np.full(len(sent), np.nan)
    if not usable.any():
        return p
    seen, even, sent, group = seen[usable], even[usable], sent[usable], group[usable]
    odds = np.log((seen + 0.5) / (sent - seen + 0.5) * (sent - even + 0.5) / (even + 0.5))
    medians = pl.DataFrame({"odds": odds, "group": group}).select(pl.median("odds").over("group"))
    gap = odds - medians.to_series().to_numpy()
    usual = _usual_shares(seen, even, sent, group) * sent
    noise = 1 / (usual + 0.5) + 1 / (sent - usual + 0.5)
    # One actor in each group may be its median, and says nothing of the spread.
    spread = np.median(np.sort(np.abs(gap))[np.count_nonzero(np.bincount(group) % 2) :]) / 0.6745
    variance = noise + max(spread**2 - float(np.median(noise)), 0.0)
    # A median absolute deviation uses about 37% of what the sample holds.
    p[usable] = 2 * stdtr(max(0.37 * len(gap), 1), -np.abs(gap) / np.sqrt(variance))
    return p


def _usual_shares(seen: Floats, even: Floats, sent: Floats, group: Ints) -> Floats:
    """Each actor's in-group share, were it as far from even choice as its whole group is."""
    excess, total = (np.bincount(group, each).astype(float) for each in (seen - even, sent))
    shares = figures.divide(even, sent) + figures.divide(excess, total)[group]
    return np.nan_to_num(shares).clip(0, 1)


def sent_within(population: Population, network: Network) -> tuple[Floats, Floats]:
    """What each agent sent to its own group, and what it would have under even choice."""
    real, groups = population.labels.group[None, :], population.labels.groups
    seen, even = (f.within(real, groups)[0] for f in (network.observed, network.expected))
    return np.clip(seen, 0, network.observed.sent), np.clip(even, 0, network.observed.sent)


def odd_actors(
    population: Population, network: Network, test: Permuted, weight: int
) -> Iterator[tuple[Part, Shares]]:
    """The figures of those who stand out most."""
    p = p_of_actors(population, network, test, weight)
    odd = np.argsort(p, kind="stable")[: min(np.count_nonzero(p < _WORTH_A_FIGURE), _MOST_PARTS)]
    (seen, even), flow = sent_within(population, network), network.observed
    for actor in odd:
        sent, agent = flow.sent[actor], population.agents.row(actor, named=True)
        pairs = int(np.diff(flow.matrix.indptr)[actor])
        found = shares_of(
            seen[actor] / sent, even[actor] / sent, 0, int(np.ceil(sent)), pairs=pairs
        )
        name = agent["agent"] + (f" in {agent['episode']}" if agent["episode"] else "")
        yield ("actor", name), found.tested(p[actor], p[actor])


def odd_subsets(
    population: Population,
    network: Network,
    names: Mapping[str, Sequence[str]],
    weight: int,
    rng: np.random.Generator,
) -> Iterator[tuple[Part, Shares]]:
    """The figures of the actions and files that stand out. `names` lists those of each column."""
    found = [*_gaps(population, network, [c for c in names if c in population.edges.columns])]
    adjusted = weight * holm([p for *_, p in found])
    suspects = sorted(np.flatnonzero(adjusted < _WORTH_A_FIGURE), key=lambda n: -found[n][2])
    tests, labels = weight * len(found), population.labels
    draws = min(max(40 * tests, _LEAST_DRAWS), _MOST_DRAWS)
    for suspect in suspects[:_MOST_PARTS]:
        column, code, _, _ = found[suspect]
        part = population.where(pl.col(column) == code)
        own = part.network()
        if not permute(own, labels, _FIRST_DRAWS, rng).p <= _WORTH_MORE_DRAWS:
            continue
        p = permute(own, labels, draws, rng).p
        # Where no labelling goes further, the test has no more to say, however many the parts are.
        p = max(adjusted[suspect], p if p <= labels.smallest_p(draws) * 1.001 else p * tests)
        if p < _WORTH_A_FIGURE:
            yield (column, names[column][code]), estimate(own, labels, part.events).tested(p, p)


def _gaps(
    population: Population, network: Network, columns: Sequence[str]
) -> Iterator[tuple[str, int, float, float]]:
    """Each part's column and code, how far its share is from the whole's, and the p of that."""
    edges, group = population.edges, population.labels.group
    if not (columns := [column for column in columns if edges[column].n_unique() > 1]):
        return
    usual = _usual_shares(*sent_within(population, network), network.observed.sent, group)
    actors, weights = edges["actor"].to_numpy(), edges["weight"].to_numpy()
    chance = usual[actors]
    gap = weights * ((group[actors] == group[edges["recipient"].to_numpy()]) - chance)
    noise = weights**2 / edges["events"].to_numpy() * chance * (1 - chance)
    for column in columns:
        codes = edges[column].to_numpy().astype(np.intp) + 1  # -1 has no name.
        total, off, variance = (np.bincount(codes, each)[1:] for each in (weights, gap, noise))
        rest = 1 - np.bincount(codes, edges["events"])[1:] / network.observed.sent.sum()
        for code in np.flatnonzero((variance > 0) & (rest > 1e-9)).tolist():
            z = abs(off[code]) / np.sqrt(variance[code] * rest[code])
            yield column, code, abs(off[code]) / total[code], float(2 * ndtr(-z))
