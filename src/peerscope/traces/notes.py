"""The tally of what could not be used in a user's logs and transcripts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from peerscope.report.numbers import count
from peerscope.tables import Skipped

_LISTED = 3


@dataclass
class Notes:
    """What the reader of the report must be told about the files."""

    warnings: list[str] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def skip(self, path: str, cause: str, rows: list[int] | pl.Series) -> None:
        """Count rows that are left out, and say where the first of them are."""
        if total := len(rows):
            self.left_out[cause] += total
            where = ", ".join(map(str, rows[:_LISTED])) + ", …" * (total > _LISTED)
            self.warn(f"{count(total, 'row')} of {path} left out: {cause} (row {where}).")

    def skip_unreadable(self, path: str, rows: Sequence[Skipped]) -> None:
        for cause in dict.fromkeys(row.reason for row in rows):
            self.skip(path, cause, [row.number for row in rows if row.reason == cause])
