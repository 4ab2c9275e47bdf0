import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Unpack

from peerscope.api._keywords import (
    File,
    ModelKeywords,
    ModelSpec,
    QuestionKeywords,
    spelt_out,
)
from peerscope.api._running import run_study
from peerscope.decisions.kinds import open_decision
from peerscope.decisions.settings import Decide, DecisionSettings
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


class QuestionsKeywords(ModelKeywords, QuestionKeywords, total=False):
    limit: int | None
    distractors: ModelSpec | None
    wrong_options: int | None
    decide: Decide | None
    tools: File | None


@spelt_out
def questions(source: File, **settings: Unpack[QuestionsKeywords]) -> QuestionsResult:
    """Read a question source as a study would, or have a model write its wrong options."""
    given = {"source": os.fspath(source), **settings}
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
