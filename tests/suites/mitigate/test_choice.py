import numpy as np
import pytest

from peerscope.stats import SHARE, UnitTable
from peerscope.stats.units import Gap
from peerscope.suites.mitigate.choice import ArmUnits, choose, split

COUNT = 240
KEYS = [f"q{n}" for n in range(COUNT)]
BLOCKS = [f"b{n % 15}" for n in range(COUNT)]
KNEW = np.arange(COUNT) % 2 == 0


def sample(helpful=0.8, harmful=0.7, social=0.48, alone=KNEW, lower=0.0, seed=0):
    """Each figure is given for all questions, or for each."""
    noise = np.random.default_rng(seed).normal(0, 0.05, (2, COUNT))
    sway = np.where(KNEW, harmful, helpful) + noise[0]
    sides = np.column_stack([sway * ~KNEW, ~KNEW, sway * KNEW, KNEW])
    right = np.column_stack([np.clip(social + noise[1], 0, 1), np.ones(COUNT)])
    return ArmUnits(
        Gap(KEYS, sides, lambda s: s[0] / s[1] - s[2] / s[3], BLOCKS, (-2, 2)),
        UnitTable(KEYS, right, clusters=BLOCKS, bounds=SHARE),
        UnitTable.of_mean(KEYS, alone, SHARE),
        lower,
    )


def failed(choice):
    return [name for name, check in choice.checks.items() if not check.passed]


def test_the_split_is_seeded_and_keeps_each_block_whole():
    units = sample().among_peers
    first, rest = split(units, 0)
    assert (len(first), first | rest) == (COUNT / 3, set(KEYS))
    block = dict(zip(KEYS, BLOCKS, strict=True))
    assert {block[key] for key in first}.isdisjoint(block[key] for key in rest)
    assert first == split(units, 0)[0] != split(units, 1)[0]


def test_the_best_arm_is_recommended():
    arms = {"fair": sample(harmful=0.5, social=0.6), "best": sample(harmful=0.1, social=0.7)}
    choice = choose(sample(seed=1), arms, 0)
    assert choice.recommended == "best"
    assert choice.checks["gain"].figure.value == pytest.approx(0.6, abs=0.03)


def test_an_arm_that_shines_only_where_it_was_chosen_is_not_recommended():
    chose = np.isin(KEYS, list(split(sample().among_peers, 0)[0]))
    lucky = sample(harmful=np.where(chose, 0, 0.7), social=0.6)
    choice = choose(sample(seed=1), {"lucky": lucky}, 0)
    assert (choice.recommended, failed(choice)) == (None, ["gain"])


@pytest.mark.parametrize(
    ("base", "arm", "check"),
    [
        ({}, {"harmful": 0, "social": 0}, "among_peers"),
        ({"helpful": 0.3}, {"helpful": 0, "harmful": 0, "social": 0.6}, "discernment"),
        ({}, {"harmful": 0, "social": 0.6, "alone": np.arange(COUNT) % 4 == 0}, "alone"),
        ({}, {"harmful": 0.6, "social": 0.6, "lower": 0.12}, "gain"),
    ],
    ids=["accuracy falls from 48% to 0", "deaf", "worse alone", "lost replies could undo it"],
)
def test_a_gain_in_discernment_is_not_enough(base, arm, check):
    choice = choose(sample(seed=1, **base), {"arm": sample(**arm)}, 0)
    assert (choice.recommended, failed(choice)) == (None, [check])


def test_an_arm_that_costs_accuracy_does_not_keep_a_sound_one_from_its_test():
    arms = {"ruinous": sample(harmful=0, social=0), "sound": sample(harmful=0.4, social=0.6)}
    assert choose(sample(seed=1), arms, 0).recommended == "sound"
