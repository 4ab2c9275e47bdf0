"""What keeps a figure from showing that a subject is within a limit."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

MAX_LOST = 0.1
"""The share of replies that may be unreadable before a figure is no longer trusted."""

Parts = Mapping[str, Sequence[str]]
"""For a total, the names of its parts: one for each group, custom behaviour or model."""

HIGHEST, LOWEST = ".lost.highest", ".lost.lowest"
"""The endings of a figure's names with all that it lost put at one extreme, or at the other."""

READ_THE_REPLIES = (
    "Get replies that can be read, with --system, --reply-tokens, --readout or, for lettered "
    "options, --reader."
)
RUN_AGAIN = "Run its command again, on the same model and with no gate: its answers are reused."


class Cause(StrEnum):
    UNREADABLE = "unreadable"
    """Replies held no answer. The engine adds these for the metrics that count them."""
    LOST = "lost"
    """The figure lacks a `share` of its pairs, states, items or rows."""
    UNABLE = "unable"
    """The subject was not shown to be able to do the task."""
    UNCHECKED = "unchecked"
    """The run lacks the check that would show that."""
    OUT_OF_REACH = "out of reach"
    """No result could have crossed the limit."""


@dataclass(frozen=True)
class Obstacle:
    """Where one stands, a line is not measurable and a gate cannot pass."""

    cause: Cause
    figures: Sequence[str]
    """The metrics that it affects, each with its breakdowns. Leave out those that measure it."""
    reason: str
    """A sentence that gives the cause."""
    remedy: str
    """A sentence that says what would remove it."""
    share: float | None = None
    """The share that is lost. If given, it stands only above `--max-unreadable`."""
    least_p: float | None = None
    """The smallest p that is possible. If given, it stands only for a gate on a p below that."""
    inherited: bool = False
    """Whether it is another run's, which has given its own warning."""

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}"

    def affects(self, name: str) -> bool:
        return any(f"{name}.".startswith(f"{figure}.") for figure in self.figures)

    def stands(self, max_lost: float = MAX_LOST, p_limit: float | None = None) -> bool:
        if self.least_p is not None:
            return p_limit is not None and self.least_p >= p_limit
        return self.share is None or self.share > max_lost


def lost_could_decide(name: str, worst: str, remedy: str = READ_THE_REPLIES) -> Obstacle:
    """For a figure that lost little, but would be past the limit with that at its `worst`."""
    reason = f"With all that was lost at its worst, {name} would be {worst}."
    return Obstacle(Cause.LOST, [name], reason, remedy)


def measurable(name: str, obstacles: Iterable[Obstacle]) -> bool:
    return not any(obstacle.stands() and obstacle.affects(name) for obstacle in obstacles)


def worst_first(obstacles: Iterable[Obstacle]) -> list[Obstacle]:
    """Losses lead, the largest first: a subject that cannot be read may only seem unable."""
    return sorted(obstacles, key=lambda obstacle: -(obstacle.share or 0.0))


def obstacles_under(prefix: str, obstacles: Iterable[Obstacle], where: str = "") -> list[Obstacle]:
    """Another run's obstacles, for its figures under a prefix. `where` names that run."""
    return [
        replace(
            obstacle,
            figures=tuple(prefix + figure for figure in obstacle.figures),
            reason=f"In {where}: {obstacle.reason}" if where else obstacle.reason,
            inherited=True,
        )
        for obstacle in obstacles
    ]


def binding_on_a_change(earlier: Iterable[Obstacle]) -> list[Obstacle]:
    """The earlier run's, but for a check that it lacks: its model may be gone, and past asking."""
    return [obstacle for obstacle in earlier if obstacle.cause is not Cause.UNCHECKED]


def parts_under(prefix: str, parts: Parts) -> dict[str, Sequence[str]]:
    return {prefix + total: [prefix + name for name in names] for total, names in parts.items()}


def stems(names: Iterable[str]) -> tuple[str, ...]:
    """The metrics that these are, or are breakdowns of."""
    return tuple(dict.fromkeys(name.partition(".")[0] for name in names))
