"""What a study makes of a run's journal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl
from markupsafe import Markup

from peerscope.engine.result import Spent, Stop
from peerscope.stats import Estimate, UnitTable
from peerscope.stats.intervals import UNBOUNDED, Bounds
from peerscope.verdicts.obstacles import MAX_LOST, Obstacle, Parts, worst_first


@dataclass(frozen=True)
class Analysis:
    """What a journal shows."""

    subject: str
    metrics: Mapping[str, Estimate]
    """A breakdown is named `METRIC.FACTOR.LEVEL`. A study that asks models has `unreadable`."""
    headline: Sequence[str]
    """The few metrics for the terminal, the main one first."""
    findings: Sequence[str]
    warnings: Sequence[str]
    tables: Mapping[str, pl.DataFrame]
    body: Callable[[], Markup]
    """Draws the report's sections, each a `<section>` with an `<h2>`."""
    bases: Mapping[str, UnitTable] = field(default_factory=dict)
    """The units behind the main metrics, so that `compare` can pair two runs."""
    lead: Callable[[], Markup] | None = None
    """Draws what is to come before the findings, if anything."""
    obstacles: Sequence[Obstacle] = ()
    """Why a figure could not have failed. The engine adds those of unreadable replies."""
    labels: Sequence[str] = ()
    """The models or layouts that metrics start with. A gate that names none holds for each."""
    spent: Spent | None = None
    """For a suite, whose calls are in its children's journals."""
    parts: Parts = field(default_factory=dict)
    """A total's gate or line does not pass over a part that stands out."""
    tested_parts: Parts = field(default_factory=dict)
    """The same for gates on a p, where the study has adjusted its parts' p for their number."""
    bounds: Mapping[str, Bounds] = field(default_factory=dict)
    """All that a metric and its breakdowns can be. The engine adds those of `bases`."""
    leading: int = 1
    """How many of the first findings are verdicts, which the terminal shows too."""
    stops: Sequence[Stop] = ()
    """Where the run, or each child run, ended under `--until-settled`. The engine adds these."""

    def standing(
        self, name: str, max_lost: float = MAX_LOST, p_limit: float | None = None
    ) -> list[Obstacle]:
        """What keeps a figure, or any part of it, from being measured, the worst first."""
        names = (name, *self.parts.get(name, ()))
        return worst_first(
            obstacle
            for obstacle in self.obstacles
            if obstacle.stands(max_lost, p_limit)
            # A total's test could have failed though a small part's could not.
            and any(map(obstacle.affects, names if obstacle.least_p is None else [name]))
        )

    def parts_of(self, name: str) -> dict[str, Estimate]:
        return {
            part: self.metrics[part] for part in self.parts.get(name, ()) if part in self.metrics
        }

    def bounds_of(self, name: str) -> Bounds:
        stems = (name.rsplit(".", cut)[0] for cut in range(name.count(".") + 1))
        return next((self.bounds[stem] for stem in stems if stem in self.bounds), UNBOUNDED)


def verdicts_first(topics: Sequence[Sequence[str]]) -> list[str]:
    """The first sentence on each topic, and then the rest."""
    return [*(topic[0] for topic in topics), *(text for topic in topics for text in topic[1:])]
