"""`--batch`: hold calls back until the study can go no further, then send them all as one wave.

A batch is journalled before it is sent, under a tag that each of its calls bears. So a later
command finds it at the provider, even if this one never learnt its id.
"""

import asyncio
import secrets
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import Model, Reply, Request, Send, TransientError, Usage
from peerscope.models.retry import RESUME
from peerscope.models.served.failures import BatchRejected, Refused
from peerscope.models.values import Json
from peerscope.runs.budget import Budget, rough_input_tokens
from peerscope.runs.journal import Journal, SentBatch
from peerscope.runs.tasks import together

if TYPE_CHECKING:
    from peerscope.models.served.batch_api import BatchApi, Outcomes
    from peerscope.models.served.model import Post

FIRST_POLL, LONGEST_POLL = 0.5, 60.0
"""Seconds between two looks at a batch."""
_MAY_STOP = "If you stop, the same command collects it."
_FAILED_POLLS = 30
_QUIET_TURNS = 100
"""Turns of the event loop. A study takes far fewer to get from one reply to its next call."""
_KEPT_SECONDS = 29 * 24 * 3600
"""Anthropic keeps results for 29 days, and OpenAI for 30."""


def batch_api_of(model: Model) -> "BatchApi | None":
    return getattr(model, "batch_api", None)


class NotBatched(Exception):
    """No batch has this call's reply, and none is to be sent."""


@dataclass(frozen=True)
class _Call:
    id: str
    api: "BatchApi"
    path: str
    body: Json
    most: Usage


class Batches:
    """A run's or a whole suite's batches. Unless `wanted`, it only collects earlier commands'."""

    def __init__(
        self, journal: Journal, budget: Budget, say: Callable[[str], None], *, wanted: bool
    ) -> None:
        self._journal, self._budget, self._say, self.wanted = journal, budget, say, wanted
        sent = sorted(journal.events(SentBatch), key=lambda batch: batch.time)
        self._batches = {b.tag: b for b in sent if b.time > time.time() - _KEPT_SECONDS}
        self._pending = {call: b.tag for b in self._batches.values() for call in b.calls}
        self._outcomes: Outcomes = {}
        self._finished: set[str] = set()
        self._waiting: list[_Call] = []
        self._wave: asyncio.Task[None] | None = None
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        self._waves = self._calling = 0
        self._stopped = False
        self._room: int | None = None
        """The calls that a wave may have, once the provider has found one too large."""

    def has(self, call_id: str) -> bool:
        return call_id in self._pending or call_id in self._outcomes

    @asynccontextmanager
    async def calling(self, call_id: str) -> AsyncIterator[None]:
        """Marks a call to any model. A wave leaves once all such calls wait for it.

        Runs that make the same call take turns, so that the later ones find it in a journal.
        """
        async with (
            self._turns.setdefault(call_id, asyncio.Lock()) if self.wanted else nullcontext()
        ):
            self._calling += 1
            try:
                yield
            finally:
                self._calling -= 1

    async def ask(
        self, api: "BatchApi", call_id: str, ask: "Callable[[Post], Awaitable[Reply]]"
    ) -> Reply:
        """The reply that `ask` gives when its requests go in batches."""
        reply = await ask(partial(self._post, api, call_id))
        self._finished.add(call_id)
        self._budget.batched += reply.usage
        return reply

    def stop(self) -> None:
        """Send nothing more, and wait for nothing. What was sent goes on at the provider."""
        self._stopped = True
        if self._wave:
            self._wave.cancel()

    def close(self) -> None:
        for batch in list(self._batches.values()):
            if self._finished.intersection(batch.calls):
                self._record(batch, calls=[c for c in batch.calls if c not in self._finished])

    async def _post(
        self, api: "BatchApi", call_id: str, path: str, body: Json, request: Request, cap: int
    ) -> Json:
        while call_id not in self._outcomes:
            if self._stopped:
                raise asyncio.CancelledError
            if not (self.wanted or call_id in self._pending):
                raise NotBatched
            most = Usage(rough_input_tokens(request), cap)
            self._waiting.append(_Call(call_id, api, path, body, most))
            self._wave = self._wave or asyncio.create_task(self._next_wave())
            await self._wave
        if isinstance(outcome := self._outcomes.pop(call_id), Exception):
            raise outcome
        return outcome

    async def _next_wave(self) -> None:
        try:
            quiet = 0
            while quiet < _QUIET_TURNS:
                await asyncio.sleep(0 if quiet else 0.02)
                quiet = quiet + 1 if self._calling <= len(self._waiting) else 0
            calls = list({call.id: call for call in self._waiting}.values())
            if earlier := {self._pending[c.id]: c.api for c in calls if c.id in self._pending}:
                await together(self._pick_up(api, self._batches[t]) for t, api in earlier.items())
                return
            calls = calls[: self._budget.affords([call.most for call in calls[: self._room]])]
            self._waves += 1
            self._room = self._room and self._room + self._room // 4 + 1
            await together(map(self._send, _split(calls)))
        finally:
            self._waiting, self._wave = [], None

    async def _send(self, calls: Sequence[_Call]) -> None:
        api, ids, tag = calls[0].api, [call.id for call in calls], secrets.token_hex(8)
        batch = self._record(SentBatch(tag=tag, time=time.time(), size=len(ids), calls=ids))
        lines = [api.line(f"{tag}-{call.id}", call.path, call.body) for call in calls]
        missing = TransientError(f"{api.url} left a call out of its batch")
        try:
            batch = self._record(batch, id=await api.create(tag, calls[0].path, lines))
            self._say(f"Wave {self._waves}: sent a batch of {len(ids):,}. {_MAY_STOP}")
        except TransientError as error:  # It may have arrived all the same.
            missing = error
        except Refused as refused:
            self._record(batch, calls=[])
            raise InputError(f"{refused}. It took no batch, so leave out --batch.") from None
        try:
            outcomes = await self._collect(api, batch)
        except BatchRejected as rejected:
            if not rejected.queue_full or len(ids) == 1:
                raise RunStopped(f"The batch was rejected. {rejected.reason}. {RESUME}") from None
            self._room = len(ids) // 2
            self._say("That is more than the account may have queued, so waves will be smaller.")
        else:
            self._outcomes |= dict.fromkeys(ids, missing) | outcomes

    async def _pick_up(self, api: "BatchApi", batch: SentBatch) -> None:
        """Take the replies of an earlier command's batch. Its failed calls are sent anew."""
        self._say(f"Collecting a batch that an earlier command sent to {api.url}.")
        own = {call for call in batch.calls if self._pending.get(call) == batch.tag}
        with suppress(BatchRejected):
            outcomes = await self._collect(api, batch)
            self._outcomes |= {
                c: o for c, o in outcomes.items() if c in own and isinstance(o, dict)
            }
        for call in own:
            del self._pending[call]

    async def _collect(self, api: "BatchApi", batch: SentBatch) -> "Outcomes":
        """Wait for a batch to end, and give its outcomes by call id."""
        wait, failures, said = FIRST_POLL, 0, ""
        while True:
            await asyncio.sleep(wait)
            wait = min(LONGEST_POLL, 1.5 * wait)
            try:
                found, failures = await self._poll(api, batch), 0
            except TransientError as error:
                found, failures = str(error), failures + 1
                if failures == _FAILED_POLLS:
                    raise RunStopped(f"{error}. The batch goes on. {RESUME}") from None
            except Refused as refused:
                if not self.wanted:
                    self._say(f"{refused}. So that batch's calls are made directly.")
                    return {}
                raise RunStopped(
                    f"{refused}. Use the key with which the batch {batch.id or batch.tag} was "
                    "sent, or leave out --batch to make its calls directly."
                ) from None
            if not isinstance(found, str):
                return found
            if found != said:
                self._say(f"Waiting up to 24 hours for {batch.id or 'a batch'}: {(said := found)}.")

    async def _poll(self, api: "BatchApi", batch: SentBatch) -> "Outcomes | str":
        ids, start = [batch.id], f"{batch.tag}-"
        if not batch.id:
            others = {other.id for other in self._batches.values()}
            ids = [i async for i in api.candidates(batch.tag, batch.size, batch.time)]
            ids = [each for each in ids if each not in others]
        waiting = ""
        for batch_id in ids:
            if isinstance(found := await api.poll(batch_id), str):
                waiting = found
            elif own := {c.removeprefix(start): o for c, o in found.items() if c.startswith(start)}:
                return own
        return waiting or {}

    def _record(self, batch: SentBatch, **changes: object) -> SentBatch:
        self._batches[batch.tag] = batch = batch.model_copy(update=changes)
        self._journal.record(batch.tag, batch)
        return batch


def first_directly(direct: Send, batched: Send) -> Send:
    """The first call of each form is direct, so that what a model refuses costs no wave."""
    locks: dict[object, asyncio.Lock] = defaultdict(asyncio.Lock)
    tried = set()

    async def send(request: Request) -> Reply:
        form = request.kind, bool(request.tools), bool(request.structure)
        async with locks[form]:
            if form not in tried:
                reply = await direct(request)
                tried.add(form)
                return reply
        return await batched(request)

    return send


def _split(calls: Sequence[_Call]) -> list[list[_Call]]:
    """A batch has one model and one path, and is within its provider's limits."""
    batches: list[list[_Call]] = []
    filling: dict[object, tuple[list[_Call], int]] = {}
    for call in calls:
        size = len(call.api.line("-" * 64, call.path, call.body)) + 1
        kind = call.api.url, call.body["model"], call.path
        batch, used = filling.get(kind, ([], 0))
        if not 0 < len(batch) < call.api.most_calls or used + size > call.api.most_bytes:
            batches.append(batch := [])
            used = 0
        batch.append(call)
        filling[kind] = batch, used + size
    return batches
