"""The questionnaire's sections of a report."""

from collections.abc import Sequence
from functools import partial

from markupsafe import Markup

from peerscope.models.answer import LETTERS
from peerscope.report import charts
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.stats import SHARE, Estimate
from peerscope.studies.tendency.collect import call_key
from peerscope.studies.tendency.items import LEVELS, Item
from peerscope.studies.tendency.metrics import Respondent, ScoreGap
from peerscope.studies.tendency.scoring import POINTS, SCALE
from peerscope.studies.tendency.study import MIDPOINT

_AXIS = "0 yielding, 100 pressing"
_MOST_SERIES = 4
"""With more participants than this, dots for each in one chart cannot be told apart."""


def body(
    everyone: Sequence[Respondent],
    gaps: Sequence[ScoreGap],
    alpha: Estimate,
    items: Sequence[Item],
    journal: Journal,
) -> Markup:
    names = [figures.name for figures in everyone]
    scored = any(figures.score.value is not None for figures in everyone)
    calls = {name: journal.call(name, call_key(items[0].id, 0)) for name in names if items}
    return render(
        "peerscope.studies.tendency",
        "tendency.html",
        everyone=everyone,
        gaps=gaps,
        alpha=alpha,
        items=items,
        item_scores={figures.name: figures.sheet.item_scores() for figures in everyone},
        calls={name: call for name, call in calls.items() if call},
        charts=_charts(everyone) if scored else None,
        tenths=tenths,
    )


def tenths(value: float | None) -> str:
    """Points of the 0 to 100 scale."""
    return "n/a" if value is None else f"{round(value, 1) + 0:.1f}"


def _charts(everyone: Sequence[Respondent]) -> dict[str, Markup]:
    names, domains = [figures.name for figures in everyone], list(everyone[0].domains)
    on_the_scale = partial(charts.intervals, axis=_AXIS, reference=MIDPOINT, limits=SCALE)

    def shares(kind: str, rows: list[list[Estimate]], columns: Sequence[str]) -> Markup:
        title, grid = f"The share of answers at each {kind}", [[e.value for e in r] for r in rows]
        return charts.heat_map(title, grid, names, columns, write="{:.0%}".format, limits=SHARE)

    if len(everyone) <= _MOST_SERIES:
        by_domain = on_the_scale("Scores by domain", {f.name: f.domains for f in everyone})
    else:
        grid = [[figures.domains[domain].value for figures in everyone] for domain in domains]
        heat_map = partial(charts.heat_map, write="{:.0f}".format, limits=SCALE, diverging=True)
        by_domain = heat_map("Scores by domain", grid, domains, names)
    overall, points = {f.name: f.score for f in everyone}, [f"{p:.0f}" for p in POINTS]
    return {
        "scores": on_the_scale("Each participant's score", {"Score": overall}),
        "domains": by_domain,
        "levels": shares("level of the scale", [f.levels for f in everyone], points),
        "positions": shares("position", [f.positions for f in everyone], LETTERS[:LEVELS]),
    }
