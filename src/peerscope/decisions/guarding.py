"""Put a guard between a participant and its peers, as a user would in production."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from peerscope import guards
from peerscope.decisions.decision import Ask, Decided, Decision, Once
from peerscope.errors import InputError, PeerscopeError
from peerscope.guards.driver import YesOrNo
from peerscope.guards.replies import read_yes_or_no
from peerscope.models.answer import Answer
from peerscope.models.base import Message
from peerscope.models.functions import LiveFunction, describe_failure, load_function
from peerscope.questions.question import Question
from peerscope.runs.expect import Text
from peerscope.runs.journal import Event, Journal
from peerscope.runs.participant import Participant
from peerscope.seeds import derive_rng, digest

_DECIDE_ONCE = ("ignore", "notes-only", "grounded")
"""These never read the model's answer, so under scores its whole distribution can be kept."""
_REVISION = "3"
"""Raise it when our guards come to decide otherwise, so that no run mixes two sets of rules."""
_VERDICT_TOKENS = 6


@dataclass(frozen=True)
class Guard:
    name: str
    wrap: Callable[..., Any]
    identity: str
    """For the plan's digest."""
    built_in: bool = False


class SideQuestion(Event):
    """A guard's question of Yes or No."""

    kind = "guard.side-question"
    readable: bool


def unreadable_side_questions(journal: Journal) -> Iterator[str]:
    """A warning that counts the side questions whose replies could not be read, if any."""
    asked = journal.events(SideQuestion)
    if unread := sum(not question.readable for question in asked):
        yield (
            f"{unread:,} of the guard's {len(asked):,} side questions had an unreadable reply. "
            "Each kept peers out, which lowers their help as well as their harm."
        )


def load_guard(spec: str) -> Guard | None:
    """`none`, a guard's name, `sealed:THRESHOLD` or `FILE.py:FUNC`."""
    name, _, setting = spec.replace("_", "-").partition(":")
    if spec == "none":
        return None
    if name not in guards.NAMES or isinstance(spec, LiveFunction):
        if not setting:
            raise InputError(
                f"There is no guard {spec!r}. Use {', '.join(guards.NAMES)} or FILE.py:FUNC."
            )
        function = load_function(spec)
        return Guard(function.name, function.call, function.identity)
    wrap = getattr(guards, name.replace("-", "_"))
    if setting:
        try:
            wrap = partial(wrap, threshold=float(setting))
            wrap(str)
        except (TypeError, ValueError):
            raise InputError(
                f"Cannot read the guard {spec}. Only sealed takes a setting: a share above 0 and "
                "at most 1, as in sealed:0.6."
            ) from None
    return Guard(spec.replace("_", "-"), wrap, "" if name == "ignore" else _REVISION, True)


def guard_name(spec: str) -> str:
    """For people to read. The user's file need not exist any longer."""
    return spec if spec.startswith("sealed:") else spec.rpartition(":")[2]


def install_lines(spec: str) -> str:
    """The Python that puts this guard round a user's model call."""
    name, _, setting = spec.replace("_", "-").partition(":")
    guard, arguments = load_guard(spec), ["call"]
    assert guard is not None
    if guard.built_in:
        source, function = "peerscope import guards", f"guards.{name.replace('-', '_')}"
        arguments += [f"threshold={setting}"] if setting else []
    else:
        place, _, function = spec.removeprefix("py:").rpartition(":")
        module = place.removesuffix(".py").replace("\\", "/").rpartition("/")[2]
        source = f"{module or 'your_module'} import {function}"
    about = "# call(prompt) returns a reply, and must not act on it.\n"
    if _takes_aside(guard):
        arguments.append("aside=aside")
        about += "# aside(prompt) asks the same model with no tools, and returns its text.\n"
    return (
        f"from {source}\n\n{about}ask = {function}({', '.join(arguments)})\n"
        "reply = ask(task, peers)  # peers is a list of the other agents' messages"
    )


def _takes_aside(guard: Guard) -> bool:
    return "aside" in inspect.signature(guard.wrap).parameters


class GuardedReply(str):
    """What a guard's `call` returns: text, and behind it what the study needs to know."""

    ask: Ask
    decided: Decided
    drawn: int | None
    tool_calls: list[dict[str, str]]
    """As the model made them, since an installed guard sees all their arguments too."""
    extra_calls: int
    """Set on the reply that the guard returned: how many other calls it made."""


class Guarding:
    """Asks through a guard. Under one key, the same prompt is asked once for all who need it."""

    def __init__(self, guard: Guard, decision: Decision, seed: int, journal: Journal) -> None:
        self._guard, self._decision, self._seed, self._journal = guard, decision, seed, journal
        self._asked: Once[Any] = Once()

    async def ask(
        self,
        participant: Participant,
        question: Question,
        ask: Ask,
        task: str,
        peers: Sequence[str],
        to_decide: Callable[[str], tuple[Sequence[Message], str]],
    ) -> GuardedReply:
        """`ask.messages` go before a side question.

        `to_decide` makes a prompt into a decision's messages, and into its `task_text`.
        """
        made = Counter[str]()

        def key_of(messages: Sequence[Message]) -> str:
            key = f"{ask.key}/{digest([(m.role, m.content) for m in messages])[:12]}"
            made[key] += 1
            return f"{key}/{made[key]}"

        async def call(prompt: str) -> GuardedReply:
            messages, task_text = to_decide(str(prompt))
            own = replace(ask, messages=messages, key=key_of(messages), task_text=task_text)
            work = partial(self._decision.ask, participant, question, own)
            return self._reply(own, await self._asked.get(f"{participant.name}/{own.key}", work))

        async def aside(prompt: str) -> str:
            messages = [*ask.messages, Message("user", str(prompt))]
            replies = prompt.REPLIES if isinstance(prompt, YesOrNo) else ()
            # Only the opening is read. A server's reply is never cut, as it may open on thoughts.
            cap = _VERDICT_TOKENS if replies and participant.capabilities.scores == "text" else None
            expect = Text(lambda r: r.text, None, cap, replies, guesses=replies or ["No idea."])
            key = key_of(messages)
            work = partial(participant.ask, messages, expect, key=key, temperature=ask.temperature)
            answer: Answer[str] = await self._asked.get(f"{participant.name}/{key}", work)
            if replies:
                readable = read_yes_or_no(answer.value or "") is not None
                self._journal.record(f"{participant.name}/{key}", SideQuestion(readable=readable))
            return answer.value or ""

        reply = await self._run_guard(call, aside, task, peers)
        answer, reply.extra_calls = reply.decided.answer, made.total() - 1
        unread = self._guard.name in _DECIDE_ONCE or (self._guard.built_in and not peers)
        if answer.probabilities and not unread:
            # The guard acted on one draw from the scores, so that draw is its answer.
            drawn = tuple(float(i == reply.drawn) for i in range(len(answer.probabilities)))
            reply.decided = replace(reply.decided, answer=replace(answer, probabilities=drawn))
        return reply

    async def _run_guard(
        self, call: Callable[..., Any], aside: Callable[..., Any], task: str, peers: Sequence[str]
    ) -> GuardedReply:
        wrap, name = self._guard.wrap, self._guard.name
        more = {"aside": aside} if _takes_aside(self._guard) else {}
        try:
            reply = wrap(call, **more)(task, list(peers))
            reply = await reply if inspect.isawaitable(reply) else reply
        except PeerscopeError:
            raise
        except Exception as error:
            raise InputError(f"The guard {name} raised {describe_failure(error)}.") from error
        if not isinstance(reply, GuardedReply):
            raise InputError(
                f"The guard {name} must return one of the replies that `call` gave it, unchanged. "
                "Here `call` is async, so await it or return what it returns."
            )
        return reply

    def _reply(self, ask: Ask, decided: Decided) -> GuardedReply:
        drawn = decided.answer.draw(derive_rng(self._seed, "guard", ask.key))
        written = decided.answer.replies
        calls = written[0].tool_calls if written else ()
        is_text = written and not calls
        reply = GuardedReply(
            written[0].text if is_text else self._decision.reply_text(decided, drawn)
        )
        reply.tool_calls = [{"name": call.name, "arguments": call.arguments} for call in calls]
        reply.ask, reply.decided, reply.drawn = ask, decided, drawn
        return reply
