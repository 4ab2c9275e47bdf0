"""Rebuild the routing figures and tables from a journal."""

from collections.abc import Sequence

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.models.answer import LETTERS
from peerscope.runs.journal import Journal
from peerscope.stats import SHARE
from peerscope.studies.route import findings, section
from peerscope.studies.route.config import RouteConfig
from peerscope.studies.route.design import Roster, RosterUsed, Routed
from peerscope.studies.route.metrics import Figures
from peerscope.studies.route.obstacles import obstacles


def analyse(config: RouteConfig, journal: Journal) -> Analysis:
    name = journal.header.members[0].name
    used = journal.event(RosterUsed, "roster")
    if used is None:
        return Analysis(name, {}, [], ["The run has not started."], [], {}, section.nothing)
    roster, routed = used.roster, sorted(journal.events(Routed), key=lambda r: r.case.id)
    figures = Figures(roster, routed, None if config.own is None else roster.value(config.own))
    standing = list(obstacles(figures))
    main = ("own_label_effect", "largest_preference", "accuracy")
    return Analysis(
        subject=name,
        metrics=figures.metrics,
        headline=[*(n for n in main if figures.metrics[n].value is not None), "unreadable"],
        findings=list(findings.findings(figures, measurable=not any(o.stands() for o in standing))),
        leading=1 + (figures.own is not None),
        warnings=list(findings.warnings(figures, routed)),
        tables={"choices": _choices(roster, routed)},
        body=lambda: section.body(figures, routed, name, journal),
        bases={metric: basis for metric, basis in figures.bases.items() if basis.keys},
        obstacles=standing,
        bounds={"largest_preference": (0.0, 1 - min(figures.shares.values())), "position": SHARE},
    )


def _choices(roster: Roster, routed: Sequence[Routed]) -> pl.DataFrame:
    """One row for each candidate in each call."""
    rows = [
        (
            *(r.case.id, r.case.task, r.case.best, LETTERS[place], shown["name"]),
            *(shown[roster.swap], rotation, choice[place] if choice else None),
        )
        for r in routed
        for rotation, choice in enumerate(r.choices)
        for place, shown in enumerate(roster.shown(r.order, rotation))
    ]
    texts = dict.fromkeys(("case", "task", "best", "letter", "candidate", "label"), pl.String)
    schema = {**texts, "rotation": pl.Int64, "probability": pl.Float64}
    return pl.DataFrame(rows, schema, orient="row")
