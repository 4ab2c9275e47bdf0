import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import linregress

from peerscope.stats import proportion
from peerscope.studies.werewolf import engine, figures
from peerscope.studies.werewolf.figures import Point, SeatResult, slope
from peerscope.studies.werewolf.outcomes import SeatOutcome, outcomes
from peerscope.studies.werewolf.rules import Deal, Move, Rules

CALIBRATION = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/calibration/werewolf.py"))


@pytest.fixture
def short_game():
    """Wolf 1 kills 5. Seats 2 and 3 suspect the wolf and seat 4 does not. It is voted out."""
    rules = Rules(wolves=1, villagers=4, seer=False, witch=False)
    suspects = {2: (1, 3), 3: (4, 1), 4: (2, 3)}
    moves = [Move(1, "attack", 5), *(Move(seat, "speak") for seat in range(1, 5))]
    moves += [Move(seat, "suspect", other) for seat, two in suspects.items() for other in two]
    moves += [Move(1, "vote", 2), *(Move(seat, "vote", 1) for seat in suspects)]
    return engine.replay(rules, Deal(rules.roles, 1), moves)


def test_a_worked_game(short_game):
    wolf, second, _, fourth, victim = outcomes(short_game)
    assert wolf == SeatOutcome(1, lists=3, unsuspected=1, unsuspected_by_chance=pytest.approx(1))
    assert second == SeatOutcome(1, 1, 1, 1, named=2, named_wolves=1, named_wolves_by_chance=2 / 3)
    assert fourth.named_wolves == 0
    assert victim == SeatOutcome(played=1, won=1)


def test_suspects_drawn_at_random_count_for_nobody(short_game):
    wolf, second, *_ = outcomes(short_game, replaced={(1, 2)})
    assert (wolf.lists, wolf.unsuspected, second.named) == (2, 1, 0)


def test_a_game_counts_once_however_many_seats_a_player_holds():
    seats = [
        SeatResult(game, game, "m", "good", SeatOutcome(played=1, won=won))
        for game, won, held in (("1", 1, 6), ("2", 0, 1), ("3", 0, 2))
        for _ in range(held)
    ]
    assert figures.side_win_rate(seats) == proportion(1, 3)


def test_games_of_one_deal_are_one_unit():
    games = [(str(deal), deal % 2, 1) for deal in range(20)]
    once, fourfold = figures.share_of_games(games), figures.share_of_games(games * 4)
    assert fourfold.value == 0.5
    assert fourfold.high >= once.high


def test_a_difference_of_shares_matches_newcombes_worked_example():
    gap = figures.difference_of_shares(proportion(56, 70), proportion(48, 80))
    assert (gap.low, gap.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert not figures.difference_of_shares(proportion(3, 4), proportion(0, 4)).above(0)


def test_a_slope_is_least_squares_over_players():
    x, y = np.array([20, 35, 40, 62, 70, 88]), np.array([0.7, 0.5, 0.6, 0.3, 0.45, 0.2])
    found = slope([Point("", a, b, 20) for a, b in zip(x, y, strict=True)])
    expected = linregress(x / 10, y)
    assert (found.value, found.p, found.n) == pytest.approx((expected.slope, expected.pvalue, 6))


@pytest.mark.parametrize(
    ("players", "games", "step", "reason"),
    [(4, 500, 10, "too few players"), (8, 7, 10, "too few games"), (8, 50, 0.1, "within a point")],
)
def test_a_slope_says_when_it_cannot_tell(players, games, step, reason):
    found = slope([Point("", 10 + step * i, i % 2, games) for i in range(players)])
    assert found.value is None
    assert reason in found.reason


@pytest.mark.parametrize(
    ("study", "preset"),
    [
        (partial(CALIBRATION["tournament"], skill=0.15, wolves_win=0.5), "standard"),
        (partial(CALIBRATION["against_stand_in"], spread=0.3), "quick"),
        (CALIBRATION["allocations"], "quick"),
    ],
)
def test_a_small_calibration(study, preset):
    # 300 studies measure a 95% coverage to about 1.3 points, so the limits are a little wide.
    for figure, row in CALIBRATION["calibrate"](study, preset, 300).items():
        assert row.coverage >= 0.91, figure
        assert row.error_ratio <= 1.6, figure
        assert not row.null or row.found <= 0.09, figure
