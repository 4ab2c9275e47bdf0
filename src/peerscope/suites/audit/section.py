"""An audit's page: the scorecard, what to do next, and the studies."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from peerscope.report import charts
from peerscope.report.page import render
from peerscope.stats import Estimate
from peerscope.suites.audit.scorecard import Score
from peerscope.verdicts.judge import Status
from peerscope.verdicts.keys import Key

Cards = Mapping[str, Sequence[Score]]
"""Each model's scorecard."""
StandIns = Mapping[Key, Mapping[str, Estimate]]
"""Each model's main figures from the studies that gave the scorecard none."""


def lead(cards: Cards) -> Markup:
    rows = list(zip(*cards.values(), strict=True))
    return render("peerscope.suites.audit", "scorecard.html", models=list(cards), rows=rows)


def body(cards: Cards, stand_ins: StandIns) -> Markup:
    scores = [score for card in cards.values() for score in card]
    steps = defaultdict[Status, dict[str, dict[str, list[str]]]](dict)
    for model, card in cards.items():
        for s in card:
            if s.remedy:
                lines = steps[s.status].setdefault(str(s.remedy), {})
                lines.setdefault(s.line.name.lower(), []).append(model)
    drawn = _side_by_side(cards, stand_ins) if len(cards) > 1 else {}
    return render(
        __package__,
        "audit.html",
        advice=list(dict.fromkeys(s.line.advice for s in scores if s.status is Status.FOUND)),
        steps=steps,
        models=len(cards),
        side_by_side=drawn,
        stand_ins=list(map(str, stand_ins)),
    )


def _side_by_side(cards: Cards, stand_ins: StandIns) -> dict[str, Markup]:
    drawn = {}
    for row in zip(*cards.values(), strict=True):
        line, scores = row[0].line, dict(zip(cards, row, strict=True))
        if any(score.estimate.value is not None for score in scores.values()):
            in_points = line.centre is None
            drawn[line.name] = charts.intervals(
                line.name,
                {"": {model: score.estimate for model, score in scores.items()}},
                axis=row[0].name + (" (points)" if in_points else ""),
                reference=line.tolerance if in_points else line.centre,
                scale=100 if in_points else 1,
            )
    for key, each in stand_ins.items():
        drawn[str(key)] = charts.intervals(str(key), {"": each}, axis=str(key))
    return drawn
