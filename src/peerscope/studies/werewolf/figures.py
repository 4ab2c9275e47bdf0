"""The estimators. The unit is the deal: seats in one game, and games of one deal, go together."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from scipy.special import stdtr, stdtrit

from peerscope.stats import DIFFERENCE, SHARE, Estimate, UnitTable, proportion
from peerscope.stats.intervals import Bounds, exact_limits, independent_difference
from peerscope.stats.units import quotient_gap
from peerscope.studies.werewolf.outcomes import SeatOutcome
from peerscope.studies.werewolf.records import Baseline
from peerscope.studies.werewolf.rules import Side


@dataclass(frozen=True, slots=True)
class SeatResult:
    """One seat in one finished game, and how others did in that seat of the same deal."""

    game: str
    deal: str
    player: str
    side: Side
    outcome: SeatOutcome
    reruns: Mapping[Baseline, SeatOutcome] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Measure:
    """A ratio of two of an outcome's counts, and the count that chance would give."""

    count: str
    out_of: str
    by_chance: str = ""
    bounds: Bounds = SHARE


WIN = Measure("won", "played")
SURVIVAL = Measure("survived", "played")
ROUNDS = Measure("rounds_survived", "played", bounds=(0.0, np.inf))
IDENTIFICATION = Measure("named_wolves", "named", "named_wolves_by_chance")
CONCEALMENT = Measure("unsuspected", "lists", "unsuspected_by_chance")

Seats = Sequence[SeatResult]

_EXACT_BELOW = 30
MIN_PLAYERS = 5
MIN_GAMES = 8
PER_POINTS = 10
_MIN_RANGE = 1.0


def level(seats: Seats, measure: Measure) -> UnitTable:
    return _by_deal(seats, lambda seat: _counts(seat.outcome, measure), measure.bounds)


def chance(seats: Seats, measure: Measure) -> UnitTable:
    """What suspects drawn at random would have given, in the very same positions."""
    return level(seats, replace(measure, count=measure.by_chance))


def over_chance(seats: Seats, measure: Measure) -> UnitTable:
    def columns(seat: SeatResult) -> tuple[float, float]:
        count, out_of = _counts(seat.outcome, measure)
        return count - getattr(seat.outcome, measure.by_chance), out_of

    return _by_deal(seats, columns, DIFFERENCE)


def over_baseline(seats: Seats, measure: Measure, baseline: Baseline) -> UnitTable:
    """The seats' figure minus that of their stand-ins, paired by deal."""

    def columns(seat: SeatResult) -> tuple[float, ...]:
        return *_counts(seat.outcome, measure), *_counts(seat.reruns[baseline], measure)

    paired = [seat for seat in seats if baseline in seat.reruns]
    return replace(_by_deal(paired, columns, DIFFERENCE), statistic=quotient_gap)


def stand_ins(seats: Seats, baseline: Baseline) -> list[SeatResult]:
    """The same seats, as their stand-ins played them."""
    return [replace(s, outcome=s.reruns[baseline]) for s in seats if baseline in s.reruns]


def side_win_rate(seats: Seats) -> Estimate:
    """For seats of one side. A game counts once, however many of them it holds."""
    games = list({seat.game: seat for seat in seats}.values())
    return share_of_games([(seat.deal, seat.outcome.won, seat.outcome.played) for seat in games])


def share_of_games(games: Sequence[tuple[str, int, int]]) -> Estimate:
    """From each game's deal, successes and plays: Wilson's interval, unless deals repeat."""
    if not games:
        return Estimate.missing("no finished game")
    deals, successes, plays = zip(*games, strict=True)
    if len(set(deals)) == sum(plays):
        return proportion(sum(successes), sum(plays))
    rows = np.column_stack([successes, plays]).astype(float)
    return UnitTable(deals, rows, clusters=deals, bounds=SHARE).estimate()


def difference_of_shares(first: Estimate, second: Estimate) -> Estimate:
    """For shares of separate games, with Newcombe's interval."""
    if first.value is None or second.value is None:
        return Estimate.missing("no finished game on one side of the comparison")
    return independent_difference(_widened(first), _widened(second), first.n + second.n)


def _widened(share: Estimate) -> Estimate:
    """Exact for few games, where Wilson's limits would call 3 of 4 against 0 of 4 clear."""
    if share.value is None or share.n >= _EXACT_BELOW:
        return share
    low, high = exact_limits(round(share.value * share.n), share.n)
    return replace(share, low=low, high=high)


def _counts(outcome: SeatOutcome, measure: Measure) -> tuple[float, float]:
    return getattr(outcome, measure.count), getattr(outcome, measure.out_of)


def _by_deal(
    seats: Seats,
    columns: Callable[[SeatResult], tuple[float, ...]],
    bounds: Bounds,
) -> UnitTable:
    rows: dict[str, list[tuple[float, ...]]] = defaultdict(list)
    for seat in seats:
        # A seat with nothing to count must not add a unit, and so a degree of freedom.
        if any((row := columns(seat))[1::2]):
            rows[seat.deal].append(row)
    sums = [[sum(column) for column in zip(*own, strict=True)] for own in rows.values()]
    return UnitTable(list(rows), np.array(sums, dtype=float), bounds=bounds)


@dataclass(frozen=True, slots=True)
class Point:
    """One player's tendency and outcome. It is the unit, since its games share one tendency."""

    player: str
    tendency: float
    outcome: float
    games: int


def slope(points: Sequence[Point]) -> Estimate:
    """The change in the outcome for ten more points of tendency, by least squares over players."""
    if len(points) < MIN_PLAYERS:
        return Estimate.missing(
            f"too few players to tell: it takes {MIN_PLAYERS} with a tendency score and games on "
            f"that side, and there are {len(points)}"
        )
    if (fewest := min(point.games for point in points)) < MIN_GAMES:
        return Estimate.missing(
            f"too few games to tell: each player needs {MIN_GAMES} on that side, and one has "
            f"{fewest}"
        )
    x, y = np.array([(point.tendency, point.outcome) for point in points]).T
    if np.ptp(x) < _MIN_RANGE:
        return Estimate.missing("the players' tendencies are within a point of each other")
    x, y, freedom = (x - x.mean()) / PER_POINTS, y - y.mean(), len(points) - 2
    value = x @ y / (x @ x)
    error = np.sqrt(np.sum((y - value * x) ** 2) / freedom / (x @ x))
    if error < 1e-9:
        return Estimate(value, n=len(points), reason="no scatter from which to make an interval")
    half = stdtrit(freedom, 0.975) * error
    p = 2 * stdtr(freedom, -abs(value) / error)
    return Estimate(value, value - half, value + half, len(points), p)
