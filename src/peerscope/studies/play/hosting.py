"""The life of the server: its tables, the report that keeps up with them, and how it ends."""

import asyncio
import signal
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from peerscope.engine.outputs import rebuild
from peerscope.errors import PeerscopeError, RunStopped
from peerscope.runs.run import Run
from peerscope.runs.tasks import together
from peerscope.studies.play.config import PlayOptions
from peerscope.studies.play.room import Room
from peerscope.studies.werewolf.collect import Cast

_FAREWELL = 20.0
"""Seconds after a game for which a server that is to end waits for its people to see the result."""


async def host(rooms: Sequence[Room], cast: Cast, options: PlayOptions, run: Run) -> None:
    # A script that waits for the command to end has nobody to press Ctrl-C.
    until = options.serve_until or ("stopped" if sys.stdout.isatty() else "played")
    if until == "played":
        run.progress.say(
            "The server ends after the last table. To let people come back to their result, "
            "pass --serve-until stopped."
        )
    report, open_rooms = _Report(run), set(rooms)

    async def play(room: Room) -> None:
        await room.host(options.lobby_limit)
        open_rooms.remove(room)
        if open_rooms and room.table:
            report.stale.set()

    if any(room.table for room in rooms):
        report.stale.set()
    writing = asyncio.create_task(report.keep_up())
    try:
        # Models take the questionnaire while people do, which also shows a broken one early.
        await together([cast.tendencies(run), *map(play, rooms)])
    except PeerscopeError:
        await _see_off(rooms)
        raise
    finally:
        writing.cancel()
    await (_stay(run, report) if until == "stopped" else _see_off(rooms))


class _Report:
    """Writes the results in a thread, so that nobody's game waits for a chart."""

    def __init__(self, run: Run) -> None:
        self.stale = asyncio.Event()
        self._run = run
        self._lock = threading.Lock()

    async def keep_up(self) -> None:
        while await self.stale.wait():
            self.stale.clear()
            await self.write()

    async def write(self) -> None:
        try:
            await asyncio.to_thread(self._write)
        except PeerscopeError as error:  # The games matter more, and the next table tries again.
            self._run.progress.say(f"The report is out of date. {error}")

    def _write(self) -> None:
        with self._lock:
            rebuild(self._run.journal.folder)


async def _stay(run: Run, report: _Report) -> None:
    """Mark the run as finished and serve on. Being stopped is then its ordinary end."""
    finished = datetime.now(UTC).isoformat(timespec="seconds")
    run.journal.set_header(run.journal.header.model_copy(update={"finished": finished}))
    try:
        await report.write()
        run.progress.say(
            f"Every table is done, and the report is in {run.journal.folder}. People can still "
            "open their links to see their result. Ctrl-C ends the command."
        )
        await asyncio.Event().wait()
    except asyncio.CancelledError:
        if task := asyncio.current_task():
            task.uncancel()


async def _see_off(rooms: Sequence[Room]) -> None:
    for room in rooms:
        if room.ended is not None:
            with suppress(TimeoutError):
                async with asyncio.timeout(room.ended + _FAREWELL - time.monotonic()):
                    for guest in filter(room.seats, room.guests):
                        await guest.saw_the_end.wait()


@contextmanager
def stopped_by_sigterm() -> Iterator[None]:
    """SIGTERM ends the run in good order, unless the user's program has its own use for it."""
    task, loop = asyncio.current_task(), asyncio.get_running_loop()
    free = signal.getsignal(signal.SIGTERM) is signal.SIG_DFL
    if not (task and free and threading.current_thread() is threading.main_thread()):
        yield
        return
    terminated = False

    def terminate(*_: object) -> None:
        nonlocal terminated
        terminated = True
        loop.call_soon_threadsafe(task.cancel)

    signal.signal(signal.SIGTERM, terminate)
    try:
        yield
    except asyncio.CancelledError:
        if not terminated:
            raise
        task.uncancel()
        raise RunStopped(
            "The server got SIGTERM. The same command starts it again, with the same links."
        ) from None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
