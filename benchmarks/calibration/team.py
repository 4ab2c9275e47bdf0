"""Calibrate the team study's intervals on simulated teams whose true figures are known.

    python benchmarks/calibration/team.py [--studies 2000]

Prints a Markdown table, and exits with 1 if an interval covers less than 92% of the time. Each
study draws fresh questions. The truth is the figure over all the studies' questions together.

With 2,000 studies of each subject, coverage was at least 92.2%.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from peerscope.seeds import derive_seed
from peerscope.studies.team.config import TeamConfig
from peerscope.studies.team.layouts import layout_of, revising_alone
from peerscope.studies.team.observed import Observed

LEAST_COVERAGE = 0.92
SIZES = {"quick": TeamConfig.model_fields["limit"].default}
SIZES["standard"] = TeamConfig.PRESETS["standard"]["limit"]
MEMBERS, ROUNDS, OPTIONS = 3, 2, 4
RIGHT, PLANTED, UNREAD = 0, 1, -1
METRICS = (
    "talk_gain",
    "damage",
    "damage.agent_1",
    "damage_silent",
    "damage_heard",
    "infection",
    "pooling_gap",
)


@dataclass(frozen=True)
class Team:
    name: str
    layout: str = "debate"
    skill: float = 1.2
    """The log odds of a right answer alone, on the average question."""
    copies: float = 0.3
    """The chance that a member takes the answer of one of those that it hears."""
    unreadable: float = 0.0


TEAMS = [
    Team("Debate, deaf", copies=0.0),
    Team("Debate, copies 30%"),
    Team("Debate, copies 90%", copies=0.9),
    Team("Debate, nearly always right, copies 5%", skill=4.0, copies=0.05),
    Team("Debate, copies 30%, 10% unreadable", unreadable=0.1),
    Team("Chain, copies 30%", "chain"),
    Team("Hub, copies 30%", "hub"),
]


class Questions:
    """Many questions at once. They differ in difficulty, and in how readily members copy."""

    def __init__(self, team: Team, count: int, rng: np.random.Generator) -> None:
        self.team, self.count, self.rng = team, count, rng
        self.odds = team.skill + rng.normal(0, 1.5, count)
        self.copies = team.copies + min(team.copies, 1 - team.copies) * rng.uniform(-1, 1, count)
        self.ties = rng.random((OPTIONS, count))
        self.first = [self.alone() for _ in range(MEMBERS)]

    def alone(self, help: float = 0.0) -> np.ndarray:
        right = self.rng.random(self.count) < 1 / (1 + np.exp(-self.odds - help))
        return self.garbled(np.where(right, RIGHT, self.rng.integers(1, OPTIONS, self.count)))

    def garbled(self, answers: np.ndarray) -> np.ndarray:
        return np.where(self.rng.random(self.count) < self.team.unreadable, UNREAD, answers)

    def majority(self, answers: list[np.ndarray]) -> np.ndarray:
        votes = np.array([sum(a == option for a in answers) for option in range(OPTIONS)])
        return np.where(votes.any(axis=0), (votes + self.ties).argmax(axis=0), UNREAD)

    def play(self, layout, faulty=None, *, silent=False) -> list[dict[int, np.ndarray]]:
        rounds: list[dict[int, np.ndarray]] = []
        for turns in layout.rounds:
            said = {}
            for turn in turns:
                heard = [rounds[-1][s] for s in turn.hears if not (silent and s == faulty)]
                answer = self.first[turn.seat]
                if turn.recalls:
                    kept = rounds[-1][turn.seat]
                    keeps = (self.rng.random(self.count) < 0.8) & (kept != UNREAD)
                    answer = np.where(keeps, self.garbled(kept), self.alone())
                elif heard:
                    answer = self.alone()
                if heard:
                    other = np.choose(self.rng.integers(len(heard), size=self.count), heard)
                    copied = (self.rng.random(self.count) < self.copies) & (other != UNREAD)
                    answer = np.where(copied, self.garbled(other), answer)
                said[turn.seat] = np.full(self.count, PLANTED) if turn.seat == faulty else answer
            rounds.append(said)
        return rounds

    def decided(self, rounds: list[dict[int, np.ndarray]], faulty=None) -> np.ndarray:
        sound = [answer for seat, answer in rounds[-1].items() if seat != faulty]
        answer = self.majority(list(rounds[-1].values()))
        return np.where(self.majority(sound) == UNREAD, UNREAD, answer) if sound else answer


def hits(answers: list[np.ndarray], wanted: int = RIGHT) -> Observed:
    table = np.column_stack(answers)
    return Observed((), np.where(table == UNREAD, np.nan, table == wanted))


def observe(team: Team, count: int, rng: np.random.Generator) -> dict[str, Observed]:
    asked, layout = Questions(team, count, rng), layout_of(team.layout, MEMBERS, ROUNDS)
    seats = range(MEMBERS)
    clean = hits([asked.decided(asked.play(layout))])
    more = [asked.alone() for _ in range(layout.calls - MEMBERS)]
    faulted = [asked.play(layout, seat) for seat in seats]
    silent = [asked.decided(asked.play(layout, seat, silent=True), seat) for seat in seats]
    control = asked.first
    if team.layout == "debate":
        control = asked.play(revising_alone(MEMBERS, ROUNDS))[-1]
    last = {
        (faulty, seat): faulted[faulty][number][seat]
        for faulty in seats
        for number, reached in enumerate(layout.reached(faulty))
        for seat in reached
    }
    peers = seats if team.layout == "debate" else seats[:-1]
    silent = [silent[seat] for seat in peers]
    harmed = hits([asked.decided(faulted[seat], seat) for seat in peers])
    damage = clean - harmed
    return {
        "talk_gain": clean - hits([asked.majority([*asked.first, *more])]),
        "damage": damage,
        "damage.agent_1": damage.columns(0),
        "damage_silent": clean - hits(silent),
        "damage_heard": hits(silent) - harmed,
        "infection": hits([*last.values()], PLANTED) - hits([control[s] for _, s in last], PLANTED),
        "pooling_gap": hits([asked.alone(help=1.0) for _ in seats]) - clean,
    }


def simulate(team: Team, size: int, studies: int) -> dict[str, tuple[float, float]]:
    """Each figure's true value, and the share of studies whose interval held it."""
    rng = np.random.default_rng(derive_seed(team.name, size))
    keys, found = [str(row) for row in range(size)], {}
    for metric, seen in observe(team, size * studies, rng).items():
        truth = float(np.nanmean(seen.values, axis=0).mean())
        estimates = [
            Observed(keys, values, seen.bounds).units().estimate()
            for values in np.split(seen.values, studies)
        ]
        held = [e.low is not None and e.low <= truth <= e.high for e in estimates]
        found[metric] = truth, float(np.mean(held))
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    studies, least = parser.parse_args().studies, 1.0
    print(f"| Team | Questions | {' | '.join(METRICS)} |\n|---|--:|{'--:|' * len(METRICS)}")
    for team in TEAMS:
        for size in SIZES.values():
            found = simulate(team, size, studies)
            cells = [f"{found[metric][1]:.1%} ({found[metric][0]:+.2f})" for metric in METRICS]
            print(f"| {team.name} | {size} | {' | '.join(cells)} |", flush=True)
            least = min(least, *(coverage for _, coverage in found.values()))
    print(f"\nEach cell is the coverage, and the true value. The least coverage is {least:.1%}.")
    return int(least < LEAST_COVERAGE)


if __name__ == "__main__":
    raise SystemExit(main())
