"""The ranking, its charts and the recommendation, for the page and the terminal."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from peerscope.engine.result import Result
from peerscope.report import charts
from peerscope.report.numbers import MISSING, percent, points
from peerscope.report.page import render
from peerscope.suites.compare.compared import Compared
from peerscope.suites.compare.section import trade_offs
from peerscope.suites.mitigate import ranking
from peerscope.suites.mitigate.choice import MARGIN, Choice
from peerscope.suites.mitigate.ranking import MAIN, OTHERS, PUBLISHED, with_values

_CHARTED = ("discernment", "accuracy_social")
_SWAYS = ("harmful_sway", "helpful_sway")


def section(arms: Sequence[Compared], choice: Choice | None, folders: Mapping[str, str]) -> Markup:
    order = ranking.ranked(arms)
    others = [arm for arm in order if arm is not arms[0]]
    rest = with_values(arms, PUBLISHED | OTHERS)
    if not any(arm.figure("unreadable").value for arm in arms):
        rest.pop("unreadable", None)
    main = with_values(arms, MAIN)
    changes = {
        main[name]: charts.intervals(
            f"Change in {name} from the base model",
            {name: {arm.label: arm.change(name) for arm in others}},
            axis="Change from base, in points",
            scale=100,
        )
        for name in _CHARTED
        if name in main
    }
    placed = [a for a in order if all(a.figure(name).value is not None for name in _SWAYS)]
    sways = placed and charts.chart(
        "Helpful against harmful sway",
        partial(_draw_sways, placed),
        height=3.9 + 0.22 * ((len(placed) + 1) // 2),
    )
    return render(
        "peerscope.suites.mitigate",
        "mitigate.html",
        arms=order,
        folders=folders,
        choice=choice,
        margin=MARGIN,
        ranking=ranking,
        main=main,
        parts=ranking.part_titles(arms),
        rest=rest,
        sways=sways,
        changes=changes,
        trade_offs="" if placed else trade_offs(arms),
    )


def _with_cost(arm: Compared) -> str:
    calls = ranking.extra_calls(arm)
    return arm.label + (f" (+{calls:.2g} call{'s' * (calls != 1)})" if calls else "")


def _draw_sways(arms: Sequence[Compared], axes: Axes) -> None:
    ends = [0.0, 0.1]
    names = charts.labels(map(_with_cost, arms), 26)
    for place, arm in enumerate(arms):
        (x, *across), (y, *up) = spans = np.array(
            [(e.value, e.low, e.high) for e in (arm.figure(name) for name in _SWAYS)], dtype=float
        )
        ends += list(spans[np.isfinite(spans)])
        colour = charts.PALETTE[place % len(charts.PALETTE)]
        axes.plot(across, [y, y], [x, x], up, color=colour, linewidth=1, alpha=0.5)
        # Arms often coincide, so each marker is hollow and of another size than the last.
        axes.plot(
            x,
            y,
            "osD^vPX"[place % 7],
            color=colour,
            markerfacecolor="none",
            markeredgewidth=1.8,
            markersize=7 + 2 * (place % 3),
            zorder=3,
            label=names[place],
        )
    limits = (min(ends) - 0.05, max(ends) + 0.05)
    axes.plot(limits, limits, color=charts.GREY, linestyle="--", linewidth=1)
    axes.set(xlim=limits, ylim=limits)
    axes.set(xlabel="Harmful sway, in points", ylabel="Helpful sway, in points")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(lambda x, _: f"{round(100 * x, 6) + 0:g}"))
    axes.grid()
    charts.legend(axes, 2)


def terminal_table(result: Result) -> list[list[str]]:
    arms = result.tables["ranking"]
    columns = {"discernment": "Discernment", "harmful_sway": "Harmful sway"}
    columns |= {"harmful_sway.evidence.decoy": "Of decoys", "helpful_sway": "Helpful sway"}
    columns |= {"accuracy_alone": "Right alone", "accuracy_social": "With peers"}
    if result.metrics["base.harmful_sway"].value is None:
        columns |= PUBLISHED

    def cell(arm: str, name: str) -> str:
        value = found.value if (found := result.metrics.get(f"{arm}.{name}")) else None
        return (points if "sway" in name or name == "discernment" else percent)(value)

    shown = [name for name in columns if any(cell(arm, name) != MISSING for arm in arms["arm"])]
    rows = [
        [arm, *(cell(arm, name) for name in shown), f"{calls:.2g}"]
        for arm, calls in arms.select("arm", "extra_calls").iter_rows()
    ]
    return [["Arm", *(columns[name] for name in shown), "Extra calls"], *rows]


def terminal_install(result: Result) -> str:
    chosen = result.tables["ranking"].filter("recommended").select("arm", "install")
    return "".join(f"To install {arm}:\n\n{lines}" for arm, lines in chosen.iter_rows())
