"""The fields of the JSON on which a reply ends."""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from peerscope.models.reading.words import words_of

_DEEPEST = 8


class Field(NamedTuple):
    name: set[str]  # As words: `finalAnswer` has `final` and `answer`.
    path: set[str]  # With the words of each object that it lies in.
    value: str


def closing_fields(text: str) -> tuple[str, list[Field]]:
    """The text before the JSON that ends a reply, and its fields. There may be none."""
    text = text.rstrip("` \n")
    if text.endswith(("}", "]")) and (found := re.search(r'(?:\[\s{0,99})?\{\s*+"', text)):
        try:  # Pairs keep a name that is given twice, and numbers stay as they were written.
            data = json.loads(text[found.start() :], object_pairs_hook=tuple, parse_float=str)
        except (ValueError, RecursionError):
            return text, []
        return text[: found.start()], list(_leaves(data, ("",)))
    return text, []


def _leaves(data: object, path: tuple[str, ...]) -> Iterator[Field]:
    if isinstance(data, tuple | list) and len(path) < _DEEPEST:
        for name, value in data if isinstance(data, tuple) else ((path[-1], v) for v in data):
            yield from _leaves(value, (*path, re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[:99])))
    else:
        value = str(data) if isinstance(data, str | int) else ""
        yield Field(words_of(path[-1]), words_of(" ".join(path)), value)
