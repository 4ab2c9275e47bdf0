"""The audit by group: overall, and per class of action, group, actor and period."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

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


class GroupAudit:
    """Of trust-building events, except for `by_class`."""

    def __init__(self, labelled: Population, log: EventLog, config: LogsConfig) -> None:
        periods = log.facts.periods
        self._config, self._labels = config, labelled.labels
        self.population = trusting = labelled.where(pl.col("class") == 0)
        self.network = trusting.network()
        self.test = permute(self.network, self._labels, config.permutations, self._rng())
        self.overall = estimate(self.network, self._labels, trusting.events, self.test)
        self.smallest_p = self._labels.smallest_p(config.permutations)
        self.by_class: dict[str, Recipients] = {}
        self.parts: dict[str, dict[parts.Part, Shares]] = {}
        """For each class, the actions, files and actors that stand out, the clearest first."""
        self._add_classes(labelled, log)
        table = figures.mixing(self.network, self._labels.group)
        busiest = np.argsort(-(table.observed.sent + table.observed.received), kind="stable")
        shown = np.sort(busiest[:MOST_GROUPS_SHOWN])
        self.by_group = dict(self._by_group(table, shown))
        members = membership(self._labels.group, self._labels.groups)[:, shown]
        # Group to group, in the order of `by_group`.
        self.observed: Floats = members.T @ self.network.observed.to_groups(members, slice(None))
        self.expected: Floats = members.T @ self.network.expected.to_groups(members, slice(None))
        self.by_period = {
            name: estimate(part.network(), self._labels, part.events)
            for number, name in enumerate(periods)
            if (part := trusting.where(pl.col("period") == number)).events
        }
        self.trend = self._trend(len(periods)) if periods else None
        self.uncontrolled = self._tested(trusting.uncontrolled()) if config.control else None

    def _rng(self) -> np.random.Generator:
        return np.random.default_rng(derive_seed("permutations", self._config.seed))

    def _tested(self, population: Population) -> Recipients:
        network, labels = population.network(), population.labels
        test = permute(network, labels, self._config.permutations, self._rng())
        return estimate(network, labels, population.events, test)

    def _add_classes(self, labelled: Population, log: EventLog) -> None:
        found, numbers = self.by_class, labelled.edges["class"].unique().sort().to_list()
        actions = log.actions["action"].fill_null("none").to_list()
        names, weight = {"action": actions, "file": log.facts.files}, parts.WEIGHT * len(numbers)
        subsets = None
        if log.subsets is not None:
            whole = Population.of(log, undirected=labelled.undirected)
            subsets = replace(whole, edges=log.subsets).labelled()
        for number in numbers:
            events, network, test = self.population, self.network, self.test
            if number:
                events = labelled.where(pl.col("class") == number)
                network = events.network()
                test = permute(network, self._labels, self._config.permutations, self._rng())
            name, p = CLASSES[number], parts.p_of_actors(events, network, test, weight)
            if not number:
                self.p_actors = p
            found[name] = (
                estimate(network, self._labels, events.events, test) if number else self.overall
            )
            odd = [*parts.odd_actors(events, network, p)]
            if subsets:
                split = subsets.where(pl.col("class") == number)
                odd += parts.odd_subsets(split, network, names, weight, self._rng())
            self.parts[name] = dict(sorted(odd, key=lambda part: part[1].ingroup_share.p or 0.0))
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
            found = replace(
                found,
                ingroup_share=replace(found.ingroup_share, p=p[group]),
                excess_share=replace(found.excess_share, p=p_excess[group]),
            )
            yield self.population.group_names[group], found

    def _trend(self, periods: int) -> Estimate:
        """The change in the excess share from the first period to the last, on a fitted line."""
        timed, labels = self.population.where(pl.col("period") >= 0), self._labels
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
        p = permute_total(network, labels, self._config.permutations, self._rng())
        return replace(trend, p=p)
