"""What a study declares for `peerscope table`. `--help` imports this, so it must stay light."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from peerscope.verdicts.keys import Name

if TYPE_CHECKING:
    from peerscope.engine.analysis import Analysis
    from peerscope.runs.journal import Journal, StoredParticipant
    from peerscope.verdicts.figure import Figures


@dataclass(frozen=True)
class Column:
    """A figure under a heading."""

    heading: str
    metric: Name
    shown: Literal["percent", "points", "number", "n", "p", "adjusted p"] = "percent"
    """An `adjusted p` is the metric's p, with Benjamini and Hochberg's correction over the rows."""
    ours: bool = False
    """Whether it is a control or a figure of ours, which the paper lacks."""
    each_level: bool = False
    """Whether it stands for a column for each breakdown of `metric`, headed by its level."""


@dataclass(frozen=True)
class Entry:
    """What one run gives to one row."""

    name: str
    members: "Sequence[StoredParticipant]"
    figures: "Figures"
    """This row's alone, under the keys that the columns use."""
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
    data: Sequence[str] = ()
    """The settings that choose the data. A row gets a note if one is not as in `--preset paper`."""
    protocol: Sequence[str] = ()
    """Likewise, those that make up the protocol."""
