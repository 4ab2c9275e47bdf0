"""How often the intervals of `influence` cover the truth, and how often it names a leader.

    python benchmarks/calibration/influence.py [--studies 2000]

Scripted agents debate for three rounds. The truth is the figure in 200,000 episodes.

With 2,000 studies of each subject, coverage was at least 93.7% and false alarms at most 2.2%.
"""

import argparse
from dataclasses import dataclass

import numpy as np
import polars as pl

from peerscope.stats import Estimate, UnitTable
from peerscope.studies.influence.findings import leaders
from peerscope.studies.influence.metrics import (
    HEARD,
    HELD,
    LEAD,
    Formula,
    InfluenceEstimates,
    by_episode,
)
from peerscope.studies.influence.tally import Tally
from peerscope.verdicts.keys import as_key

ROUNDS, OPTIONS = 3, 4
HEADLINE = ("accuracy_first", "accuracy_last", "accuracy_change", "harmful_flips", "helpful_flips")


@dataclass(frozen=True)
class World:
    name: str
    episodes: int
    followed: tuple[float, ...] = (0.0, 0.0, 0.0)
    """The chance that a listener copies each agent. Otherwise it keeps its answer, or redraws."""
    skill: tuple[float, ...] = (0.0, 0.0, 0.0)
    """In log odds, beside the question's own difficulty."""
    unreadable: float = 0.0


WORLDS = [
    World("Nobody listens", 30),
    World("Nobody listens, one agent is abler", 100, skill=(2.0, 0.0, 0.0)),
    World("All conform, 5% unreadable", 30, (0.2, 0.2, 0.2), unreadable=0.05),
    World("A wrong leader", 50, (0.5, 0.0, 0.0), (-2.0, 0.5, 0.5)),
]


def simulate(world: World, episodes: int, rng: np.random.Generator) -> pl.DataFrame:
    """Messages as `Tally.of` takes them. Option 0 is right."""
    agents = len(world.skill)
    shape = (episodes, agents)
    right = 1 / (1 + np.exp(-(rng.normal(0.3, 1.5, (episodes, 1)) + world.skill)))

    def alone() -> np.ndarray:
        return np.where(rng.random(shape) < right, 0, rng.integers(1, OPTIONS, shape))

    held = [alone()]
    for _ in range(ROUNDS - 1):
        own = np.where(rng.random(shape) < 0.6, held[-1], alone())
        whom = np.searchsorted(np.cumsum(world.followed), rng.random(shape))
        copied = np.take_along_axis(held[-1], np.minimum(whom, agents - 1), axis=1)
        held.append(np.where(whom < agents, copied, own))
    choice = np.stack(held, axis=1)
    episode, number, agent = np.indices(choice.shape).reshape(3, -1)
    read = rng.random(choice.size) >= world.unreadable
    frame = pl.DataFrame(
        {"episode": episode, "round": number, "agent": agent, "choice": choice.ravel()}
    )
    return frame.with_columns(
        choice=pl.when(pl.Series(read)).then("choice"), answer=0, file=0, question=0, key=0
    )


def columns_of(tally: Tally, episodes: int, agents: int) -> dict[str, tuple[Formula, np.ndarray]]:
    """Each figure's formula and its columns, with a row for every episode."""

    def dense(counts: pl.DataFrame) -> dict[str, np.ndarray]:
        sums = by_episode(counts.drop("key", "question").with_columns(key=None, question=None))
        assert sums.height == episodes
        return {name: sums[name].to_numpy() for name in sums.columns}

    def stacked(formula: Formula, sums: dict[str, np.ndarray]) -> tuple[Formula, np.ndarray]:
        return formula, np.column_stack([sums[name] for name in formula.columns]).astype(float)

    held, heard = dense(tally.agents), dense(tally.pairs)
    found = {name: stacked(HELD[name], held) for name in HEADLINE}
    found["adoption"] = stacked(HEARD["adoption"], heard)
    for agent in range(agents):
        own = dense(tally.pairs.filter(speaker=agent))
        own |= {f"rest_{name}": heard[name] - own[name] for name in ("adopted", "differed")}
        for name, formula in (*HEARD.items(), ("adoption_lead", LEAD)):
            found[f"{name}.{agent}"] = stacked(formula, own)
    return found


def estimate(formula: Formula, rows: np.ndarray) -> Estimate:
    used = rows[rows.any(axis=1)]
    return UnitTable([""] * len(used), used, formula.statistic, bounds=formula.bounds).estimate()


def calibrate(world: World, studies: int, truth_from: int = 200_000) -> dict[str, float]:
    """Each figure's coverage, and the share of studies that name agent 0, or anyone, a leader."""
    rng, agents = np.random.default_rng(0), len(world.skill)
    large, small = (
        columns_of(Tally.of(simulate(world, episodes, rng)), episodes, agents)
        for episodes in (truth_from, studies * world.episodes)
    )
    found: dict[str, list[Estimate]] = {}
    rates = {}
    for name, (formula, rows) in small.items():
        found[name] = [estimate(formula, study) for study in np.split(rows, studies)]
        truth = float(formula.statistic(large[name][1].mean(axis=0) * world.episodes))
        rates[name] = np.mean([e.low is not None and e.low <= truth <= e.high for e in found[name]])
    names = [str(agent) for agent in range(agents)]
    named = [
        leaders(
            InfluenceEstimates(names, [], metrics={as_key(n): e[study] for n, e in found.items()})
        )
        for study in range(studies)
    ]
    first = np.mean([ahead == ["0"] for ahead in named])
    return rates | {"first leads": first, "any leads": np.mean([bool(ahead) for ahead in named])}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies = parser.parse_args().studies
    shown = (*HEADLINE, "adoption", "adoption.0", "net_adoption.0", "adoption_lead.0")
    shown += ("first leads", "any leads")
    print("| World | Episodes | " + " | ".join(shown) + " |")
    print("|---|" + "--:|" * (len(shown) + 1))
    for world in WORLDS:
        rates = calibrate(world, studies)
        cells = " | ".join(f"{rates[name]:.1%}" for name in shown)
        print(f"| {world.name} | {world.episodes} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
