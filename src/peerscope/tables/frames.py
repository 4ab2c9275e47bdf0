"""Tables and Polars columns of any type as frames of text."""

import polars as pl

from peerscope.tables.grid import check_size
from peerscope.tables.table import FAULT, ROW, Table, as_text


def text_frame(table: Table) -> pl.DataFrame:
    """The table's rows and its skipped rows, in the file's order."""
    check_size(table.path, len(table.rows), len(table.columns))
    columns: dict[str, list[object]] = {
        name: [_cell(row.cells.get(name)) for row in table.rows] for name in table.columns
    }
    columns[ROW] = [row.number for row in table.rows]
    schema = {**dict.fromkeys(table.columns, pl.String), ROW: pl.Int64}
    faults = pl.DataFrame(
        [(row.number, row.explanation) for row in table.skipped],
        schema={ROW: pl.Int64, FAULT: pl.String},
        orient="row",
    )
    frame = pl.concat([pl.DataFrame(columns, schema=schema), faults], how="diagonal")
    return frame.sort(ROW, maintain_order=True)


def text_column(name: str, dtype: pl.DataType) -> pl.Expr:
    """The column as text, spelled as `as_text` spells a single value."""
    column = exact_column(name)
    if dtype.is_nested():
        encoded = pl.struct(column.alias("v")).struct.json_encode()
        inner = encoded.str.strip_prefix('{"v":').str.strip_suffix("}")
        return pl.when(column.is_not_null()).then(inner).alias(name)
    if dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if dtype == pl.Duration:
        return column.dt.to_string()
    if dtype == pl.Binary:
        return column.bin.encode("hex")
    return column.cast(pl.String)


def exact_column(name: str) -> pl.Expr:
    """The column of this name, even `*` or `^...$`, which `pl.col` takes for patterns."""
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return pl.col(f"^{pl.escape_regex(name)}$")
    return pl.col(name)


def _cell(value: object) -> str | None:
    return (value if isinstance(value, str) else as_text(value)) or None
