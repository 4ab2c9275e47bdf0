"""Rebuild a run's results from its journal, and write the summary, tables and report."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from peerscope.engine.analysis import Analysis
from peerscope.engine.early_stopping import allowing_for, stopping_point_of
from peerscope.engine.reader_results import with_reader_results
from peerscope.engine.registry import references, study_named
from peerscope.engine.result import Result, Spent
from peerscope.engine.soundness import USUAL_P, completed
from peerscope.engine.study import Study
from peerscope.errors import InputError, RunStopped
from peerscope.report.numbers import count
from peerscope.report.page import Page
from peerscope.runs.folder import REPORT, SUMMARY, TABLES
from peerscope.runs.journal import CallNotice, Header, Journal
from peerscope.runs.participant import ReadoutChosen
from peerscope.runs.run import Notice
from peerscope.stats import Estimate
from peerscope.tables import write_csv
from peerscope.verdicts.obstacles import Obstacle

SUMMARY_FORMAT = 1


@dataclass(frozen=True)
class Reading:
    """A run as rebuilt from its journal. Draw `analysis.body` while the journal is open."""

    study: Study[Any]
    folder: Path
    header: Header
    analysis: Analysis
    readouts: Sequence[ReadoutChosen]
    spent: Spent

    def result(self) -> Result:
        return Result(
            study=self.header.study,
            folder=self.folder,
            metrics=self.analysis.metrics,
            headline=tuple(self.analysis.headline),
            findings=tuple(self.analysis.findings),
            warnings=tuple(self.analysis.warnings),
            tables=self.analysis.tables,
            complete=self.header.finished is not None,
            spent=self.spent,
            obstacles=self.obstacles,
            leading=self.analysis.leading,
            stops=tuple(self.analysis.stops),
        )

    @property
    def obstacles(self) -> tuple[Obstacle, ...]:
        """Those that stand at the default limits."""
        return tuple(o for o in self.analysis.obstacles if o.stands(p_limit=USUAL_P))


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
    analysis = allowing_for(
        stopping_point_of(journal), study, lambda: study.analyse(config, journal)
    )
    analysis = with_reader_results(completed(study, analysis), journal)
    stops = analysis.stops if header.finished else ()
    findings = [*analysis.findings, *map(str, stops)]
    warnings = [*analysis.warnings, *(n.text for n in journal.events(Notice))]
    warnings += [notice.text for notice in journal.events(CallNotice)]
    if header.finished is None:
        warnings.insert(0, "This run is unfinished. Its command, run again, resumes it.")
    calls, usage = journal.spent()
    return Reading(
        study,
        journal.folder,
        header,
        replace(analysis, findings=findings, warnings=warnings, stops=stops),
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
    """For a run's figures and tables. Its body cannot be drawn, as its journal is closed."""
    with opened_run(folder) as reading:
        return reading


def rebuild(folder: Path) -> Reading:
    """Write a run's summary, tables and report from its journal."""
    with opened_run(folder) as reading:
        _write_outputs(reading)
        return reading


def _write_outputs(reading: Reading) -> None:
    """The summary is written last, so where it stands, the rest does too."""
    folder, analysis = reading.folder, reading.analysis
    page = Page(
        title=reading.study.title,
        subject=analysis.subject,
        findings=analysis.findings,
        warnings=analysis.warnings,
        body=analysis.body(),
        metrics=analysis.metrics,
        facts=_facts(reading),
        lead=analysis.lead() if analysis.lead else None,
    )
    try:
        (folder / TABLES).mkdir(exist_ok=True)
        for name, table in analysis.tables.items():
            write_csv(table, folder / TABLES / f"{name}.csv")
        write_whole(folder / REPORT, page.html())
        write_whole(folder / SUMMARY, json.dumps(_summary(reading), indent=1, allow_nan=False))
    except OSError as error:
        raise RunStopped(
            f"Cannot write the results to {folder}: {error.strerror or error}. The calls are "
            "kept. Make room, then run the command again."
        ) from error


def write_whole(path: Path, text: str) -> None:
    """Write a file so that no reader ever sees a part of it."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(text, encoding="utf-8", errors="replace")
    partial.replace(path)


def metrics_as_json(metrics: Mapping[str, Estimate]) -> dict[str, dict[str, Any]]:
    return {
        name: {k: v for k, v in asdict(e).items() if v is not None or k not in ("p", "reason")}
        for name, e in metrics.items()
    }


def _summary(reading: Reading) -> dict[str, Any]:
    header, spent = reading.header, reading.spent
    return {
        "format": SUMMARY_FORMAT,
        "study": header.study,
        "version": header.version,
        "complete": header.finished is not None,
        "config": header.config,
        "participants": [member.model_dump() for member in header.members],
        "readouts": [chosen.model_dump() for chosen in reading.readouts],
        "spent": {k: v for k, v in asdict(spent).items() if k == "calls" or "tokens" in k},
        "findings": list(reading.analysis.findings),
        "warnings": list(reading.analysis.warnings),
        "obstacles": [
            {k: v for k, v in asdict(obstacle).items() if v is not None and k != "inherited"}
            for obstacle in reading.obstacles
        ],
        "stops": [asdict(stop) for stop in reading.analysis.stops],
        "metrics": metrics_as_json(reading.analysis.metrics),
    }


def _facts(reading: Reading) -> list[tuple[str, str]]:
    header, spent = reading.header, reading.spent
    facts = [("Model", f"{m.name}: {m.spec} (identity {m.identity})") for m in header.members]
    facts += [
        ("Readout", f"{r.participant}, {r.task}: {r.readout} ({r.reason})")
        for r in reading.readouts
    ]
    if spent.calls:
        cached = f" ({spent.cached_tokens:,} cached)" if spent.cached_tokens else ""
        tokens = f"{spent.input_tokens:,} input tokens{cached}, {spent.output_tokens:,} output"
        usage = tokens if spent.input_tokens else "no token counts reported"
        facts.append(("Spent", f"{count(spent.calls, 'call')}, {usage}"))
    settings = (f"{k} = {json.dumps(v)}" for k, v in header.config.items() if v not in (None, []))
    facts.append(("Settings", ", ".join(settings)))
    facts.append(("Run", f"Started {header.started} with Peerscope {header.version}"))
    return facts
