"""Write a table as Markdown, LaTeX or CSV. Each carries the notes, and keeps names as text."""

import textwrap
from collections.abc import Callable, Iterable, Sequence
from itertools import count, product
from string import ascii_lowercase

import polars as pl

from peerscope.engine.paper import Column
from peerscope.report import numbers
from peerscope.report.text import as_markdown, as_tex, printable
from peerscope.suites.table.grid import NOT_MEASURABLE, OURS, Grid, ModelRow
from peerscope.suites.table.rows import how_measured

_WRITTEN: dict[str, Callable[[float | None], str]] = {
    "percent": numbers.percent,
    "points": numbers.points,
    "n": lambda n: f"{n:,.0f}",
    "p": numbers.p_value,
    "adjusted p": numbers.p_value,
}
_ENDINGS = {"n": "_n", "p": "_p", "adjusted p": "_p_adjusted"}
_HEADING_WIDTH, _NAME_WIDTH = 14, 26


def markdown(grid: Grid) -> str:
    letters, columns = _letters(grid), grid.rows[0].cells

    def marked(text: str, notes: Iterable[str]) -> str:
        return as_markdown(text) + (f" [{marks}]" if (marks := _marks(notes, letters)) else "")

    lines = [as_markdown(grid.caption), ""]
    lines.append(f"| Model | {' | '.join(as_markdown(_heading(c)) for c in columns)} |")
    lines.append("|---|" + "--:|" * len(columns))
    for row in grid.rows:
        texts = [marked(row.name, row.cautions)]
        for column, cell in row.cells.items():
            value, ends = _written(grid, row, column)
            texts.append(marked(value + (f" ({' to '.join(ends)})" if ends else ""), cell.notes))
        lines.append(f"| {' | '.join(texts)} |")
    lines += ["", as_markdown(grid.legend)]
    if letters:
        lines += ["", *(f"- [{letter}] {as_markdown(note)}" for note, letter in letters.items())]
    return "\n".join(lines) + "\n"


def latex(grid: Grid) -> str:
    letters = _letters(grid)
    lines = [
        r"% Needs \usepackage{booktabs}",
        r"\begin{table*}",
        rf"\caption{{{as_tex(grid.caption)}}}\label{{tab:{grid.paper}}}",
        r"\footnotesize\setlength{\tabcolsep}{3pt}\setlength{\parskip}{3pt}",
    ]
    for band in grid.bands:
        lines += _tabular(grid, band, letters)
    lines.append(rf"\noindent {as_tex(grid.legend)}\par")
    lines += [
        rf"\noindent \textsuperscript{{{mark}}} {as_tex(note)}\par"
        for note, mark in letters.items()
    ]
    return "\n".join([*lines, r"\end{table*}"]) + "\n"


def frame(grid: Grid) -> pl.DataFrame:
    """The table for CSV: shares are fractions, nothing is rounded, and what is withheld is null."""
    # The notes stand beside the name, where nobody can miss them.
    columns = [
        _texts("model", ([row.name] for row in grid.rows)),
        _texts("notes", (row.notes for row in grid.rows)),
    ]
    for column in grid.rows[0].cells:
        name = str(column.metric) + _ENDINGS.get(column.shown, "")
        for part in ("value",) if column.shown in _ENDINGS else ("value", "low", "high"):
            values = [getattr(row.cells[column].estimate, part) for row in grid.rows]
            series = pl.Series(name if part == "value" else f"{name}_{part}", values, pl.Float64)
            columns.append(series.cast(pl.Int64) if column.shown == "n" else series)
    each = [row.runs.values() for row in grid.rows]
    specs = (dict.fromkeys(m.spec for s in own for m in s.entry.members) for own in each)
    measured = ([f"From {how_measured(run)}." for run in own] for own in each)
    return pl.DataFrame([*columns, _texts("spec", specs), _texts("measured", measured)])


def _texts(name: str, cells: Iterable[Iterable[str]]) -> pl.Series:
    return pl.Series(name, [printable(" ".join(texts)) or None for texts in cells], pl.String)


def _tabular(grid: Grid, band: Sequence[Column], letters: dict[str, str]) -> list[str]:
    def marked(text: str, notes: Iterable[str]) -> str:
        return text + (rf"\textsuperscript{{{marks}}}" if (marks := _marks(notes, letters)) else "")

    def stacked(lines: Sequence[str], side: str = "r", edge: str = "t") -> str:
        # The braces keep a line that starts with [ or * from being read as an option of \\.
        body = r"\\".join(f"{{{line}}}" for line in lines)
        tabular = rf"\begin{{tabular}}[{edge}]{{@{{}}{side}@{{}}}}{body}\end{{tabular}}"
        return tabular if len(lines) > 1 else body

    def wrapped(text: str, width: int) -> list[str]:
        return [as_tex(line) for line in textwrap.wrap(text, width) or [""]]

    headings = [stacked(wrapped(_heading(c), _HEADING_WIDTH), edge="b") for c in band]
    lines = [
        r"\noindent\begin{tabular*}{\linewidth}{@{\extracolsep{\fill}}l" + "r" * len(band) + "}",
        r"\toprule",
        " & ".join(["Model", *headings]) + r" \\",
        r"\midrule",
    ]
    for row in grid.rows:
        *start, end = wrapped(row.name, _NAME_WIDTH)
        texts = [stacked([*start, marked(end, row.cautions)], "l")]
        for column in band:
            value, ends = _written(grid, row, column)
            below = [rf"\scriptsize [{', '.join(map(_signed, ends))}]"] if ends else []
            texts.append(stacked([marked(_signed(value), row.cells[column].notes), *below]))
        lines.append(" & ".join(texts) + r" \\")
    return [*lines, r"\bottomrule", r"\end{tabular*}\par"]


def _signed(figure: str) -> str:
    return as_tex(figure.replace("-", "−"))


def _heading(column: Column) -> str:
    return column.heading + OURS * column.ours + " (points)" * (column.shown == "points")


def _written(grid: Grid, row: ModelRow, column: Column) -> tuple[str, list[str]]:
    """A cell's value, and the two ends of its interval if it has one."""
    e = row.cells[column].estimate
    if e.value is None:
        return NOT_MEASURABLE if row.cells[column].withheld else numbers.MISSING, []
    size = max(abs(each.cells[column].estimate.value or 0.0) for each in grid.rows)
    places = 1 if size >= 10 else 2 if size >= 1 else 3
    write = _WRITTEN.get(column.shown, lambda x: f"{x:z.{places}f}")
    ends = () if e.low is None or e.low == e.high else (e.low, e.high)
    return write(e.value), [write(end).removesuffix("%") for end in ends]


def _letters(grid: Grid) -> dict[str, str]:
    """Each note's mark, in reading order: a to z, then aa."""
    notes = dict.fromkeys(note for row in grid.rows for note in row.notes)
    marks = ("".join(mark) for size in count(1) for mark in product(ascii_lowercase, repeat=size))
    return dict(zip(notes, marks, strict=False))


def _marks(notes: Iterable[str], letters: dict[str, str]) -> str:
    return ",".join(letters[note] for note in dict.fromkeys(notes))
