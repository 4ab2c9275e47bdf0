"""What the engine adds to any study's analysis, so that all judge and warn in one way."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from peerscope.engine.analysis import Analysis
from peerscope.engine.settings import ModelConfig
from peerscope.engine.study import Study
from peerscope.report.numbers import as_number, number, percent
from peerscope.stats import SHARE
from peerscope.stats.parts import beyond
from peerscope.verdicts.obstacles import READ_THE_REPLIES, Cause, Obstacle, stems, worst_first

USUAL_P = 0.05
"""With no gate to go by, a test is out of reach if its p cannot fall below this."""


def completed(study: Study[Any], analysis: Analysis) -> Analysis:
    metrics, obstacles = analysis.metrics, list(analysis.obstacles)
    counts = [name for name in metrics if study.metric(name).counts_lost]
    worst = max(counts, key=lambda name: metrics[name].value or 0.0, default="")
    is_suite = any(obstacle.inherited for obstacle in obstacles)
    if worst and (share := metrics[worst].value) and not is_suite:
        reason = f"In a part of the study, {percent(share)} were unreadable ({worst})."
        figures = stems(name for name in metrics if name not in counts)
        obstacles.append(Obstacle(Cause.UNREADABLE, figures, reason, READ_THE_REPLIES, share))
    if not counts and issubclass(study.config, ModelConfig) and analysis.spent is None:
        reason = "The study does not count the replies that could not be read."
        remedy = "Give its analysis the metric `unreadable`."
        obstacles.append(Obstacle(Cause.UNCHECKED, stems(metrics), reason, remedy))
    bounds = dict.fromkeys(counts, SHARE) | {n: b.bounds for n, b in analysis.bases.items()}
    whole = replace(analysis, obstacles=obstacles, bounds={**bounds, **analysis.bounds})
    # A suite that pools its children has their warnings already.
    is_pooled = analysis.labels and analysis.spent
    told = [] if is_pooled else [*_not_measurable(whole), *_standing_out(whole)]
    return replace(whole, warnings=[*told, *analysis.warnings])


def _not_measurable(analysis: Analysis) -> Iterator[str]:
    """For the headline figures. Of the losses, only the worst is told."""
    affected: dict[int, list[str]] = {}
    for name in analysis.headline:
        for obstacle in analysis.standing(name, p_limit=USUAL_P):
            affected.setdefault(id(obstacle), []).append(name)
    own = worst_first(o for o in analysis.obstacles if id(o) in affected and not o.inherited)
    for place, obstacle in enumerate(own):
        if obstacle.share is None or place == 0:
            first, *others = affected[id(obstacle)]
            more = " and the figures like it" if others else ""
            shown = " An effect that is shown still counts." if obstacle.share is None else ""
            yield f"Not measurable: {first}{more}. {obstacle}{shown}"


def _standing_out(analysis: Analysis) -> Iterator[str]:
    """A sentence for each headline figure that has a part which is clearly apart from it."""
    for name in analysis.headline:
        total, parts = analysis.metrics[name], analysis.parts_of(name)
        if total.low is None or total.high is None:
            continue
        for part in (*beyond(parts, total.high, 1)[:1], *beyond(parts, total.low, -1)[:1]):
            yield (
                f"{name} is {number(total.value)}, but {part} stands out, at "
                f"{as_number(parts[part])}."
            )
