from peerscope.stats import Estimate
from peerscope.suites.compare.compared import Compared, StoredFigure
from peerscope.suites.mitigate.choice import CheckResult, ChosenArm
from peerscope.suites.mitigate.findings import opening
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
