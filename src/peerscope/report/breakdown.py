"""Estimates with a row for each agent, group or arm, for a section's charts and tables."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from markupsafe import Markup

from peerscope.report import numbers
from peerscope.stats import Estimate


class Breakdown:
    """Labelled rows. `find(row, measure)` gives a row's estimate of a measure."""

    def __init__(
        self, rows: Iterable[tuple[str, Any]], find: Callable[[Any, Any], Estimate] = getattr
    ) -> None:
        self.rows, self._find = list(rows), find

    def __len__(self) -> int:
        return len(self.rows)

    def having(self, measure: object) -> "Breakdown":
        """The rows in which the measure has any observations."""
        kept = ((label, row) for label, row in self.rows if self._find(row, measure).n)
        return Breakdown(kept, self._find)

    def of(self, measure: object) -> dict[str, Estimate]:
        return {label: self._find(row, measure) for label, row in self.rows}

    def series(self, measures: Mapping[str, object]) -> dict[str, dict[str, Estimate]]:
        """A chart's series, from the title and the measure of each."""
        return {title: self.of(measure) for title, measure in measures.items()}

    def cells(
        self, columns: Sequence[tuple[str, object, Callable[[Estimate], str]]]
    ) -> list[list[str]]:
        """A table's rows, from the heading, the measure and the writer of each column."""
        return [
            [label, *(write(self._find(row, measure)) for _, measure, write in columns)]
            for label, row in self.rows
        ]


@dataclass(frozen=True)
class Scale:
    """The ways to write an estimate in a table's cell, on one scale."""

    write: Callable[[float | None], str]
    ends: Callable[[Estimate], tuple[float | None, float | None]] = attrgetter("low", "high")

    def value(self, estimate: Estimate) -> str:
        return self.write(estimate.value)

    def interval(self, estimate: Estimate) -> str:
        return numbers.between(*self.ends(estimate), self.write)

    def both(self, estimate: Estimate) -> Markup:
        """The value, with its interval under it."""
        under = "" if estimate.low is None else ' <small class="note">{}</small>'
        return Markup("{}" + under).format(self.value(estimate), self.interval(estimate))


def _from_zero(loss: Estimate) -> tuple[float | None, float | None]:
    """Noise takes the interval of a loss net of its control below zero, where no share can be."""
    return (0.0 if (loss.low or 0) < 0 <= (loss.value or 0) else loss.low), loss.high


PERCENT = Scale(numbers.percent, numbers.on_the_scale)
POINTS = Scale(numbers.points, numbers.on_the_scale)
RELATIVE = Scale(numbers.percent)
"""For a relative change, which may pass 100%."""
WRITERS = {
    "percent": PERCENT,
    "points": POINTS,
    "loss": Scale(numbers.percent, _from_zero),
    "relative": RELATIVE,
    "tenths": Scale(lambda value: numbers.fixed(value, ".1f")),
    "hundredths": Scale(lambda value: numbers.fixed(value, ".2f")),
    "its_n": lambda estimate: f"{estimate.n:,}",
    "its_p": lambda estimate: numbers.p_value(estimate.p),
}
"""Every template has these."""
