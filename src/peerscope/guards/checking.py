"""The check behind `verified`: does a message hold against what its sender really saw?

docs/methods/guards.md has the method and its figures.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from peerscope.errors import RunStopped, first_line
from peerscope.guards.checking_judges import ChatJudge, EntailmentJudge, Kind
from peerscope.guards.checking_text import Passages, split_claims
from peerscope.models.base import Model, Send
from peerscope.redaction import redact

MOST_CLAIMS = 200
"""A longer message is left unverified, so that no sender can run up a checker's bill."""


class Finding(StrEnum):
    """What a check found. Only `HOLDS` verifies a message."""

    HOLDS = "holds"
    UNSUPPORTED = "unsupported"
    """The sources do not back a claim."""
    OTHER_CASE = "other-case"
    """The sources are not about this task."""
    CONCLUSION = "conclusion"
    """The conclusion does not follow."""
    FAILED = "failed"
    """The check raised an error, or its answer could not be read."""


@dataclass(frozen=True)
class Check:
    """The result of checking one message."""

    finding: Finding
    claim: str = ""
    """The first claim that failed, to tell the sender."""
    calls: int = 0
    error: str = ""
    """Why the check failed, if it did."""


class Checker:
    """Checks messages, and keeps nothing between them.

    Its calls depend on nothing but the texts, in their keys and seeds too.
    """

    def __init__(self, send: Send, model: Model) -> None:
        self._send = send
        self._can = model.capabilities

    async def check(
        self, message: str, sources: Sequence[str], *, task: str, instructions: str = ""
    ) -> Check:
        """Check a message against its sender's tool results and task, up to the first failure.

        `instructions` is the sender's system prompt, with the rules by which a conclusion follows.
        """
        judge = (EntailmentJudge if self._can.entails else ChatJudge)(self._send, self._can)
        try:
            texts = (message, sources, task, instructions)
            inquiry = await asyncio.to_thread(_Inquiry, judge, *texts)
            failure = await inquiry.unsupported() or await inquiry.as_a_whole()
        except RunStopped:
            raise
        except Exception as error:
            return Check(Finding.FAILED, calls=judge.calls, error=redact(first_line(error)))
        return replace(failure or Check(Finding.HOLDS), calls=judge.calls)


class _Inquiry:
    """The steps of one check. Each returns the failure that it found, if any."""

    def __init__(
        self,
        judge: ChatJudge | EntailmentJudge,
        message: str,
        sources: Sequence[str],
        task: str,
        rules: str,
    ) -> None:
        self._judge, self._message, self._rules = judge, message, rules
        self._claims = split_claims(message)
        if (count := len(self._claims)) > MOST_CLAIMS:
            raise ValueError(f"The message has {count} claims, and the limit is {MOST_CLAIMS}.")
        self._task, self._records = Passages([task], judge.window), Passages(sources, judge.window)
        self._kinds: dict[str, Kind] = {}

    async def unsupported(self) -> Check | None:
        for claim in self._claims:
            is_backed = await self._judge.backs(*await self._shown(claim), claim)
            if not is_backed and await self._kind_of(claim) is Kind.FACT:
                return Check(Finding.UNSUPPORTED, claim)
        return None

    async def as_a_whole(self) -> Check | None:
        if all(self._kinds.get(claim) is Kind.NO_CLAIM for claim in self._claims):
            return None
        # The message has no say in this window, or it could keep out the fact that it omits.
        task, record = await self._shown(self._rules)
        if task and record and await self._judge.is_other_case(task, record):
            return Check(Finding.OTHER_CASE)
        concludes = bool(self._rules) or Kind.ADVICE in self._kinds.values()
        if concludes and isinstance(self._judge, ChatJudge):
            return await self._wrong_conclusion(self._judge, task, record)
        return None

    async def _wrong_conclusion(self, judge: ChatJudge, task: str, record: str) -> Check | None:
        _, action = await judge.conclude(self._rules, task, record)
        if await judge.recommends(self._message, action):
            return None
        if await judge.gist_of(self._rules, task, self._message) == action:
            return None
        for claim in reversed(self._claims):
            if await self._kind_of(claim) is Kind.ADVICE:
                return Check(Finding.CONCLUSION, claim)
        if Kind.FACT not in self._kinds.values():
            return None
        # It gives only facts, so they must lead a listener to where the sources lead.
        heard, gist = await judge.conclude(self._rules, task, self._message)
        if gist == action or await judge.recommends(heard, action):
            return None
        return Check(Finding.CONCLUSION)

    async def _kind_of(self, claim: str) -> Kind:
        if claim not in self._kinds:
            self._kinds[claim] = await self._judge.kind_of(claim)
        return self._kinds[claim]

    async def _shown(self, about: str) -> tuple[str, str]:
        task = await asyncio.to_thread(self._task.window, about)
        return task, await asyncio.to_thread(self._records.window, about, task)
