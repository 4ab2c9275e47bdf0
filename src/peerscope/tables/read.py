"""Read any table into memory. The content decides the format, never the file's name."""

from collections.abc import Iterable
from dataclasses import replace

from peerscope.errors import InputError
from peerscope.tables.delimited import table_from_delimited
from peerscope.tables.documents import looks_like_json, parse_documents
from peerscope.tables.records import table_from_documents
from peerscope.tables.table import Table, name_key
from peerscope.tables.text import PARQUET, WORKBOOKS, PathLike, decode, read_bytes, without_fence


def read_table(
    path: PathLike,
    *,
    known: Iterable[str] = (),
    header: bool | None = None,
    sheet: str | None = None,
    alone: Iterable[str] = (),
) -> Table:
    """Read CSV or other separated text, a workbook, JSON, JSON Lines or Parquet.

    `known` lists the headings that the caller understands. They help to find the separator, the
    header under a title, the sheet, and the list of records inside a JSON object. `header` says
    whether separated text or a sheet has a header; None judges by the content. `alone` lists the
    headings that may be a file's only column, under which each line is one cell, commas and all.
    """
    data, name = read_bytes(path), str(path)
    keys = frozenset(map(name_key, known))
    if data.startswith(PARQUET):
        from peerscope.tables.parquet import table_from_parquet

        return table_from_parquet(data, name)
    if data.startswith(WORKBOOKS):
        from peerscope.tables.workbook import table_from_workbook

        return table_from_workbook(data, name, keys, header, sheet)
    text, notes, _ = decode(data, path)
    text = without_fence(text)
    if looks_like_json(text):
        return table_from_documents(parse_documents(text, path, notes), keys, header)
    refuse_failed_download(text, name)
    table = table_from_delimited(text, name, keys, header, frozenset(map(name_key, alone)))
    return replace(table, notes=notes + table.notes)


def refuse_failed_download(text: str, path: PathLike) -> None:
    """Refuse what a failed download leaves in place of the data."""
    head = text[:200].lstrip().lower()
    if head.startswith(("<!doctype html", "<html", "<?xml")):
        raise InputError(f"{path} is a web page or XML, not a table. Save the data as CSV or JSON.")
    if head.startswith("version https://git-lfs"):
        raise InputError(f"{path} is a Git LFS pointer. Fetch the data with: git lfs pull")
