"""From games to per-seat results, and to the run's tables."""

from collections.abc import Sequence
from dataclasses import astuple, fields
from typing import Any

import polars as pl

from peerscope.studies.werewolf.figures import SeatResult
from peerscope.studies.werewolf.outcomes import SeatOutcome, outcomes
from peerscope.studies.werewolf.records import Game
from peerscope.studies.werewolf.rules import side_of

_OUTCOME = {field.name: field.type for field in fields(SeatOutcome)}
_COLUMNS: dict[str, dict[str, Any]] = {
    "games": {"seed": int, "deal": str, "allocation": str, "winner": str}
    | {"rounds": int, "fallbacks": int},
    "seats": {"seat": int, "player": str, "role": str, "side": str, **_OUTCOME},
    "reruns": {"seat": int, "baseline": str, **_OUTCOME},
    "moves": {"round": int, "seat": int, "player": str, "task": str, "action": str, "target": int}
    | {"text": str, "asked": int, "unreadable": int, "fallback": str},
}


def seat_outcomes(game: Game) -> tuple[SeatOutcome, ...]:
    replaced = {
        (turn.round, turn.seat)
        for turn, moved in game.history
        if moved.fallback and moved.move.action == "suspect"
    }
    return tuple(outcomes(game.state, replaced))


def seat_results(game: Game) -> list[SeatResult]:
    seating, deal = game.seating, game.seating.deal_key
    return [
        SeatResult(
            seating.game,
            deal,
            seating.players[index],
            side_of(seating.deal.roles[index]),
            outcome,
            {baseline: seats[index] for baseline, seats in game.reruns.items()},
        )
        for index, outcome in enumerate(seat_outcomes(game))
    ]


def tables(games: Sequence[Game]) -> dict[str, pl.DataFrame]:
    """`games` and `moves` include unfinished games; `seats` and `reruns` do not."""
    rows: dict[str, list[tuple[object, ...]]] = {table: [] for table in _COLUMNS}
    for game in games:
        seating, winner, name = game.seating, game.state.winner, game.seating.game
        dealt = (seating.seed, seating.deal_key, seating.allocation)
        fallbacks = sum(moved.fallback is not None for _, moved in game.history)
        rows["games"].append((name, *dealt, winner, game.state.round, fallbacks))
        for turn, moved in game.history:
            who = (name, turn.round, turn.seat, seating.players[turn.seat - 1])
            what = (turn.task, moved.move.action, moved.move.target, moved.move.text or None)
            rows["moves"].append((*who, *what, moved.asked, moved.unreadable, moved.fallback))
        if not winner:
            continue
        for seat, own in enumerate(seat_results(game), 1):
            held = (own.player, seating.deal.role(seat), own.side)
            rows["seats"].append((name, seat, *held, *astuple(own.outcome)))
        for baseline, seats in game.reruns.items():
            rows["reruns"] += [(name, s, baseline, *astuple(o)) for s, o in enumerate(seats, 1)]
    frames = {t: pl.DataFrame(rows[t], {"game": str} | _COLUMNS[t], orient="row") for t in rows}
    return frames | {"seats": frames["seats"].drop("played")}
