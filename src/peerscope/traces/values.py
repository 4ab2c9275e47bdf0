"""Helpers that read JSON of no certain shape."""

import math
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from peerscope.tables.table import literal

Json = dict[str, Any]


def find(value: Any, wanted: Callable[[Json], bool]) -> Iterator[Json]:
    """The outermost objects that are wanted, at any depth, in the order of the text."""
    stack = [value]
    while stack:
        item = stack.pop()
        if isinstance(item, dict):
            if wanted(item):
                yield item
            else:
                stack.extend(reversed(item.values()))
        elif isinstance(item, list | tuple):
            stack.extend(reversed(item))


def text(value: Any) -> str:
    """A name or an id. Anything that cannot be one is empty."""
    return str(value).strip() if isinstance(value, str) or type(value) is int else ""


def first_text(source: Json, keys: Iterable[str]) -> str:
    return next((found for key in keys if (found := text(source.get(key)))), "")


def after(name: str, *prefixes: str) -> str:
    """What follows the first of the prefixes that the name has. Empty if it has none."""
    return next((name[len(start) :].strip() for start in prefixes if name.startswith(start)), "")


def is_repeat(seen: set[tuple[str, str]], key: Any, speaker: str = "") -> bool:
    """Whether a record's id has been seen, which it then is. A record with no id is never one."""
    known = (text(key), speaker) in seen
    seen.add((text(key), speaker))
    return known and bool(text(key))


def items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def fields(value: Any) -> Json:
    """An object, which may have been written as JSON text or as Python prints a dict."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = literal(value.strip(), strict=False)
        return {str(key): item for key, item in value.items()} if isinstance(value, dict) else {}
    return value if isinstance(value, dict) else {}


def seconds(value: Any) -> float | None:
    """A datetime, ISO 8601, or a count since 1970 in any unit from seconds to nanoseconds."""
    if isinstance(value, datetime):
        value = value.isoformat()
    try:
        number = float(value)
    except (TypeError, OverflowError):
        return None
    except ValueError:
        try:
            moment = datetime.fromisoformat(value.strip())
            return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        except (ValueError, OverflowError):
            return None
    if not math.isfinite(number):
        return None
    while abs(number) > 1e11:
        number /= 1000
    return number
