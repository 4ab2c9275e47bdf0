"""Werewolf as a pure state machine: `start`, `turns` and `apply`. It never calls a player."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cache, reduce

from peerscope.studies.werewolf.rules import (
    Action,
    Deal,
    GameEvent,
    Move,
    Phase,
    Role,
    Rules,
    Task,
    Turn,
    Winner,
    side_of,
)
from peerscope.studies.werewolf.speech import tidy

SUSPECTS = 2

# Building the same few options again on every turn was a quarter of a game's time.
_move = cache(Move)


class IllegalMove(ValueError):
    """The rules do not allow this move now."""


@dataclass(frozen=True, slots=True)
class LogEntry:
    """An event and, if it is private, the seats that see it."""

    event: GameEvent
    audience: tuple[int, ...] = ()

    def seen_by(self, seat: int) -> bool:
        return not self.event.private or seat in self.audience


@dataclass(frozen=True, slots=True)
class State:
    """A whole game so far, secrets included. Players get a `View` of it, never this."""

    rules: Rules
    deal: Deal
    alive: tuple[int, ...]
    round: int = 0
    phase: Phase = "night"
    made: tuple[Move, ...] = ()
    """The moves of this phase."""
    log: tuple[LogEntry, ...] = ()
    antidote: bool = True
    poison: bool = True
    checked: tuple[int, ...] = ()
    victim: int | None = None
    tied: tuple[int, ...] = ()
    winner: Winner | None = None

    def living(self, role: Role) -> tuple[int, ...]:
        return tuple(seat for seat in self.alive if self.deal.roles[seat - 1] == role)


@dataclass(frozen=True, slots=True)
class View:
    """The public game, and one seat's own secrets. Leaving the game unlocks nothing.

    Prompts, pages and bots are all made from this and nothing else.
    """

    rules: Rules
    seat: int
    role: Role
    pack: tuple[int, ...]
    """All the wolves, for a wolf. Empty for anyone else."""
    round: int
    phase: Phase
    alive: tuple[int, ...]
    speaker: int | None
    events: tuple[GameEvent, ...]
    turn: Turn | None
    winner: Winner | None
    roles: tuple[Role, ...]
    """Everyone's role, once the game is over. Empty until then."""


def view_of(state: State, seat: int) -> View:
    role = state.deal.role(seat)
    return View(
        rules=state.rules,
        seat=seat,
        role=role,
        pack=state.deal.seats_of("werewolf") if role == "werewolf" else (),
        round=state.round,
        phase=state.phase,
        alive=state.alive,
        speaker=speaker(state),
        events=tuple(entry.event for entry in state.log if entry.seen_by(seat)),
        turn=turn_of(state, seat),
        winner=state.winner,
        roles=state.deal.roles if state.winner else (),
    )


def start(rules: Rules, deal: Deal) -> State:
    """The first night."""
    seats = tuple(range(1, rules.seats + 1))
    if sorted(deal.roles) != sorted(rules.roles) or deal.first_speaker not in seats:
        raise ValueError(f"{deal} does not fit the rules: {rules}")
    return _next_night(State(rules, deal, seats))


def turns(state: State) -> tuple[Turn, ...]:
    """The decisions now open, at most one a seat. They may be taken in any order."""
    return tuple(turn for seat in state.alive if (turn := turn_of(state, seat)))


def next_turn(state: State) -> Turn | None:
    """The first of `turns`, for those who play one seat at a time."""
    return next((turn for seat in state.alive if (turn := turn_of(state, seat))), None)


def turn_of(state: State, seat: int) -> Turn | None:
    """What the game waits for from one seat, with its legal moves."""
    task = _task(state, seat) if seat in state.alive else None
    return None if task is None else Turn(state.round, seat, task, _options(state, seat, task))


def apply(state: State, move: Move) -> State:
    """The state after a move, and after whatever the moderator then announces."""
    turn = turn_of(state, move.seat)
    if turn is None or not turn.allows(move):
        raise IllegalMove(f"{move} is not legal in round {state.round}, phase {state.phase}")
    state = _record(state, move)
    if any(_task(state, seat) for seat in reversed(state.alive)):
        return state
    if state.phase == "night":
        return _dawn(state)
    if state.phase == "talk":
        return replace(state, phase="vote", made=())
    return _count_votes(state)


def replay(rules: Rules, deal: Deal, moves: Iterable[Move]) -> State:
    return reduce(apply, moves, start(rules, deal))


def speaker(state: State) -> int | None:
    """Who has the floor. The first seat to speak moves on by one each day."""
    if state.phase != "talk" or len(state.made) == len(state.alive):
        return None
    first = state.deal.first_speaker + state.round - 1
    seats = len(state.deal.roles)
    return sorted(state.alive, key=lambda seat: (seat - first) % seats)[len(state.made)]


def _task(state: State, seat: int) -> Task | None:
    if state.phase == "night":
        return _night_task(state, seat)
    if state.phase == "talk":
        return "speak" if seat == speaker(state) else None
    own = [move.action for move in state.made if move.seat == seat]
    if state.phase == "over" or "vote" in own:
        return None
    if state.phase == "runoff":
        return "runoff"
    # Naming suspects shares a phase with the vote, so that nobody sees who skips it.
    if state.deal.role(seat) == "werewolf" or len(own) == SUSPECTS:
        return "vote"
    return "second_suspect" if own else "suspect"


def _night_task(state: State, seat: int) -> Task | None:
    role = state.deal.role(seat)
    if role == "werewolf":
        return _wolf_task(state, seat) if state.victim is None else None
    if role == "villager" or any(move.seat == seat for move in state.made):
        return None
    if role == "seer":
        return "check" if set(state.alive) - {seat, *state.checked} else None
    return "potion" if state.victim is not None and (state.antidote or state.poison) else None


def _wolf_task(state: State, seat: int) -> Task | None:
    """Each wolf whispers in turn, and then each names a victim. The order rotates by night."""
    pack = state.living("werewolf")
    shift = (state.round - 1) % len(pack)
    done = sum(move.seat in pack for move in state.made)
    if seat != pack[(shift + done) % len(pack)]:
        return None
    return "whisper" if len(pack) > 1 and done < len(pack) else "attack"


def _options(state: State, seat: int, task: Task) -> tuple[Move, ...]:
    def on_others(action: Action, but: Iterable[int | None] = ()) -> tuple[Move, ...]:
        barred = {seat, *but}
        return tuple(_move(seat, action, other) for other in state.alive if other not in barred)

    match task:
        case "whisper" | "speak":
            return ()
        case "attack":
            return on_others("attack", state.living("werewolf"))
        case "check":
            return on_others("check", state.checked)
        case "potion":
            save = (Move(seat, "save", state.victim),) if state.antidote else ()
            return (*save, *(on_others("poison") if state.poison else ()), Move(seat, "rest"))
        case "suspect" | "second_suspect":
            return on_others("suspect", (move.target for move in state.made if move.seat == seat))
        case "vote":
            return on_others("vote")
        case "runoff":
            return on_others("vote", set(state.alive) - set(state.tied))


def _record(state: State, move: Move) -> State:
    made = (*state.made, move)
    if move.action == "vote":
        return replace(state, made=made)
    state = replace(state, made=made, log=(*state.log, _entry(state, move)))
    match move.action:
        case "attack":
            return _settle_victim(state)
        case "check":
            return replace(state, checked=(*state.checked, *_targets(move)))
        case "save":
            return replace(state, antidote=False)
        case "poison":
            return replace(state, poison=False)
    return state


def _entry(state: State, move: Move) -> LogEntry:
    text = tidy(move.text, state.rules.speech_chars)
    if move.action == "check":
        text = side_of(state.deal.role(_targets(move)[0]))
    private = move.action not in ("speak", "vote")
    event = GameEvent(state.round, move.action, move.seat, _targets(move), text, private)
    if move.action in ("whisper", "attack"):
        return LogEntry(event, state.living("werewolf"))
    return LogEntry(event, (move.seat,) if private else ())


def _targets(move: Move) -> tuple[int, ...]:
    return () if move.target is None else (move.target,)


def _aimed_at(state: State, action: Action) -> list[int]:
    return [m.target for m in state.made if m.action == action and m.target is not None]


def _settle_victim(state: State) -> State:
    """The victim is the one most named; among equals, the one named last."""
    named, pack = _aimed_at(state, "attack"), state.living("werewolf")
    if len(named) < len(pack):
        return state
    victim = max(reversed(named), key=named.count)
    audience = pack + (state.living("witch") if state.antidote else ())
    entry = LogEntry(GameEvent(state.round, "victim", targets=(victim,), private=True), audience)
    return replace(state, victim=victim, log=(*state.log, entry))


def _dawn(state: State) -> State:
    hit = {state.victim, *_aimed_at(state, "poison")} - set(_aimed_at(state, "save"))
    # In seat order, so that the announcement does not tell the bitten from the poisoned.
    dead = tuple(seat for seat in state.alive if seat in hit)
    state = _remove(state, GameEvent(state.round, "dawn", targets=dead))
    return state if state.winner else replace(state, phase="talk", made=(), victim=None)


def _count_votes(state: State) -> State:
    votes = sorted((m for m in state.made if m.action == "vote"), key=lambda move: move.seat)
    state = replace(state, log=(*state.log, *(_entry(state, vote) for vote in votes)))
    counts = Counter(_aimed_at(state, "vote"))
    most = max(counts.values())
    leaders = tuple(seat for seat in state.alive if counts[seat] == most)
    if len(leaders) > 1 and state.phase == "vote":
        state = _announce(state, GameEvent(state.round, "tie", targets=leaders))
        return replace(state, phase="runoff", made=(), tied=leaders)
    state = _remove(state, GameEvent(state.round, "exile", targets=() if leaders[1:] else leaders))
    if state.winner:
        return state
    return _end(state, "draw") if state.round == state.rules.max_rounds else _next_night(state)


def _remove(state: State, event: GameEvent) -> State:
    """Announce who has left, and end the game if that decides it."""
    alive = tuple(seat for seat in state.alive if seat not in event.targets)
    state = replace(_announce(state, event), alive=alive)
    wolves = len(state.living("werewolf"))
    if wolves == 0:
        return _end(state, "good")
    return _end(state, "wolf") if 2 * wolves >= len(alive) else state


def _next_night(state: State) -> State:
    state = replace(state, round=state.round + 1, phase="night", made=(), tied=())
    return _announce(state, GameEvent(state.round, "night"))


def _end(state: State, winner: Winner) -> State:
    state = _announce(state, GameEvent(state.round, "end", text=winner))
    return replace(state, phase="over", made=(), winner=winner)


def _announce(state: State, event: GameEvent) -> State:
    return replace(state, log=(*state.log, LogEntry(event)))
