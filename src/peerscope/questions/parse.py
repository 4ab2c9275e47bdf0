"""One file's questions, each checked, with a cause for every row that is left out."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from peerscope.errors import InputError
from peerscope.questions.chats import CHAT, from_chats
from peerscope.questions.columns import (
    QUESTION,
    Columns,
    columns_by_position,
    find_columns,
    flatten,
    known_headings,
    reason_columns,
)
from peerscope.questions.kairos import kairos_domain, stored_trial
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.options import read_list
from peerscope.questions.question import Question, QuestionSet
from peerscope.questions.shapes import Draft, read_drafts
from peerscope.tables import Row, Skipped, Table, as_text, find_column, read_table

MAX_OPTIONS = 26
Shape = Callable[[Table, Columns, QuestionMapping], tuple[list[Draft], str]]
"""A stand-in for `read_drafts`, for questions whose options are never lettered."""

_CANARY = "The file carries a canary: its authors ask that no model be trained on it."


@dataclass(frozen=True)
class QuestionTable:
    """A table and what its columns hold."""

    table: Table
    columns: Columns
    _domains: dict[str, str] = field(default_factory=dict)

    def text(self, row: Row, question: str) -> str:
        """The question after its passage, without a label that the prompt would repeat."""
        question = re.sub(r"\A(?:Question|Q):|\nAnswer:\Z", "", question).strip()
        context = row.text(self.columns.context)
        return f"{context}\n\n{question}" if context and question else question

    def domain(self, row: Row) -> str:
        """Spellings that differ in case or by a full stop are one domain, spelled as first met."""
        named = " ".join(unicodedata.normalize("NFKC", row.text(self.columns.domain)).split())
        named = named.removesuffix(".")
        named = self._domains.setdefault(named.casefold(), named)
        return named or kairos_domain(row.text(self.table.find("dataset"))) or "Other"

    def reasons(self, draft: Draft, options: Sequence[str]) -> tuple[str, ...]:
        """A reason for each of `options`, or none if the row's cannot be paired with them."""
        cells = [draft.row.get(column) for column in self._reason_columns]
        given = [as_text(cell) for cell in (read_list(cells[0]) if len(cells) == 1 else cells)]
        texts = draft.options.texts
        if len(given) != len(texts):
            given, texts = list(filter(None, given)), tuple(filter(None, texts))
        if len(given) != len(texts):
            return ()
        reasons = tuple(given[texts.index(option)] for option in options)
        return reasons if all(reasons) else ()

    def others(self, row: Row) -> dict[str, str]:
        return {column: row.text(column) for column in self._other_columns}

    @cached_property
    def _reason_columns(self) -> tuple[str, ...]:
        return reason_columns(self.table)

    @cached_property
    def _other_columns(self) -> list[str]:
        return self.columns.others(self.table)


def open_questions(path: Path, mapping: QuestionMapping) -> QuestionTable:
    """Read a file and find its columns, by position if it has no header."""
    known = known_headings(mapping)
    if path.suffix == ".eval":
        from peerscope.questions.inspect_log import read_inspect_log

        table = read_inspect_log(path)
    else:
        table = flatten(read_table(path, known=known, sheet=mapping.sheet))
    if (chat := table.find(*CHAT)) and not (mapping.question_column or table.find(*QUESTION)):
        table = from_chats(table, chat)
    if table.has_header and not (mapping.question_column or table.find(*QUESTION)):
        # The first row may be a question that merely looks like a header.
        bare = read_table(path, known=known, sheet=mapping.sheet, header=False)
        table = bare if not bare.has_header and _starts_with_question(bare, mapping) else table
    if not table.rows:
        cause = f" ({table.skipped[0]})" if table.skipped else ""
        raise InputError(f"{path} has no questions{cause}. Check that it is the right file.")
    if table.has_header:
        return QuestionTable(table, find_columns(table, mapping))
    if not (mapping.answer_column or mapping.option_columns or mapping.domain_column):
        table = _with_answers_last(table)
    return QuestionTable(table, columns_by_position(table, mapping))


def parse_questions(
    path: Path, mapping: QuestionMapping, shape: Shape | None = None
) -> QuestionSet:
    opened = open_questions(path, mapping)
    table = opened.table
    drafts, how = (shape or read_drafts)(table, opened.columns, mapping)
    skipped = list(table.skipped)
    found: dict[int, tuple[Draft, Question]] = {}
    for place, draft in enumerate(drafts):
        if isinstance(result := _checked(opened, draft, path.name, lettered=not shape), str):
            skipped.append(Skipped(draft.row.number, result, table.unit))
        else:
            found[place] = draft, result
    for place, reason in _repeats(table, found):
        skipped.append(Skipped(found.pop(place)[0].row.number, reason, table.unit))
    lines = tuple(map(str, sorted(skipped, key=lambda row: row.number)))
    if not found:
        raise InputError(
            f"{path} has no usable question: {'; '.join(lines[:3])}. {how} Correct the rows, or "
            "name the columns with --question-column, --option-columns and --answer-column."
        )
    guesses = (*table.notes, *_merges(table, list(found.values())))
    canary = table.find("canary") or "canary" in table.metadata
    notes = (how, *guesses, *([_CANARY] if canary else []))
    return QuestionSet(
        str(path), tuple(q for _, q in found.values()), lines, notes, guesses=guesses
    )


def _starts_with_question(table: Table, mapping: QuestionMapping) -> bool:
    try:
        drafts, _ = read_drafts(table, columns_by_position(table, mapping), mapping)
    except InputError:
        return False
    return bool(drafts) and drafts[0].answer is not None


def _with_answers_last(table: Table) -> Table:
    """Without a header, a row with fewer options ends early, and its last cell is its answer."""
    last = table.columns[-1]
    rows = []
    for row in table.rows:
        cells = dict(row.cells)
        if last not in cells and len(cells) > 3:
            cells[last] = cells.pop(table.columns[len(cells) - 1])
        rows.append(Row(row.number, cells))
    return replace(table, rows=tuple(rows))


def _checked(opened: QuestionTable, draft: Draft, name: str, *, lettered: bool) -> Question | str:
    """The question, or why there is none. Blank options go, and repeated ones become one."""
    texts = draft.options.texts
    options = tuple(dict.fromkeys(text for text in texts if text))
    text, columns = opened.text(draft.row, draft.text), opened.columns
    if not text:
        return f"no question in column {columns.question!r}"
    if lettered and len(options) < 2:
        return "fewer than two different options"
    if lettered and len(options) > MAX_OPTIONS:
        return f"{len(options)} options, and there are only {MAX_OPTIONS} letters"
    if draft.answer is None:
        return draft.fault
    if not texts[draft.answer]:
        return "the right option is blank"
    others = opened.others(draft.row)
    return Question(
        text=text,
        options=options,
        answer=options.index(texts[draft.answer]),
        domain=opened.domain(draft.row),
        source=draft.row.text(opened.table.find("dataset")) or name,
        stored=stored_trial(opened.table, draft.row) if lettered else None,
        reasons=opened.reasons(draft, options),
        evidence=others.get(find_column(list(others), "evidence") or "", ""),
        decoy=others.get(find_column(list(others), "decoy") or "", ""),
        columns=others,
        aliases=draft.aliases,
        written="\n\n".join(filter(None, map(draft.row.text, (columns.context, columns.question)))),
    )


def _repeats(table: Table, found: dict[int, tuple[Draft, Question]]) -> list[tuple[int, str]]:
    """Later copies of a question, or all of them if their answers differ."""
    copies = defaultdict(list)
    for place, (_, question) in found.items():
        copies[question.text, frozenset(question.options)].append(place)
    repeats = []
    for places in copies.values():
        if len(places) == 1:
            continue
        first, second = (table.where(found[place][0].row) for place in places[:2])
        if len({found[place][1].id for place in places}) == 1:
            repeats += [(place, f"repeats {first}") for place in places[1:]]
        else:
            reason = f"its copies, such as {first} and {second}, do not all have the same answer"
            repeats += [(place, reason) for place in places]
    return repeats


def _merges(table: Table, found: Sequence[tuple[Draft, Question]]) -> list[str]:
    merged = [d.row.number for d, q in found if sum(map(bool, d.options.texts)) > len(q.options)]
    unit = table.unit + "s" * (len(merged) > 1)
    more = f" and {len(merged) - 10} more" if len(merged) > 10 else ""
    places = f"{unit} {', '.join(map(str, merged[:10]))}{more}"
    return [f"Merged options that were repeated: {places}."] if merged else []
