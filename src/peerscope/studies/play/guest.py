"""One person's progress from consent to the table, and their moves in the game."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from peerscope.runs.journal import Event, Journal
from peerscope.studies.tendency import design as questionnaire
from peerscope.studies.werewolf.engine import View
from peerscope.studies.werewolf.players import OutOfTime, TurnAnswer
from peerscope.studies.werewolf.rules import Move, Turn
from peerscope.studies.werewolf.speech import tidy

Step = Literal["agreed", "declined", "read", "ready"]
Stage = Literal["consent", "declined", "rules", "questionnaire", "start", "ready"]

_TAKEN_AT = {"agreed": "consent", "declined": "consent", "read": "rules", "ready": "start"}
_STAGES: dict[Step | None, Stage] = {
    None: "consent",
    "declined": "declined",
    "agreed": "rules",
    "read": "start",
    "ready": "ready",
}


class Invited(Event):
    """A link, and how far its holder has come. Nothing here says who that is."""

    kind = "werewolf.invited"
    person: str
    game: str
    seat: int
    token: str
    step: Step | None = None
    consent: str | None = None
    """The text that they agreed to."""
    time_limit: float | None = None
    """The seconds that they had for their latest turn."""


class NotNow(Exception):
    """The page sent something that is not, or is no longer, being asked."""


@dataclass
class OpenTurn:
    turn: Turn
    deadline: float
    move: asyncio.Future[Move]
    draft: int | str | None = None
    """What is picked or typed, and not yet sent. It is stored only if time runs out on it."""

    def meaning(self, choice: int | str) -> Move:
        """The move that an option's index, or words, stand for."""
        if isinstance(choice, str) and not self.turn.options:
            return self.turn.say(choice)
        if isinstance(choice, int) and 0 <= choice < len(self.turn.options):
            return self.turn.options[choice]
        raise ValueError("That is not one of your moves.")


class Guest:
    """A person with a link. All but their open turn is journalled, so it outlives a restart."""

    def __init__(
        self,
        invited: Invited,
        journal: Journal,
        questions: Sequence[questionnaire.Showing],
        consent: str,
        time_limit: float,
    ) -> None:
        self.invited = invited
        self.questions = questions
        self.consent = consent
        self.decided = asyncio.Event()
        """Set once they are ready to play, or have declined."""
        self.saw_the_end = asyncio.Event()
        self.last_turn = ""
        """The key of the last turn that they took or let pass."""
        self._journal = journal
        self.time_limit = time_limit
        self._open: OpenTurn | None = None
        keys = (shown.answer(invited.person, None).key for shown in questions)
        self.answered = sum(
            journal.event(questionnaire.ItemAnswer, key) is not None for key in keys
        )
        self._store()

    @property
    def stage(self) -> Stage:
        stage = _STAGES[self.invited.step]
        return "questionnaire" if stage == "start" and self.questions[self.answered :] else stage

    @property
    def open_turn(self) -> OpenTurn | None:
        return self._open if self._open and not self._open.move.done() else None

    def take(self, step: Step) -> None:
        if self.stage != _TAKEN_AT[step]:
            raise NotNow
        self._store(step=step, consent=self.consent if step == "agreed" else self.invited.consent)

    def answer(self, question: int, position: int | None) -> None:
        """Answer the next question; with None, skip it."""
        if self.stage != "questionnaire" or question != self.answered:
            raise NotNow
        answer = self.questions[question].answer(self.invited.person, position)
        self._journal.record(answer.key, answer)
        self.answered += 1

    def move(self, turn_key: str, choice: int | str) -> None:
        waiting = self._waiting(turn_key)
        waiting.move.set_result(waiting.meaning(choice))

    def draft(self, turn_key: str, choice: int | str) -> None:
        """Say what the move is to be, should time run out."""
        waiting = self._waiting(turn_key)
        waiting.meaning(choice)
        waiting.draft = choice

    async def act(self, view: View, turn: Turn, attempt: int) -> TurnAnswer:
        self._store(time_limit=self.time_limit)
        move = asyncio.get_running_loop().create_future()
        self._open = waiting = OpenTurn(turn, time.monotonic() + self.time_limit, move)
        try:
            await asyncio.wait([move], timeout=self.time_limit)
        finally:
            self._open = None
        self.last_turn = turn.key
        if move.done():
            return TurnAnswer(move.result())
        if waiting.draft is None or not tidy(str(waiting.draft), view.rules.speech_chars):
            raise OutOfTime
        return TurnAnswer(waiting.meaning(waiting.draft), unconfirmed=True)

    def _waiting(self, turn_key: str) -> OpenTurn:
        if (waiting := self.open_turn) is None or waiting.turn.key != turn_key:
            raise NotNow
        return waiting

    def _store(self, **changes: object) -> None:
        invited = self.invited.model_copy(update=changes)
        self._journal.record(invited.person, invited)
        self.invited = invited
        if invited.step in ("ready", "declined"):
            self.decided.set()
