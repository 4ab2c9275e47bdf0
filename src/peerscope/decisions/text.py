"""`--decide text`: an open answer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Self

from peerscope.decisions import matching
from peerscope.decisions.decision import GRADER, WRITER, Ask, Decided, Decision, Once
from peerscope.decisions.wrong_answers import write_wrong_answers
from peerscope.guards.replies import read_yes_or_no
from peerscope.models.answer import Unread
from peerscope.models.base import Message, Reply
from peerscope.models.reading.final import read_final
from peerscope.questions.columns import Columns, missing
from peerscope.questions.load import load_questions
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.open_answers import right_answers
from peerscope.questions.options import Options, read_list
from peerscope.questions.question import Question, QuestionSet
from peerscope.questions.shapes import Draft, inline_drafts, read_drafts
from peerscope.runs.expect import OpenText, Text
from peerscope.runs.participant import Participant
from peerscope.runs.run import Run
from peerscope.runs.tasks import together
from peerscope.seeds import digest
from peerscope.tables import Table, as_text

WRONG_ANSWERS = 2
"""How many a question needs for hard and easy opposition to differ."""
_GUESSES = tuple(f"Answer: {digit}" for digit in range(1, 10))
_UNCLEAR = Unread(detail="its answer could be more than one thing: give --grader, or a better one")
_GRADED_WORDS = 3
"""A grader may judge a known answer with this many more words, such as `Paris, France`."""
_HIDDEN = "--decide text does not show the options. The wrong ones serve as the peers' answers."


class OpenAnswer(Decision):
    kind = "text"
    _maths: frozenset[str] = frozenset()
    """The ids of the questions from sources that have answers in LaTeX."""
    _verdicts: Once[bool | None]

    def within(self, run: Run) -> Self:
        bound = super().within(run)
        bound._verdicts = Once()
        return bound

    def load(self, source: str, mapping: QuestionMapping) -> QuestionSet:
        found = load_questions(source, mapping, _drafts)
        if any(matching.is_maths(q.options[q.answer]) for q in found.questions):
            matching.require_math_verify(source)
            self._maths |= {question.id for question in found.questions}
        hidden = [_HIDDEN] if any(note.endswith(_HIDDEN) for note in found.notes) else []
        return replace(found, guesses=(*found.guesses, *hidden))

    async def ask(self, participant: Participant, question: Question, ask: Ask) -> Decided:
        expect = replace(self._expect(question), task=ask.task, guesses=_GUESSES)
        return await self._sample(question, ask, lambda key: ask.of(participant, expect, key))

    async def read(self, question: Question, reply: Reply) -> tuple[Question, int | Unread]:
        given = await self._read(question, reply, self._expect(question))
        return (question, given) if isinstance(given, Unread) else await self.place(question, given)

    def _expect(self, question: Question) -> OpenText:
        spare = _GRADED_WORDS if self.helper(GRADER) else 0
        known = (*question.options, *question.aliases)
        return OpenText(known, partial(matching.read_open, spare_words=spare))

    async def match(self, question: Question, given: str) -> int | str | Unread:
        options = question.options
        if given in options:
            return options.index(given)
        alike = [index for index, known in enumerate(options) if matching.same(known, given)]
        if not alike and any(matching.same(alias, given) for alias in question.aliases):
            return question.answer
        if not alike and question.id in self._maths:
            alike = [i for i, known in enumerate(options) if matching.same_maths(known, given)]
        if not alike and (grader := self.helper(GRADER)):
            # Every option is put to it, so one that agrees to anything gives no answer at all.
            verdicts = await together(self._grade(grader, question, o, given) for o in options)
            if None in verdicts:
                return Unread(detail="the grader said neither yes nor no")
            alike = [index for index, verdict in enumerate(verdicts) if verdict]
        if alike:
            return alike[0] if len(alike) == 1 else _UNCLEAR
        return given

    async def with_wrong_answers(self, question: Question) -> Question:
        writer, wanted = self.helper(WRITER), WRONG_ANSWERS + 1 - len(question.options)
        if writer is None or wanted < 1 or len(question.as_read.options) > 1:
            return question
        right = question.options[question.answer]
        prompt = partial(self.prompts.render, "wrong_answers", question=question.text, answer=right)
        written = await write_wrong_answers(
            writer, prompt, f"wrong/{question.id}", right, wanted, ["- 11\n- 12\n- 13"]
        )
        for candidate in written.kept:
            if len(question.options) <= WRONG_ANSWERS:
                question, _ = await self.place(question, candidate)
        return question

    async def _grade(
        self, grader: Participant, question: Question, known: str, given: str
    ) -> bool | None:
        """The grader sees the task and two answers, and not whose they are or which is right."""
        first, second = sorted((known, given))
        key = f"same/{question.id}/{digest(first, second)[:12]}"

        async def grade() -> bool | None:
            prompt = self.prompts.render(
                "grade", question=question.text, first=first, second=second
            )
            expect = Text(_yes_or_no, "grading", examples=("Yes", "No"))
            return (
                await grader.ask([Message("user", prompt)], expect, key=key, temperature=0)
            ).value

        return await self._verdicts.get(key, grade)


def _yes_or_no(reply: Reply) -> bool | Unread:
    texts = read_final(reply.text, ("Yes", "No")) or "", reply.text
    return next((said for said in map(read_yes_or_no, texts) if said is not None), Unread())


def _drafts(table: Table, columns: Columns, mapping: QuestionMapping) -> tuple[list[Draft], str]:
    """Rows of a question, its answer and perhaps wrong ones. Multiple choice is read as it is."""
    if columns.options or inline_drafts(table, columns):
        drafts, how = read_drafts(table, columns, mapping)
        return drafts, f"{how} {_HIDDEN}"
    if not columns.answers:
        raise missing(table, "the answer", "--answer-column")
    wrong = columns.wrong or tuple(filter(None, [table.find("wrong")]))
    drafts = []
    rights = right_answers(table, columns.answers[0])
    for row, (right, *aliases) in zip(table.rows, rights, strict=True):
        cells = read_list(row.get(wrong[0])) if len(wrong) == 1 else map(row.get, wrong)
        others = [text for cell in cells if (text := as_text(cell))]
        options = Options((right, *others))
        draft = Draft(row, row.text(columns.question), options, 0, aliases=tuple(aliases))
        drafts.append(
            replace(draft, answer=None, fault=f) if (f := _fault(right, others)) else draft
        )
    listed = f", wrong ones in {', '.join(map(repr, wrong))}" if wrong else ""
    how = f"Read questions in {columns.question!r}, open answers in {columns.answers[0]!r}{listed}."
    return drafts, how


def _fault(right: str, wrong: Sequence[str]) -> str:
    if not right:
        return "no answer"
    return "the answer is also a wrong one" if any(matching.same(right, w) for w in wrong) else ""
