"""What a comparison journals, so that its report needs none of the runs."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Self

from peerscope.engine.identity import kind_of
from peerscope.engine.reading import Reading
from peerscope.engine.registry import is_installed, study_named
from peerscope.engine.study import Study
from peerscope.runs.journal import Event, Journal
from peerscope.stats import Estimate
from peerscope.stats.intervals import Bounds
from peerscope.verdicts.changes import Difference, as_figures, differences
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.keys import Key, Name, as_key
from peerscope.verdicts.metric import Metric
from peerscope.verdicts.obstacles import Cause, Obstacle


@dataclass(frozen=True)
class StoredFigure:
    key: Key
    estimate: Estimate
    parts: tuple[Key, ...] = ()
    bounds: Bounds | None = None
    """None where they are not finite, since JSON has no infinity."""


class Compared(Event):
    """One run's figures, and their differences from the first run's."""

    kind = "compare.run"

    label: str
    study: str
    """For a run of several models, the study that each took."""
    headline: list[Key]
    stored: list[StoredFigure]
    obstacles: list[Obstacle]
    differences: list[Difference]
    unreadable: float
    """The largest share of unreadable replies in any part of the run."""
    cautions: list[str]

    @classmethod
    def of(cls, label: str, run: Reading, first: Reading, cautions: Iterable[str]) -> Self:
        study = study_named(kind_of(run.header.study, run.header.config)[1])
        obstacles = run.figures.obstacles()
        shares = (o.share or 0 for o in obstacles if o.cause is Cause.UNREADABLE)
        return cls(
            label=label,
            study=study.name,
            headline=list(map(as_key, run.analysis.headline)),
            stored=[
                StoredFigure(f.key, f.estimate, f.parts, f.bounds if _finite(f.bounds) else None)
                for f in run.figures
            ],
            obstacles=obstacles,
            differences=[] if run is first else differences(first.figures, run.figures, study.unit),
            unreadable=max(shares, default=0),
            cautions=[*cautions, *map(str, run.analysis.warnings)],
        )

    @cached_property
    def declared(self) -> Study[Any]:
        return study_named(self.study)

    @cached_property
    def figures(self) -> Figures:
        named = cache(lambda name: study_named(name) if is_installed(name) else self.declared)

        def metric(key: Key) -> Metric:
            studies = [scope.name for scope in key.scope if scope.kind == "study"]
            return named(studies[-1] if studies else self.study).metric(key.measure)

        return Figures.of(
            {figure.key: figure.estimate for figure in self.stored},
            metric,
            obstacles=self.obstacles,
            parts={figure.key: figure.parts for figure in self.stored},
            bounds={figure.key: figure.bounds for figure in self.stored if figure.bounds},
        )

    @cached_property
    def changes(self) -> dict[Key, Difference]:
        return {difference.key: difference for difference in self.differences}

    def figure(self, name: Name) -> Estimate:
        return self.figures.estimate(name)

    def change(self, name: Name) -> Estimate:
        found = self.changes.get(as_key(name))
        return found.estimate if found else Estimate.missing("the run lacks it")

    def measurable(self, name: Name) -> bool:
        return not self.figures.standing(name)

    def changes_from(self, first: "Compared") -> Figures:
        """The differences, as figures under the scope `change`."""
        return as_figures(self.differences, first.figures, self.figures, first.label, self.label)


def record(journal: Journal, runs: Sequence[Compared]) -> None:
    for place, event in enumerate(runs):
        journal.record(f"{place:04}", event)


def _finite(bounds: Bounds) -> bool:
    return math.isfinite(bounds[1] - bounds[0])
