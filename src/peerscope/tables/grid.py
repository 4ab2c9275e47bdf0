"""From rows of cells, as in CSV or a sheet, to a table: title rows, the header and ragged rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from statistics import median_high
from typing import Any, NamedTuple

from peerscope.errors import InputError
from peerscope.tables import limits
from peerscope.tables.table import Row, Skipped, Table, as_text, name_key, unique_names

SAMPLE_ROWS = 100
_TOO_WIDE = "more cells than there are columns; put quotes round text that holds the separator"
_NUMBER_OR_DATE = re.compile(r"[-+]?\d[\d.,:/TZ +-]*")


class GridRow(NamedTuple):
    number: int
    cells: Sequence[Any]


@dataclass(frozen=True, slots=True)
class GridLayout:
    """Where a table starts among the rows that are not blank, and what its columns are called."""

    start: int
    columns: tuple[str, ...]
    headings: Sequence[Any] = ()
    """The header's cells as they stand."""

    @property
    def has_header(self) -> bool:
        return bool(self.headings)


def table_from_grid(
    path: str, grid: Sequence[GridRow], unit: str, known: Collection[str], header: bool | None
) -> Table:
    """Find the header and name the cells. `known` holds the name keys of expected headings."""
    grid = [row for row in grid if not is_blank(row.cells)]
    if not grid:
        raise InputError(f"{path} is empty. Check that it is the right file.")
    check_size(path, len(grid), max(len(row.cells) for row in grid))
    layout = find_layout(grid, known, header)
    rows, skipped = rows_of(grid[layout.start + layout.has_header :], layout, unit)
    notes = start_notes(grid, layout, unit)
    return Table(path, layout.columns, tuple(rows), unit, layout.has_header, tuple(skipped), notes)


def start_notes(grid: Sequence[GridRow], layout: GridLayout, unit: str) -> tuple[str, ...]:
    """Say where the table starts if rows above it, other than comments, were passed over."""
    if all(as_text(row.cells[0]).startswith(("#", "%")) for row in grid[: layout.start]):
        return ()
    return (f"The table starts on {unit} {grid[layout.start].number}.",)


def rows_of(
    grid: Sequence[GridRow], layout: GridLayout, unit: str
) -> tuple[list[Row], list[Skipped]]:
    """The rows under the header, and those that do not fit it."""
    width = len(layout.columns)
    rows, skipped = [], []
    for number, cells in grid:
        # Files joined end to end repeat their header.
        if is_blank(cells) or _same_cells(cells, layout.headings) or _is_rule(cells):
            continue
        if len(cells) > width and not is_blank(cells[width:]):
            skipped.append(Skipped(number, _TOO_WIDE, unit))
        else:
            values = [None if cell == "" else cell for cell in cells]
            rows.append(Row(number, dict(zip(layout.columns, values, strict=False))))
    return rows, skipped


def find_layout(grid: Sequence[GridRow], known: Collection[str], header: bool | None) -> GridLayout:
    sample = [[as_text(cell) for cell in row.cells] for row in grid[:SAMPLE_ROWS]]
    start = _first_full_row(sample)
    named = _known_header(sample, start, known) if header is not False else None
    if named is not None:
        start, header = named, True
    elif header is None:
        header = not _looks_like_data(sample[start], sample[start + 1 :])
    if not header:
        width = max(_used_width(row.cells) for row in grid[start:])
        return GridLayout(start, unique_names([""] * width))
    headings = sample[start]
    width = _used_width(headings)
    if width < len(headings):
        width = min(len(headings), max(_used_width(row.cells) for row in grid[start:]))
    return GridLayout(start, unique_names(headings[:width]), grid[start].cells)


def heading_hits(cells: Sequence[str], known: Collection[str]) -> int:
    """How many of the expected headings a row has."""
    return len({name_key(cell) for cell in cells if len(cell) < 80}.intersection(known))


def is_blank(cells: Sequence[Any]) -> bool:
    return not any(cell.strip() if isinstance(cell, str) else cell is not None for cell in cells)


def check_size(path: object, rows: int, columns: int) -> None:
    if columns > limits.MAX_COLUMNS or rows * columns > limits.MAX_CELLS:
        raise InputError(
            f"{path} is over the limit of {limits.MAX_COLUMNS:,} columns or "
            f"{limits.MAX_CELLS:,} cells. Save only the rows and columns that are needed."
        )


def _first_full_row(sample: list[list[str]]) -> int:
    """The first row that fills over half of the columns, as titles and notes do not."""
    filled = [sum(map(bool, cells)) for cells in sample]
    usual = median_high(filled[len(filled) // 2 :])
    return next(index for index, count in enumerate(filled) if count > usual / 2 or not usual)


def _known_header(sample: list[list[str]], start: int, known: Collection[str]) -> int | None:
    """The row near the top with the most expected headings. A data row may have one by chance."""
    hits = [heading_hits(cells, known) for cells in sample[: start + 10]]
    best = hits.index(max(hits))
    if hits[best] < 2:
        best = start
    if not hits[best]:
        return None
    first, rest = sample[best], sample[best + 1 :]
    words = sum(bool(cell) and not cell.isdigit() for cell in first)
    mostly_known = hits[best] > max(1, words / 2)
    if best > start and not mostly_known and not _all_labels(first):
        return None
    return best if mostly_known or not _looks_like_data(first, rest) else None


def _all_labels(cells: list[str]) -> bool:
    return all(len(cell) < 30 and not _NUMBER_OR_DATE.fullmatch(cell) for cell in cells)


def _looks_like_data(first: list[str], rest: list[list[str]]) -> bool:
    """Whether a row has a number, a sentence or a cell like those below it, as no header has."""
    rest = [cells for cells in rest if cells != first]
    for column, cell in enumerate(first):
        below = [cells[column] for cells in rest if column < len(cells) and cells[column]]
        if not cell:
            continue
        if _NUMBER_OR_DATE.fullmatch(cell) or len(cell) > 80 or cell in below:
            return True
        if cell.endswith(("?", ".")) and below and all(v[-1] in "?.:" for v in below):
            return True
        if len(cell) == 1 and below and all(len(v) == 1 and v.isalpha() for v in below):
            return True
    return False


def _used_width(cells: Sequence[Any]) -> int:
    width = len(cells)
    while width and is_blank(cells[width - 1 : width]):
        width -= 1
    return width


def _is_rule(cells: Sequence[Any]) -> bool:
    """Whether a row is only dashes, as under the header of a Markdown table."""
    if not any(isinstance(cell, str) and "---" in cell for cell in cells[:2]):
        return False
    return all(isinstance(cell, str) and not cell.strip("-+: ") for cell in cells)


def _same_cells(cells: Sequence[Any], headings: Sequence[Any]) -> bool:
    if len(cells) != len(headings) or len(cells) < 2 or cells[1:] != headings[1:]:
        return False
    return as_text(cells[0]).strip('\ufeff"') == as_text(headings[0])
