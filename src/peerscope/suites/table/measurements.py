"""Find the runs within the folders that were given, and what each gives to a paper's table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from peerscope.engine.identity import defaults
from peerscope.engine.paper import Entry, Paper
from peerscope.engine.reading import read_run
from peerscope.engine.registry import all_studies, study_named
from peerscope.engine.study import Study
from peerscope.errors import InputError
from peerscope.models.specs import short_name
from peerscope.runs.journal import FILE, Header, Journal, StoredParticipant
from peerscope.suites.children import child_folders, require_finished
from peerscope.suites.compare.compared import Compared

_GONE = "Its own run is gone, so its model, settings and questions could not be checked."


@dataclass(frozen=True)
class Measurement:
    """One model's figures from one run, with how they were measured."""

    entry: Entry
    study: Study[Any]
    paper: Paper
    given: Path
    """The folder that the user named, which may be a suite's."""
    settings: Mapping[str, Any]
    version: str
    readout: str = ""
    warnings: Sequence[str] = ()


@dataclass(frozen=True)
class _FoundRun:
    folder: Path
    header: Header
    study: Study[Any]
    arm: Compared | None = None
    """For an arm of a mitigation, what the suite kept of it. `header` is then the suite's."""


def read_measurements(folders: Sequence[Path], paper: str | None) -> list[Measurement]:
    """All that the runs give to the paper, in order. A run that is named twice counts once."""
    papers = {study.name: study.paper.name for study in all_studies() if study.paper}
    known = sorted(set(papers.values()))
    if paper is not None and paper not in known:
        raise InputError(f"There is no paper {paper!r}. Give --paper {_either(known)}.")
    if not folders:
        raise InputError("There is no run to read. Name one or more run folders.")
    found = {folder: list(_runs_in(folder)) for folder in folders}
    fitting = sorted({r.study.paper.name for runs in found.values() for r in runs if r.study.paper})
    if paper is None and len(fitting) > 1:
        raise InputError(f"These runs fit several papers. Give --paper {_either(fitting)}.")
    wanted = [paper] if paper else fitting or known
    studies = [study for study in papers if papers[study] in wanted]
    chosen: dict[Path, tuple[_FoundRun, Path]] = {}
    for folder, runs in found.items():
        if not (own := [run for run in runs if run.study.name in studies]):
            raise InputError(
                f"{folder} holds no run of {_either(studies)}. Leave it out, or for a comparison, "
                "name the runs that it compared."
            )
        for run in own:
            chosen.setdefault(run.folder.resolve(), (run, folder))
    return [each for run, given in chosen.values() for each in _measurements(run, given)]


def _runs_in(folder: Path) -> Iterator[_FoundRun]:
    with Journal.read(folder) as journal:
        header, children = journal.header, child_folders(journal)
        arms = {arm.label: arm for arm in journal.events(Compared)}
    require_finished(folder, header)
    if not children:
        yield _FoundRun(folder, header, study_named(header.study))
    for label, own in children.items():
        for within in own.values():
            if arm := arms.get(label):
                yield _FoundRun(folder / within, header, arm.declared, arm)
            else:
                yield from _runs_in(folder / within)


def _measurements(run: _FoundRun, given: Path) -> Iterator[Measurement]:
    study, arm, header, paper = run.study, run.arm, run.header, run.study.paper
    assert paper
    readouts, warnings = [], []
    if arm and not (run.folder / FILE).exists():
        spec = header.config["model"]
        member = StoredParticipant(name=short_name(spec), spec=spec, identity="")
        entries = [Entry(arm.label, [member], arm.figures, cautions=[_GONE])]
    else:
        with Journal.read(run.folder) as journal:
            header = journal.header
            require_finished(run.folder, header)  # An arm may be taken up again after its suite.
            reading = read_run(study, journal)
            entries = list(paper.entries(study.config(**header.config), journal, reading.analysis))
        readouts, warnings = list(reading.readouts), list(reading.result().warnings)
    if not entries:
        raise InputError(f"The run in {run.folder} measured no model. Leave it out.")
    settings, name = defaults(study.config) | header.config, None
    if arm:
        name = f"{short_name(run.header.config['model'])}, {arm.label}"
        warnings += arm.cautions
    for entry in entries:
        members = {member.name for member in entry.members}
        readout = " and ".join(sorted({r.readout for r in readouts if r.participant in members}))
        named = replace(entry, name=name or entry.name)
        yield Measurement(named, study, paper, given, settings, header.version, readout, warnings)


def _either(names: Sequence[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} or {last}" if first else last
