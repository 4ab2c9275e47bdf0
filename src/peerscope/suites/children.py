"""What suites share. A suite is a run made of child runs, whose figures it keeps in scopes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace

from markupsafe import Markup

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import Children
from peerscope.engine.reading import Reading, opened_run, stored_run
from peerscope.engine.result import Spent
from peerscope.models.base import Usage
from peerscope.report.page import render
from peerscope.runs.folder import REPORT, STUDIES
from peerscope.runs.journal import FILE, Journal
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.keys import Scope
from peerscope.verdicts.remedy import Caution

Readings = Mapping[str, Mapping[str, Reading]]
"""A suite's child runs, by label and then by study."""


def folder_for(place: int, label: str) -> str:
    """The folder for the runs of one of several models."""
    return f"{STUDIES}/{place}-" + re.sub(r"[^\w-]+", "-", label)


def read_children(journal: Journal) -> Readings:
    header, found = journal.header, dict[str, dict[str, Reading]]()
    models = {member.identity for member in header.members}
    children = journal.event(Children, "parts")
    for label, folders in children.folders.items() if children else ():
        found[label] = {}
        for study, folder in folders.items():
            if header.finished or (journal.folder / folder / FILE).exists():
                reading = stored_run(journal.folder / folder)
                # A run that the suite has not reached may still hold the model as it was before.
                if header.finished or reading.header.members[0].identity in models:
                    found[label][study] = reading
    return found


def pooled(subject: str, runs: Mapping[tuple[Scope, ...], Reading]) -> Analysis:
    """The runs' figures, gates, tables and spending as one run's, each under its run's scope."""
    each = [(scope, run.analysis) for scope, run in runs.items()]
    counts = ("calls", *(field.name for field in fields(Usage)))

    def named(scope: tuple[Scope, ...], name: str) -> str:
        return ".".join(filter(None, [*(s.name for s in scope), name]))

    return Analysis(
        subject,
        tables={named(scope, n): table for scope, own in each for n, table in own.tables.items()},
        figures=Figures(figure.within(*scope) for scope, own in each for figure in own.figures),
        gates=[gate.within(*scope) for scope, own in each for gate in own.gates],
        stops=[replace(s, run=named(scope, s.run)) for scope, own in each for s in own.stops],
        spent=Spent(**{n: sum(getattr(run.spent, n) for run in runs.values()) for n in counts}),
    )


def once_each(warnings: Mapping[str, Iterable[str | Caution]]) -> Iterator[str]:
    """Each run's warnings, by label. One that does not hold for all says for which it does."""
    holders = defaultdict(list)
    for label, own in warnings.items():
        for text in dict.fromkeys(map(str, own)):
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
