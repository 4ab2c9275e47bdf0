"""A table as read from a user's file, and how its columns are named and found."""

import ast
import json
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from peerscope.errors import InputError
from peerscope.tables.text import unify_line_ends

ROW = "__row__"
"""A scan's column of row numbers, as in `Row.number`."""
FAULT = "__fault__"
"""A scan's column that says why a row must be skipped. It is null in good rows."""
INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0\u200b\ufeff]")


@dataclass(frozen=True, slots=True)
class Row:
    """One record. CSV and Excel cells are text; JSON and Parquet keep their types and nesting."""

    number: int
    """From 1, counted in the table's `unit`."""
    cells: Mapping[str, Any]

    def get(self, column: str | None) -> Any:
        """The value as stored, or None if the cell is empty or there is no such column."""
        return None if column is None else self.cells.get(column)

    def text(self, column: str | None) -> str:
        """The value as text without the space round it; empty where there is none."""
        return as_text(self.get(column))

    def words(self, column: str | None) -> str:
        """The text on one line, with single spaces, as for a name."""
        return " ".join(self.text(column).split())


@dataclass(frozen=True, slots=True)
class Skipped:
    """A row that could not be used."""

    number: int
    reason: str
    unit: str = "line"
    detail: str = ""
    """What is particular to this row. Rows are counted together by their `reason` alone."""

    @property
    def explanation(self) -> str:
        return f"{self.reason} ({self.detail})" if self.detail else self.reason

    def __str__(self) -> str:
        return f"{self.unit} {self.number}: {self.explanation}"


@dataclass(frozen=True, slots=True)
class Table:
    """The rows of one file, less its title and blank rows."""

    path: str
    columns: tuple[str, ...]
    """Without a header, and where a heading is blank: `column 1`, `column 2` and so on."""
    rows: tuple[Row, ...]
    unit: str = "line"
    """What `Row.number` counts: `line`, `row` or `record`."""
    has_header: bool = True
    skipped: tuple[Skipped, ...] = ()
    notes: tuple[str, ...] = ()
    """Guesses that the user may want to check, such as the encoding or the sheet."""
    metadata: Mapping[str, Any] = field(default_factory=dict)
    """What a JSON file holds beside its list of records."""

    def find(self, *aliases: str) -> str | None:
        """The column for the first alias that has one. See `find_column`."""
        return find_column(self.columns, *aliases)

    def where(self, row: Row) -> str:
        """The row's place for a message, as in `line 12`."""
        return f"{self.unit} {row.number}"

    def require(self, aliases: Sequence[str], advice: str) -> str:
        """As `find`, for a column that the file must have. The error names the first alias."""
        if column := self.find(*aliases):
            return column
        raise InputError(
            f"{self.path} has no {aliases[0]} column. {listing(self.columns)} {advice}"
        )

    def flagged(self, name: str | None, flag: str) -> str | None:
        """The column that a flag names, if it was given. See `flagged_column`."""
        return flagged_column(self.path, self.columns, name, flag)

    def refusal(self, row: Row, fault: str) -> InputError:
        return InputError(f"{self.path}, {self.where(row)}: {fault}")

    def roster(self, name: str, *filled: str, key: Callable[[str], str] = str) -> Iterator[Row]:
        """Rows that each have a name of their own, and something in the `filled` columns.

        Names with one `key` are the same. A bad row is refused, since to skip it would drop one
        who is to take part.
        """
        if self.skipped:
            raise InputError(f"{self.path}, {self.skipped[0]}. Mend that row.")
        taken = set()
        for row in self.rows:
            if empty := [column for column in (name, *filled) if not row.text(column)]:
                raise self.refusal(row, f"{empty[0]!r} is empty. Fill it in.")
            if key(called := row.words(name)) in taken:
                raise self.refusal(row, f"the name {called!r} is taken. Give each row its own.")
            taken.add(key(called))
            yield row


def find_column(columns: Sequence[str], *aliases: str) -> str | None:
    """The column for the first alias that has one, whatever its case, spaces or punctuation."""
    for alias in aliases:
        if alias in columns:
            return alias
        for column in columns:
            if name_key(column) == name_key(alias):
                return column
    return None


def named_column(columns: Sequence[str], name: str) -> str | None:
    """The column that a flag names, by its heading or by its number from 1."""
    numbered = {str(number): column for number, column in enumerate(columns, 1)}
    return find_column(columns, name) or numbered.get(name.lstrip("0"))


def flagged_column(path: str, columns: Sequence[str], name: str | None, flag: str) -> str | None:
    """As `named_column`, but it refuses a name that is no column's. None if no name is given."""
    if name is None:
        return None
    if column := named_column(columns, name.strip()):
        return column
    raise InputError(f"{path} has no column {name!r}, which {flag} names. {listing(columns)}")


def listing(columns: Sequence[str]) -> str:
    return f"Its columns are {some(columns, 20)}."


def some(names: Sequence[str], most: int = 5) -> str:
    """The first few of a list of users' names, for a sentence."""
    return ", ".join(repr(name[:60]) for name in names[:most]) + ", …" * (len(names) > most)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """What is left of a heading without case, spaces and punctuation."""
    folded = unicodedata.normalize("NFKC", name).casefold()
    return "".join(filter(str.isalnum, folded)) or folded.strip()


def unique_names(headings: Iterable[str]) -> tuple[str, ...]:
    """Column names with blank headings numbered, and repeats marked as in `option (2)`."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for position, heading in enumerate(headings, 1):
        name = base = " ".join(heading.replace("\ufeff", "").split()) or f"column {position}"
        while name in names:
            repeats[base] = repeats.get(base, 1) + 1
            name = f"{base} ({repeats[base]})"
        names[name] = None
    return tuple(names)


def as_text(value: object) -> str:
    """Any cell as text: 3.0 is `3`, a missing value is empty, and a nested one is JSON.

    Text loses what the eye cannot tell apart: space round it, colour codes, no-break spaces.
    """
    if isinstance(value, str):
        if not (value.isascii() and value.isprintable()):
            value = INVISIBLE.sub("", unify_line_ends(value)).replace("\xa0", " ")
            value = unicodedata.normalize("NFC", value)
        return value.strip()
    if value is None or value != value:
        return ""
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)
    return str(value)


def literal(text: str, **json_options: Any) -> Any:
    """The value that text spells as JSON or as Python prints it, or else None."""
    with suppress(ValueError, RecursionError):
        return json.loads(text, **json_options)
    faults = (ValueError, SyntaxError, TypeError, RecursionError, MemoryError)
    with suppress(*faults), warnings.catch_warnings(action="ignore"):
        return ast.literal_eval(text) if len(text) < 1 << 20 else None
    return None
