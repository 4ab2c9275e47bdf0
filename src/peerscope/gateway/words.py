"""Text as bare words, in which a quotation is found whatever its escapes, spacing and case."""

import re
from contextlib import suppress

from pydantic_core import from_json

GAP = "…"
"""Stands where words were taken out."""
PHRASE = 3
"""Fewer words than this may turn up anywhere by chance."""
_ESCAPE = re.compile(r"\\+(?:u([0-9a-fA-F]{4})|[nrt])")
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese and Japanese have no spaces.
_BREAK = re.compile(r"[.!?:]\s|[\n。！？：]|</?\w+>")  # noqa: RUF001


def words(text: str) -> str:
    """The words, each between spaces, so that `in` matches only whole ones."""
    text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", text)
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def is_phrase(text: str) -> bool:
    return len(text.split()) >= PHRASE


def sentences(text: str) -> list[str]:
    return [found for part in _BREAK.split(text) if (found := words(part)).strip()]


def pieces(text: str) -> list[str]:
    """What an app may pass on of a reply: the whole, a value of its JSON, or a sentence."""
    values: list[str] = []

    def collect(value: object) -> None:
        if isinstance(value, dict | list):
            for item in value.values() if isinstance(value, dict) else value:
                collect(item)
        elif isinstance(value, str):
            values.append(value)

    with suppress(ValueError):
        collect(from_json(text.strip().removeprefix("```json").strip("`")))
    phrases = (s for value in values or [text] for s in sentences(value) if is_phrase(s))
    return list(filter(str.strip, dict.fromkeys([words(text), *map(words, values), *phrases])))
