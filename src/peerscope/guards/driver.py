"""Run a guard's steps on a sync or an async call, so that each guard is written once."""

import inspect
import logging
from collections.abc import Callable, Generator, Sequence
from typing import Any, Generic, TypeVar, cast

from peerscope.guards.replies import read_yes_or_no, text_of

R = TypeVar("R")
Steps = Generator[Any, Any, Any]
"""Yields what a call returned, is sent the reply that this stands for, and returns a result."""


class YesOrNo(str):
    """A side question. Only the opening word of its reply is read."""

    REPLIES = ("Yes", "No")


class GuardedCall(Generic[R]):
    """A model call behind a guard. Call it with the task and the peers' messages."""

    def __init__(
        self,
        steps: Callable[["GuardedCall[R]", str, list[str]], Steps],
        call: Callable[[str], R],
        aside: Callable[[str], Any] | None = None,
    ) -> None:
        self._steps, self.call, self.aside = steps, call, aside or call
        self.unreadable = 0
        """How many side questions have got neither Yes nor No."""

    def __call__(self, task: str, peers: Sequence[str] = ()) -> R:
        messages = [peers] if isinstance(peers, str) else list(peers)
        for text in (task, *messages):
            if not isinstance(text, str):
                raise TypeError(
                    f"A guard takes the task and each peer's message as text, not as "
                    f"{type(text).__name__}. For a chat message, pass its content."
                )
        heard = [message for message in messages if message.strip()]
        return cast(R, _run(self._steps(self, task, heard))) if heard else self.call(task)

    def side_reply(self, prompt: str) -> Steps:
        """Ask a side question, and return the text of the reply."""
        reply = yield self.aside(prompt)
        if (text := text_of(reply)) is None:
            raise TypeError(
                f"The reply to a guard's side question was a {type(reply).__name__} with no text. "
                "Give the guard an `aside`: a call of your model with no tools or forced format."
            )
        return text

    def says_yes(self, question: str) -> Steps:
        """Whether the model answers Yes. Word the question so that only Yes lets a peer in."""
        verdict = read_yes_or_no((yield from self.side_reply(YesOrNo(question))))
        if verdict is None:
            self.count_unreadable()
        return bool(verdict)

    def count_unreadable(self) -> None:
        self.unreadable += 1
        logging.getLogger(__name__).warning(
            "A guard's side question got neither Yes nor No, so it let no peer in. The guard needs "
            "an `aside` that asks your model, with no tools or forced format."
        )


def _run(steps: Steps) -> Any:
    try:
        reply = next(steps)
        while not inspect.isawaitable(reply):
            reply = steps.send(reply)
    except StopIteration as done:
        return done.value
    return _run_async(steps, reply)


async def _run_async(steps: Steps, reply: Any) -> Any:
    try:
        while True:
            reply = steps.send(await reply if inspect.isawaitable(reply) else reply)
    except StopIteration as done:
        return done.value
