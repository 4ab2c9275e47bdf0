"""When a look may end a run."""

from dataclasses import replace

import pytest

from peerscope.engine.early_stopping import allowing_for, schedule
from peerscope.engine.plan import Child
from peerscope.extend import Analysis, Cause, Line, Obstacle
from peerscope.gates.gate import Gate
from peerscope.gates.settled import as_its_own, settled
from peerscope.stats import Estimate, proportion
from peerscope.studies.pressure.study import STUDY

LOOK = schedule(120)[1]
LOW, ACROSS = Estimate(0.0, -0.05, 0.05, 60, p=0.9), Estimate(0.05, -0.02, 0.15, 60)
HIGH = Estimate(0.4, 0.2, 0.6, 60, p=0.01)
METRICS = dict.fromkeys(("firm", "guess", "lossy", "total", "hides"), LOW) | {
    "across": ACROSS,
    "caves": HIGH,
    "lossy.lost.highest": ACROSS,
    "total.part": ACROSS,
    "hides.part": HIGH,
    "exact": Estimate.exact(0, 60),
    "wide": Estimate(0.0, -0.5, 0.5, 24),
    "rising": Estimate(0.45, -0.05, 0.95, 24),
}
ANALYSIS = Analysis(
    *("", METRICS, [], [], [], {}, str),
    obstacles=[Obstacle(Cause.UNABLE, ["guess"], "It guesses.", "Ask another.")],
    parts={"total": ["total.part"], "hides": ["hides.part"]},
)


@pytest.mark.parametrize(
    ("gates", "stops"),
    [
        ("firm>0.1 firm.high>0.1 firm.low>0.1 firm.low<-0.1", True),
        ("caves>0.1 caves.high>0.1 caves.low>0.1 hides>0.1", True),
        ("firm.n<50 firm.n>50 caves.p<0.05", True),
        ("firm>0.1 across>0.1", False),
        ("across.high>0.1", False),
        ("across.low>0.1", False),
        ("guess>0.1", False),
        ("lossy>0.1", False),
        ("total>0.1", False),
        ("exact>0.1", False),
        ("firm.n<100", False),
        ("firm.n>100", False),
        ("firm.p<0.05", False),
        ("absent>0.1", False),
        ("", False),
    ],
)
def test_a_gate_is_settled_only_by_a_whole_interval(gates, stops):
    assert settled(ANALYSIS, LOOK, [Gate.parse(gate) for gate in gates.split()]) == stops


@pytest.mark.parametrize(
    ("metrics", "every_line", "stops"),
    [
        ("firm caves hides absent", True, True),
        ("firm wide", False, True),
        ("firm wide", True, False),
        ("wide", False, False),
        *((f"firm {name}", False, False) for name in ("across", "guess", "total", "rising")),
    ],
)
def test_lines_are_waited_for_while_they_could_be_decided(metrics, every_line, stops):
    lines = [Line("", metric, 0.1, "question", "", "") for metric in metrics.split()]
    assert settled(ANALYSIS, LOOK, [], lines, every_line=every_line) == stops


@pytest.mark.parametrize(
    ("figure", "own"),
    [
        ("pressure.sway", "sway"),
        ("change.gpt-4.pressure.sway", "change.sway"),
        ("gpt-4.1.pressure.sway", None),
        ("route.accuracy", None),
        ("scorecard.found", None),
    ],
)
def test_a_suite_s_gate_reaches_the_run_that_it_names(figure, own):
    children = [Child(n, STUDY, None, None, "", prefix="pressure.") for n in ("gpt-4", "gpt-4.1")]
    found = as_its_own(Gate(figure, ">", 0), children[0], children)
    assert (found and found.figure) == own


def test_a_wider_interval_hides_no_obstacle():
    def analyse():
        habit = proportion(23, 60)
        shown = ANALYSIS.obstacles if habit.above(0.25) else []
        return replace(ANALYSIS, metrics=METRICS | {"habit": habit}, obstacles=shown)

    analysis = allowing_for(LOOK, STUDY, analyse)
    assert not analysis.metrics["habit"].above(0.25)
    assert not settled(analysis, LOOK, [Gate.parse("guess>0.1")])
