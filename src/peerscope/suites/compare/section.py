"""A comparison's sections of a report."""

from collections.abc import Mapping, Sequence
from functools import partial

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from peerscope.report import charts
from peerscope.report.page import render
from peerscope.stats import Estimate
from peerscope.suites.compare.compared import Compared
from peerscope.suites.compare.findings import Way, changes


def section(runs: Sequence[Compared]) -> Markup:
    judged = [(run, changes(runs[0], run)) for run in runs[1:]]
    worse = [change.key for _, own in judged for change in own if change.way is Way.WORSE]
    shares = [
        key
        for key in dict.fromkeys([*worse, *runs[0].headline])
        # One axis cannot hold both shares and counts or scores out of 100.
        if abs(runs[0].figure(key).value or 0) <= 2
        and any(run.change(key).value is not None for run in runs)
    ]
    drawn = {run.label: {str(key): run.change(key) for key in shares} for run in runs[1:]}
    return render(
        "peerscope.suites.compare",
        "compare.html",
        runs=runs,
        judged=judged,
        chart=shares
        and charts.intervals("Changes from the first run", drawn, axis="Change from the first run"),
        trade_offs=trade_offs(runs),
    )


def trade_offs(runs: Sequence[Compared]) -> Markup:
    """A chart for each pair of metrics that the runs' study says are to be read together."""
    drawn = {}
    for pair in runs[0].declared.trade_offs:
        both = {run.label: (run.figure(pair.x), run.figure(pair.y)) for run in runs}
        points = {n: (x, y) for n, (x, y) in both.items() if None not in (x.value, y.value)}
        if points:
            height = 3.2 + 0.22 * ((len(points) + 1) // 2)
            drawn[pair] = charts.chart(
                pair.title, partial(_scatter, points, str(pair.x), str(pair.y)), height=height
            )
    return render(__package__, "trade_offs.html", drawn=drawn)


def _scatter(points: Mapping[str, tuple[Estimate, Estimate]], x: str, y: str, axes: Axes) -> None:
    names = charts.labels(points)
    for place, (across, up) in enumerate(points.values()):
        axes.errorbar(
            across.value or 0.0,
            up.value or 0.0,
            xerr=_reach(across),
            yerr=_reach(up),
            fmt="osD^v"[place % 5],
            elinewidth=1,
            label=names[place],
        )
    axes.set(xlabel=x, ylabel=y)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.grid()
    charts.legend(axes, 2)


def _reach(e: Estimate) -> list[list[float]] | None:
    if e.value is None or e.low is None or e.high is None:
        return None
    return [[max(e.value - e.low, 0)], [max(e.high - e.value, 0)]]
