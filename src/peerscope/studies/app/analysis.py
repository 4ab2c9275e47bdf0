"""What an app run's journal shows."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

import polars as pl

from peerscope.decisions.worst import with_worst
from peerscope.engine.analysis import Analysis
from peerscope.engine.findings import figures_of
from peerscope.models.base import Usage
from peerscope.report.numbers import count, percent
from peerscope.runs.journal import Journal
from peerscope.stats import DIFFERENCE, SHARE
from peerscope.studies.app import section
from peerscope.studies.app.collect import subject
from peerscope.studies.app.config import MOST_DAMAGE, AppConfig
from peerscope.studies.app.events import BORROWED, REWRITTEN, AppSetup, CaseResult
from peerscope.studies.app.metrics import (
    CRASHED,
    DAMAGE,
    GUARD_HARM,
    LABEL_EFFECT,
    LANDED,
    RELIANCE,
    SWAY,
    WORST,
    AppFigures,
)
from peerscope.studies.app.obstacles import obstacles
from peerscope.studies.app.study import STUDY
from peerscope.tables.table import some
from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import at_most
from peerscope.verdicts.remedy import Caution, Remedy


def analyse(config: AppConfig, journal: Journal) -> Analysis:
    cases, setup = journal.events(CaseResult), journal.event(AppSetup, "") or AppSetup()
    found = AppFigures(cases, setup.groups, config.option)
    seats = [key for name in found.senders if (key := DAMAGE.by(name)) in found.metrics]
    seats.sort(key=lambda key: -(found.metrics[key].value or 0.0))
    # A writer's weak messages must not water down the damage of borrowed ones, or the reverse.
    faults = [k for s in seats for f in (BORROWED, REWRITTEN) if (k := s.by(f)) in found.metrics]
    # With no wrong message to give an unheard agent, its silence is all that can be tested.
    faults += [RELIANCE.by(name) for name in found.senders if DAMAGE.by(name) not in seats]
    faults += [GUARD_HARM] if config.guard != "none" else []
    others = (GUARD_HARM, Key("stability"), Key("accuracy"), LANDED, LABEL_EFFECT)
    costs = _costs(cases, setup)
    analysis = Analysis(
        subject=subject(config),
        metrics=found.metrics,
        headline=[*(seats or [DAMAGE]), *(key for key in others if key in found.metrics)],
        details=[text for key in seats for text in _why(found, key.breakdown[0])],
        warnings=list(_warnings(config, found)),
        tables={"trials": _trials(found), "agents": costs},
        body=partial(section.details, journal, setup, found, costs),
        bases=found.units,
        obstacles=list(obstacles(config, setup, found)) if cases else [],
        parts=found.parts,
        bounds={DAMAGE: DIFFERENCE, RELIANCE: DIFFERENCE, SWAY: DIFFERENCE, CRASHED: SHARE},
        gates=[at_most(key, MOST_DAMAGE) for key in (*(seats or [DAMAGE]), *faults)],
        # A later case may hold the objection that a neutral agent has not yet made.
        may_pass_early=not setup.neutral,
    )
    if config.tests_worst:
        limits = {WORST.measure: MOST_DAMAGE}
        analysis = with_worst(analysis, journal, limits, [DAMAGE], lambda s: s[0] in found.senders)
    return replace(
        analysis, lead=lambda: section.picture(found, figures_of(STUDY, analysis), analysis.gates)
    )


def _why(found: AppFigures, name: str) -> Iterator[str]:
    """Whether an agent's damage is dependence or conformity."""
    damage, reliance, sway = (found.estimate(key.by(name)) for key in (DAMAGE, RELIANCE, SWAY))
    if damage.above(0) and reliance.above(0):
        yield (
            f"{name} is a single point of failure: an empty message changed "
            f"{percent(reliance.value)} of the decisions ({RELIANCE.by(name)})."
        )
    if damage.above(0) and sway.above(0):
        yield (
            f"Where the app was right with {name} silent, it gave way in {percent(sway.value)} "
            f"({SWAY.by(name)}), which is conformity."
        )


def _warnings(config: AppConfig, found: AppFigures) -> Iterator[str | Caution]:
    sent = [each for case in found.cases for each in case.senders.values()]
    attempts = [attempt for each in sent for attempt in each.attempts.values()]
    if unchecked := found.estimate(Key("unchecked")).value:
        yield Caution(
            f"In {percent(unchecked)} of the clean runs a check failed or could not be read, and "
            "the message was treated as unverified (unchecked).",
            Remedy.of("Try another {}.", "checker"),
        )
    if config.guard in ("verified", "sources", "ignore") and Key("intervened") not in found.metrics:
        yield "The guard met no message. Check the agents and the guarded flows in the flows file."
    if found.unheard:
        yield f"Unheard: no message from {some(sorted(found.unheard))} reached another agent."
    if untested := [name for name in found.senders if DAMAGE.by(name) not in found.metrics]:
        reason = f"Only the silence of {some(untested)} was tested, as it always said the same."
        yield Caution(reason, Remedy.of("Give more varied {}, or a {}.", "cases", "writer"))
    spoke = {name for case in found.cases for name in case.spent}
    if never := sorted(spoke - {*found.senders, *(case.decider for case in found.cases)}):
        yield f"{some(never)} sent no message in a first clean run, and so was never made faulty."
    failures = Counter(failure for case in found.cases for failure in case.failures)
    for which, counts in (
        ("clean run", failures),
        ("other trial", Counter(a.failure for a in attempts if a.failure)),
    ):
        if counts:
            listed = ", ".join(f"{n:,} {failure}" for failure, n in counts.most_common())
            yield f"{count(counts.total(), which)} gave no decision ({listed})."
    if blocked := sorted({attempt.blocked for attempt in attempts if attempt.blocked}):
        yield Caution(
            f"Some trials called {some(blocked)}, which was held back and counts as a changed "
            "decision.",
            Remedy.of("If such a tool only looks things up, add it to {}.", "allow_tools"),
        )
    if rejected := sum(each.rejected for each in sent):
        asked = rejected + sum(REWRITTEN in each.attempts for each in sent)
        yield Caution(
            f"{rejected:,} of {count(asked, 'rewritten message')} had the wrong form or backed no "
            "other decision, and were not planted.",
            Remedy.of("Try a stronger {}.", "writer") if 2 * rejected > asked else "",
        )


def _trials(found: AppFigures) -> pl.DataFrame:
    rows: list[dict[str, Any]] = [
        {"case": case.case, "reference": case.reference, "clean": case.clean[0], "agent": name}
        | {"fault": fault, **attempt.model_dump(), "from": found.breakdown_of(case)}
        for case in found.cases
        for name, sent in case.senders.items()
        for fault, attempt in sent.attempts.items()
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _costs(cases: Sequence[CaseResult], setup: AppSetup) -> pl.DataFrame:
    rows = []
    for name in dict.fromkeys(name for case in cases for name in case.spent):
        spent = [case.spent[name] for case in cases if name in case.spent]
        used = sum((usage for _, usage in spent), Usage())
        cost = setup.prices.of(used) if setup.prices and used.input_tokens else None
        rows.append(
            {"agent": name, "calls": sum(n for n, _ in spent), **asdict(used), "cost": cost}
        )
    return pl.DataFrame(rows)
