"""Tell a framework's trace or nested debates from a table, and give their messages as rows."""

from collections import Counter
from itertools import groupby

import polars as pl

from peerscope.errors import InputError
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.reading.nested import nested_rows
from peerscope.studies.influence.reading.table import MessageTable, find_columns, require_named
from peerscope.traces.files import load_unless_table
from peerscope.traces.formats import FORMATS, detect
from peerscope.traces.notes import Notes
from peerscope.traces.trace import USER, Trace, Utterance
from peerscope.traces.values import Json


def read_trace(path: str, config: InfluenceConfig, notes: Notes) -> MessageTable | None:
    """None for a table of messages."""
    export = load_unless_table(path, lambda record: _is_message_row(record, config))
    if export is None:
        return None
    if not config.agent_column and (kind := detect(export.values)):
        title, trace = FORMATS[kind].title, FORMATS[kind].read([(path, v) for v in export.values])
        rows = pl.DataFrame(_said(trace, path, title), list(Utterance._fields), orient="row")
    elif nested := nested_rows(export.values, config):
        title, rows = "nested debates", pl.DataFrame(nested, infer_schema_length=None)
        require_named(path, config, rows.columns, "Name a field of a debate or of a message.")
    else:
        return None
    notes.skip_unreadable(path, export.skipped)
    return MessageTable(path, rows.cast(pl.String).with_row_index("row", 1), title)


def _said(trace: Trace, path: str, title: str) -> list[Utterance]:
    said = [message for message in trace.messages if message.text]
    if all(message.agent == USER for message in said):
        raise InputError(
            f"{path}, read as {title}, holds no text from an agent. Record the messages' content, "
            "as docs/influence.md shows. For who handed off to whom, which needs no text, use "
            "peerscope logs."
        )
    episodes: dict[str, list[Utterance]] = {}
    for message in said:
        episodes.setdefault(message.episode, []).append(message)
    return [turn for messages in episodes.values() for turn in _turns(messages)]


def _turns(messages: list[Utterance]) -> list[Utterance]:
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
    found = {role for role, names in find_columns(list(map(str, record)), config).items() if names}
    needs = ({"agent"}, {"text", "choice"}, {"episode", "round", "question"})
    return all(not roles.isdisjoint(found) for roles in needs)
