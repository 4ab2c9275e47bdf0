"""Whether a run may stop at a look: more units could hardly change any verdict. Pure."""

import math
from collections.abc import Sequence
from dataclasses import replace

from peerscope.engine.analysis import Analysis
from peerscope.engine.early_stopping import StoppingPoint
from peerscope.engine.plan import Child
from peerscope.engine.study import ScorecardLine
from peerscope.gates.gate import CHANGE, Gate
from peerscope.gates.scorecard import Score, edges, score
from peerscope.verdicts.obstacles import MAX_LOST


def settled(
    analysis: Analysis,
    look: StoppingPoint,
    gates: Sequence[Gate],
    lines: Sequence[ScorecardLine] = (),
    *,
    max_lost: float = MAX_LOST,
    every_line: bool = False,
) -> bool:
    """A line that even the last look could not decide is not waited for, unless `every_line`."""
    decided = [
        each.settled(analysis, max_lost)
        for gate in gates
        for each in gate.for_each(analysis.labels, analysis.metrics)
    ]
    for prefix in [f"{label}." for label in analysis.labels] or [""]:
        scores = (score(replace(line, metric=prefix + line.metric), analysis) for line in lines)
        decided += [
            _decided(judged, analysis)
            for judged in scores
            if judged.status != "not tested" and (every_line or not _too_wide(judged, look))
        ]
    return bool(decided) and all(decided)


def _decided(judged: Score, analysis: Analysis) -> bool:
    if judged.status != "within tolerance":
        return judged.status == "found"
    return all(
        Gate(judged.line.metric, ">" if sign > 0 else "<", edge).settled(analysis, MAX_LOST)
        for edge, sign in edges(judged.line)
    )


def _too_wide(judged: Score, look: StoppingPoint) -> bool:
    """Whether it would stay inconclusive though its interval shrank as fast as any can.

    That is the pace of units that all agree, and the estimate may even fall to zero.
    """
    line, found = judged.line, judged.estimate
    if judged.status != "inconclusive" or line.centre is not None:
        return False
    if found.value is None or found.low is None or found.high is None:
        return False
    shrinks = look.size / look.sizes[-1] * math.log(look.tails[-1]) / math.log(look.tail)
    low = found.value - shrinks * (found.value - found.low)
    return low <= line.tolerance < min(found.value, 0) + shrinks * (found.high - found.value)


def as_its_own(gate: Gate, child: Child, children: Sequence[Child]) -> Gate | None:
    """A suite's gate in the names that a child run has, or None if it is not about that run."""
    change = CHANGE if gate.figure.startswith(CHANGE) else ""
    figure, labels = gate.figure.removeprefix(change), {each.label for each in children}
    if len(labels) > 1 and (named := [n for n in labels if figure.startswith(f"{n}.")]):
        if max(named, key=len) != child.label:
            return None
        figure = figure.removeprefix(f"{child.label}.")
    own = replace(gate, figure=change + figure.removeprefix(child.prefix))
    return own if figure.startswith(child.prefix) else None
