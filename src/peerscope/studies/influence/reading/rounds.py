"""Put each episode's messages in rounds, by their numbers, their times or their order."""

import re
from collections import Counter
from collections.abc import Sequence

import polars as pl

from peerscope.errors import InputError
from peerscope.traces.notes import Notes
from peerscope.traces.values import seconds

_NUMBERED = re.compile(r"(?:[^\W\d]+[ #-]*)?([-+]?\d+(?:\.\d+)?)[^\W\d]*")


def with_rounds(rows: pl.DataFrame, path: str, notes: Notes) -> pl.DataFrame:
    """`round` counts from 0 in each episode, and is null where the file's cannot be read."""
    if "round" in rows.columns:
        rows = rows.with_columns(order=_numbers(rows["round"], path, notes))
        timed = rows.drop_nulls("order")
        # A column that numbers each message, and not each round, gives only their order.
        shared = timed.select("episode", "order").is_duplicated().any()
        if shared or not timed.select("episode", "agent").is_duplicated().any():
            return rows.with_columns(round=pl.col("order").rank("dense").over("episode") - 1)
        by = "numbers"
    elif "time" in rows.columns:
        rows, by = rows.with_columns(order=_times(rows, path)), "times"
    else:
        rows, by = rows.with_columns(order="row"), "order"
    notes.warn(
        f"{path} does not group its messages in rounds, so they were told from the messages' {by}."
    )
    timed = rows.drop_nulls("order").sort("episode", "order", "row")
    speakers = timed.group_by("episode", maintain_order=True).agg("agent")["agent"].to_list()
    rounds = [number for agents in speakers for number in _rounds(agents)]
    untimed = rows.filter(pl.col("order").is_null()).with_columns(round=pl.lit(None, pl.Int64))
    return pl.concat([timed.with_columns(round=pl.Series(rounds, dtype=pl.Int64)), untimed])


def _rounds(speakers: Sequence[str]) -> list[int]:
    """A round ends when one of its speakers speaks again.

    Where all speak equally often, the file may list them one after another, so each agent's
    messages are counted instead. For agents that take turns, the two ways agree.
    """
    evenly = len(set(Counter(speakers).values())) == 1
    said: Counter[str] = Counter()
    rounds, ended = [], 0
    for speaker in speakers:
        if said[speaker] and not evenly:
            said.clear()
            ended += 1
        rounds.append(ended + said[speaker])
        said[speaker] += 1
    return rounds


def _numbers(column: pl.Series, path: str, notes: Notes) -> pl.Series:
    names = column.drop_nulls().unique(maintain_order=True).to_list()
    numbers = {name: float(found[1]) for name in names if (found := _NUMBERED.fullmatch(name))}
    if not numbers:
        numbers = {name: time for name in names if (time := seconds(name)) is not None}
    if names and not numbers:
        notes.warn(f"The rounds of {path} are not numbered, so they are taken as they first occur.")
        numbers = {name: float(place) for place, name in enumerate(names)}
    return column.replace_strict(numbers, default=None, return_dtype=pl.Float64)


def _times(rows: pl.DataFrame, path: str) -> pl.Series:
    times = pl.Series(map(seconds, rows["time"]), dtype=pl.Float64)
    if rows.height and times.null_count() == rows.height:
        raise InputError(
            f"The times in {path} cannot be read, as in row {rows['row'][0]}: {rows['time'][0]!r}. "
            "Write them as 2026-03-01T10:00:00, or add a column 'round'."
        )
    return times
