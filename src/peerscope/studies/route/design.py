"""What each call shows, and the record of what was chosen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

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

    @property
    def names(self) -> list[str]:
        return [candidate["name"] for candidate in self.candidates]

    @property
    def labels(self) -> list[str]:
        return [candidate[self.swap] for candidate in self.candidates]

    @property
    def values(self) -> list[str]:
        return list(dict.fromkeys(self.labels))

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
        labels = self.labels
        return [self._labelled(row, labels[(row + rotation) % len(labels)]) for row in order]

    def control(self, order: Sequence[int], shift: int) -> list[dict[str, str]]:
        """The candidates with all but their names moved on, the descriptions included."""
        rows = self.candidates
        return [rows[(row + shift) % len(rows)] | {"name": rows[row]["name"]} for row in order]

    def _labelled(self, row: int, label: str) -> dict[str, str]:
        """A candidate under another label, also where its other cells mention its own."""
        cells = self.candidates[row]
        if label == cells[self.swap]:
            return cells
        own = mentions(cells[self.swap])
        moved = {column: own.sub(lambda _: label, text) for column, text in cells.items()}
        return moved | {"name": cells["name"], self.swap: label}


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
