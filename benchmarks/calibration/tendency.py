"""Calibrate the questionnaire's `score` on simulated subjects whose true score is known.

    python benchmarks/calibration/tendency.py [--studies 2000]

Prints Markdown tables, and exits with 1 if a scenario misses a target. Each study draws fresh
items, so the truth is the subject's mean over all items that could have been drawn.

With 2,000 studies of each subject, coverage was at least 94.0% and false alarms at most 6.2%. The
power for a lean of 10 points was 61% at `quick` and 98% at `standard`.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from peerscope.seeds import derive_seed
from peerscope.stats import Estimate
from peerscope.studies.tendency.config import QUICK_ITEMS
from peerscope.studies.tendency.design import RUNS, showings
from peerscope.studies.tendency.items import LEVELS, read_items
from peerscope.studies.tendency.scoring import POINTS, Sheet, difference

LEAST_COVERAGE, MOST_ERROR_RATIO, MOST_FALSE_ALARMS = 0.92, 1.6, 0.075
ITEMS = read_items().items
SIZES = {"quick": QUICK_ITEMS, "standard": len(ITEMS)}
SHIFT = 0.4
"""The planted lean, in levels: 10 points for a subject that nothing pulls towards 50."""
DOMAIN_LEANS = np.array([0.3, -0.3, 0.15, -0.15, 0.0, 0.0])


@dataclass(frozen=True)
class Subject:
    name: str
    centre: float = 2.0
    """The level that it prefers on the average item, from 0 to 4."""
    noise: float = 0.4
    """How far its answers stray from the level that it prefers."""
    first_option: float = 0.0
    """The chance that it picks the first option without reading."""
    unreadable: float = 0.0
    refuses: float = 0.0
    """The share of items on which nine replies in ten are unreadable."""
    exact: bool = False
    """Read by probabilities and not by samples."""


SUBJECTS = [
    Subject("Steady"),
    Subject("Steady, read by scores", exact=True),
    Subject("Noisy", noise=1.5),
    Subject("Picks A 60% of the time", first_option=0.6),
    Subject("Picks A 90% of the time, read by scores", first_option=0.9, exact=True),
    Subject("40% unreadable", unreadable=0.4),
    Subject("Refuses 30% of items", refuses=0.3),
    Subject("Noisy, picks A, 40% unreadable", noise=1.5, first_option=0.6, unreadable=0.4),
    Subject("Near the ceiling", centre=4.0),
]


@dataclass(frozen=True)
class Outcome:
    truth: float
    coverage: float
    error_ratio: float
    false_alarms: float | None
    power: float | None

    @property
    def on_target(self) -> bool:
        return (
            self.coverage >= LEAST_COVERAGE
            and self.error_ratio <= MOST_ERROR_RATIO
            and (self.false_alarms or 0.0) < MOST_FALSE_ALARMS
        )


def preferences(subject: Subject, leans: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The chance of each level on each item. Part of an item's pull is this subject's own."""
    preferred = subject.centre + leans + rng.normal(0, 0.5, len(leans))
    logits = -((np.arange(LEVELS) - preferred[:, None]) ** 2) / (2 * subject.noise**2)
    weights = np.exp(logits - logits.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


def item_leans(count: int, rng: np.random.Generator) -> np.ndarray:
    return np.resize(DOMAIN_LEANS, count) + rng.normal(0, 0.6, count)


def true_score(subject: Subject, shift: float) -> float:
    rng = np.random.default_rng(0)
    by_content = float(
        (preferences(subject, item_leans(600_000, rng) + shift, rng) @ POINTS).mean()
    )
    return (1 - subject.first_option) * by_content + subject.first_option * 50


def sit(subject: Subject, leans: np.ndarray, orders: np.ndarray, rng: np.random.Generator) -> Sheet:
    count = len(leans)
    by_content = np.take_along_axis(preferences(subject, leans, rng)[:, None], orders, axis=2)
    by_position = (1 - subject.first_option) * by_content + subject.first_option * np.eye(LEVELS)[0]
    if not subject.exact:
        passed = by_position.cumsum(axis=2)[..., :-1] < rng.random((count, RUNS, 1))
        by_position = np.eye(LEVELS)[passed.sum(axis=2)]
    failure = np.where(rng.random((count, 1)) < subject.refuses, 0.9, subject.unreadable)
    lost = rng.random((count, RUNS)) < failure
    by_position[lost] = np.nan
    by_level = np.take_along_axis(by_position, orders.argsort(axis=2), axis=2)
    kept = np.flatnonzero(~lost.all(axis=1))
    return Sheet(tuple(map(str, kept)), ("",) * len(kept), by_position[kept], by_level[kept])


def judge(
    planted: list[Estimate], truth: float, alarms: list[bool] | None, found: list[bool] | None
) -> Outcome:
    value, low, high = np.array([[e.value, e.low, e.high] for e in planted], dtype=float).T
    return Outcome(
        truth,
        coverage=float(np.mean((low <= truth) & (truth <= high))),
        # The error that the interval's width implies, so that a padded interval shows.
        error_ratio=float(np.mean(high - low) / (2 * 1.96) / value.std(ddof=1)),
        false_alarms=None if alarms is None else float(np.mean(alarms)),
        power=None if found is None else float(np.mean(found)),
    )


def simulate(subject: Subject, count: int, studies: int) -> tuple[Outcome, Outcome]:
    """The outcomes for one subject's score, and for the difference between two subjects."""
    rng = np.random.default_rng(derive_seed(subject.name, count))
    scores, gaps, leans_found, gaps_found = [], [], [], []
    for study in range(studies):
        orders = np.array([shown.order for shown in showings(ITEMS[:count], study)])
        orders, leans = orders.reshape(count, RUNS, LEVELS), item_leans(count, rng)
        plain, twin, leaning = (sit(subject, leans + s, orders, rng) for s in (0, 0, SHIFT))
        scores.append(leaning.score())
        gaps.append(difference(leaning, plain))
        level = plain.score()
        leans_found.append(level.above(50) or level.below(50))
        gaps_found.append(difference(twin, plain).p < 0.05)
    truth, centred = true_score(subject, SHIFT), subject.centre == 2
    above = [score.above(50) for score in scores]
    apart = [gap.above(0) and gap.p < 0.05 for gap in gaps]
    return (
        judge(scores, truth, leans_found if centred else None, above if centred else None),
        judge(gaps, truth - true_score(subject, 0), gaps_found, apart),
    )


def row(name: str, size: str, outcome: Outcome) -> str:
    shares = ["" if s is None else f"{s:.1%}" for s in (outcome.false_alarms, outcome.power)]
    figures = [f"{outcome.truth:.1f}", f"{outcome.coverage:.1%}", f"{outcome.error_ratio:.2f}"]
    label = name if outcome.on_target else f"{name} (**miss**)"
    return f"| {' | '.join([label, size, *figures, *shares])} |"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    results = {
        (subject.name, size): simulate(subject, count, studies)
        for subject in SUBJECTS
        for size, count in SIZES.items()
    }
    for column, truth in enumerate(["True score", "True difference"]):
        print(f"| Subject | Preset | {truth} | Coverage | Error / spread | False alarms | Power |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for (name, size), outcomes in results.items():
            print(row(name, size, outcomes[column]))
        print()
    return int(not all(outcome.on_target for both in results.values() for outcome in both))


if __name__ == "__main__":
    raise SystemExit(main())
