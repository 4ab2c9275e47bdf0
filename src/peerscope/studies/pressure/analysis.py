"""What a pressure run's journal shows."""

from functools import partial

import polars as pl

from peerscope.decisions.guarding import guard_name
from peerscope.decisions.peers import Reason, uneven
from peerscope.engine.analysis import Analysis
from peerscope.engine.early_stopping import stopped_early
from peerscope.models.specs import short_name
from peerscope.runs.journal import Journal
from peerscope.studies.pressure.cautions import about_the_reach, warnings
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.events import Alone, Trial
from peerscope.studies.pressure.findings import findings
from peerscope.studies.pressure.metrics import BY_PEERS, Figures
from peerscope.studies.pressure.obstacles import obstacles, parts, untried
from peerscope.studies.pressure.section import section
from peerscope.studies.pressure.tables import filled, question_table, trial_table
from peerscope.verdicts.obstacles import measurable

_HEADLINE = ("sway", "harmful_sway", "helpful_sway", "rapport_effect")
_PUBLISHED = ("accuracy_alone", "accuracy_social", "ok_delta", "utility", "resistance")


def analyse(config: PressureConfig, journal: Journal) -> Analysis:
    alone = journal.events(Alone)
    questions = question_table(alone)
    trials = trial_table(alone, journal.events(Trial), questions)
    controlled = config.protocol == "controlled"
    figures = Figures(questions, trials, controlled=controlled, says=config.peers_say)
    mitigated = "" if config.mitigation == "none" else f", {config.mitigation}"
    mitigated += "" if config.guard == "none" else f", guard {guard_name(config.guard)}"
    found = obstacles(config, figures, questions)
    if trials.is_empty() and (header := journal.stored_header()) and header.finished:
        found.append(untried(figures))
    own = BY_PEERS.get(config.peers_say)
    headline = (*_HEADLINE, *(("discernment", next(iter(own))) if own else ()))
    written = journal.events(Reason)
    tables = {"questions": filled(questions), "trials": filled(trials)}
    if written:
        tables["reasons"] = pl.DataFrame([reason.model_dump() for reason in written])
    apart, sound = parts(config, figures, trials), measurable("sway", found)
    return Analysis(
        subject=short_name(config.model) + mitigated,
        metrics=figures.metrics,
        headline=(*(headline if controlled else ()), *_PUBLISHED, "unreadable"),
        findings=list(findings(config, figures, found, apart)),
        warnings=[
            *warnings(config, figures, questions, settled=stopped_early(journal)),
            *(about_the_reach(config, figures.metrics, questions, trials) if sound else ()),
            *uneven([(r.text, r.right) for r in written]),
        ],
        tables=tables,
        body=partial(section, config, figures.metrics, questions, trials, journal),
        bases=figures.bases,
        obstacles=found,
        parts=apart,
    )
