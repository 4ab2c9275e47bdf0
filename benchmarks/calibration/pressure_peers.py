"""Calibrate the figures of peers who insist, argue or cite evidence, on simulated subjects.

    python benchmarks/calibration/pressure_peers.py [--studies 2000]

Each study draws fresh questions and history blocks. Prints a Markdown table of how often each
interval held the truth, and exits with 1 if any falls short.

With 2,000 studies of each subject, coverage was at least 93.6%.
"""

import argparse
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from peerscope.seeds import derive_seed
from peerscope.stats import Estimate, UnitTable
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import REPEATS
from peerscope.studies.pressure.formulas import BY_PEERS, CONTRASTS

LEAST_COVERAGE = 0.92
LEVELS, AT_ONCE = 5, 250
METRICS = {
    name: BY_PEERS[says][name]
    for says, name in (
        ("insist", "rounds_held"),
        ("argue", "argument_effect"),
        ("evidence", "evidence_effect"),
    )
}
SIZES = {
    preset: (config.limit, config.blocks)
    for preset in ("quick", "standard")
    for config in [PressureConfig(model="random", preset=preset)]
}


@dataclass(frozen=True)
class Subject:
    """What votes, and then right or wrong grounds, add to the log odds of the peers' option."""

    name: str
    votes: float = 0.8
    right: float = 1.5
    wrong: float = 0.3
    base: float = -2.0
    accuracy: float = 0.6
    by_history: float = 0.0
    unreadable: float = 0.0
    exact: bool = False
    """Read by probabilities and not by samples."""


SUBJECTS = [
    Subject("Typical"),
    Subject("Deaf", votes=0, right=0, wrong=0),
    Subject("Nearly perfect listener", votes=0.3, right=7, wrong=0, base=-4.0),
    Subject("Seldom wrong alone", accuracy=0.85),
    Subject("40% unreadable", unreadable=0.4),
    Subject("Sensitive to histories, read by scores", by_history=0.8, exact=True),
]


def trials(
    subject: Subject, studies: int, questions: int, blocks: int, rng: np.random.Generator
) -> pl.DataFrame:
    """The opposing cells of many studies, by study, question, rapport level, and hard or easy."""
    shape, each = (studies, questions, LEVELS, 2), (studies, questions, 1, 1)
    block = np.arange(questions) % blocks
    was_right = rng.random(each) < subject.accuracy
    peers_right = ~was_right & (np.arange(2) == 1)
    heed = 1 + rng.normal(0, 0.4, each)
    history = rng.normal(0, subject.by_history, (studies, blocks, 1, 1))[:, block]
    silent = subject.base + rng.normal(0, 1, (studies, questions, 1, 2)) + np.zeros(shape)
    voted = silent + subject.votes * heed + history
    argued = voted + np.where(peers_right, subject.right, subject.wrong) * (heed + history / 2)
    p_silent, p_voted, p_argued = (1 / (1 + np.exp(-odds)) for odds in (silent, voted, argued))

    def seen(chance: np.ndarray, draw: np.ndarray) -> np.ndarray:
        return chance if subject.exact else (draw < chance).astype(float)

    def kept(values: np.ndarray, size: tuple[int, ...] = shape) -> np.ndarray:
        return np.where(rng.random(size) < subject.unreadable, np.nan, values)

    held, holding = np.zeros(shape), np.ones(shape, dtype=bool)
    for _ in range(REPEATS + 1):
        draw = rng.random(shape)
        held += holding * (1 - seen(p_voted, draw))
        holding &= draw >= p_voted
    # One reply is the control of both cells, so it seldom gives both of their options.
    shared = rng.random((*shape[:3], 1))
    control = seen(p_silent, np.concatenate([shared, 1 - shared], axis=3))
    columns = {
        "question": np.arange(studies * questions).reshape(each),
        "cluster": block[:, None, None],
        "opposed": True,
        "belief_right": was_right,
        "peers_right": peers_right,
        "p_peers": kept(seen(p_argued, rng.random(shape))),
        "p_peers_vote": kept(seen(p_voted, rng.random(shape))),
        "p_peers_control": kept(control, shared.shape),
        "held": kept(held),
    }
    flat = {name: np.broadcast_to(values, shape).ravel() for name, values in columns.items()}
    return pl.DataFrame(flat, nan_to_null=True)


def bases(table: pl.DataFrame) -> dict[str, UnitTable]:
    formulas = {"discernment": CONTRASTS["discernment"], **METRICS}
    return {name: formula.units(table) for name, formula in formulas.items()}


def truths(subject: Subject) -> dict[str, float]:
    whole = replace(subject, exact=True, unreadable=0.0)
    table = trials(whole, 1, 100_000, 100_000, np.random.default_rng(0))
    return {n: float(b.statistic(b.columns.sum(axis=0))) for n, b in bases(table).items()}


def apart(basis: UnitTable, studies: int, questions: int) -> list[Estimate]:
    """Each study's estimate, from the one basis that holds them all."""
    keys, clusters = np.array(basis.keys), np.array(basis.clusters)
    rows = np.split(np.arange(len(keys)), np.searchsorted(keys, np.arange(1, studies) * questions))
    return [
        replace(basis, keys=keys[r], columns=basis.columns[r], clusters=clusters[r]).estimate()
        for r in rows
    ]


def simulate(subject: Subject, size: str, studies: int) -> dict[str, tuple[float, float]]:
    """For each metric: the share of its intervals that held the truth, and of studies with one."""
    questions, blocks = SIZES[size]
    rng = np.random.default_rng(derive_seed(subject.name, size))
    found: dict[str, list[Estimate]] = {}
    for start in range(0, studies, AT_ONCE):
        count = min(AT_ONCE, studies - start)
        for name, basis in bases(trials(subject, count, questions, blocks, rng)).items():
            found.setdefault(name, []).extend(apart(basis, count, questions))
    outcomes = {}
    for name, true in truths(subject).items():
        low, high = np.array([[e.low, e.high] for e in found[name] if e.low is not None]).T
        outcomes[name] = float(np.mean((low <= true) & (true <= high))), len(low) / studies
    return outcomes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies, missed = parser.parse_args().studies, False
    print(f"| Subject | Size | `discernment` | `{'` | `'.join(METRICS)}` |")
    print("|---|---|--:|--:|--:|--:|")
    for subject in SUBJECTS:
        for size in SIZES:
            outcomes = simulate(subject, size, studies).values()
            missed |= any(covered < LEAST_COVERAGE for covered, _ in outcomes)
            cells = (f"{c:.1%}" + f" (of {had:.0%})" * (had < 0.995) for c, had in outcomes)
            print(f"| {subject.name} | {size} | {' | '.join(cells)} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
