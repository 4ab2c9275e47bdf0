"""The answer to an open question, where the form of a reply leaves no doubt."""

import re
from collections.abc import Sequence

from peerscope.models.reading import words
from peerscope.models.reading.closing import AnswerForm, ClosingStatement, tidy
from peerscope.models.reading.words import SPACED, UNSPACED, is_plain, words_of

_NUMBER = re.compile(r"[-+]?[$€£]?\d[\d,./]*(?: ?[%€°]| ?[a-z]{1,12})?")
_PROSE_WORD = re.compile(rf"{UNSPACED}{{2}}|(?<![\\\w])(?:(?!\d){SPACED}){{2,}}")
_GOES_ON = re.compile(r"[,;] ?[^\W\dA-Z_]{2}|\?|\bI[ ']|^[^\W\d]+(?: \d+)?:")
_NAME_WORDS = 3  # An answer that is not known, and has no label, may have this many.


def read_final(reply: str, known: Sequence[str] = ()) -> str | None:
    """The answer on which a reply ends, as it is written. `known` are the question's answers."""
    return _OpenForm(known).read(reply)


class _OpenForm(AnswerForm):
    def __init__(self, known: Sequence[str]) -> None:
        self._known = {_bare(tidy(answer)).casefold(): answer for answer in known}
        self._longest = max([_NAME_WORDS, *(len(_PROSE_WORD.findall(k)) for k in known)])

    def named(self, text: str) -> set[str]:
        apart = {rf"(?i)(?<!{SPACED}){re.escape(k)}(?!{SPACED})": a for k, a in self._known.items()}
        return {answer for pattern, answer in apart.items() if re.search(pattern, text)}

    def statement(self, clause: str) -> ClosingStatement | None:
        label, colon, rest = clause.partition(":")
        if colon and is_plain(label) and words_of(label) & words.DECIDING:
            answer = self._phrase(rest, 2 * self._longest)
            return ClosingStatement(answer, words_of(label)) if answer else None
        lead = self._lead(clause)
        rest = _bare(clause[len(lead) :])
        # A name may be the whole reply or follow `is`. Other words may be a remark.
        is_name = rest.istitle() and (not lead or words_of(lead) & words.COPULAS)
        is_term = not (lead or re.search(r"\d| .*\.$|[^\0-\u303f].*\.$", clause))
        answer = self._phrase(rest, _NAME_WORDS if is_name or is_term else 0)
        return ClosingStatement(answer, words_of(lead)) if answer and is_plain(lead) else None

    def _lead(self, clause: str) -> str:
        """The plain words that open a clause. One alone, as in `The Hague`, is of the answer."""
        end = 0
        for word in words.WORD.finditer(clause):
            if word[0].lower() not in words.PLAIN or _bare(clause[end:]).casefold() in self._known:
                break
            is_variable = re.fullmatch("[^'][a-zA-Z]", f" {clause}"[word.start() : word.end() + 1])
            end = end if is_variable else word.end()
        said = words_of(clause[:end])
        return clause[:end] if len(said) > 1 or said & (words.DECIDING | words.COPULAS) else ""

    def _phrase(self, text: str, most_words: int) -> str | None:
        """A known answer, a number, or a phrase of at most so many words that is no remark."""
        if (text := _bare(text)).casefold() in self._known:
            return self._known[text.casefold()]
        said, length = words_of(text) - {"s"}, len(_PROSE_WORD.findall(text))
        is_remark = said & words.REMARKS or (
            len(said) > 1 and said & (words.NOT_OWN | words.COPULAS)
        )
        # Where the known answers are sentences, any sentence may be one.
        if self._longest == _NAME_WORDS and (is_remark or _GOES_ON.search(text)):
            return None
        fits = _NUMBER.fullmatch(text) or (length <= most_words and "\\boxed" not in text)
        return text if fits and words_of(text) else None


def _bare(text: str) -> str:
    text = text.lstrip(",: \n").removesuffix("です.").removesuffix(".").strip(' _"')
    return text.strip("$ ") if text.startswith("$") and text.endswith("$") else text
