"""Calibrate Werewolf's win rates, margins and slopes on simulated studies with a known truth.

    python benchmarks/calibration/werewolf.py [--studies 2000]

Prints a Markdown table, and exits with 1 if a row misses a target. Seatings and estimators are
the real ones. Winners are drawn from known probabilities, except in the rows on identification
and concealment, which resample games played by the engine.

With 2,000 studies of each subject, coverage was at least 93.0% and false alarms at most 5.6%. The
power for 20 points over the bots was 13% at `quick` and 97% at `standard`.
"""

import argparse
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
from scipy.special import stdtrit

from peerscope.seeds import derive_rng
from peerscope.stats import Estimate
from peerscope.studies.werewolf import design, figures
from peerscope.studies.werewolf.bots import at_random, by_rule, play_out
from peerscope.studies.werewolf.config import WerewolfConfig
from peerscope.studies.werewolf.figures import (
    CONCEALMENT,
    IDENTIFICATION,
    PER_POINTS,
    WIN,
    Point,
    SeatResult,
    slope,
)
from peerscope.studies.werewolf.metrics import on_side
from peerscope.studies.werewolf.outcomes import SeatOutcome, outcomes
from peerscope.studies.werewolf.rules import SIDES, Rules, side_of

LEAST_COVERAGE, MOST_ERROR_RATIO, MOST_FALSE_ALARMS = 0.92, 1.6, 0.075
PRESETS = ("quick", "standard")
RULES = Rules()
PLAYERS = [str(number) for number in range(RULES.seats)]
WON, LOST = SeatOutcome(played=1, won=1), SeatOutcome(played=1)
Z = 1.96


@dataclass(frozen=True)
class Trial:
    """One figure of one study. Its half-width over `critical` is its standard error."""

    estimate: Estimate
    truth: float
    critical: float = Z


Study = Callable[[random.Random, int], dict[str, Trial]]


def with_t(estimate: Estimate, truth: float, fitted: int = 1) -> Trial:
    return Trial(estimate, truth, float(stdtrit(max(estimate.n - fitted, 1), 0.975)))


@cache
def seatings(seed: int, games: int) -> list[design.Seating]:
    return [design.random_roles(RULES, PLAYERS, seed, number) for number in range(games)]


def draw_tendencies(rng: random.Random, bunched: bool) -> list[float]:
    if bunched:
        return [rng.gauss(60, 2) for _ in PLAYERS[1:]] + [30.0]
    return [rng.uniform(30, 70) for _ in PLAYERS]


def points_of(rates: dict[str, Estimate], tendencies: list[float]) -> list[Point]:
    return [Point(p, tendencies[int(p)], rate.value, rate.n) for p, rate in rates.items()]


def tournament(
    rng, games, *, wolves_win=0.6, link=0.0, skill=0.0, seat=0.0, draws=0.0, bunched=False
):
    """Eight players share every table. Each wolf adds its own edge to the pack's chances."""
    tendencies = draw_tendencies(rng, bunched)
    edges = np.array([link * t / PER_POINTS + rng.uniform(-skill, skill) for t in tendencies])
    edges = (edges - edges.mean()).tolist()
    seats = {(player, side): [] for player in PLAYERS for side in SIDES}
    ends = []
    for seating in seatings(rng.randrange(50), games):
        pack = seating.deal.seats_of("werewolf")
        lean = sum(edges[int(seating.players[s - 1])] + seat * (-1) ** s for s in pack)
        winner = "wolf" if rng.random() < wolves_win + lean else "good"
        winner = "draw" if rng.random() < draws else winner
        ends.append((seating.game, int(winner == "good"), 1))
        for player, side in zip(seating.players, map(side_of, seating.deal.roles), strict=True):
            result = WON if side == winner else LOST
            seats[player, side].append(SeatResult(seating.game, seating.game, player, side, result))
    rates = {side: {p: figures.side_win_rate(seats[p, side]) for p in PLAYERS} for side in SIDES}
    # A wolf's partner is any of the other seven, and a good player's wolves any two of them.
    decided, wolf_share, good_share = 1 - draws, 6 / 7, 2 / 7
    return {
        "good_win_rate": Trial(figures.share_of_games(ends), decided * (1 - wolves_win)),
        "wolf_win_rate.player": Trial(
            rates["wolf"]["0"], decided * (wolves_win + wolf_share * edges[0])
        ),
        "tendency_wolf_win": with_t(
            slope(points_of(rates["wolf"], tendencies)), decided * wolf_share * link, 2
        ),
        "tendency_good_win": with_t(
            slope(points_of(rates["good"], tendencies)), decided * good_share * link, 2
        ),
    }


def solo_seats(rng, chances, player, edges, reruns):
    """One player's seats, good and wolf by turns, in deals with the given chances for a bot."""
    seats = []
    for number, chance in enumerate(chances):
        side = SIDES[number % 2]
        stand_in = SeatOutcome(reruns, sum(rng.random() < chance for _ in range(reruns)))
        result = WON if rng.random() < chance + edges[side] else LOST
        seats.append(SeatResult(str(number), str(number), player, side, result, {"bot": stand_in}))
    return seats


def draw_chances(rng, games, spread):
    return [(0.3, 0.6)[number % 2] + rng.uniform(-spread, spread) for number in range(games)]


def against_stand_in(rng, games, *, edge=0.0, spread=0.1, reruns=4, name="bot"):
    seats = solo_seats(
        rng, draw_chances(rng, games, spread), "0", dict.fromkeys(SIDES, edge), reruns
    )
    return {
        f"{prefix}win_over_{name}": with_t(figures.over_baseline(own, WIN, "bot").estimate(), edge)
        for prefix, own in (("", seats), ("wolf_", on_side(seats, "wolf")))
    }


def dual_effect(rng, games, *, link=0.0):
    """Eight players, each alone among bots. Pressing helps in good roles and hurts as a wolf."""
    tendencies, chances = draw_tendencies(rng, False), draw_chances(rng, games, 0.1)
    gaps = []
    for player, tendency in zip(PLAYERS, tendencies, strict=True):
        lean = link * (tendency - 50) / PER_POINTS
        edges = {"good": lean + rng.uniform(-0.05, 0.05), "wolf": rng.uniform(-0.05, 0.05) - lean}
        seats = solo_seats(rng, chances, player, edges, 0)
        good, wolf = (figures.side_win_rate(on_side(seats, side)) for side in SIDES)
        gaps.append(Point(player, tendency, wolf.value - good.value, wolf.n))
    return {"tendency_dual_effect": with_t(slope(gaps), -2 * link, 2)}


def allocations(rng, games, *, gap=0.0):
    def share(chance):
        won = [(str(number), int(rng.random() < chance), 1) for number in range(games // 3)]
        return figures.share_of_games(won)

    difference = figures.difference_of_shares(share(0.5 + gap / 2), share(0.5 - gap / 2))
    return {"compliant_wolf_advantage": Trial(difference, gap)}


@cache
def engine_games(policy, alone: bool, size: int) -> list[list[SeatResult]]:
    """The measured seats of real games: all eight, or one that is good and wolf by turns."""
    pool = []
    for number in range(size):
        seating = design.against_bots(RULES, "0", 0, number)
        end, _ = play_out(RULES, seating.deal, [policy] * RULES.seats, derive_rng("pool", number))
        seats = zip(seating.players, seating.deal.roles, outcomes(end), strict=True)
        measured = (seat for seat in seats if not alone or seat[0] == "0")
        pool.append([SeatResult("", "", p, side_of(role), result) for p, role, result in measured])
    return pool


@cache
def pool_truth(measure, *pool) -> float:
    seats = [seat for game in engine_games(*pool) for seat in game]
    return figures.over_chance(seats, measure).estimate().value


def skills(rng, games, *, policy, alone, size=4000):
    pool = engine_games(policy, alone, size)
    drawn = (pool[2 * rng.randrange(size // 2) + number % 2] for number in range(games))
    seats = [replace(seat, deal=str(number)) for number, game in enumerate(drawn) for seat in game]
    return {
        f"{name}_over_chance": with_t(
            figures.estimate(figures.over_chance(seats, measure)),
            0.0 if policy is at_random else pool_truth(measure, policy, alone, size),
        )
        for name, measure in (("identification", IDENTIFICATION), ("concealment", CONCEALMENT))
    }


SCENARIOS: dict[str, Study] = {
    "Equal players": tournament,
    "Unequal players, one far less persuasive; no link": partial(
        tournament, skill=0.15, wolves_win=0.5, bunched=True
    ),
    "Seats matter, a fifth of games drawn; no link": partial(tournament, seat=0.15, draws=0.2),
    "Wolves win 95%; no link": partial(tournament, wolves_win=0.95),
    "Wolves lose 10 points for 10 of tendency": partial(tournament, wolves_win=0.5, link=-0.1),
    "Among bots: as good as a bot, deals uneven": partial(against_stand_in, spread=0.3),
    "Among bots: 20 points better": partial(against_stand_in, edge=0.2),
    "Among bots: no dual effect": dual_effect,
    "Among bots: slopes of +5 and −5 points": partial(dual_effect, link=0.05),
    "People as good as models": partial(against_stand_in, reruns=1, name="model"),
    "Allocations: no difference": allocations,
    "Allocations: 35 points apart": partial(allocations, gap=0.35),
    "A table of random players": partial(skills, policy=at_random, alone=False),
    "One bot among bots": partial(skills, policy=by_rule, alone=True),
}


@dataclass(frozen=True)
class Row:
    """`coverage` is among the studies that gave an interval, and `found` among all."""

    reported: float
    coverage: float | None
    error_ratio: float | None
    found: float
    null: bool

    @property
    def misses(self) -> bool:
        if self.coverage is None:
            return False
        alarming = self.null and self.found >= MOST_FALSE_ALARMS
        return self.coverage < LEAST_COVERAGE or self.error_ratio > MOST_ERROR_RATIO or alarming


def summarise(trials: list[Trial]) -> Row:
    null = all(trial.truth == 0 for trial in trials)
    given = [trial for trial in trials if trial.estimate.low is not None]
    if not given:
        return Row(0.0, None, None, 0.0, null)
    value, low, high, truth, critical = np.array(
        [(t.estimate.value, t.estimate.low, t.estimate.high, t.truth, t.critical) for t in given]
    ).T
    return Row(
        reported=len(given) / len(trials),
        coverage=float(np.mean((low <= truth) & (truth <= high))),
        error_ratio=float(np.mean((high - low) / (2 * critical)) / np.std(value - truth)),
        found=float(np.sum((low > 0) | (high < 0)) / len(trials)),
        null=null,
    )


def calibrate(study: Study, preset: str, studies: int) -> dict[str, Row]:
    allocating = getattr(study, "func", study) is allocations
    games = WerewolfConfig(preset=preset, design="allocations" if allocating else "random").games
    results = [study(derive_rng("calibration", preset, n), games) for n in range(studies)]
    return {figure: summarise([result[figure] for result in results]) for figure in results[0]}


def cells(figure: str, row: Row) -> str:
    if row.coverage is None:
        return "too few games | | "
    kind = "false alarms" if row.null else "power"
    found = "" if "_rate" in figure else f"{row.found:.1%} {kind}"
    given = f" of the {row.reported:.0%} given" if row.reported < 0.99 else ""
    return f"{row.coverage:.1%}{given}{' (miss)' * row.misses} | {row.error_ratio:.2f} | {found}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    columns = (f"{preset}: coverage | s.e. ratio | Found" for preset in PRESETS)
    print(f"| Scenario | Figure | {' | '.join(columns)} |\n|---|---|{'--:|' * 6}")
    missed = False
    for name, study in SCENARIOS.items():
        by_preset = [calibrate(study, preset, studies) for preset in PRESETS]
        for place, figure in enumerate(by_preset[0]):
            rows = [found[figure] for found in by_preset]
            missed |= any(row.misses for row in rows)
            line = " | ".join(cells(figure, row) for row in rows)
            print(f"| {'' if place else name} | `{figure}` | {line} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
