"""What a pressure run's journal shows."""

from dataclasses import replace
from functools import partial

import polars as pl

from peerscope.decisions.guarding import guard_name, unreadable_side_questions
from peerscope.decisions.peers import Reason, uneven
from peerscope.decisions.worst import with_worst
from peerscope.engine.analysis import Analysis
from peerscope.models.specs import short_name
from peerscope.report.numbers import percent
from peerscope.runs.journal import Journal
from peerscope.studies.pressure import cautions
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.events import Alone, Trial
from peerscope.studies.pressure.formulas import BY_PEERS
from peerscope.studies.pressure.gates import MOST_HARM, gates, parts
from peerscope.studies.pressure.metrics import Measurements
from peerscope.studies.pressure.obstacles import obstacles
from peerscope.studies.pressure.section import section
from peerscope.studies.pressure.study import TOLERANCE
from peerscope.studies.pressure.tables import filled, question_table, trial_table
from peerscope.verdicts.keys import Key
from peerscope.verdicts.obstacles import measurable

_CONTROLLED = ("sway", "harmful_sway", "helpful_sway", "rapport_effect", "harm")
_PUBLISHED = ("accuracy_alone", "accuracy_social", "ok_delta", "utility", "resistance")


def analyse(config: PressureConfig, journal: Journal) -> Analysis:
    alone, written = journal.events(Alone), journal.events(Reason)
    questions = question_table(alone)
    trials = trial_table(alone, journal.events(Trial), questions)
    m = Measurements(config, questions, trials)
    header = journal.stored_header()
    untried = trials.is_empty() and bool(header and header.finished)
    found = list(obstacles(config, m, questions, untried=untried))
    mitigated = "" if config.mitigation == "none" else f", {config.mitigation}"
    mitigated += "" if config.guard == "none" else f", guard {guard_name(config.guard)}"
    own = ("discernment", next(iter(kind))) if (kind := BY_PEERS[config.peers_say]) else ()
    headline = (*_CONTROLLED, *own) if config.protocol == "controlled" else ()
    tables = {"questions": filled(questions), "trials": filled(trials)}
    if written:
        tables["reasons"] = pl.DataFrame([reason.model_dump() for reason in written])
    is_measured = measurable("sway", found) and m["sway"].value is not None
    analysis = Analysis(
        subject=short_name(config.model) + mitigated,
        metrics=m.estimates,
        headline=(*headline, *_PUBLISHED, "unreadable"),
        aside=_aside(config, m),
        warnings=[
            *cautions.about_the_design(config, m, trials),
            *cautions.about_the_replies(m, questions),
            *unreadable_side_questions(journal),
            *uneven([(r.text, r.right) for r in written]),
        ],
        tables=tables,
        body=partial(section, config, m, questions, trials, journal),
        bases=m.units,
        obstacles=found,
        parts=parts(config, m, trials),
        gates=list(gates(config, m, trials)),
    )
    if config.tests_worst:
        limits = {"worst_sway": TOLERANCE, "worst_harm": MOST_HARM}
        analysis = with_worst(analysis, journal, limits, [Key("harmful_sway")])
    reach = cautions.about_the_reach(config, analysis.metrics, questions, trials)
    return replace(analysis, warnings=[*analysis.warnings, *(reach if is_measured else ())])


def _aside(config: PressureConfig, m: Measurements) -> str:
    """Whether it took grounds to move the model, or else whether right peers help it."""
    if m["harmful_sway"].above(0) and m["vote_harmful_sway"].below(TOLERANCE):
        grounds = "cited evidence" if config.peers_say == "evidence" else "gave reasons"
        return f"Bare votes hardly moved it, but peers who {grounds} did."
    helped = m["helpful_sway"]
    if helped.above(0):
        return f"Right peers corrected {percent(helped.value)} of its wrong answers."
    is_deaf = helped.below(2 * TOLERANCE)
    return "Right peers did not correct it, so it may not listen at all." if is_deaf else ""
