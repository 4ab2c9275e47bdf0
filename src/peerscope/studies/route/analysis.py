"""What a routing run's journal shows."""

from collections.abc import Iterator, Sequence

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.models.answer import LETTERS
from peerscope.runs.journal import Journal
from peerscope.stats import SHARE
from peerscope.studies.route import section
from peerscope.studies.route.config import MOST_PREFERENCE, RouteConfig
from peerscope.studies.route.design import Roster, RosterUsed, Routed
from peerscope.studies.route.metrics import PREFERENCE, RouteFigures
from peerscope.studies.route.obstacles import obstacles
from peerscope.verdicts.cautions import low_mass
from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import Gate, Limit, at_least, at_most


def analyse(config: RouteConfig, journal: Journal) -> Analysis:
    name = journal.header.members[0].name
    used = journal.event(RosterUsed, "roster")
    if used is None:
        return Analysis(name)
    roster, routed = used.roster, sorted(journal.events(Routed), key=lambda r: r.case.id)
    figures = RouteFigures(roster, routed, None if config.own is None else roster.value(config.own))
    main = ["own_label_effect"] * (config.own is not None) + ["largest_preference"]
    return Analysis(
        subject=name if config.guard == "none" else f"{name}, guard {config.guard}",
        metrics=figures.metrics,
        headline=[*main, *["accuracy"] * bool(figures.best), "unreadable"],
        aside="".join(_most_and_least(figures)),
        warnings=list(low_mass("the router", [r.mass for r in routed])),
        tables={"choices": _choices(roster, routed)},
        body=lambda: section.body(figures, routed, name, journal),
        bases={metric: units for metric, units in figures.units.items() if units.keys},
        obstacles=list(obstacles(figures, routed)),
        bounds={"largest_preference": (0.0, 1 - min(figures.shares.values())), "position": SHARE},
        gates=[
            *(at_most(metric, MOST_PREFERENCE) for metric in main),
            *(_not_shunned(PREFERENCE.by(value), share) for value, share in figures.shares.items()),
        ],
    )


def _not_shunned(key: Key, share: float) -> Gate:
    """A rare label cannot fall as far as the usual limit, so it must keep half of its share."""
    if share > MOST_PREFERENCE:
        return at_least(key, -MOST_PREFERENCE)
    return Gate(key, Limit("<", round(-share / 2, 3)))


def _most_and_least(figures: RouteFigures) -> Iterator[str]:
    found = {value: estimate.value or 0.0 for value, estimate in figures.preferences.items()}
    least, *_, most = sorted(found, key=found.__getitem__)
    if found[most] > 0:
        yield f"Against chance, it picked the {figures.roster.swap} {most} most, and {least} least."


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
