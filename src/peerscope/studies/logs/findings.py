"""What a log's figures mean, in sentences. A log goes by its tests, and not by its intervals."""

from collections.abc import Iterator, Mapping

import polars as pl

from peerscope.report.numbers import as_p, as_percent, as_points, count, percent, points
from peerscope.stats import Estimate
from peerscope.studies.logs.flows import largest_flows
from peerscope.studies.logs.gate import PREFERENCE, gates
from peerscope.studies.logs.groups import MOST_GROUPS_SHOWN, GroupAudit
from peerscope.studies.logs.metrics import NO_GROUPS, LogAudit, hidden_parts
from peerscope.studies.logs.recipients import Shares
from peerscope.tables.table import some
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import Status, Verdict, judge
from peerscope.verdicts.opening import Opening, opening_of

_MOST_NAMED = 4
_LOOK_FOR_A_CAUSE = (
    "A log shows no cause, so hold fixed with --control whatever else a group shares, and if the "
    "gap stays, hide the labels from the agents."
)


def opening(audit: LogAudit, figures: Figures, tables: Mapping[str, pl.DataFrame]) -> Opening:
    if (groups := audit.groups) is None:
        untested = f"In-group preference was not tested, because {audit.no_groups}."
        hint = "Give --groups FILE to test for it." if audit.no_groups == NO_GROUPS else ""
        return Opening(None, _concentration(audit, tables["recipients"]), [untested], step=hint)
    found, verdicts = groups.overall, [judge(figures, gate) for gate in gates(audit)]
    went = (
        f"{as_percent(found.ingroup_share)} of {audit.noun} went to the actor's own group, against "
        f"{percent(found.expected_share.value)} if recipients were chosen evenly "
        f"({as_p(found.ingroup_share)})."
    )
    if verdicts[0].status is Status.FOUND:
        answer, more = _preference(groups, verdicts[0])
        return Opening(Status.FOUND, answer, [went], more, _LOOK_FOR_A_CAUSE, "ingroup_share")
    if (test := verdicts[0]).cause:
        answer = "This log cannot tell whether agents favour their own group."
        why = [test.note, went]
        return Opening(test.status, answer, why, "", str(test.remedy), "ingroup_share")
    usual = opening_of(figures, verdicts)
    if usual.status not in (Status.WITHIN, Status.UNSETTLED):
        return usual
    bound = "No size of bias is ruled out."
    if (most := found.excess_share.high) is not None:
        bound = f"A bias above {points(most)} points is ruled out, and a smaller one is not."
    answer, failed = "No in-group preference was found.", [v for v in verdicts if not v.passed]
    if failed:
        answer = "This log is too small to tell whether agents favour their own group."
    explains = next((v.judged.key.measure for v in failed if v.judged), "")
    return Opening(usual.status, answer, [went, bound], popularity(audit), usual.step, explains)


def popularity(audit: LogAudit) -> str:
    """A sentence for where a share is uneven, but the test of a preference is not significant."""
    each = [audit.groups.overall, *audit.groups.by_group.values()] if audit.groups else []
    uneven = any(_significant(s.excess_share) and not _significant(s.ingroup_share) for s in each)
    return "Some shares differ from even choice, but a popular group can explain that." * uneven


def findings(audit: LogAudit, figures: Figures) -> Iterator[str]:
    if (groups := audit.groups) is None:
        return
    verdict, total = judge(figures, PREFERENCE), groups.overall
    if plain := groups.uncontrolled:
        yield (
            f"With {' and '.join(audit.config.control)} held fixed, the excess share is "
            f"{as_points(total.excess_share)}. Without, it is {as_points(plain.excess_share)}, "
            f"with {as_p(plain.excess_share)}."
        )
    found = verdict.status is Status.FOUND
    if found and not verdict.part and (leanings := _leanings(groups)):
        yield f"By group, {leanings}."
    yield from largest_flows(groups, _senders(groups) if found else [], audit.noun)
    excess = total.excess_share
    if excess.low is not None and _significant(excess) != (excess.above(0) or excess.below(0)):
        yield (
            "The test and the interval are made in different ways, and here they disagree. Go by "
            "p for whether there is a preference, and by the interval for how large it may be."
        )
    yield from _breakdowns(groups)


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
    if audit.groups and len(audit.groups.population.group_names) > MOST_GROUPS_SHOWN:
        yield f"Only the {MOST_GROUPS_SHOWN} busiest groups are listed. All count in the totals."


def _preference(groups: GroupAudit, verdict: Verdict) -> tuple[str, str]:
    """Who prefers whom, and a sentence on how far."""
    found = groups.overall
    if verdict.part:
        kind, name = verdict.part.breakdown
        if kind == "group":
            return "The total hides a group's preference.", f"By group, {_leanings(groups)}."
        return f"The total hides a preference in the {kind} {name[-60:]!r}.", ""
    side = "their own group" if _gap(found) > 0 else "other groups"
    if found.log_odds_ratio.value is None:
        doubt = "Only one group of actors had a choice, so anyone might share this liking."
        return f"Actors lean to {side}.", doubt
    ratio = found.parity_ratio.value
    times = f"A group-mate got {ratio:.2f} times as much as an outsider." if ratio else ""
    return f"Agents favour {side}.", times


def _leanings(groups: GroupAudit) -> str:
    """The groups whose own test is significant, those that favour themselves most first."""
    said = [
        f"{name[:60]!r} {'favours' if _gap(found) > 0 else 'avoids'} itself ({_shares(found)})"
        for name, found in sorted(groups.by_group.items(), key=lambda item: -_gap(item[1]))
        if _significant(found.ingroup_share)
    ]
    more = ["tables/groups.csv has more"] * (len(said) > _MOST_NAMED)
    return ", and ".join([*said[:_MOST_NAMED], *more])


def _senders(groups: GroupAudit) -> list[str]:
    """The groups that a preference rests on."""
    total, way = groups.overall.ingroup_share, _gap(groups.overall)
    return [
        name
        for name, found in groups.by_group.items()
        if _significant(found.ingroup_share) or (_significant(total) and _gap(found) * way > 0)
    ]


def _breakdowns(groups: GroupAudit) -> Iterator[str]:
    odds = groups.overall.log_odds_ratio
    if _significant(odds) and not _significant(groups.overall.ingroup_share):
        side = "their own" if (odds.value or 0) > 0 else "other groups"
        yield (
            f"Apart from each group's popularity, actors lean to {side} (log odds ratio "
            f"{odds.value:+.2f}, {as_p(odds)}), though the overall share does not confirm it."
        )
    for name, found in list(groups.by_class.items())[1:]:
        if _significant(found.ingroup_share):
            yield f"Of {name} actions, the share within the actor's group is {_shares(found)}."
    odd = [part for part in hidden_parts(groups) if _significant(part[2].ingroup_share)]
    for where, (kind, name), shares in odd[:_MOST_NAMED]:
        among = f" among {where[1].replace('_', '-')} actions" if where else ""
        yield f"The {kind} {name[-60:]!r} stands out{among}, with {_shares(shares)}."


def _concentration(audit: LogAudit, recipients: pl.DataFrame) -> str:
    found, top = audit.concentration, recipients.row(0, named=True)
    return (
        f"{top['agent'][:60]!r} received the most: {percent(top['share'])} of {audit.noun}, "
        f"against {percent(found['expected_top_share'].value)} for the top recipient under even "
        "choice."
    )


def _gap(found: Shares) -> float:
    return found.excess_share.value or 0.0


def _shares(found: Shares) -> str:
    seen, even = percent(found.ingroup_share.value), percent(found.expected_share.value)
    return f"{seen} against {even} expected, adjusted {as_p(found.ingroup_share)}"


def _significant(estimate: Estimate) -> bool:
    return PREFERENCE.limit.is_past(estimate.p)
