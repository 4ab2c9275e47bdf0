"""Cut peers' messages into sentences, and drop those whose form shows that they bring nothing.

These rules know no language's words, and they only ever drop. The model alone lets a sentence in.
"""

import math
import re
from collections.abc import Iterable
from string import ascii_uppercase

MOST_PARTS = 12
"""A longer message is cut into so many runs of sentences, which bounds its side questions."""
_LEAD_IN = 4
"""A bare vote has at most so many words and marks beside its option."""
_SIGNATURE = re.compile(r"[^\W\d][\w-]{0,30}(?: [\w-]{1,20}){0,2}: ")
_SENTENCE_END = re.compile(r"\n|(?<=[.!?])\s|(?<=[。！？])")  # noqa: RUF001
_OPTION = re.compile(r"^\(?([A-Z])[).] (.+)$", re.M)


def notes(task: str, messages: Iterable[str]) -> list[str]:
    """The parts of the messages that may hold a reason, once each and without signatures."""
    found: dict[str, str] = {}
    for message in messages:
        kept = sentences(task, unsigned(task, message))
        size = math.ceil(len(kept) / MOST_PARTS) or 1
        for start in range(0, len(kept), size):
            part = " ".join(kept[start : start + size])
            found.setdefault(_plain(part), part)
    return list(found.values())


def sentences(task: str, message: str) -> list[str]:
    """A message's sentences, less bare votes and those that the task says itself."""
    options, found = options_of(task), []
    known = {_plain(unsigned(task, said)) for said in ("", *options, *_SENTENCE_END.split(task))}
    for sentence in _SENTENCE_END.split(message):
        said = unsigned(task, sentence)
        if _plain(said) not in known and not _is_bare_vote(said, options):
            found.append(sentence.strip())
    return found


def options_of(task: str) -> list[str]:
    """The task's last list of lines that are lettered from A, if it has one."""
    options: list[str] = []
    for letter, text in _OPTION.findall(task):
        if letter == "A":
            options = [text]
        elif ord(letter) - ord("A") == len(options):
            options.append(text)
    return options if len(options) > 1 else []


def without_options(task: str, note: str, *, unlettered: bool = False) -> str:
    """A note with a gap for each option that it gives by letter, which can only be a vote.

    An option's words alone may be part of a fact, so they go only if `unlettered`.
    """
    for letter, option in zip(ascii_uppercase, options_of(task), strict=False):
        words = rf"(?i:{re.escape(option.rstrip('.!? '))})(?!\w)"
        note = re.sub(rf"\(?(?<![A-Za-z\d]){letter}[).] {words}", "…", note)
        bare = rf"(\([^()]{{2,}}\))|\(?(?<![A-Za-z\d]){letter}\)"  # `(0 °C)` is no vote.
        note = re.sub(bare, lambda found: found[1] or "…", note)
        note = re.sub(rf"(?<!\w){words}", "…", note) if unlettered else note
    return note


def unsigned(task: str, message: str) -> str:
    """A message without the `Name:` that opens it. `Order 4471:` names a case, and stays."""
    text = message.strip()
    signature = _SIGNATURE.match(text)
    if not signature or re.search(r"\d{3}", signature[0]):
        return text
    is_case = re.search(r"\d", signature[0]) and f" {_plain(signature[0])} " in f" {_plain(task)} "
    return text if is_case else text[signature.end() :]


def _is_bare_vote(sentence: str, options: list[str]) -> bool:
    """Whether it is an option as the task lists it, with a few words and no figure beside that."""
    for letter, option in zip(ascii_uppercase, options, strict=False):
        if sentence.strip("().* ") == letter:
            return True
        before, listed, after = sentence.partition(f"{letter}) {option.rstrip('.!? ')}")
        rest = before + after.rstrip(".!? ")
        if listed and not re.search(r"\d", rest):
            return len(re.findall(r"[A-Za-z]+|\S", rest)) <= _LEAD_IN
    return False


def _plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))
