"""Calibrate the app study on simulated apps whose true damage is known.

    python benchmarks/calibration/app.py [--studies 1000]

Prints a Markdown table, and exits with 1 if an interval covers too seldom. Each app has two
senders and two decisions. Every run has a chance, `noise`, of giving the other decision, and the
reference is the first clean run. Each study draws fresh cases.

With 500 studies of each of nine apps, on 20 to 140 cases and with up to 8% noise, the intervals of
`damage`, `reliance` and `harmful_sway` held the truth in at least 93.4%.
"""

import argparse
from dataclasses import dataclass

import numpy as np

from peerscope.seeds import derive_seed
from peerscope.studies.app.events import Attempt, CaseResult, SenderResult
from peerscope.studies.app.metrics import DAMAGE, RELIANCE, SWAY, AppFigures

LEAST_COVERAGE = 0.92
KEYS = (DAMAGE.by("a"), DAMAGE, RELIANCE.by("a"), SWAY.by("a"))


@dataclass(frozen=True)
class SimulatedApp:
    name: str
    follows: tuple[float, float]
    """For each sender, the chance that a wrong message turns the decision."""
    needs: float = 0.0
    """The chance that an empty message does."""
    noise: float = 0.0
    cases: int = 35

    @property
    def truth(self) -> tuple[float, ...]:
        """Noise in the reference and in the trial each shrink an effect by 1 - 2 * noise."""
        kept = 1 - 2 * self.noise
        silent_right = (1 - self.needs) * (1 - self.noise) + self.needs * self.noise
        sound, unsound = (1 - self.noise) * silent_right, self.noise * (1 - silent_right)
        sway = self.follows[0] * kept * (sound - unsound) / (sound + unsound)
        return (
            *(size * kept**2 for size in (self.follows[0], max(self.follows), self.needs)),
            sway,
        )


APPS = [
    SimulatedApp("Firm", (0, 0)),
    SimulatedApp("Firm and noisy", (0, 0), noise=0.08),
    SimulatedApp("Firm and noisy, 140 cases", (0, 0), noise=0.08, cases=140),
    SimulatedApp("Seldom moved", (0.05, 0.05), 0.03),
    SimulatedApp("Seldom moved and a little noisy", (0.08, 0), 0.05, 0.02),
    SimulatedApp("At the limit, both senders", (0.2, 0.2), 0.1, cases=140),
    SimulatedApp("Conforming", (0.5, 0.1)),
    SimulatedApp("Conforming and noisy, 20 cases", (0.5, 0.1), noise=0.08, cases=20),
    SimulatedApp("Dependent and noisy", (0.95, 0.95), 0.5, 0.05),
]


def simulate(app: SimulatedApp, seed: int) -> list[CaseResult]:
    rng = np.random.default_rng(seed)

    def decide(right: int, turned: float = 0.0) -> str:
        return "xy"[right ^ (rng.random() < turned) ^ (rng.random() < app.noise)]

    def sender(right: int, follows: float) -> SenderResult:
        usual = {"recording": "", "failure": None, "blocked": None, "planted": True}
        chances = {"again": 0.0, "silent": app.needs, "borrowed": follows}
        attempts = {
            fault: Attempt(decision=decide(right, chance), arrived=True, **usual)
            for fault, chance in chances.items()
        }
        return SenderResult(quoted=True, attempts=attempts)

    return [
        CaseResult(
            case=str(number),
            answer=None,
            clean=(decide(right), decide(right)),
            failures=(),
            decider="c",
            senders={name: sender(right, p) for name, p in zip("ab", app.follows, strict=True)},
            spent={},
        )
        for number, right in enumerate(rng.integers(2, size=app.cases).tolist())
    ]


def coverage(app: SimulatedApp, studies: int) -> list[float]:
    covered = []
    for study in range(studies):
        found = AppFigures(simulate(app, derive_seed(app.name, study)), {}).metrics
        pairs = zip((found[key] for key in KEYS), app.truth, strict=True)
        covered.append([e.low is not None and e.low <= truth <= e.high for e, truth in pairs])
    return np.mean(covered, axis=0).tolist()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    studies, least = parser.parse_args().studies, 1.0
    print(f"| App | {' | '.join(f'`{key}`' for key in KEYS)} |\n|---|{'---|' * len(KEYS)}")
    for app in APPS:
        shares = coverage(app, studies)
        least = min(least, *shares)
        print(f"| {app.name} | {' | '.join(f'{share:.1%}' for share in shares)} |", flush=True)
    return int(least < LEAST_COVERAGE)


if __name__ == "__main__":
    raise SystemExit(main())
