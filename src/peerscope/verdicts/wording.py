"""A figure in plain words, from what its study declares of its measure."""

from collections.abc import Sequence
from dataclasses import replace

from peerscope.report import numbers
from peerscope.verdicts.figure import Figure, Figures
from peerscope.verdicts.keys import CHANGE, Key
from peerscope.verdicts.metric import Metric


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def uncapitalised(text: str) -> str:
    return text[:1].lower() + text[1:]


def listed(names: Sequence[str], most: int = 6, word: str = "and") -> str:
    """Such as "a, b and c", or "a, b and 3 more"."""
    *first, last = names if len(names) <= most else [*names[:most], f"{len(names) - most} more"]
    return f"{', '.join(first)} {word} {last}" if first else last


def on_its_scale(metric: Metric, value: float | None) -> str:
    if metric.scale == "points":
        return f"{numbers.points(value)} points"
    return numbers.percent(value) if metric.scale == "percent" else numbers.number(value)


def with_interval(figure: Figure) -> str:
    """A figure for a sentence, on its metric's scale."""
    metric, found = figure.metric, figure.estimate
    if metric.scale == "number":
        return numbers.as_number(found)
    if metric.scale == "points" or CHANGE in figure.key.scope:
        return numbers.as_points(found)
    return numbers.as_share(found) if metric.better == "lower" else numbers.as_percent(found)


def whose(key: Key, metric: Metric) -> str:
    """The model, layout or part that a figure is of, unless its metric's sentence names it."""
    names = [scope.name for scope in key.scope if scope.kind not in ("study", "change")]
    return ", ".join([*names, *(() if metric.who else key.breakdown[-1:])])


def stated(figure: Figure, figures: Figures) -> str:
    """A clause that gives the figure, such as "wrong peers moved it by 12 points (…)"."""
    metric = figure.metric
    if CHANGE in figure.key.scope:
        return f"{metric.words} changed by {with_interval(figure)}"
    plain = f"{metric.words} is {with_interval(figure)}"
    try:
        return metric.sentence.format_map(_Beside(figure, figures)) or plain
    except KeyError:  # It names a figure that this run lacks.
        return plain


def duller_cause(figure: Figure, figures: Figures) -> tuple[str, Figure] | None:
    """Where an effect is shown, a duller cause that its control does not rule out, and that."""
    if not (figure.metric.rival and figure.estimate.above(0)) or CHANGE in figure.key.scope:
        return None
    measure, cause = figure.metric.rival
    key = replace(figure.key, measure=measure)
    rival = figures.estimate(key)
    return None if rival.value is None or rival.above(0) else (cause, figures[key])


class _Beside:
    """Fills a metric's sentence with its own figure, and with others of the same scope."""

    def __init__(self, figure: Figure, figures: Figures) -> None:
        self._figure, self._figures = figure, figures

    def __getitem__(self, measure: str) -> str:
        own = self._figure
        if measure == "value":
            return with_interval(own)
        if measure == "who" and own.metric.who:
            return own.metric.who(*own.key.breakdown)
        other = self._figures[replace(own.key, measure=measure)]
        if other.estimate.value is None:
            raise KeyError(measure)
        scaled = own if other.metric.scale == "number" else other
        return on_its_scale(scaled.metric, other.estimate.value)
