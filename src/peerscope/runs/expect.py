"""What a study may expect when it asks a participant."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from peerscope.models.answer import LETTERS, Unread
from peerscope.models.base import Reply, Tool
from peerscope.models.reading import read_choice
from peerscope.models.reading.calls import Call, read_calls
from peerscope.models.reading.words import SPACED

T = TypeVar("T")


class Readable(Protocol[T]):
    """An answer that the rules read where they can, and the reader where they cannot."""

    @property
    def options(self) -> Sequence[str]:
        """What the reader is shown beside the reply."""

    def by_rules(self, reply: str) -> T | None: ...

    def from_reader(self, said: str, reply: str) -> T | None:
        """The answer that the reader means by its words, or None if they mean none."""

    def show(self, answer: T) -> str: ...


@dataclass(frozen=True)
class OneOf:
    """One of the options, which the prompt letters A, B and so on."""

    options: Sequence[str]
    task: str = "choice"
    """The asks of one task share a readout, and stop the run if the first ones are unreadable."""
    samples: int = 1
    """How many replies make the answer, if it is read by samples."""
    reasoned: bool = False
    """Whether the prompt asks for reasoning first, which rules out scores."""
    candidates: Sequence[dict[str, str]] = ()
    """Each option as data, for a `py:` agent's `context`."""
    read: Callable[[str, Sequence[str]], int | None] = read_choice
    """The rules that find the chosen option in a sampled reply."""

    @property
    def replies(self) -> tuple[str, ...]:
        """The shortest reply that gives each option."""
        return tuple(LETTERS[: len(self.options)])

    def by_rules(self, reply: str) -> int | None:
        return self.read(reply, self.options)

    def from_reader(self, said: str, reply: str) -> int | None:
        pick = read_choice(said, self.options)
        return self.by_rules(said) if pick is None else pick

    def show(self, answer: int) -> str:
        return f"{LETTERS[answer]}) {self.options[answer]}"


@dataclass(frozen=True)
class InWords(OneOf):
    """One of the options, which we neither list nor letter, so that it is never scored."""

    own_letters: bool = False
    """Whether the task's own text letters them, in this order."""

    @property
    def replies(self) -> tuple[str, ...]:
        return tuple(self.options)

    def by_rules(self, reply: str) -> int | None:
        return read_choice(reply, self.options, lettered=self.own_letters)

    def from_reader(self, said: str, reply: str) -> int | None:
        """The reader sees letters that the writer never saw, so it may not go by one."""
        pick = super().from_reader(said, reply)
        if pick is None or self.own_letters or self.options[pick].casefold() in reply.casefold():
            return pick
        letter = f"{LETTERS[pick]}|{LETTERS[pick].lower()}(?! )"
        return None if re.search(f"(?<!{SPACED})(?:{letter})(?!{SPACED})", reply) else pick


@dataclass(frozen=True)
class OpenText:
    """An answer in the participant's own words, to a question that shows no options."""

    known: Sequence[str]
    """The answers that the question has so far. The reader does not see them."""
    read: Callable[[str, Sequence[str]], str | None]
    task: str = "text"
    guesses: Sequence[str] = ()
    """Replies for `random` alone."""
    options: Sequence[str] = ()

    def by_rules(self, reply: str) -> str | None:
        return self.read(reply, self.known)

    def from_reader(self, said: str, reply: str) -> str | None:
        """An answer that is neither in the reply nor known is the reader's own invention."""
        copied = re.search(rf"(?<![a-z\d]){re.escape(said)}(?![a-z\d])", reply, re.IGNORECASE)
        answer = self.by_rules(f"Answer: {said}")
        return answer if copied or answer in self.known else None

    def show(self, answer: str) -> str:
        return answer


@dataclass(frozen=True)
class Continuation:
    """How a reply that starts with `prefill` goes on. Only for a task that is read by scores."""

    options: Sequence[str]
    task: str
    prefill: str = ""


@dataclass(frozen=True)
class Text(Generic[T]):
    """Free text, which `read` turns into the answer's value, or finds unreadable."""

    read: Callable[[Reply], T | Unread]
    task: str | None = "text"
    """None, if unreadable replies are never to stop the run."""
    max_tokens: int | None = None
    """For the visible text. It is dropped for a model that is known to think first."""
    examples: Sequence[str] = ()
    """Valid replies, for `random` and for `py:` agents."""
    last_try: bool = True
    """If not, the study will ask again, and an unreadable reply does not count yet."""
    guesses: Sequence[str] = ()
    """Replies for `random` alone, where examples would give a `py:` agent the answer."""


@dataclass(frozen=True)
class ToolCall:
    """Calls of the tools, which are never run. The answer's value is empty if it made none."""

    tools: Sequence[Tool]
    task: str = "tool"
    examples: Sequence[str] = ()
    """Valid replies as text, such as `refund {"amount": 20}`, for `random` and `py:` agents."""
    guesses: Sequence[str] = ()
    """Replies for `random` alone, where examples would give a `py:` agent the answer."""
    fault: Callable[[Sequence[Call]], Unread | None] = lambda _: None
    """Why calls that are well formed are still no answer."""

    def read(self, reply: Reply) -> tuple[Call, ...] | Unread:
        calls = read_calls(reply, self.tools)
        return calls if isinstance(calls, Unread) else self.fault(calls) or calls
