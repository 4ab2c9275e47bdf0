"""Operations on the JSON that the wire formats are made of."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

Json = dict[str, Any]

DATA_URL = re.compile(r"data:(?P<type>[^,]*);base64,(?P<data>.*)", re.S)
_STREAMED_TEXTS = {
    *("content", "text", "refusal", "arguments", "partial_json", "data", "transcript"),
    *("reasoning", "reasoning_content", "thinking", "summary"),
}


def dig(value: Any, *path: str | int) -> Any:
    """What lies at `path`, or None if any step on the way is missing."""
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value


def without(fields: Json, *names: str) -> Json:
    """The fields that have a value, apart from those named."""
    return {k: v for k, v in fields.items() if k not in names and v not in (None, [])}


def leftover(given: Json, written: Json) -> Json:
    """What `merged` must add to `written` to make `given`."""
    rest: Json = {}
    for key, value in without(given).items():
        if not _both_objects(value, written.get(key)):
            rest |= {} if value == written.get(key) else {key: value}
        elif inner := leftover(value, written[key]):
            rest[key] = inner
    return rest


def merged(under: Json, over: Json) -> Json:
    return under | {
        key: merged(under[key], value) if _both_objects(value, under.get(key)) else value
        for key, value in over.items()
    }


def _both_objects(one: object, other: object) -> bool:
    return isinstance(one, dict) and isinstance(other, dict)


def gathered(pieces: Sequence[Json]) -> Json:
    """One object from a stream's pieces of it. Texts and lists grow, and other values replace."""
    whole: Json = {}
    for key in dict.fromkeys(chain(*pieces)):
        values = [piece[key] for piece in pieces if piece.get(key) is not None] or [None]
        if isinstance(values[-1], dict):
            whole[key] = gathered(values)
        elif isinstance(values[-1], list):
            whole[key] = [gathered(g) if dig(g, 1) else g[0] for g in by_index(chain(*values))]
        elif isinstance(values[-1], str) and key in _STREAMED_TEXTS:
            whole[key] = "".join(values)
        else:
            whole[key] = next(filter(None, reversed(values)), values[-1])
    return whole


def by_index(pieces: Iterable[Any]) -> list[list[Any]]:
    """The pieces of each item of a streamed list. A piece with no `index` is an item in itself."""
    items: list[list[Any]] = []
    latest: dict[object, list[Any]] = {}
    for piece in pieces:
        index, call_id = dig(piece, "index"), dig(piece, "id")
        # Some servers give every tool call the index 0, and tell them apart by their ids.
        is_new_call = dig(piece, "function", "name") and call_id != dig(latest, index, 0, "id")
        if index is None or index not in latest or (call_id and is_new_call):
            items.append([])
            latest[index] = items[-1]
        latest[index].append(piece)
    return items


def as_text(value: object) -> str:
    """JSON text, of a value that may be text already."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def as_object(arguments: str) -> Json:
    """A call's arguments, for a format that cannot carry broken ones."""
    value = json.loads(arguments or "{}")
    if not isinstance(value, dict):
        raise ValueError("a tool call's arguments are not a JSON object")
    return value
