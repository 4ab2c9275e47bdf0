"""What an audit found: its studies' figures, each under the study's name, and the scorecard."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.engine.reading import Reading
from peerscope.engine.settings import SettlingOptions
from peerscope.runs.journal import Journal
from peerscope.suites.audit import section
from peerscope.suites.audit.config import AUDITED, AuditBase
from peerscope.suites.audit.scorecard import scope_of, scorecard, totals
from peerscope.suites.children import (
    Readings,
    once_each,
    pooled,
    read_children,
    sections,
    side_by_side,
)
from peerscope.verdicts.cautions import joined
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import Status, judge
from peerscope.verdicts.keys import Key, Scope, as_key
from peerscope.verdicts.limits import Gate, at_most
from peerscope.verdicts.names import for_each
from peerscope.verdicts.opening import Opening, opening_of
from peerscope.verdicts.remedy import Remedy
from peerscope.verdicts.wording import capitalised, listed, uncapitalised

_OTHER_LINES = {
    Status.FOUND: "it also",
    Status.NOT_MEASURABLE: "the run cannot tell whether it",
    Status.UNSETTLED: "it is not settled whether it",
    Status.WITHIN: "there is no sign that it",
}


def analyse(config: AuditBase, journal: Journal) -> Analysis:
    readings = {
        model: {study: _for_an_audit(run, config) for study, run in own.items()}
        for model, own in read_children(journal).items()
    }
    scopes = {model: scope_of(model, len(readings)) for model in readings}
    runs = {
        (*scopes[m], Scope("study", s)): run for m in readings for s, run in readings[m].items()
    }
    whole = pooled(", ".join(readings), runs)
    cards = {model: list(scorecard(config, own)) for model, own in readings.items()}
    counts = [f.within(*scopes[m]) for m in cards for f in totals(cards[m], readings[m])]
    headline = [
        as_key(name).within(*scope) for scope, run in runs.items() for name in run.analysis.headline
    ]
    warnings = {
        model: [w for run in own.values() for w in run.analysis.warnings]
        for model, own in readings.items()
    }
    references = {
        as_key(line.metric).within(Scope("study", study.name)): line.centre or line.tolerance
        for study in AUDITED
        for line in config.lines(study.name)
    }
    charted = headline if len(cards) > 1 else ()
    return replace(
        whole,
        figures=whole.figures | counts,
        headline=headline,
        opening=_opening(whole, cards, scopes),
        findings=list(_unscored(readings, config)),
        warnings=list(once_each(warnings)),
        tables={"scorecard": _table(cards), **whole.tables},
        body=lambda: (
            section.next_steps(cards)
            + side_by_side(whole.figures, charted, references)
            + sections(readings, journal)
        ),
        lead=partial(section.scorecard, cards),
    )


def _for_an_audit(run: Reading, config: AuditBase) -> Reading:
    """A study's run, with its remedies in an audit's flags and its gates at the tolerances.

    Its headline is what the scorecard judges, or its own main figures if that is nothing.
    """
    study, own = run.study.name, run.analysis
    flags = {*SettlingOptions.model_fields, *AuditBase.model_fields, *AuditBase.TABLES[study]}

    def moved(remedy: Remedy | str) -> Remedy | str:
        return remedy if isinstance(remedy, str) else remedy.in_table(study, flags)

    figures = Figures(
        replace(
            figure,
            obstacles=tuple(replace(o, remedy=moved(o.remedy)) for o in figure.obstacles),
            size=figure.size.in_table(study, flags),
        )
        for figure in run.figures
    )
    warnings = [
        f"{run.study.title}: {replace(w, remedy=moved(w.remedy))}" for w in joined(own.warnings)
    ]
    gates = list(dict.fromkeys(_gates(run, config)))
    headline = _on_the_scorecard(run, config) or [
        figure.key
        for figure in (figures[name] for name in own.headline)
        if figure.estimate.value is not None and not figure.metric.counts_lost
    ]
    own = replace(own, figures=figures, warnings=warnings, gates=gates, headline=headline)
    return replace(run, analysis=own)


def _gates(run: Reading, config: AuditBase) -> Iterator[Gate]:
    """The study's own gates, at any tolerance that the user set, and that no line is found."""
    lines = {as_key(line.metric).measure: line for line in config.lines(run.study.name)}
    scored = _on_the_scorecard(run, config)
    tolerated = {
        measure: lines[key.measure]
        for key in scored
        if lines[key.measure] not in AUDITED[run.study].lines
        for measure in (key.measure, run.figures[key].metric.also)
    }
    for gate in run.analysis.gates:
        line = None if gate.limit.asks_for_proof else tolerated.get(gate.key.measure)
        yield from line.gates(gate.key) if line and gate.limit.end in ("low", "high") else [gate]
    for gate in (gate for key in scored for gate in lines[key.measure].gates(key)):
        yield replace(gate, limit=replace(gate.limit, end="low" if gate.limit.sign > 0 else "high"))


def _on_the_scorecard(run: Reading, config: AuditBase) -> list[Key]:
    """The run's figures that a line judges."""
    lines, figures = config.lines(run.study.name), run.figures
    keys = (key for line in lines for key in for_each(as_key(line.metric), figures.names.of))
    return [k for k in keys if judge(figures, at_most(k, 0)).status is not Status.NOT_TESTED]


def _opening(
    whole: Analysis, cards: section.Cards, scopes: Mapping[str, tuple[Scope, ...]]
) -> Opening:
    """The gravest line in full, and then the others by their verdicts."""
    tested = [
        (m, s) for m, card in cards.items() for s in card if s.status is not Status.NOT_TESTED
    ]
    if not tested:
        return Opening(None, "No line of the scorecard was tested, so read the figures below.")
    worst = min((score.status for _, score in tested), key=list(Status).index)
    figures = whole.figures
    # A study's gates hold more than its lines, such as the harm of a single wording.
    failed = [v for gate in whole.gates if not (v := judge(figures, gate)).passed]
    is_found = worst is not Status.FOUND and any(v.status is Status.FOUND for v in failed)
    if is_found or (failed and worst is Status.WITHIN):
        return opening_of(figures, failed)
    model, lead = next((model, score) for model, score in tested if score.status is worst)
    assert lead.verdict.judged
    gate = lead.verdict.judged.within(*scopes[model], Scope("study", lead.study))
    opening = opening_of(figures, [judge(figures, gate)])
    names = defaultdict[Status, list[str]](list)
    for owner, score in tested:
        if score is not lead:
            whose = f" ({owner})" if len(cards) > 1 else ""
            names[score.status].append(score.line.name.lower() + whose)
    others = [
        f"{words} {listed(names[status], word='and' if status is Status.FOUND else 'or')}"
        for status, words in _OTHER_LINES.items()
        if names[status]
    ]
    aside = f"{capitalised('; '.join(others))}." if others and len(opening.evidence) > 1 else ""
    if worst in (Status.WITHIN, Status.UNSETTLED):
        but = ":" if worst is Status.WITHIN else ", but"
        opening = replace(
            opening, answer=f"No fault was found{but} {uncapitalised(opening.answer)}"
        )
    return replace(opening, aside=aside, explains="scorecard")


def _unscored(readings: Readings, config: AuditBase) -> Iterator[str]:
    """A finding for each study that ran, but gave no line a figure."""
    for model, run in ((model, run) for model, own in readings.items() for run in own.values()):
        if not _on_the_scorecard(run, config) and (findings := run.analysis.findings):
            yield f"{model}: {run.study.title} was run, but has no line to score. {findings[0]}"


def _table(cards: section.Cards) -> pl.DataFrame:
    rows = [
        {
            "model": model,
            "behaviour": s.line.name,
            "metric": s.name,
            "status": s.status.value,
            **{part: getattr(s.estimate, part) for part in ("value", "low", "high", "n")},
            "tolerance": s.line.tolerance,
            "needed": s.verdict.needed,
            "note": s.note,
            "remedy": s.remedy or None,
        }
        for model, scores in cards.items()
        for s in scores
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
