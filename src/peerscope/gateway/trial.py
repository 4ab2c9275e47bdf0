"""One run of an app: its calls are recorded, replayed or edited, and its tool calls held back."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal, TypeVar

from peerscope.gateway.calls import ApiCall, ApiReply, Exchange, Forward, Origin
from peerscope.gateway.replay import Fingerprint, Player, Replay
from peerscope.gateway.stored import ResponseStore
from peerscope.gateway.tools import hosted_tools, needs_leave, tool_calls, tool_choice
from peerscope.models.base import Reply, ToolCall, Usage
from peerscope.models.wire import GEMINI, RESPONSES
from peerscope.redaction import MASK, hide_keys, is_key, map_text, redact

T = TypeVar("T")
_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key")
_UNSIGNED = {GEMINI.name: {"thoughtSignature": "skip_thought_signature_validator"}}
"""Gemini refuses a tool call that has no signature, and documents this stand-in."""


@dataclass(frozen=True)
class Ending:
    """Why the gateway ended a trial before the app did."""

    why: Literal["decided", "blocked", "stale", "looped", "untraced", "unsupported", "stopped"]
    detail: str = ""
    calls: tuple[ToolCall, ...] = ()
    """The tool calls that were not delivered."""


class _Ended(Exception):
    """Unwinds a call whose trial has ended."""


class AppTrial:
    """The handler of one run's calls.

    `permit` says whether a tool may be used. A call to a tool that matches one of `deciding`
    ends the trial.
    """

    def __init__(
        self,
        key: str,
        *,
        permit: Callable[[str], Awaitable[bool]],
        deciding: Sequence[str] = (),
        replay: Replay | None = None,
        max_calls: int = 100,
    ) -> None:
        self.key = key
        self.exchanges: list[Exchange] = []
        self.failures: list[str] = []
        """The provider's errors, which the app was given."""
        self.planted: int | None = None
        """Where in `exchanges` the replay's chosen call is, once the app has made it."""
        self.ending: Ending | None = None
        self.error: Exception | None = None
        """What stopped the trial, such as a spent budget."""
        self.ended = asyncio.Event()
        self._permit, self._deciding = permit, deciding
        self._replay, self._max_calls = replay, max_calls
        self._player = Player(replay.recording if replay else ())
        self._store = ResponseStore()
        self._asked: Counter[str] = Counter()

    async def __call__(self, call: ApiCall, forward: Forward) -> ApiReply:
        try:
            self._go_on()
            return await self._answer(call, forward)
        except _Ended:
            pass
        except Exception as error:  # The app would retry it unseen. The study is to raise it.
            self.error = self.error or error
            self.end(Ending("stopped"))
        return ApiReply.error(400, f"The trial has ended ({self.ending and self.ending.why}).")

    def end(self, ending: Ending) -> None:
        self.ending = self.ending or ending
        self.ended.set()

    def _go_on(self, ending: Ending | None = None) -> None:
        if ending:
            self.end(ending)
        if self.ending:
            raise _Ended

    async def _answer(self, sent: ApiCall, forward: Forward) -> ApiReply:
        call = self._store.expanded(sent) if sent.api is RESPONSES else sent
        request = _storable(replace(call.request, native={}), call)
        label, hosted = (
            _storable(call.headers.get("X-Peerscope-Agent", ""), call),
            hosted_tools(call),
        )
        tools, must_call = tool_choice(call)
        begun = Exchange(call.api.name, request, {}, after=len(self.exchanges), time=time.time())
        begun = replace(begun, label=label, hosted=hosted, forced=must_call and len(tools) == 1)
        fingerprint = Fingerprint.of(request)
        key = f"{self.key}/{fingerprint.shape}/{self._asked[fingerprint.shape]}"
        self._asked[fingerprint.shape] += 1
        await self._admit(call, hosted)
        origin, answer = self._recorded(call, fingerprint)
        is_chosen, cost = origin in ("edited", "resampled"), Usage()
        if answer is None:
            # Until a reply is of our making, the provider knows all that the app refers to.
            known = all(e.origin == "live" for e in self.exchanges)
            as_sent = replace(call, content=sent.content) if known else call
            answer = await forward(replace(as_sent, key=key))
            if answer.body is None:
                self._asked[fingerprint.shape] -= 1  # A retry is the same call.
                if is_chosen and self._replay and self._replay.at is not None:
                    self._player.used.remove(self._replay.at)
                said = redact(answer.content.decode(errors="replace"), _keys(call))
                self.failures.append(f"HTTP {answer.status}: {said[:500]}")
                return answer
            cost = call.api.read_reply(answer.body).usage
        assert answer.body is not None
        self._go_on()
        if is_chosen:
            self.planted = len(self.exchanges)
        # A Responses reply repeats the request's tools, with their credentials.
        body = answer.body | {"tools": []} if call.api is RESPONSES else answer.body
        self.exchanges.append(replace(begun, body=_storable(body, call), origin=origin, cost=cost))
        if call.api is RESPONSES:
            self._store.add(call, answer.body)
        await self._release(tool_calls(call, answer.body), call)
        return answer

    async def _admit(self, call: ApiCall, hosted: Sequence[str]) -> None:
        if self._asked.total() + len(self.failures) > self._max_calls:
            self._go_on(Ending("looped", f"It made more than {self._max_calls} calls."))
        for field in ("background", "conversation"):  # Their replies and turns would go unseen.
            if call.api is RESPONSES and call.body.get(field):
                self._go_on(Ending("unsupported", f"It uses the Responses API's `{field}`."))
        for name in hosted:
            self._go_on(None if await self._permit(name) else Ending("blocked", name))

    def _recorded(self, call: ApiCall, fingerprint: Fingerprint) -> tuple[Origin, ApiReply | None]:
        """How the replay answers a call. With no reply, the call goes live."""
        if (replay := self._replay) is None:
            return "live", None
        # After the fault, only calls that began before the chosen one ended can be untouched by it.
        at, is_past = replay.at or 0, self.planted is not None
        among = [i for i, old in enumerate(replay.recording) if not is_past or old.after <= at]
        if (found := self._player.take(fingerprint, among)) is None:
            opening = call.request.messages[0].content[:80] if call.request.messages else ""
            detail = f"The recording has no call like the one that begins {redact(opening)!r}."
            self._go_on(None if is_past else Ending("stale", detail))
            return "live", None
        if found != replay.at:
            return "replayed", call.answer(self._player.renamed(replay.recording[found].body))
        if replay.reply is None:
            return "resampled", None
        return "edited", call.answer(self._player.renamed(_unsigned(replay.reply)))

    async def _release(self, calls: Sequence[ToolCall], call: ApiCall) -> None:
        """Return only if the app may be given these tool calls."""
        if deciding := [c for c in calls if any(fnmatchcase(c.name, d) for d in self._deciding)]:
            self._go_on(Ending("decided", deciding[0].name, _storable(tuple(deciding), call)))
        for made in calls:
            if needs_leave(made.name, call.request.tools) and not await self._permit(made.name):
                self._go_on(Ending("blocked", made.name, _storable((made,), call)))
        self._go_on()


def _unsigned(reply: Reply) -> Reply:
    """An edited reply without its reasoning and signatures, which were bound to the old words."""
    calls = tuple(replace(call, native=_UNSIGNED) for call in reply.tool_calls)
    finish = "tool_calls" if calls else "stop"
    return Reply(reply.text, finish_reason=finish, usage=reply.usage, tool_calls=calls)


def _keys(call: ApiCall) -> list[str]:
    values = (call.headers.get(name, "").removeprefix("Bearer ") for name in _KEY_HEADERS)
    return [value for value in values if is_key("API_KEY", value)]


def _storable(value: T, call: ApiCall) -> T:
    """`value` without keys, or the lone surrogates that JSON cannot hold."""
    keys = _keys(call)

    def clean(text: str) -> str:
        for key in keys:
            text = text.replace(key, MASK)
        return text if text.isascii() else text.encode(errors="replace").decode()

    cleaned: T = hide_keys(map_text(value, clean))
    return cleaned
