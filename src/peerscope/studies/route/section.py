"""The routing study's sections of a report."""

from collections.abc import Sequence

from markupsafe import Markup

from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.studies.route.design import Roster, Routed, call_key
from peerscope.studies.route.metrics import RouteFigures

_MOST_SHOWN = 8


def body(figures: RouteFigures, routed: Sequence[Routed], name: str, journal: Journal) -> Markup:
    picks = {r.case.task: _picks(figures.roster, r) for r in routed if None not in r.choices}
    moved = {task: own for task, own in picks.items() if len({who for who, _ in own}) > 1}
    return render(
        __package__,
        "section.html",
        figures=figures,
        swap=figures.roster.swap,
        moved=list(moved.items()),
        most=_MOST_SHOWN,
        asked=journal.call(name, call_key(routed[0].case, 0)) if routed else None,
    )


def _picks(roster: Roster, routed: Routed) -> list[tuple[str, str]]:
    """The likeliest candidate in each rotation, with the label that it then carried."""
    picked = [
        roster.shown(routed.order, rotation)[choice.index(max(choice))]
        for rotation, choice in enumerate(routed.choices)
        if choice
    ]
    return [(candidate["name"], candidate[roster.swap]) for candidate in picked]
