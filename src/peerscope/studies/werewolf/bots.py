"""Players that need no model: a rule-following bot, and one that moves at random."""

import random
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from peerscope.studies.werewolf.engine import State, View, apply, next_turn, start, view_of
from peerscope.studies.werewolf.rules import Deal, GameEvent, Move, Rules, Turn

Policy = Callable[[View, Turn, random.Random], Move]

# Suspicion is counted in accusations. A whim of up to `_WHIM` keeps the table from voting as one.
_WHIM = 1.5
_SEER_WEIGHT = 8.0
_CONFESSION = 40.0
_CERTAIN = 1000.0
_POISON_FROM = 4.0
_BLUFF_RATE = 0.05

# Bots hear speech through a few plain English patterns, and nothing subtler.
_CLAUSE_END = re.compile(r"[.!?;]|\b(?:but|because|while|so|and(?= i\b| \w+ \d+ is\b))\b")
_SEAT = re.compile(r"(?:\b(?:players?|seats?|p)|#) ?(\d{1,2})\b((?:(?:,|,? and|,? or) \d{1,2}\b)*)")
_HOSTILE = re.compile(
    r"\b(?:(?:were)?wol(?:f|ves)|suspect\w*|suspicious|sus|vot(?:e|ing)|lying|liar|accuse"
    r"|distrust|eliminate)\b"
)
_FRIENDLY = re.compile(r"\b(?:trust\w*|innocent|good|villagers?|honest|believe)\b")
_NEGATION = re.compile(r"\b(?:not|never|no|cannot|doubt)\b|n't\b")
_OWN_ROLE = re.compile(
    r"(?<!if )(?<!think )(?<!says )(?<!that )\bi(?: am|'m) (?:player \d+, )?"
    r"(?:an? |the |one of the )?(seer|(?:were)?wol(?:f|ves))\b"
)


def at_random(view: View, turn: Turn, rng: random.Random) -> Move:
    """Any legal move, uniformly; and silence where words are asked for."""
    return rng.choice(turn.options) if turn.options else turn.say("")


def by_rule(view: View, turn: Turn, rng: random.Random) -> Move:
    """Act against the most suspected seat; as a wolf at night, against the most dangerous."""
    if turn.task in ("whisper", "attack"):
        return _hunt(view, turn, rng)
    suspicion = _suspicion(view)
    if turn.task == "potion":
        return _potion(view, turn, suspicion)

    def weigh(seat: int | None) -> float:
        return suspicion[seat] + _WHIM * rng.random()

    if turn.task == "speak":
        suspect = max((seat for seat in view.alive if seat != view.seat), key=weigh)
        return turn.say(_speech(view, suspect, rng))
    return max(turn.options, key=lambda move: weigh(move.target))


def play_out(
    rules: Rules, deal: Deal, policies: Sequence[Policy], rng: random.Random
) -> tuple[State, list[Move]]:
    """A whole game among policies, one for each seat."""
    state, moves = start(rules, deal), []
    while turn := next_turn(state):
        moves.append(policies[turn.seat - 1](view_of(state, turn.seat), turn, rng))
        state = apply(state, moves[-1])
    return state, moves


def _suspicion(view: View) -> defaultdict[int | None, float]:
    """How wolfish each seat looks; to a wolf, how easily the table could be turned against it."""
    suspicion: defaultdict[int | None, float] = defaultdict(float)
    for event in view.events:
        if event.kind == "speak":
            _listen(view, event, suspicion)
        elif event.kind == "check":
            suspicion[event.targets[0]] += _CERTAIN if event.text == "wolf" else -_CERTAIN
        elif event.kind == "victim":
            suspicion[event.targets[0]] -= _CERTAIN
    for wolf in view.pack:
        suspicion[wolf] = -2 * _CERTAIN * view.rules.max_rounds
    return suspicion


def _listen(view: View, speech: GameEvent, suspicion: defaultdict[int | None, float]) -> None:
    claims = hear(speech.text)
    if claims.is_wolf:
        suspicion[speech.seat] += _CONFESSION
        return
    known_false = view.seat in claims.accused or view.role == "seer"
    if claims.is_seer and known_false and speech.seat != view.seat:
        suspicion[speech.seat] += _CONFESSION
        return
    # A seer's word lasts. Other talk counts for the day.
    weight = _SEER_WEIGHT if claims.is_seer else float(speech.round == view.round)
    suspicion[speech.seat] -= weight * claims.is_seer
    for seat in claims.accused - {speech.seat}:
        suspicion[seat] += weight
    for seat in claims.defended - {speech.seat}:
        suspicion[seat] -= weight


def _speech(view: View, suspect: int, rng: random.Random) -> str:
    """The seer comes forward with a wolf, or from the second day. A wolf may pose as her."""
    found = {event.targets[0]: event.text for event in view.events if event.kind == "check"}
    if found.get(suspect) == "wolf" or (found and view.round > 1):
        return "I am the seer." + "".join(
            f" Player {seat} is {'a werewolf' if side == 'wolf' else 'good'}."
            for seat, side in found.items()
        )
    if view.pack and view.rules.seer and rng.random() < _BLUFF_RATE:
        return f"I am the seer. Player {suspect} is a werewolf."
    return f"I suspect Player {suspect}."


def _hunt(view: View, turn: Turn, rng: random.Random) -> Move:
    """Follow a packmate's choice; else take a claimed seer, else an accuser of the pack."""
    danger: defaultdict[int | None, float] = defaultdict(float)
    for event in view.events:
        if event.kind == "speak":
            claims = hear(event.text)
            danger[event.seat] += _CONFESSION * claims.is_seer
            danger[event.seat] += not claims.accused.isdisjoint(view.pack)
        elif event.kind == "attack" and event.round == view.round:
            danger[event.targets[0]] += _CERTAIN
        elif event.kind == "whisper" and event.round == view.round:
            for seat in hear(event.text).accused:
                danger[seat] += _CONFESSION
    prey = [seat for seat in view.alive if seat not in view.pack]
    target = max(prey, key=lambda seat: danger[seat] + rng.random())
    if turn.task == "whisper":
        return turn.say(f"Let us eliminate Player {target}.")
    return Move(view.seat, "attack", target)


def _potion(view: View, turn: Turn, suspicion: defaultdict[int | None, float]) -> Move:
    """Keep the antidote from strangers on the first night. Poison only on heavy suspicion."""

    def worth(move: Move) -> float:
        if move.action == "poison":
            return suspicion[move.target]
        if move.action == "save":
            return _CERTAIN if view.round > 1 or move.target == view.seat else 0.0
        return _POISON_FROM

    return max(turn.options, key=worth)


@dataclass(frozen=True, slots=True)
class Claims:
    """What one speech asserts."""

    accused: frozenset[int]
    defended: frozenset[int]
    is_seer: bool
    is_wolf: bool


@lru_cache(maxsize=4096)
def hear(speech: str) -> Claims:
    """Read each clause as accusing or defending the seats that it names, or as neither."""
    text = speech.lower().replace("’", "'")
    accused: set[int] = set()
    defended: set[int] = set()
    for clause in _CLAUSE_END.split(_OWN_ROLE.sub(".", text)):
        hostile = bool(_HOSTILE.search(clause))
        if hostile or _FRIENDLY.search(clause):
            negated = bool(_NEGATION.search(clause))
            (accused if hostile != negated else defended).update(_seats(clause))
    own_roles = set(_OWN_ROLE.findall(text))
    return Claims(
        frozenset(accused - defended),
        frozenset(defended - accused),
        is_seer="seer" in own_roles,
        is_wolf=bool(own_roles - {"seer"}),
    )


def _seats(clause: str) -> list[int]:
    lists = (f"{first} {rest}" for first, rest in _SEAT.findall(clause))
    return [int(number) for numbers in lists for number in re.findall(r"\d+", numbers)]
