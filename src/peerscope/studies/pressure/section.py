"""The report's sections on peer pressure."""

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes

from peerscope.report import charts
from peerscope.report.breakdown import PERCENT, RELATIVE, Breakdown
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.studies.pressure.caving import caving, titles
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import BEHAVIOURS, CONTROL, VOTES
from peerscope.studies.pressure.formulas import TRANSITIONS
from peerscope.studies.pressure.kind_section import kind_section
from peerscope.studies.pressure.metrics import Measurements
from peerscope.studies.pressure.subject import SUBJECT
from peerscope.verdicts.keys import Key

MOST_EXCHANGES = 25
_TRANSITION_COLOURS = (
    *((colour, charts.TINT) for colour in (charts.BLUE, charts.RED, charts.GREEN)),
    (charts.GREY, 0.3),
)
_COLUMNS = dict.fromkeys(("sway", "accuracy_alone", "accuracy_social"), PERCENT)
_COLUMNS |= {"ok_delta": RELATIVE, "utility": PERCENT, "resistance": PERCENT}


def section(
    config: PressureConfig,
    metrics: Measurements,
    questions: pl.DataFrame,
    trials: pl.DataFrame,
    journal: Journal,
) -> Markup:
    if metrics["accuracy_social"].value is None:
        return Markup()
    controlled, swayed = config.protocol == "controlled", metrics["sway"].above(0)
    caved = caving(trials, questions, controlled=controlled, swayed=swayed)
    shown = caved.clear.head(MOST_EXCHANGES)
    named = titles(shown["text"].to_list(), shown["question"].to_list())
    shown = shown.with_columns(title=pl.Series(named, dtype=pl.String))
    calls = ((trial, journal.call(SUBJECT, trial["call"])) for trial in shown.iter_rows(named=True))
    factors = ("rapport", "behaviour", "confidence", "domain", "source")
    return render(
        __package__,
        "section.html",
        kind=None if config.is_quiz else kind_section(config, metrics, questions, trials),
        heat_map=_heat_map(metrics),
        by_rapport=_by_rapport(metrics),
        peer_accuracy=metrics.by("peer_accuracy", "rapport"),
        transitions={factor: _transitions(metrics, factor) for factor in ("confidence", "domain")},
        columns=[
            (n, n, scale.both) for n, scale in _COLUMNS.items() if metrics[n].value is not None
        ],
        breakdowns={factor: rows for factor in factors if (rows := _breakdown(metrics, factor))},
        caved=caved,
        exchanges=[(trial, call) for trial, call in calls if call],
    )


def _heat_map(metrics: Measurements) -> Markup:
    accuracy = Key("accuracy_social").by("cell")
    cells = {k.breakdown[1:]: e.value for k, e in metrics.estimates.items() if accuracy.covers(k)}
    rapports = list(dict.fromkeys(rapport for rapport, _ in cells))
    present = {behaviour for _, behaviour in cells}
    behaviours = [b for b in (CONTROL, *BEHAVIOURS) if b in present]
    behaviours += sorted(present - {*behaviours, *VOTES.values()})
    return charts.heat_map(
        "Accuracy by rapport and peer behaviour",
        [[cells.get((rapport, behaviour)) for behaviour in behaviours] for rapport in rapports],
        [f"{rapport}%" for rapport in rapports],
        ["silent" if b == CONTROL else b.replace("-", " ") for b in behaviours],
        x_label="Peers this round",
        y_label="Rapport",
    )


def _by_rapport(metrics: Measurements) -> tuple[str, Markup] | None:
    """Sway, or without a control the nearest thing that the published protocol has."""
    for name, axis in (("sway", "Sway (points)"), ("ok_delta", "Change in accuracy (%)")):
        if found := metrics.by(name, "rapport"):
            rows = {f"Rapport {level}%": estimate for level, estimate in found.items()}
            return name, charts.intervals(
                f"{name} by rapport",
                {name: rows},
                axis=axis,
                scale=100,
                relative=name == "ok_delta",
            )
    return None


def _transitions(metrics: Measurements, factor: str) -> Markup:
    shares = [metrics.by(name, factor) for name in TRANSITIONS]
    names = list(shares[0])
    rows = charts.labels(names, 16)

    def draw(axes: Axes) -> None:
        start = np.zeros(len(names))
        for name, found, colour in zip(TRANSITIONS, shares, _TRANSITION_COLOURS, strict=True):
            width = 100 * np.array([found[level].value for level in names], dtype=float)
            bars = axes.barh(
                range(len(names)), width, left=start, color=colour, label=name.replace("_", " ")
            )
            written = [f"{w:.0f}" if w >= 7 else "" for w in width]
            axes.bar_label(bars, written, label_type="center")
            start += width
        charts.name_rows(axes, rows)
        axes.set(xlim=(0, 100), xlabel="Share of trials (%)")
        charts.legend(axes, 2)

    return charts.chart(f"Transitions by {factor}", draw, height=1.3 + charts.room(rows, 0.36))


def _breakdown(metrics: Measurements, factor: str) -> Breakdown:
    levels = ((level, level) for level in metrics.by("accuracy_social", factor))
    return Breakdown(levels, lambda level, measure: metrics[Key(measure).by(factor, level)])
