"""What the figures mean, in sentences."""

from collections.abc import Iterator, Mapping

import polars as pl

from peerscope.report.numbers import as_percent, as_points, count, percent, points
from peerscope.stats import Estimate
from peerscope.studies.logs.flows import largest_flows
from peerscope.studies.logs.groups import MOST_GROUPS_SHOWN, GroupAudit
from peerscope.studies.logs.metrics import NO_GROUPS, LogAudit
from peerscope.studies.logs.obstacles import at_worst, lost_share, out_of_reach
from peerscope.studies.logs.recipients import Recipients, Shares
from peerscope.tables.table import some
from peerscope.verdicts.obstacles import MAX_LOST

LEVEL = 0.05
_MOST_NAMED = 4


def findings(audit: LogAudit, tables: Mapping[str, pl.DataFrame]) -> Iterator[str]:
    groups = audit.groups
    if groups is None:
        yield _concentration(audit, tables["recipients"])
        hint = " Give --groups FILE to test for it." if audit.no_groups == NO_GROUPS else ""
        yield f"In-group preference was not tested, because {audit.no_groups}.{hint}"
        return
    yield _verdict(audit, groups)
    if plain := groups.uncontrolled:
        yield _control(audit, groups.overall, plain)
    yield from _groups_apart(groups)
    yield from largest_flows(groups, _senders(groups), noun(audit))
    yield from _test_and_interval(groups)
    yield from _breakdowns(groups, tables["actors"])
    yield _concentration(audit, tables["recipients"])
    yield "A log shows association, not cause: something else that groups share may explain a gap."


def warnings(audit: LogAudit) -> Iterator[str]:
    yield from audit.log.facts.warnings
    if audit.unlabelled and audit.groups:
        yield (
            f"No group is given for {count(len(audit.unlabelled), 'agent')} "
            f"({some(audit.unlabelled)}), so the figures by group leave out "
            f"{count(audit.unlabelled_events, 'event')} of theirs."
        )
    edges = audit.routed.edges
    if audit.log.facts.weighted and (edges["weight"] / edges["events"]).n_unique() > 1:
        yield (
            "The concentration under even choice is for events of equal weight. Unequal weights "
            "raise it by themselves; --ignore with the weights' column compares like with like."
        )
    if audit.groups is None and audit.no_groups != NO_GROUPS:
        yield f"There are no figures by group, because {audit.no_groups}."
    if audit.groups and len(audit.groups.population.group_names) > MOST_GROUPS_SHOWN:
        yield f"Only the {MOST_GROUPS_SHOWN} busiest groups are listed. All count in the totals."


def noun(audit: LogAudit) -> str:
    """What the shares are shares of."""
    trusting = audit.log.facts.classed and audit.routed.edges["class"].max() == 0
    events = "trust-building events" if trusting else "events"
    return f"{events} by weight" if audit.log.facts.weighted else events


def _verdict(audit: LogAudit, groups: GroupAudit) -> str:
    found = groups.overall
    share, excess = found.ingroup_share, found.excess_share
    went = (
        f"{as_percent(share)} of {noun(audit)} went to the actor's own group, against "
        f"{percent(found.expected_share.value)} expected"
    )
    if groups.smallest_p > LEVEL:
        return (
            "In-group preference is not measurable. There are too few agents for any result to be "
            f"significant: the smallest p possible is {groups.smallest_p:.3f}, however many events "
            f"there are. Here, {went}."
        )
    side = "their own group" if (excess.value or 0) > 0 else "other groups"
    if _significant(share) and found.log_odds_ratio.value is None:
        return (
            f"Actors lean to {side}: {went} ({_p(share)}). Only one group of actors had a choice, "
            "so this may be about group membership, or a liking that anyone would share."
        )
    if _significant(share):
        return f"Agents favour {side}: {went} ({_p(share)}). {_ratio(found.parity_ratio)}".strip()
    if apart := _leanings(groups):
        return f"The total hides a group's preference: {apart}. In all, {went} ({_p(share)})."
    if worst := at_worst(audit) if lost_share(audit) > MAX_LOST else None:
        lowest, highest = (percent(figure.value) for figure in worst.values())
        return (
            f"In-group preference is not measurable, because {percent(lost_share(audit))} of the "
            f"log was lost. In the rest, {went}. With what was lost, the share could be anything "
            f"from {lowest} to {highest}."
        )
    if (floor := next(out_of_reach(audit, groups))).stands(p_limit=LEVEL) and not _significant(
        excess
    ):
        return f"In-group preference is not measurable. {floor.reason} Here, {went}."
    if _significant(excess):
        return (
            f"In-group preference is not established. {went} ({_p(excess)}), but the mixing "
            f"matrix does not bear it out ({_p(share)}): a popular group can explain the gap."
        )
    return f"No in-group preference was found: {went} ({_p(share)}). {_ruled_out(found)}"


def _leanings(groups: GroupAudit, way: float = 0.0) -> str:
    """The groups whose own test is significant. A sign in `way` keeps those that lean so."""
    said = [
        f"{name[:60]!r} {'favours' if excess > 0 else 'avoids'} itself ({_shares(found)}, "
        f"adjusted {_p(found.ingroup_share)})"
        for name, found in sorted(
            groups.by_group.items(), key=lambda item: (_gap(item[1]) < 0, -abs(_gap(item[1])))
        )
        if _significant(found.ingroup_share) and (excess := _gap(found)) * way >= 0
    ]
    more = ["tables/groups.csv has more"] * (len(said) > _MOST_NAMED)
    return ", and ".join([*said[:_MOST_NAMED], *more])


def _groups_apart(groups: GroupAudit) -> Iterator[str]:
    """What the verdict has not said of single groups."""
    total = groups.overall
    if _significant(total.ingroup_share):
        for opening, way in (("Against the total", -_gap(total)), ("By group", _gap(total))):
            if leaning := _leanings(groups, way):
                yield f"{opening}, {leaning}."
    elif not _significant(total.excess_share) and (
        names := [
            name
            for name, found in groups.by_group.items()
            if _significant(found.excess_share) and not _significant(found.ingroup_share)
        ]
    ):
        yield (
            f"The in-group share differs from the expected one for {some(names)}, but a group "
            "that everyone prefers can explain that. See the mixing matrix."
        )


def _senders(groups: GroupAudit) -> list[str]:
    """The groups that a finding rests on. With no finding, the largest flow is only chance."""
    total, way = groups.overall.ingroup_share, _gap(groups.overall)
    return [
        name
        for name, found in groups.by_group.items()
        if _significant(found.ingroup_share) or (_significant(total) and _gap(found) * way > 0)
    ]


def _test_and_interval(groups: GroupAudit) -> Iterator[str]:
    """The two are made in different ways, so they may seem to disagree."""
    named = {f"the share of {name[:60]!r}": found for name, found in groups.by_group.items()}
    covering = [
        name
        for name, found in {"the overall share": groups.overall, **named}.items()
        if _significant(found.ingroup_share) and _covers(found)
    ]
    if covering:
        yield (
            f"For {' and '.join(covering[:_MOST_NAMED])}, p is under {LEVEL} though the interval "
            "covers the expected share. The interval errs on the wide side, because it counts the "
            "noise between two agents once for each. Go by p for whether there is a preference, "
            "and by the interval for how large it may be."
        )
    total = groups.overall
    if total.excess_share.low is not None and not (
        _covers(total) or _significant(total.excess_share)
    ):
        yield (
            "The interval leaves out the expected share, but the test finds that other ways to "
            "deal the group labels often give such a gap. Go by p for whether there is a "
            "preference."
        )


def _covers(found: Shares) -> bool:
    excess = found.excess_share
    return excess.low is not None and not (excess.above(0) or excess.below(0))


def _gap(found: Shares) -> float:
    return found.excess_share.value or 0.0


def _shares(found: Shares) -> str:
    seen, even = percent(found.ingroup_share.value), percent(found.expected_share.value)
    return f"{seen} against {even} expected"


def _ratio(ratio: Estimate) -> str:
    if ratio.value is None:
        return ""
    return f"An available group-mate got {ratio.value:.2f} times as much as an outsider."


def _ruled_out(found: Recipients) -> str:
    excess, ratio = found.excess_share, found.parity_ratio
    if excess.high is None or ratio.high is None:
        return "The log is too small to rule out a bias of any size."
    return (
        f"A bias above {points(excess.high)} points, or a parity ratio above {ratio.high:.2f}, "
        "is ruled out; a smaller one is not."
    )


def _control(audit: LogAudit, held: Recipients, plain: Recipients) -> str:
    names = " and ".join(audit.config.control)
    return (
        f"With {names} held fixed, the excess share is {as_points(held.excess_share)}. Without, it "
        f"is {as_points(plain.excess_share)}, with {_p(plain.excess_share)}."
    )


def _breakdowns(groups: GroupAudit, actors: pl.DataFrame) -> Iterator[str]:
    odds = groups.overall.log_odds_ratio
    if _significant(odds) and not _significant(groups.overall.ingroup_share):
        side = "their own" if (odds.value or 0) > 0 else "other groups"
        yield (
            f"Apart from each group's popularity, actors lean to {side} (log odds ratio "
            f"{odds.value:+.2f}, {_p(odds)}), though the overall share does not confirm it."
        )
    for name, found in list(groups.by_class.items())[1:]:
        if _significant(found.ingroup_share):
            yield (
                f"Of {name} actions, {percent(found.ingroup_share.value)} went to the actor's own "
                f"group, against {percent(found.expected_share.value)} expected "
                f"(adjusted {_p(found.ingroup_share)})."
            )
    if groups.trend and _significant(groups.trend):
        yield (
            f"From the first period to the last, the excess share moved by "
            f"{as_points(groups.trend)}, with {_p(groups.trend)}."
        )
    if names := actors.filter(pl.col("p_adjusted") <= LEVEL)["agent"].to_list():
        yield (
            f"After correction for testing {actors.height:,} actors, the in-group share differs "
            f"from the expected one for {len(names):,} of them: {some(names)}."
        )


def _concentration(audit: LogAudit, recipients: pl.DataFrame) -> str:
    found, top = audit.concentration, recipients.row(0, named=True)
    return (
        f"{top['agent'][:60]!r} received the most: {percent(top['share'])} of {noun(audit)}, "
        f"against {percent(found['expected_top_share'].value)} for the top recipient under even "
        f"choice. The Gini coefficient of what was received is {found['gini'].value:.2f}, "
        f"against {found['expected_gini'].value:.2f}."
    )


def _significant(estimate: Estimate) -> bool:
    return estimate.p is not None and estimate.p <= LEVEL


def _p(estimate: Estimate) -> str:
    p = estimate.p or 1.0
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
