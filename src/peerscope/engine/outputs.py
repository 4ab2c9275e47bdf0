"""Write a run's summary, tables and report."""

import json
from collections.abc import Callable, Mapping
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path
from typing import Any

from peerscope.engine.plan import Children
from peerscope.engine.reading import Reading, opened_run
from peerscope.engine.result import Result
from peerscope.errors import RunStopped
from peerscope.redaction import hide_keys
from peerscope.report.numbers import count
from peerscope.report.page import render, whole_page
from peerscope.runs.folder import REPORT, SUMMARY, TABLES
from peerscope.runs.journal import Journal
from peerscope.stats import Estimate
from peerscope.tables import write_csv

SUMMARY_FORMAT = 1


def rebuild(
    folder: Path, judged: Callable[[Reading], Reading] | None = None, *, figures_only: bool = False
) -> Reading:
    """Write a run's outputs from its journal. `judged` first adds the verdicts of its gates."""
    with opened_run(folder) as reading:
        reading = judged(reading) if judged else reading
        drawn_once = replace(reading.analysis, body=cache(reading.analysis.body))
        _write_outputs(reading := replace(reading, analysis=drawn_once), figures_only=figures_only)
        return reading


def rebuild_children(folder: Path, *, figures_only: bool) -> None:
    """Write the outputs of a suite's child runs, whose reports may be shared with the suite's."""
    with Journal.read(folder) as journal:
        children = journal.event(Children, "parts")
    for own in children.folders.values() if children else ():
        for child in (folder / name for name in own.values() if (folder / name / REPORT).exists()):
            # Only a change between the two forms is worth drawing them all again.
            if figures_only or "--figures-only" in (child / REPORT).read_text(encoding="utf-8"):
                rebuild_children(child, figures_only=figures_only)
                rebuild(child, figures_only=figures_only)


def _page(reading: Reading, result: Result, *, figures_only: bool) -> str:
    """A study's sections, its warnings and its settings may all quote prompts or replies."""
    analysis = reading.analysis
    if figures_only:
        left_out = f"This copy leaves out {count(len(result.warnings), 'warning')}, which may quote"
        warnings = [f"{left_out} the run. The full report has all."] if result.warnings else []
        body = render("peerscope.report", "figures.html", result=result)
    else:
        warnings, body = result.further_warnings, analysis.body()
    return whole_page(
        title=reading.study.title,
        subject=analysis.subject,
        opening=result.opening,
        findings=result.findings[1:],
        warnings=warnings,
        body=body,
        metrics={name: e for name, e in result.metrics.items() if e.value is not None},
        facts=[fact for fact in _facts(reading) if not (figures_only and fact[0] == "Settings")],
        lead=analysis.lead() if analysis.lead and not figures_only else None,
        gates=result.joined_gates,
    )


def _write_outputs(reading: Reading, *, figures_only: bool) -> None:
    """The summary is written last, so where it stands, the rest does too."""
    folder, analysis, result = reading.folder, reading.analysis, reading.result()
    page = _page(reading, result, figures_only=figures_only)
    try:
        (folder / TABLES).mkdir(exist_ok=True)
        for name, table in analysis.tables.items():
            write_csv(table, folder / TABLES / f"{name}.csv")
        write_whole(folder / REPORT, page)
        summary = _summary(reading, result)
        write_whole(folder / SUMMARY, json.dumps(summary, indent=1, allow_nan=False))
    except OSError as error:
        raise RunStopped(
            f"Cannot write the results to {folder}: {error.strerror or error}. The calls are "
            "kept. Make room, then run the command again."
        ) from error


def write_whole(path: Path, text: str) -> None:
    """Write a file so that no reader ever sees a part of it."""
    partial = path.with_name(f"{path.name}.partial")
    partial.write_text(hide_keys(text), encoding="utf-8", errors="replace")
    partial.replace(path)


def metrics_as_json(metrics: Mapping[str, Estimate]) -> dict[str, dict[str, Any]]:
    return {
        name: {k: v for k, v in asdict(e).items() if v is not None or k not in ("p", "reason")}
        for name, e in metrics.items()
    }


def _summary(reading: Reading, result: Result) -> dict[str, Any]:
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
        "gates": [
            {
                part: getattr(verdict, part)
                for part in ("gate", "passed", "status", "reason", "cause")
            }
            for verdict in result.gates
        ],
        "findings": result.findings,
        "warnings": result.warnings,
        "obstacles": [
            {k: v for k, v in asdict(obstacle).items() if v is not None}
            | {"remedy": str(obstacle.remedy)}
            for obstacle in result.obstacles
        ],
        "stops": [asdict(stop) for stop in result.stops],
        "metrics": metrics_as_json(result.metrics),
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
