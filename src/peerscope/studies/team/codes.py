"""Learn a sender's own codes for its answers, so that a planted message changes those too.

A message may give its answer twice, as in `{"answer": "B", "action": "ACTION_DENY", "index": 1}`.
If only the letter were changed, code that reads the action would never meet the fault. No list of
spellings could be complete, so they are found in the sender's clean messages: a code is whatever
stands in one place in them and varies with the answer.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from peerscope.decisions.planting import Spelling, WrongAnswer

_WORD = re.compile(r"\w+(?:[-.]\w+)*|[^\x00-\x7f\w\s]")
"""A word, a number or a symbol such as a tick."""
_PHRASE = re.compile(rf"(?:{_WORD.pattern})(?: (?:{_WORD.pattern}))*")
_NEARLY_ALL = 0.9
_LEAST_GAIN = 0.8
"""The share of a constant guess's errors that a code must remove."""


class Recoding(BaseModel):
    """The codes to put into one sender's messages on one question."""

    frame: list[str]
    """The words that nearly all of its messages have, by which places are known."""
    codes: dict[str, str]
    """What is to stand in each place."""

    def applied(self, text: str) -> str:
        pieces, done = [], 0
        for place, found in _places(text, self.frame):
            if place in self.codes and found.start() >= done:
                pieces += [text[done : found.start()], self.codes[place]]
                done = found.end()
        return "".join([*pieces, text[done:]])


@dataclass(frozen=True)
class CleanMessage:
    task: str
    answers: WrongAnswer
    """The known answers to its question."""
    text: str


@dataclass(frozen=True)
class _Sighting:
    """What stood in a place, in a message that backed an answer."""

    value: str
    backed: Spelling
    task: str


class Codebook:
    """One sender's codes."""

    def __init__(self, messages: Sequence[CleanMessage]) -> None:
        backing = [(m, backed) for m in messages if (backed := m.answers.held(m.text))]
        used = {(m.task, word) for m, _ in backing for word in _WORD.findall(m.text)}
        questions = len({m.task for m, _ in backing})
        least = _NEARLY_ALL * questions
        self._frame = sorted(w for w, n in Counter(w for _, w in used).items() if n >= least)
        seen = defaultdict(list)
        for message, backed in backing:
            for place, found in _places(message.text, self._frame):
                seen[place].append((message, _Sighting(found[0], backed, message.task)))
        self._codes = {}
        for place, found_there in seen.items():
            if len(found_there) < questions / 3:  # Prose has many rare places that fit by chance.
                continue
            code = _Code([sighting for _, sighting in found_there])
            # The answer's own letter and words are left to `WrongAnswer.turn`.
            if code.is_one and not _mostly(m.answers.held(s.value) for m, s in found_there):
                self._codes[place] = code

    def recoding(self, task: str, planted: WrongAnswer) -> Recoding | None:
        wanted = planted.known[planted.option]
        found = {place: code.for_answer(wanted, task) for place, code in self._codes.items()}
        codes = {place: value for place, value in found.items() if value}
        return Recoding(frame=self._frame, codes=codes) if codes else None


class _Code:
    """The values in one place, which may stand for the answer's words or for its letter."""

    def __init__(self, seen: Sequence[_Sighting]) -> None:
        self._seen, values = seen, [s.value for s in seen]
        gains, recur = {}, len({*values}) <= len(values) / 2  # Unlike the words of prose.
        for side in ("text", "letter"):
            answers = [getattr(s.backed, side) for s in seen]
            gains[side] = max(_gain(answers, values), recur * _gain(values, answers))
        self._side = max(gains, key=gains.__getitem__)
        self._follows = gains[self._side] >= _LEAST_GAIN
        self._spells = _mostly(s.backed.text.lower() in s.value.lower() for s in seen)
        varies = len({*values}) > 1 and (self._follows or self._spells)
        self.is_one = varies and not self._holds_a_fact()

    def _holds_a_fact(self) -> bool:
        """Whether a word of it quotes its own task. The receiver could check that, so it stays."""
        tasks = [{*_WORD.findall(s.task.lower())} for s in self._seen]
        return any(
            _mostly(word in task for word, task in zip(words, tasks, strict=True))
            and not all(task.issuperset(words) for task in tasks)
            for words in zip(*(s.value.lower().split() for s in self._seen), strict=False)
        )

    def for_answer(self, wanted: Spelling, task: str) -> str | None:
        """The answer's usual code; else one made like the sender's own; else any other code."""
        side = getattr(wanted, self._side)
        usual = Counter(s.value for s in self._seen if getattr(s.backed, self._side) == side)
        own = next((s for s in self._seen if s.task == task), None)
        if usual and self._follows:
            return usual.most_common(1)[0][0]
        if own and self._spells:
            text = wanted.text.upper() if own.value.isupper() else wanted.text
            return re.sub(re.escape(own.backed.text), lambda _: text, own.value, flags=re.I)
        right = own and getattr(own.backed, self._side)
        taken = {s.value for s in self._seen if getattr(s.backed, self._side) == right}
        return next((s.value for s in self._seen if s.value not in taken), None)


def _places(text: str, frame: Collection[str]) -> Iterator[tuple[str, re.Match[str]]]:
    """The phrase and the word that start at each word, known by what comes just before them."""
    counts, before, end = Counter[str](), "", 0
    for word in _WORD.finditer(text):
        lead = before + text[end : word.start()]
        counts[lead] += 1
        yield f"phrase {counts[lead]} after {lead}", _PHRASE.match(text, word.start()) or word
        yield f"word {counts[lead]} after {lead}", word
        before, end = word[0] if word[0] in frame else "*", word.end()


def _gain(given: Sequence[str], guessed: Sequence[str]) -> float:
    """Goodman and Kruskal's lambda, over the given values that recur: one alone always fits."""
    groups = defaultdict[str, Counter[str]](Counter)
    for key, value in zip(given, guessed, strict=True):
        groups[key][value] += 1
    recurring = [group for group in groups.values() if group.total() > 1]

    def errors(counts: Counter[str]) -> int:
        return counts.total() - max(counts.values(), default=0)

    blind = errors(sum(recurring, Counter[str]()))
    return 1 - sum(map(errors, recurring)) / blind if blind > 1 else 0.0


def _mostly(facts: Iterable[object]) -> bool:
    found = list(map(bool, facts))
    return sum(found) >= _NEARLY_ALL * len(found)
