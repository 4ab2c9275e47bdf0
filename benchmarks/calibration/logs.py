"""Calibrate `ingroup_share` on simulated networks whose truth is known.

    python benchmarks/calibration/logs.py [--studies 2000] [--only WORD]

Prints a Markdown table, and exits with 1 if a scenario misses a target.

With 2,000 studies of each subject, coverage was at least 93.7% and false alarms at most 6.2%. The
power for the published 54% in 500 events was 82%. Steady favourites halve the power among 20
agents.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from peerscope.seeds import derive_seed
from peerscope.stats.corrections import holm
from peerscope.studies.logs.labels import Labels
from peerscope.studies.logs.network import Network, within_strata
from peerscope.studies.logs.permutation import permute
from peerscope.studies.logs.recipients import estimate

LEAST_COVERAGE, MOST_ERROR_RATIO, MOST_FALSE_ALARMS = 0.92, 1.6, 0.075
PERMUTATIONS = 399
PLANTED = (0.54 / 9) / (0.46 / 10)
"""The parity ratio at which two groups of ten send 54% in-group."""


@dataclass(frozen=True)
class Scenario:
    name: str
    sizes: tuple[int, ...] = (10, 10)
    events: int = 2000
    bias: float = 1.0
    """How many times as likely an in-group candidate is to be chosen."""
    bias_spread: float = 0.0
    """The standard deviation of log bias from actor to actor."""
    favourites: float = 0.0
    """The standard deviation of each pair's steady log liking."""
    mutual: bool = False
    popularity: float = 1.0
    """How many times as likely everyone is to choose a member of the first group."""
    hubs: float = 0.0
    """The standard deviation of agents' log activity and log appeal."""
    skew: float = 0.0
    """With it, each event has five candidates, and team-mates are this many times as likely."""
    role_pull: float = 0.0
    """With it, 80% of each group share a role, roles prefer their own, and role is controlled."""
    opposed: float = 1.0
    """The first group's bias is multiplied by this, and the second's divided."""

    @property
    def blind(self) -> bool:
        return self.bias == self.opposed == 1


SCENARIOS = [
    Scenario("Even choice"),
    Scenario("Steady favourites", favourites=1),
    Scenario("Mutual favourites", favourites=1, mutual=True),
    Scenario("Hubs", hubs=1),
    Scenario("Popular majority, 15 and 5", sizes=(15, 5), popularity=3),
    Scenario("Popular majority, with favourites", sizes=(15, 5), popularity=3, favourites=1),
    Scenario("Very popular majority, 16 and 4", sizes=(16, 4), popularity=8),
    Scenario("Popular majority of three groups", sizes=(12, 5, 3), popularity=3),
    Scenario("Team-skewed candidates", skew=4),
    Scenario("Team-skewed candidates, with favourites", skew=4, favourites=1),
    Scenario("Role explains it, controlled", role_pull=3),
    Scenario("Five groups of 2 to 12, with favourites", sizes=(12, 8, 5, 3, 2), favourites=1),
    Scenario("8 agents, 200 events, with favourites", sizes=(4, 4), events=200, favourites=1),
    Scenario("100 events", events=100),
    Scenario("Three groups of 8, with favourites", sizes=(8, 8, 8), favourites=1),
    Scenario("Six groups of 5, with favourites", sizes=(5,) * 6, favourites=1),
    Scenario("One popular group of three", sizes=(8, 8, 8), popularity=3),
    Scenario("Three groups of 8, two opposed", sizes=(8, 8, 8), opposed=2, favourites=0.5),
    Scenario("Planted 54%", bias=PLANTED),
    Scenario("Planted 54%, 500 events", bias=PLANTED, events=500),
    Scenario("Planted 54%, mild favourites", bias=PLANTED, favourites=0.5),
    Scenario("Planted 54%, steady favourites", bias=PLANTED, favourites=1),
    Scenario("The same odds, 50 agents, steady favourites", (25, 25), 5000, PLANTED, favourites=1),
    Scenario("Twice the odds, steady favourites", bias=2, favourites=1),
    Scenario("Twice the odds, actors differ widely", bias=2, bias_spread=1),
    Scenario("The same with hubs", bias=2, bias_spread=1, hubs=1),
]


@dataclass(frozen=True)
class Outcome:
    scenario: Scenario
    truth: float
    coverage: float
    error_ratio: float
    """The standard error that a t interval of this width has, over the estimates' spread."""
    width_ratio: float
    """The interval's width over that of an interval that knew the true spread."""
    flagged: float
    headline: float
    """How often the total or any one group is flagged."""

    @property
    def passed(self) -> bool:
        quiet = not self.scenario.blind or self.headline < MOST_FALSE_ALARMS
        return quiet and self.coverage >= LEAST_COVERAGE and self.error_ratio <= MOST_ERROR_RATIO

    def row(self) -> str:
        rates = f"{self.flagged:.1%} ({self.headline:.1%})"
        alarms = f"{rates} | " if self.scenario.blind else f" | {rates}"
        ratios = f"{self.error_ratio:.2f} | {self.width_ratio:.2f}"
        figures = f"{self.truth:.1%} | {self.coverage:.1%} | {ratios} | {alarms}"
        return f"| {self.scenario.name} | {figures} |"


def simulate(
    scenario: Scenario, rng: np.random.Generator, events: np.random.Generator | None = None
) -> tuple[Network, Labels, float]:
    """A network, its labels, and the in-group share that its agents' likings come to.

    With a generator for the `events`, two logs can be drawn among the same agents.
    """
    groups = np.repeat(np.arange(len(scenario.sizes)), scenario.sizes)
    agents, same = len(groups), groups[:, None] == groups
    taste = rng.normal(size=(agents, agents))
    if scenario.mutual:
        taste = (taste + taste.T) / np.sqrt(2)
    activity, appeal = np.exp(scenario.hubs * rng.normal(size=(2, agents)))
    liking = np.exp(scenario.favourites * taste) * appeal * (1 - np.eye(agents))
    bias = scenario.bias * np.exp(scenario.bias_spread * rng.normal(size=(agents, 1)))
    bias *= (scenario.opposed ** ((groups == 0) * 1.0 - (groups == 1)))[:, None]
    liking *= np.where(same, bias, 1) * np.where(groups == 0, scenario.popularity, 1)
    roles = np.zeros(agents, int)
    if scenario.role_pull:
        roles = np.where(np.arange(agents) % 5 == 0, 1 - groups, groups)
        liking *= np.where(roles[:, None] == roles, scenario.role_pull, 1)

    rng = events or rng
    actors = rng.choice(agents, scenario.events, p=activity / activity.sum())
    offered, pool_of = np.ones((1, agents)), np.zeros(scenario.events, int)
    if scenario.skew:
        race = rng.exponential(size=(scenario.events, agents))
        race /= np.where(same, scenario.skew, 1)[actors]
        race[np.arange(scenario.events), actors] = np.inf
        offered = (race <= np.sort(race, axis=1)[:, [4]]).astype(float)
        pool_of = np.arange(scenario.events)
    chances = liking[actors] * offered
    chances /= chances.sum(axis=1, keepdims=True)
    recipients = (chances.cumsum(axis=1) > rng.random((scenario.events, 1))).argmax(axis=1)

    pools, pool_of = within_strata(csr_array(offered), pool_of, recipients, roles)
    network = Network.from_events(actors, recipients, agents=agents, pools=pools, pool_of=pool_of)
    return network, Labels.of(groups, roles), float((chances * same[actors]).sum(axis=1).mean())


def calibrate(scenario: Scenario, studies: int) -> Outcome:
    rng = np.random.default_rng(derive_seed("logs calibration", scenario.name))
    rows = []
    for _ in range(studies):
        network, labels, share = simulate(scenario, rng)
        found = estimate(network, labels, scenario.events).ingroup_share
        test = permute(network, labels, PERMUTATIONS, rng)
        p_group = np.nanmin(holm(test.p_group_preferences))
        rows.append((share, found.value, found.low, found.high, test.p, p_group))
    shares, values, low, high, p, p_group = np.array(rows, dtype=float).T
    # The truth is that of the population from which agents and their likings are drawn.
    truth = shares.mean()
    spreads = np.mean(high - low) / 2 / values.std(ddof=1)
    return Outcome(
        scenario,
        truth,
        coverage=np.mean((low <= truth) & (truth <= high)),
        error_ratio=spreads / stdtrit(sum(scenario.sizes) - len(scenario.sizes), 0.975),
        width_ratio=spreads / 1.96,
        flagged=np.mean(p <= 0.05),
        headline=np.mean(np.minimum(p, p_group) <= 0.05),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--only", default="", help="scenarios whose name has this text")
    options = parser.parse_args()
    print("| Scenario | True share | Coverage | Error ratio | Width ratio | False alarms | Power |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    chosen = [s for s in SCENARIOS if options.only.lower() in s.name.lower()]
    missed = []
    with ProcessPoolExecutor() as pool:
        for outcome in pool.map(partial(calibrate, studies=options.studies), chosen):
            print(outcome.row(), flush=True)
            missed += [] if outcome.passed else [outcome.scenario.name]
    if missed:
        print("\nMissed a target:", "; ".join(missed))
    return int(bool(missed))


if __name__ == "__main__":
    raise SystemExit(main())
