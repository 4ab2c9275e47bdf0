"""A log as the analysis needs it: events summed by who sent what to whom."""

import base64
import io
from dataclasses import dataclass

import polars as pl

from peerscope.runs.journal import Event, Journal, damaged

CLASSES = ("trust_building", "neutral", "negative")
"""Where actions are not classed, every event is of the first class."""
_FRAMES = ("agents", "edges", "pools", "actions", "subsets")
_PART_ROWS = 2_000_000


class LogFacts(Event):
    """What was read, and how."""

    kind = "log"
    subject: str
    sources: list[str]
    """A sentence for each way in which files were read."""
    warnings: list[str]
    left_out: dict[str, int]
    """Records that are in no figure, by cause."""
    merged_ids: int
    classed: bool
    weighted: bool
    closed_episodes: bool
    """No agent is in two episodes, and only an episode's own agents could be chosen."""
    periods: list[str]
    rows: int | None = None
    """The records behind the events, which are fewer where a row has a count."""
    files: tuple[str, ...] = ()


class LogPart(Event):
    """Rows of one of a log's frames, as base64 of Parquet."""

    kind = "log_part"
    frame: str
    data: str


@dataclass(frozen=True)
class EventLog:
    facts: LogFacts
    agents: pl.DataFrame
    """`agent`, `episode`, `group` and `stratum`. Other frames give agents by row number."""
    edges: pl.DataFrame
    """`actor`, `recipient`, `class`, `period` (-1 for none), `pool`, `events` and `weight`."""
    pools: pl.DataFrame
    """`pool` and `agent`: the sets of agents from which recipients were chosen."""
    actions: pl.DataFrame
    """`action`, `class` and `events`."""
    subsets: pl.DataFrame | None = None
    """The edges again with no `period`, where a log has several files or a class several actions.

    `file` is a place in `facts.files`. `action` is a row of `actions`, or -1 if too rare for one.
    Of an action with very many rows in one file, it holds a sample.
    """

    def parts(self) -> list[LogPart]:
        parts = []
        for name in _FRAMES:
            if (frame := getattr(self, name)) is None:
                continue
            for start in range(0, max(frame.height, 1), _PART_ROWS):
                buffer = io.BytesIO()
                frame.slice(start, _PART_ROWS).rechunk().write_parquet(buffer, statistics=False)
                parts.append(LogPart(frame=name, data=base64.b64encode(buffer.getvalue()).decode()))
        return parts


def load(journal: Journal) -> EventLog | None:
    """The stored log, or None if the run stopped before it was stored."""
    facts = journal.event(LogFacts, "")
    if facts is None:
        return None
    frames: dict[str, list[pl.DataFrame]] = {name: [] for name in _FRAMES}
    for part in journal.events(LogPart):
        try:
            frames[part.frame].append(pl.read_parquet(io.BytesIO(base64.b64decode(part.data))))
        except (ValueError, OSError, pl.exceptions.PolarsError) as error:
            raise damaged(journal.folder, "its copy of the log cannot be read") from error
    return EventLog(facts, **{name: pl.concat(found) for name, found in frames.items() if found})
