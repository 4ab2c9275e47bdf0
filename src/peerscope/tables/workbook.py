"""Excel and OpenDocument workbooks."""

import zipfile
import zlib
from collections.abc import Collection
from dataclasses import replace
from xml.parsers.expat import ExpatError

import fastexcel
import polars as pl

from peerscope.errors import InputError
from peerscope.tables.archive import check_archive
from peerscope.tables.grid import GridRow, heading_hits, is_blank, table_from_grid
from peerscope.tables.table import Table, find_column


def table_from_workbook(
    data: bytes, path: str, known: Collection[str], header: bool | None, sheet: str | None
) -> Table:
    """The named sheet, or else the first visible one that has the most expected headings."""
    try:
        if data.startswith(b"PK"):
            check_archive(data, path)
        grids = _read_sheets(fastexcel.read_excel(data), path, sheet)
    except InputError:
        raise
    except (
        fastexcel.FastExcelError,
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        ExpatError,
        RuntimeError,
        ValueError,
    ):
        raise InputError(
            f"{path} is not a workbook that can be read. If it is a zip archive, unpack it; "
            "if it is damaged or has a password, save it again as .xlsx or CSV."
        ) from None
    tables = {
        name: table_from_grid(path, grid, "row", known, header) for name, grid in grids.items()
    }
    if not tables:
        raise InputError(f"{path} is empty. Check that it is the right file and sheet.")
    name = max(tables, key=lambda name: _likeness_to_data(tables[name], known))
    others = ", ".join(repr(other) for other in tables if other != name)
    notes = (f"Read the sheet {name!r}, and not {others}.",) if others else ()
    return replace(tables[name], notes=notes + tables[name].notes)


def _likeness_to_data(table: Table, known: Collection[str]) -> tuple[bool, int]:
    return bool(table.rows) and len(table.columns) > 1, min(3, heading_hits(table.columns, known))


def _read_sheets(
    book: fastexcel.ExcelReader, path: str, wanted: str | None
) -> dict[str, list[GridRow]]:
    names = book.sheet_names
    if wanted is not None:
        if (name := find_column(names, wanted)) is None:
            raise InputError(f"{path} has no sheet {wanted!r}. Choose from: {', '.join(names)}.")
        names = [name]
    grids = {}
    for name in names:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
        if sheet.width and (wanted is not None or sheet.visible == "visible"):
            numbers = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="float")
            pairs = zip(pl.DataFrame(sheet), pl.DataFrame(numbers), strict=True)
            rows = zip(*(_as_shown(*pair) for pair in pairs), strict=True)
            grid = [GridRow(n, cells) for n, cells in enumerate(rows, 1) if not is_blank(cells)]
            if grid:
                grids[name] = grid
    return grids


def _as_shown(texts: pl.Series, numbers: pl.Series) -> list[str | None]:
    """A column as typed. fastexcel rounds 1e-12 to `0` in text, and gives each date a time."""
    if not texts.str.contains(r"^\d{4}-\d\d-\d\d (?:[1-9]|0[1-9]|00:[0:]*[1-9])").any():
        texts = texts.str.replace(r"^(\d{4}-\d\d-\d\d) 00:00:00$", "$1")
    return [
        f"{number:.15g}" if number is not None and _is_rounded(text, number) else text
        for text, number in zip(texts, numbers, strict=True)
    ]


def _is_rounded(text: str | None, number: float) -> bool:
    rounded = f"{number:.9f}".rstrip("0").rstrip(".")
    return text == rounded and (float(rounded) != number or abs(number) >= 1e21)
