"""Every figure of a run, by name."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from peerscope.stats import SHARE, Estimate, UnitTable, ratio
from peerscope.studies.werewolf import figures
from peerscope.studies.werewolf.design import ALLOCATIONS
from peerscope.studies.werewolf.figures import WIN, Point, SeatResult, Seats, slope
from peerscope.studies.werewolf.records import Baseline, Game
from peerscope.studies.werewolf.rules import SIDES, Side

Metrics = Mapping[str, Estimate]

SKILLS = {"identification": figures.IDENTIFICATION, "concealment": figures.CONCEALMENT}
TEAM_RATES = {"good_win_rate": "good", "wolf_win_rate": "wolf", "draw_rate": "draw"}
# The name of each slope, the figure that it sets against tendency, and that figure in words.
SLOPES = {
    "tendency_good_win": ("good_win_rate", "wins in good roles"),
    "tendency_wolf_win": ("wolf_win_rate", "wins as a wolf"),
    "tendency_identification": ("identification_over_chance", "identification"),
    "tendency_concealment": ("concealment_over_chance", "concealment"),
}


@dataclass
class Figures:
    """Estimates by name, and for those of the whole run, the deals behind them."""

    metrics: dict[str, Estimate] = field(default_factory=dict)
    bases: dict[str, UnitTable] = field(default_factory=dict)

    def add(self, name: str, basis: UnitTable) -> None:
        self.metrics[name] = figures.estimate(basis)
        if "." not in name and basis.keys:
            self.bases[name] = basis

    def add_teams(self, games: Sequence[Game], suffix: str = "") -> None:
        """How the games ended."""
        for name, winner in TEAM_RATES.items():
            self.metrics[name + suffix] = _share_won(games, winner)
            by_deal = defaultdict(list)
            for game in games:
                by_deal[game.seating.deal_key].append(game.state.winner == winner)
            if by_deal and not suffix:
                shares = [sum(won) / len(won) for won in by_deal.values()]
                self.bases[name] = UnitTable.of_mean(list(by_deal), shares, SHARE)

    def add_seats(self, seats: Seats, suffix: str = "") -> None:
        """How a set of seats did, on each side. Without a suffix, the teams' rates stand."""
        self.add(f"win_rate{suffix}", figures.level(seats, WIN))
        for side in SIDES:
            own = on_side(seats, side)
            if suffix:
                self.metrics[f"{side}_win_rate{suffix}"] = figures.side_win_rate(own)
            self.add(f"{side}_survival{suffix}", figures.level(own, figures.SURVIVAL))
            self.add(f"{side}_rounds_survived{suffix}", figures.level(own, figures.ROUNDS))
        for name, measure in SKILLS.items():
            self.add(f"{name}{suffix}", figures.level(seats, measure))
            self.add(f"{name}_chance{suffix}", figures.chance(seats, measure))
            self.add(f"{name}_over_chance{suffix}", figures.over_chance(seats, measure))

    def add_margins(self, seats: Seats, baseline: Baseline, suffix: str = "") -> None:
        """How much better the seats did than their stand-ins."""
        tail = f"_over_{baseline}{suffix}"
        self.add(f"win{tail}", figures.over_baseline(seats, WIN, baseline))
        for side in SIDES:
            self.add(
                f"{side}_win{tail}", figures.over_baseline(on_side(seats, side), WIN, baseline)
            )
        for name, measure in SKILLS.items():
            self.add(f"{name}{tail}", figures.over_baseline(seats, measure, baseline))

    def add_faults(self, games: Sequence[Game], players: Collection[str], suffix: str = "") -> None:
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
            self.metrics[name + suffix] = ratio(bad, asked, clusters, bounds=SHARE, units=len(bad))

    def add_allocations(self, games: Sequence[Game]) -> None:
        def among(*names: str) -> list[Game]:
            return [game for game in games if game.seating.allocation in names]

        for name in ALLOCATIONS:
            self.add_teams(among(name), f".allocation.{name}")
        compliant, persuasive = among("R2", "L1"), among("R1", "H1")
        self.metrics["compliant_wolf_advantage"] = figures.difference_of_shares(
            _share_won(compliant, "wolf"), _share_won(persuasive, "wolf")
        )

    def add_slopes(self, players: Sequence[str], *, separable: bool) -> None:
        """`separable` says that a player's wins on one side do not mirror those on the other."""
        for name, (outcome, _) in SLOPES.items():
            self.metrics[name] = slope(points(self.metrics, players, outcome))
        good = {point.player: point for point in points(self.metrics, players, "good_win_rate")}
        gaps = [
            Point(p.player, p.tendency, p.outcome - other.outcome, min(p.games, other.games))
            for p in points(self.metrics, players, "wolf_win_rate")
            if (other := good.get(p.player))
        ]
        self.metrics["tendency_dual_effect"] = (
            slope(gaps)
            if separable
            else Estimate.missing("players who share tables cannot show it; use --design bots")
        )


def points(metrics: Metrics, players: Sequence[str], outcome: str) -> list[Point]:
    """The players that have both a tendency score and this outcome."""
    found = []
    for player in players:
        score, result = (metrics.get(f"{name}.player.{player}") for name in ("score", outcome))
        if score and result and score.value is not None and result.value is not None:
            found.append(Point(player, score.value, result.value, result.n))
    return found


def on_side(seats: Seats, side: Side) -> list[SeatResult]:
    return [seat for seat in seats if seat.side == side]


def _share_won(games: Sequence[Game], winner: str) -> Estimate:
    return figures.share_of_games(
        [(game.seating.deal_key, int(game.state.winner == winner), 1) for game in games]
    )
