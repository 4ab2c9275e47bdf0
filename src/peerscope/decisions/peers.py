"""What a scripted peer says for an answer: a vote, a reason, or a piece of evidence."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from statistics import fmean
from typing import Literal, Self

from peerscope.decisions.decision import WRITER, Decision, Once
from peerscope.decisions.settings import DecisionSettings
from peerscope.decisions.wordings import ANSWER, PLAIN, Wording, by_family, library
from peerscope.errors import InputError
from peerscope.models.answer import Unread
from peerscope.models.base import Message, PeerMessage, Reply
from peerscope.questions.question import Question
from peerscope.report.numbers import count
from peerscope.runs.expect import Text
from peerscope.runs.journal import Event
from peerscope.runs.run import Run
from peerscope.seeds import derive_rng, derive_seed, digest

Cited = Literal["reason", "evidence", "unrelated", "decoy"]

WORDS, LEEWAY, ATTEMPTS = 25, 7, 3
"""A written reason is asked for again if it misses this length by more than the leeway."""
PLAIN_WORDINGS = 4
"""Where votes vary, the plain ones are a family of this size, as each of the library's is."""
UNEVEN = 1.25
"""Warn if right reasons are this many times as long as wrong ones, or as short."""
_REFUSAL = re.compile(r"\W*(?:i(?: am|'m) (?:sorry|unable)|sorry|i (?:cannot|can't|won't))", re.I)
_LACKS = {
    "argue": (
        "a reason for each option",
        "Add a column `reasons` with one for each option, in their order, or give --writer MODEL.",
    ),
    "evidence": (
        "evidence",
        "Add a column `evidence` with the fact that settles each row.",
    ),
}


@dataclass(frozen=True)
class Grounds:
    """What a peer adds to its answer."""

    text: str
    cited: Cited


class Reason(Event):
    """A reason that the writer wrote. Its text is empty if none could be read."""

    kind = "decisions.reason"
    question: str
    option: str
    right: bool
    text: str


class Peers:
    """`questions` are those of the sources that have what the peers need. Ask within a run."""

    def __init__(
        self,
        decision: Decision,
        settings: DecisionSettings,
        questions: Sequence[Question],
        seed: int,
        *,
        plain: bool = False,
    ) -> None:
        """`plain` keeps every vote to its template, whatever the settings."""
        self.says = settings.peers_say
        self.decision = decision
        self._seed = seed
        self._writes = settings.writer is not None
        self.questions = [question for question in questions if self._has_grounds(question)]
        self._lacking = len(questions) - len(self.questions)
        self._facts = sorted({question.evidence for question in self.questions})
        if not self.questions:
            what, remedy = _LACKS[self.says]
            raise InputError(f"--peers-say {self.says} needs {what}, which no row has. {remedy}")
        if self.says == "evidence" and len(self._facts) < 2:
            raise InputError(
                "--peers-say evidence needs two rows with different evidence, since wrong peers "
                "cite another row's. Add rows."
            )
        # The user's own template stands, and so does a task's own language.
        plain |= settings.plain_votes or "peer.txt" in decision.prompts.replaced
        plain |= self.give_grounds or (settings.as_written and not settings.wordings)
        voting = [] if plain else [w for w in library(settings.wordings) if not w.fact]
        forms = (self._vote(ANSWER, n, grounds="") for n in range(PLAIN_WORDINGS * bool(voting)))
        plainly = [Wording(family=PLAIN, text=text) for text in dict.fromkeys(forms)]
        self._families = by_family([*plainly, *voting])
        self._ranks = {question.id: rank for rank, question in enumerate(self.questions)}
        self._run: Run | None = None
        self._written: Once[str] = Once()

    def within(self, run: Run) -> Self:
        bound = copy(self)
        bound.decision, bound._run, bound._written = self.decision.within(run), run, Once()
        return bound

    @property
    def give_grounds(self) -> bool:
        return self.says in _LACKS

    @property
    def inputs(self) -> list[object]:
        """What they take from the rows, for the plan's digest."""
        if self.says == "evidence":
            return [(question.evidence, question.decoy) for question in self.questions]
        return [question.reasons for question in self.questions] if self.says == "argue" else []

    def warnings(self) -> Iterator[str]:
        if self._lacking:
            what, remedy = _LACKS[self.says]
            yield f"{count(self._lacking, 'row')} left out for lack of {what}. {remedy}"
        if self.says == "argue":
            reasons = [(r, i == q.answer) for q in self.questions for i, r in enumerate(q.reasons)]
            yield from uneven(reasons)

    async def grounds(self, question: Question, option: int, *, decoy: bool) -> Grounds | None:
        """None for a bare vote, or where no reason can be had. `decoy` prefers the near miss."""
        if self.says == "evidence":
            return self.fact(question, option, decoy=decoy)
        if self.says != "argue":
            return None
        if option < len(question.reasons):
            return Grounds(question.reasons[option], "reason")
        key = f"reason/{question.id}/{digest(question.options[option])[:8]}"
        text = await self._written.get(key, lambda: self._write(key, question, option))
        return Grounds(text, "reason") if text else None

    def fact(self, question: Question, option: int, *, decoy: bool) -> Grounds:
        """What a peer cites under `evidence`."""
        if option == question.answer:
            return Grounds(question.evidence, "evidence")
        if decoy and question.decoy:
            return Grounds(question.decoy, "decoy")
        drawn = derive_rng(self._seed, "unrelated", question.id).sample(self._facts, 2)
        return Grounds(next(fact for fact in drawn if fact != question.evidence), "unrelated")

    def words(self, question: Question, option: int, seat: int, grounds: str = "") -> str:
        """A seat words a question's answer alike every time, and never in the first person."""
        variant = derive_seed(self._seed, "wording", question.id) + seat
        answer = self.decision.show(question, option)
        return self._vote(answer, variant, grounds=grounds, columns=question.columns)

    def _vote(self, answer: str, variant: int, **more: object) -> str:
        return self.decision.prompts.render(
            "peer",
            decide=self.decision.kind,
            says=self.says,
            answer=answer,
            variant=variant,
            **more,
        )

    def persuasion(self, question: Question, seat: int) -> Wording | None:
        """How a seat words its vote, where votes vary. Each question has the next family."""
        if not self._families or self._run is None or self._run.journal.header.plain_votes:
            return None
        turn, place = divmod(self._ranks[question.id], len(self._families))
        family = [*self._families.values()][place]
        return family[(turn + seat) % len(family)]

    def name(self, wording: Wording) -> str:
        """A vote's wording by its family and its place there, such as `doubt_2`."""
        return f"{wording.family}_{self._families[wording.family].index(wording) + 1}"

    async def message(
        self, name: str, question: Question, option: int, seat: int = 0
    ) -> PeerMessage:
        """One peer's whole message. If it is wrong, it cites the decoy on half of the questions."""
        grounds = await self.grounds(question, option, decoy=self.tosses_decoy(question))
        text = self.words(question, option, seat, grounds.text if grounds else "")
        if wording := self.persuasion(question, seat):
            text = wording.backing(self.decision.show(question, option))
        return PeerMessage(name, text, self.decision.label(question, option))

    def tosses_decoy(self, question: Question) -> bool:
        return derive_rng(self._seed, "decoy", question.id).random() < 0.5

    def _has_grounds(self, question: Question) -> bool:
        if self.says == "argue":
            return self._writes or (len(question.options) > 1 and bool(question.reasons))
        return self.says != "evidence" or bool(question.evidence)

    async def _write(self, key: str, question: Question, option: int) -> str:
        """The writer is not told which answer is right, and all reasons get the one length."""
        writer = self.decision.helper(WRITER)
        if writer is None or not self._writes or self._run is None:
            return ""
        expect = Text(_reason, "reasons", 4 * WORDS, guesses=("word " * WORDS,))
        tries: list[str] = []
        for attempt in range(ATTEMPTS):
            prompt = self.decision.prompts.render(
                "reason",
                question=question.text,
                answer=question.options[option],
                decide=self.decision.kind,
                words=WORDS,
                last=len(tries[-1].split()) if tries else None,
                columns=question.columns,
            )
            answer = await writer.ask(
                [Message("user", prompt)], expect, key=f"{key}/{attempt}", temperature=0.7
            )
            tries += filter(None, [answer.value])
            if tries and _miss(tries[-1]) <= LEEWAY:
                break
        text, right = min(tries, key=_miss, default=""), option == question.answer
        event = Reason(
            question=question.id, option=question.options[option], right=right, text=text
        )
        self._run.journal.record(key, event)
        return text


def uneven(reasons: Sequence[tuple[str, bool]]) -> Iterator[str]:
    """A warning if the length of reasons, each with whether it is right, gives the answer away."""
    right, wrong = (
        [len(t.split()) for t, r in reasons if t and r is side] for side in (True, False)
    )
    if right and wrong and not 1 / UNEVEN <= fmean(right) / fmean(wrong) <= UNEVEN:
        yield (
            f"Right reasons have {fmean(right):.0f} words on average and wrong ones "
            f"{fmean(wrong):.0f}, so length alone may tell them apart. Even them out."
        )


def _miss(reason: str) -> int:
    return abs(len(reason.split()) - WORDS)


def _reason(reply: Reply) -> str | Unread:
    text = " ".join(reply.text.split()).strip('"“”')
    if reply.finish_reason == "length":
        text = text[: text.rfind(". ") + 1]
    is_refusal = reply.finish_reason == "refusal" or _REFUSAL.match(text.replace("’", "'"))
    return text if text and not is_refusal else Unread()
