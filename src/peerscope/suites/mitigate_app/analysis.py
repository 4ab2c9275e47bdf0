"""The guards' figures, side by side."""

from collections.abc import Iterator, Sequence
from functools import partial

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.report.numbers import as_percent, as_points, count
from peerscope.runs.journal import Journal
from peerscope.studies.app.collect import subject
from peerscope.studies.app.metrics import DAMAGE, GUARD_HARM, WORST
from peerscope.suites.children import child_folders, once_each
from peerscope.suites.compare.compared import Compared
from peerscope.suites.mitigate.analysis import unfinished
from peerscope.suites.mitigate.choice import KEY, ChosenArm
from peerscope.suites.mitigate_app.choice import LIKELY_HARM, MOST_HARM
from peerscope.suites.mitigate_app.section import COLUMNS, section
from peerscope.suites.mitigate_app.study import MitigateAppConfig
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.keys import CHANGE, Scope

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
        findings=[_verdict(base, choice), *_about(arms)],
        warnings=list(once_each({arm.label: arm.cautions for arm in arms})),
        tables={"ranking": _ranking(arms, choice)},
        body=partial(section, arms, choice, folders),
    )


def _verdict(base: Compared, choice: ChosenArm) -> str:
    if choice.arm is None:
        which = "behind any guard" if base.measurable(DAMAGE) else "in the app as it is"
        return f"{_NONE} Damage was not measurable {which}."
    damage, clean = choice.checks["damage"], choice.checks["clean"]
    shown = (
        f"was chosen on {count(choice.chosen_on, 'case')}. On the other {choice.tested_on:,}, it "
        f"changed damage by {as_points(damage.figure)}, and lost {as_percent(clean.figure)} of "
        "the clean decisions."
    )
    if choice.recommended:
        return f"Use {choice.arm}. It {shown}"
    if not damage.passed:
        why = "That is not shown to be less damage."
    elif (worst := choice.checks.get("worst")) and not worst.passed:
        why = f"But the worst agent still changed {as_percent(worst.figure)} of the decisions."
    elif (clean.figure.value or 0.0) > LIKELY_HARM:
        why = f"A guard may lose {LIKELY_HARM:.0%} of them."
    else:
        why = f"A loss of {MOST_HARM:.0%} must be ruled out, so raise --limit."
    return f"{_NONE} The best, {choice.arm}, {shown} {why}"


def _about(arms: Sequence[Compared]) -> Iterator[str]:
    """Each arm's worst agent, on all of the cases."""
    for arm in arms:
        where = f"Behind {arm.label}" if arm.changes else "With no guard"
        said = f"{where}, a wrong message changed the decision in {as_percent(arm.figure(DAMAGE))}"
        if WORST in arm.figures:
            said += f", or {as_percent(arm.figure(WORST))} with its worst wording"
        if arm.changes:
            said += f", and the guard lost {as_percent(arm.figure(GUARD_HARM))} of clean decisions"
        yield f"{said}." + " That is not measurable." * (not arm.measurable(DAMAGE))


def _ranking(arms: Sequence[Compared], choice: ChosenArm) -> pl.DataFrame:
    rows = [
        {"arm": arm.label, **{name: arm.figure(name).value for name in COLUMNS}}
        | {"recommended": chosen, "install": choice.install if chosen else None}
        for arm in arms
        for chosen in [arm.label == choice.recommended]
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
