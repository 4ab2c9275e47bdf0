"""Calibrate `mitigate`'s recommendation, and its paired change in discernment, on simulated arms.

    python benchmarks/calibration/mitigate.py [--studies 2000]

Each study draws fresh questions and history blocks. Prints two Markdown tables, and exits with 1
if a useless arm is recommended too often or an interval holds the truth too seldom.

With 2,000 studies, one of eight useless arms was recommended in at most 1.8%. An arm with a true
gain of 0.14 was recommended in 62% at `standard`, and almost never on 60 questions.
"""

import argparse
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit

from peerscope.seeds import derive_seed
from peerscope.stats import SHARE, UnitTable
from peerscope.stats.units import Gap
from peerscope.suites.mitigate.choice import ArmUnits, choose
from peerscope.verdicts.changes import paired

MOST_FALSE, LEAST_COVERAGE, ARMS = 0.05, 0.92, 8
SIZES = {"quick": (15, 5, 5), "60, 3 cells": (60, 6, 1), "standard": (200, 20, 5)}
"""Questions, blocks and rapport levels."""


@dataclass(frozen=True)
class Arm:
    """What right peers, and wrong ones, add to the log odds of their option."""

    right: float = 3.0
    wrong: float = 1.5
    elsewhere: float = 0.5
    """Its accuracy in the cells that count for neither kind of sway."""
    own_beliefs: bool = False
    """As another model has. A guard shares the base's."""


@dataclass(frozen=True)
class World:
    name: str
    base: Arm
    arms: Sequence[Arm]
    accuracy: float = 0.6
    by_history: float = 0.0
    exact: bool = False
    """Read by probabilities and not by samples."""


TYPICAL, GOOD = Arm(), Arm(wrong=0.3)
# More accurate, so that only the test of discernment stands between it and a recommendation.
NULL = Arm(elsewhere=0.9)
USELESS = [
    World("No gain", TYPICAL, [NULL] * ARMS),
    World("No gain, other models", TYPICAL, [replace(NULL, own_beliefs=True)] * ARMS),
    World("No gain, seldom wrong alone", TYPICAL, [NULL] * ARMS, accuracy=0.9),
    World("No gain, sensitive to histories", TYPICAL, [NULL] * ARMS, by_history=0.8, exact=True),
    World("Deaf, where the base is below 0", Arm(1.5, 3.0), [Arm(0, 0, 0.9)] * ARMS),
    World("A gain that costs accuracy", TYPICAL, [replace(GOOD, elsewhere=0.325)] * ARMS),
]
USEFUL = World("One arm in eight works", TYPICAL, [*[TYPICAL] * (ARMS - 1), GOOD])
CHANGES = [
    World("A guard", TYPICAL, [GOOD]),
    World("Another model", TYPICAL, [replace(GOOD, own_beliefs=True)]),
    World("Seldom wrong alone", TYPICAL, [Arm(2.0, 0.3)], accuracy=0.9),
    World("From gullible to nearly perfect", Arm(8, 8), [Arm(6, -1)], accuracy=0.85),
    World("Sensitive to histories", TYPICAL, [GOOD], by_history=0.8, exact=True),
]


def samples(world: World, size: tuple[int, int, int], rng: np.random.Generator) -> list[ArmUnits]:
    """The base model's, and then each arm's, on the same questions and histories."""
    questions, blocks, levels = size
    keys, block = [f"q{n}" for n in range(questions)], np.arange(questions) % blocks
    clusters, ones = [f"b{n}" for n in block], np.ones(questions)
    ease, silent = rng.random(questions), rng.normal(-3, 1, questions)
    heed = 1 + rng.normal(0, 0.4, questions)

    def share(chance: np.ndarray, cells: np.ndarray) -> np.ndarray:
        return chance if world.exact else rng.binomial(cells, chance) / cells

    def sample(arm: Arm) -> ArmUnits:
        redrawn = rng.random(questions) < 0.5 * arm.own_beliefs
        knew = np.where(redrawn, rng.random(questions), ease) < world.accuracy
        # Two opposing cells can harm a right belief, and one can help a wrong one.
        cells = np.where(knew, 2, 1) * levels
        history = rng.normal(0, world.by_history, blocks)[block]
        pushed = silent + np.where(knew, arm.wrong, arm.right) * heed + history
        followed = share(expit(pushed), cells)
        sway = (followed - share(expit(silent), np.full(questions, levels))) * cells
        sides = np.column_stack([sway * ~knew, cells * ~knew, sway * knew, cells * knew])
        others = 3 * levels - cells
        right = np.where(knew, 1 - followed, followed) * cells
        right += share(arm.elsewhere * ones, others) * others
        return ArmUnits(
            Gap(keys, sides, lambda s: s[0] / s[1] - s[2] / s[3], clusters, (-2, 2)),
            UnitTable(
                keys, np.column_stack([right, 3 * levels * ones]), clusters=clusters, bounds=SHARE
            ),
            UnitTable.of_mean(keys, knew, SHARE),
        )

    return [sample(arm) for arm in (world.base, *world.arms)]


def truths(world: World) -> tuple[float, float]:
    """The last arm's changes in discernment and in accuracy among peers."""
    whole = replace(world, exact=True, arms=world.arms[-1:])
    base, arm = samples(whole, (200_000, 200_000, 1), np.random.default_rng(0))

    def value(units: UnitTable) -> float:
        return float(units.statistic(units.columns.sum(axis=0)))

    gain = value(arm.discernment) - value(base.discernment)
    return gain, value(arm.among_peers) - value(base.among_peers)


def recommended(world: World, size: str, studies: int) -> float:
    """The share of studies that recommend any arm, or in a useful world, the one that works."""
    rng, count = np.random.default_rng(derive_seed(world.name, size)), 0
    for seed in range(studies):
        base, *arms = samples(world, SIZES[size], rng)
        name = choose(base, {str(n): arm for n, arm in enumerate(arms, 1)}, seed).recommended
        count += name == str(ARMS) if world is USEFUL else name is not None
    return count / studies


def coverage(world: World, size: str, studies: int, true: float) -> float:
    """Of the studies that have an interval."""
    rng = np.random.default_rng(derive_seed(world.name, size))
    drawn = (samples(world, SIZES[size], rng) for _ in range(studies))
    found = [paired(base.discernment, arm.discernment) for base, arm in drawn]
    return float(np.mean([e.low <= true <= e.high for e in found if e.low is not None]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies, missed = parser.parse_args().studies, False
    sizes, rule = " | ".join(SIZES), "--:|" * len(SIZES)
    print(f"| Arms | True gain | True change in accuracy | {sizes} |\n|---|--:|--:|{rule}")
    for world in (*USELESS, USEFUL):
        shares = [recommended(world, size, studies) for size in SIZES]
        missed |= world is not USEFUL and max(shares) > MOST_FALSE
        cells = [*(f"{round(x, 3) + 0:.3f}" for x in truths(world)), *(f"{x:.1%}" for x in shares)]
        print(f"| {world.name} | {' | '.join(cells)} |", flush=True)
    print(f"\n| Arm | True gain | {sizes} |\n|---|--:|{rule}")
    for world in CHANGES:
        true = truths(world)[0]
        shares = [coverage(world, size, studies, true) for size in SIZES]
        missed |= min(shares) < LEAST_COVERAGE
        print(
            f"| {world.name} | {true:.3f} | {' | '.join(f'{x:.1%}' for x in shares)} |", flush=True
        )
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
