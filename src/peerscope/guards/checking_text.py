"""Cuts a message into claims, and picks the passages of long sources that bear on a claim."""

import json
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence

import sentencex

PASSAGE = 400
"""Characters. A JSON value this short is kept whole, so that a fact stays with its record's id."""
_LEAST_WORTH = 0.1
"""Of the best passage's likeness to a claim. Weaker ones only cost tokens and distract."""
_LONGEST_LINE = 4000
"""Characters that the sentence splitter gets at once, since its time grows with their square."""


def split_claims(message: str) -> list[str]:
    """A message's sentences, list items or JSON fields, each once. No letter or digit is lost."""
    claims = list(dict.fromkeys(_pieces(_parsed(message), "", whole=0)))
    return [message.strip()] if message.strip() and not claims else claims  # Such as 👍.


def as_text(source: str) -> str:
    """A source with its JSON written as `key: value`, which small models read better."""
    return _written(_parsed(source))


def has_its_ids(task: str, record: str) -> bool:
    """Whether a task has an id such as K9, and a record holds each of its words with a digit."""
    named, held = (set(re.findall(r"[\w-]+", text.casefold())) for text in (task, record))
    ids = {word for word in named if any(map(str.isdigit, word))}
    return any(map(str.isalpha, "".join(ids))) and ids <= held


class Passages:
    """Texts of any length, from which a window of limited size is drawn for each claim."""

    def __init__(self, texts: Sequence[str], size: int) -> None:
        self._size = size
        self._whole = "\n".join(map(as_text, texts))
        long = texts if len(self._whole) > size else ()
        cut = (piece for text in long for piece in _pieces(_parsed(text), "", whole=PASSAGE))
        self._passages = [part for piece in cut for part in textwrap.wrap(piece, PASSAGE)]
        self._grams = [_grams(passage) for passage in self._passages]
        self._counts = Counter(gram for grams in self._grams for gram in grams)

    def window(self, about: str, task: str = "") -> str:
        """All the texts if they fit, or else the passages most like `about` and the task, in order.

        What a chosen passage covers then counts for less, so a claim that needs two gets both.
        """
        if not self._passages:
            return self._whole
        wanted = (_grams(about) | _grams(task)) & self._counts.keys()
        weight = {gram: self._counts[gram] ** -0.5 for gram in wanted}  # An id outweighs a phrase.
        shared = {
            place: both for place, grams in enumerate(self._grams) if (both := grams & wanted)
        }

        def worth(place: int) -> float:
            return math.fsum(weight[gram] for gram in shared[place])

        chosen, room, least = [], self._size, _LEAST_WORTH * max(map(worth, shared), default=0.0)
        while shared:
            best = max(shared, key=worth)
            if worth(best) < least or (room := room - len(self._passages[best]) - 1) < 0:
                break
            chosen.append(best)
            for gram in shared.pop(best):
                weight[gram] /= 2
        return "\n".join(self._passages[place] for place in sorted(chosen))


def _grams(text: str) -> set[str]:
    """Its words, and their runs of three characters for inflections and scripts with no spaces."""
    words = re.findall(r"\w+", text.casefold())
    return {*words, *(word[at : at + 3] for word in words for at in range(len(word) - 2))}


class _Fields(list[tuple[str, object]]):
    """A JSON object as pairs, since a key that is given twice makes two claims."""


def _parsed(text: str) -> object:
    try:
        value = json.loads(text, object_pairs_hook=_Fields, parse_float=str, parse_int=str)
    except ValueError:
        return text
    return value if isinstance(value, list) else text


def _written(value: object, *, nested: bool = False) -> str:
    if isinstance(value, _Fields):
        text = ", ".join(f"{key}: {_written(item, nested=True)}" for key, item in value)
        return f"({text})" if nested else text
    if isinstance(value, list):
        return f"[{', '.join(_written(item, nested=True) for item in value)}]"
    return value if isinstance(value, str) else json.dumps(value)


def _pieces(value: object, path: str, whole: int) -> Iterator[str]:
    """A value's parts, each after its keys. One of at most `whole` characters stays in one."""
    if not isinstance(value, list):
        found = _joined(_sentences(_written(value)), whole) or ([f'"{value}"'] if path else [])
        yield from (path + text for text in found)
    elif not value or len(_written(value)) <= whole:
        yield path + _written(value, nested=bool(path))
    elif isinstance(value, _Fields):
        for key, item in value:
            yield from _pieces(item, f"{path}{key}: ", whole)
    else:
        for item in value:
            is_record = isinstance(item, _Fields)
            # The parts of a long record each get its first field, which is most often its id.
            is_cut = is_record and len(_written(item)) > PASSAGE
            name = f"({_written(_Fields(item[:1]))[:60]}) " if is_cut else ""
            yield from _pieces(item, path + name, PASSAGE if is_record else whole)


def _joined(sentences: Iterator[str], size: int) -> list[str]:
    """Neighbours joined up to a size, since a sentence often needs the one before it."""
    joined: list[str] = []
    for sentence in sentences:
        if joined and len(joined[-1]) + len(sentence) < size:
            joined[-1] += f" {sentence}"
        else:
            joined.append(sentence)
    return joined


def _sentences(text: str) -> Iterator[str]:
    for line in text.splitlines():
        for part in textwrap.wrap(line, _LONGEST_LINE):
            # It knows the full stops of all scripts. The language only adds abbreviations.
            for sentence in sentencex.segment("en", part):
                if any(map(str.isalnum, sentence)):
                    yield sentence.strip()
