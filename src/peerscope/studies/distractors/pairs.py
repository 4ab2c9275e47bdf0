"""Questions that have an answer and no options."""

from dataclasses import dataclass

from peerscope.errors import InputError
from peerscope.questions.columns import missing
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.parse import open_questions
from peerscope.questions.shapes import answer_text, inline_drafts
from peerscope.questions.sources import SourceFile, resolve
from peerscope.seeds import digest


@dataclass(frozen=True, slots=True)
class Pair:
    question: str
    answer: str
    domain: str
    where: str

    @property
    def id(self) -> str:
        return digest(self.question, self.answer)[:12]


def load_pairs(source: str, mapping: QuestionMapping) -> tuple[list[Pair], list[str]]:
    """The source's distinct pairs, and a line for each row that is left out."""
    pairs: dict[str, Pair] = {}
    skipped: list[str] = []
    for part in resolve(source, mapping):
        found, unreadable = _read(part)
        skipped += unreadable
        for pair in found:
            if not pair.question or not pair.answer:
                skipped.append(f"{pair.where}: no {'answer' if pair.question else 'question'}")
            elif pair.question in pairs:
                skipped.append(
                    f"{pair.where}: repeats the question on {pairs[pair.question].where}"
                )
            else:
                pairs[pair.question] = pair
    if not pairs:
        raise InputError(
            f"{source} has no question with an answer: {'; '.join(skipped[:3])}. "
            "Name the columns with --question-column and --answer-column."
        )
    return list(pairs.values()), skipped


def _read(part: SourceFile) -> tuple[list[Pair], list[str]]:
    opened = open_questions(part.path, part.mapping)
    table, columns = opened.table, opened.columns
    has_options = columns.options or columns.wrong or inline_drafts(table, columns)
    if has_options and not part.mapping.answer_column:
        raise InputError(
            f"{part.name or part.path} has options already, so leave out --distractors. To write "
            "new ones, name a column that holds the answer's text with --answer-column."
        )
    if not columns.answers:
        raise missing(table, "the answer", "--answer-column")
    pairs = [
        Pair(
            question=opened.text(row, row.text(columns.question)),
            answer=answer_text(row, columns.answers[0]),
            domain=part.domain or opened.domain(row),
            where=table.where(row),
        )
        for row in table.rows
    ]
    return pairs, [str(row) for row in table.skipped]
