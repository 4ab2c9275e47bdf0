"""One table of events as an `EventSource`."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from peerscope.errors import InputError
from peerscope.studies.logs.config import LogsConfig
from peerscope.studies.logs.reading import cells
from peerscope.studies.logs.reading.columns import SIDES, find_roles, find_sides, known_headings
from peerscope.studies.logs.reading.edge_lists import cell_columns, edge_list, starts_with_an_edge
from peerscope.studies.logs.reading.names import value_counts
from peerscope.tables import FAULT, ROW, name_key, scan_table, scanning
from peerscope.tables.delimited import TORN
from peerscope.tables.frames import exact_column
from peerscope.tables.table import listing, named_column, some
from peerscope.traces.notes import Notes
from peerscope.traces.trace import ByDesign

_NUMERIC = ("weight", "time")
_MOST_WEIGHT = 1e100


@dataclass(frozen=True)
class EventSource:
    """The events of one file or trace."""

    path: str
    events: pl.DataFrame
    """A column for each role that the file has, and `row`. Text is categorical."""
    description: str
    dated: bool = False
    agents: frozenset[str] = frozenset()
    """Agents that were there, though they may be in no event."""


def read_events(path: str, config: LogsConfig, notes: Notes) -> EventSource:
    with scanning(path):
        guesses: list[str] = []
        frame, roles = _open(path, config, guesses)
        chosen = [
            exact_column(column).cast(pl.String if role in _NUMERIC else pl.Categorical).alias(role)
            for role, column in roles.items()
        ]
        events = frame.select(
            *chosen, pl.col(ROW).cast(pl.UInt32).alias("row"), pl.col(FAULT).cast(pl.Categorical)
        ).collect(engine="streaming")
    for guess in guesses:
        notes.warn(f"{path}: {guess}")
    if absent := [name for name in config.ignore if not named_column(cell_columns(frame), name)]:
        notes.warn(f"{path} has no column {some(absent)} for --ignore to leave unused.")
    last = next((role for role, column in roles.items() if column == cell_columns(frame)[-1]), None)
    events = _usable(_with_torn_cell_marked(events, last, path), path, notes)
    if "weight" in roles:
        events = _with_weights(events, roles["weight"], path, notes)
    dated = False
    if "time" in roles:
        events, dated = _with_times(events, roles["time"], path, notes)
    read_as = ", ".join(
        role if name_key(role) == name_key(column) else f"{role} from {column!r}"
        for role, column in roles.items()
    )
    return EventSource(path, events, f"a table with {read_as}", dated)


def _open(path: str, config: LogsConfig, guesses: list[str]) -> tuple[pl.LazyFrame, dict[str, str]]:
    known, header = known_headings(config), False if config.no_header else None
    frame = scan_table(path, known=known, header=header, tell=guesses.append)
    columns = cell_columns(frame)
    if len(columns) > 1 and columns[:2] != ["column 1", "column 2"]:
        sides = find_sides(columns, config, path)
        if len(sides) == 2:
            return frame, find_roles(columns, sides, config, path)
        if sides or not starts_with_an_edge(frame, columns):
            raise _no_agents(path, columns, sides)
    guesses.clear()
    if found := edge_list(scan_table(path, header=False, tell=guesses.append), config, path):
        return found
    raise _no_agents(path, columns, {})


def _no_agents(path: str, columns: list[str], sides: dict[str, str]) -> InputError:
    if not columns:
        return InputError(f"{path} is empty: it has no events. Check that it is the right file.")
    missing = [side for side in SIDES if side not in sides]
    return InputError(
        f"{path} has an unknown shape: it has no column for the {' or the '.join(missing)}, and is "
        f"not a trace that Peerscope knows. {listing(columns)} Name them with "
        f"{' and '.join(f'--{side}' for side in missing)}, or give --no-header for an edge list. "
        "Free text cannot be read."
    )


def _with_torn_cell_marked(events: pl.DataFrame, role: str | None, path: str) -> pl.DataFrame:
    """Mark the last row as cut short if the file ends in only the start of a known name."""
    if role is None or role in _NUMERIC or events.height < 3 or _ends_a_line(path):
        return events
    cell = events[role][-1]
    peers = SIDES if role in SIDES else [c for c in events.columns if c.endswith(role.split()[-1])]
    others = {name for peer in peers for name in value_counts(events[peer][:-1])}
    if cell is None or cell in others or not any(name.startswith(cell) for name in others):
        return events
    is_last = pl.int_range(pl.len()) == events.height - 1
    torn = pl.lit(TORN, pl.Categorical)
    return events.with_columns(pl.when(is_last).then(torn).otherwise(FAULT).alias(FAULT))


def _ends_a_line(path: str) -> bool:
    """Whether a text file ends in a whole line. True of other formats, where a cut is an error."""
    file = Path(path).expanduser()
    if not file.is_file():
        return True
    with file.open("rb") as stream:
        stream.seek(max(file.stat().st_size - 64, 0))
        tail = stream.read()
    return b"\0" in tail or tail.endswith((b"\n", b"\r", b'"', b"}", b"]"))


def _usable(events: pl.DataFrame, path: str, notes: Notes) -> pl.DataFrame:
    for cause in events[FAULT].drop_nulls().unique(maintain_order=True):
        events = notes.without(events, pl.col(FAULT) == cause, cause, path)
    events.drop_in_place(FAULT)  # `drop` would copy every column.
    for side in SIDES:
        empty = [name for name in value_counts(events[side]) if not name.strip()]
        nameless = pl.col(side).is_null()
        if empty:
            nameless |= pl.col(side).cast(pl.String).is_in(empty)
        events = notes.without(events, nameless, f"no {side}", path)
    return events


def _with_weights(events: pl.DataFrame, column: str, path: str, notes: Notes) -> pl.DataFrame:
    text = events["weight"]
    if text.is_null().all():
        return events.drop("weight")
    try:
        weights = cells.numbers(text).fill_nan(None)
    except cells.AmbiguousError as error:
        raise InputError(
            f"{path}, column {column!r}: the comma in {error.args[0]!r} may mark decimals or "
            "thousands. Write the weights with a decimal point and no grouping."
        ) from None
    odd = events.filter(~weights.is_between(0, _MOST_WEIGHT).fill_null(False))
    blank = pl.col("weight").str.strip_chars().str.to_lowercase().is_in([*cells.MISSING, "na"])
    if (wrong := odd.filter(~blank)).height:
        raise InputError(
            f"{path}, row {wrong['row'][0]}, column {column!r}: {wrong['weight'][0][:40]!r} is not "
            f"a weight, which is a number of 0 or more. Correct it, or give --ignore {column!r}."
        )
    events = events.with_columns(weight=weights)
    events = notes.without(events, pl.col("weight").is_null(), "no weight", path)
    events = notes.without(events, pl.col("weight") == 0, ByDesign.WEIGHTLESS, path)
    weight = events["weight"]
    if name_key(column) == "count" and ((weight == weight.round()) & (weight < 1e9)).all():
        return events.with_columns(events=weight)
    return events


def _with_times(
    events: pl.DataFrame, column: str, path: str, notes: Notes
) -> tuple[pl.DataFrame, bool]:
    """Parse the times, and say whether they are dates. An unread time costs no event."""
    try:
        times = cells.times(events["time"])
    except cells.AmbiguousError as error:
        notes.warn(
            f"{path}, column {column!r}: {error.args[0]!r} can be read in two ways, so these times "
            "are not used. Write them as in 2025-01-31T09:30:00, or as plain numbers."
        )
        return events.drop("time"), False
    if (unread := events.filter(times.values.is_null())).height:
        notes.warn(
            f"{path}, column {column!r}: events with no time that can be read are left out of the "
            f"trend only ({unread.height:,}, the first in row {unread['row'][0]})."
        )
    return events.with_columns(time=times.values), times.dated
