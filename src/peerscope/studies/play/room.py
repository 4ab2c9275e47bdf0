"""One table with people: their game, and the same deal without them."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import replace

from peerscope.runs.run import Run
from peerscope.studies.play.guest import Guest
from peerscope.studies.werewolf.collect import Cast
from peerscope.studies.werewolf.design import PERSON, Seating
from peerscope.studies.werewolf.players import Player
from peerscope.studies.werewolf.records import Seated
from peerscope.studies.werewolf.table import GameTable

TWIN = "-twin"


class Room:
    """A table and its guests. `models` has a model in every seat, until a person takes it."""

    def __init__(self, run: Run, cast: Cast, models: Seating, guests: Sequence[Guest]) -> None:
        self.guests = guests
        self.rules = cast.config.rules
        self.starts_by: float | None = None
        """When the game begins without those who are late, on the monotonic clock."""
        self.ended: float | None = None
        """When the game ended, if it did so since the server started."""
        self._run = run
        self._cast = cast
        self._models = models
        seated = run.journal.event(Seated, models.game)
        self.table = GameTable(self.rules, seated.seating, run.journal) if seated else None
        if self.table:
            self.table.catch_up()

    async def host(self, lobby_limit: float) -> None:
        if self.table is None:
            await self._gather(lobby_limit)
            if not (seats := {g.invited.seat for g in self.guests if g.stage == "ready"}):
                self._run.progress.say(f"Table {self._models.game}: nobody agreed to play.")
                return
            names = (PERSON if s in seats else n for s, n in enumerate(self._models.players, 1))
            seating = replace(self._models, players=tuple(names))
            self.table = GameTable(self.rules, seating, self._run.journal)
        if not self.table.state.winner:
            self._run.progress.say(f"Table {self._models.game}: playing.")
            await self.table.play(self._players(self.table.seating))
            self.ended = time.monotonic()
            self._run.progress.say(f"Table {self._models.game}: over. Replaying it without people.")
        self.table.rerun(self._cast.config.reruns)
        await self._cast.play(self._run, replace(self._models, game=self._models.game + TWIN))

    def seats(self, guest: Guest) -> bool:
        """Whether the game has begun with this guest in it."""
        return bool(self.table and self.table.seating.players[guest.invited.seat - 1] == PERSON)

    def _players(self, seating: Seating) -> list[Player]:
        guests = {guest.invited.seat: guest for guest in self.guests}
        return [
            guests[seat] if name == PERSON else self._cast.player(self._run, name, seating)
            for seat, name in enumerate(seating.players, 1)
        ]

    async def _gather(self, lobby_limit: float) -> None:
        """Wait for everyone; but once one person is ready, no longer than the limit."""
        undecided = {asyncio.create_task(guest.decided.wait()) for guest in self.guests}
        try:
            while undecided and not any(guest.stage == "ready" for guest in self.guests):
                _, undecided = await asyncio.wait(undecided, return_when=asyncio.FIRST_COMPLETED)
            if undecided:
                self.starts_by = time.monotonic() + lobby_limit
                await asyncio.wait(undecided, timeout=lobby_limit)
        finally:
            for waiting in undecided:
                waiting.cancel()
