"""Make typed figures of a study's analysis, and write the sentences that all studies share."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from peerscope.engine.analysis import Analysis
from peerscope.engine.identity import defaults
from peerscope.engine.settings import ModelConfig
from peerscope.engine.study import Study
from peerscope.report import numbers
from peerscope.stats.parts import beyond
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.judge import Status, judge
from peerscope.verdicts.keys import Key, as_key
from peerscope.verdicts.limits import Gate, Limit
from peerscope.verdicts.obstacles import USUAL_P, Cause, Obstacle, worst_first
from peerscope.verdicts.opening import Opening, opening_of
from peerscope.verdicts.remedy import READ_THE_REPLIES, Caution, Flag
from peerscope.verdicts.size import RunSize
from peerscope.verdicts.wording import (
    capitalised,
    duller_cause,
    on_its_scale,
    stated,
    uncapitalised,
    whose,
    with_interval,
)


def completed(
    study: Study[Any], analysis: Analysis, config: Mapping[str, Any] = {}, calls: int = 0
) -> Analysis:
    """The analysis with its `figures`, `gates` and `opening`, and all findings and warnings."""
    lines = study.audit.lines if study.audit else ()
    gates = analysis.gates or [g for line in lines for g in line.gates(as_key(line.metric))]
    own = figures_of(study, analysis)
    # The study's advice is for the behaviour that it tests, and not for every figure.
    advice = {g.key.measure: study.advice or (lines[0].advice if lines else "") for g in gates}
    advice |= {as_key(line.metric).measure: line.advice for line in lines}
    size = cache(lambda setting: _size(study, setting, config, calls, analysis))
    own = Figures(
        replace(f, size=size(f.metric.size), advice=advice.get(f.key.measure, f.advice))
        for f in own
    )
    headline = [key for key in map(as_key, analysis.headline) if key in own]
    figures = own | analysis.figures
    findings = [*analysis.findings, *_findings(study, own, headline), *analysis.details]
    opening = analysis.opening
    verdicts = [] if opening else [judge(figures, gate) for gate in gates]
    if any(verdict.cause or verdict.status is not Status.NOT_TESTED for verdict in verdicts):
        opening = opening_of(figures, verdicts, analysis.aside)
    if not opening:  # With nothing to judge, it describes what was seen.
        first, *findings = findings or ["Nothing was measured."]
        opening, findings = Opening(None, first, findings[:1], step=study.advice), findings[1:]
    return replace(
        analysis,
        figures=figures,
        opening=opening,
        findings=findings,
        details=(),
        warnings=[
            *_not_measurable(own, headline),
            *_standing_out(own, headline),
            *analysis.warnings,
        ],
        gates=gates,
    )


def _size(
    study: Study[Any], own: str | None, config: Mapping[str, Any], calls: int, analysis: Analysis
) -> RunSize:
    """The size of a run, for a figure that has its `own` setting or else the study's."""
    kind = study.config
    names = [name for name in ([own] if own else study.sizes or kind.GROWS[:1]) if name in config]
    had = {name: config[name] for name in names}
    source, built_in = None, 0
    if study.rows and names:  # A file may have fewer rows than were asked for, or a run stop early.
        had[names[0]] = max((len(set(units.keys)) for units in analysis.bases.values()), default=0)
        source = Flag(study.rows[0])
        built_in = study.rows[1] * (config[source.setting] == defaults(kind).get(source.setting))
    if not (had and all(had.values())):
        return RunSize()
    unit = study.unit if names[0] == "limit" else names[0].removesuffix("s")
    flags = tuple(Flag(name, str(n)) for name, n in had.items())
    extends = had.keys() <= {*kind.GROWS, *kind.FREE}
    return RunSize(unit, flags, calls, extends, source, built_in, counted=bool(own))


def figures_of(study: Study[Any], analysis: Analysis) -> Figures:
    """The figures of an analysis's `metrics`, with the obstacle of its unreadable replies."""
    return Figures.of(
        analysis.metrics,
        lambda key: study.metric(key.measure),
        obstacles=[*analysis.obstacles, *_of_unreadable_replies(study, analysis)],
        parts=analysis.parts,
        tested_parts=analysis.tested_parts,
        bounds=analysis.bounds,
        units=analysis.bases,
    )


def _of_unreadable_replies(study: Study[Any], analysis: Analysis) -> Iterator[Obstacle]:
    shares = {as_key(name): estimate.value or 0.0 for name, estimate in analysis.metrics.items()}
    counts = [key for key in shares if study.metric(key.measure).counts_lost]
    others = [*{key.total for key in shares} - {key.total for key in counts}]
    if counts and shares[worst := max(counts, key=shares.__getitem__)]:
        share = shares[worst]
        reason = f"In a part of the study, {numbers.percent(share)} were unreadable ({worst})."
        yield Obstacle(Cause.UNREADABLE, others, reason, READ_THE_REPLIES, share)
    elif not counts and issubclass(study.config, ModelConfig):
        reason = "The study does not count the replies that could not be read."
        remedy = "Give its analysis the metric `unreadable`."
        yield Obstacle(Cause.UNCHECKED, others, reason, remedy)


def _findings(study: Study[Any], figures: Figures, headline: list[Key]) -> Iterator[str]:
    """One for each total or headline figure whose metric has a sentence, in the study's order."""
    told = [f for f in figures if f.metric.sentence and f.key in (f.key.total, *headline)]
    for figure in sorted(told, key=lambda f: list(study.metrics).index(f.key.measure)):
        key, found = figure.key, figure.estimate
        opening = f"{name}: " if (name := whose(key, figure.metric)) else ""
        if found.value is not None:
            yield opening + " ".join(_about(figure, figures))
        elif headline and key.measure == headline[0].measure:
            yield f"{opening}The run did not measure {figure.metric.words}: {found.reason}."


def _about(figure: Figure, figures: Figures) -> Iterator[str]:
    """The verdict with the figure, and then what would change how it is read."""
    key, metric, said = figure.key, figure.metric, stated(figure, figures)
    if not metric.above or (metric.who and key.breakdown):
        yield f"{capitalised(said)} ({figures.name(key)})."
        return
    verdict, part = _effect(figure, figures)
    yield f"{verdict}: {said} ({figures.name(key)})."
    if part:
        yield f"The total hides {figures.name(part)}, at {with_interval(figures[part])}."
    lowest, highest = (figures.at_extreme(key, sign) for sign in (-1, 1))
    if lowest and highest:
        low, high = (on_its_scale(metric, end.value) for end in (lowest, highest))
        yield f"With what was lost at either extreme, it would be {low} or {high}."
    if doubt := duller_cause(figure, figures):
        cause, rival = doubt
        yield f"This may be mere {cause} ({figures.name(rival.key)} is {with_interval(rival)})."


def _effect(figure: Figure, figures: Figures) -> tuple[str, Key | None]:
    """What the judge makes of an effect against none, and the part that shows it, if one does."""
    metric, none = figure.metric, figure.metric.neutral or figure.metric.midpoint
    up = judge(figures, Gate(figure.key, Limit(">", none, "low")))
    down = judge(figures, Gate(figure.key, Limit("<", none, "high")))
    ways = [(up, metric.above), (down, metric.below)][:: -1 if metric.better == "higher" else 1]
    shown = [(v.part, words) for v, words in ways if words and v.status is Status.FOUND]
    if shown:  # The total comes before a part, and the worse way before the better.
        part, words = min(shown, key=lambda each: each[0] is not None)
        return words + (", in part" if part else ""), part
    if up.cause is Cause.OUT_OF_REACH or figure.estimate.low is None:
        return "This is not measurable in so small a sample", None
    if up.status is Status.NOT_MEASURABLE:
        return "This is not measurable, so it clears nothing", None
    return f"It was not shown that {uncapitalised(metric.above)}", None


def _not_measurable(figures: Figures, headline: Iterable[Key]) -> Iterator[Caution]:
    """A warning for each obstacle to a headline figure. Of the losses, only the worst is told."""
    affected: dict[Obstacle, list[Key]] = {}
    for key in headline:
        for obstacle in figures.standing(key, p_limit=USUAL_P):
            affected.setdefault(obstacle, []).append(key)
    for place, obstacle in enumerate(worst_first(affected)):
        if obstacle.share is None or place == 0:
            first, *others = affected[obstacle]
            which = figures.name(first) + (" and the figures like it" if others else "")
            shown = ", though an effect that is shown still counts" * (obstacle.share is None)
            reason = f"Not measurable: {which}{shown}. {obstacle.reason}"
            parts = [key for key in figures.parts_of(first) if obstacle in figures[key].obstacles]
            # An obstacle to one part alone, such as a player, is joined with those like it.
            whose = parts[0].breakdown[-1] if len(parts) == 1 and parts[0].breakdown else ""
            kind = whose and f"{which} {obstacle.cause} {obstacle.remedy}"
            yield Caution(reason, obstacle.remedy, kind, whose)


def _standing_out(figures: Figures, headline: Iterable[Key]) -> Iterator[Caution]:
    """A warning for each headline figure that has a part which is clearly apart from it."""
    for key in headline:
        total, parts = figures[key], figures.parts_of(key)
        low, high = total.estimate.low, total.estimate.high
        if low is not None and high is not None:
            for part in (*beyond(parts, high, 1)[:1], *beyond(parts, low, -1)[:1]):
                reason = (
                    f"{capitalised(total.metric.words)} is "
                    f"{on_its_scale(total.metric, total.estimate.value)} over all "
                    f"({figures.name(key)}), but {figures.name(part)} is "
                    f"{with_interval(replace(figures[part], metric=total.metric))}."
                )
                yield Caution(reason, "", "standing out", figures.name(part))
