"""What `questions` does: read a source, or have a model write its wrong options."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from peerscope.api._running import run_study
from peerscope.decisions.kinds import open_decision
from peerscope.decisions.settings import DecisionSettings
from peerscope.engine.resolve import flag, resolve
from peerscope.engine.result import Result
from peerscope.engine.settings import RunOptions
from peerscope.errors import InputError
from peerscope.questions.load import load_questions
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.question import QuestionSet
from peerscope.runs.folder import TABLES
from peerscope.studies.distractors.config import QuestionsConfig

_READING = {"limit", "config", "quiet", "decide", "tools", *QuestionMapping.model_fields}


@dataclass(frozen=True)
class QuestionsResult(QuestionSet):
    """With `distractors`, `source` is the new file to review, and `run` the run that wrote it."""

    run: Result | None = None


def read_questions(source: str, settings: Mapping[str, Any]) -> QuestionsResult:
    given = {"source": source, **settings}
    config, _ = resolve("questions", QuestionsConfig, RunOptions, given)
    if config.distractors is not None:
        return _with_distractors(config.source, run_study("distractors", (), given))
    for name, value in settings.items():
        if name not in _READING and value is not None:
            raise InputError(f"{flag(name)} applies only with --distractors MODEL.")
    kind = config.model_dump(include={"decide", "tools"})
    decision = open_decision(resolve("questions", DecisionSettings, RunOptions, kind)[0])
    found = decision.load(config.source, config)
    return QuestionsResult(
        found.source,
        found.questions[: config.limit],
        found.skipped,
        found.notes,
        guesses=found.guesses,
    )


def _with_distractors(source: str, run: Result) -> QuestionsResult:
    if run.forecasts:
        return QuestionsResult(source, (), run=run)
    skipped = tuple(run.tables["left_out"]["cause"])
    if run.tables["questions"].is_empty():
        raise InputError(
            f"The model gave no usable wrong option for any question in {source}. Its replies are "
            f"in {run.folder}. Choose another model, or raise --reply-tokens if they were cut off."
        )
    path = _copy_to_review(run.folder)
    found = load_questions(path, QuestionMapping(answer_as="letter"))
    return QuestionsResult(str(path), found.questions, skipped + found.skipped, run=run)


def _copy_to_review(folder: Path) -> Path:
    """A run replaces its tables, so the user edits a copy, which is never overwritten."""
    table = folder / TABLES / "questions.csv"
    path, number = folder / "questions.csv", 1
    while path.exists() and path.read_bytes() != table.read_bytes():
        number += 1
        path = folder / f"questions-{number}.csv"
    if not path.exists():
        shutil.copyfile(table, path)
    return path
