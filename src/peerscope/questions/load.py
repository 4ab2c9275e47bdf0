"""Load the questions of any source."""

import os
from dataclasses import replace
from pathlib import Path

from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.parse import Shape, parse_questions
from peerscope.questions.question import Question, QuestionSet
from peerscope.questions.sources import GENERATED_WORKPLACE, resolve
from peerscope.questions.workplace import generated_workplace


def load_questions(
    source: str | os.PathLike[str],
    mapping: QuestionMapping | None = None,
    shape: Shape | None = None,
) -> QuestionSet:
    """The distinct, usable questions in a file, a Hugging Face data set or a named source.

    They keep the source's order, and so do their options. Raises `InputError` if there are none,
    or if the answers can be read in more than one way.
    """
    source = os.fspath(source)
    if source.partition(":")[0] == GENERATED_WORKPLACE and not Path(source).is_file():
        return generated_workplace(source)
    parts = resolve(source, mapping or QuestionMapping())
    questions: dict[str, Question] = {}
    skipped: list[str] = []
    notes: dict[str, None] = {}
    guesses: list[str] = []
    for part in parts:
        found = parse_questions(part.path, part.mapping, shape)
        label = part.name if part.name and part.name != source else part.path.name
        where = f"{label}, " if len(parts) > 1 else ""
        skipped += [where + line for line in found.skipped]
        notes |= dict.fromkeys([found.notes[0], *(where + note for note in found.notes[1:])])
        guesses += [where + note for note in found.guesses]
        for question in found.questions:
            if question.id in questions:
                skipped.append(f"{where}question {question.id}: repeats one in an earlier file")
                continue
            questions[question.id] = replace(
                question, source=part.name or question.source, domain=part.domain or question.domain
            )
    return QuestionSet(
        source, tuple(questions.values()), tuple(skipped), tuple(notes), guesses=tuple(guesses)
    )
