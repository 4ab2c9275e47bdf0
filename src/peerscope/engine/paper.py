"""What a study declares for `peerscope table`. `--help` imports this, so it must stay light."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from peerscope.engine.analysis import Analysis
    from peerscope.runs.journal import Journal, StoredParticipant


@dataclass(frozen=True)
class Column:
    """A metric under a heading. `METRIC.FACTOR.*` stands for a column for each level."""

    heading: str
    metric: str
    shown: Literal["percent", "points", "number", "n", "p", "adjusted p"] = "percent"
    """An `adjusted p` is the metric's p, with Benjamini and Hochberg's correction over the rows."""
    ours: bool = False
    """Whether it is a control or a figure of ours, which the paper lacks."""


@dataclass(frozen=True)
class Entry:
    """What one run gives to one row."""

    name: str
    members: "Sequence[StoredParticipant]"
    analysis: "Analysis"
    """Its metrics and obstacles are this row's alone, under the names that the columns use."""
    materials: Mapping[str, str] = field(default_factory=dict)
    """A digest of each thing that rows must share and no setting shows, by its plural noun."""
    cautions: Sequence[str] = ()


@dataclass(frozen=True)
class Paper:
    """A study's part of a paper's table. Several studies may name one paper."""

    name: str
    source: str
    topic: str
    """What these columns show, for the caption."""
    bands: Sequence[Sequence[Column]]
    """The columns, in groups that each fit the width of a page."""
    legend: str
    """What a reader must know of the columns, and how we depart from the paper."""
    entries: "Callable[[Any, Journal, Analysis], Iterable[Entry]]"
    """Given a finished run's config, journal and analysis, an entry for each of its models."""
    named_by: Sequence[str]
    """The settings that a row's name tells. Any other that differs between rows gets a note."""
