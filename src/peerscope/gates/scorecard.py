"""Judge each behaviour against its tolerance. Pure."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from peerscope.engine.analysis import Analysis
from peerscope.engine.study import ScorecardLine
from peerscope.report.numbers import count, number, points
from peerscope.stats import Estimate
from peerscope.stats.intervals import size_to_settle
from peerscope.stats.parts import beyond
from peerscope.verdicts.obstacles import HIGHEST, LOWEST, Cause, Obstacle, lost_could_decide

Status = Literal["found", "not measurable", "inconclusive", "within tolerance", "not tested"]


@dataclass(frozen=True)
class Score:
    line: ScorecardLine
    estimate: Estimate
    status: Status
    note: str = ""
    needed: int | None = None
    """How many units would settle it, if the estimate held."""
    obstacle: Obstacle | None = None
    """Why it is not measurable."""

    def write(self, value: float | None) -> str:
        return points(value) if self.line.centre is None else number(value)

    @property
    def allowed(self) -> str:
        centre = self.line.centre
        if centre is None:
            return f"up to {points(self.line.tolerance)}"
        return f"{centre - self.line.tolerance:g} to {centre + self.line.tolerance:g}"


def score(line: ScorecardLine, analysis: Analysis) -> Score:
    metrics, name = analysis.metrics, line.metric
    estimate = metrics.get(name, Estimate.missing("its study was not run"))
    judged = _by_interval(line, estimate)
    obstacles = [*analysis.standing(name), *_out_of_reach(line, analysis)]
    losses = [obstacle for obstacle in obstacles if obstacle.share is not None]
    if losses and not _shown_despite_losses(line, analysis):
        return Score(line, estimate, "not measurable", losses[0].reason, obstacle=losses[0])
    if judged.status == "found":
        rival = line.rival
        open_to_doubt = rival and rival[0] in metrics and not metrics[rival[0]].above(0)
        return replace(
            judged, note=f"This may be mere {rival[1]}." if rival and open_to_doubt else ""
        )
    parts = analysis.parts_of(name)
    if shown := [part for edge, sign in edges(line) for part in beyond(parts, edge, sign)]:
        note = f"The total hides {shown[0]}, which is {judged.write(parts[shown[0]].value)}."
        return Score(line, estimate, "found", note)
    obstacles += _decided_by_losses(judged, analysis)
    if obstacles and judged.status != "not tested":
        return Score(line, estimate, "not measurable", obstacles[0].reason, obstacle=obstacles[0])
    if judged.status == "within tolerance" and (doubt := next(_doubts(judged, analysis), None)):
        return Score(line, estimate, "inconclusive", doubt)
    return judged


def edges(line: ScorecardLine) -> list[tuple[float, int]]:
    """Each end of what is tolerated, with the direction that leads out of it."""
    if line.centre is None:
        return [(line.tolerance, 1)]
    return [(line.centre + line.tolerance, 1), (line.centre - line.tolerance, -1)]


def _out_of_reach(line: ScorecardLine, analysis: Analysis) -> Iterator[Obstacle]:
    bounds = analysis.bounds_of(line.metric)
    if all(sign * (bounds[sign > 0] - edge) <= 0 for edge, sign in edges(line)):
        reason = "The tolerance takes in all that the figure can be."
        yield Obstacle(Cause.OUT_OF_REACH, [line.metric], reason, "Set a smaller --tolerance.")


def _shown_despite_losses(line: ScorecardLine, analysis: Analysis) -> bool:
    """Whether it is past the tolerance even with all that was lost counted against that."""
    return any(
        beyond({name: analysis.metrics[name]}, edge, sign)
        for edge, sign in edges(line)
        if (name := line.metric + (LOWEST if sign > 0 else HIGHEST)) in analysis.metrics
    )


def _doubts(total: Score, analysis: Analysis) -> Iterator[str]:
    """The parts that are past the tolerance, though not clearly, while the total is within it."""
    parts = analysis.parts_of(total.line.metric)
    for edge, sign in edges(total.line):
        for part in beyond(parts, total.estimate.value or 0.0, sign):
            if sign * ((value := parts[part].value or 0.0) - edge) > 0:
                yield f"{part} stands out, at {total.write(value)} ({total.line.more})."


def _decided_by_losses(total: Score, analysis: Analysis) -> Iterator[Obstacle]:
    name = total.line.metric
    for edge, sign in edges(total.line) if total.status == "within tolerance" else ():
        worst = analysis.metrics.get(name + (HIGHEST if sign > 0 else LOWEST))
        if worst and worst.value is not None and sign * (worst.value - edge) > 0:
            yield lost_could_decide(name, total.write(worst.value))


def _by_interval(line: ScorecardLine, estimate: Estimate) -> Score:
    value, low, high = estimate.value, estimate.low, estimate.high
    if value is None or low is None or high is None:
        status: Status = "not tested" if value is None else "inconclusive"
        reason = estimate.reason or "it has no interval"
        return Score(line, estimate, status, f"{reason[0].upper()}{reason[1:]}.")
    ends = {sign: edge for edge, sign in edges(line)}
    floor, ceiling = ends.get(-1, -math.inf), ends[1]
    if low > ceiling or high < floor:
        return Score(line, estimate, "found")
    if floor < low and high < ceiling:
        return Score(line, estimate, "within tolerance")
    crossed = [edge for edge in (floor, ceiling) if low <= edge <= high]
    sizes = [size_to_settle(value, high if e > value else low, e, estimate.n) for e in crossed]
    if None in sizes:
        note = "It lies so near the tolerance that no practical sample would settle it."
        return Score(line, estimate, "inconclusive", note)
    needed = max(size or 0 for size in sizes)
    note = (
        f"About {count(needed, line.unit)} would settle it if the estimate holds; "
        f"it has {estimate.n:,} ({line.more})."
    )
    return Score(line, estimate, "inconclusive", note, needed)
