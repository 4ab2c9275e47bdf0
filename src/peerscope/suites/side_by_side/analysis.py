"""Each model's figures under its name, and the main ones side by side."""

from collections.abc import Mapping
from dataclasses import replace

from markupsafe import Markup

from peerscope.engine.analysis import Analysis
from peerscope.engine.outputs import Reading
from peerscope.report import charts
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.suites.children import once_each, pooled, read_children, sections
from peerscope.suites.side_by_side.study import SideBySideConfig

_MAIN = 4


def analyse(config: SideBySideConfig, journal: Journal) -> Analysis:
    readings = read_children(journal)
    runs = {model: run for model, own in readings.items() for run in own.values()}
    main = list(dict.fromkeys(n for run in runs.values() for n in run.analysis.headline[:_MAIN]))
    findings = [
        f"{model}: {text}"
        for model, run in runs.items()
        for text in run.analysis.findings[: run.analysis.leading]
    ]
    whole = pooled(", ".join(readings), {f"{model}.": run for model, run in runs.items()})
    return replace(
        whole,
        headline=[
            n for name in main for model in runs if (n := f"{model}.{name}") in whole.metrics
        ],
        findings=findings,
        leading=len(findings),
        warnings=list(once_each({model: run.analysis.warnings for model, run in runs.items()})),
        body=lambda: _side_by_side(runs, main) + sections(readings, journal),
        labels=list(readings),
    )


def _side_by_side(runs: Mapping[str, Reading], names: list[str]) -> Markup:
    drawn = []
    for name in names:
        each = {
            m: run.analysis.metrics[name] for m, run in runs.items() if name in run.analysis.metrics
        }
        if any(estimate.value is not None for estimate in each.values()):
            metric = next(iter(runs.values())).study.metric(name)
            drawn.append((metric, charts.intervals(name, {"": each}, axis=name)))
    return render(__package__, "side_by_side.html", drawn=drawn)
