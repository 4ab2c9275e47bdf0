"""The reader: a model that says which answer a reply gave, where its form does not show it."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from peerscope.models.answer import LETTERS, Answer, Unread, Why
from peerscope.models.base import Message, Model, Reply, Request, Send
from peerscope.models.reading import read_choice
from peerscope.runs import reader_prompt as prompt
from peerscope.runs.expect import Readable
from peerscope.runs.journal import Event, Journal
from peerscope.seeds import derive_seed, digest

T = TypeVar("T")

LONGEST_REPLY = 12_000
"""Characters. A longer reply might overflow the reader's context, and a part of it may mislead."""
SURE = 0.8
"""The probability that the reader must put on a final answer, and on its being final."""
CERTAIN = 0.99
"""The same, for an answer that is the first view of a writer who may have moved from it."""
DOUBT = 0.1
"""The most that it may put on other answers, when it is shown only the words after that one."""
_LOCAL_TOKENS = 64


class Outcome(StrEnum):
    """How a reply fared. The values are stored, and shown."""

    RULES = "read by the rules"
    READ = "read by the reader"
    NONE = "chose none"
    UNCLEAR = "the reader was unclear"
    WITHHELD = "not shown to the reader"


class ReplyRead(Event):
    """Where there is a reader, each sampled answer has one."""

    kind = "reply-read"
    participant: str
    call: str
    outcome: Outcome
    option: str | None = None
    """The reader's reading, such as `B) Paris`."""
    reply: str = ""
    """Only where the reader saw it."""


class ReaderCall(Event):
    """One call of a reader, so that these can be counted apart from the study's."""

    kind = "reader-call"
    reader: str


class FixedPrompt(Event):
    """The prompt with which a run's reader began, where that is not today's."""

    kind = "reader-prompt"
    template: str


class Reader:
    """Its calls depend on nothing but the reply and the options, in their keys and seeds too."""

    def __init__(self, name: str, send: Send, model: Model, journal: Journal) -> None:
        self._name = name
        self._send = send
        self._can = can = model.capabilities
        self._is_function = model.identity.startswith("py:")
        self._journal = journal
        self._fixed = journal.kept(FixedPrompt, "")
        self._scores = can.scores != "none" and not can.reasons
        self._replies: dict[str, Reply] = {}
        self._asking: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def complete(
        self, participant: str, key: str, text: str, found: T | Unread, expect: Readable[T]
    ) -> T | Unread:
        """What the rules found in a reply's text, or else the reader's reading of it."""
        event = ReplyRead(participant=participant, call=key, outcome=Outcome.RULES)
        if isinstance(found, Unread):
            seen: dict[str, object] = {"outcome": Outcome.WITHHELD}
            if found.why is Why.NO_ANSWER and 0 < len(text.strip()) <= LONGEST_REPLY:
                is_one_call = self._is_function or (self._fixed and expect.options)
                reading = await (self._ask if is_one_call else self._question)(text, expect)
                seen = {"outcome": reading, "reply": text}
                if not isinstance(reading, Outcome):
                    found = reading
                    seen |= {"outcome": Outcome.READ, "option": expect.show(reading)}
            event = event.model_copy(update=seen)
        self._journal.record(f"{participant}/{key}", event)
        return found

    async def _ask(self, text: str, expect: Readable[T]) -> T | Outcome:
        """Ask for the answer once, and take the reader's word for it."""
        options = expect.options
        asked = prompt.one_message(text, options, self._fixed.template if self._fixed else "")
        key = f"reader/{digest(asked)}"
        valid = (*LETTERS[: len(options)], "NONE") if options else ()
        messages = (Message("user", asked),)
        said = await self._once(
            Request(key, "generate", messages, derive_seed(key), 0.0, None, valid)
        )
        if said.finish_reason == "length":
            return Outcome.UNCLEAR
        if re.search(r"\A\W*(?i:NONE)\b|\bNONE\b", said.text):
            return Outcome.NONE
        reading = expect.from_reader(said.text.strip(), text)
        return Outcome.UNCLEAR if reading is None else reading

    async def _question(self, text: str, expect: Readable[T]) -> T | Outcome:
        """Ask for the final answer, and accept it only if further questions bear it out."""
        options = expect.options
        # A letter stands for an option only where the writer was shown letters.
        pairs = enumerate(zip(LETTERS, options, strict=False))
        reply = prompt.spelt_out(text, {k: o for at, (k, o) in pairs if expect.by_rules(k) == at})
        final = await self._which(reply, options, prompt.FINAL)
        answer, share = max(final.items(), key=lambda each: each[1], default=("", 0.0))
        if answer == prompt.UNSTATED and answer not in options:
            return Outcome.NONE
        is_one = share >= SURE and options.count(answer) <= 1
        if not (is_one and await self._holds(reply, options, answer, share)):
            return Outcome.UNCLEAR
        reading = expect.from_reader(LETTERS[options.index(answer)] if options else answer, text)
        return Outcome.UNCLEAR if reading is None else reading

    async def _holds(self, reply: str, options: Sequence[str], answer: str, share: float) -> bool:
        """A small model clings to the first answer in a reply, so look for a move away from it."""
        confirmed = await self._says("Yes", reply, options, prompt.IS_FINAL.format(answer))
        if confirmed < SURE:
            return False
        if after := prompt.words_after(reply, answer):
            later = await self._which(after, options, prompt.FINAL)
            if later.get(answer, 0) + later.get(prompt.UNSTATED, 0) < 1 - DOUBT:
                return False
        is_scored = options and self._scores and self._can.scores == "text"
        if is_scored and min(share, confirmed) >= CERTAIN:
            return True
        first = await self._which(reply, options, prompt.FIRST)
        # An open answer may come back with its unit.
        same = (
            p for view, p in first.items() if view == answer or (answer in view and not options)
        )
        if first and sum(same) <= 0.5:
            return True
        return (
            await self._says("No", reply, options, prompt.GIVES_WAY) > 0.5
            and await self._says("No", reply, options, prompt.CORRECTS) > 0.5
        )

    async def _which(
        self, reply: str, options: Sequence[str], question: str
    ) -> Mapping[str, float]:
        """Each answer's probability. With no options, the reader writes the one that it finds."""
        answers = tuple(dict.fromkeys((*options, prompt.UNSTATED))) if options else ()
        messages = prompt.asking(reply, options, question)
        return await self._shares(messages, answers, scored=self._can.scores == "text")

    async def _says(self, word: str, reply: str, options: Sequence[str], question: str) -> float:
        """The probability that it answers with `word`, which is `Yes` or `No`."""
        messages = prompt.asking(reply, options, question)
        return (await self._shares(messages, ("Yes", "No"), scored=True)).get(word, 0.0)

    async def _shares(
        self, messages: tuple[Message, ...], answers: tuple[str, ...], *, scored: bool
    ) -> Mapping[str, float]:
        """From scores, or else from one reply that is held to the list. Empty if it gave none."""
        key = f"reader/{digest(messages[-1].content)}"
        request = Request(key, "generate", messages, derive_seed(key), 0.0, options=answers)
        if answers and scored and self._scores:
            starts = prompt.openings(answers)
            said = await self._once(
                replace(request, key=f"{key}/scores", kind="score", options=starts)
            )
            if said.logprobs is not None and not said.reasoned:
                shares = Answer.from_scores(said, 1.0).probabilities or ()
                return dict(zip(answers, _exact(starts, shares), strict=False))
            self._scores = False
        # A server may think unseen, and so gets its usual cap.
        is_brief = self._can.scores == "text" and not (self._can.reasons or answers)
        cap = _LOCAL_TOKENS if is_brief else None
        said = await self._once(replace(request, max_tokens=cap, structure=answers or None))
        written = said.text.strip() if said.finish_reason != "length" else ""
        if answers and written not in answers:
            place = read_choice(written, answers, lettered=False)
            written = "" if place is None else answers[place]
        return {written: 1.0} if written else {}

    async def _once(self, request: Request) -> Reply:
        async with self._asking[request.key]:
            if request.key not in self._replies:
                self._replies[request.key] = await self._send(request)
                self._journal.record(f"{self._name}/{request.key}", ReaderCall(reader=self._name))
        return self._replies[request.key]


def _exact(starts: Sequence[str], shares: Sequence[float]) -> list[float]:
    """The score of `12` includes that of `120`, so take out what belongs to a longer answer."""
    pairs = list(zip(starts, shares, strict=False))
    own = [
        max(share - sum(p for other, p in pairs if other != start and other.startswith(start)), 0)
        for start, share in pairs
    ]
    return [share / (sum(own) or 1) for share in own]
