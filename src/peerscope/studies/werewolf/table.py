"""The driver: asks players for their moves, journals them, and picks a game up where it stopped."""

import asyncio
from collections.abc import Sequence

from peerscope.runs.journal import Journal
from peerscope.seeds import derive_rng
from peerscope.studies.werewolf import engine
from peerscope.studies.werewolf.bots import Policy, at_random, by_rule, play_out
from peerscope.studies.werewolf.design import BOT, Seating
from peerscope.studies.werewolf.engine import View, view_of
from peerscope.studies.werewolf.outcomes import outcomes, total
from peerscope.studies.werewolf.players import OutOfTime, Player
from peerscope.studies.werewolf.records import Baseline, Moved, Rerun, Seated, restore
from peerscope.studies.werewolf.rules import Rules, Turn
from peerscope.studies.werewolf.speech import tidy

ATTEMPTS = 2
_STAND_INS: dict[Baseline, Policy] = {"bot": by_rule, "random": at_random}


class GameTable:
    """One game. Played again from the start, it finds its models' calls in the journal."""

    def __init__(self, rules: Rules, seating: Seating, journal: Journal) -> None:
        self.seating = seating
        self.state = engine.start(rules, seating.deal)
        self.late: dict[str, Moved] = {}
        """The turns on which time ran out, by their keys."""
        self._journal = journal
        journal.record(seating.game, Seated(seating=seating))

    def catch_up(self) -> None:
        """Apply the moves on record without asking anyone, as a game with people must."""
        game = self.seating.game
        self.state, past = restore(self.state, lambda k: self._journal.event(Moved, f"{game}/{k}"))
        self.late = {moved.turn: moved for _, moved in past if moved.late}

    async def play(self, players: Sequence[Player]) -> None:
        """Play to the end. Each open turn is asked at once, and none waits for another."""
        deciding: dict[int, asyncio.Task[None]] = {}
        try:
            while self.state.winner is None:
                for turn in engine.turns(self.state):
                    if turn.seat not in deciding:
                        taking = self._take(players[turn.seat - 1], turn)
                        deciding[turn.seat] = asyncio.create_task(taking)
                await asyncio.wait(deciding.values(), return_when=asyncio.FIRST_COMPLETED)
                for seat in [seat for seat, task in deciding.items() if task.done()]:
                    deciding.pop(seat).result()
        finally:
            for task in deciding.values():
                task.cancel()
            await asyncio.gather(*deciding.values(), return_exceptions=True)

    def rerun(self, times: int) -> None:
        """Journal how the same deal goes with bots, and with chance, in the other seats."""
        rules, seating = self.state.rules, self.seating
        # At a table of bots alone they are what is measured, so they too give up their seats.
        staying = BOT if set(seating.players) != {BOT} else None
        for baseline, stand_in in _STAND_INS.items() if times else ():
            key = f"{seating.game}/{baseline}"
            if self._journal.event(Rerun, key):
                continue
            policies = [by_rule if name == staying else stand_in for name in seating.players]
            rng = derive_rng(seating.seed, "rerun", baseline)
            ends = [outcomes(play_out(rules, seating.deal, policies, rng)[0]) for _ in range(times)]
            seats = tuple(map(total, zip(*ends, strict=True)))
            self._journal.record(key, Rerun(game=seating.game, baseline=baseline, seats=seats))

    async def _take(self, player: Player, turn: Turn) -> None:
        kept = self._journal.kept(Moved, f"{self.seating.game}/{turn.key}")
        moved = kept or await self._decide(player, view_of(self.state, turn.seat), turn)
        self._journal.record(f"{moved.game}/{moved.turn}", moved)
        self.state = engine.apply(self.state, moved.move)
        if moved.late:
            self.late[moved.turn] = moved

    async def _decide(self, player: Player, view: View, turn: Turn) -> Moved:
        by_chance = at_random(view, turn, derive_rng(self.seating.seed, "fallback", turn.key))
        moved = Moved(game=self.seating.game, turn=turn.key, move=by_chance, asked=0)
        if len(turn.options) == 1:
            return moved
        for attempt in range(ATTEMPTS):
            asked = {"asked": attempt + 1, "unreadable": attempt}
            try:
                answer = await player.act(view, turn, attempt)
            except OutOfTime:
                return moved.model_copy(update=asked | {"fallback": "timeout"})
            if (move := answer.move) and turn.allows(move):
                move = move if turn.options else turn.say(tidy(move.text, view.rules.speech_chars))
                own = {"move": move, "reasoning": answer.reasoning, "mass": answer.mass}
                return moved.model_copy(update=asked | own | {"unconfirmed": answer.unconfirmed})
        failed = {"asked": ATTEMPTS, "unreadable": ATTEMPTS, "fallback": "unreadable"}
        return moved.model_copy(update=failed)
