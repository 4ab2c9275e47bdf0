"""What a study hands to the engine before it runs."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass

from peerscope.engine.result import Forecast
from peerscope.engine.scorecard import ScorecardLine
from peerscope.engine.settings import StudyConfig
from peerscope.runs.journal import Event
from peerscope.runs.run import Run
from peerscope.verdicts.keys import Scope


@dataclass(frozen=True)
class ParticipantSpec:
    """A model under a name. Participants with one spec share one loaded model."""

    name: str
    spec: str
    persona: str | None = None
    helper: bool = False
    """Whether it serves the study, as a grader does. Settings such as `--system` pass it by."""


@dataclass(frozen=True)
class Plan:
    """A run that is ready to start: the user's files have been read and checked."""

    subject: str
    """What is measured, in a few words. It names the default folder."""
    collect: Callable[[Run], Awaitable[None]] | None = None
    """Asks the participants, and journals all that the analysis will need."""
    participants: Sequence[ParticipantSpec] = ()
    inputs: str = ""
    """A digest of all that was read from files. When it changes, the events are made anew."""
    children: Sequence["Child"] = ()
    """A suite's runs. They share its budget, and are finished before its own `collect`."""
    shares_calls: bool = False
    """Whether a child takes the reply to a call that an earlier one has made in just that form."""
    in_batches: bool = False
    """Whether `collect` takes its units from `Run.batches`, so that it can be stopped early."""
    sample: Callable[[Run], Awaitable[Forecast]] | None = None
    """For `--dry-run`, where only running one unit for real can show what a unit takes."""
    scaled: Sequence[tuple[int, Callable[[Run], Awaitable[None]]]] = ()
    """For `--dry-run`: smaller forms of `collect`, with weights that sum their counts to its."""


@dataclass(frozen=True)
class Child:
    """A run inside a suite's folder. It may be a suite itself."""

    label: str
    """Whose it is: a model's name, or an arm's."""
    study: str
    config: StudyConfig
    plan: Plan
    folder: str
    """Relative to the suite's."""
    scope: tuple[Scope, ...] = ()
    """The scope of its figures among the suite's."""
    prepare: Callable[[], object] | None = None
    """What must be done before its models can be opened, such as training."""
    lines: Sequence[ScorecardLine] = ()
    """Its lines on the suite's scorecard."""
    waits_for_every_line: bool = False
    """Whether it goes on for a line that is unlikely to be settled, as when a gate counts them."""


class Children(Event):
    """The folder of each of a suite's runs, by label and then by study."""

    kind = "audit.parts"
    folders: dict[str, dict[str, str]]


def unused_name(name: str, taken: Collection[str]) -> str:
    """`name`, or else the first of `name-2`, `name-3`... that is free."""
    numbered = (f"{name}-{number}" for number in range(2, len(taken) + 3))
    return next(candidate for candidate in (name, *numbered) if candidate not in taken)


def subject_of(names: Sequence[str]) -> str:
    """Several participants, in a few words."""
    first, *others = dict.fromkeys(names)
    return ", ".join([first, *others]) if len(others) < 3 else f"{first} and {len(others)} others"
