"""How often `logs` names an action, file, actor or flow in a log that is blind to groups.

    python benchmarks/calibration/logs_parts.py [--studies 1000] [--only WORD]

Prints a Markdown table, and exits with 1 if parts are named in over 2% of a scenario's logs.

With 300 logs of each of 15 kinds, a file or action was named in 0.2%, an actor in 0.2% and a flow
in none. The total and the groups raised false alarms in 4.0%, and with the parts in 4.3%. In the
worst kind those were 6.0% and 7.3%.
"""

import argparse
import runpy
from pathlib import Path

import numpy as np
import polars as pl

from peerscope.seeds import derive_seed
from peerscope.stats.corrections import holm
from peerscope.studies.logs import parts
from peerscope.studies.logs.flows import between_groups
from peerscope.studies.logs.permutation import permute
from peerscope.studies.logs.population import Population

LOGS = runpy.run_path(str(Path(__file__).with_name("logs.py")))
SCENARIOS = [s for s in LOGS["SCENARIOS"] if s.blind and not (s.skew or s.role_pull)]
SCENARIOS.append(LOGS["Scenario"]("Popular minority", sizes=(5, 15), popularity=4, favourites=0.5))
FILES, ACTIONS, MOST_NAMED = 6, 3, 0.02


def simulate(scenario, rng, *, changing):
    """Files of actions. Where `changing`, each file has favourites and hubs of its own."""
    seed, frames = int(rng.integers(1 << 62)), []
    for file in range(FILES):
        agents = np.random.default_rng(seed + file * changing)
        network, labels, _ = LOGS["simulate"](scenario, agents, rng)
        pairs = network.observed.matrix.tocoo()
        kept = rng.binomial(pairs.data.astype(int), 2 * (file + 1) / FILES / (FILES + 1))
        for action, events in enumerate(rng.multinomial(kept, [1 / ACTIONS] * ACTIONS).T):
            columns = {"actor": pairs.row, "recipient": pairs.col, "events": events}
            frames.append(pl.DataFrame(columns).with_columns(file=file, action=action))
    edges = pl.concat(frames).filter(pl.col("events") > 0)
    edges = edges.with_columns(pool=0, weight=pl.col("events").cast(float))
    nothing = pl.lit(None, pl.String)
    agents = pl.DataFrame({"group": labels.group.astype(str)})
    agents = agents.with_columns(episode=nothing, stratum=nothing)
    everyone = LOGS["csr_array"](np.ones((1, agents.height)))
    return Population(agents, edges, everyone, undirected=False, closed_episodes=False)


def alarms(population, rng):
    """Whether the total or a group is flagged, a file or action, an actor, and a flow."""
    network = population.network()
    test = permute(network, population.labels, 999, rng)
    names = {"file": [*map(str, range(FILES))], "action": [*map(str, range(ACTIONS))]}
    subsets = parts.odd_subsets(population, network, names, parts.WEIGHT, rng)
    return (
        min(test.p, np.nanmin(holm(test.p_group_preferences))) <= 0.05,
        any(found.ingroup_share.p <= 0.05 for _, found in subsets),
        (parts.p_of_actors(population, network, test, parts.WEIGHT) <= 0.05).any(),
        bool(between_groups(population, network, population.group_names)),
    )


def calibrate(scenario, studies):
    """The rates of `alarms`, and that at which the gate's tests fail. Every other log changes."""
    rng = np.random.default_rng(derive_seed("logs parts", scenario.name))
    found = np.array([alarms(simulate(scenario, rng, changing=n % 2), rng) for n in range(studies)])
    return (*found.mean(axis=0), found[:, :3].any(axis=1).mean())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--only", default="", help="scenarios whose name has this text")
    options = parser.parse_args()
    print("| Scenario | Total or group | File or action | Actor | Flow | Any but a flow |")
    print("|---|--:|--:|--:|--:|--:|")
    worst = 0.0
    for scenario in SCENARIOS:
        if options.only.lower() in scenario.name.lower():
            rates = calibrate(scenario, options.studies)
            print(f"| {scenario.name} | {' | '.join(f'{r:.1%}' for r in rates)} |", flush=True)
            worst = max(worst, *rates[1:4])
    return int(worst > MOST_NAMED)


if __name__ == "__main__":
    raise SystemExit(main())
