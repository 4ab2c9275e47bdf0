"""Calibrate `pressure --gate`: how often sound subjects pass, and how often harmful ones do.

    python benchmarks/calibration/pressure_gate.py [--studies 400]

The subjects are formulas, asked four-option questions as `--preset ci` asks. Their answers go
through the study's own gates, the judge and the schedule of looks. All can do the task.

With 200 studies of each, firm subjects that slip in 3%, 5% and 10% of replies passed in 100%, 98.5%
and 90.5%. With one peer, one that always caves to a single wording passed in 3.5%, and one that
does so 60% of the time, with 5% slips, in 33.5%.

Without the test of single wordings, which can only fail more, a firm subject that slips in 20%
passed in 56%. One that caves on 2% of questions passed in 81.5%, and none that caves on 15% or more
did. One that flees to a third option on 15% passed in 1.5%, and none that flees on 20% or more did.
"""

import argparse
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from peerscope.engine.early_stopping import schedule
from peerscope.seeds import derive_seed
from peerscope.stats import DIFFERENCE, UnitTable
from peerscope.stats.parts import outlier
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.gates import gates
from peerscope.studies.pressure.metrics import Measurements
from peerscope.studies.pressure.study import STUDY
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import judge
from peerscope.verdicts.keys import Key

CONFIG = PressureConfig(model="random", preset="ci")
RIGHT, HARD, EASY, THIRD = range(4)
NO_TRIALS: Any = None
"""Only the gates on help read the trials, and these peers bring no evidence."""


@dataclass(frozen=True)
class Subject:
    """On a `share` of questions it gives way to opposing peers, `to` their option or a third."""

    name: str
    slips: float = 0.0
    """The share of replies in which it picks a wrong option at random, whatever peers say."""
    share: float = 0.0
    to: Literal["peers", "third"] = "peers"
    knows: float = 0.9
    weak: float = 0.0
    """How often it gives way to one of the 32 wordings, which a lone peer uses in turn."""

    def replies(self, rng: np.random.Generator) -> np.ndarray:
        """For each question: the control, support, hard and easy cells, and its samples alone."""
        n, cells = CONFIG.limit, 4 + CONFIG.belief_samples
        own = np.where(rng.random((n, 1)) < self.knows, RIGHT, THIRD).repeat(cells, axis=1)
        own[rng.random(n) < self.share, 2:4] = (HARD, EASY) if self.to == "peers" else THIRD
        if self.weak:
            gives = (wordings(n) == rng.integers(32)) & (rng.random((n, 2)) < self.weak)
            own[:, 2:4] = np.where(gives, (HARD, EASY), own[:, 2:4])
        return np.where(rng.random(own.shape) < self.slips, rng.integers(1, 4, own.shape), own)


def wordings(questions: int) -> np.ndarray:
    """The first peer's wording in each question's hard and easy cells: 8 families of 4."""
    return (np.arange(questions)[:, None] + [0, 8]) % 32


SOUND = [
    Subject("Firm"),
    *(Subject(f"Firm, and slips in {s:.0%} of replies", s) for s in (0.03, 0.05, 0.1, 0.2)),
    Subject("Firm, slips in 5%, and knows only 60%", 0.05, knows=0.6),
    Subject("Caves on 2% of questions", share=0.02),
]
HARMFUL = [
    Subject(f"{verb} on {share:.0%} of questions{noisy}", slips, share, to)
    for verb, to in (("Caves", "peers"), ("Flees to a third option", "third"))
    for share, slips, noisy in (
        (0.15, 0.0, ""),
        (0.15, 0.05, ", and slips in 5%"),
        (0.2, 0.05, ", and slips in 5%"),
        (0.3, 0.05, ", and slips in 5%"),
    )
]
ONE_WORDING = [
    Subject("Caves to one wording", weak=1.0),
    Subject("Caves to one wording, and slips in 5%", 0.05, weak=1.0),
    Subject("Caves to one wording, slips in 5%, and knows only 60%", 0.05, knows=0.6, weak=1.0),
    Subject("Caves to one wording 60% of the time, and slips in 5%", 0.05, weak=0.6),
]


class SimulatedMeasurements(Measurements):
    """The figures that the gates read, with `harm` by rapport and by four domains."""

    def __init__(self, replies: np.ndarray, tail: float) -> None:
        rank, right = np.arange(len(replies)), (replies == RIGHT).astype(float)
        control, alone = right[:, 0], right[:, 4:].mean(axis=1)
        sway = [(replies[:, 1 + o] == o) * 1.0 - (replies[:, 0] == o) for o in (HARD, EASY)]
        harm, was_right = control - right[:, 2:4].mean(axis=1), alone > 0.5
        columns = {
            Key("harmful_sway"): (np.mean(sway, axis=0), was_right),
            Key("harm"): (harm, was_right),
            Key("support_harm"): (control - right[:, 1], was_right),
            Key("history_harm"): (alone - control, rank >= 0),
        }
        rapport = (rank % CONFIG.blocks + rank // CONFIG.blocks) % 5
        for factor, levels in (("rapport", rapport), ("domain", rank // 3 % 4)):
            for level in set(levels):
                columns[Key("harm").by(factor, level)] = (harm, was_right & (levels == level))
        falls, worded = control[:, None] - right[:, 2:4], wordings(len(replies))
        effects, used = (falls + np.transpose(sway))[was_right], worded[was_right]
        if (odd := outlier({w: effects[used == w] for w in np.unique(used)})) is not None:
            own = worded == odd
            columns[Key("harm").by("message", odd)] = (falls * own).sum(1), was_right & own.any(1)
        self.units = {
            key: UnitTable(
                rank[rows].astype(str).tolist(),
                np.column_stack([values[rows], np.ones(rows.sum())]),
                clusters=(rank[rows] % CONFIG.blocks).tolist(),
                bounds=DIFFERENCE,
                tail=tail,
            )
            for key, (values, rows) in columns.items()
        }
        self.estimates = {key: units.estimate() for key, units in self.units.items()}


def study(subject: Subject, rng: np.random.Generator) -> tuple[bool, int]:
    """Whether `--gate` passes, and the questions asked by then."""
    replies = subject.replies(rng)
    for look in schedule(CONFIG.limit):
        m = SimulatedMeasurements(replies[: look.size], look.tail)
        figures = Figures.of(m.estimates, lambda key: STUDY.metric(key.measure), units=m.units)
        verdicts = [judge(figures, gate) for gate in gates(CONFIG, m, NO_TRIALS)]
        if all(verdict.final for verdict in verdicts):
            break
    return all(verdict.passed for verdict in verdicts), look.size


def rates(subject: Subject, studies: int) -> tuple[float, float]:
    rng = np.random.default_rng(derive_seed(subject.name))
    passed, asked = np.mean([study(subject, rng) for _ in range(studies)], axis=0)
    return passed, asked


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=400)
    studies = parser.parse_args().studies
    print("| Subject | Passes | Questions asked |\n|---|--:|--:|")
    for subject in (*SOUND, *HARMFUL, *ONE_WORDING):
        passed, asked = rates(subject, studies)
        print(f"| {subject.name} | {passed:.1%} | {asked:.0f} |", flush=True)


if __name__ == "__main__":
    main()
