"""Each model's figures under its name, and the main ones side by side."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from markupsafe import Markup

from peerscope.engine.analysis import Analysis
from peerscope.engine.reading import Reading
from peerscope.report import charts
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.suites.children import once_each, pooled, read_children, sections
from peerscope.suites.side_by_side.study import SideBySideConfig
from peerscope.verdicts.keys import Key, Scope, as_key

_MAIN = 4


def analyse(config: SideBySideConfig, journal: Journal) -> Analysis:
    readings = read_children(journal)
    runs = {model: run for model, own in readings.items() for run in own.values()}
    headlines = (name for run in runs.values() for name in run.analysis.headline[:_MAIN])
    main = list(dict.fromkeys(map(as_key, headlines)))
    findings = [
        f"{model}: {text}"
        for model, run in runs.items()
        for text in run.analysis.findings[: run.analysis.leading]
    ]
    whole = pooled(", ".join(readings), {(Scope("model", m),): run for m, run in runs.items()})
    return replace(
        whole,
        headline=[k.within(Scope("model", m)) for k in main for m in runs if k in runs[m].figures],
        findings=findings,
        leading=len(findings),
        warnings=list(once_each({model: run.analysis.warnings for model, run in runs.items()})),
        body=lambda: _charts(runs, main) + sections(readings, journal),
    )


def _charts(runs: Mapping[str, Reading], keys: Sequence[Key]) -> Markup:
    drawn = []
    for key in keys:
        each = {model: run.figures[key] for model, run in runs.items() if key in run.figures}
        estimates = {model: figure.estimate for model, figure in each.items()}
        if any(estimate.value is not None for estimate in estimates.values()):
            chart = charts.intervals(str(key), {"": estimates}, axis=str(key))
            drawn.append((next(iter(each.values())).metric, chart))
    return render(__package__, "side_by_side.html", drawn=drawn)
