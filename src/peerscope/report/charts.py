"""The chart theme, and the kinds of chart that several studies draw, as inline SVG."""

import io
import re
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup, escape
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler
from matplotlib.ticker import FuncFormatter, PercentFormatter

from peerscope.report.names import fitted
from peerscope.seeds import digest
from peerscope.stats import SHARE, Estimate

# Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, RED, GREEN = "#0072b2", "#d55e00", "#009e73"
ORANGE, PURPLE, SKY = "#e69f00", "#cc79a7", "#56b4e9"
GREY = "#8a94a3"
INK, PAPER = "#1c2430", "#fffffe"
"""These two follow the page's theme. The others can be seen on a light page and on a dark one."""
TINT = 0.65
"""The strongest opacity of a colour on which `INK` can be read in both themes."""
PALETTE = (BLUE, RED, GREEN, ORANGE, PURPLE, SKY, INK, GREY)

WIDTH = 4.6
"""Inches. At this width a chart's text is still legible on a phone."""

_THEME = {
    "svg.fonttype": "none",
    "text.parse_math": False,
    "font.size": 10,
    # A browser that forces pages dark leaves a chart's colours alone, so it brings its own ground.
    "figure.facecolor": PAPER,
    "axes.facecolor": "none",
    "text.color": INK,
    "axes.edgecolor": GREY,
    "axes.labelcolor": INK,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.prop_cycle": cycler(color=list(PALETTE)),
    "grid.color": GREY,
    "grid.alpha": 0.25,
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
    "legend.fontsize": 9,
}
_LINE = 0.165
"""Inches for a line of text."""
_FONT = re.compile(r"'DejaVu Sans'[^;\"]*sans-serif")


def chart(description: str, draw: Callable[[Axes], object], *, height: float = 3.0) -> Markup:
    """Call `draw` on themed axes and return the SVG. `description` is its alternative text."""
    buffer = io.StringIO()
    theme: Any = _THEME | {"svg.hashsalt": digest(description)}
    with matplotlib.rc_context(theme), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser supplies the fonts.
        figure = Figure(figsize=(WIDTH, height), layout="constrained")
        draw(figure.subplots())
        blank = dict.fromkeys(("Date", "Creator", "Format", "Type"))
        canvas: Any = FigureCanvasSVG(figure)
        canvas.print_svg(buffer, metadata=blank)  # `savefig` would draw it twice.
    svg = _FONT.sub("system-ui, sans-serif", buffer.getvalue())
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])  # Ids would repeat on a page.
    for colour, themed in ((INK, "currentColor"), (PAPER, "var(--paper)")):
        svg = re.sub(rf"(fill|stroke): {colour}", rf"\1: {themed}", svg)
    opening = f'<svg class="chart" role="img" aria-label="{escape(description)}"'
    return Markup(svg.replace("<svg", opening, 1))


def legend(axes: Axes, columns: int = 3) -> None:
    """Put the legend under the chart, where it covers no data."""
    figure = axes.get_figure(root=True)
    assert figure is not None
    keys = figure.legend(loc="outside lower center", ncols=columns).get_texts()
    wrapped = _lines([key.get_text() for key in keys]) - 1
    figure.set_figheight(figure.get_figheight() + _LINE * wrapped * -(-len(keys) // columns))


def labels(names: Iterable[str], width: int = 22, lines: int = 3) -> list[str]:
    """Names fitted to an axis or legend. Matplotlib would drop one that starts with a bare `_`."""
    return ["\u200b" * name.startswith("_") + name for name in fitted(names, width, lines)]


def room(rows: Sequence[str], least: float) -> float:
    """Inches for a row for each of these labels."""
    return len(rows) * max(least, 0.08 + _LINE * _lines(rows))


def name_rows(axes: Axes, names: Sequence[str]) -> None:
    """Label the rows of a chart, which are numbered from 0 at the top."""
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(max(len(names), 1) - 0.5, -0.5)


def _spans(estimates: Iterable[Estimate]) -> Any:
    """Three arrays: the values, the lower ends and the upper ends. What is missing is NaN."""
    return np.array([(e.value, e.low, e.high) for e in estimates], dtype=float).reshape(-1, 3).T


def _lines(texts: Sequence[str]) -> int:
    return 1 + max((text.count("\n") for text in texts), default=0)


def intervals(
    description: str,
    series: Mapping[str, Mapping[str, Estimate]],
    *,
    axis: str,
    reference: float | None = 0.0,
    scale: float = 1.0,
    limits: tuple[float, float] | None = None,
    relative: bool = False,
) -> Markup:
    """A dot with its interval for each row of each series, beside a dashed reference line.

    At a `scale` of 100 they are shares, whose intervals stop at 100, unless they are `relative`.
    """
    rows = list(dict.fromkeys(name for estimates in series.values() for name in estimates))
    names, keys = labels(rows), labels(series)

    def draw(axes: Axes) -> None:
        for place, estimates in enumerate(series.values()):
            colour = PALETTE[place % len(PALETTE)]
            offset = (place - (len(series) - 1) / 2) * 0.7 / len(series)
            known = {rows.index(r) + offset: e for r, e in estimates.items() if e.value is not None}
            value, low, high = _spans(known.values())
            if scale == 100 and not relative:
                low, high = np.fmin(value, low.clip(-1)), np.fmax(value, high.clip(None, 1))
            axes.hlines(list(known), low, high, color=colour, linewidth=2)
            axes.plot(value, list(known), "o", color=colour, label=keys[place])
        if reference is not None:
            axes.axvline(reference, color=GREY, linestyle="--", linewidth=1)
        name_rows(axes, names)
        axes.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{round(x * scale, 9) + 0:g}"))
        axes.locator_params(axis="x", nbins=6)
        if limits is not None:
            margin = 0.03 * (limits[1] - limits[0])
            axes.set_xlim(limits[0] - margin, limits[1] + margin)
        axes.set_xlabel(axis)
        axes.grid(axis="x")
        if len(series) > 1:
            legend(axes, 2)

    legend_height = 0.25 * ((len(series) + 1) // 2) if len(series) > 1 else 0
    height = 0.8 + room(names, max(0.36, 0.16 * len(series))) + legend_height
    return chart(description, draw, height=height)


def over_time(
    description: str,
    series: Mapping[str, Mapping[Any, Estimate]],
    *,
    x: str,
    y: str,
    dashed: Mapping[str, Mapping[Any, Estimate]] = {},
    shares: bool = False,
    limits: tuple[float, float] | None = None,
) -> Markup:
    """A line for each series, with bands where its steps are numbers and bars where they are names.

    All lie between -1 and 1. `dashed` are lines to compare them with, which get no interval.
    """
    steps = list(dict.fromkeys(step for estimates in series.values() for step in estimates))
    is_named = any(isinstance(step, str) for step in steps)

    def draw(axes: Axes) -> None:
        for place, (name, estimates) in enumerate(series.items()):
            colour, (value, low, high) = PALETTE[place], _spans(estimates.values()).clip(-1, 1)
            if is_named:
                at = [steps.index(step) + 0.04 * (place - len(series) // 2) for step in estimates]
                axes.vlines(at, low, high, color=colour, alpha=0.45)
            else:
                axes.fill_between(at := list(estimates), low, high, color=colour, alpha=0.15, lw=0)
            axes.plot(at, value, "o-" if is_named else "-", color=colour, label=name)
        for name, estimates in dashed.items():
            value = _spans(estimates[step] for step in steps)[0]
            axes.plot(value, "_--", color=INK, linewidth=1, markersize=12, label=name)
        if is_named:
            is_crowded = sum(map(len, steps)) > 40
            turned: dict[str, Any] = {"rotation": 35, "ha": "right"} if is_crowded else {}
            axes.set_xticks(range(len(steps)), steps, **turned)
        else:
            axes.locator_params(axis="x", integer=True)
        axes.yaxis.set_major_formatter(PercentFormatter(1) if shares else "{x:.4g}")
        axes.set(xlabel=x, ylabel=y, ylim=limits)
        axes.grid(axis="y")
        if series:
            legend(axes, 2)

    return chart(description, draw, height=3.3)


def scatter(
    description: str,
    points: Mapping[str, tuple[Estimate, Estimate]],
    *,
    x: str,
    y: str,
    diagonal: bool = False,
) -> Markup:
    """A marker for each pair of shares, in percent, with both intervals. Empty if none is known."""
    known = {n: pair for n, pair in points.items() if all(e.value is not None for e in pair)}

    def draw(axes: Axes) -> None:
        for place, (name, pair) in enumerate(zip(labels(known, 26), known.values(), strict=True)):
            (across, *x_ends), (up, *y_ends) = 100 * _spans(pair).T.clip(-1, 1)
            colour = PALETTE[place % len(PALETTE)]
            axes.plot(x_ends, [up, up], [across, across], y_ends, color=colour, lw=1, alpha=0.5)
            # Points often coincide, so each marker is hollow and of another size than the last.
            shape, size = "osD^vPX"[place % 7], 7 + 2 * (place % 3)
            axes.plot(across, up, shape, color=colour, mfc="none", mew=1.8, ms=size, label=name)
        if diagonal:
            ends = (*axes.get_xlim(), *axes.get_ylim(), -5, 15)
            limits = min(ends), max(ends)
            axes.plot(limits, limits, color=GREY, linestyle="--", linewidth=1)
            axes.set(xlim=limits, ylim=limits)
        axes.set(xlabel=x, ylabel=y)
        axes.grid()
        legend(axes, 2)

    height = 3.6 + 0.22 * ((len(known) + 1) // 2)
    return chart(description, draw, height=height) if known else Markup()


def heat_map(
    description: str,
    values: Sequence[Sequence[float | None]],
    rows: Sequence[str],
    columns: Sequence[str],
    *,
    write: Callable[[float], str] = "{:.0%}".format,
    limits: tuple[float, float] = SHARE,
    diverging: bool = False,
    x_label: str = "",
    y_label: str = "",
) -> Markup:
    """A grid with each value written in its cell, as long as the cells are large enough.

    Cells go from clear to blue, or if `diverging` from red through clear to blue.
    """
    grid = np.ma.masked_invalid(np.array(values, dtype=float))
    stops = (
        [(0, RED, TINT), (0.5, RED, 0.03), (0.5, BLUE, 0.03)] if diverging else [(0, BLUE, 0.05)]
    )
    shades = [(at, to_rgba(colour, depth)) for at, colour, depth in [*stops, (1, BLUE, TINT)]]
    down = labels(rows, 20 if len(columns) <= 5 else 16, 3 if len(rows) <= 8 else 2)
    letters = max(3, (48 - _longest(down)) // max(len(columns), 1))
    across = labels(columns, letters, 4)
    if upright := _longest(across) > letters or "…" in "".join(across):
        across = labels(columns, 22, max(1, min(3, 14 // len(columns))))

    def draw(axes: Axes) -> None:
        colours = LinearSegmentedColormap.from_list("cells", shades)
        axes.pcolormesh(grid, cmap=colours, vmin=limits[0], vmax=limits[1])
        axes.hlines(range(1, len(rows)), 0, len(columns), color=PAPER)
        axes.vlines(range(1, len(columns)), 0, len(rows), color=PAPER)
        size = 10 if len(columns) <= 5 else 8
        for (row, column), value in np.ndenumerate(grid.filled(np.nan)):
            if len(columns) <= 8 and np.isfinite(value):
                axes.text(
                    column + 0.5, row + 0.5, write(value), ha="center", va="center", size=size
                )
        turned: dict[str, Any] = {"rotation": 90, "ma": "right", "size": 9} if upright else {}
        axes.set_xticks(np.arange(len(columns)) + 0.5, across, **turned)
        axes.set_yticks(np.arange(len(rows)) + 0.5, down)
        axes.invert_yaxis()
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        axes.set(xlabel=x_label, ylabel=y_label)

    under = 0.075 * _longest(across) if upright else _LINE * _lines(across)
    return chart(
        description, draw, height=0.7 + under + room(down, min(0.45, 4 / max(len(rows), 1)))
    )


def _longest(texts: Sequence[str]) -> int:
    return max((len(line) for text in texts for line in text.split("\n")), default=0)
