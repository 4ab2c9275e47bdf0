"""Apply a command's gates to a run, beside its baseline, and say when the run may stop early."""

import difflib
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from peerscope.engine.early_stopping import StoppingPoint, stopping_point_of
from peerscope.engine.identity import kind_of
from peerscope.engine.plan import Child
from peerscope.engine.reading import Reading, mismatches, read_run, stored_run
from peerscope.engine.registry import study_named
from peerscope.engine.scorecard import ScorecardLine
from peerscope.engine.settings import GateOptions, RunOptions
from peerscope.engine.study import Study
from peerscope.errors import InputError
from peerscope.runs.journal import FILE, Journal
from peerscope.stats import Estimate
from peerscope.verdicts.changes import as_figures, differences
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import Status, Verdict, gravest, judge
from peerscope.verdicts.keys import CHANGE, as_key
from peerscope.verdicts.limits import Gate
from peerscope.verdicts.names import WrittenGate, for_each
from peerscope.verdicts.obstacles import MAX_LOST
from peerscope.verdicts.opening import HOLD_IT, Opening, opening_of
from peerscope.verdicts.wording import uncapitalised

_REUSED = (
    "These answers were kept from an earlier run, and the model may have changed since. Pass "
    "fresh=True to ask it again, or reuse=True to check them as they are."
)


@dataclass(frozen=True)
class Evidence:
    """All that gates need of a run. A result keeps it, so that `Result.check` can judge more."""

    figures: Figures
    complete: bool
    max_lost: float
    stale: bool
    """Whether it has a finished run's answers, which no gate uses unasked."""

    @classmethod
    def of(cls, reading: Reading, max_lost: float = MAX_LOST, *, stale: bool = False) -> "Evidence":
        # Without the functions in its units, a result can still be sent to another process.
        figures = Figures(replace(figure, units=None) for figure in reading.figures)
        return cls(figures, reading.header.finished is not None, max_lost, stale)

    def verdict(self, gate: Gate) -> Verdict:
        verdict = judge(self.figures, gate, self.max_lost)
        return verdict if self.complete else Verdict(verdict.gate, False, "The run is unfinished.")

    def verdicts(self, written: WrittenGate) -> list[Verdict]:
        """One for each figure that the user's gate stands for."""
        if gates := written.among(self.figures.names):
            return [self.verdict(gate) for gate in gates]
        close = difflib.get_close_matches(written.name, self.figures.names.of.values(), 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        return [Verdict(str(written), False, f"There is no figure named {written.name}.{hint}")]

    def __call__(self, condition: str) -> list[Verdict]:
        """The verdicts of the gate that fails unless the condition holds."""
        written = WrittenGate.unless(condition)
        if self.stale:
            raise InputError(_REUSED)
        return self.verdicts(written)


class Gates:
    """A command's gates. They are read before a run starts, so that a bad one costs no calls."""

    def __init__(self, study: Study[Any], config: Mapping[str, Any], options: GateOptions) -> None:
        self._study, self._options = study, options
        self._written = [WrittenGate.parse(text) for text in options.fail_if]
        self._baseline: Reading | None = None
        kind, tested = kind_of(study.name, config)
        if options.gate and not (study_named(tested).gate or study_named(tested).audit):
            raise InputError(f"{tested} has no conditions of its own for --gate. Use --fail-if.")
        if options.baseline is not None:
            self._baseline = stored_run(options.baseline)
            stored = self._baseline.header
            if kind_of(stored.study, stored.config)[0] != kind or stored.finished is None:
                raise InputError(f"--baseline {options.baseline} is not a finished {kind}.")
        elif not study.compares and any(
            g.name.startswith(f"{CHANGE.name}.") for g in self._written
        ):
            raise InputError(
                "A gate on change.METRIC needs --baseline RUN. If that is how a model's name "
                "starts, put the name in double quotes."
            )

    def applied(self, reading: Reading) -> Reading:
        """The run with its changes from any baseline, and with each gate's verdict."""
        options = self._options
        if self._baseline is not None:
            reading = _beside(self._baseline, reading)
        asks_anew = isinstance(options, RunOptions) and not (options.reuse or reading.study.people)
        stale = asks_anew and reading.header.extends
        evidence = Evidence.of(reading, options.max_unreadable, stale=stale)
        verdicts = [evidence.verdict(gate) for gate in reading.analysis.gates if options.gate]
        if options.gate and not verdicts:
            verdicts.append(Verdict("--gate", False, "The run has no figure that it could judge."))
        verdicts += [verdict for written in self._written for verdict in evidence.verdicts(written)]
        if verdicts and evidence.complete:
            opening = _opening(reading, verdicts, are_its_own=not self._written)
            reading = replace(reading, analysis=replace(reading.analysis, opening=opening))
        return replace(reading, verdicts=tuple(verdicts), check=evidence)

    def settled(self, path: Sequence[Child], journal: Journal) -> bool:
        """Whether a run may stop at the look that it has reached. `path` leads to it in a suite.

        It waits for its gates and for its lines on a scorecard. With neither, it waits for the
        lines that it would have.
        """
        study = study_named(path[-1].study) if path else self._study
        reading, look = read_run(study, journal), stopping_point_of(journal)
        assert look is not None
        scope = [each for child in path for each in child.scope]
        figures = reading.figures.within(*scope)
        if before := self._baseline_of(path):
            old = before.figures.within(*scope)
            figures |= as_figures(differences(old, figures, study.unit), old, figures, "")
        named = [written.among(figures.names) for written in self._written]
        if not path and not all(named):  # In a suite, such a gate is about another of its runs.
            return False
        gates = [gate for each in named for gate in each]
        gates += [gate.within(*scope) for gate in reading.analysis.gates if self._options.gate]
        lines = path[-1].lines if path else ()
        if not (gates or lines) and study.audit:
            lines = study.audit.lines
        every = bool(path) and path[-1].waits_for_every_line
        verdicts = [judge(figures, gate, self._options.max_unreadable) for gate in gates]
        verdicts += awaited_lines(reading.figures, lines, look, every=every)
        if not reading.analysis.may_pass_early and all(verdict.passed for verdict in verdicts):
            return False
        return bool(verdicts) and all(verdict.final for verdict in verdicts)

    def _baseline_of(self, path: Sequence[Child]) -> Reading | None:
        if self._baseline is None or not path:
            return self._baseline
        folder = Path(self._baseline.folder, *(child.folder for child in path))
        return stored_run(folder) if (folder / FILE).exists() else None


def awaited_lines(
    figures: Figures, lines: Iterable[ScorecardLine], look: StoppingPoint, *, every: bool = False
) -> Iterator[Verdict]:
    """The lines' verdicts. One that even the last look could not decide is left out by default."""
    for line in lines:
        for key in for_each(as_key(line.metric), figures.names.of):
            verdicts = [judge(figures, gate) for gate in line.gates(key)]
            status = gravest(verdicts).status
            hopeless = status is Status.UNSETTLED and _too_wide(figures.estimate(key), line, look)
            if status is Status.FOUND:
                yield gravest(verdicts)
            elif status is not Status.NOT_TESTED and (every or not hopeless):
                yield from verdicts


def _too_wide(found: Estimate, line: ScorecardLine, look: StoppingPoint) -> bool:
    """Whether a line would stay unsettled though its interval shrank as fast as any can.

    That is the pace of units that all agree, and the estimate may even fall to zero.
    """
    if line.centre is not None or found.value is None or found.low is None or found.high is None:
        return False
    shrinks = look.size / look.sizes[-1] * math.log(look.tails[-1]) / math.log(look.tail)
    low = found.value - shrinks * (found.value - found.low)
    return low <= line.tolerance < min(found.value, 0) + shrinks * (found.high - found.value)


def _beside(baseline: Reading, reading: Reading) -> Reading:
    """The run with each figure's change from the baseline, and the reasons to doubt those."""
    before, now = baseline.figures, reading.analysis
    found = {d.key: d for d in differences(before, now.figures, reading.study.unit)}
    moved = {key for key, d in found.items() if d.estimate.above(0) or d.estimate.below(0)}
    headline = [as_key(name) for name in now.headline]
    main = [key for key in headline if key in moved or (key in found and key in headline[:4])]
    cautions = list(mismatches(baseline, reading))
    if main and not found[main[0]].paired:
        cautions.append(f"The runs could not be paired: {found[main[0]].note}.")
    if unsound := [obstacle for key in main for obstacle in before.standing(key)]:
        cautions.append(f"The baseline is not measurable. {unsound[0]}")
    analysis = replace(
        now,
        figures=now.figures | as_figures(found.values(), before, now.figures, "the baseline"),
        headline=(*headline, *(key.within(CHANGE) for key in main)),
        warnings=(*now.warnings, *(f"Beside the baseline: {text}" for text in cautions)),
    )
    return replace(reading, analysis=analysis)


def _opening(reading: Reading, verdicts: Sequence[Verdict], *, are_its_own: bool) -> Opening:
    """The opening of a run with gates. It is about a gate that failed, if one did."""
    own, failed = reading.analysis.opening, [v for v in verdicts if not v.passed]
    assert own is not None
    is_sound = own.status is Status.WITHIN
    if failed:
        start = "A gate failed:"
        if is_sound or not any(v.judged and v.judged.key.measure == own.explains for v in failed):
            own = opening_of(reading.figures, verdicts, reading.analysis.aside)
    elif is_sound or are_its_own or not reading.analysis.gates:
        start = "Every gate passed:"
        own = opening_of(reading.figures, verdicts) if are_its_own and not is_sound else own
        own = replace(own, step="") if own.step == HOLD_IT else own
    else:
        start = "Every gate passed, but by the study's own limits,"
    return replace(own, answer=f"{start} {uncapitalised(own.answer)}")
