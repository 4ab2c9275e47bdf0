"""`inspect:PROVIDER/MODEL`: any model that Inspect AI has a provider for."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import asdict

from inspect_ai.model import (
    ChatMessage,
    ContentReasoning,
    GenerateConfig,
    Model,
    ModelOutput,
    ModelUsage,
    get_model,
)
from inspect_ai.tool import ToolInfo
from pydantic import TypeAdapter

from peerscope.errors import InputError, RunStopped
from peerscope.models.base import (
    Capabilities,
    Message,
    ModelSettings,
    Profile,
    Reply,
    Request,
    ToolCall,
    TransientError,
    Usage,
    merge_turns,
    with_calls,
)
from peerscope.models.reading.parts import take_apart
from peerscope.models.served.address import Endpoint, served_identity
from peerscope.models.served.failures import TOO_LONG, Refused, explain, read_failure
from peerscope.models.served.scores import with_scores
from peerscope.models.served.truncation import TruncationGuard
from peerscope.models.thinking import named_as_reasoning
from peerscope.models.values import as_object, as_text
from peerscope.redaction import redact

_FINISH_REASONS = {"max_tokens": "length", "model_length": "length", "content_filter": "refusal"}
_EFFORTS = {"auto": None, "on": "medium", "off": "none"}
_OPENROUTER_LEAST_TOKENS = 16
_MAY_TRUNCATE = ("ollama/", "openrouter/", "openai-api/")
# The run's own throttle decides; this only keeps Inspect's from being the lower.
_CONNECTIONS = 1024
_TURNS = TypeAdapter(list[ChatMessage])


class InspectModel:
    """An Inspect model, opened by name, or given by a running task, which does the retries."""

    profile = Profile()

    def __init__(self, name: str, settings: ModelSettings, model: Model | None = None):
        if not all(name.partition("/")):
            raise InputError(f"Cannot read inspect:{redact(name)}. Write inspect:PROVIDER/MODEL.")
        self._name = name
        self._settings = settings
        self._model = model
        self._in_task = model is not None
        self._guard = TruncationGuard(name, self._probe)
        self.identity = served_identity(f"inspect:{name}", settings)
        self.capabilities = Capabilities("token", settings.reasons(named_as_reasoning(name)))

    async def generate(self, request: Request) -> Reply:
        return await self._checked(request, await self._ask(request))

    async def score(self, request: Request) -> Reply:
        try:
            output = await self._ask(request)
        except InputError:
            # Providers refuse scores in many words. A real fault shows again when sampling.
            return Reply()
        logprobs = output.choices[0].logprobs
        first = logprobs.content[0].top_logprobs if logprobs and logprobs.content else None
        top = [(entry.token, entry.logprob) for entry in first or ()]
        return with_scores(await self._checked(request, output), top, request.options)

    async def close(self) -> None:
        if self._model is not None and not self._in_task:
            model, self._model = self._model, None
            await model.__aexit__(None, None, None)

    def _opened(self) -> Model:
        if self._model is None:
            given = self._settings.extra_body
            known = {k: v for k, v in given.items() if k in GenerateConfig.model_fields}
            rest = {k: v for k, v in given.items() if k not in known}
            ours = {"max_retries": 0, "max_connections": _CONNECTIONS, "extra_body": rest or None}
            known = {"reasoning_effort": _EFFORTS[self._settings.thinking]} | known
            try:
                config = GenerateConfig.model_validate(ours | known)
                self._model = get_model(self._name, config=config, memoize=False)
            except Exception as error:
                raise InputError(f"Inspect cannot open {self._name}: {_words(error)}") from None
        return self._model

    async def _ask(self, request: Request) -> ModelOutput:
        model, messages = self._opened(), _messages(request.messages)
        # A `ToolInfo` has no code, so Inspect could not run it.
        tools = [ToolInfo.model_validate(asdict(tool)) for tool in request.tools]
        # Within a task, Inspect does the retries, and its limits work by raising through it.
        try:
            async with asyncio.timeout(None if self._in_task else self._settings.timeout):
                output = await model.generate(messages, tools, config=_config(request, self._name))
        except Exception as error:
            if self._in_task and not any(_status(c) in (400, 403, 422) for c in _causes(error)):
                raise
            failure = self._translated(model, error)
            if not isinstance(failure, Refused):
                raise failure from None
            if not failure.filtered:
                raise explain(failure, self._name, []) from None
            return ModelOutput.from_content(self._name, "", stop_reason="content_filter")
        if not output.choices:
            raise TransientError(f"{self._name} sent no answer")
        if output.stop_reason == "model_length" and not _reply(output).usage.output_tokens:
            # Inspect passes the server's error off as the reply's text.
            said = redact(output.completion)[:300]
            raise InputError(f"{Refused(self._name, 400, said)}. {TOO_LONG}")
        return output

    async def _checked(self, request: Request, output: ModelOutput) -> Reply:
        reply = take_apart(_reply(output), request.tools)
        if not self._name.startswith(_MAY_TRUNCATE):
            return reply
        ollama = self._name.startswith("ollama/")
        return await self._guard.checked(request, reply, may_cut=True, known_to_cut=ollama)

    async def _probe(self, request: Request) -> Reply:
        return _reply(await self._ask(request))

    def _translated(self, model: Model, error: Exception) -> Exception:
        if isinstance(error, TimeoutError):
            seconds = self._settings.timeout
            return TransientError(f"{self._name} gave no answer within {seconds:g} s")
        causes = list(_causes(error))
        for cause in reversed(causes):
            if status := _status(cause):
                body = getattr(cause, "body", None) or _words(cause)
                headers = getattr(getattr(cause, "response", None), "headers", {})
                return read_failure(Endpoint(self._name, None), status, body, headers)
        if any(type(cause).__name__ in ("ConnectError", "ConnectTimeout") for cause in causes):
            return TransientError(
                f"Cannot connect to the server for {self._name}", unreachable=True
            )
        if passing := next((cause for cause in causes if model.api.should_retry(cause)), None):
            return TransientError(f"{self._name} failed: {_words(passing)}")
        return RunStopped(f"{self._name} failed: {_words(error)} The same command resumes the run.")


def _config(request: Request, name: str) -> GenerateConfig:
    least = _OPENROUTER_LEAST_TOKENS if name.startswith("openrouter/") else 1
    if request.kind == "score":
        return GenerateConfig(temperature=1, max_tokens=least, logprobs=True, top_logprobs=20)
    cap = request.max_tokens and max(request.max_tokens, least)
    return GenerateConfig(temperature=request.temperature, seed=request.seed, max_tokens=cap)


def _messages(messages: Sequence[Message]) -> list[ChatMessage]:
    turns = [
        {
            "role": message.role,
            "content": message.content,
            "tool_call_id": message.call_id,
            "function": message.name,
            "tool_calls": [
                {"id": call.id, "function": call.name, "arguments": as_object(call.arguments)}
                for call in message.tool_calls
            ]
            or None,
        }
        for message in with_calls(merge_turns(messages))
    ]
    return _TURNS.validate_python(turns)


def _reply(output: ModelOutput) -> Reply:
    parts, calls = output.message.content, output.message.tool_calls or ()
    thoughts = [part for part in parts if isinstance(part, ContentReasoning)]
    usage = output.usage or ModelUsage()
    cache = (usage.input_tokens_cache_read or 0, usage.input_tokens_cache_write or 0)
    finish = _FINISH_REASONS.get(output.stop_reason, "stop")
    return Reply(
        # For a filtered prompt, the text is the server's error and not the model's words.
        text="" if finish == "refusal" else output.completion,
        reasoning="\n\n".join((t.summary or "") if t.redacted else t.reasoning for t in thoughts),
        finish_reason=finish,
        usage=Usage(usage.input_tokens + sum(cache), usage.output_tokens, *cache),
        reasoned=bool(thoughts or usage.reasoning_tokens) or None,
        # Arguments that Inspect could not parse are empty, and must not pass for none.
        tool_calls=tuple(
            ToolCall(c.function, as_text(c.parse_error or c.arguments), c.id) for c in calls
        ),
    )


def _causes(error: BaseException | None) -> Iterator[Exception]:
    while isinstance(error, Exception):
        yield error
        error = error.__cause__


def _status(error: Exception) -> int | None:
    status = getattr(error, "status_code", None)
    return status if isinstance(status, int) and status >= 400 else None


def _words(error: Exception) -> str:
    said = getattr(error, "provider_message", None) or str(error) or type(error).__name__
    plain = " ".join(said.replace("[bold]", "").replace("[/bold]", "").split())
    return redact(plain)[:400].rstrip(".") + "."
