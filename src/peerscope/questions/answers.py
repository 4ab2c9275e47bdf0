"""Which option each answer names. The way of reading is settled for the whole file at once.

Row by row, `2` among the options 1, 2, 3 and 4 has three meanings. A file nearly always rules
out all but one, and where it does not, the user is asked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from peerscope.errors import InputError
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.options import Options, split_label
from peerscope.tables import name_key

_LETTER = re.compile(r"(?:(?:option|answer|choice)[\s_:]*)?[(\[]?([a-z])[)\].:]?", re.IGNORECASE)
_INDEX = re.compile(r"\+?(\d{1,6})(?:[.,]0*)?(?:[eE]\+?0+)?")
_NUMBER = re.compile(r"[-+]?\d{1,30}(?:\.\d{1,30})?")
_FLAGS = {
    "letters": "--answer-as letter",
    "the option's text": "--answer-as text",
    "indexes from 0": "--index-base 0",
    "indexes from 1": "--index-base 1",
}
_EVIDENCE = 4
"""One way of reading rules out another if it alone explains over this many times as many rows."""


@dataclass(frozen=True, slots=True)
class Given:
    """A row's answer as written, and its options."""

    where: str
    answer: str
    options: Options


@dataclass(frozen=True, slots=True)
class AnswerIndexes:
    """The index of each row's right option, or None, under one way of reading."""

    way: str
    indexes: tuple[int | None, ...]

    @property
    def count(self) -> int:
        return sum(index is not None for index in self.indexes)


def read_answers(rows: Sequence[Given], mapping: QuestionMapping, where: str) -> AnswerIndexes:
    """The reading that fits the most rows. Refuses if another fits as well and differs."""
    letters = AnswerIndexes("letters", tuple(map(_by_label, rows)))
    texts = AnswerIndexes("the option's text", tuple(_by_text(r.answer, r.options) for r in rows))
    bases = (0, 1) if mapping.index_base is None else (mapping.index_base,)
    indexes = [
        AnswerIndexes(f"indexes from {b}", tuple(_by_index(r, b) for r in rows)) for b in bases
    ]
    if mapping.answer_as in ("letter", "text"):
        return letters if mapping.answer_as == "letter" else texts
    readings = indexes if mapping.answer_as == "index" else [letters, texts, *indexes]
    if mapping.index_base is not None and indexes[0].count >= max(letters.count, texts.count):
        readings = indexes
    best = max(readings, key=lambda reading: reading.count)
    if not (best is letters and _has_own_labels(rows)):
        for rival in readings:
            _check_rival(best, rival, rows, where)
    if mapping.answer_as == "index":
        return best
    merged = zip(rows, best.indexes, letters.indexes, texts.indexes, strict=True)
    return AnswerIndexes(best.way, tuple(_fall_back(*cells) for cells in merged))


def _has_own_labels(rows: Sequence[Given]) -> bool:
    """Answers that are spelled exactly as the file's own labels are those labels."""
    return all(row.answer in row.options.labels for row in rows)


def _check_rival(
    best: AnswerIndexes, rival: AnswerIndexes, rows: Sequence[Given], where: str
) -> None:
    pairs = list(zip(best.indexes, rival.indexes, strict=True))
    only_best = sum(ours is not None and theirs is None for ours, theirs in pairs)
    only_rival = sum(ours is None and theirs is not None for ours, theirs in pairs)
    if only_best > _EVIDENCE * only_rival:
        return
    for row, (ours, theirs) in zip(rows, pairs, strict=True):
        if ours is None or theirs is None or row.options.texts[ours] == row.options.texts[theirs]:
            continue
        raise InputError(
            f"{where}: the answers could be {best.way} or {rival.way}. On {row.where}, "
            f"{brief(row.answer)} would be {brief(row.options.texts[ours])} or "
            f"{brief(row.options.texts[theirs])}. "
            f"Settle it with {_FLAGS[best.way]} or {_FLAGS[rival.way]}."
        )


def _fall_back(row: Given, index: int | None, letter: int | None, text: int | None) -> int | None:
    """Files typed by hand mix letters with text. That is safe where a row has one meaning."""
    if index is not None or _INDEX.fullmatch(row.answer):
        return index
    if len(row.answer) == 1 and any(len(t) == 1 and t.isalpha() for t in row.options.texts):
        return None
    found = {letter, text} - {None}
    return found.pop() if len(found) == 1 else None


def _by_label(row: Given) -> int | None:
    """By the file's own label, by letter, or as `(B) Lyon`, whose two parts must agree."""
    options = row.options
    keys = [name_key(label) for label in options.labels]
    if row.answer[:1] != "-" and name_key(row.answer) in keys:
        return _filled(options, keys.index(name_key(row.answer)))
    match = _LETTER.fullmatch(row.answer)
    letter, rest = (match[1], "") if match else split_label(row.answer) or ("", "")
    if not letter or not letter.isascii():
        return None
    own = [re.sub(r"^(?:option|answer|choice)", "", key) for key in keys]
    if own and all(len(key) == 1 and key.isalpha() for key in own):
        index = _filled(options, own.index(letter.lower())) if letter.lower() in own else None
    else:
        index = _filled(options, ord(letter.upper()) - ord("A"))
    if index is None or not rest or _loose(rest) == _loose(options.texts[index]):
        return index
    return None


def _by_text(answer: str, options: Options) -> int | None:
    """Exactly if possible, since case tells the genotypes `Rr` and `rr` apart."""
    if not answer:
        return None
    if answer in options.texts:
        return options.texts.index(answer)
    wanted = _loose(answer)
    alike = {text for text in options.texts if text and _loose(text) == wanted}
    return options.texts.index(alike.pop()) if len(alike) == 1 else None


def _by_index(row: Given, base: int) -> int | None:
    match = _INDEX.fullmatch(row.answer)
    return _filled(row.options, int(match[1]) - base) if match else None


def _filled(options: Options, index: int) -> int | None:
    return index if 0 <= index < len(options.texts) and options.texts[index] else None


def _loose(text: str) -> str | Decimal:
    if _NUMBER.fullmatch(text):
        return Decimal(text)
    return " ".join(text.casefold().replace("’", "'").split()).removesuffix(".")


def brief(text: str) -> str:
    """Text from a file, short enough for a message and with its control characters escaped."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
