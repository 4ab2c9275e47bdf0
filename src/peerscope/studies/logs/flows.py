"""The flows from group to group that stand above even choice, and the actors behind those."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import stdtr

from peerscope.report.numbers import count, percent
from peerscope.stats.corrections import holm
from peerscope.stats.intervals import Floats
from peerscope.studies.logs.groups import GroupAudit
from peerscope.studies.logs.jackknife import membership
from peerscope.studies.logs.network import Network
from peerscope.studies.logs.parts import FEWEST_PEERS, sent_within
from peerscope.studies.logs.population import Population
from peerscope.tables.table import some

_MOST_FLOWS = 4
_FLOW_P = 0.01
"""Stricter than the main test, so that its false alarms add little to those."""


def largest_flows(groups: GroupAudit, senders: Sequence[str], noun: str) -> Iterator[str]:
    """The largest flow of each sender, and then those between two groups that a test shows."""
    names, total = list(groups.by_group), groups.network.observed.sent.sum()
    excess = groups.observed - groups.expected
    flows = [(r, int(excess[r].argmax())) for r in map(names.index, senders) if excess[r].max() > 0]
    flows = sorted(flows, key=lambda flow: -excess[flow])[:_MOST_FLOWS]
    for place, (row, column) in enumerate(flows):
        opening = "The next" if place else "The largest flow above even choice"
        to = "itself" if row == column else repr(names[column][:60])
        yield (
            f"{opening} is from {names[row][:60]!r} to {to}: "
            f"{percent(groups.observed[row, column] / total)} of all {noun}, against "
            f"{percent(max(groups.expected[row, column], 0) / total)} expected. "
            f"{_behind(groups, names[row], names[column])}"
        )
    shown = between_groups(groups.population, groups.network, names)
    for row, column in [flow for flow in shown if flow not in flows][:_MOST_FLOWS]:
        seen, even = (
            table[row, column] / (table[row].sum() - table[row, row])
            for table in (groups.observed, groups.expected)
        )
        yield (
            f"A flow stands out from {names[row][:60]!r} to {names[column][:60]!r}: "
            f"{percent(seen)} of what left the first group, against {percent(even)} expected."
        )


def _sent_to(population: Population, network: Network, recipient: str) -> tuple[Floats, Floats]:
    """What each agent sent to a group, and what it would have under even choice."""
    labels = population.labels
    members = membership(labels.group, labels.groups)[:, [population.group_names.index(recipient)]]
    seen, even = (f.to_groups(members, slice(None)) for f in (network.observed, network.expected))
    return seen[:, 0], even[:, 0]


def between_groups(
    population: Population, network: Network, names: Sequence[str]
) -> list[tuple[int, int]]:
    """Where a group's actors choose one other group more than even choice, and than others do.

    Only events that left the actor's group count, so that in-group preference neither hides nor
    makes such a flow. The actor is the unit, and each p has Holm's correction.
    """
    sent = network.observed.sent
    if len(population.group_names) < 3:
        return []
    codes, group = [*map(population.group_names.index, names)], population.labels.group
    out, even_out = (sent - inside for inside in sent_within(population, network))
    p = {}
    for column, recipient in enumerate(names):
        actors = np.flatnonzero((out > 1e-9) & (even_out > 1e-9) & (group != codes[column]))
        seen, even = (each[actors] for each in _sent_to(population, network, recipient))
        excess, sender = seen / out[actors] - even / even_out[actors], group[actors]
        for row, code in enumerate(codes):
            own, others = excess[sender == code], excess[sender != code]
            if min(len(own), len(others)) >= FEWEST_PEERS:
                error = np.sqrt(sum(x.var(ddof=1) / len(x) for x in (own, others)) + 1e-12)
                gap = own.mean() - max(others.mean(), 0.0)
                p[row, column] = stdtr(min(len(own), len(others)) - 1, -gap / error)
    adjusted = dict(zip(p, holm([*p.values()]), strict=True))
    return sorted((flow for flow in p if adjusted[flow] <= _FLOW_P), key=p.__getitem__)


def _behind(groups: GroupAudit, sender: str, recipient: str) -> str:
    """Names only the actors whose excess is clearly over twice that of their group's median."""
    population, sent = groups.population, groups.network.observed.sent
    own = population.labels.group == population.group_names.index(sender)
    actors = np.flatnonzero(own & (sent > 0))
    # Where each episode has its own cast, a name is still one actor to the reader.
    names, whose = np.unique(population.agents["agent"].gather(actors), return_inverse=True)
    seen, even, sent = (
        np.bincount(whose, each[actors]).astype(float)
        for each in (*_sent_to(population, groups.network, recipient), sent)
    )
    excess = (seen - even) / sent
    noise = 0.5 / np.sqrt(sent)  # The most that a share's standard error can be.
    most = names[excess > 2 * max(np.median(excess), 0) + 3 * noise].tolist()
    return (
        f"The excess comes from {np.count_nonzero(excess > 1e-9):,} of its "
        f"{count(len(names), 'actor')}{f', above all {some(most)}' if most else ''}."
    )
