"""From a table's rows to drafts: each question's text, its options and its right option."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from peerscope.errors import InputError
from peerscope.questions.answers import AnswerIndexes, Given, brief, read_answers
from peerscope.questions.columns import Columns, missing
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.options import (
    Options,
    read_options,
    split_label,
    split_question,
    without_labels,
)
from peerscope.tables import Row, Table, as_text, name_key
from peerscope.tables.table import listing

_CLOSED_SETS = (("Yes", "No"), ("True", "False"), ("Yes", "No", "Maybe"))
_SEVERAL = re.compile(r"\W*[A-Z](?:\W*[,;|]\W*[A-Z])+\W*")
_SOLVABLE = "Can this problem be solved as it stands, with only what is described?"


@dataclass(frozen=True, slots=True)
class Draft:
    """A row as read, before it is checked. `fault` says why it has no `answer`."""

    row: Row
    text: str
    options: Options
    answer: int | None = None
    fault: str = ""
    aliases: tuple[str, ...] = ()


def read_drafts(
    table: Table, columns: Columns, mapping: QuestionMapping
) -> tuple[list[Draft], str]:
    """A draft for each row, and a sentence on how they were read."""
    if columns.wrong and columns.answers:
        drafts = _with_wrong_options(table, columns)
        how = f"the right option in {columns.answers[0]!r} and others in {_names(columns.wrong)}"
    elif columns.options:
        drafts, way = _with_answers(table, columns, mapping, _with_option_columns(table, columns))
        how = f"options in {_names(columns.options)}, {way}"
    elif inline := inline_drafts(table, columns):
        drafts, way = _with_answers(table, columns, mapping, inline)
        how = f"options inside the question, {way}"
    else:
        drafts, how = _with_closed_answers(table, columns)
    passage = f" after {columns.context!r}" if columns.context else ""
    domain = f", domains in {columns.domain!r}" if columns.domain else ""
    how = f"Read questions in {columns.question!r}{passage}, {how}{domain}."
    unused = columns.others(table)
    return drafts, f"{how} Other columns: {_names(unused)}." if unused else how


def answer_text(row: Row, column: str) -> str:
    value = row.get(column)
    return as_text(value[0] if isinstance(value, list) and len(value) == 1 else value)


def inline_drafts(table: Table, columns: Columns) -> list[Draft]:
    """Empty unless most questions list their options: open ones have lettered parts at times."""
    drafts = [Draft(row, *split_question(row.text(columns.question))) for row in table.rows]
    return drafts if sum(bool(d.options.texts) for d in drafts) >= len(drafts) / 2 else []


def _with_option_columns(table: Table, columns: Columns) -> list[Draft]:
    separator = _separator(table, columns.options[0])
    # Headings label their options, but answers need not count from where bare numbers do.
    labels = () if name_key(columns.options[0]).isdigit() else columns.options
    scores = name_key(columns.options[0]).endswith(("scores", "targets"))
    drafts = []
    for row in table.rows:
        if len(columns.options) == 1:
            options = read_options(row.get(columns.options[0]), separator, scores=scores)
        else:
            texts = [row.text(column) for column in columns.options]
            options = without_labels(texts, labels)
        drafts.append(Draft(row, _without_repeat(row.text(columns.question), options), options))
    return drafts


def _separator(table: Table, column: str) -> str | None:
    """What parts the options where a column holds them all as plain text."""
    cells = [text for row in table.rows if (text := row.text(column))]
    for separator in "\n|;":
        if sum(separator in cell for cell in cells) > len(cells) / 2:
            return separator
    # An option may have a comma of its own, which only an even count rules out.
    return "," if len({cell.count(",") for cell in cells}) == 1 else None


def _without_repeat(question: str, options: Options) -> str:
    """Drop options that the question lists again, since their letters change when shuffled."""
    stem, listed = split_question(question)
    return stem if stem and set(listed.texts) == set(options.texts) - {""} else question


def _with_wrong_options(table: Table, columns: Columns) -> list[Draft]:
    separator = _separator(table, columns.wrong[0])
    is_list = len(columns.wrong) == 1 and name_key(columns.wrong[0]).endswith("s")
    drafts = []
    for row in table.rows:
        wrong = [row.text(column) for column in columns.wrong]
        if is_list:
            cell = row.get(columns.wrong[0])
            texts = cell if isinstance(cell, list) else read_options(cell, separator).texts
            wrong = [as_text(text) for text in texts]
        right = answer_text(row, columns.answers[0])
        options, answer = _in_letter_order([right, *wrong])
        question = row.text(columns.question)
        is_formatted = name_key(columns.question) == "formattedquestion"
        stem = split_question(question)[0] if is_formatted else _without_repeat(question, options)
        if not right:
            drafts.append(Draft(row, stem, options, fault="no answer"))
        elif right in wrong:
            drafts.append(Draft(row, stem, options, fault="the answer is also a wrong option"))
        else:
            drafts.append(Draft(row, stem, options, answer))
    return drafts


def _in_letter_order(texts: list[str]) -> tuple[Options, int]:
    """The options and the place of the first, in their own order if they carry letters."""
    parts = [part for text in texts if (part := split_label(text))]
    letters = sorted(letter for letter, _ in parts)
    if letters != [chr(ord("A") + index) for index in range(len(texts))]:
        return Options(tuple(texts)), 0
    return Options(tuple(text for _, text in sorted(parts))), letters.index(parts[0][0])


def _with_answers(
    table: Table, columns: Columns, mapping: QuestionMapping, drafts: list[Draft]
) -> tuple[list[Draft], str]:
    if sum(draft.options.marked is not None for draft in drafts) > len(drafts) / 2:
        return [_by_marks(draft) for draft in drafts], "where the right one is marked"
    if not columns.answers:
        raise missing(table, "the answer", "--answer-column")
    tried: list[tuple[str, AnswerIndexes]] = []
    for column in columns.answers:
        given = [Given(table.where(d.row), answer_text(d.row, column), d.options) for d in drafts]
        settings = mapping
        if mapping.answer_as is None and name_key(column).endswith(("index", "idx")):
            is_numeric = all(row.answer.isdigit() for row in given if row.answer)
            settings = mapping.model_copy(update={"answer_as": "index" if is_numeric else None})
        tried.append((column, read_answers(given, settings, f"{table.path}, column {column!r}")))
        single = sum(not _names_several(draft, column) for draft in drafts)
        if tried[-1][1].count >= max(single / 2, 1):
            break
    else:
        # A few chance matches in some other column, such as an id, must not pass for answers.
        tried = tried[:1]
    column, reading = tried[-1]
    answered = [
        replace(draft, answer=index, fault="" if index is not None else _no_match(draft, column))
        for draft, index in zip(drafts, reading.indexes, strict=True)
    ]
    return answered, f"answers in {column!r} as {reading.way}"


def _names_several(draft: Draft, column: str) -> bool:
    """Whether the answer is a list of options, or of their letters, such as `A, C`."""
    value = draft.row.get(column)
    if isinstance(value, list):
        return len(value) > 1
    return bool(_SEVERAL.fullmatch(as_text(value)))


def _no_match(draft: Draft, column: str) -> str:
    answer = answer_text(draft.row, column)
    if not answer:
        return f"no answer in column {column!r}"
    if _names_several(draft, column):
        return f"several answers in column {column!r}, and a question must have one"
    count = sum(map(bool, draft.options.texts))
    return f"the answer {brief(answer)} in column {column!r} is not one of its {count} options"


def _by_marks(draft: Draft) -> Draft:
    marked = draft.options.marked or ()
    if len(marked) != 1:
        return replace(draft, fault=f"{len(marked)} options are marked as right, not one")
    return replace(draft, answer=marked[0])


def _with_closed_answers(table: Table, columns: Columns) -> tuple[list[Draft], str]:
    """Yes/no and true/false files list no options."""
    for column in columns.answers:
        answers = [_word(answer_text(row, column)) for row in table.rows]
        words = max(_CLOSED_SETS, key=lambda words: sum(answer in words for answer in answers))
        if sum(answer in words for answer in answers) <= 0.7 * sum(map(bool, answers)):
            if name_key(column).endswith("answer"):
                break  # What follows an open answer, such as `correct`, grades it.
            continue
        ask = _asked_by_heading(column, words)
        drafts = []
        for row, answer in zip(table.rows, answers, strict=True):
            text = row.text(columns.question)
            draft = Draft(row, f"{text}\n\n{ask}" if text and ask else text, Options(words))
            index = words.index(answer) if answer in words else None
            drafts.append(replace(draft, answer=index, fault=_no_match(draft, column)))
        return drafts, f"answers in {column!r} as {' or '.join(words).lower()}"
    if table.find("tool") and columns.answers in ((), ("completion",)):
        raise InputError(f"{table.path} has tool calls. Give --decide tool and --tools FILE.")
    if not columns.answers:
        raise missing(table, "the answer", "--answer-column")
    raise InputError(
        f"{table.path} has questions and answers but no options. To have a model write them, run: "
        "peerscope questions SOURCE --distractors MODEL. To ask them as they are, give --decide "
        "text or tool. "
        f"If it does have options, name them with --option-columns. {listing(table.columns)}"
    )


def _word(answer: str) -> str:
    word = answer.rstrip(".").capitalize()
    return {"Y": "Yes", "N": "No", "T": "True", "F": "False"}.get(word, word)


def _asked_by_heading(column: str, words: Sequence[str]) -> str:
    """A heading such as `Solvable?` is the question that the answers reply to."""
    if name_key(column) == "solvable":
        return _SOLVABLE
    is_question = column.endswith("?") and not re.search("answer|correct", name_key(column))
    return column if is_question and words[0] == "Yes" else ""


def _names(columns: Sequence[str]) -> str:
    return ", ".join(map(brief, columns[:12])) + (" and more" if len(columns) > 12 else "")
