"""Text tables too large for memory, in blocks. Polars reads a regular block, and Python others."""

import atexit
import codecs
import io
import shutil
import tempfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from peerscope.errors import InputError
from peerscope.tables import grid, limits
from peerscope.tables.delimited import TORN, CsvDialect, ends_early, parse_rows, sniff, split_lines
from peerscope.tables.documents import parse_lines
from peerscope.tables.frames import exact_column, text_frame
from peerscope.tables.records import table_from_records
from peerscope.tables.table import FAULT, ROW, Row, Skipped, Table
from peerscope.tables.text import error_handler, read_chunks
from peerscope.tables.write import GUARDED

BLOCK_BYTES = 4 << 20
_MARGIN = 2_000
"""Lines at an irregular block's end that wait for the next, in case a quoted cell runs on."""
_OVERFLOW = "__overflow__"
_NO_FAULT = pl.lit(None, pl.String).alias(FAULT)


def _blocks(path: str, encoding: str) -> Iterator[bytes]:
    """A file as UTF-8 with no byte-order mark, in pieces that may end inside a line."""
    decoder = codecs.getincrementaldecoder(encoding)(error_handler(encoding))
    # Reading holds about ten copies of a block, so a smaller file gets smaller ones.
    step = min(BLOCK_BYTES, max(Path(path).expanduser().stat().st_size // 16, BLOCK_BYTES // 4))
    for number, chunk in enumerate(read_chunks(path, limits.MAX_SCANNED_BYTES, step)):
        block = decoder.decode(chunk).encode()
        yield block if number else block.removeprefix(codecs.BOM_UTF8)


def scan_delimited(
    path: str,
    encoding: str,
    sample: str,
    known: Collection[str],
    header: bool | None,
    tell: Callable[[str], object],
) -> pl.LazyFrame | None:
    """A frame that reads the file each time it is collected. None if `sample` shows no table."""
    lines = split_lines(sample[: 1 << 20])[:1000]
    dialect = sniff(lines, known, path)
    top = [row for row in parse_rows(lines, dialect)[0] if not grid.is_blank(row.cells)]
    if len(top) < 2 or (layout := grid.find_layout(top, known, header)).start + 1 >= len(top):
        return None
    grid.check_size(path, 0, len(layout.columns))
    for note in grid.start_notes(top, layout, "line"):
        tell(note)
    body = top[layout.start + layout.has_header :]
    heading = lines[top[layout.start].number - 1].encode() if layout.has_header else None
    reader = _CsvReader(path, dialect, layout, heading, grid.rows_of(body[:-1], layout, "line")[0])

    def source(
        columns: list[str] | None, predicate: pl.Expr | None, most: int | None, _: int | None
    ) -> Iterator[pl.DataFrame]:
        for frame in reader.frames(_blocks(path, encoding), lines[: body[0].number - 1]):
            if most is not None:
                frame, most = frame.head(most), max(most - frame.height, 0)
            frame = frame if predicate is None else frame.filter(predicate)
            yield frame if columns is None else frame.select(map(exact_column, columns))
            if most == 0:
                return

    return register_io_source(source, schema=text_frame(Table(path, layout.columns, ())).schema)


@dataclass(frozen=True)
class _CsvReader:
    path: str
    dialect: CsvDialect
    layout: grid.GridLayout
    heading: bytes | None
    """The header's line, which files that were joined end to end repeat."""
    first_rows: list[Row]
    """A last line with fewer cells than any of these is cut short."""

    def frames(self, blocks: Iterator[bytes], above: list[str]) -> Iterator[pl.DataFrame]:
        """A frame for each block. `above` holds the lines before the first row."""
        rest, start = b"", len("".join(above).encode())
        while len(rest) <= start:
            rest += next(blocks)
        rest, line = rest[start:], len(above) + 1
        for block in blocks:
            frame, used, lines = self._by_polars(rest) or self._by_python(rest, is_last=False)
            yield frame.with_columns(pl.col(ROW) + line - 1)
            rest, line = rest[used:] + block, line + lines
        if whole := self._by_polars(rest):
            frame, used, lines = whole
            yield frame.with_columns(pl.col(ROW) + line - 1)
            rest, line = rest[used:], line + lines
        yield self._by_python(rest, is_last=True)[0].with_columns(pl.col(ROW) + line - 1)

    def _by_polars(self, data: bytes) -> tuple[pl.DataFrame, int, int] | None:
        """The whole rows, and the bytes and lines that they take. None unless they are regular."""
        codes = np.frombuffer(data, np.uint8)
        quotes = np.flatnonzero(codes == ord('"')) if b'"' in data else np.zeros(0, int)
        # In regular CSV, quotes alternate between the start of a cell and its end.
        beside = codes.take(np.r_[quotes[::2] - 1, quotes[1::2] + 1], mode="clip")
        edges = list(f'{self.dialect.separator}"\r\n'.encode())
        is_regular = np.isin(beside, edges).all()
        if not is_regular or self.dialect.padded or (self.heading and self.heading in data):
            return None
        starts = np.r_[0, np.flatnonzero(codes == ord("\n")) + 1]
        lines = np.flatnonzero(np.searchsorted(quotes, starts) % 2 == 0)  # Those that start a row.
        used = int(starts[lines[-1]])
        try:
            frame = pl.scan_csv(
                data[:used],
                has_header=False,
                separator=self.dialect.separator,
                schema=dict.fromkeys((*self.layout.columns, _OVERFLOW), pl.String),
                null_values="" if len(quotes) else None,
                missing_columns="insert",
            ).collect()
        except pl.exceptions.PolarsError:
            return None
        if not used or frame.height != len(lines) - 1 or frame[_OVERFLOW].count():
            return None
        cells = [exact_column(name) for name in self.layout.columns]
        frame = frame.with_columns(pl.Series(ROW, lines[:-1] + 1, pl.Int64))
        if b"'" in data:
            frame = frame.with_columns(cell.str.replace(GUARDED, "$1") for cell in cells)
        if np.isin(codes[starts[:-1]], [*edges, *b" \t"]).any():  # A row may be blank.
            frame = frame.filter(pl.any_horizontal(cell.str.strip_chars() != "" for cell in cells))
        return frame.select(*cells, ROW, _NO_FAULT), used, int(lines[-1])

    def _by_python(self, data: bytes, *, is_last: bool) -> tuple[pl.DataFrame, int, int]:
        """As `_by_polars`, for any block."""
        lines = split_lines(data.decode())
        found, broken = parse_rows(lines, self.dialect)
        numbers = sorted([row.number for row in found] + [row.number for row in broken])
        waiting = (number for number in numbers if not is_last and number > len(lines) - _MARGIN)
        end = next(waiting, len(lines) + 1 if is_last else numbers[-1])
        rows, skipped = grid.rows_of([r for r in found if r.number < end], self.layout, "line")
        skipped += [row for row in broken if row.number < end]
        is_open = is_last and rows and not data.endswith((b"\n", b"\r"))
        if is_open and ends_early([*self.first_rows, *rows], found):
            skipped.append(Skipped(rows.pop().number, TORN))
        table = Table(self.path, self.layout.columns, tuple(rows), skipped=tuple(skipped))
        return text_frame(table), len("".join(lines[: end - 1]).encode()), end - 1


def scan_json_lines(path: str, encoding: str) -> pl.LazyFrame:
    """A frame over a temporary copy, since the columns are known only after the last line."""
    parts = []
    try:
        folder = Path(tempfile.mkdtemp(prefix="peerscope-"))
        # The frame may be collected at any time, so its files stay until the process ends.
        atexit.register(shutil.rmtree, folder, ignore_errors=True)
        for number, frame in enumerate(_json_frames(path, encoding)):
            frame.write_parquet(folder / str(number), compression="lz4", statistics=False)
            parts.append(pl.scan_parquet(folder / str(number), glob=False))
    except OSError as error:
        raise InputError(
            f"{path} needs a temporary copy, which cannot be written: {error.strerror or error}. "
            "Set TMPDIR to a folder with room for it."
        ) from None
    return pl.concat(parts, how="diagonal").select(pl.exclude(ROW, FAULT), ROW, FAULT)


def _json_frames(path: str, encoding: str) -> Iterator[pl.DataFrame]:
    rest, before = b"", 0
    for block in chain(_blocks(path, encoding), [b"\n"]):
        whole, line_end, rest = (rest + block).rpartition(b"\n")
        if line_end:
            frame = _json_by_polars(whole)
            frame = _json_by_python(whole, path) if frame is None else frame
            yield frame.with_columns(pl.col(ROW) + before)
            before += whole.count(b"\n") + 1


def _json_by_python(block: bytes, path: str) -> pl.DataFrame:
    items, broken = parse_lines(block.decode(), path)
    table = table_from_records(path, ((item.line, item.value) for item in items), "line")
    return text_frame(Table(path, table.columns, table.rows, skipped=(*table.skipped, *broken)))


def _json_by_polars(block: bytes) -> pl.DataFrame | None:
    """None unless every line is a record that Polars can take."""
    lines = block.split(b"\n")
    # Polars recurses on nesting with no limit, so lines that could be too deep go to Python.
    long_lines = (line for line in lines if len(line) > limits.MAX_DEPTH)
    if any(line.count(b"[") + line.count(b"{") > limits.MAX_DEPTH for line in long_lines):
        return None
    try:
        types = pl.scan_ndjson(io.BytesIO(block), infer_schema_length=None).collect_schema()
        frame = pl.read_ndjson(io.BytesIO(block), schema=dict.fromkeys(types, pl.String))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return None
    if frame.height != len(lines) or not frame.width:
        return None
    floats = [exact_column(name) for name, dtype in types.items() if dtype.is_float()]
    frame = frame.with_columns(column.str.strip_suffix(".0") for column in floats)
    return frame.with_columns(pl.all().replace("", None)).with_columns(
        pl.int_range(1, len(lines) + 1).alias(ROW), _NO_FAULT
    )
