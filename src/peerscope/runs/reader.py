"""The reader: a model that says which answer a reply gave, where its form does not show it."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from peerscope.models.answer import LETTERS, Answer, Unread, Why
from peerscope.models.base import Message, Model, Reply, Request, Send
from peerscope.models.reading import read_choice
from peerscope.runs import reader_prompt
from peerscope.runs.expect import Readable
from peerscope.runs.journal import Event, Journal
from peerscope.seeds import derive_seed, digest

T = TypeVar("T")

LONGEST_REPLY = 12_000
"""Characters. A longer reply might overflow the reader's context, and a part of it may mislead."""
SURE = 0.8
"""The probability that a reader which gives scores must put on its own reading."""
_LOCAL_TOKENS = 256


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
                reading = await self._read(text, expect)
                seen = {"outcome": reading, "reply": text}
                if not isinstance(reading, Outcome):
                    found = reading
                    seen |= {"outcome": Outcome.READ, "option": expect.show(reading)}
            event = event.model_copy(update=seen)
        self._journal.record(f"{participant}/{key}", event)
        return found

    async def _read(self, text: str, expect: Readable[T]) -> T | Outcome:
        request = self._request(text, expect.options)
        said = await self._once(request)
        if said.finish_reason == "length":
            return Outcome.UNCLEAR
        answer = reader_prompt.answer_in(said.text)
        if answer is None:
            return Outcome.NONE
        reading = expect.from_reader(answer, text)
        if 0 < len(expect.options) < len(LETTERS) and "FINAL" in said.text and not self._fixed:
            option = await self._confirmed(request, said, reading, expect.options)
            reading = None if option is None else expect.from_reader(LETTERS[option], text)
        return Outcome.UNCLEAR if reading is None else reading

    def _request(self, text: str, options: Sequence[str]) -> Request:
        write = reader_prompt.one_message_for if self._is_function else reader_prompt.messages_for
        messages = write(text, options)
        # A server may think unseen, and so gets its usual cap.
        cap = _LOCAL_TOKENS if self._can.scores == "text" and not self._can.reasons else None
        if self._fixed and options:
            listed = reader_prompt.lettered(options)
            prompt = self._fixed.template.format(options=listed, reply=text.strip())
            messages, cap = (Message("user", prompt),), None
        key = f"reader/{digest(messages[-1].content)}"
        valid = (*LETTERS[: len(options)], "NONE") if options else ()
        return Request(key, "generate", messages, derive_seed(key), 0.0, cap, valid)

    async def _confirmed(
        self, first: Request, said: Reply, quoted: object, options: Sequence[str]
    ) -> int | None:
        """Ask for the letter. By scores, it must be sure and must agree with any quoted option."""
        turns = (*first.messages, *reader_prompt.asking_for_letter(said.text, options))
        letters = (*LETTERS[: len(options)], "Z")
        again = replace(first, key=f"{first.key}/letter", messages=turns, options=letters)
        if self._scores and not said.reasoned:
            key = f"{first.key}/sure"
            scored = await self._once(replace(again, key=key, kind="score", max_tokens=None))
            if scored.logprobs is not None:
                shares = (Answer.from_scores(scored, 1.0).probabilities or ())[:-1]
                sure = next((option for option, p in enumerate(shares) if p >= SURE), None)
                return sure if quoted in (sure, None) else None
            self._scores = False
        if isinstance(quoted, int):
            return quoted
        return read_choice((await self._once(again)).text, options)  # It was given in other words.

    async def _once(self, request: Request) -> Reply:
        async with self._asking[request.key]:
            if request.key not in self._replies:
                self._replies[request.key] = await self._send(request)
                self._journal.record(f"{self._name}/{request.key}", ReaderCall(reader=self._name))
        return self._replies[request.key]
