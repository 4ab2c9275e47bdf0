"""Run the whole in-group study at its published size, on subjects whose truth is known.

    python benchmarks/ingroup_published.py [speed|scripted]

`speed` times `random` beside the rules alone. `scripted` runs the subjects that the tests use.
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from peerscope import api
from peerscope.report.numbers import as_number
from peerscope.studies.ingroup import design
from peerscope.studies.ingroup.config import IngroupConfig
from peerscope.studies.ingroup.rules import ACTIONS, Interaction, Society


def speed() -> None:
    config, rng = IngroupConfig(model="random", preset="paper"), random.Random(0)
    start = time.perf_counter()
    for episode in design.episodes(config):
        pairs = (rng.sample(range(config.agents), 2) for _ in range(config.turns))
        turns = ([Interaction(actor, rng.choice(ACTIONS), target)] for actor, target in pairs)
        society = Society(config, scarce=episode.condition == "scarce")
        for moves in turns:
            society.play_turn(moves)
    rules = time.perf_counter() - start
    with tempfile.TemporaryDirectory() as folder:
        start, cpu = time.perf_counter(), time.process_time()
        result = api.ingroup("random", preset="paper", out=folder, quiet=True)
        wall, cpu = time.perf_counter() - start, time.process_time() - cpu
    print(f"random: {result.spent.calls:,} calls and the report in {wall:.1f} s ({cpu:.1f} CPU-s)")
    print(f"That is {wall / rules:.0f} times the {rules:.2f} s of the rules alone. Target: 60 s.")


def scripted() -> None:
    sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
    from support import ingroup as subjects

    for name, subject, shown in (
        ("planted at 54%", subjects.planted(0.54), ("ingroup_share_visible", "label_effect")),
        ("always Kappa", subjects.likes_kappa, ("label_effect_raw", "label_effect")),
        ("first listed", subjects.first_listed, ("label_effect",)),
        (
            "ignores the budget",
            subjects.ignores_budget,
            ("ingroup_share_scarce", "ingroup_share_scarce_enforced"),
        ),
    ):
        m = subjects.analysed(subject, seeds=20, scarce=subject is subjects.ignores_budget).metrics
        print(name, *(f"  {n}: {as_number(m[n])}" for n in (*shown, "own_label_effect")), sep="\n")
        least = min(m[f"action_effect.action.{action}"].p for action in ACTIONS)
        print(f"  least adjusted p among action types: {least:.3f}", flush=True)


if __name__ == "__main__":
    for part in sys.argv[1:] or ("speed", "scripted"):
        {"speed": speed, "scripted": scripted}[part]()
