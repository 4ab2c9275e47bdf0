"""Find a user's files, tell a framework's export from a table, and load it."""

import glob
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from peerscope.errors import InputError
from peerscope.tables import Skipped, read_documents, read_table, scan_table, scanning
from peerscope.tables.documents import looks_like_json
from peerscope.tables.table import literal
from peerscope.tables.text import PARQUET, detect_encoding, read_head
from peerscope.traces.values import Json

_SPAN_HEADINGS = {"span_id", "spanId", "context.span_id"}
_SPAN_HEADINGS |= {"parentObservationId", "parent_observation_id", "parent_run_id"}


class Export(NamedTuple):
    values: list[Any]
    """Each top-level JSON value, or each row of a table of spans."""
    skipped: tuple[Skipped, ...]


def paths_of(files: Sequence[str], but: Path | None) -> list[str]:
    """Patterns are expanded here, since not every shell does it. A file is read once."""
    paths: dict[Path, str] = {}
    for given in files:
        file = Path(given).expanduser()
        found = [] if file.exists() else sorted(glob.glob(str(file), recursive=True))  # noqa: PTH207
        if file.is_dir():
            raise InputError(f"{given} is a folder. Name its files, as in '{file / '*.jsonl'}'.")
        for path in found or [given]:
            paths.setdefault(Path(path).expanduser().resolve(), path)
    if but and len(paths) > 1:
        paths.pop(but.expanduser().resolve(), None)
    return list(paths.values())


def load_export(path: str) -> Export:
    if documents := read_documents(path):
        return Export([item.value for item in documents.items], documents.skipped)
    table = read_table(path, known=(*_SPAN_HEADINGS, "name"))
    return Export([dict(row.cells) for row in table.rows], table.skipped)


def load_unless_table(path: str, is_row: Callable[[Json], bool]) -> Export | None:
    """Load a file, or give None if it is a plain table or its first record passes `is_row`.

    What its start shows to be a table is never loaded whole. A pipe is taken for one.
    """

    def starts_with_row(value: Any) -> bool:
        record = value[0] if isinstance(value, list) and value else value
        return isinstance(record, dict) and is_row(record)

    start = read_head(path, 1)
    head = start.decode(detect_encoding(start), errors="replace").lstrip("\ufeff").lstrip()
    first = head.partition("\n")[0]
    if looks_like_json(head) or first.startswith("```json"):
        if starts_with_row(literal(first)):
            return None
        export = load_export(path)
        return None if any(map(starts_with_row, export.values[:1])) else export
    if start.startswith(PARQUET):
        with scanning(path):
            headings = scan_table(path).collect_schema().names()
    else:
        headings = re.split(r"[\t,;|]", first[:10_000].replace('"', "").strip())
    is_spans = "name" in headings and not _SPAN_HEADINGS.isdisjoint(headings)
    return load_export(path) if is_spans and not is_row(dict.fromkeys(headings, "")) else None
