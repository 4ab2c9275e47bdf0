"""What `--reader` did in a run, kept apart from the study's own figures."""

from collections import Counter
from dataclasses import replace

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.report.numbers import percent
from peerscope.report.page import render
from peerscope.report.text import shortened
from peerscope.runs.journal import Journal
from peerscope.runs.reader import Outcome, ReplyRead
from peerscope.stats import Estimate

_EXAMPLES, _EXAMPLE_CHARS = 20, 1_000


def with_reader_results(analysis: Analysis, journal: Journal) -> Analysis:
    reader, events = journal.header.reader, journal.events(ReplyRead)
    if reader is None or not events:
        return analysis
    counts = Counter(event.outcome for event in events)
    share = counts[Outcome.READ] / len(events)
    unruled = [event for event in events if event.outcome is not Outcome.RULES]
    table = pl.DataFrame(
        [event.model_dump(mode="json") for event in unruled],
        schema=dict.fromkeys(ReplyRead.model_fields, pl.String),
    )
    examples = {
        shortened(e.reply, _EXAMPLE_CHARS): e.option or e.outcome for e in unruled if e.reply
    }
    section = render(
        "peerscope.report",
        "reader.html",
        reader=reader.spec,
        counts=[(outcome.capitalize(), f"{counts[outcome]:,}") for outcome in Outcome],
        examples=list(examples.items())[:_EXAMPLES],
    )
    warning = (
        f"The reader, {reader.spec}, read {counts[Outcome.READ]:,} of {len(events):,} replies "
        f"({percent(share)}). The figures rest on its readings: check them in the table `reader`."
    )
    return replace(
        analysis,
        metrics={**analysis.metrics, "read_by_reader": Estimate.exact(share, len(events))},
        warnings=[*analysis.warnings, *([warning] if share else [])],
        tables={**analysis.tables, "reader": table},
        body=lambda: analysis.body() + section,
    )
