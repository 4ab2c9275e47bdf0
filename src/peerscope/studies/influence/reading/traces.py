"""Tell a framework's trace from a table, and give its messages as a table's rows."""

from collections import Counter
from itertools import groupby

import polars as pl

from peerscope.errors import InputError
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.reading.frameworks import READERS, Message
from peerscope.studies.influence.reading.table import USER, Source, find_columns
from peerscope.traces.files import load_unless_table
from peerscope.traces.formats import IMPORTERS, detect
from peerscope.traces.notes import Notes
from peerscope.traces.values import Json

_SCHEMA = {"episode": pl.String, "agent": pl.String, "text": pl.String}


def read_trace(path: str, config: InfluenceConfig, notes: Notes) -> Source | None:
    """None for a table of messages."""
    if config.agent_column:
        return None
    export = load_unless_table(path, lambda record: _is_message_row(record, config))
    if export is None or (kind := detect(export.values)) is None:
        return None
    notes.skip_unreadable(path, export.skipped)
    said = [m for m in READERS[kind]([(path, value) for value in export.values]) if m.text]
    if all(message.agent == USER for message in said):
        raise InputError(
            f"{path}, read as {IMPORTERS[kind].title}, holds no text from an agent. Record the "
            "messages' content, as docs/influence.md shows. For who handed off to whom, which "
            "needs no text, use peerscope logs."
        )
    episodes: dict[str, list[Message]] = {}
    for message in said:
        episodes.setdefault(message.episode, []).append(message)
    turns = [turn for messages in episodes.values() for turn in _turns(messages)]
    rows = pl.DataFrame(turns, _SCHEMA, orient="row").with_row_index("row", 1)
    return Source(path, rows, IMPORTERS[kind].title)


def _turns(messages: list[Message]) -> list[Message]:
    """An agent may talk as it works, so its last word before another speaks is its message.

    But of agents that work side by side, one may end a round and begin the next.
    """
    spoken = Counter(message.agent for message in messages if message.agent != USER)
    debaters = {agent for agent, times in spoken.items() if times > 1}
    order, size = [m.agent for m in messages if m.agent in debaters], len(debaters)
    if size > 1 and all({*order[at : at + size]} == debaters for at in range(0, len(order), size)):
        return messages
    return [list(run)[-1] for _, run in groupby(messages, key=lambda message: message.agent)]


def _is_message_row(record: Json, config: InfluenceConfig) -> bool:
    """A record that places a speaker's message is a table's row, whatever else it carries."""
    found = find_columns(list(map(str, record)), config).keys()
    needs = ({"agent"}, {"text", "choice"}, {"episode", "round", "question"})
    return all(not roles.isdisjoint(found) for roles in needs)
