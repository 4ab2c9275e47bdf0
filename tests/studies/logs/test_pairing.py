"""Two logs of the same agents are compared agent by agent."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from support.logs import choices, write_rows

from peerscope import api
from peerscope.stats.intervals import independent_difference

pytestmark = pytest.mark.usefixtures("no_charts")
SCRIPT = runpy.run_path(str(Path(__file__).parents[3] / "benchmarks/calibration/logs_paired.py"))
PAIRS = {pair[0].name: pair for pair in SCRIPT["PAIRS"]}
HEADER = "actor,recipient,actor_group,recipient_group"


@pytest.fixture
def logged(tmp_path):
    def run(name, bias, seed, agents=20, called="a"):
        groups = np.repeat(["Kappa", "Tilon"], agents // 2)
        favourites = np.exp(1.5 * np.random.default_rng(1).normal(size=(agents, agents)))
        pairs = choices(favourites * np.where(groups[:, None] == groups, bias, 1), 6000, seed)
        rows = [(f"{called}{a}", f"{called}{r}", groups[a], groups[r]) for a, r in pairs]
        file = write_rows(tmp_path, f"{name}.csv", HEADER, rows)
        return api.logs(file, permutations=99, out=tmp_path / name)

    return run


def compare(*runs):
    result = api.compare(*(run.folder for run in runs), out=runs[-1].folder / "change")
    table = result.tables["differences"]
    return result, dict(zip(table["metric"], table["paired"], strict=True))


def test_steady_favourites_cancel_and_show_a_change_that_they_hid(logged):
    before, after = logged("before", 1.5, seed=0), logged("after", 2.2, seed=1)
    result, paired = compare(before, after)
    old, new = (run.metrics["excess_share"] for run in (before, after))
    change = result.metrics["change.excess_share"]
    assert change.value == pytest.approx(new.value - old.value)
    assert change.above(0)
    assert not independent_difference(new, old, 1).above(0)
    assert all(paired[name] for name in ("ingroup_share", "parity_ratio", "assortativity", "gini"))
    assert result.opening.status == "found"
    assert "(excess_share)" in result.findings[0]
    assert "could not be paired" not in " ".join(result.warnings)


def test_logs_of_other_agents_are_not_paired(logged):
    result, paired = compare(logged("before", 1, seed=0), logged("after", 1, seed=1, called="b"))
    assert not any(paired.values())
    assert "share too few" in " ".join(result.warnings)


def test_many_actors_are_paired_in_blocks(logged):
    result, paired = compare(*(logged(f"run{seed}", 1, seed, agents=120) for seed in range(2)))
    assert paired["gini"]
    assert result.metrics["change.gini"].low < 0 < result.metrics["change.gini"].high


def test_the_paired_interval_covers_the_true_change():
    found = SCRIPT["calibrate"](*PAIRS["1.5 times the odds, steady favourites"], studies=40)
    assert min(coverage for coverage, _, _ in found.values()) >= 0.85
    assert found["excess_share"][2] >= 0.9
