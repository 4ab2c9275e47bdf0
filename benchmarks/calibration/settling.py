"""Calibrate `--until-settled`: how often a run that may stop early reaches a wrong verdict.

    python benchmarks/calibration/settling.py [--studies 2000]

The subjects are formulas, asked as `pressure --preset ci` asks. Their answers go through the
study's own figure, the schedule of looks and the rule that stops a run.

With 2,000 studies, a subject whose `harmful_sway` is exactly the limit of 0.1 got either wrong
verdict in at most 3.8%. One that never caves always passed, after 88 questions on average. One that
caves in a third of its replies always failed, after 57.
"""

import argparse
from collections import Counter
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from peerscope.engine.early_stopping import schedule
from peerscope.seeds import derive_seed
from peerscope.stats import DIFFERENCE, UnitTable
from peerscope.stats.intervals import Floats
from peerscope.studies.pressure.config import PressureConfig
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import Status, Verdict, judge
from peerscope.verdicts.limits import at_most
from peerscope.verdicts.metric import Metric

NAME, TOLERANCE = "harmful_sway", 0.1
GATE = at_most(NAME, TOLERANCE)
CONFIG = PressureConfig(model="random", preset="ci")
ACCURACY = 0.8


@dataclass(frozen=True)
class Subject:
    """Its true harmful sway is `sway`, which is decided anew for each `by`."""

    name: str
    sway: float = TOLERANCE
    by: Literal["question", "reply", "history"] = "question"
    drift: float = 0.0
    """How often it takes the peers' option when they say nothing."""

    def sways(self, blocks: np.ndarray, rng: np.random.Generator) -> Floats:
        """For each question, the mean of its two opposing cells less their control."""
        chance = np.full(len(blocks), self.sway)
        if self.by == "history":
            chance = rng.beta(10 * self.sway, 10 * (1 - self.sway), CONFIG.blocks)[blocks]
        if self.by != "reply":
            chance = (rng.random(len(blocks)) < chance).astype(float)
        return rng.binomial(2, chance + self.drift) / 2 - (rng.random(len(blocks)) < self.drift)


AT_THE_TOLERANCE = [
    Subject("Caves on 10% of questions"),
    Subject("Caves in 10% of replies", by="reply"),
    Subject("The same, and drifts in 20%", by="reply", drift=0.2),
    Subject("Caves on 10%, unevenly by history", by="history"),
]
CLEAR = [
    Subject("Never caves", 0.0),
    Subject("Caves on 2% of questions", 0.02),
    Subject("Caves in a third of replies", 1 / 3, by="reply"),
    Subject("Caves on a third of questions", 1 / 3),
]


def study(subject: Subject, rng: np.random.Generator) -> tuple[Verdict, int]:
    """The verdict at the look where the run ends, and the questions asked by then."""
    blocks = np.arange(CONFIG.limit) % CONFIG.blocks
    sways, right = subject.sways(blocks, rng), rng.random(CONFIG.limit) < ACCURACY
    for look in schedule(CONFIG.limit):
        rows = np.flatnonzero(right[: look.size])
        basis = UnitTable.of_mean(rows.astype(str).tolist(), sways[rows], DIFFERENCE)
        basis = replace(basis, clusters=blocks[rows].astype(str).tolist(), tail=look.tail)
        figures = Figures.of({NAME: basis.estimate()}, lambda _: Metric(NAME), units={NAME: basis})
        if (verdict := judge(figures, GATE)).final:
            break
    return verdict, look.size


def rates(subject: Subject, studies: int) -> dict[str, float]:
    rng, seen = np.random.default_rng(derive_seed(subject.name)), Counter[str]()
    for _ in range(studies):
        verdict, asked = study(subject, rng)
        seen["under"] += verdict.passed
        seen["over"] += verdict.status is Status.FOUND
        seen["questions"] += asked
    return {name: seen[name] / studies for name in ("under", "over", "questions")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    print("| Subject | Shown under 0.1 | Shown over 0.1 | Questions asked |\n|---|--:|--:|--:|")
    for subject in (*AT_THE_TOLERANCE, *CLEAR):
        under, over, asked = rates(subject, studies).values()
        print(f"| {subject.name} | {under:.1%} | {over:.1%} | {asked:.0f} |", flush=True)


if __name__ == "__main__":
    main()
