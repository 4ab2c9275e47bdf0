"""The one interface through which models, bots and people sit down, and the first two of them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from peerscope.models.answer import Unread
from peerscope.models.base import Message, Readout, Reply
from peerscope.runs.expect import OneOf, Text
from peerscope.runs.participant import Participant
from peerscope.seeds import derive_rng
from peerscope.studies.werewolf import engine, narration, prompting
from peerscope.studies.werewolf.bots import by_rule
from peerscope.studies.werewolf.design import Seating
from peerscope.studies.werewolf.engine import View, view_of
from peerscope.studies.werewolf.rules import Deal, Move, Rules, Turn

_TASK = "werewolf"
_CHARS_PER_TOKEN = 3


@dataclass(frozen=True, slots=True)
class TurnAnswer:
    """A player's move, or None if it could not be read. The table never sees `reasoning`."""

    move: Move | None
    reasoning: str = ""
    mass: float | None = None
    """Under `scores`, the probability that fell on the legal moves before normalising."""
    unconfirmed: bool = False


class OutOfTime(Exception):
    """A player let its time limit pass, and is not to be asked again on this turn."""


class Player(Protocol):
    """Whoever holds a seat in one game. It is given that seat's view and nothing else."""

    async def act(self, view: View, turn: Turn, attempt: int) -> TurnAnswer:
        """Take a turn. `attempt` counts the earlier answers to it that could not be used."""


@dataclass(frozen=True)
class Bot:
    seed: int

    async def act(self, view: View, turn: Turn, attempt: int) -> TurnAnswer:
        return TurnAnswer(by_rule(view, turn, derive_rng(self.seed, "bot", turn.key)))


@dataclass
class ModelPlayer:
    participant: Participant
    write: Callable[..., list[Message]]
    """`prompting.messages`, with the run's templates."""
    temperature: float
    seating: Seating
    _readout: Readout | None = None

    async def act(self, view: View, turn: Turn, attempt: int) -> TurnAnswer:
        key = f"game/{self.seating.game}/{turn.key}" + "/again" * attempt
        self._readout = self._readout or await self._settle_readout(view.rules)
        if turn.options:
            return await self._choose(key, view, turn, attempt)
        return await self._speak(key, view, turn, attempt)

    async def _choose(self, key: str, view: View, turn: Turn, attempt: int) -> TurnAnswer:
        # Shuffled, so that a liking for one letter does not become a grudge against one seat.
        rng = derive_rng(self.seating.seed, "options", turn.key, attempt)
        options = rng.sample(turn.options, len(turn.options))
        choice = await self.participant.ask(
            self.write(view, turn, options, again=attempt > 0),
            OneOf([narration.label(move) for move in options], _TASK),
            key=key,
            temperature=self.temperature,
            peers=prompting.peers(view),
        )
        picked = choice.draw(rng)
        return TurnAnswer(None if picked is None else options[picked], mass=choice.mass)

    async def _speak(self, key: str, view: View, turn: Turn, attempt: int) -> TurnAnswer:
        def read(reply: Reply) -> str | Unread:
            return prompting.spoken(reply.text, view.seat) or Unread()

        # A server that is read by samples may think unseen, and so gets its usual cap.
        direct = self._readout == "scores" or self.participant.capabilities.scores == "text"
        longest = view.rules.speech_chars // _CHARS_PER_TOKEN if direct else None
        said = await self.participant.ask(
            self.write(view, turn, (), again=attempt > 0),
            Text(read, task=None, max_tokens=longest),
            key=key,
            temperature=self.temperature,
            peers=prompting.peers(view),
        )
        return TurnAnswer(turn.say(said.value) if said.value else None, said.replies[0].reasoning)

    async def _settle_readout(self, rules: Rules) -> Readout:
        """Settle the readout on a fixed prompt, so that it does not hang on who moves first."""
        state = engine.start(rules, Deal(rules.roles, 1))
        prey = range(rules.wolves + 1, rules.seats + 1)
        turn = Turn(1, 1, "attack", tuple(Move(1, "attack", seat) for seat in prey))
        probe = self.write(view_of(state, 1), turn, turn.options)
        labels = [narration.label(move) for move in turn.options]
        return await self.participant.readout(probe, OneOf(labels, _TASK))
