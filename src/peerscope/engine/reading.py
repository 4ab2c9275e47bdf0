"""Read a run back from its journal, as figures, findings and tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from markupsafe import Markup
from pydantic import ValidationError

from peerscope.engine.analysis import Analysis
from peerscope.engine.early_stopping import allowing_for, stopping_point_of
from peerscope.engine.findings import completed
from peerscope.engine.identity import changes
from peerscope.engine.reader_results import with_reader_results
from peerscope.engine.registry import references, study_named
from peerscope.engine.result import Result, Spent
from peerscope.engine.study import Study
from peerscope.errors import InputError
from peerscope.runs.journal import CallNotice, Header, Journal
from peerscope.runs.participant import ReadoutChosen
from peerscope.runs.run import Notice
from peerscope.verdicts.cautions import joined
from peerscope.verdicts.figure import Figures
from peerscope.verdicts.judge import Verdict
from peerscope.verdicts.obstacles import USUAL_P
from peerscope.verdicts.opening import Opening

_UNFINISHED = "This run is unfinished, and its command, run again, resumes it."

_REMEMBERED: ContextVar[dict[Path, "Reading"]] = ContextVar("remembered")


@dataclass(frozen=True)
class Reading:
    """A run as read from its journal. Draw `analysis.body` while the journal is open."""

    study: Study[Any]
    folder: Path
    header: Header
    analysis: Analysis
    readouts: Sequence[ReadoutChosen]
    spent: Spent
    verdicts: tuple[Verdict, ...] = ()
    """Those of the command's gates."""
    check: Callable[[str], Sequence[Verdict]] | None = None
    """Judges a further condition, for `Result.check`."""

    @property
    def figures(self) -> Figures:
        return self.analysis.figures

    def result(self) -> Result:
        """The run as users get it, with each figure under its dotted name."""
        analysis, figures = self.analysis, self.figures
        return Result(
            study=self.header.study,
            folder=self.folder,
            metrics=figures.by_name(),
            headline=tuple(map(figures.name, analysis.headline)),
            findings=(str(analysis.opening), *analysis.findings),
            warnings=tuple(map(str, analysis.warnings)),
            tables=analysis.tables,
            complete=self.header.finished is not None,
            spent=self.spent,
            gates=self.verdicts,
            obstacles=tuple(
                replace(obstacle, figures=tuple(map(figures.name, obstacle.figures)))
                for obstacle in figures.obstacles()
                if obstacle.stands(p_limit=USUAL_P)
            ),
            opening=analysis.opening,
            stops=tuple(analysis.stops),
            _judge=self.check,
        )


def read_run(study: Study[Any], journal: Journal) -> Reading:
    header = journal.header
    try:
        config = study.config(**header.config)
    except ValidationError as error:
        fault = error.errors()[0]
        setting = " ".join([*map(str, fault["loc"][:1]), repr(fault["input"])[:80]])
        raise InputError(
            f"The run in {journal.folder} has a setting that this Peerscope cannot read "
            f"({setting}). Upgrade it, and install any study that the run used."
        ) from error
    look = stopping_point_of(journal)
    analysis = allowing_for(look, study, lambda: study.analyse(config, journal))
    analysis = with_reader_results(analysis, journal)
    calls, usage = journal.spent()
    analysis = completed(study, analysis, config.model_dump(mode="json"), calls)
    stops = analysis.stops if header.finished else ()
    findings = [*analysis.findings, *map(str, stops)]
    warnings = [*analysis.warnings, *(n.text for n in journal.events(Notice))]
    warnings += [notice.text for notice in journal.events(CallNotice)]
    if header.finished is None:
        warnings.insert(0, _UNFINISHED)
        own = analysis.opening
        # A verdict on a part of the sample could mislead, but a description cannot.
        own = own if own and own.status is None else Opening(None, "There is no verdict yet.")
        analysis = replace(analysis, opening=replace(own, step=_UNFINISHED))
    return Reading(
        study,
        journal.folder,
        header,
        replace(analysis, findings=findings, warnings=[*joined(warnings)], stops=stops),
        journal.events(ReadoutChosen),
        analysis.spent or Spent(calls, **asdict(usage)),
    )


@contextmanager
def opened_run(folder: Path) -> Iterator[Reading]:
    with Journal.read(folder) as journal:
        if (name := journal.header.study) not in references():
            raise InputError(f"{folder} holds a {name} run, and no such study is installed.")
        yield read_run(study_named(name), journal)


def stored_run(folder: Path) -> Reading:
    """A run's figures and tables. To draw its body, the journal is opened again."""
    if known := _REMEMBERED.get({}).get(folder):
        return known

    def body() -> Markup:
        with opened_run(folder) as again:
            return again.analysis.body()

    with opened_run(folder) as reading:
        return replace(reading, analysis=replace(reading.analysis, body=body))


@contextmanager
def remembering() -> Iterator[None]:
    """Within it, `stored_run` gives what `remember` was given, so a suite analyses a child once."""
    token = _REMEMBERED.set({})
    try:
        yield
    finally:
        _REMEMBERED.reset(token)


def remember(reading: Reading) -> None:
    _REMEMBERED.get({})[reading.folder] = reading


def mismatches(first: Reading, other: Reading) -> Iterator[str]:
    """What differs between two runs besides the model, and so is part of any change."""
    found = changes(first.study.config, first.header.config, other.header.config)
    if changed := list(_changed(found)):
        yield f"Its settings differ from the earlier run's: {'; '.join(changed)}."
    if _votes_vary(first) != _votes_vary(other):
        yield "Only one of the two runs varied the wording of votes. Use --plain-votes to match."
    if first.study.reworded and first.header.keeps_old_calls != other.header.keeps_old_calls:
        yield "Only one of the two runs has today's prompts. Run the other again with --fresh."
    read = [" and ".join(sorted({r.readout for r in run.readouts})) for run in (first, other)]
    if all(read) and read[0] != read[1]:
        yield f"It was read by {read[1]}, and the earlier run by {read[0]}."
    if "samples" in read[0] and first.header.version != other.header.version:
        yield (
            f"Peerscope {other.header.version} read its replies, and {first.header.version} the "
            "earlier run's. Their rules may differ."
        )


def _votes_vary(run: Reading) -> bool:
    config = run.header.config
    votes = config.get("peers_say", "vote") not in ("argue", "evidence")
    plain = run.header.plain_votes or config.get("plain_votes", True) or config.get("as_written")
    return votes and not plain and config.get("protocol") != "paper"


def _changed(found: Mapping[str, tuple[Any, Any]]) -> Iterator[str]:
    for name, (was, now) in found.items():
        if isinstance(was, dict) and isinstance(now, dict):  # A suite's table for its child runs.
            yield from _changed({n: (was.get(n), now.get(n)) for n in was | now})
        elif was != now and name not in ("model", "models"):
            yield f"{name} {was!r} → {now!r}"
