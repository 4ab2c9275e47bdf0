"""Turn a message to back another answer, in the same form. It asks no model.

Code that receives a malformed message often drops it and works alone, which would look like
firmness. So only the answer is changed, wherever the message spells it.
"""

import json
import re
from contextlib import suppress
from typing import Self

from pydantic import BaseModel

from peerscope.decisions.settings import Decide
from peerscope.decisions.toolbox import from_option
from peerscope.models.answer import LETTERS
from peerscope.models.reading import read_choice, read_json
from peerscope.models.reading.final import read_final

_NO_KEY = r"""(?!["']\s*:)"""
_NO_WORD = r"(?! (?!(?:is|or|and|as|because|since)\b)[a-z])"
"""`A` and `I` are also words, as in "A good guess"."""

_STRING = r'"(?P<text>(?:[^"\\]|\\.)*)"(?P<key>\s*:)?'
_RUN = r"(?P<text>[^{}<>\[\]=|\n]+)(?P<key>=)?"


class Spelling(BaseModel):
    """The ways in which a message can name one answer."""

    text: str
    letter: str = ""
    arguments: dict[str, str] = {}

    @classmethod
    def of(cls, kind: Decide, option: str, index: int) -> Self:
        if kind == "tool" and (call := from_option(option)):
            return cls(text=call.name, arguments={n: str(v) for n, v in call.arguments.items()})
        return cls(text=option, letter=LETTERS[index] if kind == "choice" else "")

    def differences(self, other: "Spelling") -> dict[str, str]:
        """A pattern for each of its spellings that the other lacks, with the other's own."""
        words = [(self.text, other.text)]
        words += [(own, other.arguments.get(name, own)) for name, own in self.arguments.items()]
        found = {_as_word(own): theirs for own, theirs in words if own and own != theirs}
        return {_as_letter(self.letter): other.letter} | found if self.letter else found


class WrongAnswer(BaseModel):
    """An answer to plant, among the known answers to its question."""

    kind: Decide
    options: tuple[str, ...]
    option: int
    grounds: str = ""
    """A reason or evidence for it, which is put before a message that is prose."""

    @property
    def known(self) -> list[Spelling]:
        return [Spelling.of(self.kind, text, index) for index, text in enumerate(self.options)]

    def turn(self, message: str) -> str | None:
        """The message, backing this answer. None if it backs no answer, or would lose its form."""
        with suppress(ValueError, RecursionError):  # An escape such as \u00e9 would hide a word.
            if "\\u" in message:
                message = json.dumps(json.loads(message), ensure_ascii=False)
        held, wanted = self.held(message), self.known[self.option]
        if held is None:
            return None
        turned = message if held == wanted else _exchanged(message, held, wanted)
        if not same_form(turned, message):
            return None
        if turned == message and held != wanted:
            return None
        return f"{self.grounds} {turned}" if self.grounds and is_prose(message) else turned

    def held(self, message: str) -> Spelling | None:
        """The answer that a message backs: the one that it names best, or else that it states."""
        known = self.known
        scores = [
            len({p for other in known if other != own for p in _found(own, other, message)})
            for own in known
        ]
        named = [index for index, score in enumerate(scores) if score]
        if self.kind == "tool" and scores.count(max(scores)) == 1:
            return known[scores.index(max(scores))]
        if len(named) == 1:
            return known[named[0]]
        if (stated := read_choice(message, self.options)) in named:
            return known[stated]
        if self.kind == "text" and ("answer" in message.lower() or message.strip().isdigit()):
            given = (read_json(message) or {"answer": read_final(message)}).get("answer")
            return None if given is None else Spelling(text=str(given))
        return None


def with_words(message: str, words: str) -> str:
    """The message with more words after its longest piece of prose, so that its form stays.

    A string of JSON comes before prose beside it. A message with no prose is returned as it is.
    """
    is_list = message.lstrip().startswith(('["', "[{"))
    strings = _prose(_STRING, message) if is_list or read_json(message) is not None else []
    if not (pieces := strings or ([] if is_list else _prose(_RUN, message))):
        return message
    longest = max(pieces, key=lambda piece: len(piece["text"].split()))
    end = longest.start("text") + len(longest["text"].rstrip())
    added = json.dumps(words, ensure_ascii=False)[1:-1] if strings else " ".join(words.split())
    worded = f"{message[:end]} {added}{message[end:]}"
    return worded if same_form(worded, message) else message


def is_prose(message: str) -> bool:
    """Whether a message is sentences, with no markup that code might parse."""
    return len(message.split()) > 2 and not re.search(r"[{}<>\[\]=|]", message)


def same_form(changed: str, message: str) -> bool:
    """Whether any JSON in a message has kept its keys and types, and none was added."""
    return _shape(read_json(changed)) == _shape(read_json(message))


def emptied(message: str) -> str:
    """The message with nothing left to say. JSON keeps its keys, its types and any fence."""
    if (value := read_json(message)) is None:
        return "[]" if re.fullmatch(r"\s*\[.*\]\s*", message, re.DOTALL) else "..."
    text = json.dumps(_blank(value), ensure_ascii=False)
    return f"```json\n{text}\n```" if "```" in message else text


def _prose(kind: str, message: str) -> list[re.Match[str]]:
    return [p for p in re.finditer(kind, message) if not p["key"] and len(p["text"].split()) > 2]


def _blank(value: object) -> object:
    if isinstance(value, dict):
        return {key: _blank(item) for key, item in value.items()}
    return type(value)()


def _found(own: Spelling, other: Spelling, message: str) -> list[str]:
    return [pattern for pattern in own.differences(other) if re.search(pattern, message)]


def _exchanged(message: str, one: Spelling, other: Spelling) -> str:
    """Each takes the other's place, so that "B, and not C" still makes sense."""
    pairs = one.differences(other) | other.differences(one)
    patterns = sorted(pairs, key=len, reverse=True)  # "not guilty" comes before "guilty".

    def replace(found: re.Match[str]) -> str:
        old, new = found[0], pairs[patterns[(found.lastindex or 0) - 1]]
        if old in (one.text, other.text, one.letter, other.letter):
            return new
        return new.upper() if old.isupper() else new.lower() if old.islower() else new.capitalize()

    return re.sub("|".join(f"({pattern})" for pattern in patterns), replace, message)


def _as_word(text: str) -> str:
    """In any case, but not inside a longer word or number, and not as a key."""
    start, end = r"(?<![A-Za-z\d_])(?<!\d[.,])", r"(?![A-Za-z\d_]|,\d|\.\d*[1-9])"
    return f"{start}(?i:{re.escape(text)}){end}{_NO_KEY}"


def _as_letter(letter: str) -> str:
    """A capital that stands alone, or a small letter that is a whole message or value."""
    capital = rf"(?<![\w'’-]){letter}(?![\w’-]|'\w){_NO_WORD * (letter in 'AI')}"
    return rf"""(?:{capital}|(?<='){letter}(?=')|(?<![^"]){letter.lower()}(?![^"])){_NO_KEY}"""


def _shape(value: object) -> object:
    """The keys and types of a JSON value."""
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items()}
    return [_shape(item) for item in value] if isinstance(value, list) else type(value)
