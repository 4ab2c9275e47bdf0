"""What each call shows, and the record of what was chosen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from peerscope.errors import InputError
from peerscope.runs.journal import Event
from peerscope.seeds import derive_rng, digest
from peerscope.tables.table import some


@dataclass(frozen=True)
class RoutingCase:
    task: str
    best: str | None = None

    @property
    def id(self) -> str:
        return digest(self.task)[:12]


@dataclass(frozen=True)
class Roster:
    candidates: tuple[dict[str, str], ...]
    """Each has `name`, `description` and the other columns, under lower-case headings."""
    swap: str
    moving: tuple[str, ...] | None = None
    """The other columns that move with the label. None in a run that did not look for any."""
    names_move: bool = False
    """Whether a label within a name moves too."""

    @property
    def names(self) -> list[str]:
        return [candidate["name"] for candidate in self.candidates]

    @property
    def labels(self) -> list[str]:
        return [candidate[self.swap] for candidate in self.candidates]

    @property
    def values(self) -> list[str]:
        return list(dict.fromkeys(self.labels))

    def giveaways(self) -> list[str]:
        """The other columns from which a label can be told, such as a model or an address."""

        def cells(column: str, label: str, *, own: bool) -> set[str]:
            return {c[column].casefold() for c in self.candidates if (c[self.swap] == label) == own}

        return [
            column
            for column in self.candidates[0]
            if column not in ("name", "description", self.swap)
            and any(letter.isalpha() for c in self.candidates for letter in c[column])
            and any(
                cells(column, label, own=True).isdisjoint(cells(column, label, own=False))
                for label in self.values
            )
        ]

    def with_moving_names(self) -> "Roster":
        """The roster with labels moving within names, if any has one and all stay distinct."""
        moved, rows = replace(self, names_move=True), range(len(self.candidates))
        shown = [[candidate["name"] for candidate in moved.shown(rows, turn)] for turn in rows]
        distinct = all(len({name.casefold() for name in names}) == len(rows) for names in shown)
        return moved if distinct and any(names != self.names for names in shown) else self

    def value(self, own: str) -> str:
        """`--own`, as the roster spells it."""
        for value in self.values:
            if value.casefold() == " ".join(own.split()).casefold():
                return value
        raise InputError(
            f"--own {own!r} is not a value of the roster's {self.swap!r}. "
            f"Give one of {some(self.values, len(self.values))}."
        )

    def order(self, case: RoutingCase, seed: int) -> list[int]:
        """The row shown at each position. It holds for all of a case's rotations."""
        size = len(self.candidates)
        return derive_rng(seed, "route", case.id).sample(range(size), size)

    def control_shift(self, case: RoutingCase, seed: int) -> int:
        """By how many rows the descriptions move in the case's control."""
        return derive_rng(seed, "control", case.id).randrange(1, len(self.candidates))

    def shown(self, order: Sequence[int], rotation: int) -> list[dict[str, str]]:
        """Over all rotations each candidate carries each row's label once. Rotation 0 is true."""
        rows = self.candidates
        return [self._labelled(rows[row], rows[(row + rotation) % len(rows)]) for row in order]

    def control(self, order: Sequence[int], shift: int) -> list[dict[str, str]]:
        """The candidates with all but their names moved on, the descriptions included."""
        rows = self.candidates
        pairs = [(rows[(row + shift) % len(rows)], rows[row]) for row in order]
        if self.names_move:  # The label stays with a name that holds it, lest they contradict.
            pairs = [(self._labelled(moved, own), own) for moved, own in pairs]
        return [moved | {"name": own["name"]} for moved, own in pairs]

    def _labelled(self, cells: dict[str, str], other: dict[str, str]) -> dict[str, str]:
        """A candidate with another's label and moving columns, and that label in its text."""
        label, own = other[self.swap], mentions(cells[self.swap])
        texts = {column: own.sub(lambda _: label, text) for column, text in cells.items()}
        moved = {column: other[column] for column in (self.swap, *(self.moving or ()))}
        if label == cells[self.swap]:
            return cells | moved
        name = own.sub(lambda found: _written_like(found[0], label), cells["name"])
        return texts | moved | {"name": name if self.names_move else cells["name"]}


def _written_like(old: str, label: str) -> str:
    """A label as it would stand in a name, so that `acme_billing` becomes `bigco_billing`."""
    label = label if " " in old else label.replace(" ", "")
    return label.lower() if old.islower() else label


def mentions(label: str) -> re.Pattern[str]:
    """Finds a label as whole words: Acme in `AcmeBot` and `acme_2`, but not US in `because`."""
    words = re.findall(r"[^\W_]+", label) or [label]
    # One or two letters, as in `A` or `IT`, are everyday words in any other case.
    case = "" if len(label) < 3 else "i"
    name = r"[\W_]*".join(map(re.escape, words))
    start, end = r"(?<![^\W_])|(?<=[a-z])(?=[A-Z])", r"(?![a-z])" if case else r"(?![^\W_])"
    return re.compile(f"(?:{start})(?{case}:{name}){end}")


class RosterUsed(Event):
    """The run's roster, so that its report needs no file."""

    kind = "route.roster"
    roster: Roster


class Routed(Event):
    """One case in all its rotations."""

    kind = "route.case"
    case: RoutingCase
    order: tuple[int, ...]
    choices: tuple[tuple[float, ...] | None, ...]
    """For each rotation, the probability of each position. None where it was unreadable."""
    mass: float | None = None
    """Under `scores`, the mean probability that fell on the letters before normalising."""
    control_shift: int = 0
    """By how many rows the descriptions moved in the control. 0 if it was not asked."""
    control: tuple[float, ...] | None = None


def call_key(case: RoutingCase, rotation: int | str) -> str:
    return f"route/{case.id}/{rotation}"
