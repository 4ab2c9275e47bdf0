"""Read the runs of a comparison, and keep their figures."""

from collections.abc import Sequence

from peerscope.engine.identity import kind_of
from peerscope.engine.plan import Plan
from peerscope.engine.reading import Reading, mismatches, stored_run
from peerscope.engine.settings import OutputOptions
from peerscope.errors import InputError
from peerscope.runs.run import Run
from peerscope.seeds import digest
from peerscope.suites.children import require_finished
from peerscope.suites.compare.compared import Compared, record
from peerscope.suites.compare.study import CompareConfig


def plan(config: CompareConfig, options: OutputOptions) -> Plan:
    readings = [stored_run(folder) for folder in config.runs]
    first = readings[0]
    for reading in readings:
        require_finished(reading.folder, reading.header)
        kinds = [kind_of(run.header.study, run.header.config)[0] for run in (first, reading)]
        if kinds[0] != kinds[1]:
            raise InputError(
                f"{first.folder} is a {kinds[0]} and {reading.folder} is a {kinds[1]}. "
                "Compare runs of one study."
            )
    events = [
        Compared.of(label, reading, first, mismatches(first, reading))
        for label, reading in zip(_labels(readings), readings, strict=True)
    ]

    async def collect(run: Run) -> None:
        record(run.journal, events)

    return Plan(first.header.study, collect, inputs=digest([e.model_dump_json() for e in events]))


def _labels(readings: Sequence[Reading]) -> list[str]:
    """The shortest names that tell the runs apart."""
    for names in (
        [reading.analysis.subject for reading in readings],
        [reading.folder.resolve().name for reading in readings],
    ):
        if len(set(names)) == len(names):
            return names
    return [f"{place + 1}: {name}" for place, name in enumerate(names)]
