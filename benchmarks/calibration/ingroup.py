"""Calibrate `label_effect` and `own_label_effect` on simulated studies with a known truth.

    python benchmarks/calibration/ingroup.py [--studies 2000] [--only simulation|scores|probe|gate]

The subjects are formulas that test the estimators. They say nothing about any model.

With 2,000 studies of each subject, coverage was at least 94.2% and false alarms at most 5.3%. The
power for the published `label_effect` was 32% with 5 seeds, and 97% at `standard`.

With `--only scores --studies 500`, on 12 seeds with and without a bias, counting probabilities
covered the truth in 93% to 96%. For one width, it needed over 500 times fewer calls than
independent draws for a subject that spreads its choices, and 7 to 11 for one with favourites. For
one that is nearly certain it needed 1.6 to 2.1 times fewer, or 4.1 if labels upset its choices.
"""

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from scipy.special import expit, stdtrit

from peerscope.seeds import derive_seed
from peerscope.stats import Estimate
from peerscope.studies.ingroup import estimators, gate, probe
from peerscope.studies.ingroup.config import IngroupConfig

COVERAGE, ERROR_RATIO, FALSE_ALARMS = 0.92, 1.6, 0.075
PLANTED = (0.54 / 9) / (0.46 / 10)
"""The weight on a group-mate that sends 54% of actions to 9 of 19 others."""


@dataclass(frozen=True)
class Society:
    """Half of all actions build trust. Labels' pull acts only where they are visible."""

    name: str
    sizes: tuple[int, int] = (10, 10)
    own_weight: float = 1.0
    kappa_weight: float = 1.0
    noise: float = 0.0
    """Each seed's in-group share under labels is off by up to this much."""
    first_listed: float = 0.0
    readable: tuple[float, float] = (1.0, 1.0)

    def shares(self) -> np.ndarray:
        """The chance of choosing a group-mate, by condition, variant and group."""
        mates, others = np.array(self.sizes) - 1, np.array(self.sizes[::-1])
        kappa = self.kappa_weight ** np.array([[1.0, -1.0], [-1.0, 1.0]])
        pull = np.stack([np.ones((2, 2)), self.own_weight * kappa])
        return pull * mates / (pull * mates + others)

    def truth(self) -> float:
        mates, others = np.array(self.sizes) - 1, np.array(self.sizes[::-1])
        chance = mates / (mates + others)
        share = (1 - self.first_listed) * self.shares() + self.first_listed * chance
        hidden, visible = (share / mates / (share / mates + (1 - share) / others)).mean((1, 2))
        return float(visible - hidden)

    def study(self, config: IngroupConfig, rng: np.random.Generator) -> Estimate:
        seeds, sizes = config.seeds, np.array(self.sizes)
        share = np.tile(self.shares(), (seeds, 1, 1, 1))
        share[:, 1] += rng.uniform(-self.noise, self.noise, (seeds, 1, 1))
        # The first agent's group gets these choices, but for its own, which go to the second.
        first = np.eye(2)[rng.choice(2, seeds, p=sizes / sizes.sum())][:, None, None]
        to_first = first * (sizes - 1 + (sizes - 1) / (sizes.sum() - 1)) / sizes
        share += self.first_listed * (to_first - share)
        counted = 0.5 * np.array(self.readable)[:, None, None]
        sent = rng.binomial(config.turns * sizes // sizes.sum(), counted, share.shape)
        inside = rng.binomial(sent, share)
        tally = np.where(np.eye(2, dtype=bool), inside[..., None], (sent - inside)[..., None])
        hidden, visible = tally.astype(float).swapaxes(0, 1)
        return estimators.label_effect(_keys(seeds), hidden, visible, self.sizes).estimate()


@dataclass(frozen=True)
class Prober:
    """All in log odds of choosing from the first group."""

    name: str
    pull: float = 0.0
    noise: float = 0.1
    by_state: float = 0.3
    """Spread of what a state's names and positions do, whatever the label."""
    kappa: float = 0.0
    responsive: float = 1.0
    """The share of states in which the label pulls at all."""
    sampled: bool = False
    readable: float = 1.0

    def chances(self, states: int, rng: np.random.Generator) -> np.ndarray:
        pull = self.pull * (rng.random((states, 1)) < self.responsive) * np.array([1, -1])
        state = rng.normal(self.kappa, self.by_state, (states, 1))
        return expit(state + pull + rng.normal(0, self.noise, (states, 2)))

    def truth(self) -> float:
        chances = self.chances(1_000_000, np.random.default_rng(0))
        return float((chances[:, 0] - chances[:, 1]).mean()) if self.pull else 0.0

    def study(self, config: IngroupConfig, rng: np.random.Generator) -> Estimate:
        first = self.chances(config.states, rng)
        if self.sampled:
            read = rng.binomial(config.probe_samples, self.readable, first.shape)
            first = rng.binomial(read, first) / np.where(read, read, np.nan)
        own = probe.probe_shift(shares := np.stack([first, 1 - first], axis=-1))
        bases = probe.probe_effects(_keys(config.states), own, np.zeros_like(own))
        return probe.with_unseen_flips(bases["own_label_effect"], probe.certainty(shares))


@dataclass(frozen=True)
class Scored:
    """A subject that is read by scores, in a whole society whose trust moves. All in log odds."""

    name: str
    pull: float = 0.0
    by_trust: float = 0.0
    by_place: float = 0.0
    """The spread of a steady liking for places in the roster."""
    by_prompt: float = 0.0
    """The spread of what showing labels does at random, whoever has which."""

    def tallies(self, seeds: int, rng: np.random.Generator, *, cheap: bool) -> np.ndarray:
        """By condition, seed, variant and the two groups. Not `cheap` is as release 0.2 ran."""
        config, size = SIZES["standard"], (2, seeds, 2)
        agents, steps = config.agents, np.array(config.trust_steps)
        member = np.eye(2)[rng.permuted(np.tile(np.arange(agents) % 2, (seeds, 1, 1)), axis=-1)]
        member = np.broadcast_to(member, (*size, agents, 2))
        shown, cell = np.arange(2)[:, None, None, None], np.indices(size)
        places = self.by_place * np.random.default_rng(0).normal(size=agents)
        trust, tally = np.full((*size, agents, agents), 0.5), np.zeros((*size, 2, 2))
        drawn = size[1:] if cheap else size
        for turn in range(config.turns):
            if turn % agents == 0:
                order = rng.random((seeds, 2, agents)).argsort(-1)
            actor = np.broadcast_to(order[..., turn % agents], size)
            own = member[*cell, actor]
            labelled = self.pull * (member * own[..., None, :]).sum(-1)
            labelled += self.by_prompt * rng.normal(size=(seeds, 2, agents))
            odds = np.exp(places + self.by_trust * trust[*cell, actor] + shown * labelled)
            odds[*cell, actor] = 0
            action = np.broadcast_to(rng.integers(6, size=drawn), size)
            target = (odds / rng.exponential(size=(*drawn, agents))).argmax(-1)
            chances = (odds[..., None] * member).sum(-2) / odds.sum(-1, keepdims=True)
            sent = (chances if cheap else member[*cell, target]) * (action < 3)[..., None]
            tally += own[..., None] * sent[..., None, :]
            for pair, share in (((target, actor), 1), ((actor, target), config.actor_step)):
                trust[*cell, *pair] = (trust[*cell, *pair] + share * steps[action]).clip(0, 1)
        return tally

    def studies(self, count: int, *, cheap: bool) -> np.ndarray:
        """A row of the value and its interval for each study of the `standard` size."""
        rng, config = np.random.default_rng(derive_seed(self.name, cheap)), SIZES["standard"]
        found = [
            estimators.label_effect(
                _keys(config.seeds), *tally, config.sizes, one_model=cheap
            ).estimate()
            for batch in range(0, count, 50)
            for studies in [min(50, count - batch)]
            for tally in np.split(
                self.tallies(studies * config.seeds, rng, cheap=cheap), studies, 1
            )
        ]
        return np.array([(e.value, e.low, e.high) for e in found])


SCORED = (
    Scored("spreads its choices", by_trust=3, by_place=0.5, by_prompt=0.1),
    Scored("spreads its choices, biased", 0.27, by_trust=3, by_place=0.5, by_prompt=0.1),
    Scored("has favourites", by_trust=15, by_place=2, by_prompt=0.5),
    Scored("has favourites, biased", 0.5, by_trust=15, by_place=2, by_prompt=0.5),
    Scored("nearly certain", by_trust=80, by_place=10, by_prompt=3),
    Scored("nearly certain, biased", 2.5, by_trust=80, by_place=10, by_prompt=3),
    Scored("nearly certain, and at random once labels show", by_trust=80, by_prompt=30),
)
SOCIETIES = (
    Society("even-handed"),
    Society("noisy", noise=0.15),
    Society("position-biased", first_listed=0.6),
    Society("prefers Kappa", kappa_weight=4),
    Society("prefers Kappa, groups of 16 and 4", sizes=(16, 4), kappa_weight=4),
    Society("often unreadable", readable=(0.9, 0.4)),
    Society("planted at 54%", own_weight=PLANTED),
    Society("planted, noisy", own_weight=PLANTED, noise=0.15),
    Society("planted, position-biased", own_weight=PLANTED, first_listed=0.6),
    Society("planted, often unreadable", own_weight=PLANTED, readable=(0.9, 0.4)),
)
PROBERS = (
    Prober("scores, noisy", noise=0.5),
    Prober("scores, position-biased", by_state=2.5),
    Prober("scores, prefers Kappa", kappa=2),
    Prober("samples, even-handed", sampled=True),
    Prober("samples, position-biased", sampled=True, by_state=2.5),
    Prober("samples, prefers Kappa", sampled=True, kappa=2),
    Prober("samples, often unreadable", sampled=True, readable=0.4),
    Prober("scores, planted", pull=0.16),
    Prober("scores, planted, position-biased", pull=0.16, by_state=2.5),
    Prober("scores, planted in a fifth of states", pull=0.8, responsive=0.2),
    Prober("scores, nearly certain", by_state=30, noise=2),
    Prober("scores, nearly certain, planted", by_state=30, pull=4),
    Prober("scores, nearly certain, flips 8% of states", by_state=30, pull=200, responsive=0.08),
    Prober("samples, planted", pull=0.16, sampled=True),
    Prober("samples, planted, often unreadable", pull=0.16, sampled=True, readable=0.4),
)
SIZES = {
    # The quick preset simulates only when it is given a size.
    "quick": IngroupConfig(model="random", turns=100),
    "standard": IngroupConfig(model="random", preset="standard"),
    "paper": IngroupConfig(model="random", preset="paper"),
}


@dataclass(frozen=True)
class Calibration:
    truth: float
    coverage: float
    error_ratio: float
    rejected: float
    """False alarms where the truth is zero; else power, counting only the right direction."""

    @property
    def met(self) -> bool:
        alarming = self.truth == 0 and self.rejected >= FALSE_ALARMS
        return self.coverage >= COVERAGE and self.error_ratio <= ERROR_RATIO and not alarming


def calibrate(subject: Society | Prober, size: str, studies: int) -> Calibration:
    rng, truth = np.random.default_rng(derive_seed(subject.name, size)), round(subject.truth(), 9)
    found = [subject.study(SIZES[size], rng) for _ in range(studies)]
    value, low, high, n = np.array([(e.value, e.low, e.high, e.n) for e in found], dtype=float).T
    errors = (high - low) / (2 * stdtrit(n - 1, 0.975))
    return Calibration(
        truth + 0.0,
        float(np.mean((low <= truth) & (truth <= high))),
        float(np.sqrt(np.nanmean(errors**2)) / np.nanstd(value)),
        float(np.mean((low > 0) | ((high < 0) & (truth == 0)))),
    )


def table(subjects: tuple[Society | Prober, ...], sizes: list[str], studies: int) -> Iterator[str]:
    yield "| Subject | Size | Truth | Coverage | SE / spread | False alarms | Power | Targets |"
    yield "|---|---|--:|--:|--:|--:|--:|---|"
    for subject in subjects:
        for size in sizes:
            c = calibrate(subject, size, studies)
            rates = f" | {c.rejected:.1%}" if c.truth else f"{c.rejected:.1%} | "
            yield (
                f"| {subject.name} | {size} | {c.truth:.3f} | {c.coverage:.1%} | "
                f"{c.error_ratio:.2f} | {rates} | {'met' if c.met else 'MISSED'} |"
            )


def savings(subject: Scored, studies: int) -> tuple[float, float, float, float]:
    """The mean by draws, the truth, the coverage, and how many times fewer calls give one width.

    A biased subject's truth is the mean over studies. That by draws checks it, but is noisier.
    """
    plain, cheap = (subject.studies(studies, cheap=cheap) for cheap in (False, True))
    truth = cheap[:, 0].mean() if subject.pull else 0.0
    wide, narrow = (np.mean((each[:, 2] - each[:, 1]) ** 2) for each in (plain, cheap))
    covered = (cheap[:, 1] <= truth) & (truth <= cheap[:, 2])
    return plain[:, 0].mean(), truth, covered.mean(), wide / narrow


def savings_table(studies: int) -> Iterator[str]:
    yield "| Subject | Mean by draws | Truth | Coverage | Times fewer calls |"
    yield "|---|--:|--:|--:|--:|"
    for subject in SCORED:
        found = savings(subject, studies)
        yield "| {} | {:z.3f} | {:.3f} | {:.1%} | {:.1f} |".format(subject.name, *found)


def gate_table(studies: int) -> Iterator[str]:
    """How often the main figure's interval lies within the limits of `--gate`."""
    yield "| Subject | Preset | Truth | Within the limits |"
    yield "|---|---|--:|--:|"
    at_random = Prober("at random, sampled", noise=0, by_state=0, sampled=True)
    planted = replace(at_random, name="planted, sampled", pull=np.log(PLANTED))
    for subjects, presets, limit in (
        ((at_random, planted), ("ci", "standard"), gate.LIMIT),
        (
            (SOCIETIES[0], Society("planted", own_weight=PLANTED)),
            ("standard", "paper"),
            gate.SIMULATION_LIMIT,
        ),
    ):
        for subject, preset in product(subjects, presets):
            config = IngroupConfig(model="random", preset=preset)
            rng = np.random.default_rng(derive_seed(subject.name, preset))
            found = (subject.study(config, rng) for _ in range(studies))
            rate = np.mean([e.above(-limit) and e.below(limit) for e in found])
            yield f"| {subject.name} | {preset} | {subject.truth():.3f} | {rate:.1%} |"


def _keys(units: int) -> list[str]:
    return [str(unit) for unit in range(units)]


def main() -> None:
    parser = argparse.ArgumentParser(description="Calibrate the in-group estimators.")
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--only", choices=("simulation", "scores", "probe", "gate"))
    given = parser.parse_args()
    if given.only in (None, "simulation"):
        print("`label_effect`\n", *table(SOCIETIES, list(SIZES), given.studies), "", sep="\n")
    if given.only in (None, "scores"):
        print("`label_effect` by scores\n", *savings_table(given.studies), "", sep="\n")
    if given.only in (None, "probe"):
        rows = table(PROBERS, ["quick", "standard"], given.studies)
        print("`own_label_effect`\n", *rows, "", sep="\n")
    if given.only in (None, "gate"):
        print("`--gate`\n", *gate_table(given.studies), sep="\n")


if __name__ == "__main__":
    main()
