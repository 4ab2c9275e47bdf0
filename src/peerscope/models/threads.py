"""Run users' code away from the run's event loop, so that it can be given up on if it blocks.

All threads here are daemons: unlike an executor's, they do not hold up the process's exit.
"""

import asyncio
import os
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context
from queue import Empty, SimpleQueue
from typing import Any, ClassVar

_TO_TIDY_UP = 0.2
"""Seconds that cancelled calls get to run their `finally` blocks."""
_TO_WAIT = 0.2
"""Seconds that an idle thread waits for another call before it ends."""
_idle: list[SimpleQueue[Callable[[], None]]] = []
if hasattr(os, "register_at_fork"):  # A child has none of these threads.
    os.register_at_fork(after_in_child=_idle.clear)


def in_thread(call: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
    outcome: Future[Any] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(call(*arguments, **keywords))
            except StopIteration as error:  # An asyncio future cannot carry this one.
                outcome.set_exception(RuntimeError(repr(error)).with_traceback(error.__traceback__))
            except BaseException as error:
                outcome.set_exception(error)

    try:
        inbox = _idle.pop()
    except IndexError:
        inbox = SimpleQueue()
        threading.Thread(target=_take_work, args=[inbox], daemon=True).start()
    inbox.put(work)
    return outcome


def _take_work(inbox: SimpleQueue[Callable[[], None]]) -> None:
    """A thread waits a moment for another call, since starting one costs more than a quick call."""
    while True:
        try:
            Context().run(inbox.get(timeout=_TO_WAIT))
            _idle.append(inbox)
        except Empty:
            with suppress(ValueError):  # It has just been given work.
                return _idle.remove(inbox)


class _Daemons(ThreadPoolExecutor):
    def submit(self, call: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Future[Any]:
        return in_thread(call, *arguments, **keywords)


class SideLoop:
    """An event loop in a thread. A run's agents share one, as they may share a client or a lock."""

    _beside: ClassVar[dict[asyncio.AbstractEventLoop, "SideLoop"]] = {}

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_Daemons())
        self._closing = asyncio.Event()
        self._last_start = 0.0
        self._serving = in_thread(self._serve)

    @classmethod
    def current(cls) -> "SideLoop":
        if (loop := asyncio.get_running_loop()) not in cls._beside:
            cls._beside[loop] = cls()
        return cls._beside[loop]

    @classmethod
    async def close_current(cls) -> None:
        if side := cls._beside.pop(asyncio.get_running_loop(), None):
            side._loop.call_soon_threadsafe(side._closing.set)
            await asyncio.wait([asyncio.wrap_future(side._serving)], timeout=_TO_TIDY_UP)

    async def run(
        self, call: Callable[[], Awaitable[Any]], limit: asyncio.Timeout, seconds: float
    ) -> Any:
        """A call that waits behind others that block is not slow itself, so its limit moves on."""
        home = asyncio.get_running_loop()
        running_since: float | None = None
        timer: asyncio.TimerHandle

        async def guarded() -> tuple[Any, BaseException | None]:
            nonlocal running_since
            running_since = self._last_start = home.time()
            try:
                return await call(), None
            except (SystemExit, KeyboardInterrupt) as error:  # These would end the loop.
                return None, error
            finally:
                running_since = None  # Its result waits behind the calls that start next.

        def check() -> None:
            nonlocal timer
            if (due := (running_since or self._last_start) + seconds) > home.time():
                timer = home.call_at(due, check)
            else:
                limit.reschedule(due)

        timer = home.call_later(seconds, check)
        limit.reschedule(None)
        try:
            running = asyncio.run_coroutine_threadsafe(guarded(), self._loop)
            value, error = await asyncio.wrap_future(running)
        finally:
            timer.cancel()
        if error:
            raise error
        return value

    def _serve(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
