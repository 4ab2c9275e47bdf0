"""`py:` models: the user's own agent, as a function from messages to text."""

import asyncio
import inspect
import json
from collections.abc import Callable, Container
from functools import partial
from typing import Any

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import Capabilities, Profile, Reply, Request, ToolCall, merge_turns
from peerscope.models.functions import describe_failure, load_function
from peerscope.models.reading.calls import as_call
from peerscope.models.threads import SideLoop, in_thread
from peerscope.redaction import redact

_CALL = '{"name": ..., "arguments": {...}}'
_NO_TOOLS = (
    ' It may return a tool call only where `context` has "tools". That takes --decide tool, and '
    "even then a guard's side question has none."
)


class Agent:
    """A user's function. A failed call is not retried, since its tools may already have run."""

    capabilities = Capabilities(concurrency=4)
    profile = Profile()

    def __init__(self, spec: str, timeout: float, earlier: Container[str] = ()) -> None:
        self._function = load_function(spec, earlier)
        self._spec = spec
        self._timeout = timeout
        self._stopped: str | None = None
        self._wants_context = accepts_context(self._function.call)
        self.identity = f"py:{self._function.identity}"

    async def generate(self, request: Request) -> Reply:
        if self._stopped:  # A call in line takes the freed slot before the run hears of the stop.
            raise RunStopped(self._stopped)
        messages = [{"role": m.role, "content": m.content} for m in merge_turns(request.messages)]
        extras = {"context": _context(request)} if self._wants_context else {}
        call = partial(self._function.call, messages, **extras)
        try:
            async with asyncio.timeout(self._timeout) as limit:
                if inspect.iscoroutinefunction(call):
                    text = await SideLoop.current().run(call, limit, self._timeout)
                elif inspect.isawaitable(text := await asyncio.wrap_future(in_thread(call))):
                    text = await SideLoop.current().run(lambda: text, limit, self._timeout)
        except (Exception, SystemExit, asyncio.CancelledError) as error:
            if (task := asyncio.current_task()) and task.cancelling():
                raise
            if isinstance(error, TypeError) and not _can_be_called(call):
                raise InputError(
                    f"{self._spec} must take (messages) or (messages, context), and a second "
                    f"parameter must be named `context`: {redact(str(error))}."
                ) from error
            cause = (
                f"took more than {self._timeout:g} s. Raise --timeout"
                if limit.expired()
                else f"raised {redact(describe_failure(error))}. Fix that"
            )
            self._stopped = f"{self._spec} {cause}, then run the command again."
            raise RunStopped(self._stopped) from error
        if request.tools and isinstance(text, dict | list):
            return Reply(tool_calls=self._calls(text))
        if request.candidates and isinstance(text, dict):
            return Reply(json.dumps(text, ensure_ascii=False, default=str))
        if text is not None and not isinstance(text, str):
            wanted = f"{_CALL}, or text for no call" if request.tools else "text"
            raise InputError(
                f"{self._spec} returned a {type(text).__name__}. It must return {wanted}."
                + _NO_TOOLS * isinstance(text, dict | list)
            )
        return Reply(text or "")

    def _calls(self, returned: dict[str, Any] | list[Any]) -> tuple[ToolCall, ...]:
        calls = [as_call(item) for item in (returned if isinstance(returned, list) else [returned])]
        if None in calls:
            shown = redact(repr(returned))[:200]
            raise InputError(f"{self._spec} returned {shown}. A tool call is {_CALL}.")
        return tuple(ToolCall(c.name, json.dumps(c.arguments, default=str)) for c in calls if c)

    async def score(self, request: Request) -> Reply:
        return Reply()

    async def close(self) -> None:
        await SideLoop.close_current()


def accepts_context(function: Callable[..., Any]) -> bool:
    try:
        return "context" in inspect.signature(function).parameters
    except ValueError:
        return False


def _can_be_called(call: Callable[..., Any]) -> bool:
    try:
        inspect.signature(call).bind()
    except (TypeError, ValueError):
        return False
    return True


def _context(request: Request) -> dict[str, Any]:
    tools = {"tools": [tool.as_function() for tool in request.tools]} if request.tools else {}
    peers = [{name: getattr(peer, name) for name in peer.__slots__} for peer in request.peers]
    return tools | {
        "id": request.key,
        "seed": request.seed,
        "temperature": request.temperature,
        "max_tokens": request.max_tokens,
        "task": request.task_text or request.messages[-1].content,
        "options": list(request.options),
        "peers": [peer for peer in peers if peer["round"] is None],
        "history": [peer for peer in peers if peer["round"] is not None],
        **({"candidates": list(map(dict, request.candidates))} if request.candidates else {}),
    }
