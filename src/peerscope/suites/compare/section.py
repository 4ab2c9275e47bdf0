"""A comparison's sections of a report."""

from collections.abc import Sequence

from markupsafe import Markup

from peerscope.report import charts
from peerscope.report.page import render
from peerscope.suites.compare.compared import Compared
from peerscope.suites.compare.findings import changes, regressions


def section(runs: Sequence[Compared]) -> Markup:
    worse = [key for run in runs[1:] for key in regressions(runs[0], run)]
    shares = [
        key
        for key in dict.fromkeys([*worse, *runs[0].headline])
        # One axis cannot hold both shares and counts or scores out of 100.
        if abs(runs[0].figure(key).value or 0) <= 2
        and any(run.change(key).value is not None for run in runs)
    ]
    drawn = {run.label: {str(key): run.change(key) for key in shares} for run in runs[1:]}
    return render(
        __package__,
        "compare.html",
        runs=runs,
        changes=changes,
        shares=shares,
        drawn=drawn,
        trade_offs=trade_offs(runs),
    )


def trade_offs(runs: Sequence[Compared]) -> Markup:
    """A chart for each pair of metrics that the runs' study says are to be read together."""
    drawn = {
        pair: charts.scatter(
            pair.title,
            {run.label: (run.figure(pair.x), run.figure(pair.y)) for run in runs},
            x=f"{pair.x} (%)",
            y=f"{pair.y} (%)",
        )
        for pair in runs[0].declared.trade_offs
    }
    return render(__package__, "trade_offs.html", drawn={p: c for p, c in drawn.items() if c})
