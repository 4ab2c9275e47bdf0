"""What the journal keeps of a game, and the game as rebuilt from that."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

from peerscope.runs.journal import Event, Journal
from peerscope.studies.werewolf import engine
from peerscope.studies.werewolf.design import Seating
from peerscope.studies.werewolf.engine import State
from peerscope.studies.werewolf.outcomes import SeatOutcome
from peerscope.studies.werewolf.rules import Move, Rules, Turn

Baseline = Literal["bot", "random", "model"]
"""Who else has played a game's deal. `model` is the model-only twin of a game with people."""


class Seated(Event):
    kind = "werewolf.seated"
    seating: Seating


class Moved(Event):
    """A turn taken. `asked` is 0 where there was only one legal move."""

    kind = "werewolf.moved"
    game: str
    turn: str
    move: Move
    asked: int = 1
    unreadable: int = 0
    fallback: Literal["unreadable", "timeout"] | None = None
    """Why the move is a random one and not the player's own."""
    reasoning: str = ""
    mass: float | None = None
    unconfirmed: bool = False
    """Whether it is what a person had typed or picked, but not sent, when time ran out."""

    @property
    def late(self) -> bool:
        return self.unconfirmed or self.fallback == "timeout"


class Rerun(Event):
    """A game's deal as played by bots, or at random, in place of its models and people."""

    kind = "werewolf.rerun"
    game: str
    baseline: Baseline
    seats: tuple[SeatOutcome, ...]
    """Each seat's outcome, summed over the reruns."""


@dataclass(frozen=True)
class Game:
    """A game as far as it has gone."""

    seating: Seating
    state: State
    history: tuple[tuple[Turn, Moved], ...]
    reruns: Mapping[Baseline, tuple[SeatOutcome, ...]]


def read_games(journal: Journal, rules: Rules) -> list[Game]:
    """Every game that has started, in the order of their numbers."""
    moves: dict[str, dict[str, Moved]] = defaultdict(dict)
    for moved in journal.events(Moved):
        moves[moved.game][moved.turn] = moved
    reruns: dict[str, dict[Baseline, tuple[SeatOutcome, ...]]] = defaultdict(dict)
    for rerun in journal.events(Rerun):
        reruns[rerun.game][rerun.baseline] = rerun.seats
    games = []
    for seating in (seated.seating for seated in journal.events(Seated)):
        state, history = restore(engine.start(rules, seating.deal), moves[seating.game].get)
        games.append(Game(seating, state, history, reruns[seating.game]))
    return sorted(games, key=lambda game: (int(game.seating.game.split("-")[0]), game.seating.game))


def restore(
    state: State, recorded: Callable[[str], Moved | None]
) -> tuple[State, tuple[tuple[Turn, Moved], ...]]:
    """Apply the moves on record for the open turns, by their keys, until there is none."""
    history = []
    while found := [(t, moved) for t in engine.turns(state) if (moved := recorded(t.key))]:
        for _, moved in found:
            state = engine.apply(state, moved.move)
        history += found
    return state, tuple(history)
