"""Parquet files, measured before they are read: a few bytes may stand for any number of values."""

import io
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import polars as pl
import thriftpy2
from thriftpy2.protocol import TCompactProtocol

from peerscope.errors import InputError
from peerscope.tables import limits
from peerscope.tables.frames import exact_column, text_column
from peerscope.tables.grid import check_size
from peerscope.tables.records import table_from_records
from peerscope.tables.table import FAULT, ROW, Table, name_key
from peerscope.tables.text import PathLike, too_large

# The fields of the format's parquet.thrift that declare sizes. Polars does not give them.
_FOOTER = """
struct Sizes { 3: list<string> path, 5: i64 values, 6: i64 unpacked_bytes }
struct Chunk { 3: Sizes sizes }
struct RowGroup { 1: list<Chunk> chunks, 3: i64 rows }
struct Footer { 4: list<RowGroup> groups }
"""
_THRIFT = thriftpy2.load_fp(io.StringIO(_FOOTER), "peerscope_parquet_thrift")
_PYTHON_ROW, _PYTHON_VALUE, _POLARS_VALUE = 400, 100, 16
"""About how many bytes of memory each takes, without its text."""
_FIRST_ROWS, _MOST_ROWS = 16, 1 << 20


def table_from_parquet(data: bytes, path: str) -> Table:
    with _explained(path):
        (rows, chunks), frame = _declared(io.BytesIO(data)), pl.scan_parquet(io.BytesIO(data))
        columns, values = tuple(frame.collect_schema()), sum(chunk.values for chunk in chunks)
        check_size(path, rows, len(columns))
        check_size(path, values, 1)
        if _PYTHON_ROW * rows + _PYTHON_VALUE * values > _allowed(len(data)):
            raise too_large(path, _allowed(len(data)), packed=True)
        _check_text(frame, rows, chunks, limits.MAX_BYTES, path)
        records = frame.collect().to_dicts()
    return replace(table_from_records(path, enumerate(records, 1), "row"), columns=columns)


def scan_parquet(file: Path, path: PathLike, known: Collection[str]) -> pl.LazyFrame:
    """Scan a file as text columns, after measuring those that the caller may select."""
    with _explained(path), file.open("rb") as stream:
        (rows, chunks), frame = _declared(stream), pl.scan_parquet(file, glob=False)
        schema, limit = frame.collect_schema(), _allowed(file.stat().st_size)
        used = [name for name in schema if name_key(name) in known]
        used = used if len(used) > 1 else list(schema)
        chunks = [chunk for chunk in chunks if chunk.path[0] in used]
        if _POLARS_VALUE * sum(chunk.values for chunk in chunks) > limit:
            raise too_large(path, limit, packed=True)
        _check_text(frame.select(*map(exact_column, used)), rows, chunks, limit, path)
    return pl.scan_parquet(file, glob=False, row_index_name=ROW, row_index_offset=1).select(
        *(text_column(name, dtype).replace("", None) for name, dtype in schema.items()),
        pl.col(ROW).cast(pl.Int64),
        pl.lit(None, pl.String).alias(FAULT),
    )


def _declared(file: BinaryIO) -> tuple[int, list[Any]]:
    """The number of rows, and the `Sizes` of each column in each row group."""
    file.seek(-8, io.SEEK_END)
    length = int.from_bytes(file.read(4), "little")
    file.seek(-8 - length, io.SEEK_END)
    footer = _THRIFT.Footer()
    TCompactProtocol(io.BytesIO(file.read(length))).read_struct(footer)  # type: ignore[no-untyped-call]
    chunks = [chunk.sizes for group in footer.groups for chunk in group.chunks]
    return sum(group.rows for group in footer.groups), chunks


def _allowed(size: int) -> int:
    """The memory that a file may take. Real tables repeat a lot, so any may take `MAX_BYTES`."""
    return max(limits.MAX_BYTES, limits.unpacked_limit(size, limits.MAX_SCANNED_BYTES))


def _check_text(
    frame: pl.LazyFrame, rows: int, chunks: Sequence[Any], limit: int, path: PathLike
) -> None:
    """Refuse too much text. Rows are read in parts, since the footer counts repeats once."""
    if sum(chunk.unpacked_bytes for chunk in chunks) > limit:
        raise too_large(path, limit, packed=True)
    done, size, step = 0, 0, _FIRST_ROWS
    while done < rows:
        size += sum(map(_text_bytes, frame.slice(done, step).collect()))
        if size > limit:
            raise too_large(path, limit, packed=True)
        done += step
        rows_that_fit = min(limit - size, limits.MAX_BYTES) * done // max(size, 1)
        step = min(8 * done, rows_that_fit + 1, _MOST_ROWS)


def _text_bytes(values: pl.Series) -> int:
    values = values.alias("values")  # Some names would be taken for patterns.
    if values.dtype == pl.Struct:
        return sum(map(_text_bytes, values.struct.unnest()))
    if values.dtype.is_nested():
        return _text_bytes(values.explode())
    if values.dtype in (pl.Categorical, pl.Enum):
        counts = values.drop_nulls().value_counts()
        return sum(len(text.encode()) * count for text, count in counts.iter_rows())
    if values.dtype in (pl.String, pl.Binary):
        return int(values.cast(pl.Binary).bin.size().cast(pl.UInt64).sum())
    return 0


@contextmanager
def _explained(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (Exception, pl.exceptions.PanicException):  # A damaged footer can raise nearly anything.
        raise InputError(
            f"{path} is a Parquet file that is damaged or cut short. Copy it again."
        ) from None
