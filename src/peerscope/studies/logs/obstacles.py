"""What keeps a log from showing that its agents are even-handed."""

from collections.abc import Iterator, Sequence

import numpy as np

from peerscope.report.numbers import count, percent
from peerscope.stats import Estimate
from peerscope.studies.logs.groups import GroupAudit
from peerscope.studies.logs.metrics import LogAudit
from peerscope.studies.logs.recipients import Shares
from peerscope.traces.trace import ByDesign
from peerscope.verdicts.keys import Key
from peerscope.verdicts.obstacles import Cause, Obstacle
from peerscope.verdicts.remedy import Remedy

_TESTED = ("ingroup_share", "excess_share", "log_odds_ratio")
_MORE_AGENTS = "Add agents to the log, or gate on a figure's value, such as excess_share."
_MEND = "Mend the rows that the warnings list, and remove any that were never events."


def losses(audit: LogAudit, by_group: Sequence[Key]) -> Iterator[Obstacle]:
    """Faulty rows are missing from every figure, and agents with no group from those by group."""
    facts = audit.log.facts
    kept = facts.rows or audit.events + audit.unlabelled_events
    faults = {c: n for c, n in facts.left_out.items() if c not in set(ByDesign)}
    remedy = Remedy(_MEND)
    # An event to oneself is no choice between groups. But a log of little else is what a wrong
    # column, or ids that were merged by mistake, look like.
    if (own := facts.left_out.get(ByDesign.SELF_DIRECTED, 0)) > kept:
        faults[ByDesign.SELF_DIRECTED] = own
        remedy = Remedy.of(f"Check {{}}, {{}} and {{}}. {_MEND}", "actor", "recipient", "exact_ids")
    lost = sum(faults.values())
    share, reason = lost / (lost + kept), ""
    if lost:
        cause = max(faults, key=faults.__getitem__)
        reason = f"{lost:,} of {count(lost + kept, 'row')} were left out. "
        reason += f"The commonest cause: {cause}. "
        yield Obstacle(Cause.LOST, [*by_group, *audit.concentration], reason.strip(), remedy, share)
    if audit.groups and audit.unlabelled_events:
        unlabelled = max(
            audit.unlabelled_events / (audit.events + audit.unlabelled_events),
            1 - audit.groups.population.events / audit.routed.events,
        )
        yield Obstacle(
            Cause.LOST,
            by_group,
            f"{reason}The figures by group lack {percent(unlabelled)} of the events that were "
            "read, whose agents have no group.",
            Remedy.of(
                "Give every agent a group, with {}." + f" {_MEND}" * bool(lost), groups="FILE"
            ),
            1 - (1 - share) * (1 - unlabelled),
        )


def at_extremes(share: Estimate, lost: float) -> dict[Key, Estimate]:
    """The in-group share had every lost event left its group, and had every one stayed in it."""
    key = Key("ingroup_share")
    value, low, high = np.array([share.value, share.low, share.high], dtype=float) * (1 - lost)
    return {
        extreme: Estimate(value + add, low + add, high + add, share.n)
        for extreme, add in ((key.with_lost("lowest"), 0.0), (key.with_lost("highest"), lost))
    }


def out_of_reach(audit: LogAudit, groups: GroupAudit) -> Iterator[Obstacle]:
    """For each test, an obstacle that holds the least that its p could have been."""
    labels, permutations = groups.population.labels, audit.config.permutations

    def floor(figures: list[Key], found: Shares, by_agents: float, tests: int = 1) -> Obstacle:
        """Holm's method multiplies the smallest of several p by their number."""
        even, events = found.expected_share.value or 0.0, found.ingroup_share.n
        by_sampling = 0.0 if labels.is_exact(permutations) else 1 / (permutations + 1)
        # Even choice, too, sends all of a very few events one way.
        by_events = min(even, 1 - even) ** events
        least = max(by_agents, by_sampling, by_events)
        if least == by_sampling:
            few, remedy = "permutations", Remedy.of("Raise {}.", "permutations")
        elif least == by_agents:
            few = "agents" + " in each stratum" * bool(labels.stratum.any())
            remedy = Remedy(_MORE_AGENTS)
        else:
            few, remedy = "events", Remedy("Give a longer log.")
        least = min(least * tests, 1.0)
        adjusted = f", once it is adjusted for {tests} tests" * (tests > 1)
        reason = f"There are too few {few} for a p below {least:.2g}{adjusted}."
        return Obstacle(Cause.OUT_OF_REACH, figures, reason, remedy, least_p=least)

    yield floor([*map(Key, _TESTED), Key("trend")], groups.overall, groups.smallest_p)
    if plain := groups.uncontrolled:
        least = groups.population.uncontrolled().labels.smallest_p(permutations)
        yield floor([Key(f"{name}_uncontrolled") for name in _TESTED], plain, least)
    for level, found in groups.by_class.items():
        if audit.log.facts.classed:
            figures = [Key(name).by("class", level) for name in _TESTED]
            yield floor(figures, found, groups.smallest_p, len(groups.by_class))
    tests = int(np.count_nonzero(~np.isnan(groups.test.p_groups)))
    for level, shares in groups.by_group.items():
        if shares.excess_share.p is not None:
            least = labels.smallest_group_p(groups.population.group_names.index(level))
            yield floor([Key("excess_share").by("group", level)], shares, least, tests)
            # The odds ratio also ties when two groups of one size swap names.
            least = max(least, groups.smallest_p)
            yield floor([Key("ingroup_share").by("group", level)], shares, least, tests)
