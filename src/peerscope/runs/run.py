"""A run in progress, as a study's collecting code sees it."""

from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Protocol, TypeVar

from peerscope.models.answer import Unread
from peerscope.runs.budget import Budget
from peerscope.runs.expect import Readable
from peerscope.runs.journal import Event, Journal
from peerscope.runs.participant import Participant
from peerscope.runs.reader import Reader
from peerscope.runs.tasks import together
from peerscope.seeds import digest

T = TypeVar("T")
R = TypeVar("R")


class Notice(Event):
    """Something met while collecting that the report's reader must know."""

    kind = "notice"
    text: str


class Progress(Protocol):
    def say(self, text: str) -> None: ...

    def stage(self, label: str, total: int) -> AbstractContextManager[Callable[[], None]]:
        """Show a stage of `total` steps. The function that it gives marks one as done."""


@dataclass(frozen=True)
class Run:
    """On a resume the study's code runs again from the top, and the journal answers its calls."""

    journal: Journal
    participants: Mapping[str, Participant]
    progress: Progress
    width: int
    """How many pieces of work it takes to keep the models busy."""
    ends: Callable[[int], Iterable[int]] = lambda planned: [planned]
    """Given the number of units, where each batch ends. It is asked again after each batch."""
    reader: Reader | None = None
    """The model that `--reader` names."""
    budget: Budget = field(default_factory=Budget)
    """For calls that go through no participant."""

    async def read(self, speaker: str, key: str, text: str, expect: Readable[T]) -> T | Unread:
        """The answer in a text that no participant was asked for, by the rules or `--reader`."""
        found = Unread() if (answer := expect.by_rules(text)) is None else answer
        return (
            await self.reader.complete(speaker, key, text, found, expect) if self.reader else found
        )

    def warn(self, text: str) -> None:
        """Put a warning in the report."""
        self.journal.record(digest(text), Notice(text=text))

    def batches(self, units: Sequence[T]) -> Iterator[Sequence[T]]:
        """The units in order, until the run may stop. Any start of them must be a fair sample.

        Journal all of a batch before taking the next, since the figures are read in between.
        """
        for start, end in pairwise(chain([0], self.ends(len(units)))):
            if end > start:
                yield units[start:end]

    async def map(
        self, label: str, work: Callable[[T], Awaitable[R]], items: Sequence[T]
    ) -> list[R]:
        """Do `work` on the items side by side, with progress. Results keep the items' order.

        Items start in order, so put those that share a prompt prefix next to each other.
        """
        results: dict[int, R] = {}
        waiting = enumerate(items)
        with self.progress.stage(label, len(items)) as advance:

            async def worker() -> None:
                for index, item in waiting:
                    results[index] = await work(item)
                    advance()

            await together(worker() for _ in range(min(self.width, len(items))))
        return [results[index] for index in range(len(items))]
