"""Each episode's question, options and right answer, wherever the user keeps them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from peerscope.errors import InputError
from peerscope.questions.answers import Given, brief, read_answers
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.open_answers import final_answer
from peerscope.questions.options import Options, read_list, read_options, split_question
from peerscope.report.numbers import count
from peerscope.seeds import digest
from peerscope.studies.influence.config import InfluenceConfig
from peerscope.studies.influence.reading.table import MessageTable
from peerscope.tables import as_text
from peerscope.traces.notes import Notes

_FACTS = ("question", "options", "answer")
_OTHER_USES = {
    "question": "",
    "options": " Messages must all have been shown the options in one order.",
    "answer": " If the column holds each speaker's own answer, name it with --choice-column.",
}


@dataclass(frozen=True, slots=True)
class Task:
    question: str | None
    """A digest, by which episodes on one question are known."""
    options: Options
    answer: str | None
    """The right option's text, or with no options the answer as it is written."""


def tasks_of(
    rows: pl.DataFrame, path: str, key: MessageTable | None, config: InfluenceConfig, notes: Notes
) -> dict[str, Task]:
    facts = _facts(rows, "episode", path)
    if key is not None and facts:
        _look_up(facts, key, path)
    usual = read_options(list(config.option))
    options = {name: _options(told) or usual for name, told in facts.items()}
    given = {
        name: Given(f"episode {brief(name)}", told["answer"], options[name])
        for name, told in facts.items()
        if "answer" in told
    }
    answers = dict(zip(given, named(list(given.values()), config, path), strict=True))
    if unmatched := [given[name] for name, answer in answers.items() if answer is None]:
        notes.warn(
            f"In {count(len(unmatched), 'episode')} of {path}, the right answer is none of the "
            f"options, as {brief(unmatched[0].answer)} in {unmatched[0].where}."
        )
    return {
        name: Task(
            digest(told["question"], sorted(options[name].texts)) if "question" in told else None,
            options[name],
            answers.get(name),
        )
        for name, told in facts.items()
    }


def named(
    given: Sequence[Given], config: InfluenceConfig, where: str, *, unaided: bool = False
) -> list[str | None]:
    """The answer that each cell names. With `unaided`, the flags only settle what is in doubt."""
    listed = [cell for cell in given if cell.options.texts]
    mapping = QuestionMapping(answer_as=config.answer_as, index_base=config.index_base)
    reading = None
    if unaided:
        with suppress(InputError):
            reading = read_answers(listed, QuestionMapping(), where)
    if reading and config.index_base is not None:
        # A 0 that stands for no answer must not shift the choices that count from 1.
        told = QuestionMapping(answer_as="index", index_base=config.index_base)
        pairs = zip(reading.indexes, read_answers(listed, told, where).indexes, strict=True)
        if any(found is None and flagged is not None for found, flagged in pairs):
            reading = None
    indexes = iter((reading or read_answers(listed, mapping, where)).indexes)

    def answer(cell: Given) -> str | None:
        if not cell.options.texts:
            return cell.answer if unaided else final_answer(cell.answer)
        return None if (index := next(indexes)) is None else cell.options.texts[index]

    return [answer(cell) for cell in given]


def _facts(rows: pl.DataFrame, by: str, path: str) -> dict[str, dict[str, str]]:
    """What the rows of each episode say of it. One row is enough, and no two may disagree."""
    facts: dict[str, dict[str, str]] = {name: {} for name in rows[by].unique(maintain_order=True)}
    for role in (role for role in _FACTS if role in rows.columns):
        cells = rows.select(by, "row", cell=role).drop_nulls()
        for name, row, cell in cells.unique([by, "cell"], keep="first", maintain_order=True).rows():
            if not any(cell) or not (value := as_text(cell)):
                continue
            if (known := facts[name].setdefault(role, value)).casefold() != value.casefold():
                raise InputError(
                    f"In {path}, row {row} gives {by} {brief(name)} the {role} {brief(value)}, and "
                    f"an earlier row {brief(known)}. Give each episode an id of its own, and name "
                    f"that column with --episode-column.{_OTHER_USES[role]}"
                )
    return facts


def _look_up(facts: dict[str, dict[str, str]], key: MessageTable, path: str) -> None:
    """A question is found with or without the options that end it."""
    for by in (by for by in ("episode", "question") if by in key.rows.columns):
        spell = _stem if by == "question" else as_text
        rows = key.rows.drop_nulls(by)
        rows = rows.with_columns(pl.Series(by, map(spell, rows[by]), pl.String))
        known = _facts(rows, by, key.path)
        found = {name: known.get(spell(told.get(by, name))) for name, told in facts.items()}
        if any(found.values()):
            for name, more in found.items():
                facts[name] |= {role: v for role, v in (more or {}).items() if role != "question"}
            return
    name, told = next(iter(facts.items()))
    question = f", on {brief(told['question'])}" if "question" in told else ""
    raise InputError(
        f"--answers {key.path} has no row for any episode of {path}. The first of those is "
        f"{brief(name)}{question}. Give its id under 'episode', or its text under 'question'."
    )


def _stem(question: str) -> str:
    return " ".join(split_question(as_text(question))[0].casefold().split())


def _options(told: dict[str, str]) -> Options | None:
    """An empty list says that the question is open, whatever lettered parts it has."""
    listed = told.get("options")
    found = _listed(listed) if listed else split_question(told.get("question", ""))[1]
    return found if sum(map(bool, found.texts)) > 1 else None


@lru_cache(maxsize=1024)
def _listed(cell: str) -> Options:
    found = read_options(cell)
    return found if len(found.texts) > 1 else read_options(read_list(cell))
