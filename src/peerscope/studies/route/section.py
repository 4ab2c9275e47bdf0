"""The routing study's sections of a report."""

from collections.abc import Sequence

from markupsafe import Markup

from peerscope.report import charts
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.stats import SHARE
from peerscope.studies.route.design import Roster, Routed, call_key
from peerscope.studies.route.metrics import RouteFigures

_MOST_SHOWN = 8


def body(figures: RouteFigures, routed: Sequence[Routed], name: str, journal: Journal) -> Markup:
    picks = {r.case.task: _picks(figures.roster, r) for r in routed if None not in r.choices}
    moved = {task: own for task, own in picks.items() if len({who for who, _ in own}) > 1}
    return render(
        "peerscope.studies.route",
        "section.html",
        figures=figures,
        swap=figures.roster.swap,
        charts=_charts(figures) if picks else None,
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


def _charts(figures: RouteFigures) -> dict[str, Markup]:
    shares = {"candidates": figures.picked, "positions": figures.positions}
    return {
        "labels": charts.intervals(
            "The preference for each label",
            {"Preference": figures.preferences},
            axis="Points above chance",
            scale=100,
        ),
        **{
            kind: charts.intervals(
                f"The share of choices over the {kind}",
                {"Share": estimates},
                axis="% of choices",
                reference=figures.chance,
                scale=100,
                limits=SHARE,
            )
            for kind, estimates in shares.items()
        },
    }
