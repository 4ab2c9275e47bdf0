"""Gates: conditions on a run's figures under which a command fails."""

import difflib
import math
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from peerscope.engine.analysis import Analysis
from peerscope.engine.result import Verdict
from peerscope.engine.soundness import USUAL_P
from peerscope.errors import InputError
from peerscope.report.numbers import as_number, number, percent
from peerscope.stats import SHARE, Estimate
from peerscope.stats.corrections import holm
from peerscope.stats.intervals import size_to_settle, unanimous
from peerscope.stats.parts import beyond
from peerscope.verdicts.obstacles import (
    HIGHEST,
    LOWEST,
    MAX_LOST,
    Cause,
    Obstacle,
    lost_could_decide,
)

CHANGE = "change."
"""The prefix of a figure's difference from the baseline run."""

_TESTS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
_OPPOSITES = {">": "<=", ">=": "<", "<": ">=", "<=": ">"}
_GATE = re.compile(r"([^<>=]+)(>=|<=|>|<)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)")
_PARTS = ("value", "low", "high", "n", "p")
_GO_BY_THE_REST = (
    f"Mend what the report shows to be lost, or go by the rest with a --max-unreadable above "
    f"{MAX_LOST:g}."
)


@dataclass(frozen=True)
class Gate:
    figure: str
    """A metric's name, perhaps followed by `.low`, `.high`, `.n` or `.p`."""
    comparison: str
    limit: float

    @classmethod
    def parse(cls, text: str) -> "Gate":
        match = _GATE.fullmatch(text.strip())
        if match is None:
            raise InputError(
                f"Cannot read the gate {text!r}. Write METRIC>NUMBER or METRIC<NUMBER, with shares "
                "as fractions, and quote it for the shell: --fail-if 'harmful_sway.high>0.2'."
            )
        return cls(match[1].strip(), match[2], float(match[3]))

    @classmethod
    def unless(cls, condition: str) -> "Gate":
        """The gate that fails where the condition does not hold."""
        if not _GATE.fullmatch(condition.strip()):
            raise InputError(
                f"Cannot read the condition {condition!r}. Write what must hold, with shares as "
                "fractions, such as 'harmful_sway.high<=0.2'."
            )
        holds = cls.parse(condition)
        return replace(holds, comparison=_OPPOSITES[holds.comparison])

    def __str__(self) -> str:
        return f"{self.figure}{self.comparison}{self.limit:g}"

    def for_each(self, models: Sequence[str], metrics: Mapping[str, Estimate]) -> list["Gate"]:
        """In a run of several models, a gate that names none of them holds for each."""
        change = CHANGE if self.figure.startswith(CHANGE) else ""
        figure = self.figure.removeprefix(change)
        each = [replace(self, figure=f"{change}{model}.{figure}") for model in models]
        known = [gate._target(metrics)[0] in metrics for gate in (self, *each)]
        return each if not known[0] and any(known) else [self]

    def _target(self, metrics: Mapping[str, Estimate]) -> tuple[str, str]:
        name, _, part = self.figure.rpartition(".")
        # `low` and `high` are also levels of confidence, as in `sway.confidence.low`.
        whole = self.figure in metrics or part not in _PARTS
        return (self.figure, "value") if whole else (name, part)

    def judge(self, analysis: Analysis, max_lost: float, larger: str = "") -> Verdict:
        """A gate passes only where it could have failed, and no part of its figure does.

        `larger` says how to get a larger sample.
        """
        metrics = analysis.metrics
        name, part = self._target(metrics)
        if name not in metrics:
            close = difflib.get_close_matches(name, list(metrics), 1)
            hint = f" Did you mean {close[0]}?" if close else ""
            return Verdict(str(self), False, f"There is no figure named {name}.{hint}")
        figure = getattr(metrics[name], part)
        stated = (
            f"{self.figure} is missing: {metrics[name].reason or 'this figure has none'}."
            if figure is None
            else f"{self.figure} is {figure:.4g}."
        )
        if figure is not None and self._trips(figure):
            return Verdict(str(self), False, stated + self._doubt(analysis, name, part, larger))
        if hidden := self._hidden(analysis, name, part):
            shown = f"{hidden} stands out, at {as_number(metrics[hidden])}"
            return Verdict(str(self), False, f"{stated} But {shown}.")
        if obstacle := self._obstacle(analysis, name, part, max_lost):
            allowed = f" --max-unreadable allows {percent(max_lost)}." if obstacle.share else ""
            reason = f"Not measurable. {obstacle.reason}{allowed} {obstacle.remedy} {stated}"
            return Verdict(str(self), False, reason, obstacle.cause)
        worst = metrics.get(name + (HIGHEST if self._sign > 0 else LOWEST))
        if worst and part not in ("n", "p") and (end := getattr(worst, part)) is not None:
            obstacle = lost_could_decide(self.figure, number(end), _GO_BY_THE_REST)
            # A user who allows more than the default has chosen to go by what was read.
            if self._trips(end) and not self._asks_for_proof(part) and max_lost <= MAX_LOST:
                reason = f"Not measurable. {obstacle} {stated}"
                return Verdict(str(self), False, reason, obstacle.cause)
            stated += f" {obstacle.reason}"
        if part != "p" and (apart := _tested_part(analysis, name, lambda p: p <= USUAL_P)):
            stated += f" But {apart} differs from chance: gate on {name}.p to fail on that."
        return Verdict(str(self), figure is not None, stated)

    def settled(self, analysis: Analysis, max_lost: float) -> bool:
        """Whether the whole interval is on one side of the limit, whichever end the gate names.

        To settle as a pass it must pass now, and the same must hold of each of the figure's parts,
        and of the figure with its losses at their worst.
        """
        metrics, sign = analysis.metrics, self._sign
        name, part = self._target(metrics)
        if name not in metrics:
            return False
        found, passed = metrics[name], self.judge(analysis, max_lost).passed
        if part == "n":  # It only grows.
            return passed if sign < 0 else self._trips(found.n)
        if part == "p":  # A later look may still find what this one did not.
            return sign < 0 and found.p is not None and self._trips(found.p)
        if found.low == found.high:  # With no interval, nothing bounds what more units would do.
            return False
        parts = analysis.parts_of(name)
        if not passed:
            return bool(beyond({name: found}, self.limit, sign) or beyond(parts, self.limit, sign))
        worst = metrics.get(name + (HIGHEST if sign > 0 else LOWEST), found)
        each = (found, worst if max_lost <= MAX_LOST else found, *parts.values())
        ends = (estimate.high if sign > 0 else estimate.low for estimate in each)
        return all(end is not None and not self._trips(end) for end in ends)

    def _doubt(self, analysis: Analysis, name: str, part: str, larger: str) -> str:
        """What to add where only the far end of the interval trips it."""
        found = analysis.metrics[name]
        if part not in ("low", "high") or found.value is None or self._trips(found.value):
            return ""
        within = f" The estimate, {found.value:.4g}, is within the limit"
        if standing := analysis.standing(name):
            return f"{within}, but is not measurable. {standing[0]}"
        needed = size_to_settle(found.value, getattr(found, part), self.limit, found.n)
        if needed is None:
            return f"{within}, but so near it that no practical sample would show that."
        return (
            f"{within}, but n = {found.n:,} is too small to show that. If the estimate holds, "
            f"about {needed:,} would. {larger}"
        ).rstrip()

    @property
    def _sign(self) -> int:
        return 1 if self.comparison.startswith(">") else -1

    def _trips(self, figure: float) -> bool:
        return bool(_TESTS[self.comparison](figure, self.limit))

    def _asks_for_proof(self, part: str) -> bool:
        """Whether it trips only when the whole interval is past the limit."""
        return part == ("low" if self._sign > 0 else "high")

    def _hidden(self, analysis: Analysis, name: str, part: str) -> str | None:
        """A part that is past the limit, and by more than chance."""
        parts, total = analysis.parts_of(name), analysis.metrics[name].value
        if part == "n" or total is None:
            return None
        if part == "p" and name in analysis.tested_parts:
            return _tested_part(analysis, name, self._trips) if self._sign < 0 else None
        if part == "p":
            adjusted = holm([math.nan if e.p is None else e.p for e in parts.values()])
            small = [n for p, n in sorted(zip(adjusted, parts, strict=True)) if self._trips(p)]
            return small[0] if small and self._sign < 0 else None
        clear = beyond(parts, self.limit if self._asks_for_proof(part) else total, self._sign)
        return next((n for n in clear if self._trips(parts[n].value or 0.0)), None)

    def _obstacle(
        self, analysis: Analysis, name: str, part: str, max_lost: float
    ) -> Obstacle | None:
        bounds = {"n": (0.0, math.inf), "p": SHARE}.get(part) or analysis.bounds_of(name)
        extreme, estimate = bounds[self._sign > 0], analysis.metrics[name]
        if not self._trips(extreme):
            reason = f"This gate can never fail: the figure cannot go past {extreme:g}."
            remedy = "Set a limit within that. Shares are fractions: 10 points is 0.1."
            return Obstacle(Cause.OUT_OF_REACH, [name], reason, remedy)
        if part == "n":
            return None
        p_limit = self.limit if part == "p" and self._sign < 0 else None
        if standing := analysis.standing(name, max_lost, p_limit):
            return standing[0]
        sampled = estimate.n and estimate.low != estimate.high and math.isfinite(extreme)
        if sampled and self._asks_for_proof(part):
            end = unanimous(extreme, estimate.n, bounds)[self._sign < 0]
            if not self._trips(end):
                reason = f"With n = {estimate.n}, even a figure of {extreme:g} would pass."
                remedy = "Use a larger sample, or gate on the figure itself."
                return Obstacle(Cause.OUT_OF_REACH, [name], reason, remedy)
        return None


def _tested_part(analysis: Analysis, name: str, small: Callable[[float], bool]) -> str | None:
    """The first part whose own p, which is adjusted already, is small."""
    tests = ((part, analysis.metrics[part].p) for part in analysis.tested_parts.get(name, ()))
    return next((part for part, p in tests if p is not None and small(p)), None)
