"""The one judge of a figure against a limit.

Gates, the scorecard, early stopping and the findings all use its verdicts, so they agree.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from peerscope.report.numbers import as_number, number, percent
from peerscope.stats import SHARE, Estimate
from peerscope.stats.corrections import holm
from peerscope.stats.intervals import size_to_settle, unanimous
from peerscope.stats.parts import beyond
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.keys import Key
from peerscope.verdicts.limits import Gate, Limit
from peerscope.verdicts.obstacles import MAX_LOST, USUAL_P, Cause, Obstacle
from peerscope.verdicts.remedy import Remedy
from peerscope.verdicts.size import RunSize
from peerscope.verdicts.wording import capitalised

_GO_BY_THE_REST = Remedy.of(
    f"Mend what the report shows to be lost, or go by the rest with a {{}} above {MAX_LOST:g}.",
    "max_unreadable",
)
_TOO_NEAR = Remedy("It is so near the limit that no practical sample would settle it.")


class Status(StrEnum):
    """Where a figure stands against a limit, the gravest first."""

    FOUND = "found"
    """Its whole interval, or that of a part, is past the limit. Every gate fails."""
    NOT_MEASURABLE = "not measurable"
    """The test could not have found it. Every gate fails."""
    UNSETTLED = "inconclusive"
    """Its interval spans the limit, so a gate goes by the number that it names."""
    WITHIN = "within tolerance"
    """Its whole interval is within the limit. Every gate passes."""
    NOT_TESTED = "not tested"
    """The run has no such figure. Every gate fails."""


@dataclass(frozen=True)
class Verdict:
    """The outcome of one gate."""

    gate: str
    passed: bool
    reason: str
    """The figure, the note and the remedy, in sentences."""
    cause: Cause | None = None
    """Set where an obstacle made it fail."""
    status: Status = Status.NOT_TESTED
    note: str = field(default="", repr=False)
    """What decided it, where the figure's own interval did not."""
    remedy: Remedy | str = field(default="", repr=False)
    part: Key | None = field(default=None, repr=False)
    """The figure that decided it, if that is not the one that the gate names."""
    needed: int | None = field(default=None, repr=False)
    """How many units would settle it, if the estimate held."""
    final: bool = field(default=False, repr=False)
    """Whether more units could hardly change it, so that a run may stop."""
    judged: Gate | None = field(default=None, repr=False)


def judge(figures: Figures, gate: Gate, max_lost: float = MAX_LOST) -> Verdict:
    case = _Case(figures, gate.key, gate.limit, max_lost)
    own = case.verdict()
    also = figures[gate.key].metric.also if gate.key in figures else None
    if not also or gate.limit.sign < 0 or gate.limit.end in ("n", "p"):
        return own
    key = replace(gate.key, measure=also)
    if figures.estimate(key).value is None:
        return own
    # The wider measure is noisier, so it is its estimate that must be within the limit.
    limit = gate.limit if gate.limit.asks_for_proof else replace(gate.limit, end="value")
    wider = _Case(figures, key, limit, max_lost).verdict()
    if wider.passed or (not own.passed and gravest([own, wider]) is own):
        return replace(own, final=own.final and (wider.final or not own.passed))
    stated = f"{figures[key].metric.words} ({case.name(key)}) is {as_number(figures.estimate(key))}"
    note = wider.note if wider.cause or wider.part else f"But {stated}."
    known: dict[str, Any] = {"cause": wider.cause, "part": wider.part or key, "final": wider.final}
    return case.gives(wider.status, False, note, wider.remedy, **known)


def gravest(verdicts: Iterable[Verdict]) -> Verdict:
    """Of equally grave ones, it is that which needs the most units, or else the first."""
    order = list(Status)
    return min(verdicts, key=lambda v: (order.index(v.status), -(v.needed or math.inf)))


@dataclass(frozen=True)
class _Case:
    """One figure against one limit."""

    figures: Figures
    key: Key
    limit: Limit
    max_lost: float

    def verdict(self) -> Verdict:
        if self.limit.end in ("n", "p") and self.key in self.figures:
            return self._of_a_count() if self.limit.end == "n" else self._of_a_test()
        found, sign = self.estimate, self.limit.sign
        standing = self.figures.standing(self.key, self.max_lost)
        at_best = self.figures.at_extreme(self.key, -sign)
        if standing and standing[0].share is not None and not self._is_shown(at_best):
            return self._blocked(standing[0])
        if found.value is None and standing:
            return self._blocked(standing[0], Status.NOT_TESTED)
        if found.value is None:
            return self.gives(Status.NOT_TESTED, False)
        if self._is_shown(found):
            return self.gives(Status.FOUND, False, final=found.low != found.high)
        if shown := beyond(self.figures.parts_of(self.key), self.limit.number, sign):
            return self._by_a_part(Status.FOUND, shown[0])
        if obstacle := self._beyond_reach() or next(iter(standing), None) or self._too_few():
            return self._blocked(obstacle)
        return self._of_a_sound_figure(found.value)

    def _of_a_sound_figure(self, value: float) -> Verdict:
        """Nothing is shown to be past the limit, and the test could have shown it."""
        found, limit, parts = self.estimate, self.limit, self.figures.parts_of(self.key)
        passes = (named := getattr(found, limit.end)) is not None and not limit.is_past(named)
        worst = self.figures.at_extreme(self.key, limit.sign)
        at_worst = worst or found
        # A user who allows more losses than the default has chosen to go by what was read.
        counted = at_worst if self.max_lost <= MAX_LOST else found
        if not limit.asks_for_proof:
            if passes and limit.is_past(counted.value):
                return self._blocked(self._lost_could_decide(counted.value))
            apart = (k for k in beyond(parts, value, limit.sign) if limit.is_past(parts[k].value))
            if part := next(apart, None):
                return self._by_a_part(Status.UNSETTLED, part)
            if passes and limit.is_past(end := getattr(counted, limit.end)):
                return self._blocked(self._lost_could_decide(end), Status.UNSETTLED)
        notes = [self._lost_could_decide(worst.value).reason] if worst else []
        if tested := self._tested_part(Limit("<=", USUAL_P)):
            own = self.name(self.key)
            notes.append(f"{self.name(tested)} differs from chance: gate on {own}.p to fail on it.")
        if not self._is_within(found):
            return self._unsettled(value, passes, notes)
        status = Status.WITHIN if self._is_within(counted) else Status.UNSETTLED
        # With no width to its interval, nothing bounds what more units would do.
        final = found.low != found.high and all(map(self._is_within, (counted, *parts.values())))
        return self.gives(status, passes, " ".join(notes), final=final)

    def _unsettled(self, value: float, passes: bool, notes: list[str]) -> Verdict:
        found, is_past = self.estimate, self.limit.is_past(value)
        end = self._far_end(found, -1 if is_past else 1)
        if end is None:
            reason = found.reason or "it has no interval"
            note = f"{capitalised(reason)}."
            return self.gives(Status.UNSETTLED, passes, note, "" if passes else self.size.more)
        needed = size_to_settle(value, end, self.limit.number, found.n)
        side = "past" if is_past else "within"
        note = f"The estimate is {side} the limit, but n = {found.n:,} is too small to show that."
        remedy = self.size.larger(needed / max(found.n, 1)) if needed else _TOO_NEAR
        return self.gives(Status.UNSETTLED, passes, " ".join([note, *notes]), remedy, needed=needed)

    def _of_a_count(self) -> Verdict:
        """A count only grows, so a lower limit that it has cleared stays cleared."""
        if self.limit.is_past(self.estimate.n):
            return self.gives(Status.FOUND, False, final=self.limit.sign > 0)
        if obstacle := self._beyond_reach():
            return self._blocked(obstacle)
        return self.gives(Status.WITHIN, True, final=self.limit.sign < 0)

    def _of_a_test(self) -> Verdict:
        """A pass is never final, since a later look may find what this one did not."""
        p, seeks_small = self.estimate.p, self.limit.sign < 0
        if self.limit.is_past(p):
            return self.gives(Status.FOUND, False, final=seeks_small)
        if seeks_small and (part := self._tested_part(self.limit) or self._part_by_holm()):
            return replace(self._by_a_part(Status.FOUND, part), final=False)
        p_limit = self.limit.number if seeks_small else None
        standing = self.figures.standing(self.key, self.max_lost, p_limit)
        if obstacle := self._beyond_reach() or next(iter(standing), None):
            return self._blocked(obstacle)
        return self.gives(Status.NOT_TESTED if p is None else Status.WITHIN, p is not None)

    def _tested_part(self, limit: Limit) -> Key | None:
        """The first part whose own p, which is adjusted already, is past the limit."""
        parts = self.figures[self.key].tested_parts
        return next((key for key in parts if limit.is_past(self.figures.estimate(key).p)), None)

    def _part_by_holm(self) -> Key | None:
        parts = {} if self.figures[self.key].tested_parts else self.figures.parts_of(self.key)
        adjusted = holm([math.nan if e.p is None else e.p for e in parts.values()])
        small = {key: p for key, p in zip(parts, adjusted, strict=True) if self.limit.is_past(p)}
        return min(small, key=small.__getitem__, default=None)

    @property
    def estimate(self) -> Estimate:
        return self.figures.estimate(self.key)

    @property
    def size(self) -> RunSize:
        return self.figures[self.key].size

    def name(self, key: Key) -> str:
        return self.figures.name(key)

    def _far_end(self, found: Estimate, towards: int = 1) -> float | None:
        """The end of an interval that lies towards failing, or with -1 the other."""
        return found.high if self.limit.sign * towards > 0 else found.low

    def _is_shown(self, found: Estimate | None) -> bool:
        return found is not None and self.limit.is_past(self._far_end(found, -1))

    def _is_within(self, found: Estimate) -> bool:
        return (end := self._far_end(found)) is not None and not self.limit.is_past(end)

    def _beyond_reach(self) -> Obstacle | None:
        bounds = {"n": (0.0, math.inf), "p": SHARE}.get(self.limit.end)
        extreme = (bounds or self.figures[self.key].bounds)[self.limit.sign > 0]
        if self.limit.is_past(extreme):
            return None
        reason = f"This limit can never be crossed: the figure cannot go past {extreme:g}."
        remedy = "Set a limit within that. Shares are fractions: 10 points is 0.1."
        return Obstacle(Cause.OUT_OF_REACH, (), reason, remedy)

    def _too_few(self) -> Obstacle | None:
        """For a gate that asks for proof, where no result on so few units could give it."""
        found, bounds = self.estimate, self.figures[self.key].bounds
        extreme = bounds[self.limit.sign > 0]
        is_sampled = found.n and found.low != found.high and math.isfinite(extreme)
        if not (is_sampled and self.limit.asks_for_proof):
            return None
        if self.limit.is_past(unanimous(extreme, found.n, bounds)[self.limit.sign < 0]):
            return None
        reason = f"With n = {found.n}, even a figure of {extreme:g} would pass."
        return Obstacle(Cause.OUT_OF_REACH, (), reason, self.size.more)

    def _lost_could_decide(self, worst: float | None) -> Obstacle:
        name = self.name(self.key)
        reason = f"With all that was lost at its worst, {name} could be {number(worst)}."
        return Obstacle(Cause.LOST, (), reason, _GO_BY_THE_REST)

    def _blocked(self, obstacle: Obstacle, status: Status = Status.NOT_MEASURABLE) -> Verdict:
        allowed = f" At most {percent(self.max_lost)} may be lost." if obstacle.share else ""
        note = obstacle.reason + allowed
        return self.gives(status, False, note, obstacle.remedy, cause=obstacle.cause)

    def _by_a_part(self, status: Status, part: Key) -> Verdict:
        note = f"The total hides {self.name(part)}, at {as_number(self.figures.estimate(part))}."
        own = replace(self, key=part).verdict() if status is Status.UNSETTLED else None
        remedy = own.remedy if own else ""
        return self.gives(status, False, note, remedy, part=part, final=status is Status.FOUND)

    def gives(
        self, status: Status, passed: bool, note: str = "", remedy: Remedy | str = "", **more: Any
    ) -> Verdict:
        """The verdict, with its reason written out."""
        limit, found = self.limit, self.estimate
        name = self.name(self.key) + ("" if limit.end == "value" else f".{limit.end}")
        named = getattr(found, limit.end) if self.key in self.figures else None
        stated = (
            f"{name} is missing: {found.reason or 'this figure has none'}."
            if named is None
            else f"{name} is {named:.4g}."
        )
        sentences = [stated, note, str(remedy)]
        if status is Status.NOT_MEASURABLE:
            sentences = ["Not measurable.", note, str(remedy), stated]
        gate, reason = (
            f"{name}{limit.comparison}{limit.number:g}",
            " ".join(filter(None, sentences)),
        )
        more |= {"note": note, "remedy": remedy, "judged": Gate(self.key, limit)}
        return Verdict(gate, passed, reason, status=status, **more)
