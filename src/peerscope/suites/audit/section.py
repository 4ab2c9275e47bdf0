"""An audit's page: the scorecard, and what to do next."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from markupsafe import Markup

from peerscope.report.page import render
from peerscope.suites.audit.scorecard import Score
from peerscope.verdicts.judge import Status

Cards = Mapping[str, Sequence[Score]]
"""Each model's scorecard."""


def scorecard(cards: Cards) -> Markup:
    rows = list(zip(*cards.values(), strict=True))
    return render(__package__, "scorecard.html", models=list(cards), rows=rows)


def next_steps(cards: Cards) -> Markup:
    """Advice on each line that was found, and each remedy once, with the lines that it serves."""
    found = (s for card in cards.values() for s in card if s.status is Status.FOUND)
    advice = dict.fromkeys(score.line.advice for score in found)
    steps = defaultdict[Status, dict[str, dict[str, list[str]]]](dict)
    for model, card in cards.items():
        for score in card:
            if score.remedy:
                lines = steps[score.status].setdefault(score.remedy, {})
                lines.setdefault(score.line.name.lower(), []).append(model)
    return render(__package__, "audit.html", advice=advice, steps=steps, models=len(cards))
