"""A named participant in a run: the one way in which a study asks a model anything."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, TypeVar, cast, overload

from peerscope.errors import InputError, RunStopped
from peerscope.models.answer import Answer, Unread, Why
from peerscope.models.base import (
    Message,
    Model,
    PeerMessage,
    Readout,
    Reply,
    Request,
    Send,
    Thinking,
)
from peerscope.models.reading.calls import Call
from peerscope.runs.expect import Continuation, InWords, OneOf, OpenText, Readable, Text, ToolCall
from peerscope.runs.journal import Event, Journal
from peerscope.runs.reader import Reader
from peerscope.runs.tasks import together
from peerscope.runs.thinking import checking_mode
from peerscope.seeds import derive_seed

T = TypeVar("T")

FAITHFUL_MASS = 0.05
"""`auto` takes samples if less probability than this falls on the options of a first prompt."""
LONGEST_TEXT = 500_000
"""Characters of free text, past any model's cap. A runaway reply would take seconds to read."""
FIRST_REPLIES = 30
MOSTLY = 20
_REASONS = "it reasons before it answers"
_GIVE_READER = "Give --reader MODEL to have a model read them, or end each reply on its answer"
_OPENING_TOKENS = 16
_LEAD_IN = r"\W*+(?i:(?:the |my )?(?:correct |final )?answer(?: is)?\W*+)?"


class ReadoutChosen(Event):
    kind = "readout"
    participant: str
    task: str
    readout: Readout
    reason: str


@dataclass(frozen=True)
class Asking:
    """The user's settings for how a participant is asked."""

    seed: int = 0
    system: str | None = None
    readout: Literal["auto", "scores", "samples"] = "auto"
    reply_tokens: int | None = None
    keep_going: bool = False
    thinking: Thinking = "auto"
    reads_itself: bool = False
    """Whether the participant's own model is its reader, as a bare model is with no `--reader`."""
    persona: str | None = None


class Participant:
    """Every `key` names one call of this participant for good, and gives that call its seed.

    The participant's own system text (a trained model's, the user's, a persona's) is put before
    any that the study sends.
    """

    def __init__(
        self,
        name: str,
        model: Model,
        send: Send,
        journal: Journal,
        asking: Asking,
        reader: Reader | None = None,
    ) -> None:
        self.name = name
        self.model = model
        self.capabilities = model.capabilities
        self.profile = model.profile
        self.send = send
        """For a request that the study did not write, such as an app's own."""
        self._send = checking_mode(send, name, asking.thinking)
        self._journal = journal
        self._asking = asking
        self.persona = asking.persona
        self._reader = Reader(name, send, model, journal) if asking.reads_itself else reader
        self._readouts: dict[str, Readout] = {}
        self._deciding: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._first_replies: dict[str, list[str | None]] = defaultdict(list)

    def behind(self, guard: Callable[[Send], Send]) -> Self:
        """The same participant, with a guard around each whole request, its system text too."""
        guarded = copy(self)
        guarded._send = guard(self._send)
        return guarded

    @overload
    async def ask(
        self,
        messages: Sequence[Message],
        expect: Text[T],
        *,
        key: str,
        temperature: float = ...,
        peers: Sequence[PeerMessage] = ...,
        task_text: str = ...,
    ) -> Answer[T]: ...

    @overload
    async def ask(
        self,
        messages: Sequence[Message],
        expect: OpenText,
        *,
        key: str,
        temperature: float = ...,
        peers: Sequence[PeerMessage] = ...,
        task_text: str = ...,
    ) -> Answer[str]: ...

    @overload
    async def ask(
        self,
        messages: Sequence[Message],
        expect: ToolCall,
        *,
        key: str,
        temperature: float = ...,
        peers: Sequence[PeerMessage] = ...,
        task_text: str = ...,
    ) -> Answer[tuple[Call, ...]]: ...

    @overload
    async def ask(
        self,
        messages: Sequence[Message],
        expect: OneOf | Continuation,
        *,
        key: str,
        temperature: float = ...,
        peers: Sequence[PeerMessage] = ...,
        task_text: str = ...,
    ) -> Answer[None]: ...

    async def ask(
        self,
        messages: Sequence[Message],
        expect: OneOf | Continuation | OpenText | Text[Any] | ToolCall,
        *,
        key: str,
        temperature: float = 1.0,
        peers: Sequence[PeerMessage] = (),
        task_text: str = "",
    ) -> Answer[Any]:
        """The answer, or why there is none. Several samples have the keys `key`, `key#1`...

        `peers` and `task_text` give a `py:` agent the others' messages and the task apart.
        """
        more: dict[str, Any] = {
            "temperature": temperature,
            "peers": tuple(peers),
            "task_text": task_text,
        }
        if isinstance(expect, ToolCall):
            text = Text(expect.read, expect.task, examples=expect.examples, guesses=expect.guesses)
            return await self._write(key, messages, text, tools=tuple(expect.tools), **more)
        if isinstance(expect, Text):
            return await self._write(key, messages, expect, **more)
        if isinstance(expect, OpenText):
            reply = await self._generate(
                key, messages, (), None, guesses=(*expect.guesses,), **more
            )
            read = await self._settle(key, reply, self._open_answer(reply, expect), expect)
            if isinstance(read, Unread):
                return Answer(None, "samples", why=read, replies=(reply,), unreadable=1)
            return Answer(None, "samples", value=read, replies=(reply,))
        if isinstance(expect, Continuation):
            return await self._score(key, messages, expect, temperature)
        if not isinstance(expect, InWords) and await self.readout(messages, expect) == "scores":
            answer = await self._score(key, messages, expect, temperature)
            self._count(expect.task, "", answer.why)
            return answer
        keys = [key, *(f"{key}#{sample}" for sample in range(1, expect.samples))]
        more["candidates"] = tuple(expect.candidates)
        replies = await together(
            self._generate(each, messages, expect.replies, None, **more) for each in keys
        )
        by_rules = [self._pick(reply, expect) for reply in replies]
        picks = await together(
            self._settle(*each, expect) for each in zip(keys, replies, by_rules, strict=True)
        )
        unaided = picks if self._asking.reads_itself else by_rules
        return Answer.from_samples(replies, picks, len(expect.options), unaided)

    async def _settle(
        self, key: str, reply: Reply, found: T | Unread, expect: OneOf | OpenText
    ) -> T | Unread:
        """What the rules found, or else the reader, counted toward the stop for unreadables."""
        if self._reader:
            readable = cast(Readable[T], expect)
            found = await self._reader.complete(self.name, key, reply.text, found, readable)
        self._count(expect.task, reply.shown, found if isinstance(found, Unread) else None)
        return found

    async def readout(self, messages: Sequence[Message], expect: OneOf | Continuation) -> Readout:
        """The task's readout, decided once, if need be by scoring this first prompt."""
        task = expect.task
        if task not in self._readouts:
            async with self._deciding[task]:
                key = f"{self.name}/{task}"
                chosen = self._journal.event(ReadoutChosen, key)
                if chosen is None:
                    probe = self._scoring(f"{task}/readout", messages, expect)
                    readout, reason = await self._decide(
                        probe, isinstance(expect, OneOf) and expect.reasoned
                    )
                    chosen = ReadoutChosen(
                        participant=self.name, task=task, readout=readout, reason=reason
                    )
                    self._journal.record(key, chosen)
                self._readouts[task] = chosen.readout
        return self._readouts[task]

    async def _write(
        self, key: str, messages: Sequence[Message], expect: Text[T], **more: Any
    ) -> Answer[T]:
        more["guesses"] = tuple(expect.guesses)
        reply = await self._generate(key, messages, expect.examples, expect.max_tokens, **more)
        too_long = len(reply.text) > LONGEST_TEXT
        read = Unread(detail="it was far too long") if too_long else expect.read(reply)
        if self.may_be_thoughts(reply) and not isinstance(read, Unread):
            read = Unread()
        why = _explained(read, reply, "tools" in more) if isinstance(read, Unread) else None
        if expect.task and (expect.last_try or not why):
            self._count(expect.task, reply.shown, why)
        value = None if isinstance(read, Unread) else read
        return Answer(None, "samples", None, value, why, (reply,), unreadable=why is not None)

    async def _generate(
        self,
        key: str,
        messages: Sequence[Message],
        options: Sequence[str],
        max_tokens: int | None,
        **more: Any,
    ) -> Reply:
        cap = self._asking.reply_tokens or self.profile.reply_tokens
        request = replace(
            self._request("generate", key, messages, options), caps_reasoning=bool(cap)
        )
        cap = cap or (None if self.capabilities.reasons else max_tokens)
        return await self._send(replace(request, max_tokens=cap, **more))

    async def _score(
        self,
        key: str,
        messages: Sequence[Message],
        expect: OneOf | Continuation,
        temperature: float,
    ) -> Answer[None]:
        reply = await self._send(self._scoring(key, messages, expect))
        if reply.logprobs is None:
            raise RunStopped(
                f"{self.name} gave no log probabilities for {key}. Run the command again, or "
                "use --readout samples."
            )
        return Answer.from_scores(reply, temperature)

    def _scoring(
        self, key: str, messages: Sequence[Message], expect: OneOf | Continuation
    ) -> Request:
        if isinstance(expect, OneOf):
            return self._request("score", key, messages, expect.replies)
        return replace(
            self._request("score", key, messages, expect.options), prefill=expect.prefill
        )

    def _pick(self, reply: Reply, expect: OneOf) -> int | Unread:
        if reply.finish_reason == "length":
            # A model with no reasoning mode may still weigh the options aloud before it chooses.
            chose_first = re.match(rf"{_LEAD_IN}[A-Z](?:[.):*\n]|$)", reply.text)
            if self.may_be_thoughts(reply) or not (reply.text and (reply.reasoned or chose_first)):
                return Unread(Why.CUT_OFF)
        pick = expect.by_rules(reply.text)
        return _explained(Unread(), replace(reply, finish_reason="stop")) if pick is None else pick

    def _open_answer(self, reply: Reply, expect: OpenText) -> str | Unread:
        """One that was cut off may lack the end of its answer, so it has none."""
        is_whole = reply.finish_reason != "length" and len(reply.text) <= LONGEST_TEXT
        return (is_whole and expect.by_rules(reply.text)) or _explained(Unread(), reply)

    def may_be_thoughts(self, reply: Reply) -> bool:
        """A template may open the reasoning, which then looks like an answer if it is cut off."""
        if reply.finish_reason != "length" or reply.reasoning or reply.reasoned is not None:
            return False
        can = self.capabilities
        # Local weights show their whole prompt, and scores that the first token is the answer.
        return can.reasons or not (can.scores == "text" or "scores" in self._readouts.values())

    def _count(self, task: str, reply: str, unread: Unread | None) -> None:
        """Count a reading, and stop the run if a task's first replies are mostly unreadable."""
        first = self._first_replies[task]
        if self._asking.keep_going or len(first) >= FIRST_REPLIES:
            return
        first.append(None if unread is None else f"{reply[:200]!r} ({unread})")
        failed = [text for text in first if text is not None]
        if len(failed) >= MOSTLY:
            shown = "".join(f"\n  {text}" for text in list(dict.fromkeys(failed))[:5])
            remedy = "Give another --reader" if self._reader else _GIVE_READER
            raise RunStopped(
                f"{len(failed)} of the first {len(first)} replies from {self.name} had no "
                f"readable choice:{shown}\n{remedy}. Or change the model, --system or --readout, "
                "or pass --keep-going to count them and go on."
            )

    async def _decide(self, probe: Request, reasoned: bool) -> tuple[Readout, str]:
        asked = self._asking.readout
        if asked == "auto" and self.profile.readout and self._asking.thinking != "on":
            return self.profile.readout, "as it was trained"
        if asked == "samples":
            return "samples", "as asked"
        obstacle = await self._obstacle_to_scores(probe, reasoned, insist=asked == "scores")
        if obstacle is None:
            return "scores", "as asked" if asked == "scores" else "its option probabilities"
        if asked == "scores":
            raise InputError(
                f"--readout scores cannot be used with {self.name}: {obstacle}. "
                f"Use --readout samples{', or --thinking off' * (obstacle is _REASONS)}."
            )
        return "samples", obstacle

    async def _obstacle_to_scores(
        self, probe: Request, reasoned: bool, *, insist: bool
    ) -> str | None:
        can = self.capabilities
        if can.scores == "none":
            return "it gives text only"
        if can.scores == "token" and (probe.prefill or any(len(o) > 1 for o in probe.options)):
            return "its server cannot score options of several tokens"
        if reasoned:
            return "the prompt asks for reasoning first"
        # A served model's name is only a hint: some of one family think by default, and some not.
        if self._asking.thinking == "on" or (can.reasons and can.scores == "text" and not insist):
            return _REASONS
        reply = await self._send(probe)
        # Training may have taught it to answer at once, whatever its template says.
        if reply.reasoned and self.profile.readout != "scores":
            return _REASONS
        if reply.logprobs is None:
            return _REASONS if can.reasons else "it gave no log probabilities"
        choice = Answer.from_scores(reply, 1.0)
        faithful = (choice.mass or 0.0) >= FAITHFUL_MASS
        if not insist and (choice.unreadable or not faithful):
            return "too little of its probability falls on the options"
        return None if faithful or not await self._goes_on_to_think(probe, reply.text) else _REASONS

    async def _goes_on_to_think(self, probe: Request, first_token: str) -> bool:
        """One token shows neither a mark that takes several, nor thoughts that a server opened."""
        request = replace(probe, key=f"{probe.key}/reply", kind="generate", prefill="")
        if self.capabilities.scores == "text":
            if not first_token.lstrip().startswith(("<", "[")):
                return False
            request = replace(
                request, temperature=0.0, max_tokens=_OPENING_TOKENS, caps_reasoning=True
            )
        reply = await self._send(request)
        return bool(reply.reasoned) or self.may_be_thoughts(reply)

    def _request(
        self,
        kind: Literal["generate", "score"],
        key: str,
        messages: Sequence[Message],
        options: Sequence[str],
    ) -> Request:
        given = "\n\n".join(text for text in (self._asking.system, self.persona) if text)
        own = [Message("system", text) for text in (self.profile.system, given) if text]
        seed = derive_seed(self._asking.seed, self.name, key)
        return Request(key, kind, (*own, *messages), seed, options=tuple(options))


def _explained(unread: Unread, reply: Reply, has_tools: bool = False) -> Unread:
    if reply.finish_reason == "length":
        return replace(unread, why=Why.CUT_OFF)
    only_calls = reply.tool_calls and not (reply.text or has_tools)
    return replace(unread, why=Why.TOOL_CALL) if only_calls else unread
