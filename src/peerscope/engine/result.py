"""What a command returns."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from peerscope.errors import InputError
from peerscope.report.numbers import count
from peerscope.runs.folder import REPORT
from peerscope.stats import Estimate
from peerscope.verdicts.cautions import ALIKE
from peerscope.verdicts.judge import Verdict
from peerscope.verdicts.obstacles import Obstacle
from peerscope.verdicts.opening import Opening


@dataclass(frozen=True)
class Spent:
    """The calls behind a run. `new_calls` and `reused_calls` count this command's only."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    new_calls: int = 0
    reused_calls: int = 0
    cost: float | None = None
    cache_write_tokens: int = 0


@dataclass(frozen=True)
class Forecast:
    """What a run would spend from scratch in one readout. Tokens are rough: 4 characters each."""

    readout: str
    calls: int
    input_tokens: int
    input_cost: float | None = None
    """With nothing cached, since no server promises that."""
    cached_tokens: int = 0
    """The input that repeats the start of an earlier prompt: the most that a cache could hold."""
    cached_input_cost: float | None = None
    """With all of that at `price_cached`, if it was given."""
    fewest_calls: int = 0
    """If it stops at its first look. Otherwise, the same as `calls`."""
    notes: tuple[str, ...] = ()
    """What one unit showed, if one was really run."""
    output_tokens: int = 0
    """If it answers briefly and does not reason."""
    most_output_tokens: int = 0
    """If every reply runs to its cap. It is 0 where the caps are not known."""
    cost: float | None = None
    """Of the input, with nothing cached, and `output_tokens`."""
    most_cost: float | None = None


@dataclass(frozen=True)
class EarlyStop:
    """The look at which a run ended, with `asked` of its `planned` units."""

    look: int
    looks: int
    asked: int
    planned: int
    unit: str
    saved_calls: int
    """An estimate, from what its latest units took."""
    run: str = ""
    """In a suite, what the names of the child run's figures start with."""

    def __str__(self) -> str:
        who, whole = f"The run {self.run}".rstrip(), count(self.planned, self.unit)
        ended = f"{who} went on to the last of its {self.looks} looks, at {whole}."
        if self.look < self.looks:
            ended = (
                f"{who} was settled at look {self.look} of {self.looks}, after {self.asked:,} of "
                f"{whole}, which saved about {count(self.saved_calls, 'call')}."
            )
        return f"{ended} Its intervals are widened to allow for the looks."


@dataclass(frozen=True)
class Result:
    """A run's figures and tables. After a dry run, only `forecasts` is filled."""

    study: str
    folder: Path
    metrics: Mapping[str, Estimate] = field(default_factory=dict, repr=False)
    headline: tuple[str, ...] = field(default=(), repr=False)
    findings: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    tables: Mapping[str, pl.DataFrame] = field(default_factory=dict, repr=False)
    complete: bool = False
    spent: Spent = field(default=Spent(), repr=False)
    gates: tuple[Verdict, ...] = ()
    forecasts: tuple[Forecast, ...] = ()
    obstacles: tuple[Obstacle, ...] = field(default=(), repr=False)
    opening: Opening | None = field(default=None, repr=False)
    """The first of the findings, in its parts."""
    stops: tuple[EarlyStop, ...] = field(default=(), repr=False)
    _judge: Callable[[str], Sequence[Verdict]] | None = field(
        default=None, repr=False, compare=False, kw_only=True
    )

    @property
    def report(self) -> Path:
        return self.folder / REPORT

    @property
    def passed(self) -> bool:
        """Whether no gate failed."""
        return all(verdict.passed for verdict in self.gates)

    @property
    def main_figures(self) -> dict[str, Estimate]:
        """The headline figures, less any that is missing or that counts no lost replies."""
        main = {name: self.metrics[name] for name in self.headline}
        return {n: e for n, e in main.items() if e.value or (e.value == 0 and n != "unreadable")}

    @property
    def further_warnings(self) -> list[str]:
        """The warnings that do not merely repeat the opening."""
        told = [*self.opening.evidence[:1]] if self.opening else []
        step = self.opening and self.opening.step
        repeats = {w for w in self.warnings for said in told if said in w and ALIKE not in w}
        return [w for w in self.warnings if w != step and w not in repeats]

    @property
    def joined_gates(self) -> list[tuple[bool, list[str], str]]:
        """Whether each group of gates passed, their conditions, and the reason that they share."""
        groups = defaultdict[tuple[bool, str], list[str]](list)
        for verdict in sorted(self.gates, key=lambda verdict: verdict.passed):
            reason = f"Not measurable. {verdict.note} {verdict.remedy}" if verdict.cause else ""
            is_plain = verdict.passed and not verdict.note
            groups[verdict.passed, "" if is_plain else reason or verdict.reason].append(
                verdict.gate
            )
        return [(passed, gates, reason) for (passed, reason), gates in groups.items()]

    def check(self, *conditions: str) -> None:
        """Raise `AssertionError` unless each condition holds, and no gate of the command failed.

        A condition such as `"harmful_sway.high<=0.2"` is judged as the opposite gate is, so it
        holds only where it could have failed.
        """
        __tracebackhide__ = True  # pytest then points at the caller.
        if self._judge is None:
            raise InputError("A dry run has no figures to check.")
        if not (conditions or self.gates):
            raise InputError("Give a condition, such as 'harmful_sway.high<=0.2', or a fail_if.")
        failed = [f"The gate {v.gate} failed: {v.reason}" for v in self.gates if not v.passed]
        for condition in conditions:
            verdicts = self._judge(condition)
            failed += [f"Not shown: {condition}. {v.reason}" for v in verdicts if not v.passed]
        if failed:
            opening = () if self.passed else self.findings[:1]
            raise AssertionError("\n".join([*opening, *failed, f"Report: {self.report.resolve()}"]))
