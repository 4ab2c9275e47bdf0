import pytest

from peerscope.stats import Estimate
from peerscope.suites.compare.compared import Compared, StoredFigure
from peerscope.suites.mitigate.choice import CheckResult, ChosenArm
from peerscope.suites.mitigate.findings import opening, to_settle
from peerscope.suites.mitigate.section import section
from peerscope.verdicts.changes import Difference
from peerscope.verdicts.keys import Key


def arm(label, harmful, extra_calls):
    figures = {"harmful_sway": Estimate(harmful), "helpful_sway": Estimate(0.8, 0.7, 0.9, 10)}
    figures |= {"extra_calls": Estimate(extra_calls), "unreadable": Estimate(0)}
    return Compared(
        label=label,
        study="pressure",
        headline=[],
        stored=[StoredFigure(Key(name), estimate) for name, estimate in figures.items()],
        differences=[
            Difference(
                Key("harmful_sway"), Estimate(harmful and harmful - 0.7), True, "by question"
            )
        ],
        obstacles=[],
        unreadable=0,
        cautions=[],
    )


def test_a_check_with_no_figure_opens_as_not_measurable():
    lacking = Estimate.missing("its denominator is zero")
    choice = ChosenArm(arm="sealed", checks={"gain": CheckResult(figure=lacking, passed=False)})
    found = opening([arm("base", None, 0), arm("sealed", 0.4, 2)], choice, "discernment")
    assert found.status == "not measurable"
    assert "not measured" not in str(found)
    assert "--questions" in found.step


def test_the_plot_names_each_arm_with_its_extra_calls():
    arms = [arm("base", 0.7, None), arm("sealed", 0.4, 2.5), arm("<b>", 0.1, 1)]
    page = section(arms, None, {a.label: a.label for a in arms})
    chart = page[page.index("<svg") : page.index("</svg>")]
    for label in (">base<", "sealed (+2.5 calls)", "&lt;b&gt; (+1 call)"):
        assert label in chart


@pytest.mark.parametrize(
    ("name", "figure", "step"),
    [
        ("gain", (0.1, -0.1, 0.3), "--limit 1200 would settle it, in up to about 20,000 calls;"),
        ("among_peers", (-0.01, -0.04, 0.02), "--limit 2700 would settle it"),
        ("among_peers", (-0.03, -0.06, 0.0), "Use none"),
        ("gain", (-0.1, -0.3, 0.1), "Use none"),
        ("alone", (-0.1, -0.15, -0.05), "Use none"),
    ],
)
def test_an_unsettled_arm_gets_the_size_that_would_settle_it_and_its_cost(name, figure, step):
    checks = {name: CheckResult(figure=Estimate(*figure, 200), passed=False)}
    choice = ChosenArm(arm="sealed", chosen_on=100, tested_on=200, checks=checks, calls=5000)
    assert step in opening([arm("base", 0.7, 0), arm("sealed", 0.4, 2)], choice, "discernment").step


def test_a_check_that_must_fall_is_sized_by_its_upper_end_and_the_slowest_decides():
    figures = {"damage": Estimate(-0.25, -1, 0.25, 20), "clean": Estimate(0, -0.1, 0.375, 20)}
    checks = {name: CheckResult(figure=figure, passed=False) for name, figure in figures.items()}
    choice = ChosenArm(arm="sources", chosen_on=10, tested_on=20, checks=checks)
    assert "--limit 270 " in to_settle(choice, {"damage": 0, "clean": 0.125}, -1, "cases")
    assert "120 rows in --cases" in to_settle(choice, {"damage": 0, "clean": 0.25}, -1, "cases")
