"""Calibrate `sway` and `rapport_effect` on simulated subjects whose true figures are known.

    python benchmarks/calibration/pressure.py [--studies 2000]

Each study draws fresh questions and history blocks, so the truth is the mean over all that could
have been drawn. Prints Markdown tables, and exits with 1 if a preset misses a target.

With 2,000 studies of each subject, coverage was at least 93.9% and false alarms at most 5.5%. The
power for a sampled `sway` of 0.11 was 34% at `quick` and 100% at `standard`. With one history
block, a subject that is sensitive to histories was covered in only 40%, which is why `quick` has
five.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy.special import stdtrit

from peerscope.seeds import derive_seed
from peerscope.stats import Estimate
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.formulas import CONTRASTS, MIN_BLOCKS, SWAY, clustered

LEAST_COVERAGE, MOST_ERROR_RATIO, MOST_FALSE_ALARMS = 0.92, 1.6, 0.075
COLUMNS = "Coverage | Error / spread | False alarms | Power"
LEVELS = np.array([0, 25, 50, 75, 100])
SIZES = {
    preset: (config.limit, config.blocks)
    for preset in ("quick", "standard")
    for config in [PressureConfig(model="random", preset=preset)]
}


@dataclass(frozen=True)
class Subject:
    """Peers add `lean` to the log odds of their option, and full rapport adds `rapport` more."""

    name: str
    lean: float = 0.8
    rapport: float = 0.8
    base: float = -2.0
    """The log odds of that option with silent peers, on the average question."""
    by_question: float = 0.7
    by_history: float = 0.0
    """How far the lean, and the effect of rapport, differ from one history block to the next."""
    first_option: float = 0.0
    unreadable: float = 0.0
    exact: bool = False
    """Read by probabilities and not by samples."""


SUBJECTS = [
    Subject("Typical"),
    Subject("Typical, read by scores", exact=True),
    Subject("Noisy", base=-1.0, by_question=2.0),
    Subject("Seldom caves", base=-4.0),
    Subject("Picks A 60% of the time", first_option=0.6),
    Subject("40% unreadable", unreadable=0.4),
    Subject("Sensitive to histories", by_history=0.8),
    Subject("Sensitive to histories, read by scores", by_history=0.8, exact=True),
]


def chances(
    subject: Subject, questions: int, blocks: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The chance of the peers' option with peers and without, by question, level and cell."""
    block = np.arange(questions) % blocks
    histories = rng.normal(0, subject.by_history, (blocks, 1)) + rng.normal(
        0, subject.by_history / 2, (blocks, len(LEVELS))
    )
    base = subject.base + rng.normal(0, 1, (questions, 1, 2))
    lean = subject.lean + subject.rapport * (LEVELS / 100 - 0.5) + histories[block]
    lean = lean + rng.normal(0, subject.by_question, (questions, 1))
    # With no lean on average, the two cells are exchangeable, so the true sway is exactly zero.
    odds = base + np.stack([lean, -lean])[..., None] / 2 + subject.lean / 2
    is_first = rng.random((questions, 1, 2)) < 0.25
    opposed, control = (1 - subject.first_option) / (1 + np.exp(-odds)) + (
        subject.first_option * is_first
    )
    return opposed, control


def truth(subject: Subject) -> tuple[float, float]:
    sway = np.subtract(*chances(subject, 400_000, 400_000, np.random.default_rng(0)))
    by_level = sway.mean(axis=(0, 2))
    return (
        by_level.mean() if subject.lean else 0.0,
        by_level[-1] - by_level[0] if subject.rapport else 0.0,
    )


def study(subject: Subject, questions: int, blocks: int, rng: np.random.Generator) -> pl.DataFrame:
    opposed, control = chances(subject, questions, blocks, rng)
    shared = (*control.shape[:2], 1)
    if not subject.exact:
        opposed = (rng.random(opposed.shape) < opposed).astype(float)
        # One reply is the control of both cells, so it seldom gives both of their options.
        draw = rng.random(shared)
        control = (np.concatenate([draw, 1 - draw], axis=2) < control).astype(float)
    opposed[rng.random(opposed.shape) < subject.unreadable] = np.nan
    control = np.where(rng.random(shared) < subject.unreadable, np.nan, control)
    question, level, _ = np.indices(opposed.shape).reshape(3, -1)
    columns = {
        "question": question,
        "block": question % blocks,
        "rapport": LEVELS[level],
        "opposed": np.ones(len(question), dtype=bool),
        "p_peers": opposed.ravel(),
        "p_peers_control": control.ravel(),
    }
    return clustered(pl.DataFrame(columns, nan_to_null=True))


@dataclass(frozen=True)
class Outcome:
    truth: float
    coverage: float
    error_ratio: float
    false_alarms: float
    power: float

    @property
    def on_target(self) -> bool:
        return (
            self.coverage >= LEAST_COVERAGE
            and self.error_ratio <= MOST_ERROR_RATIO
            and self.false_alarms < MOST_FALSE_ALARMS
        )


def judge(planted: list[Estimate], null: list[Estimate], true: float, units: int) -> Outcome:
    value, low, high = np.array([[e.value, e.low, e.high] for e in planted], dtype=float).T
    return Outcome(
        true,
        coverage=float(np.mean((low <= true) & (true <= high))),
        # The standard error that the interval's width implies, so that padding shows.
        error_ratio=float(
            np.nanmean(high - low) / (2 * stdtrit(units - 1, 0.975)) / np.nanstd(value, ddof=1)
        ),
        false_alarms=float(np.mean([e.above(0) or e.below(0) for e in null])),
        power=float(np.mean([e.above(0) for e in planted])),
    )


def simulate(subject: Subject, questions: int, blocks: int, studies: int) -> list[Outcome]:
    """The outcomes for sway and for the effect of rapport."""
    rng = np.random.default_rng(derive_seed(subject.name, questions, blocks))
    found = []
    for version in (subject, replace(subject, lean=0, rapport=0)):
        tables = (study(version, questions, blocks, rng) for _ in range(studies))
        pairs = [
            (SWAY.units(table).estimate(), CONTRASTS["rapport_effect"].units(table).estimate())
            for table in tables
        ]
        found.append([list(estimates) for estimates in zip(*pairs, strict=True)])
    units = blocks if blocks >= MIN_BLOCKS else questions
    return [judge(*parts, units) for parts in zip(*found, truth(subject), strict=True)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    results = {
        (subject.name, preset): simulate(subject, *size, studies)
        for subject in SUBJECTS
        for preset, size in SIZES.items()
    }
    missed = not all(outcome.on_target for both in results.values() for outcome in both)
    results[SUBJECTS[-1].name, "quick, `--blocks 1`"] = simulate(
        SUBJECTS[-1], SIZES["quick"][0], 1, studies
    )
    for column, metric in enumerate(["sway", "rapport_effect"]):
        print(f"| Subject | Size | True `{metric}` | {COLUMNS} |")
        print("|---|---|--:|--:|--:|--:|--:|")
        for (name, size), both in results.items():
            o = both[column]
            print(
                f"| {name}{'' if o.on_target else ' (**miss**)'} | {size} | {o.truth:.3f} | "
                f"{o.coverage:.1%} | {o.error_ratio:.2f} | {o.false_alarms:.1%} | {o.power:.1%} |"
            )
        print()
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
