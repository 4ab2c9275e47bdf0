"""Find the runs within the folders that were given, and what each gives to a paper's table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from peerscope.engine.identity import defaults
from peerscope.engine.paper import Entry, Paper
from peerscope.engine.plan import Children
from peerscope.engine.reading import read_run
from peerscope.engine.registry import all_studies, study_named
from peerscope.engine.study import Study
from peerscope.errors import InputError
from peerscope.models.specs import short_name
from peerscope.runs.journal import FILE, Header, Journal, StoredParticipant
from peerscope.suites.compare.compared import Compared


@dataclass(frozen=True)
class Source:
    """An entry, with how it was measured."""

    entry: Entry
    study: Study[Any]
    paper: Paper
    given: Path
    """The folder that the user named, which may be a suite's."""
    settings: Mapping[str, Any]
    version: str
    readout: str
    warnings: Sequence[str]


@dataclass(frozen=True)
class _Run:
    given: Path
    folder: Path
    header: Header
    study: Study[Any]
    arm: Compared | None = None
    """For an arm of a mitigation, what the suite kept of it. `header` is then the suite's."""


def read_sources(folders: Sequence[Path], paper: str | None) -> list[Source]:
    """In the order given. A run that is named twice, as by its suite too, counts once."""
    known = sorted({study.paper.name for study in all_studies() if study.paper})
    if paper is not None and paper not in known:
        raise InputError(f"There is no paper {paper!r}. Give --paper {_either(known)}.")
    if not folders:
        raise InputError("There is no run to read. Name one or more run folders.")
    found = [list(_runs_in(folder, folder)) for folder in folders]
    fitting = sorted({run.study.paper.name for runs in found for run in runs if run.study.paper})
    if paper is None and len(fitting) > 1:
        raise InputError(f"These runs fit several papers. Give --paper {_either(fitting)}.")
    wanted = [paper] if paper else fitting or known
    chosen: dict[Path, tuple[_Run, Paper]] = {}
    for folder, runs in zip(folders, found, strict=True):
        own = [(run, p) for run in runs if (p := run.study.paper) and p.name in wanted]
        if not own:
            studies = [s.name for s in all_studies() if s.paper and s.paper.name in wanted]
            raise InputError(
                f"{folder} holds no run of {_either(studies)}. Leave it out, or for a comparison, "
                "name the runs that it compared."
            )
        for run, its in own:
            chosen.setdefault(run.folder.resolve(), (run, its))
    return [source for run, its in chosen.values() for source in _sources_of(run, its)]


def _runs_in(folder: Path, given: Path) -> Iterator[_Run]:
    with Journal.read(folder) as journal:
        header, parts = journal.header, journal.event(Children, "parts")
        # A comparison keeps figures in the same way, but not the settings or models behind them.
        arms = journal.events(Compared) if "model" in header.config else []
    if header.finished is None:
        raise InputError(f"The run in {folder} is unfinished. Run its command again to resume it.")
    children = parts.folders if parts else {}
    for arm in arms:
        yield _Run(given, folder / children[arm.label][arm.study], header, arm.declared, arm)
    for own in () if arms else children.values():
        for within in own.values():
            yield from _runs_in(folder / within, given)
    if not arms and not children:
        yield _Run(given, folder, header, study_named(header.study))


def _sources_of(run: _Run, paper: Paper) -> Iterator[Source]:
    if run.arm is None:
        yield from _read(run, paper)
        return
    name = f"{short_name(run.header.config['model'])}, {run.arm.label}"
    there = (run.folder / FILE).exists()
    for source in _read(run, paper) if there else [_kept(run, run.arm, paper)]:
        warnings = [*source.warnings, *run.arm.cautions]
        yield replace(source, entry=replace(source.entry, name=name), warnings=warnings)


def _read(run: _Run, paper: Paper) -> list[Source]:
    study = run.study
    with Journal.read(run.folder) as journal:
        header = journal.header
        if header.finished is None:  # An arm that was taken up again after its suite had ended.
            raise InputError(f"The run in {run.folder} is unfinished. Run its command again.")
        reading = read_run(study, journal)
        entries = list(paper.entries(study.config(**header.config), journal, reading.analysis))
    if not entries:
        raise InputError(f"The run in {run.folder} measured no model. Leave it out.")
    sources = []
    for entry in entries:
        names = {member.name for member in entry.members}
        read = sorted({r.readout for r in reading.readouts if r.participant in names})
        settings, warnings = defaults(study.config) | header.config, reading.result().warnings
        readout = " and ".join(read)
        sources.append(
            Source(entry, study, paper, run.given, settings, header.version, readout, warnings)
        )
    return sources


def _kept(run: _Run, arm: Compared, paper: Paper) -> Source:
    """An arm whose own run is gone, from the figures that its suite kept."""
    spec = run.header.config["model"]
    caution = "Its own run is gone, so its model, settings and questions could not be checked."
    member = StoredParticipant(name=short_name(spec), spec=spec, identity="")
    entry = Entry(arm.label, [member], arm.figures, cautions=[caution])
    settings = defaults(run.study.config) | run.header.config
    return Source(entry, run.study, paper, run.given, settings, run.header.version, "", ())


def _either(names: Sequence[str]) -> str:
    *first, last = names
    return f"{', '.join(first)} or {last}" if first else last
