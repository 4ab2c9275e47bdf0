"""Fills each pass with the tokens that waiting jobs need and the cache lacks."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch

from peerscope.models.local.jobs import Branch, Job, Sampling, deliver
from peerscope.models.local.packing import Slots, TokenSpan
from peerscope.models.local.prefix_cache import ROOT, PrefixCache

# Slots left free for each reply in progress, so that few have to pause for room.
_HEADROOM = 32


@dataclass(eq=False, slots=True)
class _Seat:
    """A job in progress."""

    job: Job
    held: list[int]
    """The stem's slots, then the branches'."""
    path: Slots
    """The stem's."""
    unread: int = 0


class Scheduler:
    """Scoring, prompts and the next token of every reply in progress share the same passes."""

    def __init__(
        self, capacity: int, horizon: int, pass_tokens: int, seats: int, too_long: deque[Job]
    ) -> None:
        self.waiting: deque[Job] = deque()
        self.too_long = too_long
        """Jobs that are, or have grown, beyond the horizon. They are left to the caller."""
        self._cache = PrefixCache(capacity)
        self._horizon = min(horizon, capacity)
        # Some networks take a row's place in the pass for its position, but only past the horizon.
        self._pass_tokens = min(pass_tokens, self._horizon)
        self._most_seats = seats
        self._seats: set[_Seat] = set()
        self._spans: deque[TokenSpan] = deque()
        self._queued: set[int] = set()
        """The slots of `_spans`."""
        self._readers: dict[int, list[tuple[_Seat, Branch]]] = {}

    @property
    def busy(self) -> bool:
        return bool(self.waiting or self._spans)

    def step(self, run: Callable[[list[TokenSpan], list[int]], torch.Tensor]) -> None:
        """Run one pass, and hand its logits to the jobs that asked for them."""
        self._admit()
        spans = self._take()
        if not spans:
            return
        slots = [slot for span in spans for slot in span.slots]
        read = [row for row, slot in enumerate(slots) if slot in self._readers]
        logits = run(spans, read)
        self._queued.difference_update(slots)
        readers = [
            (place, seat, branch)
            for place, row in enumerate(read)
            for seat, branch in self._readers.pop(slots[row])
        ]
        self._admit()  # A GPU is still at work on the pass.
        deliver(logits, [(place, seat.job, branch) for place, seat, branch in readers])
        for _, seat, _ in readers:
            seat.unread -= 1
            if not seat.unread:
                self._advance(seat)

    def unfinished(self) -> list[Job]:
        """For another scheduler to take over. What they have seen and drawn is kept."""
        return [*(seat.job for seat in self._seats), *self.waiting]

    def _admit(self) -> None:
        while (
            self.waiting
            and len(self._queued) < self._pass_tokens
            and len(self._seats) < self._most_seats
        ):
            job = self.waiting[0]
            if job.over:
                pass
            elif job.length > self._horizon or _size(job) > self._cache.capacity:
                self.too_long.append(job)
            elif not self._seat(job):
                return
            self.waiting.popleft()

    def _seat(self, job: Job) -> bool:
        """Queue a job's uncached tokens, if there is room for them."""
        path = self._cache.hold_known(job.stem)
        known = len(path)
        if _size(job) - known + _HEADROOM * len(self._seats) > self._cache.room:
            self._cache.release(path)
            return False
        if job.cached_tokens is None:
            job.cached_tokens = known
        for token in job.stem[known:]:
            path.append(self._cache.hold_child(path[-1] if path else ROOT, token))
        seat = _Seat(job, path, np.array(path, np.int64))
        if known < len(path):
            self._queue(TokenSpan(job.stem[known:], seat.path))
        self._seats.add(seat)
        self._read(seat, (), job.stem[-1], seat.path)
        paths: dict[Branch, Slots] = {(): seat.path}
        for branch in job.branches[1:]:
            parent = paths[branch[:-1]]
            slot = self._cache.hold_child(int(parent[-1]), branch[-1])
            seat.held.append(slot)
            paths[branch] = np.append(parent, slot)
            self._read(seat, branch, branch[-1], paths[branch])
        return True

    def _read(
        self, seat: _Seat, branch: Branch, token: int, path: Slots, *, first: bool = False
    ) -> None:
        """Have a token's logits go to a seat. It may go `first` if its ancestors are computed."""
        # Logits are not cached, so a token that is read runs even if its keys are in the store.
        if (slot := int(path[-1])) not in self._queued:
            self._queue(TokenSpan([token], path), first=first)
        self._readers.setdefault(slot, []).append((seat, branch))
        seat.unread += 1

    def _queue(self, span: TokenSpan, *, first: bool = False) -> None:
        self._spans.insert(0 if first else len(self._spans), span)
        self._queued.update(span.slots)

    def _take(self) -> list[TokenSpan]:
        spans, room = [], self._pass_tokens
        while self._spans and room:
            span = self._spans.popleft()
            if len(span.tokens) > room:
                span, rest = span.cut(room)
                self._spans.appendleft(rest)
            spans.append(span)
            room -= len(span.tokens)
        return spans

    def _advance(self, seat: _Seat) -> None:
        """Go on to a reply's next token, or give up the seat."""
        job = seat.job
        unfinished = isinstance(job, Sampling) and not job.over
        if unfinished and self._cache.room and job.length <= self._horizon:
            seat.held.append(self._cache.hold_child(seat.held[-1], job.stem[-1]))
            seat.path = np.append(seat.path, seat.held[-1])
            self._read(seat, (), job.stem[-1], seat.path, first=True)
            return
        self._seats.remove(seat)
        self._cache.release(seat.held)
        if unfinished:
            self.waiting.appendleft(job)


def _size(job: Job) -> int:
    return len(job.stem) + len(job.branches) - 1
