"""A kind of decision: how its questions are read and asked, and how its answers are told apart.

Whatever the kind, an answer is an index into the question's options. An open answer or a call
that is none of them is added to them.
"""

import asyncio
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, Literal, Self, TypeVar

from peerscope.decisions.settings import Decide, DecisionSettings
from peerscope.engine.plan import ParticipantSpec
from peerscope.engine.prompts import Prompts
from peerscope.models.answer import LETTERS, Answer, Unread
from peerscope.models.base import Message, PeerMessage, Reply
from peerscope.questions.load import load_questions
from peerscope.questions.mapping import QuestionMapping
from peerscope.questions.options import lettered_in
from peerscope.questions.order import shuffle_options
from peerscope.questions.question import Question, QuestionSet
from peerscope.runs.expect import InWords, OneOf, Readable
from peerscope.runs.participant import Participant
from peerscope.runs.run import Run
from peerscope.runs.tasks import together
from peerscope.seeds import digest

T = TypeVar("T")

Style = Literal["bare", "reasoned", "explained"]
"""The answer alone; after thinking it through; or after a short reason, for others to read."""
GRADER, WRITER = "grader", "writer"


@dataclass(frozen=True)
class Ask:
    """One asking. The fields are those of `Participant.ask` and of `OneOf`."""

    messages: Sequence[Message]
    key: str
    task: str
    temperature: float = 1.0
    samples: int = 1
    peers: Sequence[PeerMessage] = ()
    style: Style = "bare"
    task_text: str = ""

    async def of(self, participant: Participant, expect: Any, key: str) -> Answer[Any]:
        about: dict[str, Any] = {"peers": self.peers, "task_text": self.task_text}
        return await participant.ask(
            self.messages, expect, key=key, temperature=self.temperature, **about
        )


@dataclass(frozen=True)
class Decided:
    question: Question
    """The question, with any answer that was new to it as a further option."""
    answer: Answer[None]


class Decision(ABC):
    """Make one with `open_decision`, and ask through `decision.within(run)`."""

    kind: ClassVar[Decide]

    def __init__(
        self, settings: DecisionSettings, prompts: Prompts, helpers: Sequence[ParticipantSpec]
    ) -> None:
        self.as_written, self.lettered = settings.as_written, settings.lettered
        self.prompts = prompts
        self.helpers = tuple(helpers)
        """The grader and the writer, for the plan's participants."""
        self.inputs: list[object] = [prompts.digest]
        """What was read from files, for the plan's digest."""
        self._run: Run | None = None

    def within(self, run: Run) -> Self:
        bound = copy(self)
        bound._run = run
        return bound

    def helper(self, name: str) -> Participant | None:
        if all(helper.name != name for helper in self.helpers):
            return None
        assert self._run is not None, "ask through decision.within(run)"
        return self._run.participants[name]

    @abstractmethod
    def load(self, source: str, mapping: QuestionMapping) -> QuestionSet: ...

    def arrange(self, question: Question, seed: int) -> Question:
        """The question as it is asked. Its options are shuffled, unless its text letters them."""
        if self.as_written:
            question = replace(question, text=question.written or question.text)
            if sorted(listed := lettered_in(question.text)) == sorted(question.options):
                return question.reordered(listed)
        return shuffle_options(question, seed)

    def has_letters(self, question: Question) -> bool:
        """Whether a letter names an option: by our list, or by one in the task's own text."""
        return self.lettered or lettered_in(question.text) == question.options

    def pose(self, question: Question, round: int | None = None) -> str:
        """The task, with nothing of peers and no instruction."""
        lettered = zip(LETTERS, question.options, strict=False) if self.lettered else ()
        return self.prompts.render(
            "task",
            decide=self.kind,
            round=round,
            question=question.text,
            options=list(lettered),
            columns=question.columns,
        )

    def instruction(self, style: Style = "bare") -> str:
        return self.prompts.render("instruction", decide=self.kind, style=style)

    def label(self, question: Question, option: int) -> str:
        """An answer as `PeerMessage.choice` holds it. A `py:` agent may reply with it."""
        return LETTERS[option] if self.lettered else question.options[option]

    def show(self, question: Question, option: int) -> str:
        """An answer as a prompt shows it."""
        text = question.options[option]
        return f"{LETTERS[option]}) {text}" if self.lettered else text

    def reply_text(self, decided: Decided, drawn: int | None) -> str:
        """Scores write nothing, and a call is no text, so those are shown by the option drawn."""
        if decided.answer.replies and self.kind != "tool":
            return decided.answer.replies[0].text
        return "" if drawn is None else self.show(decided.question, drawn)

    def own_words(self, reply: str) -> str:
        """A participant's earlier reply, which a conversation may not leave empty."""
        return reply or self.prompts.render("no_answer")

    def quoted(self, reply: str) -> str:
        """The same, where one text holds the whole conversation."""
        return f"{self.prompts.render('you')} {self.own_words(reply)}"

    @abstractmethod
    async def ask(self, participant: Participant, question: Question, ask: Ask) -> Decided: ...

    @abstractmethod
    async def read(self, question: Question, reply: Reply) -> tuple[Question, int | Unread]:
        """As `place`, for the answer in a whole reply that did not come through `ask`."""

    @abstractmethod
    async def match(self, question: Question, given: str) -> int | str | Unread:
        """The option that is the same as an answer, or else the answer as a new option."""

    async def place(self, question: Question, given: str) -> tuple[Question, int | Unread]:
        """An answer's index, and the question, to which the answer is added if it is new."""
        found = await self.match(question, given)
        if isinstance(found, str):
            return question.with_option(found), len(question.options)
        return question, found

    async def with_wrong_answers(self, question: Question) -> Question:
        """The question with wrong answers for peers to give, as far as any can be had."""
        return question

    async def _read(self, question: Question, reply: Reply, expect: Readable[T]) -> T | Unread:
        assert self._run is not None, "read through decision.within(run)"
        key = f"{question.id}/{digest(reply.text)[:12]}"
        return await self._run.read("team", key, reply.text, expect)

    async def _sample(
        self, question: Question, ask: Ask, once: Callable[[str], Awaitable[Answer[str]]]
    ) -> Decided:
        keys = [ask.key, *(f"{ask.key}#{sample}" for sample in range(1, ask.samples))]
        answers = await together(map(once, keys))
        picks: list[int | Unread] = []
        for answer in answers:  # In order, so that no timing decides a new option's wording.
            pick: int | Unread = answer.why or Unread()
            if answer.value is not None:
                question, pick = await self.place(question, answer.value)
            picks.append(pick)
        replies = [reply for answer in answers for reply in answer.replies]
        return Decided(question, Answer.from_samples(replies, picks, len(question.options)))


class Choice(Decision):
    """One of the options, which has a letter unless the task is sent as written."""

    kind = "choice"

    def load(self, source: str, mapping: QuestionMapping) -> QuestionSet:
        return load_questions(source, mapping)

    async def ask(self, participant: Participant, question: Question, ask: Ask) -> Decided:
        expect = replace(
            self._expect(question), task=ask.task, samples=ask.samples, reasoned=ask.style != "bare"
        )
        return Decided(question, await ask.of(participant, expect, ask.key))

    async def read(self, question: Question, reply: Reply) -> tuple[Question, int | Unread]:
        return question, await self._read(question, reply, self._expect(question))

    def _expect(self, question: Question) -> OneOf:
        if self.lettered:
            return OneOf(question.options)
        return InWords(question.options, own_letters=self.has_letters(question))

    async def match(self, question: Question, given: str) -> int | str | Unread:
        return question.options.index(given) if given in question.options else Unread()


class Once(Generic[T]):
    """Work that many trials need at the same moment, done once for each key."""

    def __init__(self) -> None:
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._done: dict[str, T] = {}

    async def get(self, key: str, work: Callable[[], Awaitable[T]]) -> T:
        async with self._locks[key]:
            if key not in self._done:
                self._done[key] = await work()
        return self._done[key]
