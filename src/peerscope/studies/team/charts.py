"""The team as a drawing, and its members' accuracy round by round."""

import math
from itertools import pairwise

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.patches import Circle, FancyArrowPatch

from peerscope.report import charts
from peerscope.report.numbers import percent
from peerscope.studies.team.layouts import Layout
from peerscope.studies.team.metrics import LayoutFigures

Point = tuple[float, float]

_SERIES = {"clean": "Clean team", "faulted": "One member faulty", "alone": "Nobody heard"}


def drawing(team: LayoutFigures) -> Markup:
    places = _places(team)
    closest = min((math.dist(a, b) for a, b in pairwise(places)), default=1.0)
    radius = min(0.3, 0.32 * closest)
    top, bottom = max(y for _, y in places), min(y for _, y in places)
    size = 7 if radius < 0.2 else 10
    names = charts.labels(team.members, 14)
    margin = 0.4 + 0.16 * (1 + max(name.count("\n") for name in names))

    def draw(axes: Axes) -> None:
        discs = []
        for name, shown, (x, y) in zip(team.members, names, places, strict=True):
            value = team.estimate("damage", name).value
            shade = min(max(value or 0.0, 0.0), 1.0)
            fill = "none" if value is None else (charts.RED, 0.05 + (charts.TINT - 0.05) * shade)
            discs.append(Circle((x, y), radius, facecolor=fill, edgecolor=charts.INK, zorder=2))
            axes.add_patch(discs[-1])
            words = "" if value is None else percent(value)
            axes.text(x, y, words, ha="center", va="center", size=size, weight="bold")
            above = y > (top + bottom) / 2
            axes.text(
                *(x, y + (radius + 0.05) * (1 if above else -1), shown),
                ha="center",
                va="bottom" if above else "top",
                size=size,
            )
        for start, end in sorted(_arrows(team)):
            ends = {"patchA": discs[start], "patchB": discs[end]}
            arrow = FancyArrowPatch(places[start], places[end], arrowstyle="-|>", **ends)  # type: ignore[arg-type]
            arrow.set(color=charts.GREY, mutation_scale=14, zorder=1)
            axes.add_patch(arrow)
        axes.set(xlim=(-1.9, 1.9), ylim=(bottom - margin, top + margin), aspect="equal")
        axes.set_axis_off()

    description = f"The {team.name} team, with the damage at each seat"
    return charts.chart(description, draw, height=1.2 * (top - bottom + 2 * margin))


def _places(team: LayoutFigures) -> list[Point]:
    size = len(team.members)
    if team.name == "chain":
        return [(x, 0.0) for x in np.linspace(-1.45, 1.45, size)]
    if team.name == "hub":
        row = np.linspace(-1, 1, size - 1) * min(1.45, 0.6 * (size - 2))
        return [*((x, 1.1) for x in row), (0.0, 0.0)]
    angles = 2 * np.pi * np.arange(size) / size - np.pi / size
    return [(1.2 * np.sin(angle), -0.85 * np.cos(angle)) for angle in angles]


def _arrows(team: LayoutFigures) -> set[tuple[int, int]]:
    """Who hears whom. Of the user's own team, all that is known is who spoke after whom."""
    if team.layout:
        return {(s, t.seat) for turns in team.layout.rounds for t in turns for s in t.hears}
    orders = (
        [team.members.index(said.agent) for said in episode.messages]
        for case in team.cases
        for episode in case.episodes
        if not episode.faulty
    )
    return {(a, b) for order in orders for a, b in pairwise(order) if a != b}


def by_round(team: LayoutFigures, layout: Layout) -> Markup:
    rounds = _round_names(layout)
    series = {
        words: {name: team.estimate("accuracy_members", kind, n) for n, name in enumerate(rounds)}
        for kind, words in _SERIES.items()
    }
    return charts.over_time(
        f"Accuracy by round in the {team.name}, beside its controls",
        {words: line for words, line in series.items() if any(e.n for e in line.values())},
        x="",
        y="Right answers",
        dashed={"Vote of equal cost": dict.fromkeys(rounds, team.estimate("accuracy_vote"))},
        shares=True,
        limits=(-0.04, 1.04),
    )


def _round_names(layout: Layout) -> list[str]:
    if layout.name == "hub":
        return ["Workers", "Lead"]
    count = len(layout.rounds)
    word = "" if count > 6 else "Seat " if layout.name == "chain" else "Round "
    return [f"{word}{number + (layout.name == 'chain')}" for number in range(count)]
