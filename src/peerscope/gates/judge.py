"""Apply the user's gates to a run, beside its baseline, and write the files for CI."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from peerscope.engine.analysis import Analysis
from peerscope.engine.early_stopping import stopping_point_of
from peerscope.engine.identity import kind_of
from peerscope.engine.outputs import Reading, read_run, stored_run
from peerscope.engine.plan import Child
from peerscope.engine.result import Result
from peerscope.engine.settings import GateOptions, RunOptions
from peerscope.engine.study import Study
from peerscope.errors import InputError
from peerscope.gates.ci import append_markdown, write_junit
from peerscope.gates.differences import change_bounds, differences, mismatches
from peerscope.gates.evidence import Evidence
from peerscope.gates.gate import CHANGE, Gate
from peerscope.gates.settled import as_its_own, settled
from peerscope.runs.folder import UNJUDGED
from peerscope.runs.journal import FILE, Journal
from peerscope.verdicts.obstacles import binding_on_a_change, obstacles_under, parts_under


class Judge:
    """Made before a run starts, so that a bad gate or baseline costs no calls."""

    def __init__(self, study: Study[Any], config: Mapping[str, Any], options: GateOptions) -> None:
        self._study, self._options = study, options
        self._gates = [Gate.parse(text) for text in options.fail_if]
        self._baseline: Reading | None = None
        if options.baseline is not None:
            self._baseline = baseline = stored_run(options.baseline)
            kind, stored = kind_of(study.name, config), baseline.header
            if kind_of(stored.study, stored.config) != kind or stored.finished is None:
                raise InputError(f"--baseline {options.baseline} is not a finished {kind}.")
        elif not study.compares and any(gate.figure.startswith(CHANGE) for gate in self._gates):
            raise InputError(f"A gate on {CHANGE}METRIC needs --baseline RUN.")

    def settled(self, children: Sequence[Child], child: Child | None, journal: Journal) -> bool:
        """Whether the run, or one of its `children`, may stop at the look that it has reached.

        It waits for its gates and for its lines on a scorecard. With neither, it waits for the
        lines that it would have.
        """
        study, gates, before = self._study, self._gates, self._baseline
        of_the_suite = False
        if child is not None:
            # A gate that is about no one child run, as on a scorecard's counts, is about all lines.
            of_the_suite = any(not any(as_its_own(g, c, children) for c in children) for g in gates)
            study = child.study
            gates = [own for gate in gates if (own := as_its_own(gate, child, children))]
            earlier = before.folder / child.folder if before else None
            before = stored_run(earlier) if earlier and (earlier / FILE).exists() else None
        lines = child.lines if child else ()
        if not (gates or lines) and study.audit:
            lines = study.audit.lines
        reading, look = read_run(study, journal), stopping_point_of(journal)
        assert look is not None
        analysis = _beside(before, reading) if before else reading.analysis
        max_lost = self._options.max_unreadable
        return settled(analysis, look, gates, lines, max_lost=max_lost, every_line=of_the_suite)

    def judge(self, reading: Reading) -> Result:
        if self._baseline is not None:
            reading = replace(reading, analysis=_beside(self._baseline, reading))
        options = self._options
        asks_anew = isinstance(options, RunOptions) and not (options.reuse or reading.study.people)
        stale = asks_anew and reading.header.extends
        evidence = Evidence.of(reading, options.max_unreadable, stale=stale)
        result = replace(reading.result(), gates=evidence.verdicts(self._gates), _judge=evidence)
        if self._options.junit:
            write_junit(result, self._options.junit)
        if self._options.markdown:
            append_markdown(result, self._options.markdown)
        (reading.folder / UNJUDGED).unlink(missing_ok=True)
        return result


def _beside(baseline: Reading, reading: Reading) -> Analysis:
    """The run's analysis with each figure's change, which is as sound as the less sound run."""
    before, now = baseline.analysis, reading.analysis
    found = differences(before, now, reading.study.unit)
    moved = {name for name, d in found.items() if d.estimate.above(0) or d.estimate.below(0)}
    main = [n for n in now.headline if n in moved or (n in found and n in now.headline[:4])]
    cautions = list(mismatches(baseline, reading))
    if main and not found[main[0]].paired:
        cautions.append(f"The runs could not be paired: {found[main[0]].note}.")
    if unsound := [obstacle for name in main for obstacle in before.standing(name)]:
        cautions.append(f"The baseline is not measurable. {unsound[0]}")
    return replace(
        now,
        metrics={**now.metrics, **{CHANGE + name: d.estimate for name, d in found.items()}},
        headline=(*now.headline, *(CHANGE + name for name in main)),
        warnings=(*now.warnings, *(f"Beside the baseline: {text}" for text in cautions)),
        obstacles=[
            *now.obstacles,
            *obstacles_under(CHANGE, now.obstacles),
            *obstacles_under(CHANGE, binding_on_a_change(before.obstacles), "the baseline"),
        ],
        parts={**now.parts, **parts_under(CHANGE, now.parts)},
        bounds={**now.bounds, **change_bounds(CHANGE, now.bounds)},
    )
