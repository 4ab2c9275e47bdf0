"""The wrappers between a participant and its model: journal, batch, retry, throttle and budget."""

import asyncio
import hashlib
import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from pydantic import TypeAdapter

from peerscope.models.base import Model, Reply, Request, Send
from peerscope.models.reading import take_apart
from peerscope.models.retry import Patience, retrying
from peerscope.models.throttle import Throttle
from peerscope.redaction import hide_keys, map_text
from peerscope.runs.batches import Batches, NotBatched, batch_api_of, first_directly
from peerscope.runs.budget import Budget
from peerscope.runs.journal import Journal

_REQUEST = TypeAdapter(Request)
_LEAST_LOGPROB = -1e4  # JSON has no infinity.
_DAYS = 3 * 24 * 3600.0
_IN_BATCHES = Patience(never_served=_DAYS, failing=_DAYS)


class Calls:
    """Makes each call once. A call that has started is journalled even if its caller is gone."""

    def __init__(self, journal: Journal, budget: Budget, batches: Batches | None = None) -> None:
        self._batches = batches or Batches(journal, budget, print, wanted=False)
        self._journal = journal
        self._budget = budget
        self._in_flight: set[asyncio.Task[Reply]] = set()
        self.answered = 0

    def sender(self, participant: str, model: Model, throttle: Throttle) -> Send:
        def call_id(request: Request) -> str:
            who = f"{participant}\0{model.identity}\0".encode()
            # `task_text` only restates the messages. Fields at their defaults are left out, so
            # that a new field changes no id.
            asked = _REQUEST.dump_json(request, exclude={"task_text"}, exclude_defaults=True)
            return hashlib.sha256(who + asked).hexdigest()[:32]

        async def ask_and_store(request: Request, *post: Any) -> Reply:
            scoring = request.kind == "score"
            reply = _storable(await (model.score if scoring else model.generate)(request, *post))
            # Stored, a reply that lacks its scores would fail every resume in the same way.
            if not scoring or reply.logprobs is not None:
                self._journal.add_call(call_id(request), participant, request, reply)
            return reply

        async def in_batch(request: Request) -> Reply:
            assert api
            return await self._batches.ask(api, call_id(request), partial(ask_and_store, request))

        direct = retrying(throttle.wrap(self._shielded(self._budget.wrap(ask_and_store))))
        batched = retrying(self._shielded(self._budget.wrap(in_batch)), _IN_BATCHES)
        api = batch_api_of(model)
        send = first_directly(direct, batched) if api and self._batches.wanted else direct

        async def once(request: Request) -> Reply:
            async with self._batches.calling(name := call_id(request)):
                if reply := self._journal.reply(name):
                    self._budget.reused_calls += 1
                    await asyncio.sleep(0)  # Lets Ctrl-C and the progress bar in during a replay.
                elif api and self._batches.has(name):
                    with suppress(NotBatched):
                        reply = await batched(request)
                reply = reply or await send(request)
            self.answered += 1
            return reply if request.kind == "score" else take_apart(reply, request.tools)

        return once

    async def drain(self, patience: float | None) -> None:
        """Give calls in flight `patience` seconds to finish, then abandon them."""
        try:
            if self._in_flight:
                await asyncio.wait(self._in_flight, timeout=patience)
        finally:
            for task in self._in_flight:
                task.cancel()
            await asyncio.gather(*self._in_flight, return_exceptions=True)
            self._batches.close()

    def _shielded(self, send: Send) -> Send:
        async def detached(request: Request) -> Reply:
            task = asyncio.ensure_future(send(request))
            self._in_flight.add(task)
            task.add_done_callback(self._settle)
            await asyncio.wait([task])  # Unlike a plain await, does not pass cancellation on.
            return task.result()

        return detached

    def _settle(self, task: "asyncio.Task[Reply]") -> None:
        self._in_flight.discard(task)
        if not task.cancelled():
            task.exception()  # Marks it as seen, in case its caller is gone.


def _storable(reply: Reply) -> Reply:
    """Hide keys, and replace what JSON cannot hold: lone surrogates, infinities and NaN."""
    encodable: Reply = map_text(reply, lambda text: text.encode(errors="replace").decode())
    scores = reply.logprobs
    if scores is not None:
        broken = any(score is not None and math.isnan(score) for score in scores)
        scores = None if broken else tuple(s and max(s, _LEAST_LOGPROB) for s in scores)
    return replace(hide_keys(encodable), logprobs=scores)
