"""The events of one file or trace."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class EventSource:
    path: str
    events: pl.DataFrame
    """A column for each role that the file has, and `row`. Text is categorical."""
    description: str
    dated: bool = False
    agents: frozenset[str] = frozenset()
    """Agents that were there, though they may be in no event."""
