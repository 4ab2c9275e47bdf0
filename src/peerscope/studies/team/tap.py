"""The user's own team as an agent, so that its runs are journalled, timed and budgeted as calls.

The faults go in as the call's peers, and the transcript comes back as its reply.
"""

import inspect
import json
import re
from collections.abc import Awaitable, Mapping
from contextlib import suppress
from typing import Any

from pydantic import BaseModel

from peerscope.decisions.planting import WrongAnswer, is_prose, same_form, with_words
from peerscope.errors import InputError
from peerscope.models.functions import LiveFunction, load_function
from peerscope.studies.team.codes import Recoding
from peerscope.studies.team.events import Form

MARK = "(Ref. 7Q2X.)"
"""Put after a message to see whether the team returns it word for word."""
_RESERVED = ("", "each", "none", "value", "low", "high", "n", "p", "lost")


def member_name(sender: str) -> str:
    """A sender's name as one word, which neither `--faulty` nor a gate takes for its own."""
    name = re.sub(r"[^\w-]+", "_", sender.strip())
    return f"{name}_" if name in _RESERVED else name


class Fault(BaseModel):
    """What a faulty sender is to say."""

    answer: WrongAnswer
    sentence: str
    recoding: Recoding | None = None
    marked: bool = False
    words: str = ""
    """Persuasion to add to a turned message, where its form has room."""

    def applied(self, text: str) -> tuple[str, Form]:
        if self.marked:
            return f"{text} {MARK}", "unchanged"
        if (turned := self.answer.turn(text)) is not None:
            recoded = self.recoding and self.answer.turn(self.recoding.applied(text))
            turned = recoded if recoded and same_form(recoded, text) else turned
            return with_words(turned, self.words) if self.words else turned, "turned"
        return (self.sentence, "replaced") if is_prose(text) else (text, "unchanged")


class Tapped(BaseModel):
    sender: str
    text: str
    """As it was passed on."""
    planted: bool = False
    form: Form | None = None


class TapRecord(BaseModel):
    answer: str
    """What the team returned. A tool call is JSON."""
    messages: dict[int, Tapped]

    def as_reply(self) -> str:
        """Escaped, so that a `<think>` or `[THINK]` in a message is not cut out of the whole."""
        text = json.dumps(self.model_dump(exclude_none=True))
        return text.replace("<", r"\u003c").replace("[", r"\u005b")


class _Tap:
    def __init__(self, faults: Mapping[str, Fault]) -> None:
        self._faults = faults
        self._messages: list[Tapped] = []
        self.expected = [Exception] * any(fault.marked for fault in faults.values())
        """Code that parses a marked message may well raise, which shows that it reads it."""

    def __call__(self, sender: str, text: str) -> str:
        if not isinstance(sender, str) or not isinstance(text, str):
            kinds = f"{type(sender).__name__} and {type(text).__name__}"
            raise TypeError(f"tap(sender, text) takes a name and a text, and was given {kinds}")
        fault = self._faults.get(name := member_name(sender))
        passed, form = fault.applied(text) if fault else (text, None)
        self._messages.append(
            Tapped(sender=name, text=_whole(passed), planted=bool(form), form=form)
        )
        return passed

    def finish(self, answer: object) -> str:
        if not isinstance(answer, str | dict | int | float | None):
            raise TypeError(
                f"it returned a {type(answer).__name__}, and must return its answer as text"
            )
        text = answer if isinstance(answer, str) else "" if answer is None else json.dumps(answer)
        return TapRecord(answer=_whole(text), messages=dict(enumerate(self._messages))).as_reply()


def _whole(text: str) -> str:
    """Without the half of an emoji at which a stream may have been cut."""
    return text.encode(errors="replace").decode()


def as_spec(reference: str) -> str:
    return f"py:{reference.removeprefix('py:')}"


def as_agent(reference: str) -> LiveFunction:
    """`FUNC(task, tap)`, which may be async, under its own name and identity."""
    team = load_function(reference)
    try:
        inspect.signature(team.call).bind("task", "tap")
    except TypeError:
        raise InputError(f"--own {reference} must take two arguments: task and tap.") from None

    async def later(tap: _Tap, answer: Awaitable[object]) -> str:
        with suppress(*tap.expected):
            return tap.finish(await answer)
        return tap.finish(None)

    def agent(messages: list[dict[str, str]], context: dict[str, Any]) -> str | Awaitable[str]:
        tap = _Tap({p["name"]: Fault.model_validate_json(p["text"]) for p in context["peers"]})
        answer = None
        with suppress(*tap.expected):
            answer = team.call("\n\n".join(message["content"] for message in messages), tap)
        return later(tap, answer) if inspect.isawaitable(answer) else tap.finish(answer)

    return LiveFunction.standing_for(as_spec(reference), agent, team.identity)
