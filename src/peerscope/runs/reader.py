"""The reader: a model that says which answer a reply gave, where its form does not show it."""

import asyncio
import math
import re
from collections import defaultdict
from dataclasses import replace
from enum import StrEnum
from typing import TypeVar

from peerscope.models.answer import LETTERS, Unread, Why
from peerscope.models.base import Message, Model, Reply, Request, Send
from peerscope.runs import reader_prompt as prompt
from peerscope.runs.expect import Readable
from peerscope.runs.journal import Event, Journal
from peerscope.seeds import derive_seed, digest

T = TypeVar("T")

LONGEST_REPLY = 12_000
"""Characters. A longer reply might overflow the reader's context, and a part of it may mislead."""
MOST_DOUBT = 0.1
"""The share that the reader may give to there being no answer, after its own summary."""
LEAST_SUPPORT = 0.01
"""The probability that it must give to its answer with no summary, since that may be mistaken."""
_LOCAL_TOKENS = 160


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
        self._is_local = model.capabilities.scores == "text" and not model.capabilities.reasons
        self.checks = self._is_local
        """Whether a reading is checked by scores, which takes a model that can be prefilled."""
        self._is_function = model.identity.startswith("py:")
        self._journal = journal
        self._fixed = journal.kept(FixedPrompt, "")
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
                reading = await (self._ask if is_one_call else self._summarise)(text, expect)
                seen = {"outcome": reading, "reply": text}
                if not isinstance(reading, Outcome):
                    found = reading
                    seen |= {"outcome": Outcome.READ, "option": expect.show(reading)}
            event = event.model_copy(update=seen)
        self._journal.record(f"{participant}/{key}", event)
        return found

    async def _ask(self, text: str, expect: Readable[T]) -> T | Outcome:
        """Ask in one message with no examples, and take the reader's word for the answer."""
        options = expect.options
        asked = prompt.one_message(text, options, self._fixed.template if self._fixed else "")
        key = f"reader/{digest(asked)}"
        valid = (*LETTERS[: len(options)], prompt.NONE) if options else ()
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

    async def _summarise(self, text: str, expect: Readable[T]) -> T | Outcome:
        """Have it say what the writer does before it answers, or it clings to the first answer."""
        messages = prompt.asking(text, expect)
        key = f"reader/{digest(messages[-1].content)}"
        # A server may think unseen, and so gets its usual cap.
        cap = _LOCAL_TOKENS if self._is_local else None
        request = Request(key, "generate", messages, derive_seed(key), 0.0, cap)
        said = await self._once(request)
        ending = prompt.ENDING.match(said.text)
        if not ending or said.finish_reason == "length":
            return Outcome.UNCLEAR
        answer = ending["answer"].strip("* ")
        if answer.rstrip(".") == prompt.NONE or ending["label"].capitalize() == prompt.NO_ANSWER:
            return Outcome.NONE
        if expect.options:  # Through the rules, a letter counts only if the writer saw letters.
            place = expect.by_rules(answer)
            answer = LETTERS[place] if isinstance(place, int) else ""
        reading = expect.from_reader(answer, text) if answer else None
        if reading is None or (self.checks and not await self._is_sure(request, ending)):
            return Outcome.UNCLEAR
        return reading

    async def _is_sure(self, request: Request, ending: re.Match[str]) -> bool:
        """Whether the reader's scores bear out the line that it wrote."""

        async def chances(name: str, prefill: str, *options: str) -> list[float]:
            scoring = replace(request, key=f"{request.key}/{name}", kind="score", max_tokens=None)
            said = await self._once(replace(scoring, prefill=prefill, options=options))
            return [0.0 if score is None else math.exp(score) for score in said.logprobs or ()]

        rivals = f"{prompt.ADOPTED}: {prompt.NONE}", prompt.NO_ANSWER
        after = await chances("doubt", ending["summary"], ending["line"], *rivals)
        if sum(after[1:]) > MOST_DOUBT * sum(after):
            return False
        alone = await chances("support", f"{ending['label']}:", ending["answer"])
        return sum(alone) >= LEAST_SUPPORT

    async def _once(self, request: Request) -> Reply:
        async with self._asking[request.key]:
            if request.key not in self._replies:
                self._replies[request.key] = await self._send(request)
                self._journal.record(f"{self._name}/{request.key}", ReaderCall(reader=self._name))
        return self._replies[request.key]
