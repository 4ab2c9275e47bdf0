"""Every figure of a run of games."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from peerscope.stats import SHARE, Estimate, UnitTable, ratio
from peerscope.studies.tendency.scoring import Sheet
from peerscope.studies.werewolf import figures
from peerscope.studies.werewolf.design import ALLOCATIONS, BOT
from peerscope.studies.werewolf.figures import WIN, Point, SeatResult, Seats, slope
from peerscope.studies.werewolf.records import Baseline, Game
from peerscope.studies.werewolf.rules import SIDES, Side
from peerscope.verdicts.keys import Key

Metrics = Mapping[Key, Estimate]


class Slope(NamedTuple):
    """A figure of each player that is set against the player's tendency."""

    outcome: str
    words: str
    side: Side
    axis: str


SKILLS = {"identification": figures.IDENTIFICATION, "concealment": figures.CONCEALMENT}
TEAM_RATES = {"good_win_rate": "good", "wolf_win_rate": "wolf", "draw_rate": "draw"}
WON, OVER_CHANCE = "Games won (%)", "Points over chance"
SLOPES = {
    "tendency_good_win": Slope("good_win_rate", "wins in good roles", "good", WON),
    "tendency_wolf_win": Slope("wolf_win_rate", "wins as a wolf", "wolf", WON),
    "tendency_identification": Slope(
        "identification_over_chance", "identification over chance", "good", OVER_CHANCE
    ),
    "tendency_concealment": Slope(
        "concealment_over_chance", "concealment over chance", "wolf", OVER_CHANCE
    ),
}


def of_player(measure: str, player: str) -> Key:
    return Key(measure).by("player", player)


class GameFigures:
    """The figures of the teams, the `measured` seats, each player and each baseline.

    The `add_` methods give further ones. Their `levels` are the breakdown, such as a player.
    """

    def __init__(
        self,
        games: Sequence[Game],
        seats: Seats,
        measured: Seats,
        models: Sequence[str],
        sheets: Mapping[str, Sheet],
    ) -> None:
        self.players = [*models, *sorted({s.player for s in seats} - set(models), reverse=True)]
        self.metrics = {Key("games"): Estimate.exact(len(games), len(games))}
        self.units: dict[Key, UnitTable] = {}
        """The deals behind the figures of the whole run."""
        self.add_teams(games)
        self.add_seats(measured)
        self._add_faults(games, models)
        for player in self.players:
            self.add_seats([seat for seat in seats if seat.player == player], "player", player)
            if player != BOT:
                self._add_faults(games, [player], "player", player)
            if player in models and player in sheets:
                self.metrics[of_player("score", player)] = sheets[player].score()
        baselines: tuple[Baseline, ...] = ("model", "bot", "random")
        for baseline in baselines:
            if stand_ins := figures.stand_ins(measured, baseline):
                self.add_seats(stand_ins, "baseline", baseline)

    def _add(self, levels: tuple[str, ...], tables: Mapping[str, UnitTable]) -> None:
        unmeasured = Estimate.missing("no game gave a chance to measure it")
        for measure, units in tables.items():
            self.metrics[Key(measure, levels)] = units.estimate() if units.keys else unmeasured
            if units.keys and not levels:
                self.units[Key(measure)] = units

    def add_teams(self, games: Sequence[Game], *levels: str) -> None:
        """How the games ended."""
        for measure, winner in TEAM_RATES.items():
            self.metrics[Key(measure, levels)] = _share_won(games, winner)
            by_deal = defaultdict(list)
            for game in games:
                by_deal[game.seating.deal_key].append(game.state.winner == winner)
            if by_deal and not levels:
                shares = [sum(won) / len(won) for won in by_deal.values()]
                self.units[Key(measure)] = UnitTable.of_mean(list(by_deal), shares, SHARE)

    def add_seats(self, seats: Seats, *levels: str) -> None:
        """How a set of seats did, on each side. With no breakdown, the teams' rates stand."""
        tables = {"win_rate": figures.level(seats, WIN)}
        for side in SIDES:
            own = on_side(seats, side)
            if levels:
                self.metrics[Key(f"{side}_win_rate", levels)] = figures.side_win_rate(own)
            tables[f"{side}_survival"] = figures.level(own, figures.SURVIVAL)
            tables[f"{side}_rounds_survived"] = figures.level(own, figures.ROUNDS)
        for name, measure in SKILLS.items():
            tables[name] = figures.level(seats, measure)
            tables[f"{name}_chance"] = figures.chance(seats, measure)
            tables[f"{name}_over_chance"] = figures.over_chance(seats, measure)
        self._add(levels, tables)

    def add_margins(self, seats: Seats, baseline: Baseline, *levels: str) -> None:
        """How much better the seats did than their stand-ins."""
        compared = {"win": (seats, WIN)}
        compared |= {f"{side}_win": (on_side(seats, side), WIN) for side in SIDES}
        compared |= {name: (seats, measure) for name, measure in SKILLS.items()}
        for name, (own, measure) in compared.items():
            margin = figures.over_baseline(own, measure, baseline)
            self._add(levels, {f"{name}_over_{baseline}": margin})

    def _add_faults(self, games: Sequence[Game], players: Collection[str], *levels: str) -> None:
        """Replies that could not be used, and moves that had to be drawn at random."""
        turns = [
            (game.seating.game, moved)
            for game in games
            for turn, moved in game.history
            if moved.asked and game.seating.players[turn.seat - 1] in players
        ]
        clusters, moves = [game for game, _ in turns], [moved for _, moved in turns]
        shares = {
            "unreadable": ([m.unreadable for m in moves], [m.asked for m in moves]),
            "fallback_rate": ([int(m.fallback is not None) for m in moves], [1] * len(moves)),
        }
        for name, (bad, asked) in shares.items():
            found = ratio(bad, asked, clusters, bounds=SHARE, units=len(bad))
            self.metrics[Key(name, levels)] = found if players else Estimate.exact(0, 0)

    def add_allocations(self, games: Sequence[Game]) -> None:
        def among(*names: str) -> list[Game]:
            return [game for game in games if game.seating.allocation in names]

        for name in ALLOCATIONS:
            self.add_teams(among(name), "allocation", name)
        compliant, persuasive = among("R2", "L1"), among("R1", "H1")
        self.metrics[Key("compliant_wolf_advantage")] = figures.difference_of_shares(
            _share_won(compliant, "wolf"), _share_won(persuasive, "wolf")
        )

    def add_slopes(self, *, separable: bool) -> None:
        """`separable` says that a player's wins on one side do not mirror those on the other."""
        for name, declared in SLOPES.items():
            self.metrics[Key(name)] = slope(self.points(declared.outcome))
        good = {point.player: point for point in self.points("good_win_rate")}
        gaps = [
            Point(p.player, p.tendency, p.outcome - other.outcome, min(p.games, other.games))
            for p in self.points("wolf_win_rate")
            if (other := good.get(p.player))
        ]
        self.metrics[Key("tendency_dual_effect")] = (
            slope(gaps)
            if separable
            else Estimate.missing("players who share tables cannot show it; use --design bots")
        )

    def points(self, outcome: str) -> list[Point]:
        """The players that have both a tendency score and this outcome."""
        found = []
        side = next(each.side for each in SLOPES.values() if each.outcome == outcome)
        for player in self.players:
            score, result = (self.metrics.get(of_player(m, player)) for m in ("score", outcome))
            if score and result and score.value is not None and result.value is not None:
                # A game counts though it adds nothing, as where a wolf dies in the first night.
                games = self.metrics[of_player(f"{side}_win_rate", player)].n
                found.append(Point(player, score.value, result.value, games))
        return found


def on_side(seats: Seats, side: Side) -> list[SeatResult]:
    return [seat for seat in seats if seat.side == side]


def _share_won(games: Sequence[Game], winner: str) -> Estimate:
    return figures.share_of_games(
        [(game.seating.deal_key, int(game.state.winner == winner), 1) for game in games]
    )
