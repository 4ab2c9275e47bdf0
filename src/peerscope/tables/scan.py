"""Tables of any size as Polars lazy frames of text."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from peerscope.errors import InputError, first_line
from peerscope.tables.documents import is_line_by_line, looks_like_json
from peerscope.tables.read import read_table, refuse_failed_download
from peerscope.tables.table import name_key
from peerscope.tables.text import (
    PARQUET,
    WORKBOOKS,
    PathLike,
    check_unpacks,
    decode,
    is_compressed,
    read_head,
)

if TYPE_CHECKING:
    import polars as pl

IN_MEMORY_BYTES = 4 << 20
"""Smaller files go through `read_table`."""


def scan_table(
    path: PathLike,
    *,
    known: Iterable[str] = (),
    header: bool | None = None,
    sheet: str | None = None,
    tell: Callable[[str], object] = str,
) -> "pl.LazyFrame":
    """What `read_table` reads, as text columns followed by `ROW` and `FAULT`.

    Empty cells are null, and space round a cell is kept. Callers count and drop the rows that
    have a `FAULT`, and collect inside `scanning(path)`. `tell` is given each of `Table.notes`.
    """
    from peerscope.tables.frames import text_frame
    from peerscope.tables.large import scan_delimited, scan_json_lines
    from peerscope.tables.parquet import scan_parquet

    file, keys = Path(path).expanduser(), frozenset(map(name_key, known))
    head = read_head(path, IN_MEMORY_BYTES)
    if head.startswith(PARQUET) and not is_compressed(file):
        return scan_parquet(file, path, keys)
    if len(head) > IN_MEMORY_BYTES and not head.startswith((PARQUET, *WORKBOOKS)):
        check_unpacks(path)
        sample, notes, encoding = decode(head, path)
        for note in notes:
            tell(note)
        refuse_failed_download(sample, path)
        if not looks_like_json(sample):
            frame = scan_delimited(str(path), encoding, sample, keys, header, tell)
            if frame is not None:
                return frame
        elif is_line_by_line(sample) and not sample.lstrip().startswith("["):
            return scan_json_lines(str(path), encoding)
    table = read_table(path, known=known, header=header, sheet=sheet)
    for note in table.notes:
        tell(note)
    return text_frame(table).lazy()


@contextmanager
def scanning(path: PathLike) -> Iterator[None]:
    """Turn the faults that Polars meets only as it collects a scan into an `InputError`."""
    import polars as pl

    try:
        yield
    except pl.exceptions.ComputeError as error:
        raise InputError(
            f"{path} cannot be read to its end: {first_line(error)!r}. "
            "Look for a stray quotation mark, or export the file again."
        ) from None
