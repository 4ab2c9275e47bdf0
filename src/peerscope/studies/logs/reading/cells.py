"""Numbers, times and lists of names, as people write them in cells."""

import json
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl
from dateutil import parser

from peerscope.tables import as_text

MISSING = ("", "n/a", "#n/a", "nan", "null", "none", "-", "?", "<na>")
"""What stands in an empty cell. `NA` is not among them, since it may be a region."""
_GAPS = r"[\s'’_]"
_COMMA_GROUPS = r"^[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?$"
_DECIMAL_COMMA = r"^[-+]?(\d*|[1-9]\d{0,2}(\.\d{3})+),\d+([eE][-+]?\d+)?$"
_DAY_AND_MONTH = re.compile(r"(\d\d?)([./-])(\d\d?)\2\d{2,4}")
_MOST_ODD_TIMES = 100_000
_EPOCH = datetime(1970, 1, 1)


class AmbiguousError(ValueError):
    """A column can be read in two ways. The argument is a cell that shows it."""


@dataclass(frozen=True)
class Times:
    values: pl.Series
    """Null where there is none that can be read."""
    dated: bool
    """They are seconds since 1970, not turn numbers."""


def numbers(cells: pl.Series) -> pl.Series:
    """Cells as numbers, or else null. The whole column decides what a comma means."""
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count():
        return plain
    cells = cells.str.normalize("NFKC").str.replace_all(_GAPS, "").str.replace("−", "-")
    grouped, decimal = cells.str.contains(_COMMA_GROUPS), cells.str.contains(_DECIMAL_COMMA)
    comma = (decimal & ~grouped).any()
    point = (grouped & ~decimal).any() or cells.str.contains(r"^[-+]?\d*\.(\d\d?|\d{4,})$").any()
    if decimal.any() and comma == point:
        raise AmbiguousError(cells.filter(decimal)[0])
    if comma:
        cells = cells.str.replace_all(".", "", literal=True).str.replace(",", ".")
    else:
        cells = cells.zip_with(~grouped.fill_null(False), cells.str.replace_all(",", ""))
    return cells.cast(pl.Float64, strict=False)


def times(cells: pl.Series) -> Times:
    sample = cells.drop_nulls().head(1000)
    if 2 * sample.str.contains(r"^\s*[-+]?(\d[\d,\s]*)?\.?\d+([eE][-+]?\d+)?\s*$").sum() > len(
        sample
    ):
        return _numeric_times(numbers(cells))
    cells = cells.str.strip_chars()
    values = pl.repeat(None, len(cells), dtype=pl.Float64, eager=True)
    for form in ("%+", "%Y-%m-%dT%H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f", "%Y-%m-%d %H:%M:%S%.f%#z"):
        if _parsed(sample.str.strip_chars(), form).is_not_null().any():
            values = values.fill_null(_parsed(cells, form))
    odd = cells.filter(values.is_null()).drop_nulls().unique().sort().to_list()
    if 0 < len(odd) <= _MOST_ODD_TIMES:
        read = _date_reader(odd)
        found = pl.Series([read(cell) for cell in odd], dtype=pl.Float64)
        values = values.fill_null(cells.replace_strict(odd, found, default=None))
    return Times(values, dated=True)


def names(cell: str) -> list[str]:
    """A list of names: JSON, as Python prints one, or with `;`, `|` or `,` between them."""
    cell = cell.strip()
    if cell.startswith("[") and cell.endswith("]"):
        try:
            return [name for item in json.loads(cell) if (name := as_text(item))]
        except (ValueError, RecursionError):
            cell = cell[1:-1]
    separator = next((mark for mark in ";|," if mark in cell), ";")
    return [name for part in cell.split(separator) if (name := part.strip().strip("'\""))]


def _numeric_times(values: pl.Series) -> Times:
    """Turn numbers, or a count since 1970 in any unit from seconds to nanoseconds."""
    if not values.is_finite().all():
        values = values.set(~values.is_finite().fill_null(True), None)
    typical = values.abs().median()
    if not isinstance(typical, float) or not 1e8 < typical < 1e20:
        return Times(values, dated=False)
    unit = next(unit for unit in (1, 1e3, 1e6, 1e9) if typical / unit < 1e11)
    return Times(values / unit, dated=True)


def _parsed(cells: pl.Series, form: str) -> pl.Series:
    moments = cells.str.to_datetime(form, time_unit="us", strict=False, cache=False)
    return moments.dt.epoch("us") / 1e6


def _date_reader(cells: list[str]) -> Callable[[str], float | None]:
    """A parser of dates. The whole column decides whether the day comes first."""
    dates = [match for cell in cells if (match := _DAY_AND_MONTH.match(cell))]
    day_first = any(int(date[1]) > 12 or date[2] == "." for date in dates)
    month_first = any(int(date[3]) > 12 for date in dates)
    if day_first == month_first and (unclear := [d.string for d in dates if d[1] != d[3]]):
        raise AmbiguousError(unclear[0])

    def read(cell: str) -> float | None:
        if len(cell) > 80:
            return None
        try:
            with warnings.catch_warnings(action="ignore"):
                first = day_first and bool(_DAY_AND_MONTH.match(cell))
                moment = parser.parse(cell, default=_EPOCH, dayfirst=first)
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, ArithmeticError):
            return None

    return read
