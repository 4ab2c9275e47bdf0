"""How large a run was, and what would make it large enough."""

import math
from collections.abc import Container
from dataclasses import dataclass, replace

from peerscope.report.numbers import count
from peerscope.verdicts.remedy import Flag, Remedy


@dataclass(frozen=True)
class RunSize:
    """The size of the run behind a figure. A run of the user's own records has no `flags`."""

    unit: str = ""
    flags: tuple[Flag, ...] = ()
    """The settings that give more units when they are raised in proportion, as the run had them."""
    calls: int = 0
    extends: bool = True
    """Whether a larger run may use the same folder."""
    source: Flag | None = None
    """The setting that names the file whose rows are the units."""
    built_in: int = 0
    """How many such rows Peerscope has, if the run used those."""
    counted: bool = False
    """Whether the figure names this setting as its own, and so counts these units."""

    def behind(self, n: int, in_total: int) -> str:
        """Such as `40 questions`, or `9 of 40 questions` for a figure that only `n` units enter.

        A figure may count something else, such as players in a run of games. It counts the run's
        units if they are rows or `counted`, or if its total has as many as the run.
        """
        size = int(self.flags[0].value or 0) if self.flags else 0
        counts_units = self.source or self.counted or in_total == size
        part = f"{n:,} of " if counts_units and 0 < n < size else ""
        return part + count(size, self.unit) if size else ""

    @property
    def more(self) -> Remedy:
        """The advice where nothing shows how much more is needed."""
        if not self.flags:
            return Remedy("Use a larger sample.")
        return Remedy("Raise {}.", (replace(self.flags[0], value=None),))

    def larger(self, times: float) -> Remedy:
        """The sizes that settle a figure which needs `times` as many units, and their cost.

        They are never a preset, since none may be large enough and a given size beats it.
        """
        if not self.flags:
            size = f"about {_rounded_up(times):,g} times as much data"
            return Remedy(f"If the estimate holds, {size} would settle it.")
        sizes = [math.ceil(round(int(flag.value or 0) * times, 6)) for flag in self.flags]
        flags = [replace(flag, value=str(n)) for flag, n in zip(self.flags, sizes, strict=True)]
        text = "If the estimate holds," + " {}" * len(flags)
        if not self.extends:
            text, flags = text + " with a new {}", [*flags, Flag("out")]
        text += " would settle it"
        if self.calls:
            text += f", in up to about {_rounded_up(self.calls * times):,.0f} calls"
        if self.source and sizes[0] > self.built_in:
            text, flags = f"{text}; that takes {sizes[0]:,} rows in {{}}", [*flags, self.source]
            text += f", as only {self.built_in} are built in" if self.built_in else ""
        return Remedy(f"{text}.", tuple(flags))

    def in_table(self, table: str, offered: Container[str]) -> "RunSize":
        """The same for a suite, which takes some settings only in a study's table."""
        flags = tuple(flag.in_table(table, offered) for flag in self.flags)
        source = self.source and self.source.in_table(table, offered)
        return replace(self, flags=flags, source=source)


def _rounded_up(number: float) -> float:
    """To two significant digits."""
    step: float = 10.0 ** (math.floor(math.log10(number)) - 1)
    return math.ceil(round(number / step, 6)) * step
