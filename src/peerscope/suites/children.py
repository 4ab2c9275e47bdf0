"""What suites share. A suite is a run made of child runs, whose figures it keeps in scopes."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields, replace
from pathlib import Path

from markupsafe import Markup

from peerscope.engine.analysis import Analysis
from peerscope.engine.plan import Children
from peerscope.engine.reading import Reading, stored_run
from peerscope.engine.result import Spent
from peerscope.errors import InputError
from peerscope.models.base import Usage
from peerscope.report.page import render
from peerscope.runs.folder import REPORT, STUDIES
from peerscope.runs.journal import FILE, Header, Journal
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.keys import Key, Scope
from peerscope.verdicts.remedy import Caution

Readings = Mapping[str, Mapping[str, Reading]]
"""A suite's child runs, by label and then by study."""


def folder_for(place: int, label: str) -> str:
    """The folder for the runs of one of several models."""
    return f"{STUDIES}/{place}-" + re.sub(r"[^\w-]+", "-", label)


def child_folders(journal: Journal) -> dict[str, dict[str, str]]:
    """The subfolder of each of a suite's runs, by label and then by study."""
    children = journal.event(Children, "parts")
    return children.folders if children else {}


def require_finished(folder: Path, header: Header) -> None:
    if header.finished is None:
        raise InputError(f"The run in {folder} is unfinished. Run its command again to resume it.")


def read_children(journal: Journal) -> Readings:
    """A suite's runs. Of an unfinished suite, these are the ones that it has begun."""
    header, found = journal.header, dict[str, dict[str, Reading]]()
    models = {member.identity for member in header.members}
    for label, folders in child_folders(journal).items():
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
    """Each warning once. One that does not hold for all the labels names those that it does."""
    holders = defaultdict(list)
    for label, own in warnings.items():
        for text in dict.fromkeys(map(str, own)):
            holders[text].append(label)
    for text, labels in holders.items():
        yield text if len(labels) == len(warnings) else f"{'; '.join(labels)}: {text}"


def side_by_side(
    figures: Figures, keys: Iterable[Key], references: Mapping[Key, float] = {}
) -> Markup:
    """A chart for each figure, with a row for each model. A key's outermost scope is its model.

    `references` gives the dashed line for a study's measure, which is otherwise at zero.
    """
    by_model = defaultdict[Key, dict[str, Figure]](dict)
    for key in keys:
        by_model[replace(key, scope=key.scope[1:])][key.scope[0].name] = figures[key]
    drawn = []
    for key, own in by_model.items():
        rows = {model: figure.estimate for model, figure in own.items()}
        if any(estimate.value is not None for estimate in rows.values()):
            line = references.get(Key(key.measure, scope=key.scope[:1]), 0.0)
            drawn.append((next(iter(own.values())).metric, str(key), rows, line))
    return render(__package__, "side_by_side.html", drawn=drawn) if drawn else Markup()


def sections(readings: Readings, journal: Journal) -> Markup:
    """The child runs' part of the page: whole for one model, and otherwise findings and links."""
    shown = []
    for label, own in readings.items():
        for reading in own.values():
            link = (reading.folder.relative_to(journal.folder) / REPORT).as_posix()
            body = reading.analysis.body() if len(readings) == 1 else None
            shown.append((label, reading, link, body))
    return render(__package__, "children.html", children=shown)
