"""One run of an app: its calls are recorded, replayed or edited, and its tool calls held back."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Literal, TypeVar

from peerscope.gateway.asking import asks_again
from peerscope.gateway.calls import ApiCall, ApiReply, Exchange, Forward, Origin, unsigned
from peerscope.gateway.replay import Fingerprint, Replay, Replayer
from peerscope.gateway.stored import UNSEEN_FIELDS, ResponseStore
from peerscope.gateway.tools import hosted_tools, needs_leave, tool_calls, tool_choice
from peerscope.models.base import ToolCall
from peerscope.models.values import Json
from peerscope.models.wire import RESPONSES, ApiRequest
from peerscope.redaction import MASK, hide_keys, is_key, map_text, redact

T = TypeVar("T")
_KEY_HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key")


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
        self._player = Replayer(replay.recording if replay else ())
        self._store = ResponseStore()
        self._asked: Counter[str] = Counter()
        self._keys: set[str] = set()

    async def __call__(self, call: ApiCall, forward: Forward) -> ApiReply:
        self._keys.update(_keys(call))
        try:
            self._go_on()
            return await self._answer(call, forward)
        except _Ended:
            return self.stop()
        except Exception as error:
            return self.stop(error)

    def stop(self, error: Exception | None = None) -> ApiReply:
        """Refuse a call. An error is kept for the study to raise, or the app would retry unseen."""
        if error:
            self.error = self.error or error
            self.end(Ending("stopped"))
        return ApiReply.error(400, f"The trial has ended ({self.ending and self.ending.why}).")

    def without_keys(self, text: str) -> str:
        """What the app printed, less the keys that it sent, which may be in no variable of ours."""
        for key in self._keys:
            text = text.replace(key, MASK)
        return text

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
        begun = _begun(call, after=len(self.exchanges))
        fingerprint = Fingerprint.of(begun.request)
        key = f"{self.key}/{fingerprint.shape}/{self._asked[fingerprint.shape]}"
        self._asked[fingerprint.shape] += 1
        await self._admit(call, begun.hosted)
        origin, answer = self._recorded(call, begun.request, fingerprint)
        if answer is None:
            # While every reply is its own, the provider knows all that the app refers to.
            is_known = all(exchange.origin == "live" for exchange in self.exchanges)
            answer = await forward(
                replace(call, key=key, content=(sent if is_known else call).content)
            )
        if answer.body is None:
            said = redact(answer.content.decode(errors="replace"), _keys(call))
            self.failures.append(f"HTTP {answer.status}: {said[:500]}")
            self._asked[fingerprint.shape] -= 1  # The app's retry is the same call.
            if origin == "resampled" and self._replay:
                self._player.used -= {self._replay.at}
            return answer
        self._go_on()
        self._record(replace(begun, origin=origin), call, answer.body)
        await self._release(tool_calls(call, answer.body), call)
        return answer

    def _record(self, begun: Exchange, call: ApiCall, body: Json) -> None:
        if begun.origin in ("edited", "resampled"):
            self.planted = len(self.exchanges)
        if call.api is RESPONSES:
            self._store.add(call, body)
            body = body | {"tools": []}  # It repeats the request's, with their credentials.
        self.exchanges.append(replace(begun, body=_storable(body, call)))

    async def _admit(self, call: ApiCall, hosted: Sequence[str]) -> None:
        if self._asked.total() + len(self.failures) > self._max_calls:
            self._go_on(Ending("looped", f"It made more than {self._max_calls} calls."))
        for field in UNSEEN_FIELDS:
            if call.api is RESPONSES and call.body.get(field):
                self._go_on(Ending("unsupported", f"It uses the Responses API's `{field}`."))
        for name in hosted:
            self._go_on(None if await self._permit(name) else Ending("blocked", name))

    def _recorded(
        self, call: ApiCall, request: ApiRequest, fingerprint: Fingerprint
    ) -> tuple[Origin, ApiReply | None]:
        """How the replay answers a call. With no reply, the call goes live."""
        if (replay := self._replay) is None:
            return "live", None
        if self.planted is not None and replay.reply:
            planted = self.exchanges[self.planted]
            if asks_again(request, planted.request, planted.reply):  # A faulty agent stays so.
                return "replayed", call.answer(unsigned(planted.reply))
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
        return "edited", call.answer(self._player.renamed(unsigned(replay.reply)))

    async def _release(self, calls: Sequence[ToolCall], call: ApiCall) -> None:
        """Return only if the app may be given these tool calls."""
        if deciding := [c for c in calls if any(fnmatchcase(c.name, d) for d in self._deciding)]:
            self._go_on(Ending("decided", deciding[0].name, _storable(tuple(deciding), call)))
        for made in calls:
            if needs_leave(made.name, call.request.tools) and not await self._permit(made.name):
                self._go_on(Ending("blocked", made.name, _storable((made,), call)))
        self._go_on()


def _begun(call: ApiCall, after: int) -> Exchange:
    """The record of a call that has no reply yet."""
    request, label = replace(call.request, native={}), call.headers.get("X-Peerscope-Agent", "")
    request, label = _storable((request, label), call)
    tools, must_call = tool_choice(call)
    begun = Exchange(call.api.name, request, {}, after=after, time=time.time(), label=label)
    return replace(begun, hosted=hosted_tools(call), forced=must_call and len(tools) == 1)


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
