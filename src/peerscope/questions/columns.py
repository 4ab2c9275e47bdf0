"""Which columns of a table hold the question, its options, its answer and the rest."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from string import ascii_lowercase

from peerscope.errors import InputError
from peerscope.questions.mapping import QuestionMapping
from peerscope.tables import Row, Table, as_text, name_key
from peerscope.tables.table import listing

# Each list is in order of preference.
QUESTION = (
    *("question", "question text", "question stem", "stem", "query", "problem"),
    *("formatted question", "instruction", "input", "prompt", "questions", "q", "statement"),
    *("claim", "sentence", "goal", "ctx", "text", "item"),
)
ANSWER = (
    *("correct answer", "correct option", "correct choice", "correct letter", "right answer"),
    *("best answer", "answer key", "answer letter", "gt option", "gold answer", "gold"),
    *("gold label", "gold option", "gold choice", "gold letter", "correct label", "true label"),
    *("true answer", "gt answer", "gt label"),
    *("ground truth", "answer", "correct", "answer index", "answer idx", "correct index"),
    *("gold index", "target", "expected answer", "expected output", "expected", "ideal"),
    *("solvable", "label", "key", "ans", "cop", "output", "solution", "answers"),
)
OPTIONS = (
    *("options", "choices", "mc1 targets", "target scores", "answer options", "answer choices"),
    *("choice list", "endings", "candidates", "alternatives", "answers"),
)
WRONG = (
    *("wrong options", "wrong answers", "incorrect answers", "incorrect options", "distractors"),
    *("wrong answer", "incorrect answer", "distractor"),
)
CONTEXT = ("context", "passage", "paragraph", "article", "story", "scenario")
DOMAIN = ("domain", "category", "subject", "topic")
_KAIROS = ("formatted question", "gt option", "wrong options")
_HIDDENBENCH = ("description", "possible answers", "hidden information")
_OPTION_STEMS = ("option", "choice", "answer", "", "opt", "op", "ans", "alternative", "ending")
_MORE_STEMS = ("answeroption", "answerchoice", "options", "choices", "sol", "a")
_WRONG_STEMS = ("distractor", "wrong", "wronganswer", "wrongoption", "incorrect", "incorrectanswer")
_KNOWN_OPTIONS = [f"{stem} {mark}" for stem in _OPTION_STEMS[:3] for mark in "abcde12345"]


@dataclass(frozen=True, slots=True)
class Columns:
    """At most one of `options` and `wrong` is set. `answers` are candidates, best first."""

    question: str
    answers: tuple[str, ...]
    options: tuple[str, ...] = ()
    wrong: tuple[str, ...] = ()
    context: str | None = None
    domain: str | None = None

    def others(self, table: Table) -> list[str]:
        used = (self.question, self.context, self.domain, *self.answers, *self.options, *self.wrong)
        return [name for name in table.columns if name not in used]


def known_headings(mapping: QuestionMapping) -> list[str]:
    named = [mapping.question_column, mapping.answer_column, mapping.context_column]
    named += [mapping.domain_column, *(mapping.option_columns or "").split(",")]
    usual = [*QUESTION, *ANSWER, *OPTIONS, *WRONG, *CONTEXT, *DOMAIN, *_KNOWN_OPTIONS]
    usual += ["final answer", "completion", "messages"]
    return usual + [name for name in named if name and not name.strip().isdigit()]


def flatten(table: Table) -> Table:
    """Undo a question that is an object, as in ARC's own files, or a list of chat messages."""
    column = table.find(*QUESTION)
    if column is None or not any(isinstance(row.get(column), dict | list) for row in table.rows):
        return table
    rows = []
    for row in table.rows:
        cells = dict(row.cells)
        if isinstance(inner := cells.get(column), dict):
            del cells[column]
            cells |= inner
        elif isinstance(inner, list):
            for name in (column, "completion"):
                if isinstance(chat := cells.get(name), list):
                    turns = (t.get("content") if isinstance(t, dict) else t for t in chat)
                    cells[name] = "\n\n".join(map(as_text, turns))
        rows.append(Row(row.number, cells))
    names = dict.fromkeys(name for row in rows for name in row.cells)
    return replace(table, columns=tuple(names), rows=tuple(rows))


def find_columns(table: Table, mapping: QuestionMapping) -> Columns:
    """By the user's flags, then by heading."""
    # Whatever else KAIROS's rows keep from their sources, these are what its code reads.
    if all(map(table.find, _KAIROS)):
        table = _only_kairos(table, mapping)
    if all(map(table.find, _HIDDENBENCH)) and not table.find(*QUESTION):
        usual = {"question_column": "description", "option_columns": "possible answers"}
        mapping = mapping.model_copy(update={k: getattr(mapping, k) or v for k, v in usual.items()})
    question = table.flagged(mapping.question_column, "--question-column") or table.find(*QUESTION)
    if question is None:
        raise missing(table, "the question", "--question-column")
    options = _named_options(table, mapping)
    free = replace(table, columns=tuple(c for c in table.columns if c not in (question, *options)))
    answer = table.flagged(mapping.answer_column, "--answer-column")
    wrong: tuple[str, ...] = ()
    if not options:
        options = _series(free, _OPTION_STEMS + _MORE_STEMS) or _list_column(free, answer)
    if not options:
        wrong = _series(free, _WRONG_STEMS) or tuple(filter(None, [free.find(*WRONG)]))
    found = [answer] if answer else _answer_columns(free, question)
    context = table.flagged(mapping.context_column, "--context-column") or free.find(*CONTEXT)
    if name_key(question) == "instruction":
        context = context or free.find("input")
    return Columns(
        question=question,
        answers=tuple(dict.fromkeys(name for name in found if name not in options)),
        options=options,
        wrong=wrong,
        context=context,
        domain=table.flagged(mapping.domain_column, "--domain-column") or free.find(*DOMAIN),
    )


def columns_by_position(table: Table, mapping: QuestionMapping) -> Columns:
    """Without a header: the question, perhaps after a number, then its options, then the answer."""
    context = table.flagged(mapping.context_column, "--context-column")
    domain = table.flagged(mapping.domain_column, "--domain-column")
    answer = table.flagged(mapping.answer_column, "--answer-column")
    options = _named_options(table, mapping)
    free = [name for name in table.columns if name not in (context, domain, answer, *options)]
    question = table.flagged(mapping.question_column, "--question-column")
    question = question or next((name for name in free[:2] if _is_prose(table, name)), None)
    if question is None and not free:
        raise missing(table, "the question", "--question-column")
    question = question or free[0]
    after = [name for name in free if table.columns.index(name) > table.columns.index(question)]
    if answer is None and after:
        answer = after.pop()
    answers = (answer,) if answer else ()
    # What stands beyond the answer is a remark, unless the answer comes before the options.
    end = table.columns.index(answer) if answer else 0
    after = [name for name in after if table.columns.index(name) < end] or after
    return Columns(question, answers, options or tuple(after), (), context, domain)


def reason_columns(table: Table) -> tuple[str, ...]:
    """`reasons`, which holds them all, or `reason A`, `reason B` and so on."""
    return tuple(filter(None, [table.find("reasons")])) or _series(table, ("reason",))


def missing(table: Table, what: str, flag: str) -> InputError:
    fault = f"{table.path}: no column was recognised as {what}."
    return InputError(f"{fault} Name it with {flag}. {listing(table.columns)}")


def _answer_columns(table: Table, question: str) -> list[str]:
    """The candidates, best first. A final answer goes before the worked solution that has it."""
    found = [name for alias in (*ANSWER, "a") if (name := table.find(alias))]
    # A column that some other split or task fills is no candidate, while another is filled.
    found = [name for name in found if any(row.text(name) for row in table.rows)] or found
    if (final := table.find("final answer")) and (not found or _is_worked(table, found[0], final)):
        return [final, *found]
    completion = table.find("completion") if name_key(question) == "prompt" else None
    return found or ([completion] if completion else [])


def _is_worked(table: Table, column: str, final: str) -> bool:
    """Under another heading a short answer may be the right one, and the final one a model's."""
    more = (len(row.text(column).split()) - len(row.text(final).split()) for row in table.rows)
    return name_key(column) == "solution" or sum(n > 4 for n in more) > len(table.rows) / 2


def _only_kairos(table: Table, mapping: QuestionMapping) -> Table:
    if any(getattr(mapping, name) for name in QuestionMapping.model_fields if "column" in name):
        return table
    return replace(table, columns=tuple(filter(None, map(table.find, _KAIROS))))


def _named_options(table: Table, mapping: QuestionMapping) -> tuple[str, ...]:
    if not (given := mapping.option_columns):
        return ()
    names = [given] if given in table.columns else [n for n in given.split(",") if n.strip()]
    return tuple(filter(None, (table.flagged(name, "--option-columns") for name in names)))


def _series(table: Table, stems: tuple[str, ...]) -> tuple[str, ...]:
    """Columns such as `A`, `B`, `C` or `option 1`, `option 2`, in the order of their marks."""
    for stem in stems:
        found: dict[bool, dict[int, str]] = defaultdict(dict)
        for name in table.columns:
            match = re.fullmatch(rf"{stem}(?:([a-z])|([0-9]{{1,2}}))", name_key(name))
            if match:
                place = ascii_lowercase.index(match[1]) + 1 if match[1] else int(match[2])
                found[bool(match[1])][place] = name
        # A repeated heading is read as `option`, `option (2)` and so on.
        if stem and (first := table.find(stem)) and f"{first} (2)" in table.columns:
            found[False][1] = first
        for places in found.values():
            series = [places[place] for place in sorted(places) if place <= len(places) + 1]
            if len(series) >= (1 if stems is _WRONG_STEMS else 2) and min(places) <= 1:
                return tuple(series)
    return ()


def _list_column(table: Table, answer: str | None) -> tuple[str, ...]:
    column = table.find(*OPTIONS)
    if column is None or column == answer or not any(row.get(column) for row in table.rows):
        return ()
    # `answers` holds the options only if something else says which of them is right.
    if name_key(column) == "answers" and not (answer or table.find(*ANSWER[:-1])):
        first = table.rows[0].get(column)
        first = first[0] if isinstance(first, list) and first else first
        if not isinstance(first, dict) or "answer_start" in first:
            return ()
    return (column,)


def _is_prose(table: Table, column: str) -> bool:
    return sum(" " in row.text(column) for row in table.rows) > len(table.rows) / 2
