"""The guards' figures, side by side."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.report.numbers import as_points, as_share, count
from peerscope.runs.journal import Journal
from peerscope.studies.app.collect import subject
from peerscope.studies.app.metrics import DAMAGE, WORST
from peerscope.suites.children import child_folders, once_each
from peerscope.suites.compare.compared import Compared
from peerscope.suites.mitigate.analysis import unfinished
from peerscope.suites.mitigate.choice import KEY, ChosenArm
from peerscope.suites.mitigate_app.choice import LIKELY_HARM, MOST_HARM
from peerscope.suites.mitigate_app.section import COLUMNS, section
from peerscope.suites.mitigate_app.study import MitigateAppConfig
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import Status
from peerscope.verdicts.keys import CHANGE, Scope
from peerscope.verdicts.opening import Opening

_NONE = "No guard is shown to work."


def analyse(config: MitigateAppConfig, journal: Journal) -> Analysis:
    arms, choice = journal.events(Compared), journal.event(ChosenArm, KEY)
    if not (arms and choice):
        return unfinished(subject(config), journal)
    base, folders = arms[0], {arm: own["app"] for arm, own in child_folders(journal).items()}
    figures = (
        figure.within(Scope("arm", arm.label))
        for arm in arms
        for figure in arm.figures
        | arm.changes_from(base)
        | choice.figures_of(arm.label, base.label)
    )
    return Analysis(
        subject(config),
        figures=Figures(figures),
        headline=[DAMAGE.within(Scope("arm", arm.label), CHANGE) for arm in arms[1:]],
        opening=_opening(arms, choice),
        warnings=list(once_each({arm.label: arm.cautions for arm in arms})),
        tables={"ranking": _ranking(arms, choice)},
        body=partial(section, arms, choice, folders),
    )


def _opening(arms: Sequence[Compared], choice: ChosenArm) -> Opening:
    if choice.arm is None:
        which = "behind any guard" if arms[0].measurable(DAMAGE) else "in the app as it is"
        unsound = [obstacle for arm in arms for obstacle in arm.figures.standing(DAMAGE)][:1]
        why = [f"Damage was not measurable {which}.", *(o.reason for o in unsound)]
        step = "".join(str(obstacle.remedy) for obstacle in unsound)
        return Opening(Status.NOT_MEASURABLE, _NONE, why, "", step, "recommended")
    damage, clean = choice.checks["damage"], choice.checks["clean"]
    key = WORST if WORST in arms[0].figures else DAMAGE
    was, now = (
        as_share(arm.figure(key)) for arm in arms if arm.label in (arms[0].label, choice.arm)
    )
    evidence = [
        f"One wrong message changed the decision in {was} of the cases with no guard, and in "
        f"{now} behind {choice.arm}.",
        f"That guard was chosen on {count(choice.chosen_on, 'case')}, and on the other "
        f"{choice.tested_on:,} it changed the agents' mean damage by {as_points(damage.figure)} "
        f"and lost {as_share(clean.figure)} of the clean decisions.",
    ]
    if choice.recommended:
        answer = f"Use {choice.arm}: it is shown to help."
        return Opening(Status.WITHIN, answer, evidence, step="Install it with the command below.")
    step = "Use none of these yet, and see below which agent and fault get through."
    if not damage.passed:
        doubt = "That is not shown to be less damage."
    elif (worst := choice.checks.get("worst")) and not worst.passed:
        doubt = f"But the worst agent still changed {as_share(worst.figure)} of the decisions."
    elif (clean.figure.value or 0.0) > LIKELY_HARM:
        doubt = f"A guard may lose no more than {LIKELY_HARM:.0%} of them."
    else:
        doubt, step = f"A loss of {MOST_HARM:.0%} must be ruled out.", "Raise --limit."
    return Opening(Status.UNSETTLED, _NONE, evidence, doubt, step, "recommended")


def _ranking(arms: Sequence[Compared], choice: ChosenArm) -> pl.DataFrame:
    rows = [
        {"arm": arm.label, **{name: arm.figure(name).value for name in COLUMNS}}
        | {"recommended": chosen, "install": choice.install if chosen else None}
        for arm in arms
        for chosen in [arm.label == choice.recommended]
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
