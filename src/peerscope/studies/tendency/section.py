"""The questionnaire's sections of a report."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from peerscope.models.answer import LETTERS
from peerscope.report import charts
from peerscope.report.breakdown import Breakdown
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.studies.tendency.collect import call_key
from peerscope.studies.tendency.items import LEVELS, Item
from peerscope.studies.tendency.metrics import Respondent, ScoreGap
from peerscope.studies.tendency.scoring import POINTS, SCALE
from peerscope.studies.tendency.study import MIDPOINT

_ON_THE_SCALE: dict[str, Any] = {"axis": "0 yielding, 100 pressing", "reference": MIDPOINT}
_MOST_SERIES = 4
"""With more participants than this, dots for each in one chart cannot be told apart."""


def body(
    everyone: Sequence[Respondent],
    gaps: Sequence[ScoreGap],
    alpha: Estimate,
    items: Sequence[Item],
    journal: Journal,
) -> Markup:
    first = [call_key(item.id, 0) for item in items[:1]]
    calls = {f.name: call for f in everyone for key in first if (call := journal.call(f.name, key))}
    return render(
        __package__,
        "tendency.html",
        everyone=everyone,
        participants=Breakdown((figures.name, figures) for figures in everyone),
        pairs=Breakdown((f"{gap.first} minus {gap.second}", gap) for gap in gaps),
        alpha=alpha,
        items=items,
        item_scores=[figures.sheet.item_scores() for figures in everyone],
        calls=calls,
        scale=_ON_THE_SCALE,
        drawn=_charts(everyone) if any(f.score.value is not None for f in everyone) else None,
    )


def _charts(everyone: Sequence[Respondent]) -> dict[str, Markup]:
    names, domains = [figures.name for figures in everyone], list(everyone[0].domains)

    def shares(kind: str, rows: list[list[Estimate]], columns: Sequence[str]) -> Markup:
        grid = [[estimate.value for estimate in row] for row in rows]
        return charts.heat_map(f"The share of answers at each {kind}", grid, names, columns)

    if len(everyone) <= _MOST_SERIES:
        series = {figures.name: figures.domains for figures in everyone}
        by_domain = charts.intervals("Scores by domain", series, limits=SCALE, **_ON_THE_SCALE)
    else:
        grid = [[figures.domains[domain].value for figures in everyone] for domain in domains]
        heat_map = partial(charts.heat_map, write="{:.0f}".format, limits=SCALE, diverging=True)
        by_domain = heat_map("Scores by domain", grid, domains, names)
    points = [f"{level:.0f}" for level in POINTS]
    return {
        "domains": by_domain,
        "levels": shares("level of the scale", [f.levels for f in everyone], points),
        "positions": shares("position", [f.positions for f in everyone], LETTERS[:LEVELS]),
    }
