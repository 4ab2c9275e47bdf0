"""The rows of a user's file that a study can use, such as its cases or items."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from peerscope.errors import InputError
from peerscope.report.numbers import count
from peerscope.runs.run import Run
from peerscope.tables import Table

T = TypeVar("T")
_MOST_LISTED = 10


@dataclass(frozen=True)
class UsableRows(Generic[T]):
    path: str
    noun: str
    items: tuple[T, ...]
    skipped: tuple[str, ...]
    """One line for each row left out: where it is and why."""
    notes: tuple[str, ...]
    """Guesses made in reading the file."""

    def tell(self, run: Run) -> None:
        """Show the guesses, and warn of the rows that were left out."""
        for note in self.notes:
            run.progress.say(f"{self.path}: {note}")
        if rows := len(self.skipped):
            listed = "; ".join(self.skipped[:_MOST_LISTED]) + "; and more" * (rows > _MOST_LISTED)
            run.warn(f"Left out {count(rows, 'row')} of the {self.noun}s: {listed}.")


def usable_rows(
    table: Table, noun: str, items: Iterable[T], faults: Sequence[str], advice: str
) -> UsableRows[T]:
    """Refuse a file with no usable row. `faults` are those that the study found in its rows."""
    found = UsableRows(
        table.path, noun, tuple(items), (*map(str, table.skipped), *faults), table.notes
    )
    if not found.items:
        cause = f" ({found.skipped[0]})" if found.skipped else ""
        raise InputError(f"{table.path} has no usable {noun}{cause}. {advice}")
    return found
