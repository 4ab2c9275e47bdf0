"""Each model's figures under its name, and the main ones side by side."""

from dataclasses import replace

from peerscope.engine.analysis import Analysis
from peerscope.runs.journal import Journal
from peerscope.suites.children import once_each, pooled, read_children, sections, side_by_side
from peerscope.suites.side_by_side.study import SideBySideConfig
from peerscope.verdicts.keys import Scope, as_key

_MAIN = 4


def analyse(config: SideBySideConfig, journal: Journal) -> Analysis:
    readings = read_children(journal)
    runs = {model: run for model, own in readings.items() for run in own.values()}
    whole = pooled(", ".join(readings), {(Scope("model", m),): run for m, run in runs.items()})
    main = dict.fromkeys(as_key(n) for run in runs.values() for n in run.analysis.headline[:_MAIN])
    headline = [k.within(Scope("model", m)) for k in main for m in runs if k in runs[m].figures]
    return replace(
        whole,
        headline=headline,
        warnings=list(once_each({model: run.analysis.warnings for model, run in runs.items()})),
        body=lambda: side_by_side(whole.figures, headline) + sections(readings, journal),
    )
