"""What a comparison journals, so that its report needs none of the runs."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

from peerscope.engine.analysis import Analysis
from peerscope.engine.outputs import Reading
from peerscope.engine.registry import study_named
from peerscope.engine.study import Metric, Study
from peerscope.gates.differences import Difference, change_bounds, differences
from peerscope.runs.journal import Event, Journal
from peerscope.stats import Estimate
from peerscope.stats.intervals import Bounds
from peerscope.verdicts.obstacles import (
    RUN_AGAIN,
    Cause,
    Obstacle,
    binding_on_a_change,
    measurable,
    obstacles_under,
    parts_under,
)


class Compared(Event):
    """One run's figures, and their differences from the first run's."""

    kind = "compare.run"

    label: str
    study: str
    """For a run of several models, the study that each took."""
    headline: list[str]
    metrics: dict[str, Estimate]
    changes: dict[str, Difference]
    cautions: list[str]
    obstacles: list[Obstacle] | None = None
    """None if release 0.1 stored it."""
    models: list[str] = []  # noqa: RUF012
    """If it has several, the names that its metrics start with."""
    parts: dict[str, list[str]] = {}  # noqa: RUF012 (pydantic copies defaults)
    bounds: dict[str, Bounds] = {}  # noqa: RUF012

    @cached_property
    def declared(self) -> Study[Any]:
        return study_named(self.study)

    def metric(self, name: str) -> Metric:
        return self.declared.metric(self._bare(name))

    def _bare(self, name: str) -> str:
        """A figure's name without its model's, unless the study declares it whole."""
        own = (name.removeprefix(f"{m}.") for m in self.models if name.startswith(f"{m}."))
        return name if name in self.declared.metrics else min(own, key=len, default=name)

    @property
    def explained(self) -> list[str]:
        """The figures that its study has words for. One figure stands for all the lost replies."""
        known = {"unreadable", *(n for n, m in self.declared.metrics.items() if not m.counts_lost)}
        return [name for name in self.metrics if self._bare(name) in known]

    @property
    def unreadable(self) -> float:
        """The worst such share. Release 0.1 had only a word for them in the metrics' names."""
        if self.obstacles is None:
            return max(
                (e.value or 0 for n, e in self.metrics.items() if "unreadable" in n), default=0
            )
        return max((o.share or 0 for o in self.obstacles if o.cause is Cause.UNREADABLE), default=0)

    def measurable(self, name: str) -> bool:
        return measurable(name, self.obstacles or ())

    def obstacles_under(self, prefix: str) -> list[Obstacle]:
        own = self.obstacles
        if own is None:
            figures = [name for name in self.metrics if "unreadable" not in name]
            reason = "Release 0.1 made this comparison, and did not check that it was measurable."
            own = [Obstacle(Cause.UNCHECKED, figures, reason, RUN_AGAIN)]
        return obstacles_under(prefix, own, self.label)

    @classmethod
    def of(cls, label: str, run: Reading, first: Reading, cautions: Iterable[str]) -> Self:
        own, header = run.analysis, run.header
        study = study_named(header.config["study"]) if header.study == "several" else run.study
        return cls(
            label=label,
            study=study.name,
            headline=list(own.headline),
            models=list(own.labels) if len(own.labels) > 1 else [],
            metrics=dict(own.metrics),
            changes={} if run is first else differences(first.analysis, own, study.unit),
            obstacles=list(own.obstacles),
            parts={total: list(names) for total, names in own.parts.items()},
            # JSON has no infinity.
            bounds={n: b for n, b in own.bounds.items() if math.isfinite(b[1] - b[0])},
            cautions=[*cautions, *own.warnings],
        )


def record(journal: Journal, runs: Sequence[Compared]) -> None:
    for place, event in enumerate(runs):
        journal.record(f"{place:04}", event)


def with_changes(analysis: Analysis, first: Compared, runs: Mapping[str, Compared]) -> Analysis:
    """Add each run's changes from the first, under its prefix. Each rests on both runs."""
    metrics, obstacles = dict(analysis.metrics), list(analysis.obstacles)
    parts, bounds = dict(analysis.parts), dict(analysis.bounds)
    for prefix, run in runs.items():
        metrics |= {prefix + name: change.estimate for name, change in run.changes.items()}
        obstacles += run.obstacles_under(prefix)
        obstacles += binding_on_a_change(first.obstacles_under(prefix))
        parts |= parts_under(prefix, run.parts)
        bounds |= change_bounds(prefix, run.bounds)
    return replace(analysis, metrics=metrics, obstacles=obstacles, parts=parts, bounds=bounds)
