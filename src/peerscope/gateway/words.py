"""Text as bare words, in which a quotation is found whatever its escapes, spacing and case."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache

from peerscope.models.values import Json

GAP = "…"
"""Stands where words were taken out."""
PHRASE = 3
"""Fewer words than this may turn up anywhere by chance."""
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese and Japanese have no spaces.
_TAGGED = re.compile(r"<\w+>([^<]*)</")
_BREAK = re.compile(r"[.!?:]\s|[\n。！？：]|</?\w+>")  # noqa: RUF001


def words(text: str) -> str:
    """The words, each between spaces, so that `in` matches only whole ones."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def is_phrase(text: str) -> bool:
    return len(text.split()) >= PHRASE


def sentences(text: str) -> list[str]:
    return [found for part in _BREAK.split(text) if (found := words(part)).strip()]


@lru_cache(maxsize=256)
def pieces(text: str) -> tuple[str, ...]:
    """What an app may pass on of a reply: all, a value in its JSON or its tags, or a sentence."""
    values, prose = _TAGGED.findall(text), text
    if (value := whole_json(text)) is not None:
        values = [leaf for leaf in leaves(value) if isinstance(leaf, str)]
        prose = "\n".join(values)
    found = [words(text), *map(words, values), *filter(is_phrase, sentences(prose))]
    return tuple(filter(str.strip, dict.fromkeys(found)))


def whole_json(message: str) -> Json | list[object] | None:
    try:
        value = json.loads(message.strip().removeprefix("```json").strip("`"))
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def leaves(value: object) -> Iterator[object]:
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value
