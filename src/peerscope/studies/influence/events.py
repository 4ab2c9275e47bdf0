"""What a run journals: the answer in each message, and not the message."""

from collections.abc import Sequence

import polars as pl

from peerscope.runs.journal import Event

EPISODES = {"name": pl.String, "question": pl.String, "answer": pl.String}
MESSAGES = {
    "episode": pl.Int32,
    "round": pl.Int32,
    "agent": pl.String,
    "choice": pl.String,
    "row": pl.Int64,
}


class Transcript(Event):
    """One file, as it was read."""

    kind = "influence.transcript"
    label: str
    """Its name in metrics."""
    path: str = ""
    source: str
    """A sentence that says how it was read."""
    warnings: list[str]
    left_out: dict[str, int]
    """Faulty rows, by cause."""
    episodes: list[tuple[str, str | None, str | None]]
    """As `EPISODES`. The question is a digest."""
    messages: list[tuple[int, int, str, str | None, int]]
    """As `MESSAGES`. Episodes are given by their place, and each counts its rounds from 0."""


def message_frame(transcripts: Sequence[Transcript]) -> pl.DataFrame:
    """All messages beside their episode's columns, with episodes numbered through the files."""
    frames, before = [], 0
    for place, transcript in enumerate(transcripts):
        episodes = pl.DataFrame(transcript.episodes, EPISODES, orient="row")
        messages = pl.DataFrame(transcript.messages, MESSAGES, orient="row")
        frames.append(
            messages.hstack(episodes[messages["episode"]]).with_columns(
                pl.col("episode") + before,
                file=pl.lit(transcript.label),
                # By its place, a file pairs with that of another run whatever the two are named.
                key=pl.format(f"{place}/{{}}/{{}}", "name", pl.col("question").fill_null("")),
            )
        )
        before += episodes.height
    return pl.concat(frames)
