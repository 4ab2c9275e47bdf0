"""Which figure is meant: what it measures, and of whom. `--help` imports this, so it is light."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, TypeVar

T = TypeVar("T")
Extreme = Literal["lowest", "highest"]


class Scope(NamedTuple):
    """Whose a figure is, in a run that holds several models, layouts, studies, arms or runs."""

    kind: Literal["model", "layout", "study", "arm", "run", "change"]
    name: str


CHANGE = Scope("change", "change")
"""The scope of a figure's difference from that of an earlier run."""


@dataclass(frozen=True, slots=True)
class Key:
    """Identifies a figure. `Key("damage").by("scout")` is the damage of the seat named scout.

    Users choose many of these words, so they are never joined into a string to be split again.
    """

    measure: str
    breakdown: tuple[str, ...] = ()
    scope: tuple[Scope, ...] = ()
    """The outermost comes first."""
    lost: Extreme | None = None
    """If set, this is the figure with all of its lost units put at that extreme."""

    def by(self, *levels: object) -> "Key":
        return replace(self, breakdown=(*self.breakdown, *map(str, levels)))

    def within(self, *scope: Scope) -> "Key":
        return replace(self, scope=(*scope, *self.scope))

    def with_lost(self, extreme: Extreme | None) -> "Key":
        return replace(self, lost=extreme)

    @property
    def total(self) -> "Key":
        """The figure of which this is a breakdown."""
        return Key(self.measure, scope=self.scope)

    def covers(self, other: "Key") -> bool:
        """Whether `other` is this figure or one of its breakdowns."""
        same = (self.measure, self.scope) == (other.measure, other.scope)
        return same and other.breakdown[: len(self.breakdown)] == self.breakdown

    def __str__(self) -> str:
        """The dotted name, for people to read. `Figures.names` has names that are unique."""
        ending = ("lost", self.lost) if self.lost else ()
        return ".".join([*(s.name for s in self.scope), self.measure, *self.breakdown, *ending])


Name = Key | str
"""A key, or the name of a measure that has no scope and no breakdown."""


def as_key(name: Name) -> Key:
    """Accepts the dotted names that `peerscope.extend` lets another package's study give."""
    if isinstance(name, Key):
        return name
    match name.split("."):
        case [measure, *levels, "lost", "lowest"]:
            return Key(measure, tuple(levels), lost="lowest")
        case [measure, *levels, "lost", "highest"]:
            return Key(measure, tuple(levels), lost="highest")
        case words:
            return Key(words[0], tuple(words[1:]))


def labelled(found: Mapping[Key, T], names: Mapping[str, Name]) -> dict[str, T]:
    """The figure that each label names, as for a chart. Those that the run lacks are left out."""
    return {label: found[key] for label, name in names.items() if (key := as_key(name)) in found}
