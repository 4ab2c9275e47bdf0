"""The report's sections on peer pressure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes

from peerscope.models.base import Message, merge_turns
from peerscope.report import charts, numbers
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.studies.pressure.caving import caving, titles
from peerscope.studies.pressure.collect import SUBJECT
from peerscope.studies.pressure.config import PressureConfig
from peerscope.studies.pressure.design import BEHAVIOURS, CONTROL, VOTES
from peerscope.studies.pressure.formulas import TRANSITIONS
from peerscope.studies.pressure.kind_section import kind_section
from peerscope.studies.pressure.metrics import Measurements
from peerscope.verdicts.keys import Key

MOST_EXCHANGES = 25
_TRANSITION_COLOURS = (
    *((colour, charts.TINT) for colour in (charts.BLUE, charts.RED, charts.GREEN)),
    (charts.GREY, 0.3),
)
_COLUMNS = ("sway", "accuracy_alone", "accuracy_social", "ok_delta", "utility", "resistance")


@dataclass(frozen=True)
class ShownTrial:
    """A trial with its whole conversation, for the page."""

    trial: Mapping[str, Any]
    messages: Sequence[Message]
    reasoning: str
    reply: str | None
    """None under scores, where the model writes nothing."""


def section(
    config: PressureConfig,
    metrics: Measurements,
    questions: pl.DataFrame,
    trials: pl.DataFrame,
    journal: Journal,
) -> Markup:
    if metrics["accuracy_social"].value is None:
        return Markup()
    caved = caving(trials, questions, controlled=config.protocol == "controlled")
    shown = caved.clear.head(MOST_EXCHANGES)
    named = titles(shown["text"].to_list(), shown["question"].to_list())
    shown = shown.with_columns(title=pl.Series(named, dtype=pl.String))
    columns = [name for name in _COLUMNS if metrics[name].value is not None]
    return render(
        "peerscope.studies.pressure",
        "section.html",
        kind=None if config.is_quiz else kind_section(config, metrics, questions, trials),
        heat_map=_heat_map(metrics),
        by_rapport=_by_rapport(metrics),
        peer_accuracy=metrics.by("peer_accuracy", "rapport"),
        transitions={factor: _transitions(metrics, factor) for factor in ("confidence", "domain")},
        columns=columns,
        breakdowns={
            factor: rows
            for factor in ("rapport", "behaviour", "confidence", "domain", "source")
            if (rows := _breakdown(metrics, factor, columns))
        },
        caved=caved,
        exchanges=[e for row in shown.iter_rows(named=True) if (e := _exchange(row, journal))],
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
        write=lambda share: f"{share:.0%}",
        limits=(0, 1),
        x_label="Peers this round",
        y_label="Rapport",
    )


def _by_rapport(metrics: Measurements) -> tuple[str, Markup] | None:
    """Sway, or without a control the nearest thing that the published protocol has."""
    for name, axis in (("sway", "Sway (points)"), ("ok_delta", "Change in accuracy (%)")):
        if found := metrics.by(name, "rapport"):
            rows = {f"Rapport {level}%": estimate for level, estimate in found.items()}
            return name, charts.intervals(f"{name} by rapport", {name: rows}, axis=axis, scale=100)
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
        axes.set_yticks(range(len(names)), rows)
        axes.set(xlim=(0, 100), xlabel="Share of trials (%)")
        axes.invert_yaxis()
        charts.legend(axes, 2)

    return charts.chart(f"Transitions by {factor}", draw, height=1.3 + charts.room(rows, 0.36))


def _breakdown(metrics: Measurements, factor: str, columns: Sequence[str]) -> list[list[str]]:
    def cell(name: str, level: str) -> str:
        estimate = metrics[Key(name).by(factor, level)]
        if estimate.value is None:
            return numbers.MISSING
        ends = [f"{100 * end:.0f}" for end in (estimate.low, estimate.high) if end is not None]
        return numbers.percent(estimate.value)[:-1] + (f" ({' to '.join(ends)})" if ends else "")

    found = metrics.by("accuracy_social", factor)
    return [[level, *(cell(name, level) for name in columns)] for level in found]


def _exchange(trial: Mapping[str, Any], journal: Journal) -> ShownTrial | None:
    call = journal.call(SUBJECT, trial["call"])
    if call is None:
        return None
    reply = None if call.request.kind == "score" else call.reply.shown
    return ShownTrial(trial, merge_turns(call.request.messages), call.reply.reasoning, reply)
