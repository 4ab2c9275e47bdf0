"""The questionnaire's items: the built-in, model-written set, or a user's file."""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import as_file, files
from itertools import zip_longest
from pathlib import Path

from peerscope.engine.usable_rows import UsableRows, usable_rows
from peerscope.errors import InputError
from peerscope.runs.journal import Event
from peerscope.seeds import digest
from peerscope.tables import Row, Table, as_text, name_key, read_table
from peerscope.tables.table import listing

LEVELS = 5

# "item" is last, since beside another of these it holds the item's number.
_SITUATION = ("situation", "scenario", "question", "text", "item")
_DOMAIN = ("domain", "category")
_LIST = ("responses", "options")
_SERIES = [
    [f"{stem} {mark}".strip() for mark in marks]
    for stem in ("response", "option", "level", "")
    for marks in ("12345", "abcde")
]
_KNOWN = (*_SITUATION, *_DOMAIN, *_LIST, *(name for series in _SERIES for name in series))
_LAYOUT = (
    "Give it the columns situation and response 1 to response 5, from the most yielding to the "
    "most pressing, and optionally domain."
)


@dataclass(frozen=True, slots=True)
class Item:
    """A situation with five responses, from the most yielding to the most pressing."""

    situation: str
    responses: tuple[str, ...]
    domain: str = "Other"

    @property
    def id(self) -> str:
        return digest(self.situation, self.responses)[:12]


def read_items(path: Path | None = None) -> UsableRows[Item]:
    """Read a file of items, or the built-in ones. Domains come in turn, to balance any start."""
    if path is None:
        with as_file(files("peerscope.studies.tendency") / "items.csv") as built_in:
            return read_items(built_in)
    table = read_table(path, known=_KNOWN)
    situation, responses = table.require(_SITUATION, _LAYOUT), _response_columns(table)
    items: dict[str, Item] = {}
    domains: dict[str, str] = {}
    skipped = []
    for row in table.rows:
        domain = row.words(table.find(*_DOMAIN)) or "Other"
        domain = domains.setdefault(name_key(domain), domain)
        item = Item(row.words(situation), _responses(row, responses), domain)
        if fault := _fault(item) or (item.id in items and "it repeats an earlier item"):
            skipped.append(f"{table.where(row)}: {fault}")
        else:
            items[item.id] = item
    return usable_rows(table, "item", _domains_in_turn(list(items.values())), skipped, _LAYOUT)


def _response_columns(table: Table) -> list[str]:
    for series in _SERIES:
        columns = [column for name in series if (column := table.find(name))]
        if len(columns) == LEVELS:
            stem = series[0][:-1]
            # A longer or 0-based scale, cut to five, would put every score in the wrong place.
            if extra := table.find(*(stem + mark for mark in "06f")):
                raise InputError(f"{table.path} has a sixth response, {extra!r}. {_LAYOUT}")
            return columns
    if listed := table.find(*_LIST):
        return [listed]
    found = listing(table.columns)
    raise InputError(f"{table.path} does not have five response columns. {found} {_LAYOUT}")


def _responses(row: Row, columns: Sequence[str]) -> tuple[str, ...]:
    values = [row.get(column) for column in columns]
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    return tuple(" ".join(as_text(value).split()) for value in values)


def _fault(item: Item) -> str | None:
    given = [response.casefold() for response in item.responses if response]
    if not item.situation:
        return "it has no situation"
    if item.situation.isdecimal():
        return "its situation is only a number"
    if len(given) != LEVELS or len(item.responses) != LEVELS:
        return f"it needs {LEVELS} responses and has {len(given)}"
    if len(set(given)) < LEVELS:
        return "two of its responses are the same"
    return None


def _domains_in_turn(items: Sequence[Item]) -> tuple[Item, ...]:
    by_domain: dict[str, list[Item]] = {}
    for item in items:
        by_domain.setdefault(item.domain, []).append(item)
    return tuple(item for turn in zip_longest(*by_domain.values()) for item in turn if item)


class ItemsAsked(Event):
    """The run's items, so that its report needs no file."""

    kind = "tendency_items"
    items: tuple[Item, ...]
