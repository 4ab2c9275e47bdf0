"""Text with commas, tabs, semicolons or bars between its cells."""

import csv
import io
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from peerscope.errors import InputError
from peerscope.tables import limits
from peerscope.tables.grid import SAMPLE_ROWS, GridRow, heading_hits, table_from_grid
from peerscope.tables.table import Row, Skipped, Table
from peerscope.tables.text import unify_line_ends
from peerscope.tables.write import unguard

TORN = "the last line is cut short"
_REREAD = 10
"""Times over that stray quotes may have a file read again, which bounds the time it takes."""
_SEPARATORS = "\t;,|"
_NOT_CELLS = re.compile(r"""\{["'].*\}|"[^"]*"|^[#%] .*""", re.MULTILINE)
"""Where a separator parts no cells: in a printed dict, in quotes or in a comment."""
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n"])"?\s*', re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class CsvDialect:
    separator: str
    padded: bool = False
    """A space follows each separator, as in `a, "b"`."""


_WHOLE_LINES = CsvDialect("\x1f")


def table_from_delimited(
    text: str, path: str, known: Collection[str], header: bool | None, alone: Collection[str] = ()
) -> Table:
    lines = split_lines(text)
    dialect = _WHOLE_LINES if _is_one_column(lines, known, alone) else sniff(lines, known, path)
    grid, skipped = parse_rows(lines, dialect)
    table = table_from_grid(path, grid, "line", known, header)
    if not text.endswith(("\n", "\r")) and ends_early(table.rows, grid):
        skipped.append(Skipped(grid[-1].number, TORN))
        table = replace(table, rows=table.rows[:-1])
    skipped += table.skipped
    return replace(table, skipped=tuple(sorted(skipped, key=lambda row: row.number)))


def _is_one_column(lines: list[str], known: Collection[str], alone: Collection[str]) -> bool:
    """Whether the first line is a heading that may stand alone, and no title above a header."""
    top = [re.split(f"[{_SEPARATORS}]", line) for line in lines[:SAMPLE_ROWS] if line.strip()]
    if not top or len(top[0]) > 1 or not heading_hits(top[0], alone):
        return False
    return not any(len(cells) > 1 and heading_hits(cells, known) > 1 for cells in top[1:3])


def split_lines(text: str) -> list[str]:
    """Lines with their ends. `str.splitlines` would also break at characters inside cells."""
    return list(io.StringIO(text, newline=""))


def sniff(lines: list[str], known: Collection[str], path: str) -> CsvDialect:
    """The separator that the file declares, or that parts its header, or else its rows."""
    if lines and (declared := _SEPARATOR_LINE.fullmatch(lines[0])):
        return CsvDialect(declared[1])
    top = [line.rstrip() for line in lines[:SAMPLE_ROWS]]
    separator = _header_separator(top, known) or _row_separator(lines[: 5 * SAMPLE_ROWS], path)
    parted = [line for line in top if separator in line]
    padded = separator != "\t" and bool(parted) and all(f"{separator} " in line for line in parted)
    return CsvDialect(separator, padded)


def _header_separator(lines: list[str], known: Collection[str]) -> str | None:
    """The one that parts a line into the most expected headings, if that is at least two."""
    hits = {
        separator: max((heading_hits(line.split(separator), known) for line in lines), default=0)
        for separator in _SEPARATORS
    }
    best = max(hits, key=hits.__getitem__)
    return best if hits[best] > 1 else None


def _row_separator(lines: list[str], path: str) -> str:
    """Only a mark that is on most rows can be the separator. `csv.Sniffer` chooses among several.

    It is shown no quotes, since it would take an apostrophe for one and go by what is next to it.
    """
    text = _NOT_CELLS.sub("", unify_line_ends("".join(lines))).replace("'", "").replace('"', "")
    rows = [line for line in text.split("\n") if any(mark in line for mark in _SEPARATORS)]
    found = {mark: sum(mark in row for row in rows) for mark in _SEPARATORS}
    if found["\t"] == max(found.values()):  # Cells seldom hold one. So too for a single column.
        return "\t"
    marks = [mark for mark in _SEPARATORS if 2 * found[mark] >= len(rows)]
    if len(marks) == 1:
        return marks[0]
    sniffer = csv.Sniffer()
    sniffer.preferred = sorted(marks, key=text.count, reverse=True)
    try:
        return sniffer.sniff("\n".join(rows), "".join(marks) or _SEPARATORS).delimiter
    except csv.Error:
        raise InputError(
            f"{path} has no clear separator between its cells. If it is a table, and not free "
            "text, give it a header, or a first line such as sep=; that names the separator."
        ) from None


def parse_rows(lines: list[str], dialect: CsvDialect) -> tuple[list[GridRow], list[Skipped]]:
    """Every row with the line on which it starts. A stray quote costs one line at most."""
    csv.field_size_limit(limits.MAX_BYTES)
    grid: list[GridRow] = []
    skipped: list[Skipped] = []
    position = 1 if lines and _SEPARATOR_LINE.fullmatch(lines[0]) else 0
    allowance = _REREAD * len(lines)
    while position < len(lines):
        offset = position
        reader = csv.reader(
            # Once the allowance is spent, cells may no longer span lines.
            (lines[index] for index in range(offset, len(lines) if allowance > 0 else offset + 1)),
            delimiter=dialect.separator,
            skipinitialspace=dialect.padded,
            strict=True,
        )
        try:
            for cells in reader:
                if "'" in lines[position] or offset + reader.line_num > position + 1:
                    cells = [unguard(cell) for cell in cells]
                grid.append(GridRow(position + 1, cells))
                position = offset + reader.line_num
        except csv.Error:
            allowance -= offset + reader.line_num - position
            if (literal := _split_loosely(lines[position], dialect)) is not None:
                grid.append(GridRow(position + 1, literal))
            elif position + 1 == len(lines):
                skipped.append(Skipped(position + 1, TORN))
            else:
                skipped.append(Skipped(position + 1, "a quotation mark is not closed"))
            position += 1
    return grid, skipped


def _split_loosely(line: str, dialect: CsvDialect) -> list[str] | None:
    """Split a line typed without CSV's rules, whose quotes may be part of the text."""
    if line.count('"') % 2:
        return None
    separator = re.escape(dialect.separator)
    cell = re.compile(rf' *"((?:[^"]|"")*+)" *(?={separator}|$)|((?:"[^"]*"|[^{separator}])*+)')
    line = line.rstrip("\r\n")
    cells, position = [], 0
    while position <= len(line) and (match := cell.match(line, position)):
        cells.append(match[2] if match[1] is None else match[1].replace('""', '"'))
        position = match.end() + 1
    return cells


def ends_early(rows: Sequence[Row], grid: Sequence[GridRow]) -> bool:
    """Whether the last line has fewer cells than any other. With no line end, it was cut off."""
    if len(rows) < 2 or rows[-1].number != grid[-1].number:
        return False
    return len(rows[-1].cells) < min(len(row.cells) for row in rows[:-1])
