"""The tally of what could not be used in a user's logs and transcripts."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import polars as pl

from peerscope.report.numbers import count
from peerscope.tables import Skipped
from peerscope.tables.table import some
from peerscope.verdicts.cautions import ALIKE

_LISTED, _MOST_WARNINGS = 3, 20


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

    def without(self, rows: pl.DataFrame, bad: pl.Expr, cause: str, path: str) -> pl.DataFrame:
        """A file's rows, which have `row`, less those that are left out for this cause."""
        unusable = rows.select(bad.fill_null(False)).to_series()
        self.skip(path, cause, rows["row"].filter(unusable))
        return rows.filter(~unusable) if unusable.any() else rows

    def skip_unreadable(self, path: str, rows: Sequence[Skipped]) -> None:
        for cause in dict.fromkeys(row.reason for row in rows):
            self.skip(path, cause, [row.number for row in rows if row.reason == cause])


def joined(warnings: Iterable[str], paths: Sequence[str]) -> Iterator[str]:
    """One warning for all that differ only in their file and their numbers, and not too many."""
    kinds: dict[str, dict[str, str]] = {}
    for text in warnings:
        path = max((path for path in paths if path in text), key=len, default="")
        kind = " ".join(re.findall(r"[^\W\d]+", text.replace(path, ""))).replace("rows", "row")
        kinds.setdefault(text if path in kinds.get(kind, ()) else kind, {})[path] = text
    for alike in [*kinds.values()][:_MOST_WARNINGS]:
        first, *others = alike
        yield alike[first] + (f" {ALIKE} {some(others, _LISTED)}." if others else "")
    if (more := len(kinds) - _MOST_WARNINGS) > 0:
        yield f"And {count(more, 'more such note')}; `left_out` counts every row."
