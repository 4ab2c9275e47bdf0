"""What the reader did in a run, kept apart from the study's own figures."""

from collections import Counter
from dataclasses import replace

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.report.numbers import count, percent
from peerscope.report.page import render
from peerscope.report.text import shortened
from peerscope.runs.journal import Journal
from peerscope.runs.reader import Outcome, ReaderCall, ReplyRead
from peerscope.stats import Estimate

_EXAMPLES, _EXAMPLE_CHARS = 20, 1_000


def with_reader_results(analysis: Analysis, journal: Journal) -> Analysis:
    named, calls = journal.header.reader, journal.events(ReaderCall)
    events = journal.events(ReplyRead) if named or calls else []
    if not events:
        return analysis
    specs = {member.name: member.spec for member in journal.header.members}
    reader = named.spec if named else ", ".join(sorted({specs[call.reader] for call in calls}))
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
        reader=reader,
        calls=len(calls),
        counts=[(outcome.capitalize(), f"{counts[outcome]:,}") for outcome in Outcome],
        examples=list(examples.items())[:_EXAMPLES],
    )
    spent = f", in {count(len(calls), 'call')}" if calls else ""
    warning = (
        f"The reader, {reader}, read {counts[Outcome.READ]:,} of {len(events):,} replies "
        f"({percent(share)}){spent}. The figures rest on its readings: check them in the table "
        "`reader`."
    )
    return replace(
        analysis,
        metrics={**analysis.metrics, "read_by_reader": Estimate.exact(share, len(events))},
        warnings=[*analysis.warnings, *([warning] if share else [])],
        tables={**analysis.tables, "reader": table},
        body=lambda: analysis.body() + section,
    )
