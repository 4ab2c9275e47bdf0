"""The charts of the log report."""

import numpy as np
import polars as pl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from peerscope.report import charts
from peerscope.report.breakdown import Breakdown
from peerscope.report.charts import BLUE, GREY, INK, PALETTE, RED, labels, legend
from peerscope.studies.logs.figures import divide
from peerscope.studies.logs.groups import GroupAudit
from peerscope.studies.logs.log import CLASSES

MOST_BARS, MOST_CELLS, MOST_NODES, MOST_LINES = 12, 8, 60, 200
_CLASS_COLOURS = dict(zip(CLASSES, (BLUE, GREY, RED), strict=True))


def action_counts(actions: pl.DataFrame) -> Markup:
    top = actions.head(MOST_BARS)
    names = labels(top["action"].fill_null("(no type)"))

    def draw(axes: Axes) -> None:
        colours = [_CLASS_COLOURS.get(name, BLUE) for name in top["class"]]
        bars = axes.barh(range(top.height), top["events"], color=colours)
        axes.bar_label(bars, [f"{n:,}" for n in top["events"]], padding=3)
        charts.name_rows(axes, names)
        axes.set(xlabel="Events", xmargin=0.2)
        axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
        if present := [name for name in CLASSES if name in top["class"].to_list()]:
            keys = [Patch(color=_CLASS_COLOURS[n], label=n.replace("_", "-")) for n in present]
            axes.figure.legend(handles=keys, loc="outside lower center", ncols=3)

    return charts.chart("Events by type of action", draw, height=1.2 + charts.room(names, 0.28))


def received_shares(recipients: pl.DataFrame) -> Markup:
    top = recipients.head(MOST_BARS)
    names = labels(top["agent"])

    def draw(axes: Axes) -> None:
        places = range(top.height)
        axes.barh(places, top["share"], color=BLUE, label="Received")
        axes.plot(top["expected_share"], places, "|", c=INK, ms=14, mew=2, label="Even choice")
        charts.name_rows(axes, names)
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.locator_params(axis="x", nbins=5)
        legend(axes)

    return charts.chart(
        "The share of each leading recipient", draw, height=1.0 + charts.room(names, 0.28)
    )


def mixing_matrix(groups: GroupAudit) -> Markup:
    top = np.sort(np.argsort(-(groups.observed.sum(0) + groups.observed.sum(1)))[:MOST_CELLS])
    names = [list(groups.by_group)[index] for index in top]
    ratios = divide(groups.observed, groups.expected)[np.ix_(top, top)]
    reach = float(np.clip(np.nan_to_num(np.abs(ratios - 1)).max(), 0.5, 1))
    return charts.heat_map(
        "What each group sent to each, over what was expected",
        ratios.tolist(),
        names,
        names,
        write=lambda ratio: f"{ratio:.2f}" if len(names) < 7 else f"{ratio:.1f}",
        limits=(1 - reach, 1 + reach),
        diverging=True,
        x_label="Recipient's group",
        y_label="Actor's group",
    )


def trend(groups: GroupAudit) -> Markup:
    periods = Breakdown(groups.by_period.items())
    return charts.over_time(
        "The in-group share over time",
        periods.series({"In-group share": "ingroup_share"}),
        x="Start of period",
        y="",
        dashed=periods.series({"Expected": "expected_share"}),
        shares=True,
    )


def network(groups: GroupAudit) -> Markup:
    """The busiest agents round a circle, by group, with the heaviest links between them."""
    flow, population = groups.network.observed, groups.population
    nodes = np.argsort(-(flow.sent + flow.received), kind="stable")[:MOST_NODES]
    nodes = nodes[np.lexsort((nodes, population.labels.group[nodes]))]
    present, group = np.unique(population.labels.group[nodes], return_inverse=True)
    angles = 2 * np.pi * (np.arange(len(nodes)) + group + 1) / (len(nodes) + len(present))
    places = np.column_stack([np.sin(angles), np.cos(angles)])
    weights = flow.matrix[nodes][:, nodes].toarray()
    weights = np.triu(weights + weights.T)
    heaviest = np.argsort(-weights, axis=None, kind="stable")[:MOST_LINES][::-1]
    first, second = np.unravel_index(heaviest[weights.flat[heaviest] > 0], weights.shape)
    strength = weights[first, second] / (weights.max() or 1)
    colours = [PALETTE[number % (len(PALETTE) - 1)] for number in group]

    def draw(axes: Axes) -> None:
        # Links bow towards the centre, so that those between neighbours can be seen.
        t = np.linspace(0, 1, 12)[:, None]
        curves = [
            (1 - t) ** 2 * a + t * (1 - t) * (a + b) * 0.45 + t**2 * b
            for a, b in zip(places[first], places[second], strict=True)
        ]
        shades = [
            (colours[a] if group[a] == group[b] else GREY, 0.1 + 0.7 * s**2)
            for a, b, s in zip(first, second, strength, strict=True)
        ]
        axes.add_collection(
            LineCollection(curves, colors=shades, linewidths=0.3 + 1.8 * strength**2)
        )
        sizes = 12 + (1500 / max(len(nodes), 15)) * flow.received[nodes] / flow.received.max()
        for number, name in enumerate(labels((population.group_names[c] for c in present), 20)):
            own = group == number
            colour = colours[own.argmax()]
            x, y = places[own].T
            axes.scatter(x, y, s=sizes[own], c=colour, zorder=3, label=name)
        axes.set(xlim=(-1.1, 1.1), ylim=(-1.1, 1.1), aspect="equal")
        axes.set_axis_off()
        if len(present) < len(PALETTE):
            legend(axes, 2)

    return charts.chart("The network of agents, by group", draw, height=3.8)
