"""Compare runs of one study with the first of them."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.suites.children import once_each
from peerscope.suites.compare.compared import Compared
from peerscope.suites.compare.findings import details, opening, regressions
from peerscope.suites.compare.section import section
from peerscope.suites.compare.study import CompareConfig
from peerscope.verdicts.keys import CHANGE, Key, Scope


def analyse(config: CompareConfig, journal: Journal) -> Analysis:
    runs = journal.events(Compared)
    if len(runs) < 2:
        return Analysis(", ".join(folder.name for folder in config.runs))
    first, last = runs[0], runs[-1]
    each = {(Scope("run", run.label),): run for run in runs[1:] if len(runs) > 2}
    return Analysis(
        subject=f"{', '.join(run.label for run in runs[1:])} against {first.label}",
        metrics={"unreadable": Estimate.exact(max(run.unreadable for run in runs), len(runs))},
        figures=last.changes_from(first)
        | (f.within(*scope) for scope, run in each.items() for f in run.changes_from(first)),
        headline=[
            key.within(*scope, CHANGE)
            for scope, run in (each.items() or [((), last)])
            for key in _main(first, run)
        ],
        opening=opening(runs),
        findings=list(details(runs)),
        warnings=list(_warnings(runs)),
        tables={"differences": pl.DataFrame(_rows(runs), infer_schema_length=None)},
        body=partial(section, runs),
    )


def _main(first: Compared, run: Compared) -> list[Key]:
    """The study's headline figures, and any other that got worse."""
    keys = dict.fromkeys([*first.headline, *regressions(first, run)])
    return [key for key in keys if key in run.changes]


def _warnings(runs: Sequence[Compared]) -> Iterator[str]:
    for run in runs[1:]:
        main = [run.changes[key] for key in runs[0].headline if key in run.changes]
        main = [change for change in main if change.estimate.value is not None]
        if main and not main[0].paired:
            yield (
                f"{run.label} could not be paired with {runs[0].label}: {main[0].note}. "
                "Its intervals take the two runs as independent."
            )
    yield from once_each({run.label: run.cautions for run in runs})


def _rows(runs: Sequence[Compared]) -> list[dict[str, Any]]:
    return [
        {
            "run": run.label,
            "metric": run.figures.name(key),
            "reference": runs[0].figure(key).value,
            "figure": run.figure(key).value,
            "change": change.estimate.value,
            **{part: getattr(change.estimate, part) for part in ("low", "high", "n")},
            "paired": change.paired,
            "note": change.note,
        }
        for run in runs[1:]
        for key, change in run.changes.items()
        if key in runs[0].figures and key in run.figures  # Only one may have lost pairs.
    ]
