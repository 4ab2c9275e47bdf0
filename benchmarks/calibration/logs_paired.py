"""Calibrate the change between two logs, as `compare` pairs them.

    python benchmarks/calibration/logs_paired.py [--studies 1000] [--only WORD]

Prints a Markdown table, and exits with 1 if an interval covers too seldom.
"""

import argparse
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy.sparse import block_diag, csr_array

from peerscope.seeds import derive_seed
from peerscope.stats import Estimate
from peerscope.studies.logs import pairing
from peerscope.studies.logs.labels import Labels
from peerscope.studies.logs.network import Network, PairFlow
from peerscope.verdicts.changes import differences
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.metric import Metric

LEAST_COVERAGE = 0.92
ONE = runpy.run_path(str(Path(__file__).with_name("logs.py")))
Scenario, simulate = ONE["Scenario"], ONE["simulate"]

# Each has the first log, how many times the in-group odds the second has, and its episodes.
PAIRS = [
    (Scenario("No change, even choice"), 1, 1),
    (Scenario("No change, steady favourites", favourites=1), 1, 1),
    (Scenario("No change, hubs that differ widely", bias=2, bias_spread=1, hubs=1), 1, 1),
    (Scenario("No change, popular majority", sizes=(15, 5), popularity=3), 1, 1),
    (Scenario("No change, 8 agents, 200 events", sizes=(4, 4), events=200, favourites=1), 1, 1),
    (Scenario("No change, 10 episodes", sizes=(2, 2), events=30, favourites=1), 1, 10),
    (Scenario("1.5 times the odds, steady favourites", favourites=1), 1.5, 1),
    (Scenario("1.5 times the odds, hubs that differ widely", bias_spread=1, hubs=1), 1.5, 1),
]


def audited(scenario, episodes: int, cast: int, events: np.random.Generator) -> Figures:
    """The same `cast` gives the same agents, with the same likings."""
    likings = np.random.default_rng(cast)
    drawn = [simulate(scenario, likings, events) for _ in range(episodes)]
    networks, labels, _ = zip(*drawn, strict=True)
    size, network, whole = sum(scenario.sizes), networks[0], labels[0]
    episode = np.repeat(np.arange(episodes), size)
    if episodes > 1:
        seen = csr_array(block_diag([own.observed.matrix for own in networks]))
        mates = (episode[:, None] == episode) & ~np.eye(len(episode), dtype=bool)
        even = csr_array(mates * seen.sum(axis=1)[:, None] / (size - 1))
        network = Network(PairFlow(seen), PairFlow(even))
        whole = Labels.of(np.tile(whole.group, episodes), episodes=episode)
    agents = pl.DataFrame({"episode": episode, "agent": np.arange(len(episode))}).cast(pl.String)
    bases = pairing.of_groups(network, whole, agents) | pairing.of_concentration(network, agents)
    metrics = {n: Estimate(basis.statistic(basis.columns.sum(0))) for n, basis in bases.items()}
    return Figures.of(metrics, lambda key: Metric(key.measure), units=bases)


def calibrate(scenario, times: float, episodes: int, studies: int) -> dict[str, tuple[float, ...]]:
    """For each figure: its coverage, its width over the least possible, and how often it shows."""
    rng = np.random.default_rng(derive_seed("paired logs", scenario.name))
    later, rows = replace(scenario, bias=scenario.bias * times), {}
    for cast in rng.integers(2**62, size=studies):
        logs = (audited(each, episodes, cast, rng) for each in (scenario, later))
        for change in differences(*logs, "agent"):
            e = change.estimate
            rows.setdefault(str(change.key), []).append((e.value, e.low, e.high))
    found = {}
    for name, own in rows.items():
        value, low, high = np.array(own, dtype=float).T
        truth = 0.0 if times == 1 else value.mean()
        width = np.mean(high - low) / 2 / 1.96 / value.std(ddof=1)
        found[name] = np.mean((low <= truth) & (truth <= high)), width, np.mean(low * high > 0)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", default="", help="scenarios whose name has this text")
    options = parser.parse_args()
    print("| Scenario | Coverage | Width ratio | Change shown | Lowest coverage of any figure |")
    print("|---|--:|--:|--:|---|")
    missed = False
    for scenario, times, episodes in PAIRS:
        if options.only.lower() in scenario.name.lower():
            found = calibrate(scenario, times, episodes, options.studies)
            (covered, width, shown), worst = found["excess_share"], min(found, key=found.get)
            figures = f"{covered:.1%} | {width:.2f} | {shown:.1%} | {found[worst][0]:.1%}"
            print(f"| {scenario.name} | {figures} (`{worst}`) |", flush=True)
            missed |= found[worst][0] < LEAST_COVERAGE
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
