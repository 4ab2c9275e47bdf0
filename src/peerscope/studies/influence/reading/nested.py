"""Debates that are saved one to a record, with their messages nested inside."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.reading.table import find_columns
from peerscope.tables import as_text
from peerscope.traces.content import ASKERS, SPEAKERS, text_of
from peerscope.traces.trace import USER
from peerscope.traces.values import Json, fields, find, items, text

_OF_DEBATE = ("episode", "question", "options", "answer")
_ByRole = Callable[[Json], Json]
"""Gives a record's cells under the names of their roles."""


def nested_rows(values: list[Any], config: InfluenceConfig) -> list[Json]:
    """A row for each message, by role, or none if the file holds no debates."""
    columns = lru_cache(lambda keys: find_columns(keys, config))

    def cells(record: Json) -> Json:
        filled = tuple(key for key, cell in record.items() if cell is not None)
        return {
            role: record[names[0]] if len(names) == 1 else [record[name] for name in names]
            for role, names in columns(filled).items()
            if names
        }

    records = [_as_records(value) for value in values]
    debates = list(find(records, lambda r: _is_message(cells(r)) or bool(_messages(r, cells))))
    if not debates or _is_message(first := cells(debates[0])):
        return []
    lists = (_listed(value, cells) for value in debates[0].values())
    if len(debates) == 1 and first.keys().isdisjoint(_OF_DEBATE) and any(lists):
        return []  # It only wraps a table's rows.
    ids = [text(debate.get("id")) for debate in debates]
    if len(set(ids) - {""}) < len(debates):
        ids = [str(number) for number in range(1, len(debates) + 1)]
    rows = []
    for key, debate in zip(ids, debates, strict=True):
        task = {role: cell for role, cell in cells(debate).items() if role in _OF_DEBATE}
        for message in _messages(debate, cells):
            if "answer" in task and "answer" in message:  # Then the message's is its speaker's own.
                message.setdefault("choice", message.pop("answer"))
            if "text" in message:
                message["text"] = text_of(message["text"]) or message["text"]
            row = {"episode": key} | task | message
            rows.append({role: as_text(cell) or None for role, cell in row.items()})
    return rows


def _messages(debate: Json, cells: _ByRole) -> list[Json]:
    """From the field that has the most: `rounds`, a list of messages, or each agent's own chat."""
    found = [_rounds(debate.get("rounds"), cells, by_agent=True)]
    found += [_listed(value, cells) or list(_of_chats(value)) for value in debate.values()]
    # Under a question, any list of lists of messages is its rounds, and no list of debates.
    if "question" in cells(debate) and not any(found):
        found += [_rounds(value, cells, by_agent=False) for value in debate.values()]
        found += [_messages(value, cells) for value in debate.values() if isinstance(value, dict)]
    return max(found, key=len)


def _rounds(value: Any, cells: _ByRole, *, by_agent: bool) -> list[Json]:
    """Each is a list of messages, perhaps inside an object, or else each agent's text."""
    messages = []
    for number, part in enumerate(items(value)):
        lists = (_listed(holder, cells) for holder in (part, *fields(part).values()))
        texts = [{"agent": a, "text": t} for a, t in _by_agent(part) if by_agent and a != "round"]
        messages += [{"round": number} | message for message in next(filter(None, lists), texts)]
    return messages


def _listed(value: Any, cells: _ByRole) -> list[Json]:
    found = [cells(item) for item in items(value) if isinstance(item, dict)]
    return found if any(map(_is_message, found)) else []


def _is_message(cells: Json) -> bool:
    return "agent" in cells and not cells.keys().isdisjoint(("text", "choice"))


def _as_records(value: Any) -> Any:
    """Records in place of a map from each question to its agents' chats and its answer."""
    pairs = fields(value)
    if pairs and all(len(items(pair)) == 2 and any(_of_chats(pair[0])) for pair in pairs.values()):
        return [{"question": q, "chats": chats, "answer": a} for q, (chats, a) in pairs.items()]
    return value


def _by_agent(value: Any) -> list[tuple[str, Any]]:
    """The entries of a map from agents' names, or of a list of agents that have none."""
    numbered = ((f"agent_{number}", entry) for number, entry in enumerate(items(value)))
    return list(value.items() if isinstance(value, dict) else numbered)


def _of_chats(value: Any) -> Iterator[Json]:
    """Each reply in an agent's own chat is a round. Later prompts only relay the others."""
    for agent, chat in _by_agent(value):
        turns = [(text(turn.get("role")), turn.get("content")) for turn in map(fields, items(chat))]
        asked = [content for role, content in turns if role in ASKERS]
        replies = [content for role, content in turns if role in SPEAKERS]
        if asked and replies:
            yield {"round": 0, "agent": USER, "text": asked[0]}
        for number, reply in enumerate(replies):
            yield {"round": number, "agent": agent, "text": reply}
