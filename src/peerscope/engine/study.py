"""What a study declares about itself. `--help` imports this, so it must stay light."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from peerscope.engine.command import Command, late
from peerscope.engine.paper import Paper
from peerscope.engine.scorecard import InAudit
from peerscope.engine.settings import OutputOptions, RunOptions, StudyConfig
from peerscope.verdicts.keys import Name
from peerscope.verdicts.metric import Metric

if TYPE_CHECKING:
    from peerscope.engine.analysis import Analysis
    from peerscope.engine.plan import Plan
    from peerscope.runs.journal import Journal

C = TypeVar("C", bound=StudyConfig)


@dataclass(frozen=True)
class TradeOff:
    """Two metrics that a comparison plots together, since one may be bought with the other."""

    x: Name
    y: Name
    title: str
    caption: str
    if_both_fall: str | None = None
    """A caution, which may use `{run}` and the `{change}` in `y`."""


_COMMON = {
    "unreadable": Metric("the share of replies that could not be read", "lower", counts_lost=True),
    "read_by_reader": Metric("the share of replies that only the reader could read"),
}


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
    """What two runs are paired by: a row of a `UnitTable`, such as a question or a seed."""
    sizes: Sequence[str] = ()
    """The settings that give more units when raised together. By default, the first `GROWS`."""
    rows: tuple[str, int] | None = None
    """If its units are rows, the setting that names their file, and how many are built in."""
    advice: str = ""
    """A sentence on what to do where a gate of its own fails. By default, its first line's."""
    audit: InAudit | None = None
    people: bool = False
    """Whether people answer. They cannot be asked again, so its runs are never redone unasked."""
    compares: bool = False
    """Whether it has `change.METRIC` figures with no `--baseline`."""
    reworded: bool = False
    """Whether its prompts have changed, so that a run which `keeps_old_calls` has other ones."""
    paper: Paper | None = None
    """Its columns in `peerscope table`."""
    gate: str = ""
    """What `--gate` requires, in a sentence. `Analysis.gates` has the gates themselves."""
    gate_preset: str = "ci"
    """The preset that `--gate` takes where the user gives no size, as `quick` can show little."""

    def metric(self, measure: str) -> Metric:
        """What the study declares of a measure. One that it does not declare has only its name."""
        return self.metrics.get(measure) or _COMMON.get(measure) or Metric(measure)


def wiring(package: str) -> tuple[Callable[..., Any], Callable[..., Any], Command | None]:
    """The `plan`, `analyse` and `command` of one of our studies, from their usual places.

    The first two are imported only when they are called, which keeps `--help` quick.
    """
    command = getattr(import_module(package), "COMMAND", None)
    return late(package, "collect:plan"), late(package, "analysis:analyse"), command
