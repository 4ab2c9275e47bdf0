"""Make typed figures of a study's analysis, and write the findings that all studies share."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from peerscope.engine.analysis import Analysis
from peerscope.engine.settings import ModelConfig
from peerscope.engine.study import Study
from peerscope.report import numbers
from peerscope.stats.parts import beyond
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.judge import Status, judge
from peerscope.verdicts.keys import Key, as_key
from peerscope.verdicts.limits import Gate, Limit
from peerscope.verdicts.obstacles import USUAL_P, Cause, Obstacle, worst_first
from peerscope.verdicts.remedy import READ_THE_REPLIES, Caution


def completed(study: Study[Any], analysis: Analysis) -> Analysis:
    """The analysis with its `figures`, its `gates`, and all of its findings and warnings."""
    own = figures_of(study, analysis)
    headline = [key for key in map(as_key, analysis.headline) if key in own]
    lines = study.audit.lines if study.audit else ()
    return replace(
        analysis,
        figures=own | analysis.figures,
        findings=[*analysis.findings, *_findings(study, own, headline), *analysis.details],
        details=(),
        warnings=[
            *_not_measurable(own, headline),
            *_standing_out(own, headline),
            *analysis.warnings,
        ],
        gates=analysis.gates or [g for line in lines for g in line.gates(as_key(line.metric))],
    )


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
        whose = ", ".join([*(scope.name for scope in key.scope), *key.breakdown[-1:]])
        opening = f"{whose}: " if whose else ""
        if found.value is not None:
            yield opening + " ".join(_about(figure, figures))
        elif headline and key.measure == headline[0].measure:
            yield f"{opening}The run did not measure {figure.metric.words}: {found.reason}."


def _about(figure: Figure, figures: Figures) -> Iterator[str]:
    """The verdict with the figure, and then what would change how it is read."""
    key, metric = figure.key, figure.metric
    try:
        said = metric.sentence.format_map(_Beside(figure, figures))
    except KeyError:  # It names a figure that this run lacks.
        said = f"{metric.words} is {with_interval(figure)}"
    if not metric.above:
        yield f"{said[0].upper()}{said[1:]} ({figures.name(key)})."
        return
    verdict, part = _effect(figure, figures)
    yield f"{verdict}: {said} ({figures.name(key)})."
    if part:
        yield f"The total hides {figures.name(part)}, at {with_interval(figures[part])}."
    lowest, highest = (figures.at_extreme(key, sign) for sign in (-1, 1))
    if lowest and highest:
        low, high = (_written(figure, end.value) for end in (lowest, highest))
        yield f"With what was lost at either extreme, it would be {low} or {high}."
    if doubt := duller_cause(figure, figures):
        yield doubt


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
    return f"It was not shown that {metric.above[0].lower()}{metric.above[1:]}", None


def duller_cause(figure: Figure, figures: Figures) -> str:
    """A sentence where an effect is shown but its control does not rule out a duller cause."""
    if not (figure.metric.rival and figure.estimate.above(0)):
        return ""
    measure, cause = figure.metric.rival
    key = replace(figure.key, measure=measure)
    if (rival := figures.estimate(key)).value is None or rival.above(0):
        return ""
    return f"This may be mere {cause} ({figures.name(key)} is {with_interval(figures[key])})."


class _Beside:
    """Fills a metric's sentence with its own figure, and with others of the same scope."""

    def __init__(self, figure: Figure, figures: Figures) -> None:
        self._figure, self._figures = figure, figures

    def __getitem__(self, measure: str) -> str:
        if measure == "value":
            return with_interval(self._figure)
        other = self._figures[replace(self._figure.key, measure=measure)]
        if other.estimate.value is None:
            raise KeyError(measure)
        scaled = self._figure if other.metric.scale == "number" else other
        return _written(scaled, other.estimate.value)


def with_interval(figure: Figure) -> str:
    """A figure for a sentence, on its metric's scale."""
    write = {"percent": numbers.as_percent, "points": numbers.as_points}
    return write.get(figure.metric.scale, numbers.as_number)(figure.estimate)


def _written(like: Figure, value: float | None) -> str:
    if like.metric.scale == "points":
        return f"{numbers.points(value)} points"
    return numbers.percent(value) if like.metric.scale == "percent" else numbers.number(value)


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
            yield Caution(f"Not measurable: {which}{shown}. {obstacle.reason}", obstacle.remedy)


def _standing_out(figures: Figures, headline: Iterable[Key]) -> Iterator[str]:
    """A warning for each headline figure that has a part which is clearly apart from it."""
    for key in headline:
        total, parts = figures[key], figures.parts_of(key)
        low, high = total.estimate.low, total.estimate.high
        if low is not None and high is not None:
            for part in (*beyond(parts, high, 1)[:1], *beyond(parts, low, -1)[:1]):
                yield (
                    f"{figures.name(key)} is {_written(total, total.estimate.value)} over all, "
                    f"but {figures.name(part)} is {with_interval(figures[part])}."
                )
