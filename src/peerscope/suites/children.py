"""What suites share: each is a run made of child runs, which it reads under their labels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from markupsafe import Markup

from peerscope.engine.analysis import Analysis
from peerscope.engine.outputs import Reading, opened_run, stored_run
from peerscope.engine.plan import Children
from peerscope.engine.result import Spent
from peerscope.report.page import render
from peerscope.runs.folder import REPORT, STUDIES
from peerscope.runs.journal import FILE, Journal
from peerscope.verdicts.obstacles import Parts, obstacles_under, parts_under

Readings = Mapping[str, Mapping[str, Reading]]
"""A suite's child runs, by label and then by study."""


def folder_for(place: int, label: str) -> str:
    """For one of several models."""
    return f"{STUDIES}/{place}-" + re.sub(r"[^\w-]+", "-", label)


def read_children(journal: Journal) -> Readings:
    header, found = journal.header, dict[str, dict[str, Reading]]()
    models = {member.identity for member in header.members}
    for label, folders in (
        journal.event(Children, "parts") or Children(folders={})
    ).folders.items():
        found[label] = {}
        for study, folder in folders.items():
            if header.finished or (journal.folder / folder / FILE).exists():
                reading = stored_run(journal.folder / folder)
                # A run that the suite has not reached may still hold the model as it was before.
                if header.finished or reading.header.members[0].identity in models:
                    found[label][study] = reading
    return found


def pooled(subject: str, runs: Mapping[str, Reading]) -> Analysis:
    """The runs' figures, tables and spending as one run's. Each name starts with its run's key."""

    def merged(part: str) -> dict[str, Any]:
        return {p + n: v for p, r in runs.items() for n, v in getattr(r.analysis, part).items()}

    def parts(kind: str) -> Parts:
        each = (parts_under(p, getattr(r.analysis, kind)) for p, r in runs.items())
        return {total: names for own in each for total, names in own.items()}

    counts = ("calls", "input_tokens", "output_tokens", "cached_tokens", "cache_write_tokens")
    return Analysis(
        subject,
        merged("metrics"),
        (),
        (),
        (),
        merged("tables"),
        Markup,
        merged("bases"),
        obstacles=[o for p, r in runs.items() for o in obstacles_under(p, r.analysis.obstacles)],
        parts=parts("parts"),
        tested_parts=parts("tested_parts"),
        bounds=merged("bounds"),
        stops=[replace(s, run=p.rstrip(".")) for p, r in runs.items() for s in r.analysis.stops],
        spent=Spent(**{n: sum(getattr(r.spent, n) for r in runs.values()) for n in counts}),
    )


def once_each(warnings: Mapping[str, Iterable[str]]) -> Iterator[str]:
    """Each run's warnings, by label. One that does not hold for all says for which it does."""
    holders = defaultdict(list)
    for label, own in warnings.items():
        for text in dict.fromkeys(own):
            holders[text].append(label)
    for text, labels in holders.items():
        yield text if len(labels) == len(warnings) else f"{', '.join(labels)}: {text}"


def sections(readings: Readings, journal: Journal) -> Markup:
    """One model's runs are shown whole. Several models' give their findings, and a link."""
    several, shown = len(readings) > 1, []
    for label, own in readings.items():
        for reading in own.values():
            link = (reading.folder.relative_to(journal.folder) / REPORT).as_posix()
            shown.append(
                (label if several else None, reading, link, None if several else _body(reading))
            )
    return render("peerscope.suites", "children.html", children=shown)


def _body(reading: Reading) -> Markup:
    with opened_run(reading.folder) as again:
        return again.analysis.body()
