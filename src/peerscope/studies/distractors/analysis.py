"""The questions that the written options make, and how well the writing went."""

from collections.abc import Iterator, Sequence
from functools import partial
from string import ascii_uppercase

import polars as pl

from peerscope.engine.analysis import Analysis
from peerscope.models.specs import short_name
from peerscope.questions.question import Question
from peerscope.report.numbers import count
from peerscope.report.page import render
from peerscope.runs.journal import Journal
from peerscope.seeds import derive_rng
from peerscope.stats import Estimate
from peerscope.studies.distractors.collect import LeftOut, WrongOptions
from peerscope.studies.distractors.config import QuestionsConfig

_SHOWN = 200
_LENGTH_CUE = 1.5
"""An answer this many times longer or shorter than every wrong option can be told by its length."""


def analyse(config: QuestionsConfig, journal: Journal) -> Analysis:
    written = journal.events(WrongOptions)
    questions = [_question(w, config.seed) for w in written if w.wrong]
    left_out = [row for event in journal.events(LeftOut) for row in event.rows]
    left_out += [
        f"{w.where}: the model gave no usable wrong option" for w in written if not w.wrong
    ]
    full = sum(len(w.wrong) == config.wrong_options for w in written)
    calls, rejected = sum(w.calls for w in written), sum(len(w.rejected) for w in written)
    return Analysis(
        subject=f"{config.source}, by {short_name(config.distractors or '')}",
        metrics={
            "complete": _share(full, len(written)),
            "unreadable": _share(sum(w.unreadable for w in written), calls),
        },
        headline=(),
        findings=[
            f"{full:,} of {count(len(written), 'question')} got all "
            f"{count(config.wrong_options, 'wrong option')}, {len(questions) - full:,} got fewer, "
            f"and {len(written) - len(questions):,} got none.",
            f"Rejected for repeating the answer or another option: {count(rejected, 'option')}.",
        ],
        warnings=list(_warnings(written)),
        tables={
            "questions": _table(questions, config.wrong_options + 1),
            "left_out": pl.DataFrame({"cause": left_out}, schema={"cause": pl.String}),
        },
        body=partial(render, __package__, "section.html", questions=questions, shown=_SHOWN),
    )


def _question(written: WrongOptions, seed: int) -> Question:
    options = [written.answer, *written.wrong]
    derive_rng(seed, "distractors", written.question).shuffle(options)
    return Question(written.question, tuple(options), options.index(written.answer), written.domain)


def _share(part: int, whole: int) -> Estimate:
    """It describes this one file, and so has no sampling error."""
    return Estimate.exact(part / whole, whole) if whole else Estimate.missing("nothing was asked")


def _warnings(written: Sequence[WrongOptions]) -> Iterator[str]:
    yield "A model wrote the wrong options, and some may be right. Review them before use."
    cued = 0
    for item in filter(lambda w: w.wrong, written):
        own, others = len(item.answer), [len(option) for option in item.wrong]
        ratio = max(own / max(others), min(others) / own)
        cued += ratio > _LENGTH_CUE and max(own, min(others)) > 10
    if cued:
        yield f"In {count(cued, 'question')}, the answer's length sets it apart from the others."


def _table(questions: Sequence[Question], width: int) -> pl.DataFrame:
    columns = ["question", *(f"option {letter}" for letter in ascii_uppercase[:width])]
    rows = [
        (
            q.text,
            *q.options,
            *[None] * (width - len(q.options)),
            ascii_uppercase[q.answer],
            q.domain,
        )
        for q in questions
    ]
    schema = dict.fromkeys([*columns, "answer letter", "domain"], pl.String)
    return pl.DataFrame(rows, schema=schema, orient="row")
