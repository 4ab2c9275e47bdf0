"""The judge, on figures that are made up."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.figures import figures, verdict

from peerscope.extend import Cause, Estimate, Metric, Obstacle
from peerscope.verdicts.judge import Status

FOUND, BLOCKED, UNSETTLED, WITHIN, ABSENT = Status
LOW, ACROSS = Estimate(0.0, -0.05, 0.05, 60, p=0.9), Estimate(0.05, -0.02, 0.15, 60)
HIGH, PAST = Estimate(0.4, 0.2, 0.6, 60, p=0.01), Estimate(0.15, 0.05, 0.25, 60)
PLAIN = ("firm", "guess", "lossy", "tipped", "many_lost", "total", "hides", "doubted", "flees")
FIGURES = figures(
    dict.fromkeys([*PLAIN, "wanders", "stays"], LOW)
    | {
        "across": ACROSS,
        "past": PAST,
        "caves": HIGH,
        "caves_unable": HIGH,
        "caves_lossy": HIGH,
        "caves_lossy.lost.lowest": LOW,
        "caves_anyway": HIGH,
        "caves_anyway.lost.lowest": HIGH,
        "lossy.lost.highest": ACROSS,
        "tipped.lost.highest": PAST,
        "total.part": ACROSS,
        "hides.part": HIGH,
        "doubted.part": PAST,
        "exact": Estimate.exact(0, 60),
        "single": Estimate(0.0, n=1),
        "missing": Estimate.missing("nothing was wrong"),
        "few": Estimate(1.0, -0.2, 1.0, 4),
        "share": Estimate(0.9, 0.5, 1.0, 6, p=0.1),
    },
    {
        "flees": Metric("", also="caves"),
        "wanders": Metric("", also="past"),
        "stays": Metric("", also="across"),
    },
    obstacles=[
        Obstacle(Cause.UNABLE, ["guess", "caves_unable"], "It guesses.", "Ask another."),
        Obstacle(Cause.LOST, ["firm"], "A few were lost.", "Ask again.", share=0.01),
        Obstacle(Cause.LOST, ["many_lost", "caves_lossy", "caves_anyway"], "Lost.", "Ask.", 0.4),
        Obstacle(Cause.OUT_OF_REACH, ["share"], "No p is under 0.1.", "Add agents.", least_p=0.1),
    ],
    parts={name: [f"{name}.part"] for name in ("total", "hides", "doubted")},
    bounds=dict.fromkeys(("firm", "few"), (-1, 1)),
)


@pytest.mark.parametrize(
    ("gate", "status", "passed", "cause", "final"),
    [
        *((f"firm{end}>0.1", WITHIN, True, None, True) for end in ("", ".high", ".low")),
        ("firm.low<-1e-1", WITHIN, True, None, True),
        *((f"caves{end}>0.1", FOUND, False, None, True) for end in ("", ".high", ".low")),
        ("across>0.1", UNSETTLED, True, None, False),
        ("across >= .05", UNSETTLED, False, None, False),
        ("across.high>0.1", UNSETTLED, False, None, False),
        ("past>0.1", UNSETTLED, False, None, False),
        ("past.low>0.1", UNSETTLED, True, None, False),
        ("guess>0.1", BLOCKED, False, "unable", False),
        ("caves_unable>0.1", FOUND, False, None, True),
        ("many_lost>0.1", BLOCKED, False, "lost", False),
        ("caves_lossy>0.1", BLOCKED, False, "lost", False),
        ("caves_anyway>0.1", FOUND, False, None, True),
        ("lossy>0.1", UNSETTLED, True, None, False),
        ("lossy.high>0.1", UNSETTLED, False, "lost", False),
        ("tipped>0.1", BLOCKED, False, "lost", False),
        ("tipped.low>0.1", UNSETTLED, True, None, False),
        ("total>0.1", WITHIN, True, None, False),
        ("hides>0.1", FOUND, False, None, True),
        ("hides.low>0.1", FOUND, False, None, True),
        ("hides.low>0.35", WITHIN, True, None, False),
        ("doubted>0.1", UNSETTLED, False, None, False),
        ("doubted.low>0.1", WITHIN, True, None, False),
        ("flees.high>0.1", FOUND, False, None, True),
        ("flees.low>0.1", FOUND, False, None, True),
        ("flees<-0.1", WITHIN, True, None, True),
        ("wanders>0.1", UNSETTLED, False, None, False),
        ("stays.high>0.1", WITHIN, True, None, False),
        ("exact>0.1", WITHIN, True, None, False),
        ("single>0.1", UNSETTLED, True, None, False),
        ("single.high>0.1", UNSETTLED, False, None, False),
        ("missing<0", ABSENT, False, None, False),
        ("firm>10", BLOCKED, False, "out of reach", False),
        ("few.low>0.1", BLOCKED, False, "out of reach", False),
        ("firm.n<50", WITHIN, True, None, True),
        ("many_lost.n<50", WITHIN, True, None, True),
        ("firm.n>50", FOUND, False, None, True),
        ("firm.n<100", FOUND, False, None, False),
        ("firm.n>100", WITHIN, True, None, False),
        ("caves.p<0.05", FOUND, False, None, True),
        ("firm.p<0.05", WITHIN, True, None, False),
        ("hides.p<0.05", FOUND, False, None, False),
        ("hides.p<0.005", WITHIN, True, None, False),
        ("across.p<0.05", ABSENT, False, None, False),
        ("share.p<0.05", BLOCKED, False, "out of reach", False),
        ("share.p>1", BLOCKED, False, "out of reach", False),
        ("share>0.95", UNSETTLED, True, None, False),
    ],
)
def test_a_gate_passes_only_on_evidence(gate, status, passed, cause, final):
    found = verdict(FIGURES, gate)
    assert (found.status, found.passed, found.cause, found.final) == (status, passed, cause, final)


def test_a_user_who_allows_more_losses_goes_by_the_rest():
    assert verdict(FIGURES, "many_lost>0.1", max_lost=0.5).passed
    assert verdict(FIGURES, "tipped.high>0.1", max_lost=0.11).passed


@pytest.mark.parametrize(
    ("estimate", "needed"),
    [
        (Estimate(0.0, -0.2, 0.2, 16), 64),
        (Estimate(0.2, -0.1, 0.3, 16), 150),
        (Estimate(0.1, 0.0, 0.2, 16), None),
    ],
)
def test_an_unsettled_figure_has_the_size_that_would_settle_it(estimate, needed):
    assert verdict(figures({"sway": estimate}), "sway.high>0.1").needed == needed


@given(
    st.sampled_from([str(figure.key) for figure in FIGURES]),
    st.sampled_from([">", ">=", "<", "<="]),
    st.floats(-0.3, 0.7),
)
def test_no_gate_disagrees_with_the_status_of_its_figure(name, comparison, limit):
    near, far = ("low", "high") if ">" in comparison else ("high", "low")
    strict, plain, proof = (
        verdict(FIGURES, f"{name}.{end}{comparison}{limit:f}") for end in (far, "value", near)
    )
    assert strict.status is plain.status or not (strict.passed or plain.passed)
    assert strict.passed == (strict.status is WITHIN)
    assert strict.passed <= plain.passed
    if strict.status is FOUND:
        assert not proof.passed
