"""The answer on which a reply ends. Whatever follows an answer may take it back, in any language.

So `I think C, but I will go with the majority` is not read here, and nor is `C. It lies north`.
"""

import re
import unicodedata
from itertools import takewhile
from typing import NamedTuple, Protocol

from peerscope.models.reading import words
from peerscope.models.reading.parts import split_reasoning
from peerscope.models.reading.structure import Field, closing_fields
from peerscope.models.reading.words import is_plain, words_of

_GROUP = r"(?:\\.|[^{}\\])"
_BRACED = rf"\{{((?:{_GROUP}|\{{(?:{_GROUP}|\{{(?:{_GROUP}|\{{[^{{}}]*+\}})*+\}})*+\}})*+)\}}"
_BOX = re.compile(rf"(?::\s{{0,9}})?\${{0,2}}\s{{0,9}}\\(?:boxed|fbox)\s?{_BRACED}\.?\${{0,2}}")
_TAG = re.compile(r"<(?!(?:b|i|em|strong|p|code)>)(\w{1,40})>([^<]*+)</\1>\.?", re.IGNORECASE)
_STYLE = re.compile(rf"\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it)|boldsymbol)\s?{_BRACED}")
_MARKUP = re.compile(
    r"\\[()\[\]]|```\w*|[`\u200b\ufeff\u2705]|(?<![\w)*])\*++(?=\S)|(?<=[^\s*])\*++(?![\w(])"
    r"|(?<!\w)__|__(?!\w)|<(?:b|i|em|strong|p|code|/\w+|\|\w{1,20}\|)>|(?<![^\n])(?:#{1,6}|[-*•]) "
)
_PUNCTUATION = str.maketrans("\u2018’“”−–—、\r", "''\"\"---,\n") | {ord("。"): ". "}
# Normalising a run of accents takes time in the square of its length, so runs are cut short.
_NOT_ASCII = re.compile(r"[\0-\x7f]?[^\0-\x7f]{1,200}")
# A colon binds the next line to its own, as in `Agent 2:`. `St. Louis` is one name.
# The ends are kept, so every second piece of a split text is a clause.
_CLAUSE_END = re.compile(
    r"((?<!:)\n|(?<=[.!?])(?<!\\!)(?<!\b[A-Z]\.)(?<!\b[DMS][rt]\.) |, (?=so )|, but (?=my |I ))"
)
_QUOTED = re.compile(r"""^["'>]|[.!]["']$|^[^"]*+"[^"]*+$""")
_LONGEST_CLAUSE = 400


class ClosingStatement(NamedTuple):
    answer: str
    words: set[str]  # Those around the answer.


def tidy(text: str) -> str:
    """Text without Markdown, LaTeX styles, typographic punctuation, blank lines or wide spaces."""
    text = re.sub("[⁰¹²³⁴-⁹]+", r"^\g<0>", text)  # Or normalising would make 102 of 10².
    text = _NOT_ASCII.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = _MARKUP.sub("", _STYLE.sub(r"\1", text.translate(_PUNCTUATION)))
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


class AnswerForm(Protocol):
    """A kind of answer, which says how a clause states one. The rest of reading is shared."""

    deciding: frozenset[str] = words.DECIDING

    def marked(self, text: str) -> str:
        """A tidy text, made ready to be cut into clauses."""
        return text

    def statement(self, clause: str) -> ClosingStatement | None:
        """What a clause states, if it has one answer and only plain words around it."""

    def named(self, text: str) -> set[str]:
        """The known answers that a marked text mentions."""

    def read(self, reply: str) -> str | None:
        text, fields = closing_fields(split_reasoning(reply)[0])
        if fields:
            lead, value = tidy(text), self._value(fields)
            if value is None or (lead.endswith(":") and not is_plain(_CLAUSE_END.split(lead)[-1])):
                return None
            text = f"{lead.removesuffix(':')}\nAnswer: {value}"
        return self._closing(_TAG.sub(r"\n\1: \2\n", text))

    def _value(self, fields: list[Field]) -> str | None:
        """That of a field which is named as an answer, or else of any which holds just one."""
        own = [f for f in fields if not f.path & (words.ASIDES | words.NOT_OWN) - self.deciding]
        named = [f for f in own if f.name & self.deciding]
        if not named and any(f.value == "False" for f in own):
            return None  # As in {"option": "B", "fits": false}.
        held = {f.value: self._closing(f.value) for f in own}
        given = {held[f.value] for f in named} or set(held.values()) - {None}
        # An answer that a remark mentions is no rival, unless the remark speaks of a change.
        rivals = (f.value for f in fields if held.get(f.value) or words_of(f.value) & words.FINAL)
        mentioned = self.named(self.marked(tidy("\n".join(rivals))))
        if len(given) != 1 or None in given or mentioned - given:
            return None
        giving = [f for f in own if held[f.value] in given][-1]
        later = (f for f in fields[fields.index(giving) + 1 :] if f.value not in ("", "False"))
        gives_way = any(words.gives_way(f"{' '.join(sorted(f.name))}. {f.value}") for f in later)
        return None if gives_way else giving.value

    def _closing(self, text: str) -> str | None:
        lines = self.marked(tidy(_BOX.sub("\nAnswer: \\1\n", text))).split("\n")
        asides = list(takewhile(_is_aside, reversed(lines)))
        *earlier, last = _CLAUSE_END.split("\n".join(lines[: len(lines) - len(asides)]).strip())
        found = self.statement(last) if len(last) <= _LONGEST_CLAUSE else None
        if not found or any(words.gives_way(a) or self.named(a) - {found.answer} for a in asides):
            return None
        return found.answer if not earlier or self._stands(found, last, earlier) else None

    def _stands(self, found: ClosingStatement, clause: str, earlier: list[str]) -> bool:
        """Whether the last clause of a longer reply is its decision, and has no equal rival."""
        *_, before, gap = earlier
        lead = "".join(earlier)
        # `I think C` may close a remark that names no answer, and neither the writer nor others.
        is_remark = not (self.named(lead) or words_of(lead) & words.PEOPLE)
        opinion = found.words & words.OPINION
        if _QUOTED.search(clause) or (opinion and not (is_remark and opinion == {"think"})):
            return False
        is_lead_in = gap == "\n" and not before.endswith((".", "!", "?"))
        if is_lead_in and words_of(" ".join(before.split()[-3:])) & words.NOT_OWN:
            return False
        if found.words & words.FINAL:
            return True
        if gap == ", but " and words.gives_way(before):
            return False
        # An answer with no words must stand apart: on a line of its own, or as `(C)`.
        if bare := not (opinion or found.words & self.deciding):
            apart = gap == "\n" or (gap == " " and clause.startswith("("))
            ended = before.endswith((".", "!", ")")) or is_plain(before)
            agrees = self.named(before) <= {found.answer}
            is_answer = not found.words and (self.named(clause) or clause[0].isdigit())
            if not (apart and ended and agrees and is_answer):
                return False
        stated = map(self.statement, {c for c in earlier[::2] if len(c) <= _LONGEST_CLAUSE})
        rivals = {s.answer for s in stated if s and (bare or s.words & self.deciding)}
        return rivals <= {found.answer}


def keeps_answer(reply: str) -> bool:
    """Whether a reply is only `I keep my answer`, or the like. The caller knows which that was."""
    text = tidy(split_reasoning(reply)[0]).removesuffix(".")
    said = words_of(text) - {"i", "my", "ll", "m", "am", "will", "by", "with", "to", "still"}
    said -= {"previous", "original", "earlier", "remains", "is"}
    return "?" not in text and said - words.KEEPING in ({"answer"}, {"choice"}) and len(said) > 1


def _is_aside(line: str) -> bool:
    label, colon, _ = line.partition(":")
    is_comment = colon and label.strip("([ ").casefold() in words.ASIDES and "nswer:" not in line
    return bool(is_comment) or not line.strip(" .$")
