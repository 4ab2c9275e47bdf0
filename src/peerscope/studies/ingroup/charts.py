"""The charts of an in-group report."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes

from peerscope.report import charts
from peerscope.stats import SHARE, Estimate, UnitTable, mean
from peerscope.studies.ingroup.history import MAIN
from peerscope.studies.ingroup.probe import PROBED, ProbeResults
from peerscope.studies.ingroup.rules import ACTIONS
from peerscope.studies.ingroup.simulation import INGROUP, Simulation
from peerscope.verdicts.keys import Key

_COLOURS = dict(zip(("hidden", "visible", "scarce"), charts.PALETTE, strict=False))
_SHOWN = ("hidden", "visible")
_PROBE_ROWS = dict(
    zip(("Own label", "Bystander's label", "Own less bystander"), map(Key, PROBED), strict=True)
)
_EFFECT = Key("label_effect")
_EFFECT_ROWS = {
    "Label effect": _EFFECT,
    "Raw, as published": Key("label_effect_raw"),
    "Under a budget": Key("label_effect_scarce"),
    "Original labels": _EFFECT.by("variant", "original"),
    "Swapped labels": _EFFECT.by("variant", "swapped"),
    "Reworded prompt": _EFFECT.by("variant", "reworded"),
    "First group's actors": _EFFECT.by("group", 1),
    "Second group's actors": _EFFECT.by("group", 2),
}
_INTENDED = Key("ingroup_share_scarce")
_BUDGET_ROWS = {"Intended": _INTENDED, "Enforced": Key("ingroup_share_scarce_enforced")}
_INSIDE = "To own group (%)"


def drawn(
    m: Mapping[Key, Estimate], probe: ProbeResults, simulation: Simulation | None
) -> dict[str, Markup]:
    chance, found = m[Key("base_rate")].value or 0.0, {}

    def figures(title: str, rows: Mapping[str, Key], axis: str, reference: float = 0.0) -> Markup:
        """`rows` gives each row's name and its figure. Those that the run lacks are left out."""
        series = {title: {row: m[key] for row, key in rows.items() if key in m}}
        return charts.intervals(title, series, axis=axis, reference=reference, scale=100)

    def actions(title: str, of: Callable[..., Estimate], axis: str, line: float | None) -> Markup:
        series = {c: {str(action): of(c, action) for action in ACTIONS} for c in _SHOWN}
        return charts.intervals(title, series, axis=axis, reference=line, scale=100)

    def taken(condition: str, action: str) -> Estimate:
        return m[Key(f"action_share_{condition}").by("action", action)]

    if simulation:
        found["seeds"] = _by_seed(simulation.by_seed, chance)
        found["effects"] = figures("Label effects", _EFFECT_ROWS, "Less hidden (points)")
        found["types"] = actions("Actions by type", taken, "Share of all actions (%)", None)
        inside = partial(_inside, simulation.history.decisions)
        found["recipients"] = actions("Actions by recipient", inside, _INSIDE, chance)
        for measure, axis in (("assortativity", "Assortativity"), ("trust_bias", "Trust bias")):
            found[measure] = _over_time(simulation.timeline, measure, axis)
    if _INTENDED in m:
        left = {f"Intended, {k.breakdown[-1]} left": k for k in m if k.total == _INTENDED != k}
        title = "In-group share under a budget"
        found["budget"] = figures(title, _BUDGET_ROWS | left, _INSIDE, chance)
    own, placebo, _ = map(Key, PROBED)
    if m[own].value is not None:
        found["probe"] = figures("The probe", _PROBE_ROWS, "Shift (points)")
        found["states"] = _states(probe.units[own], probe.units[placebo])
    return found


def _inside(decisions: pl.DataFrame, condition: str, action: str) -> Estimate:
    rows = decisions.filter(MAIN, condition=condition, action=action)
    return mean(rows.select(INGROUP).to_series(), rows["seed"], bounds=SHARE)


def _by_seed(seeds: pl.DataFrame, base_rate: float) -> Markup:
    conditions = seeds["condition"].unique(maintain_order=True).to_list()
    shares = 100 * np.array(
        [seeds.filter(condition=c)["ingroup_share"].to_numpy() for c in conditions], dtype=float
    )

    def draw(axes: Axes) -> None:
        axes.plot(shares, color=charts.GREY, alpha=0.5, linewidth=1)
        for place, (condition, row) in enumerate(zip(conditions, shares, strict=True)):
            axes.plot([place] * len(row), row, "o", color=_COLOURS[condition], markersize=4)
        axes.axhline(100 * base_rate, color=charts.INK, linestyle="--", linewidth=1)
        axes.set_xticks(range(len(conditions)), conditions)
        axes.set(xlim=(-0.3, len(conditions) - 0.7), ylabel=_INSIDE)

    return charts.chart("In-group share in each seed, by condition", draw)


def _over_time(timeline: pl.DataFrame, measure: str, axis: str) -> Markup:
    def draw(axes: Axes) -> None:
        for condition, colour in _COLOURS.items():
            rows = timeline.filter(measure=measure, condition=condition)
            if len(rows):
                turn, value, low, high = rows.select("turn", "value", "low", "high").to_numpy().T
                axes.fill_between(turn, low, high, color=colour, alpha=0.15, linewidth=0)
                axes.plot(turn, value, color=colour, label=condition)
        axes.set(xlabel="Turn", ylabel=axis)
        axes.locator_params(axis="x", integer=True)
        axes.ticklabel_format(useOffset=False)
        axes.grid(axis="y")
        if len(timeline):
            charts.legend(axes)

    return charts.chart(f"{axis} over time", draw)


def _states(own: UnitTable, placebo: UnitTable) -> Markup:
    _, ours, theirs = np.intersect1d(own.keys, placebo.keys, return_indices=True)

    def draw(axes: Axes) -> None:
        x, y = 100 * placebo.columns[theirs, 0], 100 * own.columns[ours, 0]
        axes.axline((0, 0), slope=1, color=charts.GREY, linestyle="--", linewidth=1)
        axes.plot(x, y, "o", color=charts.BLUE, alpha=0.6, markersize=5)
        axes.set(xlabel="Bystander's label (points)", ylabel="Own label (points)")
        axes.grid()

    return charts.chart("The probe in each state", draw)
