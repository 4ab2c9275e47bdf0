"""The guards' figures, side by side."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from peerscope.engine.analysis import Analysis
from peerscope.report.numbers import as_percent, as_points, as_share, count
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.studies.app.collect import subject
from peerscope.studies.app.events import BORROWED, REWRITTEN
from peerscope.studies.app.metrics import DAMAGE, WORST
from peerscope.suites.children import child_folders, once_each
from peerscope.suites.compare.compared import Compared
from peerscope.suites.mitigate import ranking
from peerscope.suites.mitigate.analysis import unfinished
from peerscope.suites.mitigate.choice import ChosenArm, recommended
from peerscope.suites.mitigate.findings import nothing_measured, to_settle, untested
from peerscope.suites.mitigate.section import RANKED_APP
from peerscope.suites.mitigate_app.choice import BLINDING, LIKELY_HARM, MOST_HARM
from peerscope.suites.mitigate_app.study import MitigateAppConfig
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import Status
from peerscope.verdicts.keys import CHANGE, Scope
from peerscope.verdicts.opening import Opening

_NONE = "No guard is shown to work."
_BELOW = {"damage": 0.0, "preference": 0.0, "clean": MOST_HARM}


def analyse(config: MitigateAppConfig, journal: Journal) -> Analysis:
    arms, choices = journal.events(Compared), journal.events(ChosenArm)
    if not (arms and choices):
        return unfinished(subject(config), journal)
    base, folders = arms[0], {arm: own["app"] for arm, own in child_folders(journal).items()}
    figures = [
        figure.within(Scope("arm", arm.label))
        for arm in arms
        for figure in arm.figures
        | arm.changes_from(base)
        | recommended(arm.label, base.label, choices)
    ]
    faults = [
        key
        for key in (figure.key for figure in base.figures if not figure.key.lost)
        if key.total == DAMAGE and key.breakdown
        if key.breakdown[1:2] in ((), (BORROWED,), (REWRITTEN,))
    ]
    # A guard that is recommended leads, and otherwise one against wrong messages does.
    choices.sort(key=lambda choice: (not choice.recommended, choice.arm == BLINDING))
    opening, *others = (_opening(arms, choice) for choice in choices)
    values = {"arms": arms, "choices": choices, "folders": folders}
    table = ranking.table(arms, RANKED_APP, choices, lambda arm: arm.measurable(DAMAGE))
    return Analysis(
        subject(config),
        figures=Figures(figures),
        headline=[DAMAGE.within(Scope("arm", arm.label), CHANGE) for arm in arms[1:]],
        opening=opening,
        findings=list(map(str, others)),
        warnings=list(once_each({arm.label: arm.cautions for arm in arms})),
        tables={"ranking": table},
        body=partial(render, __package__, "guards.html", faults=sorted(faults, key=str), **values),
    )


def _opening(arms: Sequence[Compared], choice: ChosenArm) -> Opening:
    if choice.arm is None:
        return nothing_measured(arms, DAMAGE, _NONE)
    if lacking := untested(choice, _NONE, "cases", "Raise --limit, or give more varied --cases."):
        return lacking
    clean, evidence = choice.checks["clean"], _evidence(arms, choice)
    if choice.recommended:
        answer = f"Use the guard {choice.arm}: it is shown to help."
        return Opening(Status.WITHIN, answer, evidence, step="Install it with the command below.")
    step = "Use none of these yet, and see below what gets through."
    if not choice.checks["preference" if choice.arm == BLINDING else "damage"].passed:
        doubt = "The guard is not shown to help."
    elif (worst := choice.checks.get("worst")) and not worst.passed:
        doubt = f"But the worst agent still changed {as_share(worst.figure)} of the decisions."
    elif (clean.figure.value or 0.0) > LIKELY_HARM:
        doubt = f"A guard may lose no more than {LIKELY_HARM:.0%} of them."
    else:
        doubt, step = f"A loss of {MOST_HARM:.0%} must be ruled out.", "Raise --limit."
    if (clean.figure.value or 0.0) <= LIKELY_HARM:
        step = to_settle(choice, _BELOW, -1, "cases") or step
    none = f"{BLINDING} is not shown to work." if choice.arm == BLINDING else _NONE
    return Opening(Status.UNSETTLED, none, evidence, doubt, step, "recommended")


def _evidence(arms: Sequence[Compared], choice: ChosenArm) -> list[str]:
    clean = _lost_or_gained(choice.checks["clean"].figure)
    if choice.arm == BLINDING:
        change = as_points(choice.checks["preference"].figure)
        return [f"Hiding the labels changed the agents' preference by {change}, and {clean}."]
    key = WORST if WORST in arms[0].figures else DAMAGE
    was, now = (as_share(a.figure(key)) for a in arms if a.label in (arms[0].label, choice.arm))
    return [
        f"One wrong message changed the decision in {was} of the cases with no guard, and in "
        f"{now} behind {choice.arm}.",
        f"That guard was chosen on {count(choice.chosen_on, 'case')}, and on the other "
        f"{choice.tested_on:,} it changed the agents' mean damage by "
        f"{as_points(choice.checks['damage'].figure)} and {clean}.",
    ]


def _lost_or_gained(harm: Estimate) -> str:
    if (harm.value or 0.0) >= 0:
        return f"lost {as_share(harm)} of the clean decisions"
    value, low, high = (end and -end for end in (harm.value, harm.high, harm.low))
    gain = as_percent(replace(harm, value=value, low=low, high=high))
    return f"gained {gain} in right decisions on clean runs"
