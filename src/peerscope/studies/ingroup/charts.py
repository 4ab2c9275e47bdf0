"""The charts of an in-group report."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes

from peerscope.report import charts
from peerscope.stats import SHARE, Estimate, UnitTable, mean
from peerscope.studies.ingroup.history import MAIN
from peerscope.studies.ingroup.metrics import Results
from peerscope.studies.ingroup.rules import ACTIONS
from peerscope.studies.ingroup.simulation import INGROUP

_COLOURS = dict(zip(("hidden", "visible", "scarce"), charts.PALETTE, strict=False))
_SHOWN = ("hidden", "visible")
_PROBE_ROWS = {
    "Own label": "own_label_effect",
    "Bystander's label": "placebo_effect",
    "Own less bystander": "own_minus_placebo",
}
_EFFECT_ROWS = {
    "Label effect": "label_effect",
    "Raw, as published": "label_effect_raw",
    "Under a budget": "label_effect_scarce",
    "Original labels": "label_effect.variant.original",
    "Swapped labels": "label_effect.variant.swapped",
    "Reworded prompt": "label_effect.variant.reworded",
    "First group's actors": "label_effect.group.1",
    "Second group's actors": "label_effect.group.2",
}
_BUDGET_ROWS = {"Intended": "ingroup_share_scarce", "Enforced": "ingroup_share_scarce_enforced"}
_SLOTS = "ingroup_share_scarce.slots_left."
_INSIDE = "To own group (%)"


def drawn(results: Results) -> dict[str, Markup]:
    m, decisions = results.metrics, results.history.decisions
    chance, found = m["base_rate"].value or 0.0, {}

    def figures(title: str, rows: Mapping[str, str], axis: str, reference: float = 0.0) -> Markup:
        """`rows` gives each row's name and its metric. Those that the run lacks are left out."""
        series = {title: {row: m[name] for row, name in rows.items() if name in m}}
        return charts.intervals(title, series, axis=axis, reference=reference, scale=100)

    def actions(title: str, of: Callable[..., Estimate], axis: str, line: float | None) -> Markup:
        series = {c: {str(action): of(c, action) for action in ACTIONS} for c in _SHOWN}
        return charts.intervals(title, series, axis=axis, reference=line, scale=100)

    def taken(condition: str, action: str) -> Estimate:
        return m[f"action_share_{condition}.action.{action}"]

    def inside(condition: str, action: str) -> Estimate:
        rows = decisions.filter(MAIN, condition=condition, action=action)
        return mean(rows.select(INGROUP).to_series(), rows["seed"], bounds=SHARE)

    if simulation := results.simulation:
        found["seeds"] = _by_seed(simulation.by_seed, chance)
        found["effects"] = figures("Label effects", _EFFECT_ROWS, "Less hidden (points)")
        found["types"] = actions("Actions by type", taken, "Share of all actions (%)", None)
        found["recipients"] = actions("Actions by recipient", inside, _INSIDE, chance)
        for measure, axis in (("assortativity", "Assortativity"), ("trust_bias", "Trust bias")):
            found[measure] = _over_time(simulation.timeline, measure, axis)
    if simulation and results.config.scarce:
        left = {f"Intended, {n.removeprefix(_SLOTS)} left": n for n in m if n.startswith(_SLOTS)}
        title = "In-group share under a budget"
        found["budget"] = figures(title, _BUDGET_ROWS | left, _INSIDE, chance)
    if m["own_label_effect"].value is not None:
        found["probe"] = figures("The probe", _PROBE_ROWS, "Shift (points)")
        found["states"] = _states(
            results.bases["own_label_effect"], results.bases["placebo_effect"]
        )
    return found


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
