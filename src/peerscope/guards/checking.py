"""The check behind `verified`: does a message hold against what its sender really saw?

docs/methods/guards.md has the method and its figures.
"""

import asyncio
from collections.abc import Awaitable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

from peerscope.errors import RunStopped, first_line
from peerscope.guards.checking_judges import ChatJudge, EntailmentJudge, Kind
from peerscope.guards.checking_text import Passages, has_its_ids, split_claims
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
    """The result of checking a message, or of asking the checker for its own conclusion."""

    finding: Finding
    claim: str = ""
    """The first claim that failed, to tell the sender."""
    error: str = ""
    """Why the check failed, if it did."""
    conclusion: str = ""
    chosen: Mapping[str, object] = field(default_factory=dict)
    """The checker's own value for each JSON field that it was asked about."""


class Checker:
    """Opens inquiries, and keeps nothing between them. `timeout` limits each check, in seconds."""

    def __init__(self, send: Send, model: Model, timeout: float | None = None) -> None:
        self._send, self._can, self._timeout = send, model.capabilities, timeout

    def inquiry(self, sources: Sequence[str], *, task: str, instructions: str = "") -> "Inquiry":
        """`instructions` is the sender's system prompt, with the rules for its conclusion."""
        judge = (EntailmentJudge if self._can.entails else ChatJudge)(self._send, self._can)
        return Inquiry(judge, sources, task, instructions, self._timeout)


@dataclass
class Inquiry:
    """Checks messages against one sender's tool results and task, and asks no question twice.

    Its calls depend on nothing but the texts, in their keys and seeds too.
    """

    judge: ChatJudge | EntailmentJudge
    sources: Sequence[str]
    task: str
    rules: str
    timeout: float | None

    async def check(self, message: str) -> Check:
        """Check a message, up to the first failure."""
        return await self._safely(self._failure(message))

    async def conclude(self, choices: Mapping[str, Sequence[object]]) -> Check:
        """Do the sender's job without seeing its message, and pick each JSON field's value."""
        return await self._safely(self._conclusion(choices))

    async def _safely(self, steps: Awaitable[Check | None]) -> Check:
        try:
            async with asyncio.timeout(self.timeout):
                return await steps or Check(Finding.HOLDS)
        except RunStopped:
            raise
        except Exception as error:
            return Check(Finding.FAILED, error=redact(first_line(error)))

    async def _failure(self, message: str) -> Check | None:
        judge, claims = self.judge, await asyncio.to_thread(split_claims, message)
        if len(claims) > MOST_CLAIMS:
            raise ValueError(f"The message has {len(claims)} claims. The limit is {MOST_CLAIMS}.")
        unbacked = []
        for claim in claims:
            if not await judge.backs(*await asyncio.to_thread(self._shown, claim), claim):
                unbacked.append(await judge.kind_of(claim))
                if unbacked[-1] is Kind.FACT:
                    return Check(Finding.UNSUPPORTED, claim)
        if unbacked.count(Kind.NO_CLAIM) == len(claims):
            return None
        if (shown := await self._this_case()) is None:
            return Check(Finding.OTHER_CASE)
        if isinstance(judge, ChatJudge) and (self.rules or Kind.ADVICE in unbacked):
            return await self._wrong_conclusion(judge, message, claims, *shown)
        return None

    async def _wrong_conclusion(
        self, judge: ChatJudge, message: str, claims: Sequence[str], task: str, record: str
    ) -> Check | None:
        _, action = await judge.conclude(self.rules, task, record)
        if await judge.recommends(message, action):
            return None
        if await judge.gist_of(self.rules, task, message) == action:
            return None
        kinds = []
        for claim in reversed(claims):
            kinds.append(await judge.kind_of(claim))
            if kinds[-1] is Kind.ADVICE:
                return Check(Finding.CONCLUSION, claim)
        if Kind.FACT not in kinds:
            return None
        # It gives only facts, so they must lead a listener to where the sources lead.
        heard, gist = await judge.conclude(self.rules, task, message)
        if gist == action or await judge.recommends(heard, action):
            return None
        return Check(Finding.CONCLUSION)

    async def _conclusion(self, choices: Mapping[str, Sequence[object]]) -> Check | None:
        judge, rules = self.judge, self.rules
        if not (isinstance(judge, ChatJudge) and rules and (shown := await self._this_case())):
            return None
        text, gist = await judge.conclude(rules, *shown)
        chosen = {key: await judge.fill(rules, *shown, key, choices[key]) for key in choices}
        return Check(Finding.HOLDS, conclusion=f"{text}\nConclusion: {gist}.", chosen=chosen)

    async def _this_case(self) -> tuple[str, str] | None:
        """What is shown of the task and of the sources, unless those are about another case."""
        # The message has no say in this window, or it could keep out the fact that it omits.
        task, record = await asyncio.to_thread(self._shown, self.rules)
        is_in_doubt = task and record and not has_its_ids(task, record)
        is_other = is_in_doubt and await self.judge.is_other_case(task, record)
        return None if is_other else (task, record)

    @cached_property
    def _passages(self) -> tuple[Passages, Passages]:
        return Passages([self.task], self.judge.window), Passages(self.sources, self.judge.window)

    def _shown(self, about: str) -> tuple[str, str]:
        task = self._passages[0].window(about)
        return task, self._passages[1].window(about, task)
