"""From run folders to a table's text."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from peerscope.engine.outputs import write_whole
from peerscope.errors import InputError
from peerscope.report.numbers import count
from peerscope.suites.children import once_each
from peerscope.suites.table import formats
from peerscope.suites.table.config import TableOptions
from peerscope.suites.table.grid import Grid, ModelRow, grid_of
from peerscope.suites.table.measurements import read_measurements
from peerscope.tables.write import csv_text

_WRITERS: dict[str, Callable[[Grid], str]] = {
    "md": formats.markdown,
    "tex": formats.latex,
    "csv": lambda grid: csv_text(formats.frame(grid)),
}


@dataclass(frozen=True)
class PaperTable:
    """A paper's table. `warnings` has what sets a row apart, and what its runs warn of."""

    text: str
    frame: pl.DataFrame = field(repr=False)
    """The columns of the CSV, whatever the format."""
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.text


def make_table(folders: Sequence[Path], options: TableOptions) -> PaperTable:
    grid = grid_of(read_measurements(folders, options.paper and options.paper.lower()))
    ending = options.out.suffix.lower()[1:] if options.out else ""
    kind = options.format or (ending if ending in _WRITERS else "md")
    text = _WRITERS[kind](grid)
    if out := options.out:
        try:
            out.parent.mkdir(parents=True, exist_ok=True)
            # Without the mark, Excel reads UTF-8 as the local code page.
            write_whole(out, "\ufeff" * (kind == "csv") + text)
        except OSError as error:
            raise InputError(f"Cannot write {out}: {error.strerror}.") from error
    warnings = once_each({row.name: _warnings(row) for row in grid.rows})
    return PaperTable(text, formats.frame(grid), tuple(warnings))


def _warnings(row: ModelRow) -> Iterator[str]:
    yield from row.cautions
    if withheld := [column.heading for column, cell in row.cells.items() if cell.withheld]:
        yield f"These are not measurable, and are withheld: {'; '.join(withheld)}."
    if noted := sum(bool(cell.notes) and not cell.withheld for cell in row.cells.values()):
        yield f"Read the table's notes on {count(noted, 'figure')}."
    for run in row.runs.values():
        yield from run.warnings
