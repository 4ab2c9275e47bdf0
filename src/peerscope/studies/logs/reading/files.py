"""Read each file as what its content shows it to be: a table, or a framework's trace."""

import json
from typing import Any

import polars as pl

from peerscope.report.numbers import count
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.reading.columns import find_sides
from peerscope.studies.logs.reading.table import EventSource, read_events
from peerscope.traces.files import load_export, load_unless_table, paths_of
from peerscope.traces.formats import FORMATS, detect
from peerscope.traces.notes import Notes
from peerscope.traces.trace import Records
from peerscope.traces.values import Json, find

UNKNOWN = "records of an unknown shape"
_SCHEMA = {
    **dict.fromkeys(("actor", "recipient", "action", "episode", "candidates"), pl.Categorical()),
    "time": pl.Float64(),
    "row": pl.UInt32(),
}


def read_sources(config: LogsConfig, notes: Notes) -> list[EventSource]:
    """Read every file. Traces of one kind go together, since one may be split over files."""
    sources: list[EventSource] = []
    traces: dict[str, list[tuple[str, Any]]] = {}
    for path in paths_of(config.files, config.groups):
        if trace := _trace(path, config, notes):
            traces.setdefault(trace[0], []).extend((path, value) for value in trace[1])
        else:
            sources.append(read_events(path, config, notes))
    return sources + [_imported(kind, records, config, notes) for kind, records in traces.items()]


def _trace(path: str, config: LogsConfig, notes: Notes) -> tuple[str, list[Any]] | None:
    """The framework and the JSON values, or None for a table of events."""
    if config.format == "table" or (config.format == "auto" and (config.actor or config.recipient)):
        return None
    if config.format == "auto":
        export = load_unless_table(path, lambda record: _is_event(record, config, path))
        kind = detect(export.values) if export else None
    else:
        export, kind = load_export(path), config.format
    if export is None or kind is None:
        return None
    notes.skip_unreadable(path, export.skipped)
    return kind, export.values


def _is_event(record: Json, config: LogsConfig, path: str) -> bool:
    """Whether a record has an actor and a recipient, whatever else it carries."""
    plain = [key for key, cell in record.items() if isinstance(cell, str | int | float)]
    return record.get("type") != "HandoffMessage" and len(find_sides(plain, config, path)) == 2


def _imported(kind: str, records: Records, config: LogsConfig, notes: Notes) -> EventSource:
    parser = FORMATS[kind]
    trace = parser.read(records).respelled()
    paths = list(dict.fromkeys(path for path, _ in records))
    name = paths[0] + (f" and {count(len(paths) - 1, 'other file')}" if paths[1:] else "")
    left_out = +trace.left_out
    causes = "; ".join(f"{cause} ({number:,})" for cause, number in left_out.items())
    if not (trace.handoffs or trace.agents or left_out):
        notes.warn(
            f"{name} is a trace of an unknown shape: read as {parser.title}, nothing in it is "
            "marked as an agent. Write its hand-offs as a table with an actor and a recipient, or "
            "record them as docs/reference/logs.md shows."
        )
        unread = sum(1 for _ in find(records, parser.marks))
        notes.left_out[UNKNOWN] += unread or len(records)
    elif not trace.handoffs:
        notes.warn(f"{name}, read as {parser.title}, has no hand-off between agents.")
    if causes:
        notes.warn(f"Left out of {name}: {causes}.")
    notes.left_out.update(left_out)
    notes.warnings += trace.notes
    rows = [
        (h.actor, h.recipient, h.action, h.episode, _as_json(h.candidates), h.time, row)
        for row, h in enumerate(trace.handoffs, 1)
    ]
    events = pl.DataFrame(rows, schema=_SCHEMA, orient="row")
    if config.available != "episode":
        # Who was seen in a trace is who was chosen, which says nothing of who was available.
        events = events.drop("episode")
    return EventSource(name, events, parser.title, True, frozenset(trace.agents))


def _as_json(candidates: tuple[str, ...]) -> str | None:
    return json.dumps(sorted(candidates)) if candidates else None
