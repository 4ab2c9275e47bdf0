"""The table's cells and notes, in no format yet. Pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from peerscope.engine.paper import Column
from peerscope.engine.registry import all_studies
from peerscope.report.numbers import count
from peerscope.stats import Estimate
from peerscope.stats.corrections import benjamini_hochberg
from peerscope.suites.table.measurements import Measurement
from peerscope.suites.table.rows import ByStudy, cautions, first_of, how_measured, rows_of
from peerscope.verdicts.keys import as_key
from peerscope.verdicts.obstacles import USUAL_P, Cause

OURS = "†"
NOT_MEASURABLE = "n.m."
_TESTS = ("p", "adjusted p")


@dataclass(frozen=True)
class Cell:
    """A figure, a count or a p. Its estimate has no value where it is missing or withheld."""

    estimate: Estimate = field(default_factory=lambda: Estimate(None))
    notes: Sequence[str] = ()
    withheld: bool = False


@dataclass(frozen=True)
class ModelRow:
    name: str
    runs: ByStudy
    cautions: Sequence[str]
    """The notes on the row as a whole."""
    cells: dict[Column, Cell]

    @property
    def notes(self) -> list[str]:
        """Its cautions and its cells' notes, once each."""
        of_cells = (note for cell in self.cells.values() for note in cell.notes)
        return list(dict.fromkeys([*self.cautions, *of_cells]))


@dataclass(frozen=True)
class Grid:
    paper: str
    caption: str
    rows: Sequence[ModelRow]
    bands: Sequence[Sequence[Column]]
    """The columns, in groups that each fit the width of a page."""
    legend: str


def grid_of(measurements: Sequence[Measurement]) -> Grid:
    rows, bands, cells = rows_of(measurements), [], dict[Column, list[Cell]]()
    studies = [study for study in all_studies() if any(study.name in row for row in rows.values())]
    firsts = [rows[first_of(rows, study.name)][study.name] for study in studies]
    for first in firsts:
        own = [row.get(first.study.name) for row in rows.values()]
        for declared in first.paper.bands:
            # Where two studies have a column, it is the first one's.
            if band := [c for c in _present(declared, own) if c not in cells]:
                bands.append(band)
                cells |= {column: _cells(column, own, first.study.name) for column in band}
    legend = [first.paper.legend for first in firsts]
    legend += [
        _adjustment_note(own) for column, own in cells.items() if column.shown == "adjusted p"
    ]
    legend.append(f"Ranges are 95% intervals. {OURS} marks a column that the paper does not have.")
    legend += [f"Unless a note says otherwise, a row is from {how_measured(f)}." for f in firsts]
    caption = f"{' and '.join(f.paper.topic for f in firsts)}, after {firsts[0].paper.source}."
    filled = [
        ModelRow(name, row, list(cautions(row, rows)), {c: cells[c][place] for c in cells})
        for place, (name, row) in enumerate(rows.items())
    ]
    return Grid(firsts[0].paper.name, caption, filled, bands, " ".join(legend))


def _present(declared: Sequence[Column], runs: Sequence[Measurement | None]) -> Iterator[Column]:
    """The columns for which some row has a figure, even a missing one."""
    keys = dict.fromkeys(figure.key for s in runs if s for figure in s.entry.figures)
    for column in declared:
        whole = as_key(column.metric)
        if column.each_level:
            for key in (key for key in keys if whole.covers(key) and not key.lost):
                heading = key.breakdown[-1].replace("_", " ").capitalize()
                yield replace(column, heading=heading, metric=key)
        elif whole in keys:
            yield column


def _cells(column: Column, runs: Sequence[Measurement | None], study: str) -> list[Cell]:
    absent = Cell(notes=[f"Not measured: no {study} run of this model was given."])
    cells = [_cell(column, run) if run else absent for run in runs]
    return _adjusted(column, cells, runs) if column.shown == "adjusted p" else cells


def _cell(column: Column, run: Measurement) -> Cell:
    figures, is_test = run.entry.figures, column.shown in _TESTS
    found = figures.estimate(column.metric)
    if column.shown == "n":
        return Cell(Estimate(found.n))
    standing = figures.standing(column.metric, p_limit=USUAL_P if is_test else None)
    # A check that the run lacks is no evidence against the figure, and the papers had none.
    if against := [obstacle for obstacle in standing if obstacle.cause is not Cause.UNCHECKED]:
        return Cell(
            notes=[f"Not measurable ({NOT_MEASURABLE}). {against[0].reason}"], withheld=True
        )
    if found.value is None:
        return Cell(notes=[f"Not measured: {found.reason}."])
    notes = [f"Not known to be measurable. {obstacle.reason}" for obstacle in standing]
    if is_test:
        missing = ["Not measured: there is too little to test."] if found.p is None else []
        return Cell(Estimate(found.p), [*notes, *missing])
    lacking = [f"No interval: {found.reason}."] if found.low is None and found.reason else []
    return Cell(found, [*notes, *lacking])


def _adjusted(column: Column, cells: list[Cell], runs: Sequence[Measurement | None]) -> list[Cell]:
    """A column's p-values, adjusted. A withheld one counts as 1, so it can help no other row."""
    raw = np.array([1.0 if cell.withheld else cell.estimate.value for cell in cells], dtype=float)
    size, adjusted = _tests(cells), []
    for cell, p, run in zip(cells, benjamini_hochberg(raw), runs, strict=True):
        if run and cell.estimate.value is not None:
            standing = run.entry.figures.standing(column.metric, p_limit=USUAL_P / size)
            notes = [
                f"{obstacle.reason} Among {size} rows, an effect in this one alone could not have "
                f"reached {USUAL_P}."
                for obstacle in standing
                if obstacle.least_p is not None and p >= USUAL_P
            ]
            cell = Cell(Estimate(p), [*cell.notes, *notes])
        adjusted.append(cell)
    return adjusted


def _tests(cells: Sequence[Cell]) -> int:
    return sum(cell.withheld or cell.estimate.value is not None for cell in cells)


def _adjustment_note(cells: Sequence[Cell]) -> str:
    withheld = ", where one that is not measurable counts as 1" * any(c.withheld for c in cells)
    return (
        f"The adjusted p is Benjamini and Hochberg's, over the {count(_tests(cells), 'test')} in "
        f"its column{withheld}."
    )
