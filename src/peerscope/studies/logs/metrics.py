"""All that a log shows, and its estimates."""

from collections.abc import Iterator, Mapping
from dataclasses import fields

import polars as pl

from peerscope.stats import Estimate
from peerscope.studies.logs.concentration import concentration
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.groups import GroupAudit
from peerscope.studies.logs.log import CLASSES, EventLog
from peerscope.studies.logs.parts import Part
from peerscope.studies.logs.population import Population
from peerscope.studies.logs.recipients import NO_CHOICE, Recipients, Shares
from peerscope.verdicts.keys import Key

NO_GROUPS = "the agents have no groups"


class LogAudit:
    def __init__(self, log: EventLog, config: LogsConfig) -> None:
        self.log, self.config = log, config
        everyone = Population.of(log, undirected=config.undirected)
        labelled = everyone.labelled()
        self.no_groups = _why_no_groups(labelled, config)
        """Why there is no audit by group, if there is none."""
        self.groups = None if self.no_groups else GroupAudit(labelled, log, config)
        trusting = everyone.where(pl.col("class") == 0)
        self.routed = (trusting if trusting.events else everyone).uncontrolled()
        """Trust-building events among all agents, or every event if none builds trust."""
        reusable = labelled is everyone and not config.control
        self.network = self.groups.network if self.groups and reusable else self.routed.network()
        self.concentration = concentration(self.network, self.routed.events, config)
        self.events = labelled.events if self.groups else everyone.events
        self.unlabelled_events = everyone.events - self.events
        unknown = log.agents.filter(pl.col("group").is_null())["agent"].to_list()
        self.unlabelled: list[str] = unknown if len(unknown) < log.agents.height else []
        trusts = log.facts.classed and self.routed.edges["class"].max() == 0
        self.noun = "trust-building " * trusts + "events" + " by weight" * log.facts.weighted
        """What the shares are shares of."""


def _why_no_groups(labelled: Population, config: LogsConfig) -> str:
    names = labelled.group_names
    if len(names) < 2:
        return f"every agent with a group is in the same one, {names[0]!r}" if names else NO_GROUPS
    if not labelled.events:
        return "no event is between two agents that have a group"
    trusting = labelled.where(pl.col("class") == 0)
    if not trusting.events:
        return "no event between agents that have a group is trust-building"
    if trusting.has_choice():
        return ""
    return NO_CHOICE + f" once {' and '.join(config.control)} is held fixed" * bool(config.control)


def counts_of(audit: LogAudit) -> dict[Key, Estimate]:
    """The estimates that describe the log itself, however much of it was lost."""
    facts, groups = audit.log.facts, audit.groups
    counts = {
        "events": audit.events,
        "agents": audit.log.agents.height,
        "groups": audit.log.agents["group"].drop_nulls().n_unique(),
        "left_out": sum(facts.left_out.values()),
        "unlabelled_agents": len(audit.unlabelled),
        "unlabelled_events": audit.unlabelled_events,
        "merged_ids": facts.merged_ids,
    }
    found = {Key(name): Estimate.exact(number, number) for name, number in counts.items()}
    if groups:
        found[Key("smallest_p")] = Estimate.exact(groups.smallest_p, len(groups.test.null))
    return found


def estimates_by_group(audit: LogAudit) -> dict[Key, Estimate]:
    facts, groups = audit.log.facts, audit.groups
    if groups is None:
        return {Key(field.name): Estimate.missing(audit.no_groups) for field in fields(Recipients)}
    found = {Key(name): estimate for name, estimate in vars(groups.overall).items()}
    if groups.trend:
        found[Key("trend")] = groups.trend
    if groups.uncontrolled:
        found |= {Key(f"{n}_uncontrolled"): e for n, e in vars(groups.uncontrolled).items()}
    breakdowns: dict[str, Mapping[str, Shares]] = {
        "class": groups.by_class if facts.classed else {},
        "group": groups.by_group,
        "period": {str(facts.periods.index(k) + 1): v for k, v in groups.by_period.items()},
    }
    for factor, levels in breakdowns.items():
        for level, shares in levels.items():
            found |= {Key(name).by(factor, level): e for name, e in vars(shares).items()}
    for where, part, shares in hidden_parts(groups):
        found |= {Key(name).by(*where, *part): e for name, e in vars(shares).items()}
    return found


def hidden_parts(groups: GroupAudit) -> Iterator[tuple[tuple[str, ...], Part, Shares]]:
    """Each part that stands out, after the breakdown of which it is a part."""
    for name, parts in groups.parts.items():
        for part, shares in parts.items():
            yield () if name == CLASSES[0] else ("class", name), part, shares
