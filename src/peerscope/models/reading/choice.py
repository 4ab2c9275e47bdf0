"""Which option a reply chose, where its form leaves no doubt."""

import re
from collections.abc import Collection, Sequence
from functools import lru_cache
from string import ascii_uppercase

from peerscope.models.reading.closing import AnswerForm, ClosingStatement, tidy
from peerscope.models.reading.words import DECIDING, SPACED, is_plain, words_of

_FIRST_MARK = 0xE000  # Each mention of an option becomes a private-use character, from this one on.
_MARK = re.compile("[\ue000-\uf8ff]")
# A capital that is no word's part, nor `I` or `A` as a word. A small letter must stand alone.
_LETTER = (
    rf"(?<!{SPACED})(?<!\w')(?!(?:I|^A) [a-z]{{2}}(?<!is)(?<!be))(?-i:[A-Z])(?!{SPACED}|'\w)"
    r"|(?:^|(?<=: )|(?<=\())[a-z](?=[).]{0,2}$)"
)
_REWORDED = re.compile(rf"\(?({_MARK.pattern})\) [A-Z]\w*")


def read_choice(
    reply: str, options: Sequence[str], *, words: Collection[str] = (), lettered: bool = True
) -> int | None:
    """The 0-based index of the option that a reply chose, by letter or by text, or None.

    Letters run from A. The reply must be nothing but its answer, or end on it: as JSON, a tag, a
    box or a plain statement. `words` are further ones that state a decision, as `route` may.
    """
    letters = ascii_uppercase[: len(options)] if lettered else ""
    if reply in tuple(letters):
        return letters.index(reply)
    mark = _options(tuple(options), frozenset(words), letters).read(reply)
    return ord(mark) - _FIRST_MARK if mark else None


class _Options(AnswerForm):
    def __init__(self, options: Sequence[str], deciding: Collection[str], letters: str) -> None:
        self.deciding = DECIDING.union(deciding)
        self._texts = [_spelling(tidy(option)).rstrip(".") for option in options]
        self._letters = letters
        texts = sorted(set(self._texts) - {"", *self._letters}, key=len, reverse=True)
        pairs = zip(self._letters, self._texts, strict=False)
        lettered = [rf"(?-i:{letter})[).:] ?{re.escape(text)}" for letter, text in pairs]
        named, both = ("|".join(each) or "(?!)" for each in (map(re.escape, texts), lettered))
        apart = rf"(?<!{SPACED})(?<!(?<!\w)[-.])(?:(?P<text>{named})|{both})(?!{SPACED})"
        self._mention = re.compile(f"{apart}|{_LETTER}", re.IGNORECASE)

    def marked(self, text: str) -> str:
        if "X" not in self._letters and "X" not in self._texts:
            text = re.sub(r"(?<!\w)\(X\) ?", "", text)  # Copied from "answer in the form (X)".
        return self._mention.sub(self._mark, _spelling(_MARK.sub("?", text)))

    def _mark(self, mention: re.Match[str]) -> str:
        if not (said := mention["text"]):
            index = self._letters.find(mention[0][0].upper())
            return chr(_FIRST_MARK + index) if index >= 0 else "#"
        alike = (i for i, text in enumerate(self._texts) if text.casefold() == said.casefold())
        return "".join(chr(_FIRST_MARK + index) for index in alike) or said

    def named(self, text: str) -> set[str]:
        return set(_MARK.findall(text))

    def statement(self, clause: str) -> ClosingStatement | None:
        marks, clause = self.named(clause), clause.rstrip(".!")
        around = "" if _REWORDED.fullmatch(clause) else _MARK.sub(" ", clause)
        is_one = len(marks) == 1 and is_plain(around, self.deciding)
        return ClosingStatement(marks.pop(), words_of(around)) if is_one else None


_options = lru_cache(maxsize=1024)(_Options)
"""Each compiles a pattern, and a run comes back to its questions many times."""


def _spelling(text: str) -> str:
    """`tech_support` is `tech support`, and dollar signs only mark money or LaTeX."""
    return text.replace("_", " ").replace("$", "")
