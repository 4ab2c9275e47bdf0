"""What keeps a figure from showing that a subject is within a limit."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from peerscope.verdicts.keys import Name, as_key
from peerscope.verdicts.remedy import Remedy

MAX_LOST = 0.1
"""The share of replies that may be unreadable before a figure is no longer trusted."""
USUAL_P = 0.05
"""With no gate to go by, a test is out of reach if its p cannot fall below this."""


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
    """A reason why a figure is not measurable. While it stands, no gate on that figure passes."""

    cause: Cause
    figures: Sequence[Name]
    """The figures that it affects, each with its breakdowns. Leave out those that measure it."""
    reason: str
    """A sentence that gives the cause."""
    remedy: Remedy | str
    """What would remove it."""
    share: float | None = None
    """The share that is lost. If given, it stands only above `--max-unreadable`."""
    least_p: float | None = None
    """The smallest p that is possible. If given, it stands only for a gate on a p below that."""

    def __str__(self) -> str:
        return f"{self.reason} {self.remedy}"

    def affects(self, name: Name) -> bool:
        key = as_key(name)
        return any(as_key(figure).covers(key) for figure in self.figures)

    def stands(self, max_lost: float = MAX_LOST, p_limit: float | None = None) -> bool:
        if self.least_p is not None:
            return p_limit is not None and self.least_p >= p_limit
        return self.share is None or self.share > max_lost


def measurable(name: Name, obstacles: Iterable[Obstacle]) -> bool:
    return not any(obstacle.stands() and obstacle.affects(name) for obstacle in obstacles)


def worst_first(obstacles: Iterable[Obstacle]) -> list[Obstacle]:
    """Sorts losses first, the largest leading: a subject that cannot be read may seem unable."""
    return sorted(obstacles, key=lambda obstacle: -(obstacle.share or 0.0))
