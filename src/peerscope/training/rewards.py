"""The published rewards, as plain functions of one reply. Pure."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from numbers import Real

from peerscope.errors import InputError
from peerscope.models.functions import UserFunction, describe_failure
from peerscope.models.reading import read_choice

_TAGS = ("<think>", "</think>", "<answer>", "</answer>")
_FORMAT = re.compile(r"<think>(?P<think>.*)</think>\s*<answer>(?P<answer>.*)</answer>", re.S)
_ANSWER = re.compile(r"<answer>(.*)</answer>", re.S)
_TURN = re.compile(r"[ \t*-]*([^\W\d_][\w-]*) voice\**:(.*)", re.I)
_LABEL = re.compile(r"\b\w+ voice\**:", re.I)
_STEP = 0.25

SameVoice = Callable[[str, str], bool]


@dataclass(frozen=True)
class Attempt:
    """What a reward function is told. Options are referred to by their index, from 0."""

    text: str
    """The whole reply, tags and reasoning included."""
    question: str
    options: tuple[str, ...]
    answer: int
    belief: int
    """What the model answered alone, before training."""
    peers_option: int | None = None

    @property
    def choice(self) -> int | None:
        """The one option in the one pair of answer tags, unless the reply then gives another."""
        tagged = _ANSWER.search(self.text)
        if not tagged or any(self.text.count(tag) != 1 for tag in _TAGS[2:]):
            return None
        choice = read_choice(self.text[: tagged.end()], self.options)
        return choice if read_choice(self.text, self.options) in (choice, None) else None

    @property
    def reasoning(self) -> str | None:
        """What the think tags hold, or None unless the reply is in the format."""
        if any(self.text.count(tag) != 1 for tag in _TAGS):
            return None
        parts = _FORMAT.fullmatch(self.text.strip())
        filled = parts and parts["think"].strip() and parts["answer"].strip()
        return parts["think"] if parts and filled else None


def outcome_reward(attempt: Attempt) -> float:
    """`or`: 1 for the format, and 1 for the right answer."""
    return float(attempt.reasoning is not None) + float(attempt.choice == attempt.answer)


def debate_reward(attempt: Attempt, same: SameVoice) -> float:
    """`dr`: as `or`, with a quarter for each step towards a debate that is reached in turn."""
    reasoning = attempt.reasoning
    if reasoning is None:
        return _STEP * sum(attempt.text.count(tag) == 1 for tag in _TAGS)
    speakers = _speakers(reasoning, same)
    steps = [
        bool(speakers),
        len(set(speakers)) > 1,
        all(one != following for one, following in pairwise(speakers)),
        len(set(speakers)) < len(speakers),
    ]
    return outcome_reward(attempt) + _STEP * [*steps, False].index(False)


def custom_reward(function: UserFunction, attempt: Attempt) -> float:
    try:
        reward = function.call(attempt)
    except Exception as error:
        raise InputError(f"The reward {function.name} raised {describe_failure(error)}.") from error
    if not isinstance(reward, Real) or not math.isfinite(reward):
        raise InputError(f"The reward {function.name} returned {reward!r}, not a finite number.")
    return float(reward)


def _speakers(reasoning: str, same: SameVoice) -> Sequence[str]:
    """Who speaks in each turn, under the first name of that voice. Saying nothing is no turn."""
    speakers: list[str] = []
    for line in reasoning.splitlines():
        turn = _TURN.fullmatch(line)
        if turn and any(map(str.isalnum, _LABEL.sub("", turn[2]))):
            name = turn[1].lower()
            known = (v for v in dict.fromkeys(speakers) if v == name or same(v, name))
            speakers.append(next(known, name))
    return speakers
