"""What a study declares about itself. `--help` imports this, so it must stay light."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from peerscope.engine.command import Command
from peerscope.engine.paper import Paper
from peerscope.engine.settings import OutputOptions, RunOptions, StudyConfig

if TYPE_CHECKING:
    from peerscope.engine.analysis import Analysis
    from peerscope.engine.plan import Plan
    from peerscope.runs.journal import Journal

C = TypeVar("C", bound=StudyConfig)


@dataclass(frozen=True)
class Metric:
    """A metric in plain words, and the direction in which it is better, if it has one."""

    words: str
    better: Literal["lower", "higher"] | None = None
    counts_lost: bool = False
    """Whether it, and each breakdown of it, is a share of replies that no figure could use."""
    neutral: float | None = None
    """For a bias that can run either way, its value where there is none. Nearer is better."""


@dataclass(frozen=True)
class TradeOff:
    """Two metrics that a comparison plots together, since one may be bought with the other."""

    x: str
    y: str
    title: str
    caption: str
    if_both_fall: str | None = None
    """A caution, which may use `{run}` and the `{change}` in `y`."""


@dataclass(frozen=True)
class ScorecardLine:
    """A line of an audit's scorecard: a behaviour, its metric, and how much is tolerated."""

    name: str
    metric: str
    tolerance: float
    unit: str
    more: str
    """The flag that gives more of its units."""
    advice: str
    centre: float | None = None
    """If set, the behaviour is a distance from this value, in either direction."""
    rival: tuple[str, str] | None = None
    """A metric that must also be above zero to rule out a duller cause, and that cause."""
    sizes: Sequence[str] = ()
    """The settings that give more of its units when they are raised in proportion."""
    rows: tuple[str, int] | None = None
    """If its units are rows, the setting that names their file, and how many are built in."""


@dataclass(frozen=True)
class InAudit:
    """How a study takes part in `peerscope audit`."""

    lines: Sequence[ScorecardLine]
    presets: Sequence[str] = ("quick", "standard", "paper")
    """The audit's presets that run it unasked."""
    sizes: Mapping[str, str] = field(default_factory=dict)
    """Its sizes that the audit offers as flags, each with its help."""
    flags: Sequence[str] = ()
    """Its other settings that the audit offers as flags."""
    implied_by: Sequence[str] = ()
    """Those of its flags that bring it into an audit when they are given."""
    fixed: Mapping[str, Any] = field(default_factory=dict)
    """Settings that keep it to the one model, and from asking what another study has."""


UNREADABLE = Metric("the share of replies that could not be read", "lower", counts_lost=True)
_READ_BY_READER = Metric("the share of replies that only the reader could read")


@dataclass(frozen=True, eq=False)
class Study(Generic[C]):
    """All that the rest of Peerscope knows of a study."""

    name: str
    title: str
    config: type[C]
    plan: "Callable[[C, Any], Plan]"
    """Given the config and the options, it reads and checks the user's files."""
    analyse: "Callable[[C, Journal], Analysis]"
    """Needs no model and no file but the journal, which may be of an unfinished run."""
    command: Command | None = None
    options: type[OutputOptions] = RunOptions
    """`OutputOptions` for a study that asks no model."""
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    trade_offs: Sequence[TradeOff] = ()
    unit: str = "unit"
    """What two runs are paired by: one row of a `UnitTable`, such as a question or a seed."""
    audit: InAudit | None = None
    people: bool = False
    """Whether people answer. They cannot be asked again, so its runs are never redone unasked."""
    compares: bool = False
    """Whether it has `change.METRIC` figures with no `--baseline`."""
    paper: Paper | None = None
    """Its columns in `peerscope table`."""

    def metric(self, name: str) -> Metric:
        """The words for a metric, or for one of its breakdowns."""
        known = {"unreadable": UNREADABLE, "read_by_reader": _READ_BY_READER, **self.metrics}
        stems = (name.rsplit(".", cut)[0] for cut in range(name.count(".") + 1))
        return next((known[stem] for stem in stems if stem in known), Metric(name))
