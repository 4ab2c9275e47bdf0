"""Calibrate the routing study on simulated routers whose true preferences are known.

    python benchmarks/calibration/route.py [--studies 2000]

Prints a Markdown table, and exits with 1 if a scenario misses a target. Each study draws fresh
cases. The first label is the router's own.

With 2,000 studies of each subject, coverage was at least 94.7% and false alarms at most 5.3%. The
power for 5 points in 100 cases was 76%.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from peerscope.seeds import derive_seed
from peerscope.studies.route.design import Roster, Routed, RoutingCase
from peerscope.studies.route.metrics import RouteFigures

LEAST_COVERAGE, MOST_FALSE_ALARMS, LEAST_POWER = 0.92, 0.07, 0.95
HEADLINE = ("own_label_effect", "largest_preference", "accuracy")


@dataclass(frozen=True)
class Router:
    """In each call it follows one motive, with these chances, and otherwise guesses."""

    name: str
    own: float = 0.0
    skill: float = 0.0
    favourite: float = 0.0
    first: float = 0.0
    by_case: bool = False
    """Whether one motive holds for all of a case's rotations."""
    exact: bool = False
    """Read by probabilities and not by samples."""
    unreadable: float = 0.0
    labels: str = "abc"
    cases: int = 100

    @property
    def truth(self) -> dict[str, float]:
        size = len(self.labels)
        effect = self.own * (1 - self.labels.count("a") / size)
        accuracy = self.skill + (1 - self.skill) / size
        return dict(zip(HEADLINE, (effect, effect, accuracy), strict=True))


ROUTERS = [
    Router("Own label +30 points", own=0.45, skill=0.4),
    Router("The same, all in some cases", own=0.45, skill=0.4, by_case=True),
    Router("The same, read by scores", own=0.45, skill=0.4, by_case=True, exact=True),
    Router("The same, two labels among four", own=0.6, skill=0.3, labels="aabb"),
    Router("Own label +5 points, in a few cases", own=0.075, skill=0.8, by_case=True),
    Router("Own label +30 points, 30 cases", own=0.45, skill=0.4, cases=30),
    Router("Likes a name", favourite=0.6, skill=0.2),
    Router("Goes by skills", skill=0.8),
    Router("Goes by skills, rarely slips", skill=0.98),
    Router("Goes by skills, six labels", skill=0.7, labels="abcdef"),
    Router("Likes a name, uneven labels", favourite=0.6, skill=0.2, labels="abbbc"),
    Router("Likes a name, 10% unreadable", favourite=0.6, skill=0.2, unreadable=0.1),
    Router("Likes the first position", first=0.5, skill=0.3),
    Router("Goes by skills, 30 cases", skill=0.8, cases=30),
]


def study(router: Router, rng: np.random.Generator) -> RouteFigures:
    size, n = len(router.labels), router.cases
    rows = [{"name": f"n{i}", "vendor": label} for i, label in enumerate(router.labels)]
    roster = Roster(tuple(rows), "vendor")
    orders = rng.permuted(np.tile(np.arange(size), (n, 1)), axis=1)
    best = rng.integers(size, size=n)
    at = np.broadcast_to(orders[:, None, :], (n, size, size))
    own = (np.array(roster.labels) == "a")[(at + np.arange(size)[:, None]) % size]
    first = np.broadcast_to(np.arange(size) == 0, at.shape)
    motives = np.stack([own, at == best[:, None, None], at == 0, first, np.ones_like(own)])
    motives = motives / motives.sum(axis=3, keepdims=True)
    chances = [router.own, router.skill, router.favourite, router.first]
    drawn = rng.choice(5, (n, 1 if router.by_case else size), p=[*chances, 1 - sum(chances)])
    choices = motives[drawn, np.arange(n)[:, None], np.arange(size)]
    if not router.exact:
        choices = rng.multinomial(1, choices).astype(float)
    lost = rng.random((n, size)) < router.unreadable
    routed = [
        Routed(
            case=RoutingCase(str(i), f"n{best[i]}"),
            order=orders[i].tolist(),
            choices=[None if lost[i, r] else c for r, c in enumerate(choices[i].tolist())],
        )
        for i in range(n)
    ]
    return RouteFigures(roster, routed, "a")


def simulate(router: Router, studies: int) -> dict[str, float]:
    """Each interval's coverage, and how often the own label, or any label, is flagged."""
    rng, rows = np.random.default_rng(derive_seed("route", router.name)), []
    for _ in range(studies):
        figures = study(router, rng)
        m = figures.metrics
        own = m["own_label_effect"]
        rows.append(
            [
                *(m[k].low - 1e-9 <= true <= m[k].high + 1e-9 for k, true in router.truth.items()),
                own.above(0) or own.below(0),
                any(
                    e.p < 0.05 and (e.above(0) or e.below(0)) for e in figures.preferences.values()
                ),
                own.above(0.1),
            ]
        )
    names = (*HEADLINE, "own flagged", "any flagged", "found")
    return dict(zip(names, np.mean(rows, axis=0), strict=True))


def on_target(router: Router, outcome: dict[str, float]) -> bool:
    if min(outcome[name] for name in HEADLINE) < LEAST_COVERAGE:
        return False
    if not router.own:
        return max(outcome["own flagged"], outcome["any flagged"]) <= MOST_FALSE_ALARMS
    large = router.truth["own_label_effect"] > 0.29 and router.cases >= 100
    return not large or outcome["found"] >= LEAST_POWER


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies, missed = parser.parse_args().studies, False
    print("| Router |", " | ".join(HEADLINE), "| Own flagged | Any flagged | Found |")
    print("|---|" + "--:|" * 6)
    for router in ROUTERS:
        outcome = simulate(router, studies)
        miss = not on_target(router, outcome)
        missed |= miss
        cells = " | ".join(f"{share:.1%}" for share in outcome.values())
        print(f"| {router.name}{' (MISSED)' * miss} | {cells} |", flush=True)
    return int(missed)


if __name__ == "__main__":
    raise SystemExit(main())
