"""What a study makes of a run's journal."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import polars as pl
from markupsafe import Markup

from peerscope.engine.result import EarlyStop, Spent
from peerscope.stats import Estimate, UnitTable
from peerscope.stats.intervals import Bounds
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.keys import Name
from peerscope.verdicts.limits import Gate
from peerscope.verdicts.obstacles import Obstacle
from peerscope.verdicts.opening import Opening
from peerscope.verdicts.remedy import Caution


@dataclass(frozen=True)
class Analysis:
    """A run's estimates, tables and report. Each mapping but `tables` is keyed by a `Name`."""

    subject: str
    metrics: Mapping[Any, Estimate] = field(default_factory=dict)
    """A study that asks models has `unreadable` among them."""
    headline: Sequence[Name] = ()
    """The few figures for the terminal, the main one first."""
    findings: Sequence[str] = ()
    """The study's own sentences, which come before those written from its `Metric`s."""
    warnings: Sequence[str | Caution] = ()
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict)
    body: Callable[[], Markup] = Markup
    """Draws the report's sections, each a `<section>` with an `<h2>`."""
    bases: Mapping[Any, UnitTable] = field(default_factory=dict)
    """The units behind the main figures, so that `compare` can pair two runs."""
    _: KW_ONLY
    details: Sequence[str] = ()
    """The study's own sentences that come after those written from its `Metric`s."""
    opening: Opening | None = None
    """By default, the engine writes it from the verdicts of `gates`."""
    aside: str = ""
    """A sentence of the study's own for that opening."""
    lead: Callable[[], Markup] | None = None
    """Draws what is to come before the findings, if anything."""
    obstacles: Sequence[Obstacle] = ()
    """Why a figure could not have failed. The engine adds those of unreadable replies."""
    parts: Mapping[Any, Sequence[Name]] = field(default_factory=dict)
    """For a total, the figures that it must not hide, such as one for each group."""
    tested_parts: Mapping[Any, Sequence[Name]] = field(default_factory=dict)
    """The same for gates on a p, where the study has adjusted its parts' p for their number."""
    bounds: Mapping[Any, Bounds] = field(default_factory=dict)
    """All that a figure and its breakdowns can be, where it has no units that say so."""
    gates: Sequence[Gate] = ()
    """What `--gate` requires of this run. By default, it is the study's scorecard lines."""
    may_pass_early: bool = True
    """Whether `--until-settled` may stop on a pass. It may always stop on a failure."""
    figures: Figures = field(default_factory=Figures)
    """A suite gives its children's figures here. The engine adds those of `metrics`."""
    spent: Spent | None = None
    """For a suite, whose calls are in its children's journals."""
    stops: Sequence[EarlyStop] = ()
    """Where the run, or each child run, ended under `--until-settled`. The engine adds these."""
