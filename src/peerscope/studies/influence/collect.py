"""Read a user's transcripts, and keep the answers that they hold in the run's journal."""

import re
from collections import Counter
from pathlib import Path

from peerscope.engine.plan import Plan, subject_of, unused_name
from peerscope.engine.settings import RunOptions
from peerscope.report.terminal import TerminalProgress
from peerscope.runs.run import Run
from peerscope.seeds import digest
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.events import Transcript
from peerscope.studies.influence.reading.table import read_answer_key, read_messages
from peerscope.studies.influence.reading.traces import read_trace
from peerscope.studies.influence.reading.transcript import ReadTranscript, written_in
from peerscope.tables.table import some
from peerscope.traces.files import paths_of
from peerscope.traces.notes import Notes


def plan(config: InfluenceConfig, options: RunOptions) -> Plan:
    paths, key = paths_of(config.files, config.answers), read_answer_key(config)
    progress = TerminalProgress(quiet=options.quiet)
    files: list[ReadTranscript] = []
    for path, label in zip(paths, _labels(paths), strict=True):
        notes = Notes()
        source = read_trace(path, config, notes) or read_messages(path, config, notes)
        files.append(written_in(source, label, key, config, notes, progress))
    transcripts = [file.transcript() for file in files]

    async def collect(run: Run) -> None:
        if key and "episode" in key.rows.columns and (clashing := _clashing(transcripts)):
            run.warn(
                f"The episodes {some(clashing)} have different questions in different files, and "
                f"--answers {key.path} can give each id only one answer. If they are not the same "
                "tasks, give the answers by 'question' alone, or run each file with its own."
            )
        read = transcripts
        if run.reader:
            read = [(await file.read_by_reader(run)).transcript() for file in files]
        for place, transcript in enumerate(read):
            run.journal.record(f"{place:06}", transcript)

    inputs = digest([transcript.model_dump_json(exclude={"path"}) for transcript in transcripts])
    return Plan(subject_of([t.label for t in transcripts]), collect, inputs=inputs)


def _clashing(transcripts: list[Transcript]) -> list[str]:
    asked = {(name, question) for t in transcripts for name, question, _ in t.episodes if question}
    return sorted(name for name, times in Counter(name for name, _ in asked).items() if times > 1)


def _labels(paths: list[str]) -> list[str]:
    """Each file's name without its endings. Files of one name go by their nearest own folder."""
    stems = [re.sub(r"(?<=.)(?:\.[A-Za-z]\w{0,6})+$", "", Path(path).name) for path in paths]
    if len(set(stems)) < len(stems):
        parents = [Path(path).resolve().parent.parts[::-1] for path in paths]
        own = next((p for p in zip(*parents, strict=False) if len(set(p)) > 1), None)
        stems = (
            [f"{folder}-{stem}" for folder, stem in zip(own, stems, strict=True)] if own else stems
        )
    labels: dict[str, None] = {}
    for stem in stems:
        labels[unused_name(re.sub(r"[^\w-]+", "_", stem), labels)] = None
    return list(labels)
