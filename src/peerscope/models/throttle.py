"""Bound the calls in flight, and lower the bound while a server says that it is too high."""

import asyncio
import math

from peerscope.errors import InputError
from peerscope.models.base import Reply, Request, Send, TransientError


class Throttle:
    """Slots for calls, given out in order of arrival, so that shared prefixes stay together.

    A rate limit halves the number of slots, and each success wins back part of one.
    """

    def __init__(self, limit: int) -> None:
        if limit < 1:
            raise InputError(f"--concurrency must be at least 1, not {limit}.")
        self._ceiling = limit
        self._slots = float(limit)
        self._busy = 0
        self._cuts = 0
        self._queue = asyncio.Lock()  # Its waiters are woken in order.
        self._freed = asyncio.Event()

    @property
    def limit(self) -> int:
        """How many calls may be in flight just now."""
        return int(self._slots)

    def wrap(self, send: Send) -> Send:
        """`send`, called only while it holds a slot."""

        async def send_in_turn(request: Request) -> Reply:
            async with self._queue:
                while self._busy >= self.limit:
                    self._freed.clear()
                    await self._freed.wait()
                self._busy += 1
            cuts, rest = self._cuts, None
            try:
                reply = await send(request)
                self._slots = min(self._ceiling, self._slots + 1 / math.sqrt(self._slots))
                return reply
            except TransientError as error:
                rest = error.retry_after if error.throttled else None
                # Calls sent before the last cut say nothing about the new limit.
                if error.throttled and cuts == self._cuts:
                    self._cuts += 1
                    self._slots = max(1.0, self._slots / 2)
                raise
            finally:
                if rest:
                    # The slot waits too, or the next call in line would ignore Retry-After.
                    asyncio.get_running_loop().call_later(rest, self._release)
                else:
                    self._release()

        return send_in_turn

    def _release(self) -> None:
        self._busy -= 1
        self._freed.set()
