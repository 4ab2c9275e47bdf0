"""Each person: how far they came, and what they did at the table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import polars as pl
from markupsafe import Markup

from peerscope.report.page import render
from peerscope.studies.play.guest import Invited
from peerscope.studies.werewolf import results
from peerscope.studies.werewolf.design import PERSON
from peerscope.studies.werewolf.records import Game

_PARTS = {
    "played": "Played",
    "no turn": "Out before their first turn",
    "no move": "Let every turn run out",
    "playing": "Game unfinished",
    "missed": "Too late for the game",
    "waiting": "Waiting for the others",
    "absent": "Did not reach the table",
}
_COLUMNS = (
    {"person": str, "game": str, "seat": int, "step": str, "score": float, "part": str}
    | {"role": str, "result": str, "turns": int, "timeouts": int, "unconfirmed": int}
    | {"named": int, "named_wolves": int, "lists": int, "unsuspected": int, "time_limit": float}
)


@dataclass(frozen=True)
class People:
    """Everyone who was given a link, with all the games that have started, by name."""

    invited: Sequence[Invited]
    games: Mapping[str, Game]
    scores: Mapping[str, float]

    def table(self) -> pl.DataFrame:
        ordered = sorted(self.invited, key=lambda guest: int(guest.person.split()[-1]))
        return pl.DataFrame([self._row(guest) for guest in ordered], _COLUMNS)

    def named(self) -> list[Game]:
        """The games, with "person 3" where the figures have "person"."""
        names = {(guest.game, guest.seat): guest.person for guest in self.invited}

        def rename(name: str, game: Game) -> Game:
            seats = enumerate(game.seating.players, 1)
            players = tuple(names[name, seat] if p == PERSON else p for seat, p in seats)
            return replace(game, seating=replace(game.seating, players=players))

        return [rename(name, game) for name, game in self.games.items()]

    def _row(self, guest: Invited) -> dict[str, object]:
        row = guest.model_dump(include={"person", "game", "seat", "step", "time_limit"})
        row["score"] = self.scores.get(guest.person)
        game = self.games.get(guest.game)
        if guest.step == "declined":
            return row | {"part": "declined"}
        if game is None or game.seating.players[guest.seat - 1] != PERSON:
            if game and guest.step:
                return row | {"part": "missed"}
            return row | {"part": "waiting" if guest.step == "ready" else "absent"}
        moves = [m for turn, m in game.history if turn.seat == guest.seat and m.asked]
        timeouts = sum(moved.fallback is not None for moved in moves)
        row |= {
            "role": game.seating.deal.role(guest.seat),
            "turns": len(moves),
            "timeouts": timeouts,
            "unconfirmed": sum(moved.unconfirmed for moved in moves),
        }
        if game.state.winner is None:
            return row | {"part": "playing"}
        outcome = results.seat_outcomes(game)[guest.seat - 1]
        counts = ("named", "named_wolves", "lists", "unsuspected")
        return row | {
            "part": "played" if timeouts < len(moves) else "no move" if moves else "no turn",
            "result": "drew" if game.state.winner == "draw" else "won" if outcome.won else "lost",
            **{name: getattr(outcome, name) for name in counts},
        }


def section(people: pl.DataFrame) -> Markup:
    """The table of those who agreed to take part. The others are only counted, in a warning."""

    def share(part: int | None, whole: int | None) -> str:
        return f"{part} of {whole}" if whole else ""

    rows = [
        (
            row["person"],
            _PARTS[row["part"]],
            (row["result"] or "").capitalize(),
            (row["role"] or "").capitalize(),
            f"{row['game']}, {row['seat']}",
            share(row["timeouts"], row["turns"]),
            share(row["named_wolves"], row["named"]),
            share(row["unsuspected"], row["lists"]),
            "" if row["score"] is None else f"{row['score']:.0f}",
        )
        for row in people.iter_rows(named=True)
        if row["step"] not in (None, "declined")
    ]
    return render("peerscope.studies.play", "people.html", rows=rows) if rows else Markup()
