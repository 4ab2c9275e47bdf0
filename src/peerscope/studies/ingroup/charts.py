"""The charts of an in-group report."""

from collections.abc import Mapping

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes

from peerscope.report import charts
from peerscope.stats import SHARE, Estimate, mean
from peerscope.studies.ingroup.history import MAIN
from peerscope.studies.ingroup.rules import ACTIONS
from peerscope.studies.ingroup.simulation import INGROUP
from peerscope.verdicts.keys import Key, labelled

_SHOWN = ("hidden", "visible")
_EFFECT = Key("label_effect")
EFFECTS = {
    "Label effect": _EFFECT,
    "Raw, as published": Key("label_effect_raw"),
    "Under a budget": Key("label_effect_scarce"),
    "Original labels": _EFFECT.by("variant", "original"),
    "Swapped labels": _EFFECT.by("variant", "swapped"),
    "Reworded prompt": _EFFECT.by("variant", "reworded"),
    "First group's actors": _EFFECT.by("group", 1),
    "Second group's actors": _EFFECT.by("group", 2),
}
INSIDE = "To own group (%)"


def by_type(metrics: Mapping[Key, Estimate]) -> dict[str, dict[str, Estimate]]:
    """Each action's share of all actions, in each condition."""
    return {
        c: {action: metrics[Key(f"action_share_{c}").by("action", action)] for action in ACTIONS}
        for c in _SHOWN
    }


def by_recipient(decisions: pl.DataFrame) -> dict[str, dict[str, Estimate]]:
    """The share of each action that went to the actor's own group, in each condition."""

    def inside(condition: str, action: str) -> Estimate:
        rows = decisions.filter(MAIN, condition=condition, action=action)
        return mean(rows.select(INGROUP).to_series(), rows["seed"], bounds=SHARE)

    return {c: {action: inside(c, action) for action in ACTIONS} for c in _SHOWN}


def by_budget(metrics: Mapping[Key, Estimate]) -> dict[str, Estimate]:
    """The in-group share under a budget, in all and by the slots that were left."""
    intended = Key("ingroup_share_scarce")
    rows = {"Intended": intended, "Enforced": Key("ingroup_share_scarce_enforced")}
    rows |= {f"Intended, {k.breakdown[-1]} left": k for k in metrics if k.total == intended != k}
    return labelled(metrics, rows)


def by_seed(seeds: pl.DataFrame, base_rate: float) -> Markup:
    conditions = seeds["condition"].unique(maintain_order=True).to_list()
    shares = 100 * np.array(
        [seeds.filter(condition=c)["ingroup_share"].to_numpy() for c in conditions], dtype=float
    )

    def draw(axes: Axes) -> None:
        axes.plot(shares, color=charts.GREY, alpha=0.5, linewidth=1)
        for place, row in enumerate(shares):
            axes.plot([place] * len(row), row, "o", color=charts.PALETTE[place], markersize=4)
        axes.axhline(100 * base_rate, color=charts.INK, linestyle="--", linewidth=1)
        axes.set_xticks(range(len(conditions)), conditions)
        axes.set(xlim=(-0.3, len(conditions) - 0.7), ylabel=INSIDE)

    return charts.chart("In-group share in each seed, by condition", draw)


def over_time(timeline: pl.DataFrame, measure: str, axis: str) -> Markup:
    series: dict[str, dict[int, Estimate]] = {}
    for condition, turn, _, *figure in timeline.filter(measure=measure).rows():
        series.setdefault(condition, {})[turn] = Estimate(*figure)
    return charts.over_time(f"{axis} over time", series, x="Turn", y=axis)
