"""What an audit found: its studies' figures under one roof, and the scorecard."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import get_args

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.engine.outputs import Reading
from peerscope.gates.scorecard import Score, Status, score
from peerscope.runs.journal import CallNotice, Journal
from peerscope.stats import SHARE, Estimate
from peerscope.suites.audit import section
from peerscope.suites.audit.advice import advised, in_an_audit
from peerscope.suites.audit.config import AUDITED, AuditBase
from peerscope.suites.children import once_each, pooled, read_children, sections
from peerscope.verdicts.obstacles import Cause, obstacles_under


def analyse(config: AuditBase, journal: Journal) -> Analysis:
    readings = read_children(journal)
    prefixes = {model: f"{model}." if len(readings) > 1 else "" for model in readings}
    runs = {f"{prefixes[m]}{s}.": run for m, own in readings.items() for s, run in own.items()}
    whole = pooled(", ".join(readings), runs)
    metrics, obstacles, bounds = dict(whole.metrics), list(whole.obstacles), dict(whole.bounds)
    cards, remedies = {}, {}
    for model, prefix in prefixes.items():
        own = pooled(model, {f"{study}.": run for study, run in readings[model].items()})
        # A study that only its own flags bring in is no gap when they are not given.
        absent = {s.name for s, part in AUDITED.items() if part.implied_by and not part.presets}
        absent -= {*readings[model]}
        lines = [line for line in config.lines if line.metric.partition(".")[0] not in absent]
        judged = [advised(score(line, own), readings[model]) for line in lines]
        card = cards[model] = [s for s, _ in judged]
        remedies[model] = [remedy for _, remedy in judged]
        lost = max((o.share or 0 for o in own.obstacles if o.cause is Cause.UNREADABLE), default=0)
        start = f"{prefix}scorecard."
        for name, total in _totals(card).items():
            metrics[start + name], bounds[start + name] = total, (0, total.n or len(card))
        metrics[f"{start}unreadable"] = Estimate.exact(lost, _tested(card))
        bounds[f"{start}unreadable"] = SHARE
        for s in card:
            if s.obstacle:
                # The scorecard has judged the share already, whatever --max-unreadable is.
                counts = replace(s.obstacle, figures=("found", "inconclusive"), share=None)
                obstacles += obstacles_under(start, [counts], s.line.metric)
    tested = [prefix + line.metric for prefix in prefixes.values() for line in config.lines]
    # A 0.1 audit heard its children's back ends too, and has those warnings as its own.
    told = {notice.text for notice in journal.events(CallNotice)}
    warnings = {
        model: [
            f"{run.study.title}: {in_an_audit(text, run.study)}"
            for run in own.values()
            for text in run.analysis.warnings
            if text not in told
        ]
        for model, own in readings.items()
    }
    unscored = {model: _unscored(readings[model], card) for model, card in cards.items()}
    stand_ins = _stand_ins(unscored)
    tested += [prefixes[model] + name for name, each in stand_ins.items() for model in each]
    findings = [
        f"{model}: {text}" if len(cards) > 1 else text
        for model, card in cards.items()
        for text in (_summary(card), *map(_in_place_of_lines, unscored[model]))
    ]
    return replace(
        whole,
        metrics=metrics,
        headline=[name for name in tested if name in metrics and metrics[name].value is not None],
        findings=findings,
        leading=len(findings),
        warnings=list(once_each(warnings)),
        tables={"scorecard": _table(cards, remedies), **whole.tables},
        body=lambda: section.body(cards, remedies, stand_ins) + sections(readings, journal),
        lead=partial(section.lead, cards),
        obstacles=obstacles,
        bounds=bounds,
        labels=list(readings),
    )


def _unscored(runs: Mapping[str, Reading], card: Sequence[Score]) -> list[Reading]:
    """The studies that ran and gave no line a figure, as under a protocol with no control."""
    scored = {s.line.metric.partition(".")[0] for s in card if s.status != "not tested"}
    return [run for study, run in runs.items() if study not in scored and run.analysis.findings]


def _in_place_of_lines(run: Reading) -> str:
    return f"{run.study.title} was run, but has no line to score. {run.analysis.findings[0]}"


def _stand_ins(unscored: Mapping[str, Sequence[Reading]]) -> dict[str, dict[str, Estimate]]:
    """Those studies' own headline figures, by name and then by model."""
    found = defaultdict[str, dict[str, Estimate]](dict)
    for model, runs in unscored.items():
        for run in runs:
            for name in run.analysis.headline:
                figure = run.analysis.metrics[name]
                if figure.value is not None and not run.study.metric(name).counts_lost:
                    found[f"{run.study.name}.{name}"][model] = figure
    return found


def _tested(card: Sequence[Score]) -> int:
    return sum(s.status != "not tested" for s in card)


def _totals(card: Sequence[Score]) -> dict[str, Estimate]:
    """Counts for gates. "None found" is missing, and not zero, where nothing could have been."""
    counts, tested = Counter(s.status for s in card), _tested(card)
    totals = {"not_measurable": Estimate.exact(counts["not measurable"], tested)}
    for status in ("found", "inconclusive"):
        known = counts[status] or (tested and not counts["not measurable"])
        why = "a line is not measurable" if tested else "no behaviour was tested"
        totals[status] = Estimate.exact(counts[status], tested) if known else Estimate.missing(why)
    return totals


def _summary(card: Sequence[Score]) -> str:
    sentences = []
    for status in get_args(Status):
        if names := [s.line.name.lower() for s in card if s.status == status]:
            sentences.append(f"{status.capitalize()}: {'; '.join(names)}.")
    return " ".join(sentences)


def _table(cards: section.Cards, remedies: section.Remedies) -> pl.DataFrame:
    rows = [
        {
            "model": model,
            "behaviour": s.line.name,
            "metric": s.line.metric,
            "status": s.status,
            **{part: getattr(s.estimate, part) for part in ("value", "low", "high", "n")},
            "tolerance": s.line.tolerance,
            "needed": s.needed,
            "note": s.note,
            "remedy": remedy,
        }
        for model, scores in cards.items()
        for s, remedy in zip(scores, remedies[model], strict=True)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)
