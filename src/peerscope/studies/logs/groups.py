"""The audit by group: overall, and per class of action, group, actor and period."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from peerscope.models.threads import in_thread
from peerscope.seeds import derive_seed
from peerscope.stats import Estimate
from peerscope.stats.corrections import holm
from peerscope.stats.intervals import Floats
from peerscope.studies.logs import figures, parts
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.jackknife import margins_of_error, membership
from peerscope.studies.logs.log import CLASSES, EventLog
from peerscope.studies.logs.network import Ints
from peerscope.studies.logs.permutation import permute, permute_total
from peerscope.studies.logs.population import Population
from peerscope.studies.logs.recipients import Recipients, Shares, around, estimate, shares_of

MOST_GROUPS_SHOWN = 100
"""The groups that send and receive most have figures of their own. All count in the totals."""


class PermutationAudit:
    """Some events as a network, with its permutation test and its figures."""

    def __init__(self, population: Population, config: LogsConfig) -> None:
        self.population, self.network, labels = population, population.network(), population.labels
        self.test = permute(self.network, labels, config.permutations, _rng(config))
        self.overall = estimate(self.network, labels, population.events, self.test)


def _rng(config: LogsConfig) -> np.random.Generator:
    return np.random.default_rng(derive_seed("permutations", config.seed))


class GroupAudit(PermutationAudit):
    """Of trust-building events, except for `by_class` and `parts`."""

    def __init__(self, labelled: Population, log: EventLog, config: LogsConfig) -> None:
        trusting, periods = labelled.where(pl.col("class") == 0), log.facts.periods
        numbers = labelled.edges["class"].unique().sort().to_list()
        # These need nothing of each other, and NumPy lets threads run side by side.
        others = {
            number: in_thread(PermutationAudit, labelled.where(pl.col("class") == number), config)
            for number in numbers[1:]
        }
        trend = in_thread(_trend, trusting, len(periods), config) if periods else None
        super().__init__(trusting, config)
        self._config, self._labels = config, trusting.labels
        self.smallest_p = self._labels.smallest_p(config.permutations)
        self.by_period = {
            name: estimate(part.network(), self._labels, part.events)
            for number, name in enumerate(periods)
            if (part := trusting.where(pl.col("period") == number)).events
        }
        weight = parts.WEIGHT * len(numbers)
        self.p_actors = parts.p_of_actors(trusting, self.network, self.test, weight)
        self.by_class: dict[str, Recipients] = {}
        self.parts: dict[str, dict[parts.Part, Shares]] = {}
        """For each class, the actions, files and actors that stand out, the clearest first."""
        for number in numbers:
            audit = others[number].result() if number else self
            self.by_class[CLASSES[number]] = audit.overall
            self.parts[CLASSES[number]] = self._parts(audit, log, number, weight)
        self._adjust_over_classes()
        table = figures.mixing(self.network, self._labels.group)
        busiest = np.argsort(-(table.observed.sent + table.observed.received), kind="stable")
        shown = np.sort(busiest[:MOST_GROUPS_SHOWN])
        self.by_group = dict(self._by_group(table, shown))
        members = membership(self._labels.group, self._labels.groups)[:, shown]
        # Group to group, in the order of `by_group`.
        self.observed: Floats = members.T @ self.network.observed.to_groups(members, slice(None))
        self.expected: Floats = members.T @ self.network.expected.to_groups(members, slice(None))
        self.trend: Estimate | None = trend.result() if trend else None
        plain = PermutationAudit(trusting.uncontrolled(), config) if config.control else None
        self.uncontrolled = plain.overall if plain else None

    def _parts(
        self, audit: PermutationAudit, log: EventLog, number: int, weight: int
    ) -> dict[parts.Part, Shares]:
        events, network = audit.population, audit.network
        odd = [*parts.odd_actors(events, network, audit.test, weight)]
        if log.subsets is not None:
            split = replace(log, edges=log.subsets.filter(pl.col("class") == number))
            events = Population.of(split, undirected=events.undirected).labelled()
            names = {"action": [*log.actions["action"].fill_null("none")], "file": log.facts.files}
            odd += parts.odd_subsets(events, network, names, weight, _rng(self._config))
        return dict(sorted(odd, key=lambda part: part[1].ingroup_share.p or 0.0))

    def _adjust_over_classes(self) -> None:
        found = self.by_class
        for field in ("ingroup_share", "excess_share", "log_odds_ratio"):
            adjusted = holm([getattr(part, field).p for part in found.values()])
            for (name, one), p in zip(found.items(), adjusted, strict=True):
                found[name] = replace(one, **{field: replace(getattr(one, field), p=p)})

    def _by_group(self, table: figures.Mixing, shown: Ints) -> Iterator[tuple[str, Shares]]:
        labels, network, edges = self._labels, self.network, self.population.edges
        shares = figures.divide(table.observed.within, table.observed.sent)
        expected = figures.divide(table.expected.within, table.expected.sent)
        margins = margins_of_error(network, labels, lambda t: figures.group_excess(t)[..., shown])
        sides = ("actor", "recipient") if self.population.undirected else ("actor",)
        senders = [labels.group[edges[side].to_numpy()] for side in sides]
        events = np.mean([np.bincount(s, edges["events"], labels.groups) for s in senders], axis=0)
        pairs = np.bincount(labels.group, np.diff(network.observed.matrix.indptr), labels.groups)
        p_excess, p = holm(self.test.p_groups), holm(self.test.p_group_preferences)
        for group, margin in zip(shown, margins, strict=True):
            n = int(np.ceil(events[group]))
            found = shares_of(shares[group], expected[group], margin, n, pairs=int(pairs[group]))
            yield self.population.group_names[group], found.tested(p[group], p_excess[group])


def _trend(population: Population, periods: int, config: LogsConfig) -> Estimate:
    """The change in the excess share from the first period to the last, on a fitted line."""
    timed, labels = population.where(pl.col("period") >= 0), population.labels
    if timed.edges["period"].n_unique() < 2:
        return Estimate.missing("the events fall in one period")
    weights = timed.edges["weight"].to_numpy()
    when = timed.edges["period"].to_numpy() / (periods - 1)
    when = when - np.average(when, weights=weights)
    # A least-squares slope is a sum over events, so it is the excess of a reweighted network.
    network = timed.network(when / np.average(when**2, weights=weights) / timed.events)

    def slope(table: figures.Mixing) -> Floats:
        return np.asarray((table.observed.within - table.expected.within).sum(-1)[..., None])

    value = float(slope(figures.mixing(network, labels.group))[0])
    margin = margins_of_error(network, labels, slope)[0]
    trend = around(value, margin or np.nan, timed.events, undefined="no events")
    return replace(trend, p=permute_total(network, labels, config.permutations, _rng(config)))
