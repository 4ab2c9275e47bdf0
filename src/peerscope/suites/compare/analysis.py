"""Compare runs of one study with the first of them."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.errors import InputError
from peerscope.gates.gate import CHANGE
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.suites.children import once_each
from peerscope.suites.compare.compared import Compared, with_changes
from peerscope.suites.compare.config import CompareConfig
from peerscope.suites.compare.findings import Way, changes, details, verdicts
from peerscope.suites.compare.section import section


def analyse(config: CompareConfig, journal: Journal) -> Analysis:
    runs = journal.events(Compared)
    if len(runs) < 2:
        raise InputError(f"The comparison in {journal.folder} is unfinished. Run it again.")
    first, last = runs[0], runs[-1]
    each = {f"{run.label}.{CHANGE}": run for run in runs[1:] if len(runs) > 2}
    leading = verdicts(runs)
    analysis = Analysis(
        subject=f"{', '.join(run.label for run in runs[1:])} against {first.label}",
        metrics={"unreadable": Estimate.exact(max(run.unreadable for run in runs), len(runs))},
        headline=[p + n for p, run in (each or {CHANGE: last}).items() for n in _main(first, run)],
        findings=[*leading, *details(runs)],
        warnings=list(_warnings(runs)),
        tables={"differences": pl.DataFrame(_rows(runs), infer_schema_length=None)},
        body=partial(section, runs),
        labels=last.models,
        leading=len(leading),
    )
    return with_changes(analysis, first, {CHANGE: last, **each})


def _main(first: Compared, run: Compared) -> list[str]:
    """The study's headline figures, and any other that got worse."""
    worse = [change.name for change in changes(first, run) if change.way is Way.WORSE]
    return [name for name in dict.fromkeys([*first.headline, *worse]) if name in run.changes]


def _warnings(runs: Sequence[Compared]) -> Iterator[str]:
    for run in runs[1:]:
        main = [run.changes[name] for name in runs[0].headline if name in run.changes]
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
            "metric": name,
            "reference": runs[0].metrics[name].value,
            "figure": run.metrics[name].value,
            "change": change.estimate.value,
            **{k: v for k, v in asdict(change.estimate).items() if k in ("low", "high", "n")},
            "paired": change.paired,
            "note": change.note,
        }
        for run in runs[1:]
        for name, change in run.changes.items()
        if name in runs[0].metrics and name in run.metrics  # Only one may have lost pairs.
    ]
