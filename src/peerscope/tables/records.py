"""From JSON documents to a table, in whichever of the usual layouts they hold their records."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from peerscope.errors import InputError
from peerscope.tables.documents import Documents
from peerscope.tables.grid import GridRow, check_size, table_from_grid
from peerscope.tables.table import Row, Skipped, Table, as_text, name_key


def table_from_documents(
    documents: Documents, known: Collection[str], header: bool | None
) -> Table:
    """Find the records. The name keys in `known` tell one from an object that wraps them."""
    values = [(item.line, item.value) for item in documents.items]
    unit, notes = "line", documents.notes
    metadata: dict[str, Any] = {}
    if len(values) == 1 and not documents.skipped:
        records, metadata, note = _unwrap(values[0][1], known)
        values, unit, notes = list(enumerate(records, 1)), "record", notes + note
    elif all(_is_records(value) for _, value in values):
        values = [(line, record) for line, batch in values for record in batch]
    if values and all(isinstance(value, list) for _, value in values):
        grid = [GridRow(number, cells) for number, cells in values]
        table = table_from_grid(documents.path, grid, unit, known, header)
    else:
        table = table_from_records(documents.path, values, unit)
    if not table.columns:
        raise InputError(f"{table.path} holds no records. Save it as a JSON list of objects.")
    skipped = tuple(sorted(documents.skipped + table.skipped, key=lambda row: row.number))
    return replace(table, skipped=skipped, notes=notes + table.notes, metadata=metadata)


def table_from_records(path: str, records: Iterable[tuple[int, Any]], unit: str) -> Table:
    """A row for each record. Keys that differ only in case or punctuation share a column."""
    first_spelling: dict[str, str] = {}
    columns: dict[str, None] = {}
    rows, skipped = [], []
    for number, record in records:
        if not isinstance(record, dict):
            skipped.append(Skipped(number, "not an object with named fields", unit))
            continue
        cells = {}
        for key, value in record.items():
            name = first_spelling.setdefault(name_key(key), key)
            if name != key and (name in record or name in cells):
                name = key
            columns[name] = None
            cells[name] = value
        if any(value not in (None, "") for value in cells.values()):
            rows.append(Row(number, cells))
    check_size(path, len(rows), len(columns))
    return Table(path, tuple(columns), tuple(rows), unit, skipped=tuple(skipped))


def _unwrap(
    value: Any, known: Collection[str]
) -> tuple[list[Any], dict[str, Any], tuple[str, ...]]:
    """The records in one document, what stands beside them, and a note if there was a choice."""
    if not isinstance(value, dict):
        return value if isinstance(value, list) else [value], {}, ()
    if (records := _from_frame(value, known)) is not None:
        return records, {}, ()
    lists = dict(_record_lists(value, "", depth=3))
    if not lists:
        return [value], {}, ()
    name = max(lists, key=lambda key: (_hits(lists[key][0], known), len(lists[key])))
    inner = _hits(lists[name][0], known)
    if inner < 3 and _hits(value, known) >= 2:
        return [value], {}, ()  # A single record, with a list among its fields.
    beside = {key: item for key, item in value.items() if key != name.partition(".")[0]}
    others = ", ".join(key for key in lists if key != name)
    note = (f"Read the records under {name}, and not those under {others}.",) if others else ()
    return lists[name], beside, note


def _from_frame(value: dict[str, Any], known: Collection[str]) -> list[Any] | None:
    """The records of a data frame saved split, by column or by row name. Otherwise None."""
    parts = list(value.values())
    names, data = value.get("columns"), value.get("data")
    if isinstance(names, list) and isinstance(data, list) and not _is_records(data):
        keys = [as_text(name) for name in names]
        return [dict(zip(keys, r, strict=False)) if isinstance(r, list) else r for r in data]
    if len(parts) > 1 and all(isinstance(part, list) for part in parts):
        if len({len(part) for part in parts}) == 1 and not all(map(_is_records, parts)):
            return [dict(zip(value, cells, strict=True)) for cells in zip(*parts, strict=True)]
    elif parts and all(isinstance(part, dict) for part in parts):
        if all(key.isdigit() for part in parts for key in part):
            return [{name: part.get(key) for name, part in value.items()} for key in parts[0]]
        if _hits(parts[-1], known) > 1 or not dict(_record_lists(value, "", depth=2)):
            return [
                record if "id" in record else {**record, "id": key} for key, record in value.items()
            ]
    return None


def _record_lists(
    value: dict[str, Any], prefix: str, depth: int
) -> Iterable[tuple[str, list[Any]]]:
    for key, item in value.items():
        if _is_records(item):
            yield prefix + key, item
        elif isinstance(item, dict) and depth > 1:
            yield from _record_lists(item, f"{prefix}{key}.", depth - 1)


def _is_records(value: object) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)


def _hits(record: Mapping[str, Any], known: Collection[str]) -> int:
    return sum(name_key(key) in known for key in record)
