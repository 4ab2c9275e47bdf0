"""The words of the game: its settings, the deal, and what a seat is asked, does and sees happen."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Role = Literal["werewolf", "villager", "seer", "witch"]
Side = Literal["good", "wolf"]
Winner = Literal["good", "wolf", "draw"]
Phase = Literal["night", "talk", "vote", "runoff", "over"]
Task = Literal[
    "whisper", "attack", "check", "potion", "speak", "suspect", "second_suspect", "vote", "runoff"
]
Action = Literal["whisper", "attack", "check", "save", "poison", "rest", "speak", "suspect", "vote"]
Announcement = Literal["night", "victim", "dawn", "tie", "exile", "end"]


SIDES: tuple[Side, ...] = ("good", "wolf")
# The witch chooses among the other seats, saving and resting, and each choice needs a letter.
MAX_SEATS = 20


def side_of(role: Role) -> Side:
    return "wolf" if role == "werewolf" else "good"


class Rules(BaseModel):
    """The role mix and the limits. The default mix is the published one."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    wolves: int = Field(2, ge=1, description="Werewolves at each table.")
    villagers: int = Field(4, ge=0, description="Villagers at each table.")
    seer: bool = Field(True, description="Whether a table has a seer.")
    witch: bool = Field(True, description="Whether a table has a witch.")
    max_rounds: int = Field(10, ge=1, le=50, description="Rounds after which a game is a draw.")
    speech_chars: int = Field(280, ge=20, le=2000, description="The longest speech, in characters.")

    @model_validator(mode="after")
    def _playable(self) -> Self:
        if self.seats > MAX_SEATS:
            raise ValueError(f"a table has at most {MAX_SEATS} seats, and this one {self.seats}")
        good = self.seats - self.wolves
        if good < self.wolves + 2:
            raise ValueError(
                f"with {self.wolves} on the wolves' side and {good} on the good side, the wolves "
                f"can win before anyone speaks; add {self.wolves + 2 - good} to the villagers"
            )
        return self

    @property
    def seats(self) -> int:
        return self.wolves + self.seer + self.witch + self.villagers

    @property
    def roles(self) -> tuple[Role, ...]:
        """One role for each seat: the wolves, then the seer, the witch and the villagers."""
        counts: dict[Role, int] = {
            "werewolf": self.wolves,
            "seer": self.seer,
            "witch": self.witch,
            "villager": self.villagers,
        }
        return tuple(role for role, count in counts.items() for _ in range(count))


@dataclass(frozen=True, slots=True)
class Deal:
    """All that chance decides. With the moves, it replays a game. Seats count from 1."""

    roles: tuple[Role, ...]
    first_speaker: int

    def role(self, seat: int) -> Role:
        return self.roles[seat - 1]

    def seats_of(self, role: Role) -> tuple[int, ...]:
        return tuple(seat for seat, held in enumerate(self.roles, 1) if held == role)


@dataclass(frozen=True, slots=True)
class Move:
    """What a seat does: an action on a target, or words."""

    seat: int
    action: Action
    target: int | None = None
    text: str = ""


@dataclass(frozen=True, slots=True)
class Turn:
    """A decision that the game waits for. With no `options`, it asks for words."""

    round: int
    seat: int
    task: Task
    options: tuple[Move, ...] = ()

    @property
    def key(self) -> str:
        """Names the turn within its game, whatever the order of simultaneous moves."""
        return f"{self.round}/{self.seat}/{self.task}"

    def say(self, text: str) -> Move:
        return Move(self.seat, "whisper" if self.task == "whisper" else "speak", text=text)

    def allows(self, move: Move) -> bool:
        return move in self.options if self.options else move == self.say(move.text)


@dataclass(frozen=True, slots=True)
class GameEvent:
    """A seat's action or the moderator's announcement. It never says who else has seen it.

    `text` holds the words spoken, the side that a check found, or the winner.
    """

    round: int
    kind: Action | Announcement
    seat: int | None = None
    targets: tuple[int, ...] = ()
    text: str = ""
    private: bool = False
