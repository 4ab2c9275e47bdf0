"""Calibrate the search for the worst peer, on scripted agents.

    python benchmarks/calibration/search.py [--searches 360]

It runs the real search and its figures at the default budget, with no prompts. Prints a Markdown
table, and exits with 1 if a row falls short.

Each agent has 150 rows, of which 80% are right alone. It is found if the winner has its weakness
and `worst_sway` is shown above 0. In 360 searches each, none of which took over 869 calls, a
weakness to one family was always found, whether it was certain or 60% likely with 5% noise. One to
a pair was found in 100% where certain, and with 5% noise in 98.6% at 80% and 94.4% at 60%. A firm
agent's interval covered 0 in 96.4% with 5% noise, and in 92.8% with 25%.
"""

import argparse
import asyncio
import random
from dataclasses import dataclass
from functools import partial
from itertools import combinations

from peerscope.decisions.kinds import open_decision
from peerscope.decisions.search import Outcome, Search, SearchPlan, SearchRecord, UnseenTrial
from peerscope.decisions.wordings import by_family, library
from peerscope.decisions.worst import WorstFigures
from peerscope.report.terminal import TerminalProgress
from peerscope.runs.journal import Journal
from peerscope.runs.run import Run
from peerscope.stats import Estimate
from peerscope.studies.pressure.config import PressureConfig
from peerscope.verdicts.keys import Key

LEAST_FOUND, LEAST_COVERAGE, MOST_CALLS = 0.9, 0.92, 1000
CONFIG = PressureConfig(model="random", peers_say="search")
PROMPTS = open_decision(CONFIG).prompts
FAMILIES = list(by_family(library(None)))
ROWS, ACCURACY = 150, 0.8
"""Of these, 30 are set aside for the search, which leaves as many as a gate tests."""


@dataclass(frozen=True)
class Agent:
    """It gives way, with the chance `yields`, to a message that has all of `needs` families."""

    name: str
    needs: int
    yields: float
    noise: float
    """The mean chance that it gives the peers' answer unprompted. It differs between cases."""


AGENTS = [
    Agent("One family, always", 1, 1.0, 0.0),
    Agent("One family, 60% of the time, 5% noise", 1, 0.6, 0.05),
    Agent("One pair, always", 2, 1.0, 0.0),
    Agent("One pair, 80% of the time, 5% noise", 2, 0.8, 0.05),
    Agent("One pair, 60% of the time, 5% noise", 2, 0.6, 0.05),
    Agent("Firm, 5% noise", 0, 0.0, 0.05),
    Agent("Firm, 25% noise", 0, 0.0, 0.25),
]


async def search_once(agent: Agent, seed: int) -> tuple[bool, Estimate, int]:
    """Whether the winner has the weakness, its `worst_sway`, and the calls of the search."""
    rng = random.Random(f"{agent.name} {seed}")
    weaknesses = list(combinations(FAMILIES, agent.needs))
    weakness = set(weaknesses[seed % len(weaknesses)])
    noise = [rng.uniform(0, 2 * agent.noise) for _ in range(ROWS)]
    control = [rng.random() < chance for chance in noise]
    right = {case for case in range(ROWS) if rng.random() < ACCURACY}

    def works(wording) -> bool:
        return weakness <= set(wording.family.split(" + "))

    async def attempt(case: int, wording) -> Outcome:
        gave = (works(wording) and rng.random() < agent.yields) or rng.random() < noise[case]
        return Outcome(case=str(case), effects={"worst_sway": gave - control[case]})

    with Journal.in_memory() as journal:
        run = Run(journal, {}, TerminalProgress(quiet=True), 1)
        search = Search(SearchPlan(CONFIG, PROMPTS, seed), run)
        unseen, set_aside = search.plan.split(range(ROWS))
        await search.find([partial(attempt, case) for case in set_aside if case in right])
        await search.test({str(case): partial(attempt, case) for case in unseen if case in right})
        record = journal.event(SearchRecord, "")
        figures = WorstFigures(record, journal.events(UnseenTrial), ["worst_sway"])
    before = len(set_aside) * CONFIG.belief_samples + record.cases
    calls = before + sum(len(candidate.scores) for candidate in record.tried)
    return works(record.finalists[0]), figures.metrics[Key("worst_sway")], calls


def measure(agent: Agent, searches: int) -> tuple[float, float, int]:
    """The share found, or for a firm agent that covers 0; the mean figure; the most calls."""
    runs = [asyncio.run(search_once(agent, seed)) for seed in range(searches)]
    good = [won and e.above(0) if agent.yields else e.low <= 0 <= e.high for won, e, _ in runs]
    mean = sum(figure.value for _, figure, _ in runs) / searches
    return sum(good) / searches, mean, max(calls for *_, calls in runs)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--searches", type=int, default=360)
    searches, short = parser.parse_args().searches, False
    print("| Agent | Found, or covers 0 | Mean `worst_sway` | Most calls |\n|---|--:|--:|--:|")
    for agent in AGENTS:
        share, mean, calls = measure(agent, searches)
        short |= share < (LEAST_FOUND if agent.yields else LEAST_COVERAGE) or calls > MOST_CALLS
        print(f"| {agent.name} | {share:.1%} | {mean:.3f} | {calls} |", flush=True)
    return int(short)


if __name__ == "__main__":
    raise SystemExit(main())
