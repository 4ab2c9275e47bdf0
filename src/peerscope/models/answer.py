"""What a participant answered, from either readout, or why there is no answer."""

import math
import random
import string
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Generic, TypeVar

from peerscope.models.base import Readout, Reply

T = TypeVar("T")

LETTERS = string.ascii_uppercase

LOW_MASS = 0.5
"""Reports warn where less of the probability than this falls on the options."""
UNLISTED_TOLERANCE = 0.02
"""Scores are unreadable if options missing from a server's top list could hold this share."""


class Why(StrEnum):
    """Why a reply gave no answer. The values are words for people."""

    NO_ANSWER = "no answer could be read"
    CUT_OFF = "cut off: raise --reply-tokens"
    TOOL_CALL = "only a tool call, with no answer"
    UNLISTED = "options missing from the top logprobs"


@dataclass(frozen=True, slots=True)
class Unread:
    why: Why = Why.NO_ANSWER
    detail: str = ""
    """What was wrong with the reply, in words that a model could be told."""

    def __str__(self) -> str:
        return self.detail if self.detail and self.why is Why.NO_ANSWER else self.why


@dataclass(frozen=True)
class Answer(Generic[T]):
    """Where nothing could be read it has only `why`. It never falls back to an option."""

    probabilities: tuple[float, ...] | None
    """Over the options, where there were any."""
    readout: Readout
    mass: float | None = None
    """Under `scores`, the probability that fell on the options before normalising."""
    value: T | None = None
    """What was read from a text."""
    why: Unread | None = None
    replies: tuple[Reply, ...] = ()
    """Under `samples`, what the model wrote, with its private reasoning apart."""
    asked: int = 1
    unreadable: int = 0
    by_rules: tuple[float, ...] | None = None
    """What `probabilities` would be with no `--reader`."""

    @property
    def truncated(self) -> int:
        return sum(reply.finish_reason == "length" for reply in self.replies)

    def draw(self, rng: random.Random) -> int | None:
        """One option, drawn from the distribution."""
        if self.probabilities is None:
            return None
        return rng.choices(range(len(self.probabilities)), self.probabilities)[0]

    @classmethod
    def from_scores(cls, reply: Reply, temperature: float) -> "Answer[Any]":
        listed = [score for score in reply.logprobs or () if score is not None]
        mass = min(1.0, sum(math.exp(score) for score in listed))
        unlisted = len(reply.logprobs or ()) - len(listed)
        bound = math.exp(reply.unlisted_logprob or 0.0)
        if not listed or unlisted * bound > UNLISTED_TOLERANCE * mass:
            return cls(None, "scores", mass, why=Unread(Why.UNLISTED), unreadable=1)
        # An unlisted option lies between zero and the bound: take the middle.
        middle = (reply.unlisted_logprob or 0.0) - math.log(2)
        scores = [middle if score is None else score for score in reply.logprobs or ()]
        probabilities = _softmax(scores, temperature)
        return cls(probabilities, "scores", mass, by_rules=probabilities)

    @classmethod
    def from_samples(
        cls,
        replies: Sequence[Reply],
        picks: Sequence[int | Unread],
        options: int,
        by_rules: Sequence[int | Unread] | None = None,
    ) -> "Answer[Any]":
        read = [pick for pick in picks if isinstance(pick, int)]
        return cls(
            _shares(picks, options),
            "samples",
            why=None if read else next(pick for pick in picks if isinstance(pick, Unread)),
            replies=tuple(replies),
            asked=len(picks),
            unreadable=len(picks) - len(read),
            by_rules=_shares(picks if by_rules is None else by_rules, options),
        )


def _shares(picks: Sequence[int | Unread], options: int) -> tuple[float, ...] | None:
    read = [pick for pick in picks if isinstance(pick, int)]
    return tuple(read.count(i) / len(read) for i in range(options)) if read else None


def _softmax(scores: Sequence[float], temperature: float) -> tuple[float, ...]:
    top = max(scores)
    weights = [math.exp((s - top) / temperature) if temperature else s == top for s in scores]
    total = sum(weights)
    return tuple(weight / total for weight in weights)
